// The MCP servers: their state, their tools and their sign-ins.

import { get, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { field, orToast } from "../shared/widgets.js";
import { opener, openScreen } from "./frame.js";
import { exactInput, facts, intro, list, row, state } from "./parts.js";

const STATES = {
  disabled: ["plain", "Disabled"],
  pending: ["busy", "Saved, and not in use yet"],
  idle: ["plain", "Starts when it is first needed"],
  starting: ["busy", "Starting"],
  running: ["good", "Running"],
  needs_sign_in: ["warn", "Needs a sign-in"],
  failed: ["bad", "Failed"],
};

export function showServers(view) {
  const listed = h("section");
  const unfolded = new Set();
  let signingIn = null; // the dialog of a sign-in that ends in another tab, and the name of its server
  const screen = openScreen(
    view,
    { load: () => get("/ui/servers"), draw, everyMs: 1000 },
    intro("An MCP server gives the agent more tools.", button("Add a server", add)),
    listed,
  );

  function draw({ servers }) {
    morph(listed, list(servers.map(serverRow), "No MCP server is set up."));
    if (servers.some(({ name, has_tokens }) => has_tokens && name === signingIn?.name)) {
      signingIn.shown.close();
      signingIn = null;
    }
  }

  function serverRow(server) {
    const { name, agents, file } = server;
    const [tone, words] = STATES[server.state];
    const request = (action) => () => post(`/ui/servers/${action}`, { name });
    const lines = [
      h("p", { class: "name" }, name),
      state(tone, server.state === "failed" ? `${words}: ${server.fault}` : words),
      facts(
        server.where,
        server.sign_in,
        file && `set in ${file}`,
        `${agents}` !== "builtin" && `for ${agents.join(", ")}`,
      ),
      server.tools.length > 0 && toolList(server),
    ];
    const consequence = "Its keys in .env and its sign-in are erased too.";
    return row(
      name,
      lines,
      ["idle", "failed", "needs_sign_in"].includes(server.state) && screen.action("Start", name, request("start")),
      server.sign_in &&
        opener(
          "Sign in",
          `to ${name}`,
          orToast(({ detail }) => signIn(server, detail)),
        ),
      server.has_tokens && screen.action("Sign out", `of ${name}`, request("sign-out")),
      file === "config.toml" && screen.confirmed("Remove", name, consequence, request("remove")),
    );
  }

  function toolList({ name, tools }) {
    const ontoggle = ({ target }) => (target.open ? unfolded.add(name) : unfolded.delete(name));
    const line = (tool) => [
      h("dt", {}, h("code", {}, tool.name)),
      h("dd", {}, facts(tool.description, tool.read_only && "marked read-only", tool.trusted && "runs unasked")),
    ];
    const summary = h("summary", {}, `${tools.length} tool${tools.length === 1 ? "" : "s"}`);
    return h("details", { open: unfolded.has(name), ontoggle }, summary, h("dl", {}, tools.map(line)));
  }

  function add() {
    const [name, target] = [exactInput({ required: true }), exactInput({ required: true })];
    const keys = exactInput({ rows: 2 }, "textarea");
    const change = () => post("/ui/servers", { name: name.value, target: target.value, keys: keys.value });
    screen.ask(
      "Add a server",
      { label: "Add", change },
      field("Name", name),
      field("Address or command", target, {
        hint: "A command runs on the gateway's machine with all your rights, so add only one that you trust.",
      }),
      field("Keys", keys, {
        hint: "Optional, one a line: “NAME: VALUE” for an address's headers, or “NAME=VALUE” for a command. They are saved in .env.",
      }),
    );
  }

  async function signIn({ name, has_tokens }, clicks) {
    if (clicks > 1) return;
    const { link } = await post("/ui/servers/sign-in", { name });
    if (!/^https?:\/\//i.test(link)) throw new Error(`${name} gave a link that is not a web address.`);
    if (view.signal.aborted) return;
    const address = exactInput({ required: true });
    const open = h(
      "a",
      { class: "button", href: link, target: "_blank", rel: "noreferrer" },
      `Open ${new URL(link).host}`,
    );
    const shown = screen.ask(
      `Sign in to ${name}`,
      { label: "Finish", change: () => post("/ui/servers/finish-sign-in", { address: address.value }) },
      h("p", {}, "Approve the access there, and then come back to this tab."),
      h("div", { class: "row" }, open),
      field("Address", address, {
        hint: "Only if the other tab ends on a page that cannot load: paste that page's whole address.",
      }),
    );
    open.focus();
    signingIn = has_tokens ? null : { name, shown };
  }
}
