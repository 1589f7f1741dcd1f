// A form whose requests go on to another server, which may never answer.

import { button, h, morph } from "../shared/dom.js";
import { problemLine } from "../shared/widgets.js";
import { blame } from "./parts.js";

/**
 * Makes a form and its buttons. One request runs at a time and can be cancelled, and only its error is shown.
 * `controls` has the fields by the names that a refusal may blame.
 */
export function oneRequestAtATime(controls = {}) {
  const problem = problemLine();
  const cancel = button("Cancel", () => reset()?.focus(), { hidden: true });
  let running = null;

  /** Gives up the request and the last error. Returns the button that was waiting. */
  function reset() {
    const was = running;
    running = null;
    cancel.hidden = true;
    morph(problem);
    blame(Object.values(controls));
    if (!was) return null;
    was.request.abort();
    [was.element.ariaDisabled, was.element.textContent] = [null, was.label];
    return was.element;
  }

  async function run(element, { label, busy, action }) {
    if (running?.element === element) return;
    reset();
    const mine = { element, label, request: new AbortController() };
    running = mine;
    [element.ariaDisabled, element.textContent, cancel.hidden] = ["true", busy, false];
    let failure = null;
    await action(mine.request.signal).catch((error) => (failure = error));
    if (running !== mine) return;
    reset();
    if (!failure) return;
    morph(problem, failure.message);
    blame(Object.values(controls), controls[failure.param]);
  }

  return {
    reset,
    button(task) {
      const element = button(task.label, () => run(element, task));
      return element;
    },
    form(task, ...fields) {
      const submit = h("button", { class: "primary" }, task.label);
      const onsubmit = (event) => {
        event.preventDefault();
        run(submit, task);
      };
      return h("form", { onsubmit }, fields, problem, h("div", { class: "row" }, submit, cancel));
    },
  };
}
