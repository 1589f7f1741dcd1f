// Every channel's conversations: those with work in hand or in trouble, their running jobs, and then all of them.

import { conversations, get, poll } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { retryButton } from "../shared/retry.js";
import { orToast, problemLine } from "../shared/widgets.js";
import { activity, canRetry, counts, jobTitle, jobTone, moment, plural, statusTone, titleOf } from "../shared/words.js";
import { facts, list, row, state } from "./parts.js";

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
        listed.conversations.map((summary) => conversationRow(summary)),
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
    const retry = canRetry(status) && retryButton(summary.id, refresh, { class: "small" });
    return conversationRow(summary, state(statusTone(status), words), retry);
  }

  view.name("Overview");
  view.append(h("div", { class: "sheet screen" }, h("div", { class: "column" }, problem, active, jobs, all)));
  poll(refresh, 1000, view.signal, (error) => morph(problem, error.message));
}

const openChat = ({ channel, chat }) =>
  channel === "web" && h("a", { class: "button small", href: `#/chat/${chat}` }, "Open chat");

function jobRow(job) {
  const link = h("a", { class: "clip", href: `#/timeline/${job.own_conversation}` }, jobTitle(job));
  const about = facts(job.channel, job.kind, moment(job.started_at));
  return row(job.id, [link, state(jobTone(job), job.standing), about], openChat(job));
}

function conversationRow(summary, standing = null, action = null) {
  const { id, channel, messages, active_at } = summary;
  const link = h("a", { class: "clip", href: `#/timeline/${id}` }, titleOf(summary));
  const about = facts(channel, plural(messages, "message"), moment(active_at));
  return row(id, [link, standing, about], action, openChat(summary));
}
