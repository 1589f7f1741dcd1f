// Every channel's conversations: those with work in hand or in trouble, their running jobs, and then all of them.

import { conversations, get, poll, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { orToast, problemLine, toast } from "../shared/widgets.js";
import { activity, canRetry, counts, jobTitle, jobTone, moment, statusTone, titleOf } from "../shared/words.js";
import { list } from "./parts.js";

export function showOverview(view) {
  const [problem, active, jobs, all] = [problemLine(), h("section"), h("section"), h("section")];
  let pages = 1;

  async function refresh() {
    const [busy, listed] = await Promise.all([get("/ui/overview"), conversations(pages)]);
    morph(problem);
    morph(
      active,
      h("h2", {}, "Now"),
      busy.channels.map(({ name, fault }) => h("p", { class: "problem", role: "alert" }, `${name}: ${fault}`)),
      list(busy.conversations.map(activeRow), "Nothing is running, waiting, kept for another try or undelivered."),
    );
    jobs.hidden = !busy.jobs.length;
    morph(jobs, h("h2", {}, "Jobs"), list(busy.jobs.map(jobRow)));
    morph(
      all,
      h("h2", {}, "All conversations"),
      list(
        listed.conversations.map((summary) => row(summary)),
        "There are none yet.",
      ),
      listed.more &&
        button(
          "Older conversations",
          orToast(() => {
            pages += 1;
            return refresh();
          }),
        ),
    );
  }

  function activeRow(summary) {
    const { status } = summary;
    const words = [activity(status, status.now).join(""), ...counts(status), status.cause].filter(Boolean).join(" · ");
    const retry = async ({ detail }) => {
      if (detail > 1) return;
      toast((await post(`/ui/conversations/${summary.id}/retry`)).said);
      await refresh();
    };
    const state = h("p", { class: "state", "data-tone": statusTone(status) }, words);
    return row(summary, state, canRetry(status) && button("Retry", orToast(retry)));
  }

  view.name("Overview");
  view.append(h("div", { class: "sheet" }, h("div", { class: "column" }, problem, active, jobs, all)));
  poll(refresh, 1000, view.signal, (error) => morph(problem, error.message));
}

function jobRow(job) {
  const link = h("a", { class: "clip", href: `#/timeline/${job.own_conversation}` }, jobTitle(job));
  const state = h("p", { class: "state", "data-tone": jobTone(job) }, job.standing);
  const about = h("p", { class: "faint" }, `${job.channel} · ${job.kind} · ${moment(job.started_at)}`);
  const toChat = job.channel === "web" && h("a", { class: "button", href: `#/chat/${job.chat}` }, "Open chat");
  return h("li", { "data-key": job.id }, h("div", {}, link, state, about), toChat);
}

function row(summary, state, action) {
  const { id, channel, messages, active_at } = summary;
  const link = h("a", { class: "clip", href: `#/timeline/${id}` }, titleOf(summary));
  const about = `${channel} · ${messages.toLocaleString()} message${messages === 1 ? "" : "s"} · ${moment(active_at)}`;
  return h("li", { "data-key": id }, h("div", {}, link, state, h("p", { class: "faint" }, about)), action);
}
