// The jobs of every chat: those that are running, and the latest of those that have ended.

import { get, poll, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { dialog, problemLine } from "../shared/widgets.js";
import { jobTitle, jobTone, moment } from "../shared/words.js";
import { opener, openScreen } from "./frame.js";
import { facts, list, row, state } from "./parts.js";

const PAGE = 50;
const KINDS = { command: "Command", task: "Sub-agent", scheduled: "Scheduled run", pushed: "Pushed run" };

export function showJobs(view) {
  const [running, ended] = [h("section"), h("section")];
  let limit = PAGE;
  const screen = openScreen(view, { load: () => get(`/ui/jobs?limit=${limit}`), draw }, running, ended);

  function draw({ jobs, more }) {
    const rowsOf = (hasEnded) => jobs.filter((job) => (job.ended_at !== null) === hasEnded).map(jobRow);
    const older = () => {
      limit += PAGE;
      screen.refresh();
    };
    morph(running, h("h2", {}, "Running"), list(rowsOf(false), "No job is running."));
    morph(
      ended,
      h("h2", {}, "Ended"),
      list(rowsOf(true), "None has ended lately."),
      more && button("Older jobs", older),
    );
  }

  function jobRow(job) {
    const subject = `job ${job.id}`;
    const href = job.channel === "web" ? `#/chat/${job.chat}` : `#/timeline/${job.conversation}`;
    const lines = [
      h("a", { class: "clip", href: `#/timeline/${job.own_conversation}` }, jobTitle(job)),
      state(jobTone(job), job.standing),
      facts(KINDS[job.kind], h("a", { href }, `${job.channel} chat`), moment(job.started_at)),
    ];
    const stop = () => post(`/ui/jobs/${job.id}/stop`);
    return row(
      job.id,
      lines,
      opener("Output", `of ${subject}`, () => showOutput(job)),
      job.ended_at === null && screen.confirmed("Stop", subject, job.task, stop),
    );
  }
}

/** Shows what a job was asked, and what it has printed and answered, for as long as the dialog is open. */
function showOutput({ id }) {
  const [problem, content, closed] = [problemLine(), h("div", { class: "fields" }), new AbortController()];
  const part = (name, text) =>
    text && [
      h("h3", { "data-key": name }, name),
      h("pre", { class: "printed", tabindex: 0, "data-key": name, "aria-label": name }, text),
    ];

  async function refresh() {
    const { job, task, output, answer } = await get(`/ui/jobs/${id}`);
    const nothing = job.ended_at === null ? "There is no output or answer yet." : "It left no output and no answer.";
    morph(problem);
    morph(
      content,
      state(jobTone(job), job.standing),
      part("Its task", task),
      part("Its output", output),
      part("Its answer", answer),
      !output && !answer && h("p", { class: "faint" }, nothing),
    );
    if (job.ended_at !== null) closed.abort();
  }

  const shown = dialog(`Job ${id}`, problem, content);
  shown.classList.add("asking");
  shown.addEventListener("close", () => closed.abort());
  poll(refresh, 1000, closed.signal, (error) => morph(problem, error.message));
}
