// How states, times and sizes are put into words and tones.

const TONES = {
  good: ["answered", "applied", "done"],
  busy: ["taken", "joined", "starting", "working", "writing", "tool"],
  warn: ["waiting", "offered", "approval", "retrying"],
  bad: ["parked", "refused", "undeliverable", "unsent", "failed", "cut_off"],
};

/** Gives the tone of a message's state, a turn's ending or a conversation's activity. */
export const tone = (state) => Object.keys(TONES).find((name) => TONES[name].includes(state)) ?? "plain";

export function statusTone(status) {
  if (status.activity !== "idle") return tone(status.activity);
  if (status.undeliverable) return "bad";
  if (status.jobs_asking) return "warn";
  return status.jobs ? "busy" : "plain";
}

export function jobTone({ state, asks, ended_at }) {
  if (ended_at !== null) return tone(state);
  return asks ? "warn" : "busy";
}

export const jobTitle = ({ id, origin, task }) => `Job ${id}${origin && ` (${origin})`}: ${task}`;

// An offered message is one that the agent has not taken yet.
const LABELS = {
  offered: "waiting",
  taken: "being answered",
  joined: "joined this answer",
  parked: "kept for another try",
  undeliverable: "not delivered",
  applied: "done",
  unsent: "not sent",
};

export const stateLabel = ({ state, joined }) =>
  joined && state === "answered" ? "joined, answered" : (LABELS[state] ?? state);

export const canRetry = (status) =>
  status.activity === "retrying" || status.activity === "parked" || status.parked > 0 || status.undeliverable > 0;

/** Returns what a conversation is doing, and the part that counts down. Both are empty when it is idle. */
export function activity({ activity, text, until }, now) {
  const left = until && until > now ? duration(Math.ceil(until - now), 0) : "";
  if (activity === "retrying") return ["Retrying", left && ` in ${left}`];
  return activity === "idle" ? ["", ""] : [text, left && `, going on in ${left}`];
}

export const plural = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** Returns what a conversation has in hand besides the answer under way. */
export const counts = (status) =>
  [
    status.waiting && `${status.waiting} waiting`,
    status.parked && (status.activity === "parked" ? plural(status.parked, "message") : `${status.parked} kept`),
    status.undeliverable && `${status.undeliverable} not delivered`,
    status.jobs && `${plural(status.jobs, "job")} running`,
    status.jobs_asking && `${plural(status.jobs_asking, "job")} waiting for approval`,
  ].filter(Boolean);

export function duration(seconds, decimals = seconds < 10 ? 1 : 0) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 100) return `${Number(seconds.toFixed(decimals))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const MOMENT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
export const clock = (at) => CLOCK.format(at * 1000);
export const moment = (at) => MOMENT.format(at * 1000);

const MINUTE = new Intl.DateTimeFormat([], { timeStyle: "short", hourCycle: "h23" });

/** Gives the time alone for today, and the date too for any other day. */
export const shortMoment = (at) =>
  new Date(at * 1000).toDateString() === new Date().toDateString() ? MINUTE.format(at * 1000) : moment(at);

const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });
const MONTH = new Intl.DateTimeFormat([], { month: "short", year: "numeric" });

/** Gives the day for this year, and the month for any other. */
export const shortDay = (at) =>
  (new Date(at * 1000).getFullYear() === new Date().getFullYear() ? DAY : MONTH).format(at * 1000);

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

/** A web chat without a title goes by its name, unless the page made that up. */
export function titleOf({ id = 0, channel = "web", chat, title }) {
  if (title || channel !== "web") return title || `Conversation ${id}`;
  return /^[0-9a-f]{12}$/.test(chat) ? "Untitled chat" : chat;
}
