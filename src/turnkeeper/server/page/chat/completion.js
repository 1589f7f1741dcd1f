// Offers the commands while the text is a slash and the start of a name.

import { server } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";

export class Completion {
  element = h("ul", { id: "commands", class: "completion", role: "listbox", "aria-label": "Commands", hidden: true });
  #names = [];
  #chosen = 0;

  constructor(input, write) {
    this.input = input;
    this.write = write;
    input.setAttribute("aria-controls", "commands");
    input.ariaAutoComplete = "list";
    input.onblur = () => this.#offer([]);
    this.element.onmousedown = (event) => event.preventDefault(); // keeps the focus in the text
  }

  refresh() {
    const typed = /^\/(\w*)$/.exec(this.input.value)?.[1].toLowerCase();
    this.#offer(
      typed === undefined
        ? []
        : Object.keys(server.commands)
            .filter((name) => name.startsWith(typed))
            .sort(),
    );
  }

  /** Returns whether the key was meant for the list. Enter on a name that is typed in full is not: that sends it. */
  takes({ key, shiftKey }) {
    const [names, name] = [this.#names, this.#names[this.#chosen]];
    const step = { ArrowDown: 1, ArrowUp: names.length - 1 }[key];
    if (!name || shiftKey) return false;
    if (step !== undefined) this.#offer(names, (this.#chosen + step) % names.length);
    else if (key === "Escape") this.#offer([]);
    else if (key === "Tab" || (key === "Enter" && this.input.value !== `/${name}`)) this.write(`/${name} `);
    else return false;
    return true;
  }

  #offer(names, chosen = 0) {
    [this.#names, this.#chosen] = [names, chosen];
    const option = (name, at) =>
      h(
        "li",
        {
          id: `command-${name}`,
          role: "option",
          "aria-selected": at === chosen,
          onclick: () => this.write(`/${name} `),
        },
        h("code", {}, `/${name}`),
        h("span", { class: "faint" }, server.commands[name]),
      );
    morph(this.element, names.map(option));
    this.element.hidden = !names.length;
    this.element.children[chosen]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", this.element.children[chosen]?.id ?? "");
  }
}
