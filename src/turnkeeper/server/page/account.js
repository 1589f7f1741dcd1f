// A message's /why account.

import { get } from "./api.js";
import { h } from "./dom.js";

export async function account(conversation, number) {
  const { text } = await get(`/ui/conversations/${conversation}/why/${number}`);
  return h("div", { class: "account" }, text.split("\n").map(drawLine));
}

function drawLine(line) {
  const [, time, rest] = /^(\d\d:\d\d:\d\d )(.*)/.exec(line) ?? [];
  return time ? h("p", { class: "step" }, h("time", {}, time), h("span", {}, rest)) : h("p", {}, line);
}
