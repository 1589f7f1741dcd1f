// Where a message is written.

import { server } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { draftText, keepDraftText } from "../shared/keep.js";
import { problemLine } from "../shared/widgets.js";
import { Attachments } from "./attachments.js";
import { Completion } from "./completion.js";
import { send } from "./outbox.js";

const touch = matchMedia("(pointer: coarse)");

export class Composer {
  #input = h("textarea", {
    rows: 1,
    dir: "auto",
    placeholder: "Message",
    "aria-label": "Message",
    "aria-describedby": "effect",
  });
  #effect = h("p", { id: "effect", class: "faint" });
  #problem = problemLine();
  #completion = new Completion(this.#input, (text) => this.#write(text));

  constructor(chat) {
    this.chat = chat;
    this.attachments = new Attachments(chat, (text) => (this.#problem.textContent = text));
    this.#input.oninput = () => this.#changed();
    this.#input.onkeydown = (event) => this.#pressed(event);
    this.#input.onpaste = (event) => this.attachments.paste(event);
    const onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    // A press of Send leaves the focus, and so a phone's keyboard, where it is.
    const submit = h("button", { class: "primary", onmousedown: (event) => event.preventDefault() }, "Send");
    this.element = h(
      "form",
      { class: "composer", onsubmit },
      this.#completion.element,
      this.attachments.element,
      this.#input,
      this.#problem,
      h("footer", {}, this.attachments.picker, this.#effect, submit),
    );
  }

  /** Call once it is in the page. */
  open() {
    this.#write(draftText(this.chat));
    this.focus();
  }

  /** Does nothing on a phone, whose keyboard would cover the chat. */
  focus() {
    if (!touch.matches) this.#input.focus();
  }

  explain(effect) {
    this.#effect.textContent = effect;
  }

  /** Takes back a message that could not be sent. */
  async restore({ text, files }) {
    this.#write([text, this.#input.value].filter(Boolean).join("\n\n"));
    this.#input.focus();
    await this.attachments.set([...files, ...this.attachments.files]);
  }

  #write(text) {
    this.#input.value = text;
    this.#changed();
  }

  #changed() {
    this.#problem.textContent = "";
    this.#fit();
    keepDraftText(this.chat, this.#input.value);
  }

  #fit() {
    this.#completion.refresh();
    // The form holds its height meanwhile, or the transcript above it would be scrolled.
    this.element.style.minHeight = `${this.element.offsetHeight}px`;
    this.#input.style.height = "0";
    this.#input.style.height = `${this.#input.scrollHeight}px`;
    this.element.style.minHeight = "";
  }

  #pressed(event) {
    // Safari ends a composition before the Enter that ended it arrives, and tells only by the key code.
    if (event.isComposing || event.keyCode === 229) return;
    if (this.#completion.takes(event)) event.preventDefault();
    else if (event.key === "Enter" && !event.shiftKey && (!touch.matches || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      this.#submit();
    }
  }

  async #submit() {
    const [text, { files }] = [this.#input.value, this.attachments];
    if (!text.trim() && !files.length) return;
    const [length, most] = [[...text].length, server.limits.text_chars];
    this.#problem.textContent =
      length > most
        ? `A message holds ${most.toLocaleString()} characters, and this has ${length.toLocaleString()}.`
        : "";
    if (length > most) return;
    // Emptied at once, so that a second click finds nothing. The draft is kept until the outbox has the message.
    this.#input.value = "";
    this.attachments.files = [];
    this.#fit();
    try {
      await send(this.chat, text, files);
    } catch (error) {
      this.#problem.textContent = `The browser could not keep this message: ${error.message}`;
      this.#input.value = text + this.#input.value;
      this.attachments.files = files;
      return this.#fit();
    }
    keepDraftText(this.chat, this.#input.value);
    await this.attachments.set(this.attachments.files);
  }
}
