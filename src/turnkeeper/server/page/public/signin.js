// The sign-in form's script. It is served before sign-in, so it imports nothing.

// A place in the page is a fragment. A browser carries that over a redirect, but not into a form's address.
const signInForm = document.querySelector("form");
signInForm.onsubmit = () => {
  signInForm.action = `/signin${location.hash}`;
};

/** Empties the stores in place. Deleting the database would wait for every other tab to close it. */
function emptyDatabase() {
  const opening = indexedDB.open("turnkeeper");
  opening.onupgradeneeded = () => opening.transaction.abort(); // there is none, and the page must be the one to make it
  opening.onerror = (event) => event.preventDefault();
  opening.onsuccess = () => {
    const database = opening.result;
    for (const name of database.objectStoreNames) database.transaction(name, "readwrite").objectStore(name).clear();
    database.close();
  };
}

async function endNotifications() {
  const worker = await navigator.serviceWorker?.getRegistration();
  if (!worker) return;
  for (const shown of await worker.getNotifications()) shown.close();
  await worker.unregister(); // which ends its subscription too
}

// A sign-in that has only run out keeps its drafts and its unsent messages.
if (document.getElementById("signed-out")) {
  localStorage.clear();
  sessionStorage.clear();
  emptyDatabase();
  endNotifications();
}
