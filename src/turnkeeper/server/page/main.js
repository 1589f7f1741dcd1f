// The entry point. Shows the view that the address names.

import { showChat } from "./chat/chat.js";
import { drain } from "./chat/outbox.js";
import { persist, poll, refreshServer, server, sleep } from "./shared/api.js";
import { h } from "./shared/dom.js";
import { blankChat } from "./shared/keep.js";
import { toast } from "./shared/widgets.js";
import { closeDrawer, menuButton } from "./sidebar/drawer.js";
import { drawSidebar, refreshSidebar } from "./sidebar/sidebar.js";
import { nameTab } from "./sidebar/unread.js";

// A chat opens without waiting for these.
const LATER = ["./timeline/timeline.js", "./screens/overview.js", "./settings/setup.js"];

/** @type {[RegExp, (view: ReturnType<typeof openView>, ...parts: string[]) => Promise<void>][]} */
const ROUTES = [
  [/^#\/chat\/([\w-]{1,64})(?:(\/timeline)|\/message\/(\d+)|\/post\/([\w-]+))?$/, showChat],
  [/^#\/timeline\/(\d+)$/, async (view, id) => (await import("./timeline/timeline.js")).showTimeline(view, id)],
  [/^#\/overview$/, async (view) => (await import("./screens/overview.js")).showOverview(view)],
  [
    /^#\/(schedules|jobs|notes|skills|servers|people|cost)$/,
    async (view, name) => (await import("./screens/screens.js")).showScreen(view, name),
  ],
  [/^#\/settings$/, async (view) => (await import("./settings/setup.js")).showSetup(view)],
  [/^#\/settings\/all$/, async (view) => (await import("./settings/all.js")).showAllSettings(view)],
];

let leaving = new AbortController();

/** A view gets a signal that ends its work, and the means to fill and name the frame. */
function openView() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const heading = h("h1", { class: "clip", tabindex: -1 });
  const bar = h("header", { class: "bar" }, menuButton, heading);
  const main = document.querySelector("main");
  main.replaceChildren(bar);
  heading.focus();
  return {
    signal,
    bar,
    append: (...content) => signal.aborted || main.append(...content.filter(Boolean)),
    name(title) {
      if (signal.aborted || heading.textContent === title) return;
      heading.textContent = title;
      nameTab(title);
    },
  };
}

async function route() {
  const known = ROUTES.some(([pattern]) => pattern.test(location.hash));
  if (!server.ready && !["#/settings", "#/settings/all"].includes(location.hash)) {
    if (location.hash) toast("Choose a model first.");
    history.replaceState(null, "", "#/settings");
  } else if (!known || (server.demo && location.hash.startsWith("#/settings")))
    history.replaceState(null, "", `#/chat/${blankChat()}`);
  const [pattern, show] = ROUTES.find(([pattern]) => pattern.test(location.hash));
  document.querySelector("dialog")?.close();
  closeDrawer();
  drawSidebar();
  const view = openView();
  try {
    await show(view, ...pattern.exec(location.hash).slice(1));
  } catch (error) {
    if (view.signal.aborted) return;
    toast(error.message);
    reportError(error);
  }
}

refreshSidebar().catch(() => {}); // the poll below makes up for a failure
await persist(refreshServer);
addEventListener("hashchange", route);
drain();
await route();
await sleep(50); // the first view is painted before anything else is fetched
for (const module of LATER) import(module).catch(() => {}); // so that they are at hand while the server is down
if (localStorage.notifications) import("./browser/notifications.js").then(({ keepUp }) => keepUp());
poll(() => refreshServer().then(refreshSidebar), 2500);
