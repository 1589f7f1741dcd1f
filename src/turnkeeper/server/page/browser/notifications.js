// Turns this browser's notifications on and off.

import { call, get, persist } from "../shared/api.js";
import { toast } from "../shared/widgets.js";

const SUBSCRIPTION = "/ui/browser/subscription";

/** Says why this browser cannot have notifications, or nothing if it can. */
export function obstacle() {
  if (!isSecureContext) return "Notifications need HTTPS, and this page was opened without it.";
  if (!(navigator.serviceWorker && window.PushManager && window.Notification))
    return "This browser has no notifications here. On an iPhone, add the page to the Home Screen, and open it there.";
  if (Notification.permission === "denied")
    return "Notifications are blocked for this page. Allow them in the browser's settings.";
  return "";
}

const worker = async () => (obstacle() ? undefined : navigator.serviceWorker.getRegistration());
const subscription = async () => (await worker())?.pushManager.getSubscription();

/** Whether the browser has the subscription that the gateway sends to. `about` is the answer of /ui/browser. */
export const isOn = async (about) => Boolean(about.endpoint) && (await subscription())?.endpoint === about.endpoint;

export async function turnOn() {
  // This comes before any request, since Safari asks only straight after a tap.
  if ((await Notification.requestPermission()) !== "granted") throw new Error("Notifications were not allowed.");
  await subscribe();
}

async function subscribe() {
  const { key } = await get("/ui/browser/push-key");
  await navigator.serviceWorker.register("/page/public/worker.js", { scope: "/" });
  const { pushManager } = await navigator.serviceWorker.ready;
  await (await pushManager.getSubscription())?.unsubscribe(); // it may be for another key, or have been ended
  const fresh = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key }).catch((error) => {
    throw new Error(`The browser could not reach its push service: ${error.message}`);
  });
  await call("PUT", SUBSCRIPTION, fresh.toJSON());
  localStorage.notifications = "on";
}

export async function turnOff() {
  await call("DELETE", SUBSCRIPTION);
  localStorage.removeItem("notifications");
  await (await subscription())?.unsubscribe();
}

/** Takes away the notification of the chat that is in view. */
async function closeSeen() {
  if (document.hidden) return;
  for (const shown of (await (await worker())?.getNotifications()) ?? [])
    if (shown.tag === location.hash) shown.close();
}

addEventListener("hashchange", closeSeen);
document.addEventListener("visibilitychange", closeSeen);

/** Subscribes again, if the subscription has ended, or is from another sign-in. */
export async function keepUp() {
  if (obstacle() || Notification.permission !== "granted") return;
  try {
    await closeSeen();
    if (!(await isOn(await persist(() => get("/ui/browser"))))) await subscribe();
  } catch (error) {
    toast(`Notifications are off. ${error.message}`);
  }
}
