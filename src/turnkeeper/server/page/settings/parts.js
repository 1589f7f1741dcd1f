// What the two pages of the settings share.

import { h } from "../shared/dom.js";

const PAGES = [
  ["#/settings", "Model and chat apps"],
  ["#/settings/all", "All settings"],
];

export const tabs = () =>
  h(
    "nav",
    { class: "settings-tabs", "aria-label": "Settings" },
    PAGES.map(([href, text]) => h("a", { href, "aria-current": location.hash === href ? "page" : null }, text)),
  );

export function field(label, input, ...beside) {
  return h("div", { class: "field" }, h("label", { for: input.id }, label), h("div", {}, input, beside));
}

export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

export const input = (id, more) => h("input", { id, ...VERBATIM, ...more });

/** Marks the control that a refusal blames, if any, and no other. */
export function blame(controls, blamed) {
  for (const control of controls) control.ariaInvalid = control === blamed ? "true" : null;
  blamed?.focus();
}
