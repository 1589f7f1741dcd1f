// What the browser keeps across a reload: drafts, their files, and messages that the server has not stored yet.

export const randomId = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** "New chat" leads to the same name until something is sent there, so that its draft can be found again. */
export function blankChat() {
  localStorage.blank ??= randomId(6);
  return localStorage.blank;
}

export function markUsed(chat) {
  if (localStorage.blank === chat) localStorage.removeItem("blank");
}

export const draftText = (chat) => localStorage.getItem(`draft:${chat}`) ?? "";

export function keepDraftText(chat, text) {
  if (text) localStorage.setItem(`draft:${chat}`, text);
  else localStorage.removeItem(`draft:${chat}`);
}

// Files are too big for localStorage.
const database = new Promise((resolve, reject) => {
  const opening = indexedDB.open("turnkeeper", 1);
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore("outbox", { keyPath: "order", autoIncrement: true });
    opening.result.createObjectStore("files");
  };
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

/** Makes one request of a store, and resolves with its result once that is committed. */
export async function kept(store, ask) {
  const transaction = (await database).transaction(store, "readwrite");
  const request = ask(transaction.objectStore(store));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}
