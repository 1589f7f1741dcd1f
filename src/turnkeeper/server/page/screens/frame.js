// What every screen has: the links to the others, content that keeps itself up to date, and actions that change it.

import { poll } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { asWarning, dialog, form, iconButton, problemLine, tabs, toast } from "../shared/widgets.js";
import { SCREENS } from "../sidebar/pages.js";

const TOAST_CHARS = 80; // anything longer cannot be read before a toast is gone, so it stays on the screen

/** @typedef {() => Promise<{said: string}>} Change */

/**
 * Fills the view with `content`, and calls `draw` with each answer of `load`.
 * Returns the means to refresh it, and to make changes after which it refreshes itself.
 */
export function openScreen(view, { load, draw, everyMs = 2000 }, ...content) {
  const problem = problemLine();
  const outcome = h("div", { class: "outcome", role: "status" });
  const underWay = new Set();
  let latest = 0;

  async function loadAndDraw() {
    const mine = ++latest;
    const answer = await load();
    if (mine !== latest) return; // an answer from before a change must not be drawn after one from after it
    morph(problem);
    draw(answer);
  }

  const complain = (error) => morph(problem, error.message);
  const refresh = () => loadAndDraw().catch(complain);

  async function announce({ said }) {
    await refresh();
    if (document.activeElement === document.body) view.bar.querySelector("h1").focus(); // its row has gone
    const isLong = said.length > TOAST_CHARS && !view.signal.aborted;
    const dismiss = iconButton("close", "Dismiss", () => morph(outcome));
    morph(outcome, isLong && [h("p", { class: "plain" }, said), dismiss]);
    if (!isLong) toast(said);
  }

  /** A button that makes a change at once. @param {Change} change */
  function action(label, subject, change, attributes = {}) {
    const name = `${label} ${subject}`;
    async function onclick({ detail, currentTarget }) {
      if (detail > 1 || underWay.has(name)) return;
      underWay.add(name);
      currentTarget.ariaDisabled = "true";
      try {
        await announce(await change().finally(() => underWay.delete(name)));
      } catch (error) {
        toast(error.message);
        await refresh();
      }
    }
    return opener(label, subject, onclick, { "aria-disabled": underWay.has(name) || null, ...attributes });
  }

  /** Opens a form that makes a change. If that fails, it says why and keeps what was typed. */
  function ask(title, { label, busy = "Saving…", change, warns = false }, ...fields) {
    async function submit() {
      const answer = await change();
      shown.close();
      await announce(answer);
    }
    const question = form({ label, busy, action: submit }, fields);
    const shown = dialog(title, warns ? asWarning(question) : question);
    shown.classList.add("asking");
    question.querySelector("input, textarea, select")?.focus();
    return shown;
  }

  /** A button that makes a change once it has been confirmed. @param {Change} change */
  function confirmed(label, subject, consequence, change) {
    const words = h("p", { class: "plain" }, consequence);
    const how = { label, busy: "Working…", change, warns: true };
    return opener(label, subject, () => ask(`${label} ${subject}?`, how, words));
  }

  const [, title] = SCREENS.find(([href]) => href === location.hash) ?? [];
  view.name(title);
  const column = h("div", { class: "column" }, tabs("Screens", SCREENS), problem, outcome, content);
  view.append(h("div", { class: "sheet screen" }, column));
  poll(loadAndDraw, everyMs, view.signal, complain);
  return { refresh, announce, action, ask, confirmed };
}

/** A row's button. Its name says which row it belongs to, for those who cannot see that. */
export const opener = (label, subject, onclick, attributes = {}) =>
  button(label, onclick, { class: "small", "aria-label": `${label} ${subject}`, ...attributes });
