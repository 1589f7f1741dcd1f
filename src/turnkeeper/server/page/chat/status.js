// The line above the composer: what the agent is doing, with Stop, Retry and Jobs.

import { button, h, morph } from "../shared/dom.js";
import { activity, canRetry, counts, statusTone } from "../shared/words.js";

export class StatusLine {
  element = h("div", { class: "statusline" });
  #status;
  #received;

  constructor(chat, signal) {
    this.chat = chat;
    const timer = setInterval(() => this.#status?.until && this.#draw(), 250);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** Null says that the connection is lost, and with it any knowledge of the agent. */
  show(status) {
    [this.#status, this.#received] = [status, Date.now()];
    this.#draw();
  }

  #draw() {
    const status = this.#status;
    // Counted from the server's clock, since this one may be set wrong.
    const now = status?.now + (Date.now() - this.#received) / 1000;
    const [doing, countdown] = status ? activity(status, now) : ["Reconnecting", ""];
    const more = status ? [status.cause, ...counts(status)].filter(Boolean) : [];
    const action = (label, command) => button(label, this.chat.command(command), { class: "small", "data-key": label });
    this.element.dataset.tone = status ? statusTone(status) : "warn";
    morph(
      this.element,
      (doing || status.jobs > 0) && h("span", { class: "dot" }),
      h(
        "p",
        { title: status?.cause || null },
        h("span", { role: "status" }, doing),
        h("span", {}, countdown), // outside the live region, which would read out every second
        h("span", { class: "faint" }, (doing ? ["", ...more] : more).join(" · ")),
      ),
      status?.jobs > 0 && action("Jobs", "/jobs"),
      status && canRetry(status) && action("Retry", "/retry"),
      (status?.running || status?.waiting > 0) && action("Stop", "/stop"),
    );
  }
}
