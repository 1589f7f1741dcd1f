// Who asks to be let in, who has which role, and what they have allowed for good.

import { call, get, post } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";
import { moment } from "../shared/words.js";
import { openScreen } from "./frame.js";
import { facts, list, personName, row } from "./parts.js";

const SOURCES = { settings: "named in the settings", code: "let in by a code", channel: "as the channel says" };

export function showPeople(view) {
  const [asking, known, rules] = [h("section"), h("section"), h("section")];
  const screen = openScreen(view, { load: () => get("/ui/people"), draw }, asking, known, rules);

  function draw({ requests, members, allowed }) {
    morph(asking, h("h2", {}, "Asking to be let in"), list(requests.map(requestRow), "Nobody is waiting."));
    morph(known, h("h2", {}, "Roles"), list(members.map(memberRow), "Nobody has a role yet."));
    morph(rules, h("h2", {}, "Always allowed"), list(allowed.map(ruleRow), "Nothing is always allowed."));
  }

  function requestRow({ code, name, channel, platform_id, expires_at }) {
    const decide = (how) => () => post(`/ui/pairings/${code}/${how}`);
    return row(
      code,
      [
        h("p", { class: "name" }, name),
        facts(`${channel}:${platform_id}`, `code ${code}`, `until ${moment(expires_at)}`),
      ],
      screen.action("Let in", name, decide("let-in"), { class: "small primary" }),
      screen.action("Refuse", name, decide("refuse")),
    );
  }

  function memberRow({ id, name, channel, platform_id, role, source }) {
    const [account, path] = [`${channel}:${platform_id}`, `/ui/people/${id}`];
    const why = channel === "web" ? "whoever is signed in here" : SOURCES[source];
    const lines = [
      h("p", { class: "name" }, personName(name, channel), " ", h("span", { class: "badge" }, role)),
      facts(account, why, id === null && "has not written yet"),
    ];
    if (source !== "code") return row(account, lines);
    const give = (role) => () => call("PATCH", path, { role });
    const asAdmin = `${name} (${account}) will be able to have commands run on this machine, reach your files and let others in.`;
    const asGuest = "This holds from their next message. The jobs that they started as an admin are stopped.";
    const whenOut = `${name} (${account}) will get no more answers, and their jobs are stopped. What they wrote is kept.`;
    return row(
      account,
      lines,
      role === "guest"
        ? screen.confirmed("Make admin", name, asAdmin, give("admin"))
        : screen.confirmed("Make guest", name, asGuest, give("guest")),
      screen.confirmed("Shut out", name, whenOut, () => post(`${path}/shut-out`)),
    );
  }

  function ruleRow({ id, tool, pattern, person, channel, agent, in_one_session }) {
    const whose = `for ${channel === "web" ? "you" : person} on ${channel}`;
    const about = facts(tool, whose, agent !== "builtin" && `agent ${agent}`, in_one_session && "in one session");
    const revoke = () => call("DELETE", `/ui/allowed/${id}`);
    return row(id, [h("code", { class: "plain" }, pattern), about], screen.action("Revoke", pattern, revoke));
  }
}
