// The guided first run, which is also the settings: a model, then the chat apps.

import { get, persist, post, refreshServer, server } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { form, problemLine } from "../shared/widgets.js";

export async function showSetup(view) {
  const first = !server.ready;
  view.name(first ? "Welcome to Turnkeeper" : "Settings");
  const read = () => persist(() => get("/ui/setup"), view.signal);
  const setup = await read();

  /** Saves, and reads the settings that are then in force. */
  async function save(path, body) {
    const answer = await post(path, body);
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
  view.append(h("div", { class: "sheet setup" }, h("div", { class: "column" }, model, bots)));
}

function field(label, input, ...beside) {
  return h("div", { class: "field" }, h("label", { for: input.id }, label), h("div", {}, input, beside));
}

const input = (id, more) =>
  h("input", { id, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...more });

const withLinks = (text) =>
  text
    .split(/(https:\/\/\S*[\w/])/)
    .map((part, at) => (at % 2 ? h("a", { href: part, target: "_blank", rel: "noreferrer" }, part) : part));

function modelStep(setup, save, first, saved) {
  const key = input("key", { type: "password" });
  const url = input("url", { type: "url" });
  const name = input("name", { list: "models", required: true });
  const [models, found, problem] = [
    h("datalist", { id: "models" }),
    h("p", { class: "faint", role: "status" }),
    problemLine(),
  ];
  const [help, outcome] = [h("p", { class: "faint plain" }), h("div", { role: "status" })];
  const [keyField, urlField] = [field("API key", key), field("Server address", url)];
  let provider;

  function choose(chosen) {
    provider = setup.providers.find((other) => other.name === chosen);
    morph(help, withLinks(provider.help));
    keyField.hidden = provider.key === "none";
    key.required = provider.key === "required" && !provider.has_key;
    if (provider.has_key) key.placeholder = "Saved. Leave empty to keep it.";
    else key.placeholder = key.required ? "" : "Optional";
    key.value = ""; // one provider's key is never sent to another
    urlField.hidden = provider.url === null;
    url.value = provider.url ?? "";
    name.value = setup.model.startsWith(`${chosen}:`) ? setup.model.slice(chosen.length + 1) : "";
    for (const element of [models, found, problem]) morph(element);
  }

  const access = () => ({ provider: provider.name, key: key.value.trim(), url: url.value.trim() });

  async function list() {
    morph(problem);
    morph(found, "Asking…");
    try {
      const names = (await post("/ui/setup/models", access())).models;
      morph(
        models,
        names.map((value) => h("option", { value })),
      );
      morph(found, `${names.length} found. Pick one in the field, or type a name.`);
      if (names.length === 1) name.value ||= names[0];
      name.focus();
    } catch (error) {
      morph(found);
      morph(problem, `${error.message} You can still type the name.`);
    }
  }

  async function action() {
    morph(outcome);
    const { model, reply } = await save("/ui/setup/model", { ...access(), name: name.value.trim() });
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
      onchange: () => choose(name),
    });
    return h("label", { class: "choice" }, radio, label);
  });
  choose(current.name);
  return h(
    "section",
    {},
    h("h2", {}, first ? "Choose a model" : "Model"),
    h("p", { class: "faint plain" }, `One short request tests it. If that works, it is saved in ${setup.file}.`),
    form(
      { label: "Test and save", busy: "Testing…", action },
      h("fieldset", {}, h("legend", {}, "Provider"), choices),
      help,
      urlField,
      keyField,
      h("div", {}, field("Model", name, button("List models", list)), models, found, problem),
    ),
    outcome,
  );
}

function botStep(setup, save, name) {
  const platform = () => setup.platforms.find((one) => one.name === name);
  const { label, steps, fields, paste } = platform();
  const tokens = Object.keys(fields).map((setting) => [setting, input(setting, { type: "password", required: true })]);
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

  async function action() {
    const values = Object.fromEntries(tokens.map(([setting, token]) => [setting, token.value.trim()]));
    const findings = await save("/ui/setup/bot", { platform: name, tokens: values });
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
    form(
      { label: "Check and save", busy: "Checking…", action },
      tokens.map(([setting, token]) => field(fields[setting], token)),
    ),
    outcome,
  );
}
