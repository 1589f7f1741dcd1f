"""Some diagrams and tables are drawn from the code. Run this module to print them, and paste them into their pages."""

from itertools import groupby

import pytest

from tests.docs.pages import read
from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup.declarations import all_settings
from turnkeeper.core.states import (
    DELIVERY_MOVES,
    JOB_MOVES,
    MESSAGE_MOVES,
    TURN_MOVES,
    DeliveryState,
    JobState,
    Mode,
    Phase,
    State,
)
from turnkeeper.engine.turn import follow_ups

PHASES = {
    Phase.BETWEEN: "between two steps",
    Phase.STARTING: "getting ready: a download, a shorter context, or an ACP agent's start",
    Phase.ASKING: "waiting for the model, with nothing shown yet",
    Phase.SHOWING: "showing the model's text",
    Phase.TOOL: "running a tool",
    Phase.APPROVAL: "waiting for an approval",
    Phase.PROMPTING: "waiting for an ACP agent that is at work",
    Phase.BACKING_OFF: "waiting to try again after a failure",
    Phase.AWAITING: "waiting for its jobs, where nothing can be said later",
}


def diagram(moves, *firsts):
    """Draws a table of transitions. The states that lead nowhere are named on the arrow to the end."""
    lines = ["```mermaid", "stateDiagram-v2", "    direction LR", *(f"    [*] --> {first}" for first in firsts)]
    for state, following in moves.items():
        ordered = [other for other in type(state) if other in following]
        lines += [f"    {state} --> {other}" for other in ordered if other in moves]
        if final := [other for other in ordered if other not in moves]:
            lines.append(f"    {state} --> [*]: {', '.join(final)}")
    return "\n".join([*lines, "```"])


def table(headings, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def follow_up_table():
    rows = []
    for phase in Phase:
        actions = [follow_ups.decide(mode, phase, begun=True, may_restart=True) for mode in Mode]
        rows.append([f"{PHASES[phase]} (`{phase}`)", *(action.name.lower().replace("_", " ") for action in actions)])
    return table(["While the turn is", *(f"`{mode}`" for mode in Mode)], rows)


def settings_table(settings):
    rows = []
    for setting in settings:
        default = f"`{setting.default}`" if setting.default else ""
        meaning = setting.description.replace("*", r"\*")
        about = AllSettings.declarations().get(setting.name.lower())
        meaning += " Secret." * setting.secret + " Needs a restart." * bool(about and about.needs_restart)
        rows.append([f"`{setting.name}`", default, meaning])
    return table(["Setting", "Default", "Meaning"], rows)


DRAWINGS = {
    ("concepts/architecture.md", "messages"): diagram(MESSAGE_MOVES, State.STORED),
    ("concepts/architecture.md", "turns"): diagram(TURN_MOVES, Phase.BETWEEN),
    ("concepts/architecture.md", "deliveries"): diagram(DELIVERY_MOVES, DeliveryState.PENDING),
    ("concepts/architecture.md", "jobs"): diagram(JOB_MOVES, JobState.DUE, JobState.COMMAND, JobState.AGENT),
    ("concepts/follow-ups.md", "rules"): follow_up_table(),
    **{
        ("reference/settings.md", group): f"## {group}\n\n{settings_table(settings)}"
        for group, settings in groupby(all_settings(), lambda setting: setting.group)
    },
}


@pytest.mark.parametrize(("page", "what"), DRAWINGS)
def test_the_page_has_what_the_code_draws(page, what):
    assert f"\n\n{DRAWINGS[page, what]}\n\n" in read(page), "`python -m tests.docs.test_drawings` prints it"


if __name__ == "__main__":
    for (page, what), drawing in DRAWINGS.items():
        print(f"<!-- {page}: {what} -->\n{drawing}\n")
