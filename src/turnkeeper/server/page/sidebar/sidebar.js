// The list of web chats, and the links to the other views.

import { get, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { markUsed } from "../shared/keep.js";
import { iconButton, orToast, toast } from "../shared/widgets.js";
import { counts, statusTone, titleOf } from "../shared/words.js";
import { openMenu } from "./actions.js";
import { grouped } from "./dates.js";
import { drawPages } from "./pages.js";
import { search } from "./search.js";
import { showUnread } from "./unread.js";

const PAGE = 50;

const list = document.getElementById("chats");
let listed = { chats: [], more: false, unread: 0 };
let limit = PAGE;
let [asked, answered] = [0, 0]; // the numbers of the last request for the list, and of the one that is shown

const openedChat = () => /^#\/chat\/([\w-]{1,64})/.exec(location.hash)?.[1];

// What arrives in the chat that is in view is being marked as read, and would only flicker.
const isBeingRead = ({ chat }) => chat === openedChat() && !document.hidden;

function statusDot(status) {
  if (!status || statusTone(status) === "plain") return null;
  const words = status.activity === "idle" ? counts(status).join(", ") : status.text;
  return h("span", { class: "dot", "data-tone": statusTone(status), role: "img", "aria-label": words, title: words });
}

function drawRow(chat) {
  const title = titleOf(chat);
  const isUnread = chat.unread && !isBeingRead(chat);
  const link = h(
    "a",
    { href: `#/chat/${chat.chat}`, "aria-current": chat.chat === openedChat() ? "page" : null, title },
    h("span", { class: "clip", dir: "auto" }, title),
    statusDot(chat.status),
    isUnread && h("span", { class: "new", "data-key": "new" }, "New"),
  );
  const more = iconButton("more", "Options", ({ currentTarget }) => openMenu(currentTarget, chat, () => redo(chat)), {
    "aria-label": `Options for ${title}`,
    "aria-haspopup": "menu",
  });
  return h("li", { "data-key": chat.chat, class: isUnread && "unread" }, link, more);
}

/** Shows a change that was made to the chat. */
async function redo({ chat }) {
  await Promise.all([refreshSidebar(), search()]);
  // A row loses the focus if it is deleted, or if it moves to another group, where it is made anew.
  if (document.activeElement !== document.body) return;
  const row = list.querySelector(`[data-key="${chat}"]`);
  (row ?? list).querySelector("a")?.focus({ preventScroll: !row });
}

function drawGroup([name, chats]) {
  return h("section", { "data-key": name }, h("h2", {}, name), h("ul", { "aria-label": name }, chats.map(drawRow)));
}

const showOlder = orToast(() => {
  limit += PAGE;
  return refreshSidebar();
});

const markAllRead = orToast(() => post("/ui/list/read").then(refreshSidebar));

export function drawSidebar() {
  const unread = listed.unread - listed.chats.filter((chat) => chat.unread && isBeingRead(chat)).length;
  morph(
    list,
    unread > 1 && button(`Mark ${unread} as read`, markAllRead, { class: "quiet small", "data-key": "read" }),
    grouped(listed.chats).map(drawGroup),
    listed.more && button("Older chats", showOlder, { class: "quiet small" }),
  );
  showUnread(unread);
  drawPages();
}

/** Fetches the list, and then emits "listed", whose `detail` names the chat that was open when it was asked for. */
export async function refreshSidebar() {
  const [number, opened] = [++asked, openedChat()];
  const answer = await get(`/ui/list?limit=${limit}${opened ? `&opened=${opened}` : ""}`);
  if (number < answered) return;
  [listed, answered] = [answer, number];
  for (const { chat } of listed.chats) markUsed(chat); // the demo also writes to chats
  drawSidebar();
  dispatchEvent(new CustomEvent("listed", { detail: opened }));
}

export const listedChat = (name) => listed.chats.find(({ chat }) => chat === name);

/** Leads from the open chat to a new one once it has been deleted, here or on another device. */
export function leaveOnceDeleted(name, signal) {
  let id = listedChat(name)?.id;
  function look({ detail: opened }) {
    if (opened !== name) return;
    const now = listedChat(name)?.id;
    id ??= now;
    if (id === now) return;
    toast("The chat is deleted.");
    location.replace("#/new");
  }
  addEventListener("listed", (event) => look(/** @type {CustomEvent} */ (event)), { signal });
}

/** Shows the chat as read, so that it does not look unread between being left and the next refresh. */
function noteRead(name) {
  const chat = listedChat(name);
  if (!chat?.unread) return;
  chat.unread = false;
  listed.unread -= 1;
}

addEventListener("read", (event) => noteRead(/** @type {CustomEvent} */ (event).detail));
document.addEventListener("visibilitychange", () => document.hidden || refreshSidebar().catch(() => {}));
