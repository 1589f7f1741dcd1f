// A chat's messages and posts, in order, whatever order their events arrive in.

import { get } from "../shared/api.js";
import { button, h, update } from "../shared/dom.js";
import { orToast, toast } from "../shared/widgets.js";
import { drawOrigin } from "./branches.js";
import { ToolCalls } from "./calls.js";
import { drawMessage, drawResult } from "./message.js";
import { drawPost } from "./post.js";

const UNSTORED = 2 ** 48; // a place after every event
const NEAR_PX = 40;
const CALL_STARTS = ["tool", "tool_denied"];
const CALL_NEWS = /^(tool|responded|ended)/; // the kinds of event after which a turn's calls may have changed

// An edit shows in the message that it changes. Of a reminder or a scheduled run, only what was sent is shown.
const isShown = ({ kind, schedule }) => kind !== "edit" && kind !== "post" && !schedule;

export class Transcript {
  // By key: `place` is the event that made it appear, and `newest` the one that its `data` is from.
  #items = new Map();
  #turns = new Map(); // by id: the `place` of its first post or call, and its `calls` once it is known to have some
  #places = new WeakMap();
  #log = h("div", { class: "log", role: "log", "aria-live": "off", "aria-label": "Messages" });
  #spoken = h("p", { class: "unseen", "aria-live": "polite" }); // whole posts only, not every streamed word
  #earlier = button(
    "Earlier messages",
    orToast(() => this.#loadEarlier()),
    { class: "earlier small", hidden: true },
  );
  #first = null;
  #running = false;
  #writing = null; // the post that streams, as against one that an earlier turn left unfinished
  #following = true;
  #top = 0;

  latest = button("Jump to latest", () => this.#follow(true), { class: "latest small", hidden: true });

  constructor(chat, welcome, signal) {
    this.chat = chat;
    this.welcome = Object.assign(welcome, { hidden: true });
    const column = h("div", { class: "column" }, this.#earlier, welcome, this.#log, this.#spoken);
    this.element = h("div", { class: "scroller", onscroll: () => this.#scrolled() }, column);
    // What is unfolded grows downward, and would be pushed out of view if the end were still followed.
    this.#log.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("details:not([open]) > summary")) this.#following = false;
    };
    const sizes = new ResizeObserver(() => {
      this.#follow(this.#following);
      if (!this.#following) this.#scrolled();
    });
    sizes.observe(column);
    sizes.observe(this.element);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  addPage({ events, more }) {
    for (const event of events) this.#take(event);
    this.#first = events[0]?.number;
    this.#earlier.hidden = !more;
    this.welcome.hidden = this.#log.hasChildNodes();
  }

  add(event) {
    if (event.post?.partial && this.#running) this.#writing = event.post.id;
    this.#take(event);
    if (CALL_NEWS.test(event.kind)) this.#turns.get(event.turn)?.calls?.refresh();
    if (event.post && !event.post.partial && !event.post.progress) this.#spoken.textContent = event.post.text;
  }

  live({ id, text, html }) {
    const item = this.#items.get(`post:${id}`);
    if (!item?.data.partial && !item?.data.progress) return;
    if (item.data.partial) this.#writing = id;
    Object.assign(item.data, { text, html });
    this.#draw(item);
  }

  /** Shows a message from the outbox, until its own events take over. */
  pend(entry) {
    const item = this.#item("message", entry.id);
    if (item.newest) return;
    if (!item.element) this.#follow(true);
    this.#draw(Object.assign(item, { place: UNSTORED + entry.order, data: entry }));
  }

  forget(id) {
    this.#items.get(`message:${id}`).element.remove();
    this.#items.delete(`message:${id}`);
  }

  setRunning(running) {
    if (running === this.#running) return;
    [this.#running, this.#writing] = [running, null];
    for (const item of this.#items.values()) if (item.data.partial) this.#draw(item);
  }

  /** Scrolls to the message with that number and marks it, after loading as many earlier pages as that takes. */
  async reveal(number, signal) {
    const shown = () => [...this.#items.values()].filter(({ type, element }) => type === "message" && element);
    while (!this.#earlier.hidden && !shown().some(({ data }) => data.number <= number)) {
      await this.#loadEarlier();
      if (signal.aborted) return;
    }
    this.#scrollTo(shown().find(({ data }) => data.number === number));
  }

  /** Does the same for the post with that id. */
  async revealPost(id, signal) {
    while (!this.#earlier.hidden && !this.#items.has(`post:${id}`) && !signal.aborted) await this.#loadEarlier();
    if (!signal.aborted) this.#scrollTo(this.#items.get(`post:${id}`));
  }

  #scrollTo(item) {
    if (!item?.element) return toast("That message is not in this chat.");
    item.sought = true;
    this.#draw(item);
    this.#following = false;
    item.element.scrollIntoView({ block: "start" });
    this.#scrolled();
  }

  /** Returns the first words on show. */
  opening() {
    return this.#log.querySelector(".bubble")?.textContent.slice(0, 60);
  }

  #item(type, id) {
    const key = `${type}:${id}`;
    if (!this.#items.has(key))
      this.#items.set(key, { type, place: Infinity, newest: 0, data: {}, branches: new Map() });
    return this.#items.get(key);
  }

  #take({ number, at, kind, turn, message, post, details }) {
    if (message && isShown(message)) {
      const { text, files, ...standing } = message; // only some events carry its content
      const item = this.#item("message", message.id);
      if (details?.link?.chat) item.branches.set(number, details.link);
      const data = { ...(files ? message : standing), choice: details?.choice };
      this.#merge(item, data, number, kind === "stored");
    }
    if (kind === "branch_began") this.#merge(this.#item("origin", number), details.link, number, true);
    if (post) this.#merge(this.#item("post", post.id), { ...post, ...details, at }, number, true);
    if (turn && (post || CALL_STARTS.includes(kind))) this.#takeTurn(turn, number, !post || details.has_calls);
  }

  /** Puts a turn's tool calls before all that it has posted. */
  #takeTurn(id, number, hasCalls) {
    const turn = this.#turns.get(id) ?? { place: Infinity, calls: null };
    this.#turns.set(id, turn);
    turn.place = Math.min(turn.place, number - 0.5);
    if (hasCalls) turn.calls ??= new ToolCalls(this.chat, id);
    if (turn.calls && this.#places.get(turn.calls.element) !== turn.place) {
      this.#insert({ element: turn.calls.element, place: turn.place });
    }
  }

  #merge(item, data, number, places) {
    item.data = number > item.newest ? { ...item.data, ...data } : { ...data, ...item.data };
    item.newest = Math.max(item.newest, number);
    if (places) item.place = Math.min(item.place, number);
    this.#draw(item);
  }

  #draw(item) {
    if (item.place === Infinity) return; // it is on a page that has not been loaded
    if (item.data.kind === "removal") return item.element?.remove();
    const fresh = this.#elementFor(item);
    if (item.sought) fresh.classList.add("sought");
    item.element = item.element ? update(item.element, fresh) : fresh;
    if (this.#places.get(item.element) !== item.place) this.#insert(item);
    this.welcome.hidden = true;
  }

  #elementFor({ type, data, branches }) {
    if (type === "origin") return drawOrigin(data);
    if (type === "post") return drawPost(data, this.chat, this.#phaseOf(data));
    if (data.kind === "result") return drawResult(data);
    const links = [...branches].sort(([one], [other]) => one - other).map(([, link]) => link);
    return drawMessage(data, this.chat, links);
  }

  #phaseOf({ id }) {
    if (!this.#running) return "over";
    return id === this.#writing ? "streaming" : "";
  }

  #insert({ element, place }) {
    this.#places.set(element, place);
    let next = null;
    for (let other = this.#log.lastChild; other; other = other.previousSibling) {
      if (this.#places.get(other) < place) break;
      if (other !== element) next = other;
    }
    this.#log.insertBefore(element, next);
  }

  async #loadEarlier() {
    const before = this.#first;
    const page = await get(`/ui/chats/${this.chat.name}?before=${before}`);
    if (before !== this.#first) return; // a double click
    const below = this.element.scrollHeight - this.element.scrollTop;
    this.addPage(page);
    this.element.scrollTop = this.element.scrollHeight - below;
  }

  // Only a move upward lets go of the end: growing text also takes the end out of view, until it is followed.
  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (scrollHeight - scrollTop - clientHeight < NEAR_PX) this.#following = true;
    else if (scrollTop < this.#top) this.#following = false;
    this.#top = scrollTop;
    this.latest.hidden = this.#following;
  }

  #follow(following) {
    this.#following = following;
    if (following && this.#log.hasChildNodes()) this.element.scrollTop = this.element.scrollHeight;
    this.#top = this.element.scrollTop;
  }
}
