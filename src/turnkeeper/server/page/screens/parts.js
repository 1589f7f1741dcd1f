// The rows and the fields that the screens are made of.

import { h, morph } from "../shared/dom.js";
import { field, VERBATIM } from "../shared/widgets.js";

export const list = (rows, otherwise = "") =>
  rows.length ? h("ul", { class: "list" }, rows) : h("p", { class: "faint" }, otherwise);

export const row = (key, lines, ...actions) =>
  h("li", { "data-key": key }, h("div", {}, lines), h("span", { class: "row actions" }, actions));

export const state = (tone, words) => h("p", { class: "state", "data-tone": tone }, words);

/** A faint line of facts. Those that a condition turned off are left out. */
export const facts = (...all) =>
  h(
    "p",
    { class: "faint" },
    all.filter(Boolean).flatMap((fact, at) => (at ? [" · ", fact] : [fact])),
  );

/** The words that open a screen, with its main button beside them. */
export const intro = (words, action = null) => h("div", { class: "intro" }, h("p", { class: "faint" }, words), action);

export const exactInput = (attributes = {}, tag = "input") => h(tag, { ...VERBATIM, ...attributes });

/** Gives a select these pairs of a value and a label, and keeps what is chosen. Returns the select. */
export function withOptions(select, pairs) {
  const chosen = select.value;
  morph(
    select,
    pairs.map(([value, label]) => h("option", { value, "data-key": value }, label)),
  );
  if (pairs.some(([value]) => value === chosen)) select.value = chosen;
  return select;
}

/** The choice of a built-in agent. Its field is hidden unless there are several. */
export function agentChoice(onchange) {
  const select = withOptions(h("select", { onchange }), [["builtin", "builtin"]]);
  const element = field("Agent", select);
  element.hidden = true;
  function offer(names) {
    withOptions(
      select,
      names.map((name) => [name, name]),
    );
    element.hidden = names.length < 2;
  }
  return { element, offer, chosen: () => select.value };
}

/** Someone's name. Whoever uses the page is the one person of the web channel. */
export const personName = (name, channel) => (channel === "web" ? "You" : name);
