// What can be done to a chat from its row: rename it, pin it or delete it.

import { discard, unstored } from "../chat/outbox.js";
import { call, get } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { keepDraftText, kept } from "../shared/keep.js";
import { asWarning, dialog, form, orToast, toast } from "../shared/widgets.js";
import { moment, titleOf } from "../shared/words.js";

const TITLE_CHARS = 200;
const GAP_PX = 4;

/** Opens the chat's menu beside its button. `changed` is awaited after each change. */
export function openMenu(opener, chat, changed) {
  async function arrange(wanted) {
    await call("PATCH", `/ui/chats/${chat.chat}`, wanted);
    await changed();
  }
  const item = (label, act, more = {}) =>
    button(
      label,
      orToast(async () => {
        menu.hidePopover();
        await act();
      }),
      { class: "quiet", role: "menuitem", ...more },
    );
  const items = [
    item("Rename", () => rename(chat, arrange)),
    item(chat.pinned ? "Unpin" : "Pin", () => arrange({ pinned: !chat.pinned })),
    item("Delete", () => confirmDeletion(chat, changed), { "data-tone": "bad" }),
  ];
  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
    if (event.key === "Tab") menu.hidePopover();
    if (step || event.key === "Tab") event.preventDefault();
  }
  const ontoggle = ({ newState }) => newState === "closed" && menu.remove();
  const menu = h("div", { class: "chat-menu", popover: "auto", role: "menu", onkeydown, ontoggle }, items);
  document.body.append(menu);
  opener.focus(); // a popover gives the focus back to where it was, and a tap on Safari moves none
  menu.showPopover();
  const { top, bottom, right } = opener.getBoundingClientRect();
  const fitsBelow = bottom + GAP_PX + menu.offsetHeight < innerHeight;
  menu.style.top = `${fitsBelow ? bottom + GAP_PX : top - GAP_PX - menu.offsetHeight}px`;
  menu.style.left = `${right - menu.offsetWidth}px`;
  items[0].focus();
}

function rename(chat, arrange) {
  const input = h("input", { "aria-label": "Title", value: chat.title, maxlength: TITLE_CHARS, autofocus: true });
  const hint = h("p", { class: "faint" }, "Leave it empty to take the title from the chat's first messages.");
  async function action() {
    await arrange({ title: input.value });
    box.close();
  }
  const box = dialog("Rename this chat", form({ label: "Save", busy: "Saving…", action }, input, hint));
  input.select();
}

function scheduleLine({ id, text, paused, repeats, due_at }) {
  const when = paused ? "paused" : `${repeats ? "repeats, next on" : "due on"} ${moment(due_at)}`;
  return [`Schedule ${id}: ${text} `, h("span", { class: "faint" }, `(${when})`)];
}

const listed = (lead, lines) =>
  lines.length > 0 &&
  h(
    "div",
    { class: "at-stake" },
    h("p", {}, lead),
    h(
      "ul",
      {},
      lines.map((line) => h("li", {}, line)),
    ),
  );

async function confirmDeletion(chat, changed) {
  const name = chat.chat;
  const { schedules, jobs, unanswered } = await get(`/ui/chats/${name}/at-stake`);
  const answering = unanswered === 1 ? "The answer to 1 message" : `The answers to ${unanswered} messages`;
  async function action() {
    for (const entry of await unstored(name)) await discard(entry); // or sending it would begin the chat again
    await call("DELETE", `/ui/chats/${name}`);
    keepDraftText(name, "");
    await kept("files", (store) => store.delete(name));
    box.close();
    await changed();
    toast("The chat is deleted.");
  }
  const question = form(
    { label: "Delete", busy: "Deleting…", action },
    listed("Its schedules will be removed:", schedules.map(scheduleLine)),
    listed("Its work will be stopped:", unanswered ? [answering, ...jobs] : jobs),
    h(
      "p",
      { class: "plain" },
      h("strong", {}, titleOf(chat)),
      " will be erased for good, with its messages and files.",
    ),
    h("p", { class: "faint" }, "Branches of it stay, and so do the agent's notes and what it made in its workspace."),
  );
  const box = dialog("Delete this chat?", asWarning(question));
}
