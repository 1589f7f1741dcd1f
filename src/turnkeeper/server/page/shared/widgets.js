// Small pieces that several views share.

import { button, h, svg } from "./dom.js";

const ICONS = {
  menu: "M3 5h14M3 10h14M3 15h14",
  close: "M5 5l10 10M15 5L5 15",
  more: "M4.5 10h.01M10 10h.01M15.5 10h.01",
  plus: "M10 4v12M4 10h12",
  file: "M5 2.5h6l4 4v11H5zM11 2.5v4h4",
  timeline: "M3 5h7M7 10h10M5 15h6",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick, attributes = {}) =>
  button(icon(name), onclick, { class: "quiet", "aria-label": label, title: label, ...attributes });

export const problemLine = () => h("p", { class: "problem", role: "alert" });

let toastTimer;

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 5000);
}

/** Wraps a handler, so that its failure is said aloud. */
export const orToast = (action) => (event) => action(event).catch((error) => toast(error.message));

/** Wraps a handler, so that the second click of a double click does nothing, even if it lands on another button. */
export const once = (action) => async (event) => event.detail > 1 || action(event);

/** Links to the sibling views. `views` holds each one's address and name. */
export function tabs(label, views) {
  const tab = ([href, name]) => h("a", { href, "aria-current": href === location.hash ? "page" : null }, name);
  return h("nav", { class: "tabs", "aria-label": label }, views.map(tab));
}

/** The attributes of an input for a name, an address or a command, which a phone must not correct. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

let fieldsMade = 0;

/** A control with its label, and perhaps a `hint` below it or a button `beside` it. */
export function field(label, control, { hint = "", beside = null } = {}) {
  control.id ||= `field-${++fieldsMade}`;
  const help = hint && h("p", { class: "faint", id: `${control.id}-hint` }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), h("div", {}, control, beside), help);
}

export function dialog(title, ...content) {
  const close = () => element.close();
  const element = h(
    "dialog",
    {
      "aria-label": title,
      onclose: () => element.remove(),
      onmousedown: ({ target }) => target === element && close(),
    },
    h("div", {}, h("header", {}, h("h2", {}, title), iconButton("close", "Close", close)), content),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/** A form that runs one `action` at a time, says so on its button, and shows why it failed. */
export function form({ label, busy, action }, ...fields) {
  const submit = h("button", { class: "primary" }, label);
  const problem = problemLine();
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    [submit.ariaDisabled, submit.textContent, problem.textContent] = ["true", busy, ""];
    await action().catch((error) => (problem.textContent = error.message));
    [submit.ariaDisabled, submit.textContent] = [null, label];
  }
  function onkeydown(event) {
    // Enter alone makes a new line in a text area.
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
    event.preventDefault();
    submit.click();
  }
  return h("form", { onsubmit, onkeydown }, fields, problem, h("div", { class: "row" }, submit));
}

/** Makes a form into a question about what cannot be taken back. Cancel has the focus, so Enter alone does no harm. */
export function asWarning(question) {
  const cancel = button("Cancel", () => question.closest("dialog").close(), { autofocus: true });
  question.classList.add("warning");
  question.lastChild.append(cancel);
  return question;
}
