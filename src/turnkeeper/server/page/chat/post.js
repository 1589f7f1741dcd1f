// What the gateway said: an answer, a notice, the tools' progress or a request for approval.

import { button, h } from "../shared/dom.js";
import { toast } from "../shared/widgets.js";
import { moment, shortMoment } from "../shared/words.js";
import { fileLabel } from "./attachments.js";
import { regenerateButton } from "./branches.js";
import { drawPicture } from "./pictures.js";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;
const REQUEST = /^\/approve \d+ \d+$/; // what the buttons of a request for approval send
const HUNK = /^@@ -\d.* @@$/m;
const CHANGES = { "+": "added", "-": "removed" };

/** `phase` is "streaming" for the post being written, and "over" while no turn runs. */
export function drawPost(post, chat, phase) {
  const kind = post.buttons.some(({ kind }) => kind !== "shortcut") ? "request" : post.kind;
  const choice = ({ label, command, kind }) =>
    button(label, chat.command(command, REQUEST.test(command) ? label : undefined), {
      class: kind === "allow_once" && "primary",
    });
  const article = h(
    "article",
    { class: `post ${kind}${post.partial && phase === "streaming" ? " streaming" : ""}`, "aria-label": "Turnkeeper" },
    post.file ? drawFile(post) : body(post),
    post.buttons.length > 0 && h("div", { class: "row" }, post.buttons.map(choice)),
    post.partial && phase === "over" && h("p", { class: "faint" }, "Not finished"),
  );
  return h("div", { class: "reply" }, article, post.kind === "answer" && footer(post, chat));
}

function footer({ at, text, answers }, chat) {
  const copyAnswer = ({ currentTarget }) => copy(text, currentTarget.closest(".reply").firstChild);
  return h(
    "footer",
    { class: "row" },
    h("time", { datetime: new Date(at * 1000).toISOString(), title: moment(at) }, shortMoment(at)),
    button("Copy", copyAnswer, { class: "quiet small", "aria-label": "Copy answer", "data-key": "copy" }),
    answers && regenerateButton(chat, answers),
  );
}

function drawFile({ id, file: name, size, caption }) {
  const href = `/ui/posts/${encodeURIComponent(id)}/file`;
  const words = caption && h("div", { class: "plain", dir: "auto" }, caption);
  if (size === null) return [h("span", { class: "file" }, fileLabel({ name, size })), words];
  if (PICTURE.test(name)) return [drawPicture(href, name, "picture"), words];
  return [h("a", { class: "file", href, download: name }, fileLabel({ name, size })), words];
}

function diff(text) {
  const lines = text.split(/(?<=\n)/).map((line) => h("span", { class: CHANGES[line[0]] }, line));
  return h("div", { class: "plain diff" }, lines);
}

function body({ kind, text, html, buttons }) {
  if (html === null && kind === "notice" && !buttons.length && HUNK.test(text)) return diff(text);
  if (html === null) return h("div", { class: "plain", dir: "auto" }, text);
  const prose = h("div", { class: "prose", dir: "auto" });
  prose.innerHTML = html; // sanitised by the server, and the only markup that the page does not build itself
  for (const pre of prose.querySelectorAll("pre")) {
    const frame = h(
      "div",
      { class: "code" },
      button("Copy", copyCode, { class: "quiet small", "aria-label": "Copy code" }),
    );
    pre.replaceWith(frame);
    frame.prepend(pre);
  }
  return prose;
}

function copyCode({ currentTarget }) {
  const pre = currentTarget.previousSibling;
  copy(pre.textContent.replace(/\n$/, ""), pre);
}

async function copy(text, element) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    getSelection().selectAllChildren(element); // browsers keep the clipboard from a page on plain HTTP, loopback aside
    toast("The browser did not allow copying, so the text is selected for you.");
  }
}
