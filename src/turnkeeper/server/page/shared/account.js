// The /why account of a message or a job.

import { get } from "./api.js";
import { h } from "./dom.js";

export async function account(conversation, number) {
  const { text } = await get(`/ui/conversations/${conversation}/why/${number}`);
  return h("div", { class: "account" }, text.split("\n").map(drawLine));
}

export async function jobAccount(number) {
  const { account, answer, output } = await get(`/ui/jobs/${number}`);
  const text = answer || output;
  return h(
    "div",
    { class: "account" },
    account.split("\n").map(drawLine),
    text && h("pre", { class: "printed", tabindex: 0, "aria-label": answer ? "Its answer" : "Its output" }, text),
  );
}

function drawLine(line) {
  const [, time, rest] = /^(\d\d:\d\d:\d\d )(.*)/.exec(line) ?? [];
  return time ? h("p", { class: "step" }, h("time", {}, time), h("span", {}, rest)) : h("p", {}, line);
}
