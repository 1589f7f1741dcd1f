// What the gateway said: an answer, a notice, the tools' progress or a request for approval.

import { button, h } from "../shared/dom.js";
import { toast } from "../shared/widgets.js";
import { fileLabel } from "./attachments.js";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;
const HUNK = /^@@ -\d.* @@$/m;
const CHANGES = { "+": "added", "-": "removed" };

/** `phase` is "streaming" for the post being written, and "over" while no turn runs. */
export function drawPost(post, chat, phase) {
  const kind = post.buttons.some(({ kind }) => kind !== "shortcut") ? "request" : post.kind;
  const choice = ({ label, command, kind }) =>
    button(label, chat.command(command), { class: kind === "allow_once" && "primary" });
  return h(
    "article",
    { class: `post ${kind}${post.partial && phase === "streaming" ? " streaming" : ""}`, "aria-label": "Turnkeeper" },
    body(post),
    post.buttons.length > 0 && h("div", { class: "row" }, post.buttons.map(choice)),
    post.partial && phase === "over" && h("p", { class: "faint" }, "Not finished"),
  );
}

function diff(text) {
  const lines = text.split(/(?<=\n)/).map((line) => h("span", { class: CHANGES[line[0]] }, line));
  return h("div", { class: "plain diff" }, lines);
}

function body({ id, kind, file, text, html, buttons }) {
  if (file) {
    const href = `/ui/posts/${encodeURIComponent(id)}/file`;
    if (PICTURE.test(file)) {
      const caption = text.replace(/\n?\(File: .*\)$/, "");
      return [
        h("a", { href, download: file, title: file }, h("img", { class: "picture", src: href, alt: file })),
        caption && h("div", { class: "plain", dir: "auto" }, caption),
      ];
    }
    return h("a", { class: "file", href, download: file }, fileLabel({ name: file, size: new Blob([text]).size }));
  }
  if (html === null && kind === "notice" && !buttons.length && HUNK.test(text)) return diff(text);
  if (html === null) return h("div", { class: "plain", dir: "auto" }, text);
  const prose = h("div", { class: "prose", dir: "auto" });
  prose.innerHTML = html; // sanitised by the server, and the only markup that the page does not build itself
  for (const pre of prose.querySelectorAll("pre")) {
    const frame = h(
      "div",
      { class: "code" },
      button("Copy", copy, { class: "quiet small", "aria-label": "Copy code" }),
    );
    pre.replaceWith(frame);
    frame.prepend(pre);
  }
  return prose;
}

async function copy({ currentTarget }) {
  const pre = currentTarget.previousSibling;
  try {
    await navigator.clipboard.writeText(pre.textContent.replace(/\n$/, ""));
    toast("Copied.");
  } catch {
    getSelection().selectAllChildren(pre); // browsers keep the clipboard from a page on plain HTTP, loopback aside
    toast("The browser did not allow copying, so the code is selected for you.");
  }
}
