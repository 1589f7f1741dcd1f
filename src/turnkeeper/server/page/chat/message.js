// A person's message, with its state and what can still be done to it. Also the line that marks a job's end.

import { account, jobAccount } from "../shared/account.js";
import { call } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { dialog, form, once, orToast } from "../shared/widgets.js";
import { moment, stateLabel, tone } from "../shared/words.js";
import { fileLabel } from "./attachments.js";
import { drawBranches, editIntoBranch } from "./branches.js";
import { drawPicture } from "./pictures.js";

const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const ENDED = ["answered", "undeliverable", "stopped", "refused", "parked"];
const CHOICE_TONES = { allowed: "good", chosen: "good", denied: "bad", "too late": "warn" };

/** `branches` are the links to the chats that branch off at it. */
export function drawMessage(message, chat, branches) {
  const { text, files, state, number, editable, choice } = message;
  const kind = choice ? "pressed" : (message.kind ?? "text");
  const path = `/ui/chats/${chat.name}/messages/${encodeURIComponent(message.id)}`;
  const action = (label, act, more = {}) =>
    button(label, orToast(once(act)), { class: "quiet small", "data-key": label, ...more });
  const branch = () => editIntoBranch(chat, message);
  const explain = async () => dialog("What happened to this message", await account(await chat.id(), number));
  const label = button([h("span", { class: "dot" }), choice?.outcome || stateLabel(message)], orToast(once(explain)), {
    class: "label quiet small",
    "data-tone": CHOICE_TONES[choice?.outcome] ?? tone(state),
    "aria-haspopup": "dialog",
    title: number ? `${moment(message.at)}. Click for what happened to it.` : null,
    disabled: !number,
  });
  return h(
    "article",
    { class: `message ${kind}`, "data-state": state, "aria-label": "You" },
    files.length > 0 &&
      h(
        "div",
        { class: "files row", "data-key": "files" },
        files.map((file, at) => drawFile(file, number && `${path}/files/${at}`)),
      ),
    text && h("p", { class: "bubble plain", dir: "auto" }, choice?.label ?? text),
    state === "unsent" && h("p", { class: "problem", role: "alert" }, message.problem),
    h(
      "div",
      { class: "row" },
      editable && [action("Edit", async () => edit(path, text)), action("Withdraw", () => call("DELETE", path))],
      !editable &&
        kind === "text" &&
        ENDED.includes(state) &&
        action("Edit", branch, { "aria-label": "Edit in a new branch", "data-key": "branch" }),
      state === "unsent" && action("Back to draft", () => chat.takeBack(message)),
      label,
    ),
    drawBranches(branches),
  );
}

/** The result itself is for the agent, whose answer follows. */
export function drawResult({ job }) {
  const explain = async () => dialog("What happened in this job", await jobAccount(job));
  const label = button(`Job ${job} has ended`, orToast(explain), { class: "quiet small", "aria-haspopup": "dialog" });
  return h("article", { class: "result", "aria-label": "Turnkeeper" }, label);
}

function drawFile(file, href) {
  if (!href) return h("span", { class: "file" }, fileLabel(file));
  if (PICTURES.includes(file.media_type)) return drawPicture(href, file.name, "thumbnail");
  return h("a", { class: "file", href, download: file.name, title: file.name }, fileLabel(file));
}

// The dialog stays open if the message is taken meanwhile, so the new words are not lost.
function edit(path, text) {
  const input = h("textarea", { rows: 4, "aria-label": "New text", required: true, autofocus: true }, text);
  const action = () => call("PATCH", path, { text: input.value }).then(() => box.close());
  const box = dialog("Edit the waiting message", form({ label: "Save", busy: "Saving…", action }, input));
  input.setSelectionRange(text.length, text.length);
}
