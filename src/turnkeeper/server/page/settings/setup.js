// The guided set-up, which is also the first run: a model, then the chat apps.

import { call, get, persist, refreshServer, server } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";
import { field } from "../shared/widgets.js";
import { oneRequestAtATime } from "./asking.js";
import { input, settingsTabs } from "./parts.js";

export async function showSetup(view) {
  const first = !server.ready;
  view.name(first ? "Welcome to Turnkeeper" : "Settings");
  const read = () => persist(() => get("/ui/setup"), view.signal);
  const setup = await read();

  /** Saves, and reads the new settings. They are in force once the server has answered. */
  async function save(path, body, signal) {
    const answer = await call("POST", path, body, signal);
    await persist(refreshServer, view.signal);
    Object.assign(setup, await read());
    return answer;
  }

  const bots = h(
    "div",
    { hidden: first },
    setup.platforms.map(({ name }) => botStep(setup, save, name)),
  );
  const model = modelStep(setup, save, first, () => (bots.hidden = false));
  view.append(h("div", { class: "sheet setup" }, h("div", { class: "column" }, settingsTabs(), model, bots)));
}

const withLinks = (text) =>
  text
    .split(/(https:\/\/\S*[\w/])/)
    .map((part, at) => (at % 2 ? h("a", { href: part, target: "_blank", rel: "noreferrer" }, part) : part));

function modelStep(setup, save, first, saved) {
  const key = input("key", { type: "password" });
  const url = input("url", { type: "url" });
  const name = input("name", { list: "models", required: true });
  const [models, found] = [h("datalist", { id: "models" }), h("p", { class: "faint", role: "status" })];
  const [help, outcome] = [h("p", { class: "faint plain" }), h("div", { role: "status" })];
  const [keyField, urlField] = [field("API key", key), field("Server address", url)];
  const asking = oneRequestAtATime({ key, url, name });
  const typed = new Map(); // for each provider by itself, since one provider's key is never sent to another
  let provider;

  function choose(chosen) {
    asking.reset();
    provider = setup.providers.find((other) => other.name === chosen);
    morph(help, withLinks(provider.help));
    keyField.hidden = provider.key === "none";
    key.required = provider.key === "required" && !provider.has_key;
    if (provider.has_key) key.placeholder = "Saved. Leave empty to keep it.";
    else key.placeholder = key.required ? "" : "Optional";
    urlField.hidden = provider.url === null;
    const savedName = setup.model.startsWith(`${chosen}:`) ? setup.model.slice(chosen.length + 1) : "";
    [key.value, url.value, name.value] = typed.get(chosen) ?? ["", provider.url ?? "", savedName];
    for (const element of [models, found]) morph(element);
  }

  function switchTo(chosen) {
    typed.set(provider.name, [key.value, url.value, name.value]);
    choose(chosen);
  }

  const access = () => ({ provider: provider.name, key: key.value.trim(), url: url.value.trim() });

  async function list(signal) {
    morph(found);
    const names = (await call("POST", "/ui/setup/models", access(), signal)).models;
    morph(
      models,
      names.map((value) => h("option", { value })),
    );
    morph(found, `${names.length} found. Pick one in the field, or type a name.`);
    if (names.length === 1) name.value ||= names[0];
    name.focus();
  }

  async function test(signal) {
    for (const element of [outcome, found]) morph(element);
    const { model, reply } = await save("/ui/setup/model", { ...access(), name: name.value.trim() }, signal);
    typed.delete(provider.name);
    choose(provider.name);
    const start = h("a", { class: "button primary", href: "#/new" }, "Start chatting");
    const words = h("p", {}, h("strong", {}, model), ` is saved. It answered: “${reply}”`);
    outcome.append(h("div", { class: "success" }, words, start));
    saved();
    start.focus();
  }

  const current = setup.providers.find(({ name }) => setup.model.startsWith(`${name}:`)) ?? setup.providers[0];
  const choices = setup.providers.map(({ name, label }) => {
    const radio = h("input", {
      type: "radio",
      name: "provider",
      checked: name === current.name,
      onchange: () => switchTo(name),
    });
    return h("label", { class: "choice" }, radio, label);
  });
  const listButton = asking.button({ label: "List models", busy: "Asking…", action: list });
  choose(current.name);
  return h(
    "section",
    {},
    h("h2", {}, first ? "Choose a model" : "Model"),
    h("p", { class: "faint plain" }, `One short request tests it. If that works, it is saved in ${setup.file}.`),
    asking.form(
      { label: "Test and save", busy: "Testing…", action: test },
      h("fieldset", {}, h("legend", {}, "Provider"), choices),
      help,
      urlField,
      keyField,
      h("div", {}, field("Model", name, { beside: listButton }), models, found),
    ),
    outcome,
  );
}

function botStep(setup, save, name) {
  const platform = () => setup.platforms.find((one) => one.name === name);
  const { label, steps, fields, secrets, paste } = platform();
  const tokens = Object.keys(fields).map((setting) => [
    setting,
    input(setting, { type: secrets.includes(setting) ? "password" : "text", required: true }),
  ]);
  const outcome = h("div", { role: "status" });

  function report({ bot = "", warnings = [], link = "" } = {}) {
    const { code } = setup;
    for (const [, token] of tokens) token.placeholder = platform().set ? "Saved. Paste another to replace it." : "";
    const sends = name === "telegram" && code;
    const href = sends ? `${link}?start=${encodeURIComponent(code)}` : link;
    const said = [
      h("p", {}, `${bot ?? "A bot"} is connected.`),
      warnings.map((warning) => h("p", {}, warning)),
      code && [h("p", {}, "To become its admin, send it this code. It works once."), h("code", {}, code)],
      link &&
        h(
          "a",
          { class: "button", href, target: "_blank", rel: "noreferrer" },
          `${sends ? "Send" : "Open"} it in ${label}`,
        ),
    ];
    morph(outcome, platform().set && h("div", { class: "success" }, said));
  }

  async function action(signal) {
    const values = Object.fromEntries(tokens.map(([setting, token]) => [setting, token.value.trim()]));
    const findings = await save("/ui/setup/bot", { platform: name, tokens: values }, signal);
    for (const [, token] of tokens) token.value = "";
    report(findings);
  }

  report();
  return h(
    "details",
    { open: name === "telegram" || platform().set },
    h("summary", {}, h("h2", {}, `${label} `, h("span", { class: "faint" }, "optional"))),
    h(
      "ol",
      {},
      steps.map((step) => h("li", {}, step)),
    ),
    paste && h("textarea", { class: "paste", readonly: true, rows: 6, "aria-label": `${label} manifest` }, paste),
    oneRequestAtATime().form(
      { label: "Check and save", busy: "Checking…", action },
      tokens.map(([setting, token]) => field(fields[setting], token)),
    ),
    outcome,
  );
}
