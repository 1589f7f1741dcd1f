// The links at the foot of the sidebar. The screens share one link, so that the chats keep the room.

import { server } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { orToast } from "../shared/widgets.js";

/** @type {[string, string][]} The screens from which the gateway is run, each as its address and its name. */
export const SCREENS = [
  ["#/schedules", "Schedules"],
  ["#/jobs", "Jobs"],
  ["#/notes", "Notes"],
  ["#/skills", "Skills"],
  ["#/servers", "MCP servers"],
  ["#/people", "People"],
  ["#/cost", "Cost"],
];

const isAt = (href) => `${location.hash}/`.startsWith(`${href}/`);

function link(href, text, isCurrent) {
  const anchor = h("a", { href, "aria-current": isCurrent ? "page" : null }, h("span", { class: "clip" }, text));
  return h("li", { "data-key": href }, anchor);
}

const showBrowser = orToast(async () => (await import("../browser/controls.js")).showControls());

export function drawPages() {
  const onScreen = SCREENS.some(([href]) => isAt(href));
  morph(
    document.getElementById("pages"),
    link("#/overview", "Overview", isAt("#/overview")),
    link("#/schedules", "Manage", onScreen),
    !server.demo && link("#/settings", "Settings", isAt("#/settings")),
    h("li", {}, button("Notifications and sign-out", showBrowser, { id: "this-browser", class: "quiet" })),
  );
}
