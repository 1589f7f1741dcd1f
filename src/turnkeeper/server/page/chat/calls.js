// A turn's tool calls, folded away. They are fetched when they are unfolded, and each unfolds in its turn.

import { get } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";

// The words and the tone for each outcome.
const OUTCOMES = {
  done: ["done", "good"],
  failed: ["failed", "bad"],
  denied: ["denied", "bad"],
  running: ["running", "busy"],
  waiting: ["waiting", "warn"],
  skipped: ["skipped", "plain"],
  cancelled: ["cancelled", "plain"],
  unknown: ["outcome unknown", "warn"],
};

export class ToolCalls {
  #list = h("div", { class: "list" });
  #asked = 0;

  element = h(
    "details",
    { class: "calls", ontoggle: () => this.refresh() },
    h("summary", {}, "Tool calls"),
    this.#list,
  );

  constructor(chat, turn) {
    this.path = `/ui/chats/${chat.name}/turns/${turn}/calls`;
  }

  async refresh() {
    if (!this.element.open) return;
    const asked = ++this.#asked;
    const content = await get(this.path).then(
      (found) => this.#draw(found),
      (error) => h("p", { class: "problem", role: "alert" }, error.message),
    );
    if (asked === this.#asked) morph(this.#list, content); // an earlier answer may arrive later
  }

  #draw({ calls, titles }) {
    const unfolded = [...this.#list.querySelectorAll("details")].map(({ open }) => open);
    return [
      calls.map((call, at) => drawCall(call, unfolded[at])),
      titles.map((title) => h("p", { class: "plain" }, title)),
      !calls.length && h("p", { class: "faint" }, "This agent keeps the arguments and results of its calls to itself."),
    ];
  }
}

function drawCall({ name, subject, arguments: given, outcome, result }, open) {
  const [words, tone] = OUTCOMES[outcome];
  const part = (label, text) => [h("dt", {}, label), h("dd", {}, h("pre", { class: "printed", tabindex: 0 }, text))];
  return h(
    "details",
    { class: "call", open },
    h(
      "summary",
      {},
      h("b", { class: "clip" }, name),
      h("code", { class: "clip" }, subject),
      h("span", { class: "outcome", "data-tone": tone }, words),
    ),
    h(
      "dl",
      {},
      given.map((argument) => part(argument.name, argument.value)),
      result !== null && part("Result", result || "(nothing)"),
    ),
  );
}
