// What each built-in agent has noted about each person and group.

import { call, get, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { field } from "../shared/widgets.js";
import { moment } from "../shared/words.js";
import { opener, openScreen } from "./frame.js";
import { agentChoice, facts, intro, list, personName, row, withOptions } from "./parts.js";

const keyOf = ({ kind, id }) => `${kind} ${id}`;

export function showNotes(view) {
  const agent = agentChoice(() => screen.refresh());
  const about = h("select", { onchange: () => screen.refresh() });
  const choices = h("div", { class: "choices", hidden: true }, agent.element, field("About", about));
  const [listed, addButton] = [h("section"), button("Add a note", add, { hidden: true })];
  let noteChars = 0;

  function whose() {
    const [kind, owner] = about.value.split(" ");
    return { agent: agent.chosen(), ...(owner && { kind, owner }) };
  }

  const screen = openScreen(
    view,
    { load: () => get(`/ui/notes?${new URLSearchParams(whose())}`), draw, everyMs: 5000 },
    intro("The agent reads its notes about a person or a group in each of their chats.", addButton),
    choices,
    listed,
  );

  function draw({ agents, owners, owner, notes, note_chars }) {
    noteChars = note_chars;
    agent.offer(agents);
    withOptions(
      about,
      owners.map((one) => [keyOf(one.owner), labelOf(one)]),
    );
    choices.hidden = addButton.hidden = !owner;
    const otherwise = owner
      ? "Nothing is noted."
      : "Nobody has written yet, so there is nobody to note anything about.";
    morph(listed, list(notes.map(noteRow), otherwise));
  }

  function noteRow({ id, text, saved_at }) {
    const [subject, path] = [`note ${id}`, `/ui/notes/${id}`];
    const edit = () => write(`Edit ${subject}`, text, (text) => call("PATCH", path, { text }));
    const consequence = `${text}\n\nA chat in which this was said still has those words, until /new.`;
    return row(
      id,
      [h("p", { class: "plain text" }, text), facts(`Note ${id}`, moment(saved_at))],
      opener("Edit", subject, edit),
      screen.confirmed("Delete", subject, consequence, () => call("DELETE", path)),
    );
  }

  function add() {
    const chosen = whose();
    write("Add a note", "", (text) => post("/ui/notes", { ...chosen, text }));
  }

  function write(title, before, save) {
    const text = h("textarea", { rows: 4, required: true }, before);
    const hint = `One fact, in ${noteChars} characters at most.`;
    screen.ask(title, { label: "Save", change: () => save(text.value) }, field("Note", text, { hint }));
  }
}

function labelOf({ owner, name, channels, notes }) {
  const who = owner.kind === "group" ? `Group ${name}` : personName(name, channels.includes("web") && "web");
  return `${who} (${channels.join(", ")}) · ${notes} note${notes === 1 ? "" : "s"}`;
}
