// The controls for this browser: its notifications, and signing out.

import { get, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { dialog, problemLine } from "../shared/widgets.js";
import { isOn, obstacle, turnOff, turnOn } from "./notifications.js";

export async function showControls() {
  const about = await get("/ui/browser");
  dialog("Notifications and sign-out", await notifications(about), signingOut(about));
}

/** Wraps a button's action, so that it runs once at a time and its failure is shown in `problem`. */
function reporting(problem, action) {
  let busy = false;
  return async ({ currentTarget }) => {
    if (busy) return;
    [busy, currentTarget.ariaDisabled, problem.textContent] = [true, "true", ""];
    await action().catch((error) => (problem.textContent = error.message));
    [busy, currentTarget.ariaDisabled] = [false, null];
  };
}

async function notifications(about) {
  const state = h("p", { role: "status" });
  const buttons = h("div", { class: "row" });
  const problem = problemLine();

  function draw(on) {
    const toggle = reporting(problem, async () => {
      await (on ? turnOff() : turnOn());
      draw(!on);
    });
    const test = reporting(problem, async () => {
      await post("/ui/browser/test-notification");
      state.textContent = "The push service has taken the test. It should appear in a moment.";
    });
    state.textContent = obstacle() || (on ? "They are on in this browser." : "They are off in this browser.");
    morph(buttons, !obstacle() && button(on ? "Turn off" : "Turn on", toggle), on && button("Send a test", test));
  }

  draw(await isOn(about));
  problem.textContent = about.problem && `The last one was not sent. ${about.problem}`;
  const what = "They tell of an answer, a reminder, a finished job or a request that you have not seen.";
  return section("Notifications", h("p", { class: "faint" }, what), state, buttons, problem);
}

function signingOut({ others }) {
  const problem = problemLine();
  const signOut = (everywhere) =>
    reporting(problem, async () => {
      await post("/ui/sign-out", { everywhere });
      location.replace("/signin"); // whose script clears what this browser has kept
    });
  const count = ["No other browser is", "One other browser is"][others] ?? `${others} other browsers are`;
  return section(
    "Sign out",
    h("p", { class: "faint" }, "This also clears a browser's drafts and unsent messages, and its notifications."),
    h("p", {}, `${count} signed in.`),
    h("div", { class: "row" }, button("Sign out here", signOut(false)), button("Sign out everywhere", signOut(true))),
    problem,
  );
}

const section = (title, ...content) => h("section", { class: "browser" }, h("h3", {}, title), content);
