// A conversation's timeline: keeps the picture up to date, and explains the item that is chosen.

import { account, jobAccount } from "../shared/account.js";
import { get, poll } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { retryButton } from "../shared/retry.js";
import { orToast, problemLine } from "../shared/widgets.js";
import { canRetry, clock, counts, duration, moment, titleOf } from "../shared/words.js";
import { itemsOf, LEGEND } from "./lanes.js";
import { drawPicture } from "./picture.js";

export function showTimeline(view, id) {
  const toChat = h("a", { class: "button", hidden: true }, "Open chat");
  const back = h("a", { class: "button", hidden: true }, "Back");
  view.name("Timeline");
  view.bar.append(back, toChat);
  const described = (summary, job) => {
    if (job) {
      const title = job.parent === job.conversation ? "To its chat's timeline" : "To the job that started it";
      Object.assign(back, { hidden: false, href: `#/timeline/${job.parent}`, title });
    }
    view.name(`${titleOf(summary)} (${summary.channel})`);
    if (summary.channel === "web") Object.assign(toChat, { hidden: false, href: `#/chat/${summary.chat}` });
  };
  view.append(new Timeline(async () => id, view.signal, described).element);
}

export class Timeline {
  #picture = h("div", { class: "picture", hidden: true, onkeydown: (event) => this.#pressed(event) });
  #stuck = h("div", { class: "stuck row" });
  #paging = h("div", { class: "row" });
  #details = h("div", { class: "details", "aria-live": "polite" }, hint("Nothing has happened here yet."));
  #problem = problemLine();
  #pages = []; // the `before` of each step into the past
  #items = [];
  #data;
  #drawn;
  #chosen;
  #focused;

  /** `identify` resolves with the conversation's id, or with null while there is none. */
  constructor(identify, signal, described = (_conversation, _job) => {}) {
    this.identify = identify;
    this.described = described;
    const legend = h(
      "ul",
      { class: "legend", "aria-label": "Legend" },
      Object.entries(LEGEND).map(([tone, meaning]) => h("li", { "data-tone": tone }, meaning)),
      h("li", { class: "mark", "data-tone": "warn" }, "event"),
      h("li", { class: "folded" }, "time folded"),
    );
    const parts = [this.#problem, this.#stuck, this.#paging, this.#picture, legend, this.#details];
    this.element = h("section", { class: "timeline", "aria-label": "Timeline" }, parts);
    poll(
      () => this.#refresh(),
      1000,
      signal,
      (error) => morph(this.#problem, error.message),
    );
    addEventListener("resize", () => this.#draw(), { signal });
  }

  async #refresh() {
    const [id, before] = [await this.identify(), this.#pages.at(-1)];
    if (id === null) return;
    const data = await get(`/ui/conversations/${id}/timeline${before ? `?before=${before}` : ""}`);
    if (before !== this.#pages.at(-1)) return;
    [this.#data, this.#items] = [data, itemsOf(data)];
    if (data.own_job) this.#chosen ??= `job:${data.own_job.id}`;
    this.described(data.conversation, data.own_job);
    morph(this.#problem);
    this.#offerRetry(data);
    if (this.#draw()) await this.#explain();
  }

  /** A job tries again by itself. */
  #offerRetry({ conversation: { id, status }, own_job }) {
    if (own_job || !canRetry(status)) return morph(this.#stuck);
    const why = status.cause || counts(status).join(" · ");
    morph(
      this.#stuck,
      h("p", { class: "problem" }, why),
      retryButton(id, () => this.#refresh(), { class: "small" }),
    );
  }

  /** Returns whether anything had changed. */
  #draw() {
    const items = this.#items;
    if (!items.length) return false;
    // An older part ends with its own last event, not with the present.
    const now = this.#pages.length ? Math.max(...items.map(({ start, end }) => end ?? start)) : this.#data.now;
    const moving = items.some(({ end, waits }) => end === null || waits);
    this.#picture.hidden = false;
    const room = this.#picture.clientWidth;
    const drawn = JSON.stringify([items, moving && now, room, this.#chosen, this.#focused]);
    if (drawn === this.#drawn) return false;
    this.#drawn = drawn;

    const stop = items.find(({ key }) => key === this.#focused) ?? items.at(-1); // the one that Tab reaches
    const { names, plot } = drawPicture(items, now, room, (item) => ({
      tabindex: item === stop ? 0 : -1,
      "aria-pressed": item.key === this.#chosen,
      onclick: orToast(() => this.#choose(item.key)),
    }));
    const old = this.#picture.lastChild;
    const following = !old || old.scrollWidth - old.scrollLeft - old.clientWidth < 8;
    morph(this.#picture, names, h("div", {}, plot));
    if (following) this.#picture.lastChild.scrollLeft = this.#picture.lastChild.scrollWidth;
    this.#drawPaging();
    return true;
  }

  #drawPaging() {
    const step = (label, pages) =>
      button(
        label,
        orToast(() => {
          this.#pages = pages;
          return this.#refresh();
        }),
        { class: "small", "data-key": label },
      );
    morph(
      this.#paging,
      h("p", { class: "faint" }, `From ${moment(this.#items[0].start)}`),
      this.#data.more && step("Earlier", [...this.#pages, this.#data.first]),
      this.#pages.length > 0 && step("Later", this.#pages.slice(0, -1)),
    );
  }

  async #choose(key) {
    this.#chosen = this.#focused = key;
    this.#draw();
    await this.#explain();
    this.#details.scrollIntoView({ block: "nearest" });
  }

  async #explain() {
    const item = this.#items.find(({ key }) => key === this.#chosen);
    if (!item) return morph(this.#details, hint("Choose anything in the picture to see what happened."));
    if (item.job) return this.#explainJob(item);
    const told = item.message && (await account(this.#data.conversation.id, item.message));
    if (item.key === this.#chosen) morph(this.#details, item.lane !== "Messages" && facts(item), told);
  }

  async #explainJob({ key, job, leadsTo }) {
    const told = await jobAccount(job);
    const link = leadsTo && h("a", { class: "button", href: `#/timeline/${leadsTo}` }, "Open the job's timeline");
    if (key === this.#chosen) morph(this.#details, link, told);
  }

  #pressed(event) {
    const at = this.#items.findIndex(({ key }) => key === event.target.dataset.key);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: this.#items.length - 1 }[event.key];
    if (at < 0 || (to === undefined && event.key !== "Enter" && event.key !== " ")) return;
    event.preventDefault();
    if (to === undefined) return event.target.onclick(event);
    this.#focused = (this.#items[to] ?? this.#items[at]).key;
    this.#draw();
    this.#picture.querySelector('[tabindex="0"]').focus();
  }
}

const hint = (text) => h("p", { class: "faint" }, text);

function facts({ title, detail, start, end }) {
  let lasted = "";
  if (end === null) lasted = ", still going";
  else if (end > start) lasted = `, for ${duration(end - start)}`;
  return [h("h2", {}, title), hint(`At ${clock(start)}${lasted}`), detail && h("p", { class: "plain" }, detail)];
}
