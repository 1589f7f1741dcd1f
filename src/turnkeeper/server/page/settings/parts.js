// What the two pages of the settings share.

import { h } from "../shared/dom.js";
import { tabs, VERBATIM } from "../shared/widgets.js";

const PAGES = [
  ["#/settings", "Model and chat apps"],
  ["#/settings/all", "All settings"],
];

export const settingsTabs = () => tabs("Settings", PAGES);

export const input = (id, more) => h("input", { id, ...VERBATIM, ...more });

/** Marks the control that a refusal blames, if any, and no other. */
export function blame(controls, blamed) {
  for (const control of controls) control.ariaInvalid = control === blamed ? "true" : null;
  blamed?.focus();
}
