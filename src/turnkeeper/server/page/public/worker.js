// The service worker. It shows notifications while the page is closed, and takes no part in any request.

/// <reference lib="webworker" />
const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

scope.addEventListener("install", () => scope.skipWaiting());

// It may only lead a window somewhere once it has claimed it.
scope.addEventListener("activate", (event) => event.waitUntil(scope.clients.claim()));

// Every push must be shown, or the browser ends the subscription. A chat's latest takes the place of its last.
scope.addEventListener("push", (event) => {
  const { chat, title, text } = event.data.json();
  const tag = chat ? `#/chat/${chat}` : "test";
  const options = { body: text, tag, renotify: true, icon: "/page/public/icon-192.png" };
  event.waitUntil(scope.registration.showNotification(title || "Turnkeeper", options));
});

scope.addEventListener("notificationclick", (event) => {
  const { tag } = event.notification;
  event.notification.close();
  event.waitUntil(openPage(tag.startsWith("#") ? `/${tag}` : "/"));
});

/** Shows that address in the window that was used last, or else in a new one. */
async function openPage(address) {
  const [latest] = await scope.clients.matchAll({ type: "window" });
  if (!latest) return scope.clients.openWindow(address);
  await Promise.allSettled([latest.focus(), address !== "/" && latest.navigate(address)]);
}
