// The demo's label, switches and stories.

import { get, poll, post, server } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { markUsed } from "../shared/keep.js";
import { orToast } from "../shared/widgets.js";

export function demoBar(chat, signal) {
  const switches = h("div", { class: "switches", role: "group", "aria-label": "Faults to switch on" });
  let holding = []; // the names of the switches that are on for this chat
  let asked = 0;
  async function refresh() {
    const mine = ++asked;
    const { on } = await get(`/ui/demo/switches?chat=${chat}`);
    if (mine !== asked) return; // a later answer knows better
    holding = on;
    draw();
  }
  function drawSwitch({ name, label, hint }) {
    const on = holding.includes(name);
    const flip = async () => {
      markUsed(chat); // or New chat would lead back here
      await post(`/ui/demo/switches/${name}`, { on: !on, chat });
      await refresh();
    };
    return button(label, orToast(flip), { class: "quiet small", role: "switch", "aria-checked": on, title: hint });
  }
  const draw = () => morph(switches, server.demo.switches.map(drawSwitch));
  draw();
  poll(refresh, 1000, signal); // some turn themselves off
  const label = h("p", {}, h("strong", {}, "Demo. "), "The model is a script. ", h("a", { href: "#/new" }, "Stories"));
  return h("aside", { class: "demo", "aria-label": "Demo" }, label, switches);
}

export function stories() {
  function drawStory({ name, title, text }) {
    const play = async ({ detail }) => {
      if (detail < 2) location.hash = `#/chat/${(await post(`/ui/demo/stories/${name}`)).chat}/timeline`;
    };
    return button([h("strong", {}, title), h("span", { class: "faint" }, text)], orToast(play));
  }
  return h("div", { class: "stories" }, server.demo.stories.map(drawStory));
}
