// The list of web chats and the links to the other views. On a phone it is a drawer.

import { conversations, server } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { markUsed } from "../shared/keep.js";
import { iconButton, orToast } from "../shared/widgets.js";
import { counts, statusTone, titleOf } from "../shared/words.js";
import { drawPages } from "./pages.js";

const sidebar = document.getElementById("sidebar");
let listed = { conversations: [], more: false };
let pages = 1;

export const menuButton = iconButton("menu", "Menu", () => setDrawer(true), { id: "menu", "aria-controls": "sidebar" });

function setDrawer(open) {
  const was = document.body.classList.contains("drawer");
  document.body.classList.toggle("drawer", open);
  document.querySelector("main").inert = open;
  menuButton.ariaExpanded = open;
  if (open !== was) (open ? sidebar.querySelector("a") : menuButton).focus();
}

export const closeDrawer = () => setDrawer(false);

document.getElementById("scrim").onclick = closeDrawer;
sidebar.onclick = ({ target }) => {
  if (target instanceof Element && target.closest("a")) closeDrawer();
};
sidebar.onkeydown = ({ key }) => void (key === "Escape" && closeDrawer());
matchMedia("(max-width: 760px)").onchange = closeDrawer;

function link(href, text, ...more) {
  const current = `${location.hash}/`.startsWith(`${href}/`) ? "page" : null;
  const anchor = h("a", { href, "aria-current": current }, h("span", { class: "clip" }, text), more);
  return h("li", { "data-key": href }, anchor);
}

function chatLink(summary) {
  const { status } = summary;
  const words = status.activity === "idle" ? counts(status).join(", ") : status.text;
  const dot = {
    class: "dot",
    "data-tone": statusTone(status),
    role: "img",
    "aria-label": words,
    title: words,
  };
  return link(`#/chat/${summary.chat}`, titleOf(summary), statusTone(status) !== "plain" && h("span", dot));
}

export function drawSidebar() {
  const older = orToast(() => {
    pages += 1;
    return refreshSidebar();
  });
  morph(
    document.getElementById("chats"),
    listed.conversations.map(chatLink),
    listed.more && h("li", {}, button("Older chats", older, { class: "quiet small" })),
  );
  drawPages();
  const answering = server.agent && server.agent !== "builtin" ? server.agent : server.model;
  morph(document.getElementById("model"), server.demo ? "Demo with a scripted model" : answering);
}

export async function refreshSidebar() {
  listed = await conversations(pages, { channel: "web" });
  for (const { chat } of listed.conversations) markUsed(chat); // the demo also writes to chats
  drawSidebar();
  dispatchEvent(new Event("listed"));
}

export const listedChat = (name) => listed.conversations.find(({ chat }) => chat === name);
