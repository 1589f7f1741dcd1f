// The chat view: joins a transcript, a status line, a composer and the timeline to one chat's events.

import { get, persist, server } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { icon, once, orToast } from "../shared/widgets.js";
import { titleOf } from "../shared/words.js";
import { leaveOnceDeleted, listedChat, refreshSidebar } from "../sidebar/sidebar.js";
import { readMark } from "../sidebar/unread.js";
import { Composer } from "./composer.js";
import { demoBar, stories } from "./demo.js";
import { discard, outbox, send, unstored } from "./outbox.js";
import { Picker } from "./picker.js";
import { StatusLine } from "./status.js";
import { follow } from "./stream.js";
import { Transcript } from "./transcript.js";
import { ZoneNote } from "./zone.js";

/** `atMessage` is the number of a message to open the chat at, as in #/chat/NAME/message/12, and `atPost` a post's id. */
export async function showChat(view, name, withTimeline, atMessage, atPost) {
  const { signal } = view;
  const latest = persist(() => get(`/ui/chats/${name}`), signal); // on its way while the view is built
  let id = null;
  const chat = {
    name,
    /** The conversation's id, which it has only once it has a message. */
    id: async () => (id ??= (await get(`/ui/chats/${name}`)).id),
    /** Makes the handler of a button that sends `text`. `label` is shown in its place. */
    command(text, label) {
      function press() {
        composer.focus(); // the button is about to go, and the focus would go with it
        return send(name, text, [], label);
      }
      return orToast(once(press));
    },
    async takeBack(entry) {
      await composer.restore(entry);
      await discard(entry);
      transcript.forget(entry.id);
    },
  };
  const transcript = new Transcript(chat, welcome(), signal);
  const status = new StatusLine(chat, signal);
  const composer = new Composer(name);
  const zone = new ZoneNote();
  const dock = h("div", { class: "dock column" }, transcript.latest, zone.element, status.element, composer.element);
  const pane = h("section", { class: "chat", "aria-label": "Chat" }, transcript.element, dock);
  const split = h("div", { class: "split" }, pane);
  view.append(server.demo && demoBar(name, signal), split);
  const picker = server.demo ? null : new Picker(name);
  if (picker) view.bar.append(picker.element);
  view.bar.append(timelineToggle(chat, split, Boolean(withTimeline), signal));
  composer.attachments.acceptDrops(pane);
  composer.open();

  const retitle = () => view.name(listedChat(name) ? titleOf(listedChat(name)) : transcript.opening() || "New chat");
  addEventListener("listed", retitle, { signal });
  retitle();

  const pend = (event) => event.detail.chat === name && transcript.pend(event.detail);
  outbox.addEventListener("change", pend, { signal });
  unstored(name).then((entries) => {
    for (const entry of entries) transcript.pend(entry);
  });
  const page = await latest;
  id = page.id;
  const seen = readMark(name, signal);
  leaveOnceDeleted(name, signal);

  const on = {
    event(event) {
      transcript.add(event);
      if (event.post && !event.post.partial) seen(event.number);
      if (["applied", "ended"].includes(event.kind)) picker?.refresh();
      if (event.post?.kind === "notice") zone.refresh(); // each change of zone is announced by one
      if (event.kind === "stored" && !listedChat(name)) relist();
    },
    live: (live) => transcript.live(live),
    status(now) {
      if (listedChat(name) && Boolean(listedChat(name).status?.running) !== now.running) relist();
      status.show(now);
      composer.explain(now.sending);
      transcript.setRunning(now.running);
    },
    lost() {
      status.show(null);
      composer.explain("Sending keeps the message until the server is back");
    },
  };
  on.status(page.status);
  transcript.addPage(page);
  retitle();
  seen(page.cursor);
  if (id && !listedChat(name)) relist(); // an older chat, which the list holds only while it is open
  follow(name, page.cursor, on, signal);
  if (atMessage) await transcript.reveal(Number(atMessage), signal);
  if (atPost) await transcript.revealPost(atPost, signal);
}

const relist = () => refreshSidebar().catch(() => {}); // its next poll makes up for a failure

function welcome() {
  const [title, text] = server.demo
    ? ["Try to lose a message", "Flip a switch and write something, or watch a story play."]
    : ["Start a conversation", "You can write again while the agent works. Type / for commands."];
  return h("div", { class: "welcome" }, h("h2", {}, title), h("p", { class: "faint" }, text), server.demo && stories());
}

function timelineToggle(chat, split, shown, signal) {
  let open = null;
  async function set(wanted) {
    open?.abort();
    open = wanted ? new AbortController() : null;
    split.querySelector(".timeline")?.remove();
    toggle.ariaPressed = wanted;
    history.replaceState(null, "", `#/chat/${chat.name}${wanted ? "/timeline" : ""}`);
    if (!open) return;
    const closed = AbortSignal.any([signal, open.signal]);
    const { Timeline } = await import("../timeline/timeline.js");
    if (!closed.aborted) split.append(new Timeline(chat.id, closed).element);
  }
  const toggle = button(
    [icon("timeline"), h("span", { class: "wide-only" }, "Timeline")],
    orToast(() => set(!open)),
    { class: "quiet", "aria-label": "Timeline" },
  );
  set(shown);
  return toggle;
}
