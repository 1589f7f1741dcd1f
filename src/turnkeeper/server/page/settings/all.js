// Every setting under its heading, with its value and where that comes from.

import { get, poll, post, refreshServer } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { problemLine, toast } from "../shared/widgets.js";
import { editEntry, editSetting, isSet, placeOf } from "./editors.js";
import { input, settingsTabs } from "./parts.js";

export function showAllSettings(view) {
  const filter = input("filter", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: draw });
  const onlySet = h("input", { type: "checkbox", onchange: draw });
  const [problem, notices] = [problemLine(), h("div", { class: "notices", role: "status" })];
  const groups = h("div", { class: "groups" });
  let known = null;
  let latest = 0;

  async function refresh() {
    const mine = ++latest;
    const answer = await get("/ui/settings");
    if (mine !== latest) return; // a save has overtaken it
    known = answer;
    morph(problem);
    draw();
  }

  async function save(changes) {
    const before = known.need_restart;
    const { files, need_restart } = await post("/ui/settings", { changes });
    await Promise.all([refresh(), refreshServer()]);
    const waits = need_restart.some((name) => name in changes || !before.includes(name));
    const when = waits ? "It takes effect when the gateway is restarted." : "It is in force.";
    toast(files.length ? `Saved in ${files.join(" and ")}. ${when}` : "Nothing has changed.");
  }

  function draw() {
    if (!known) return;
    const words = plain(filter.value).split(" ");
    const isShown = (setting, group) => {
      const text = plain(`${group} ${wordsOf(setting)}`);
      const hasValue = setting.entries ? setting.entries.length > 0 : isSet(setting);
      return words.every((word) => text.includes(word)) && (hasValue || !onlySet.checked);
    };
    const sections = known.groups
      .map(({ name, settings }) => ({ name, settings: settings.filter((setting) => isShown(setting, name)) }))
      .filter(({ settings }) => settings.length)
      .map(({ name, settings }) =>
        h("section", { "data-key": name }, h("h2", {}, name), h("ul", { class: "list" }, settings.map(row))),
      );
    const none = known.groups.length > 0 && h("p", { class: "faint" }, "No setting matches.");
    morph(groups, sections.length ? sections : none);
    morph(
      notices,
      known.fault && notice("bad", `The files have a fault, so the earlier settings stay in force. ${known.fault}`),
      known.need_restart.length > 0 &&
        notice("warn", `Restart the gateway for the change of ${known.need_restart.join(" and ")}.`),
    );
  }

  function row(setting) {
    const { name, description, entries, blank } = setting;
    const about = [h("h3", {}, name), h("p", { class: "faint" }, description)];
    if (!entries) {
      const restart = known.need_restart.includes(name) ? "Waits for a restart" : setting.restart && "Needs a restart";
      const state = h("p", { class: "value" }, valueAndPlace(setting), restart && tag(restart, "warn"));
      const change = !setting.fixed && action("Change", name, () => editSetting(setting, save));
      return h("li", { "data-key": name }, h("div", {}, about, state), change);
    }
    const add = blank && action("Add", `to ${name}`, () => editEntry(setting, null, save));
    return [h("li", { "data-key": name }, h("div", {}, about), add), entries.map((entry) => entryRow(setting, entry))];
  }

  function entryRow(table, entry) {
    const values = entry.fields
      .filter(isSet)
      .map((field) => h("p", { class: "value" }, h("span", { class: "faint" }, field.key), valueAndPlace(field)));
    return h(
      "li",
      { class: "entry", "data-key": entry.name },
      h("div", {}, h("h3", {}, entry.name), values),
      action("Change", entry.name, () => editEntry(table, entry, save)),
    );
  }

  view.name("Settings");
  const tools = h("div", { class: "filter" }, filter, h("label", { class: "choice" }, onlySet, "Only what is set"));
  view.append(
    h(
      "div",
      { class: "sheet all-settings" },
      h("div", { class: "column" }, settingsTabs(), tools, problem, notices, groups),
    ),
  );
  poll(refresh, 3000, view.signal, (error) => morph(problem, error.message)); // a file may be edited meanwhile
}

const plain = (text) => text.toLowerCase().replaceAll("_", " ");

/** What the filter looks in. */
function wordsOf({ name, description, value, entries }) {
  const fields = (entries ?? []).flatMap((entry) => entry.fields.filter(isSet));
  return [name, description, value, ...fields.map((field) => `${field.name} ${field.value}`)].join(" ");
}

const action = (verb, what, onclick) => button(verb, onclick, { "aria-label": `${verb} ${what}` });
const notice = (tone, text) => h("p", { class: "settings-notice", "data-tone": tone }, text);
const tag = (text, tone) => h("span", { class: "settings-tag", "data-tone": tone }, text);

function valueAndPlace(field) {
  const text = field.secret ? "" : field.value || field.default;
  if (!text && !isSet(field)) return tag("Not set", "plain");
  const shown = text
    ? h("code", { class: "clip", title: text }, text)
    : h("span", {}, field.secret ? "Hidden" : "Empty");
  return [shown, tag(placeOf(field), isSet(field) ? "good" : "plain")];
}
