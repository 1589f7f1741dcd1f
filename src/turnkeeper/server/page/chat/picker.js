// The button in a chat's bar that names its model, and the dialog in which the agent, model and effort are chosen.

import { get, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { dialog, problemLine, VERBATIM } from "../shared/widgets.js";

const SHOWN = 100; // models at a time; typing narrows the rest down

export class Picker {
  #choices = null;
  #open = null; // the dialog's content, while it is shown

  constructor(chat) {
    this.path = `/ui/chats/${chat}`;
    this.element = button([], () => this.#show(), { class: "quiet picker", "aria-haspopup": "dialog", hidden: true });
    this.refresh();
  }

  /** Call when a command or an agent may have changed the choices. The next call makes up for one that fails. */
  async refresh() {
    const choices = await get(`${this.path}/choices`).catch(() => null);
    if (choices) this.#take(choices);
  }

  #take(choices) {
    this.#choices = choices;
    const { agent, agents, model, effort, is_acp } = choices;
    const words = [
      (is_acp || agent !== agents[0]) && agent,
      is_acp ? model : model.slice(model.indexOf(":") + 1),
      effort !== "default" && effort,
    ].filter(Boolean);
    morph(this.element, h("span", { class: "clip" }, words.join(" · ")));
    this.element.ariaLabel = `Agent, model and effort: ${words.join(", ")}`;
    this.element.hidden = !words.length;
    this.#open?.draw(choices);
  }

  #show() {
    const content = new Content(this.path, async (what, value) => {
      const { said, choices } = await post(`${this.path}/choices`, { what, value });
      this.#take(choices);
      return said;
    });
    this.#open = content;
    content.draw(this.#choices);
    dialog("Agent, model and effort", content.element).addEventListener("close", () => (this.#open = null));
    content.focus();
    this.refresh();
  }
}

class Content {
  #agents = h("div");
  #efforts = h("div");
  #models = h("div", { class: "models", role: "group", "aria-label": "Models" });
  #listing = h("p", { class: "faint" });
  #said = h("p", { class: "faint", role: "status" });
  #problem = problemLine();
  #filter = h("input", {
    type: "search",
    placeholder: "Find a model, or type its name",
    "aria-label": "Find a model",
    ...VERBATIM,
  });
  #choices;
  #listedFor = ""; // the agent whose models were asked for
  #available = null; // what the providers list, once they have answered
  #latest = 0; // counts the choices, so that a late doubt about an earlier one is not shown

  constructor(path, save) {
    this.path = path;
    this.save = save;
    this.#filter.oninput = () => this.#drawModels();
    this.#filter.onkeydown = (event) => {
      if (event.isComposing) return;
      if (event.key === "Enter" && this.#filter.value.trim()) this.#models.querySelector("button")?.click();
      if (event.key === "Escape") this.element.closest("dialog").close(); // a search box would only empty itself
    };
    const models = h("div", {}, h("h3", {}, "Model"), this.#filter, this.#models, this.#listing);
    this.element = h("div", { class: "choices" }, this.#agents, models, this.#efforts, this.#said, this.#problem);
  }

  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.#filter.focus();
  }

  draw(choices) {
    this.#choices = choices;
    this.#drawRow(this.#agents, "Agent", "agent", choices.agents);
    this.#drawRow(this.#efforts, "Effort", "effort", choices.efforts);
    if (this.#listedFor !== choices.agent) this.#askProviders();
    this.#drawModels();
  }

  #drawRow(parent, title, what, values) {
    parent.hidden = values.length < 2;
    const buttons = values.map((value) => this.#option(what, value, value));
    morph(parent, h("h3", {}, title), h("div", { class: "row", role: "group", "aria-label": title }, buttons));
  }

  #option(what, value, label) {
    const attributes = { "aria-pressed": this.#choices[what] === value, "data-key": value };
    return button(label, () => this.#choose(what, value), attributes);
  }

  async #askProviders() {
    const { agent, is_acp } = this.#choices;
    this.#listedFor = agent;
    this.#available = null;
    if (is_acp) return;
    const failed = (error) => ({ configured: [], listed: [], faults: [error.message] });
    const available = await get(`${this.path}/models`).catch(failed);
    if (this.#listedFor !== agent) return;
    this.#available = available;
    this.#drawModels();
  }

  #drawModels() {
    const { agent, models, default_model, is_acp } = this.#choices;
    const { configured = [], listed = [], faults = [] } = this.#available ?? {};
    const typed = this.#filter.value.trim();
    // The order stays as the providers' answer had it, so that a row does not move when it is chosen.
    const all = [...new Set([...configured, ...listed, ...models])];
    const found = all.filter((name) => name.toLowerCase().includes(typed.toLowerCase()));
    const note = (name) => name === default_model && h("span", { class: "faint" }, "default");
    const isNew = typed && !is_acp && !all.some((name) => name === typed || name.endsWith(`:${typed}`));
    morph(
      this.#models,
      found.slice(0, SHOWN).map((name) => this.#option("model", name, [h("span", {}, name), note(name)])),
      isNew && this.#option("model", typed, `Use “${typed}”`),
    );
    this.#listing.textContent = [
      is_acp && !all.length && `${agent} has not told of any models.`,
      !is_acp && !this.#available && "Asking the providers for their models…",
      found.length > SHOWN && `Type to find one of ${found.length - SHOWN} more.`,
      ...faults,
    ]
      .filter(Boolean)
      .join(" ");
  }

  async #choose(what, value) {
    const { default_model, is_acp } = this.#choices;
    if (this.#choices[what] === value) return;
    const number = ++this.#latest;
    // The default is chosen as such, so that the chat goes on following the settings.
    const isDefault = what === "model" && value === default_model;
    this.#said.textContent = this.#problem.textContent = "";
    try {
      this.#said.textContent = await this.save(what, isDefault ? "default" : value);
      if (what !== "model" || is_acp || isDefault || this.#available?.listed.includes(value)) return;
      const { doubt } = await get(`${this.path}/models/doubt`);
      if (number === this.#latest) this.#problem.textContent = doubt;
    } catch (error) {
      this.#problem.textContent = error.message;
    }
    if (this.#problem.textContent) this.#problem.scrollIntoView({ block: "nearest" });
  }
}
