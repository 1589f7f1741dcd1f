// The dialogs that change one setting, or one table such as [agents.NAME].

import { button, h, morph } from "../shared/dom.js";
import { dialog, field, form, VERBATIM } from "../shared/widgets.js";
import { blame, input } from "./parts.js";

const HINTS = { list: "Separate them with commas. [] is an empty list.", table: "Add one as NAME=VALUE." };
const EXAMPLES = { chats: "telegram:-1001234", prices: "openai:gpt-5" };

export const isSet = ({ place }) => place !== "default";

export const placeOf = ({ place, variable }) => (variable ? `${place}, as ${variable}` : place);

export function editSetting(setting, save) {
  const control = controlFor(setting, "Value", 0);
  const submit = (changes) => saveAndClose(element, changes, [control], save);
  const fields = [
    control.element,
    setting.restart && h("p", { class: "faint" }, "A change takes effect when the gateway is restarted."),
  ];
  const label = setting.default ? "Use the default" : "Unset";
  const unset = isSet(setting) && { label, action: () => submit({ [setting.name]: null }) };
  const element = open(setting.name, fields, () => submit(control.changes(setting.name)), unset);
}

/** `entry` is null for a new one. */
export function editEntry(table, entry, save) {
  const controls = (entry ?? table.blank).fields.map((one, at) => controlFor(one, one.key, at));
  const name = input("entry-name", { required: true, placeholder: EXAMPLES[table.name] });

  function changes() {
    const label = name.value.trim();
    if (!entry && (!label || label.includes('"'))) throw Error("Give it a name, without quotation marks.");
    if (!entry && table.entries.some((other) => other.label === label)) throw Error(`There is a ${label} already.`);
    const prefix = entry?.name ?? `${table.name}."${label}"`;
    const found = Object.assign({}, ...controls.map((control) => control.changes(`${prefix}.${control.key}`)));
    if (!entry && !Object.keys(found).length) throw Error("Fill in at least one of its keys.");
    return found;
  }

  const submit = (changes) => saveAndClose(element, changes, controls, save);
  const remove = entry &&
    table.blank && { label: "Remove", sure: `Remove ${entry.label}?`, action: () => submit({ [entry.name]: null }) };
  const fields = [!entry && field("Name", name), controls.map((control) => control.element)];
  const element = open(entry?.name ?? `Add to ${table.name}`, fields, async () => submit(changes()), remove);
}

async function saveAndClose(element, changes, controls, save) {
  try {
    if (Object.keys(changes).length) await save(changes);
    element.close();
  } catch (error) {
    const blamed = controls.find(({ key }) => error.param && (!key || error.param.endsWith(`.${key}`)));
    blame(
      controls.map(({ control }) => control),
      blamed?.control,
    );
    throw error;
  }
}

/** Opens a form with Save. `other` is a second action, which asks once more if it has the words for that in `sure`. */
function open(title, fields, action, other) {
  let next = action;
  const run = () => {
    const chosen = next;
    next = action;
    return chosen();
  };
  const editor = form({ label: "Save", busy: "Saving…", action: run }, fields);
  editor.classList.add("settings-editor");
  editor.append(h("footer", {}, [...editor.querySelectorAll(":scope > .problem, :scope > .row")]));
  if (other) {
    const second = button(other.label, ({ detail }) => {
      if (detail > 1) return; // a double click is no answer to the question
      if (other.sure && second.textContent !== other.sure) return morph(second, other.sure);
      next = other.action;
      editor.dispatchEvent(new Event("submit")); // which needs no field to be filled in
      next = action;
    });
    editor.querySelector("footer > .row").append(second);
  }
  const element = dialog(title, editor);
  editor.querySelector(":is(input, select, textarea):enabled")?.focus();
  return element;
}

/** Makes the control for a value. `changes` gives what the person has changed in it, under the name that it is given. */
function controlFor(setting, label, number) {
  const { kind, secret, key } = setting;
  const id = `setting-${number}`;
  const control = controlOfKind(setting, id);
  const atFirst = control.value;
  const isHidden = secret && isSet(setting);
  const erase = isHidden && key && !setting.fixed && h("input", { type: "checkbox", "aria-label": `Unset ${key}` });
  const where = setting.fixed ? "The environment sets it, and only there can it be changed." : null;
  const help = [setting.description, HINTS[kind], where ?? (isSet(setting) && `From ${placeOf(setting)}.`)];
  control.disabled = setting.fixed;
  control.setAttribute("aria-describedby", `${id}-help`);

  function changes(name) {
    const text = control.value.trim();
    if (erase?.checked) return { [name]: null };
    if (control.value === atFirst || (!text && (isHidden || kind === "table"))) return {};
    if (kind !== "table") return { [name]: text || null };
    const [, inner, value] = /^([^="]+)=(.+)$/.exec(text) ?? [];
    if (!inner) throw Error(`Write what you add to ${key} as NAME=VALUE.`);
    return { [`${name}."${inner.trim()}"`]: value };
  }

  const element = h(
    "div",
    {},
    field(label, control, { beside: erase && h("label", { class: "choice" }, erase, "Unset") }),
    h("p", { class: "faint", id: `${id}-help` }, help.filter(Boolean).join(" ")),
  );
  return { element, control, key, changes };
}

function controlOfKind(setting, id) {
  const { kind, secret, value, required } = setting;
  if (secret) {
    const placeholder = isSet(setting) ? "Saved. Leave empty to keep it." : null;
    return input(id, {
      type: "password",
      autocomplete: "new-password",
      placeholder,
      required: required && !placeholder,
    });
  }
  if (kind === "lines") return h("textarea", { id, rows: 3, ...VERBATIM }, value);
  if (kind !== "choice" && kind !== "switch") {
    return input(id, { value, required, placeholder: setting.default, inputmode: kind === "number" && "decimal" });
  }
  const choices = kind === "switch" ? ["true", "false"] : setting.choices;
  // A file may spell its value in another way, which stays until another is chosen.
  const options = [...new Set(["", ...choices, value])].map((choice) => {
    const text = choice || (setting.default ? `The default (${setting.default})` : "Not set");
    return h("option", { value: choice, selected: choice === value }, text);
  });
  return h("select", { id }, options);
}
