// Sorts a timeline's messages, turns, spans and jobs into lanes, as items of one shape.

import { jobTitle, jobTone, stateLabel, tone } from "../shared/words.js";

export const LANES = [
  "Messages",
  "Answers",
  "Agent start",
  "Requests",
  "Back-offs",
  "Tools",
  "Jobs",
  "Deliveries",
  "Downtime",
];
export const RARE_LANES = ["Jobs", "Downtime"]; // these are drawn only when they hold something

// For each kind of span: its lane, what it is called, and its tone when it went well.
const SPANS = {
  mark: ["Answers", "Event", "warn"],
  start: ["Agent start", "Agent start", "good"],
  request: ["Requests", "Model request", "good"],
  backoff: ["Back-offs", "Back-off", "warn"],
  tool: ["Tools", "Tool", "tool"],
  approval: ["Tools", "Approval", "warn"],
  delivery: ["Deliveries", "Delivery", "good"],
  down: ["Downtime", "", "plain"],
};

const OUTCOMES = { failed: "failed", dropped: "dropped", unknown: "outcome unknown" };

export const LEGEND = {
  good: "done",
  busy: "under way",
  warn: "waiting",
  tool: "tool",
  bad: "failed",
  plain: "stopped or dropped",
  unknown: "outcome unknown",
};

/**
 * Returns the items in order of time. `end` is null while one goes on, and `message` is the number whose account
 * explains it. In a job's own timeline, the job has a bar too, since a command has nothing else to show.
 */
export function itemsOf({ messages, turns, spans, jobs, own_job }) {
  const wasIn = (turn, message) => message.turn === turn || message.earlier_tries.some((one) => one.turn === turn);
  const takenBy = (turn) => (turn === null ? undefined : messages.find((message) => wasIn(turn, message))?.number);
  const seen = new Map();
  const unique = (key) => `${key}:${seen.set(key, (seen.get(key) ?? 0) + 1).get(key)}`;
  return [
    ...messages.filter(({ kind }) => kind !== "edit").map(messageItem),
    ...turns.map((turn) => ({ ...turnItem(turn), message: takenBy(turn.id) })),
    ...spans.map((span) => ({
      ...spanItem(span),
      key: unique(`${span.kind}:${span.start}`),
      message: takenBy(span.turn),
    })),
    ...jobs.map((job) => ({ ...jobItem(job), leadsTo: job.own_conversation })),
    ...(own_job ? [jobItem(own_job)] : []),
  ].sort((a, b) => a.start - b.start);
}

function messageItem(message) {
  const from = ["result", "post"].includes(message.kind) ? ` from ${message.sender}` : "";
  return {
    key: `message:${message.number}`,
    lane: "Messages",
    shape: "circle",
    text: String(message.number),
    title: `Message ${message.number}${from}, ${stateLabel(message)}: ${message.text}`,
    tone: tone(message.state),
    start: message.stored_at,
    end: message.stored_at,
    message: message.number,
    taken: [...message.earlier_tries, message]
      .filter(({ taken_at }) => taken_at !== null)
      .map(({ taken_at, turn }) => ({ at: taken_at, by: `turn:${turn}` })),
    waits: ["stored", "waiting", "offered"].includes(message.state),
  };
}

function turnItem({ id, model, start, end, ending, cause }) {
  const state = ending ? stateLabel({ state: ending, joined: false }) : "running";
  return {
    key: `turn:${id}`,
    lane: "Answers",
    shape: "bar",
    text: state,
    title: `Work on an answer, ${state}`,
    detail: cause ? `${cause}\n${model}` : model,
    tone: ending ? tone(ending) : "busy",
    start,
    end,
  };
}

function jobItem(job) {
  return {
    key: `job:${job.id}`,
    lane: "Jobs",
    shape: "bar",
    text: jobTitle(job),
    title: jobTitle(job),
    tone: jobTone(job),
    start: job.started_at,
    end: job.ended_at,
    job: job.id,
  };
}

function spanItem({ kind, label, start, end, outcome, detail }) {
  const [lane, name, usual] = SPANS[kind];
  const going = end === null && usual === "good" ? "busy" : usual;
  return {
    lane,
    shape: kind === "mark" ? "diamond" : "bar",
    text: label,
    title: [name, label].filter(Boolean).join(": ") + (OUTCOMES[outcome] ? ` (${OUTCOMES[outcome]})` : ""),
    detail,
    tone: { failed: "bad", dropped: "plain", unknown: "unknown" }[outcome] ?? going,
    start,
    end: kind === "mark" ? start : end,
  };
}
