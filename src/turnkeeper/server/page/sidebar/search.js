// The box that searches the chats' titles and text. While it holds anything, its hits take the list's place.

import { outbox } from "../chat/outbox.js";
import { get } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";
import { shortDay, titleOf } from "../shared/words.js";
import { openDrawer } from "./drawer.js";

const PAUSE_MS = 80; // in the typing, before a search is made

const box = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const panel = document.getElementById("found");
let timer;
let searches = 0;

function drawHit({ chat, title, at, message, post, excerpt }) {
  const place = (message && `/message/${message}`) ?? (post && `/post/${post}`) ?? "";
  const pieces = excerpt.map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece));
  return h(
    "li",
    {},
    h(
      "a",
      { href: `#/chat/${chat}${place}` },
      h("span", { class: "clip", dir: "auto" }, titleOf({ chat, title })),
      h("time", {}, shortDay(at)),
      pieces.length > 0 && h("span", { class: "excerpt", dir: "auto" }, pieces),
    ),
  );
}

function show(hits, note) {
  morph(panel, h("ul", {}, hits.map(drawHit)), h("p", { class: "faint", role: "status" }, note));
  panel.hidden = false;
  document.getElementById("chats").hidden = true;
}

/** Searches for what the box holds, or brings the list back if that is nothing. */
export async function search() {
  clearTimeout(timer);
  const number = ++searches;
  const words = box.value.trim();
  if (!words) {
    panel.hidden = true;
    panel.replaceChildren();
    document.getElementById("chats").hidden = false;
    return;
  }
  try {
    const { hits, more } = await get(`/ui/list/search?${new URLSearchParams({ q: words })}`);
    const note = more ? "These are the latest. Add a word to narrow them down." : "";
    if (number === searches) show(hits, hits.length > 0 ? note : "No chat has all of those words.");
  } catch (error) {
    if (number === searches) show([], error.message);
  }
}

function endSearch() {
  box.value = "";
  search();
}

// The hits stay while one is looked at after another. Going on to anything else brings back the list, with its marks.
outbox.addEventListener("change", () => document.activeElement === box || endSearch());
addEventListener("hashchange", () => {
  if (![...panel.querySelectorAll("a")].some(({ hash }) => hash === location.hash)) endSearch();
});

box.oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(search, box.value ? PAUSE_MS : 0);
};

box.onkeydown = async (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape" && box.value) {
    event.stopPropagation(); // or the drawer would close too
    endSearch();
  } else if (event.key === "Enter") {
    await search();
    panel.querySelector("a")?.click();
  } else if (event.key === "ArrowDown") {
    event.preventDefault();
    panel.querySelector("a")?.focus();
  }
};

panel.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [box, ...panel.querySelectorAll("a")];
  stops[stops.indexOf(/** @type {HTMLAnchorElement} */ (event.target)) + step]?.focus();
};

addEventListener("keydown", (event) => {
  const isShortcut = event.key === "k" && (event.ctrlKey || event.metaKey) && !event.altKey;
  if (!isShortcut || document.querySelector("dialog")) return;
  event.preventDefault();
  openDrawer();
  box.focus();
  box.select();
});
