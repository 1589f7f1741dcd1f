// Regenerate, and the edit of a message that the agent has seen. Both go on in a new chat, and leave this one whole.

import { post } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { randomId } from "../shared/keep.js";
import { dialog, form, once, orToast } from "../shared/widgets.js";

// A branch keeps its name until it has been made, so that a second press or a second try makes no other.
const names = new Map();

async function branch(chat, messageId, text) {
  const key = JSON.stringify([chat.name, messageId, text]);
  if (!names.has(key)) names.set(key, randomId(6));
  const name = names.get(key);
  await post(`/ui/chats/${chat.name}/messages/${encodeURIComponent(messageId)}/branch`, { chat: name, text });
  names.delete(key);
  if (location.hash.startsWith(`#/chat/${chat.name}`)) location.hash = `#/chat/${name}`;
}

export const regenerateButton = (chat, messageId) =>
  button("Regenerate", orToast(once(() => branch(chat, messageId, null))), {
    class: "quiet small",
    "data-key": "regenerate",
    title: "Answer again, in a new branch",
  });

export function editIntoBranch(chat, { id, text, files }) {
  const input = h("textarea", { rows: 4, dir: "auto", "aria-label": "New text", autofocus: true }, text);
  input.required = !files.length;
  const action = () => branch(chat, id, input.value === text ? null : input.value);
  const note = "This chat stays as it is, and so do the files that its tools have changed.";
  const fields = [input, h("p", { class: "faint" }, files.length ? `Its files go with it. ${note}` : note)];
  dialog("Edit in a new branch", form({ label: "Send in a new branch", busy: "Sending…", action }, fields));
  input.setSelectionRange(text.length, text.length);
}

/** Under a message, the links to the branches that begin there. */
export function drawBranches(links) {
  const link = ({ chat, title }, at) =>
    h("a", { class: "button quiet small", href: `#/chat/${chat}`, title }, `Branch ${at + 1}`);
  return links.length > 0 && h("nav", { class: "row branches", "aria-label": "Branches" }, links.map(link));
}

/** The line at which a branch leaves its original. */
export function drawOrigin({ chat, title, message }) {
  const words = chat
    ? ["Branched from ", h("a", { href: `#/chat/${chat}/message/${message}`, dir: "auto" }, title || "another chat")]
    : "Branched from a chat that has been deleted";
  return h("article", { class: "result origin", "aria-label": "Turnkeeper" }, h("p", { class: "faint clip" }, words));
}
