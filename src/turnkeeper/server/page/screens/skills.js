// Each built-in agent's skills, and what any of them lacks.

import { get, post } from "../shared/api.js";
import { button, h, morph } from "../shared/dom.js";
import { dialog, field, form } from "../shared/widgets.js";
import { openScreen } from "./frame.js";
import { agentChoice, exactInput, facts, intro, list, row, state } from "./parts.js";

export function showSkills(view) {
  const agent = agentChoice(() => screen.refresh());
  const listed = h("section");
  const load = async () => {
    const shown = { agent: agent.chosen() };
    return { ...shown, ...(await get(`/ui/skills?${new URLSearchParams(shown)}`)) };
  };
  const screen = openScreen(
    view,
    { load, draw, everyMs: 5000 },
    intro(
      "A skill is a folder of instructions, which the agent follows when a task calls for it.",
      button("Install a skill", askForSource),
    ),
    agent.element,
    listed,
  );

  function draw({ agent: whose, agents, skills }) {
    agent.offer(agents);
    const skillRow = ({ name, description, needs, obstacle }, at) => {
      const lines = [
        h("p", { class: "name" }, name),
        description && h("p", { class: "text" }, description),
        state(obstacle ? "warn" : "good", obstacle || "Ready"),
        needs && !obstacle && facts(`Needs ${needs}`),
      ];
      // A skill is removed by its name, which leads to the first that has it.
      const isFirst = skills.findIndex((one) => one.name === name) === at;
      const remove = () => post("/ui/skills/remove", { agent: whose, name });
      const consequence = "Its folder is set aside in the home folder, and not deleted.";
      return row(isFirst ? name : at, lines, isFirst && screen.confirmed("Remove", name, consequence, remove));
    };
    morph(listed, list(skills.map(skillRow), "There are no skills."));
  }

  function askForSource() {
    const [source, names] = [exactInput({ required: true }), exactInput()];
    async function action() {
      const wanted = {
        agent: agent.chosen(),
        source: source.value,
        names: names.value.split(/[\s,]+/).filter(Boolean),
      };
      const { offers } = await post("/ui/skills/offer", wanted);
      if (!shown.open) return;
      shown.close();
      askToAgree(wanted, offers);
    }
    const fields = [
      field("Source", source, {
        hint: "The address of a repository, of a folder in one or of an archive, or a path on the gateway's machine.",
      }),
      field("Only these skills", names, { hint: "Optional. Their names, if the source has several." }),
    ];
    const shown = dialog("Install a skill", form({ label: "Look at it", busy: "Reading…", action }, fields));
    shown.classList.add("asking");
    source.focus();
  }

  function askToAgree(wanted, offers) {
    const checksums = offers.map(({ checksum }) => checksum);
    const offered = ({ lines: [first, ...rest] }) =>
      h(
        "div",
        { class: "offer" },
        h("p", { class: "name" }, first),
        rest.map((line) => facts(line)),
      );
    screen.ask(
      offers.length === 1 ? "Install this skill?" : `Install these ${offers.length} skills?`,
      { label: "Install", busy: "Installing…", change: () => post("/ui/skills", { ...wanted, checksums }) },
      offers.map(offered),
      h("p", {}, "The agent will follow what a skill says, so install only one that you trust."),
    );
  }
}
