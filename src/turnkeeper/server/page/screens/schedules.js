// The schedules of every chat.

import { call, get, post, ZONE } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { field, once, orToast, toast } from "../shared/widgets.js";
import { moment } from "../shared/words.js";
import { opener, openScreen } from "./frame.js";
import { exactInput, facts, intro, list, personName, row, state, withOptions } from "./parts.js";

const FORMS = "As in “in 20m”, “tomorrow 9am”, “every weekday at 7:30”, “every 2h” or a cron expression.";

async function whenHint() {
  const { chosen } = await get("/ui/zone");
  return `${FORMS} Times are in ${chosen ? `${chosen}, your /timezone` : ZONE}.`;
}

export function showSchedules(view) {
  const listed = h("section");
  const draw = ({ schedules }) => morph(listed, list(schedules.map(scheduleRow), "There are no schedules."));
  const screen = openScreen(
    view,
    { load: () => get("/ui/schedules"), draw },
    intro("Reminders and tasks that are due at set times, in every chat.", button("New schedule", orToast(once(make)))),
    listed,
  );

  function scheduleRow(schedule) {
    const { id, chat, check, paused } = schedule;
    const [subject, path] = [`schedule ${id}`, `/ui/schedules/${id}`];
    const href = chat.channel === "web" ? `#/chat/${chat.chat}` : `#/timeline/${chat.id}`;
    const lines = [
      h("p", { class: "plain text" }, schedule.text),
      state(paused ? "warn" : "good", timesOf(schedule)),
      check && facts([check.unconfined ? "Unconfined check: " : "Check: ", h("code", {}, check.text)]),
      facts(
        `${kindOf(schedule)} ${id}`,
        h("a", { href }, chatName(chat)),
        chat.channel !== "web" && `by ${personName(schedule.maker, chat.channel)}`,
        schedule.agent && schedule.agent !== "builtin" && `agent ${schedule.agent}`,
        schedule.role === "guest" && "with a guest's rights",
      ),
    ];
    return row(
      id,
      lines,
      screen.action("Run now", subject, () => post(`${path}/run`)),
      screen.action(paused ? "Resume" : "Pause", subject, () => post(`${path}/${paused ? "resume" : "pause"}`)),
      opener("Edit", subject, orToast(once(() => edit(schedule)))),
      screen.confirmed("Remove", subject, schedule.text, () => call("DELETE", path)),
    );
  }

  async function make() {
    const [{ chats, agents }, hint] = await Promise.all([get("/ui/schedules/choices"), whenHint()]);
    if (view.signal.aborted) return;
    if (!chats.length) return toast("A schedule belongs to a chat. Write a message in one first.");
    const onchange = () => {
      forTasks.hidden = kind.value === "reminder";
    };
    const kind = withOptions(h("select", { onchange }), [
      ["reminder", "A reminder"],
      ["task", "A task for the agent"],
    ]);
    const chat = withOptions(
      h("select"),
      chats.map((one) => [one.id, chatName(one)]),
    );
    const agent = withOptions(h("select"), [["", "The chat's own"], ...agents.map((name) => [name, name])]);
    const [text, when, check] = [
      h("textarea", { rows: 3, required: true }),
      exactInput({ required: true }),
      checkFields(),
    ];
    const forTasks = h("div", { class: "fields", hidden: true }, field("Agent", agent), check.elements);
    function change() {
      const reminder = kind.value === "reminder";
      const ofTask = reminder ? {} : { agent: agent.value, check: check.value().text ? check.value() : null };
      const wanted = { conversation: Number(chat.value), reminder, text: text.value, when: when.value, ...ofTask };
      return post("/ui/schedules", wanted);
    }
    screen.ask(
      "New schedule",
      { label: "Save", change },
      field("Kind", kind),
      field("Text", text),
      field("When", when, { hint }),
      field("Chat", chat),
      forTasks,
    );
  }

  async function edit(schedule) {
    const hint = await whenHint();
    if (view.signal.aborted) return;
    const text = h("textarea", { rows: 4, required: true }, schedule.text);
    const [when, check] = [exactInput({ placeholder: timesOf(schedule) }), checkFields(schedule.check)];
    const shownText = text.value; // a textarea changes line ends
    async function change() {
      // Only what has changed is sent, since a new text makes the schedule forget what it last reported.
      const wanted = {
        when: when.value.trim(),
        text: text.value === shownText ? "" : text.value,
        check: check.hasChanged() ? check.value() : null,
      };
      if (!Object.values(wanted).some(Boolean)) return { said: "Nothing is changed." };
      return call("PATCH", `/ui/schedules/${schedule.id}`, wanted);
    }
    screen.ask(
      `Edit schedule ${schedule.id}`,
      { label: "Save", change },
      field("Text", text),
      field("When", when, { hint: `Leave it empty to keep its times. ${hint}` }),
      schedule.agent && schedule.role === "admin" && check.elements,
    );
  }
}

/** The fields for the command that decides whether a task needs to run. */
function checkFields(before = null) {
  const command = exactInput({ rows: 1 }, "textarea");
  command.value = before?.text ?? "";
  const shown = command.value;
  const unconfined = h("input", { type: "checkbox", checked: before?.unconfined });
  const value = () => ({ text: command.value.trim(), unconfined: unconfined.checked });
  return {
    value,
    hasChanged: () =>
      before ? command.value !== shown || unconfined.checked !== before.unconfined : Boolean(value().text),
    elements: [
      field("Check", command, { hint: "Optional. The task is skipped unless this command prints something new." }),
      h("label", { class: "tick" }, unconfined, "Give the command the network and all my files"),
    ],
  };
}

const kindOf = ({ agent }) => (agent ? "Task" : "Reminder");

const chatName = ({ channel, title }) => (channel === "web" ? title : `${title} (${channel})`);

function timesOf({ repeats, zone, due_at, paused, failures }) {
  const rule = zone && zone !== ZONE ? `${repeats} in ${zone}` : repeats;
  const next = paused ? "Paused" : `${repeats ? "Next" : "Once,"} ${moment(due_at)}`;
  return [next, rule, failures && `failed ${failures} in a row`].filter(Boolean).join(" · ");
}
