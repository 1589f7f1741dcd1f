// Shows how many chats are unread, and tells the gateway how far the open one has been seen.

import { get, post } from "../shared/api.js";
import { menuButton } from "./drawer.js";

const WHILE_HIDDEN_MS = 4000; // a browser may stretch this to a minute

let viewName = "";
let count = 0;

function drawTitle() {
  document.title = `${count ? `(${count}) ` : ""}${viewName && `${viewName} · `}Turnkeeper`;
}

export function nameTab(name) {
  viewName = name;
  drawTitle();
}

export function showUnread(chats) {
  count = chats;
  drawTitle();
  menuButton.classList.toggle("has-unread", count > 0);
  menuButton.title = count ? `Menu (${count} unread)` : "Menu";
}

// A hidden tab has no stream and does not refresh the list, so it asks for the count alone.
setInterval(async () => {
  const answer = document.hidden && (await get("/ui/list/unread").catch(() => null));
  if (answer && document.hidden) showUnread(answer.unread);
}, WHILE_HIDDEN_MS);

/** Returns a function to call with the number of each event that the open chat shows. */
export function readMark(chat, signal) {
  let [shown, marked, busy] = [0, 0, false];
  async function mark() {
    if (busy) return;
    busy = true;
    try {
      while (marked < shown && !document.hidden) {
        const through = shown;
        await post(`/ui/chats/${chat}/read`, { through });
        marked = through;
        dispatchEvent(new CustomEvent("read", { detail: chat }));
      }
    } catch {
      // It is tried again when the list is next refreshed.
    }
    busy = false;
  }
  document.addEventListener("visibilitychange", mark, { signal });
  addEventListener("listed", mark, { signal });
  return (number) => {
    shown = Math.max(shown, number);
    mark();
  };
}
