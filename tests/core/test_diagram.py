"""The architecture page's state diagram is drawn from the transition table. Run this module to print it."""

from pathlib import Path

from turnkeeper.core.states import TRANSITIONS, State


def diagram():
    lines = ["```mermaid", "stateDiagram-v2", "    direction LR", f"    [*] --> {State.STORED}"]
    for state, following in TRANSITIONS.items():
        ordered = [other for other in State if other in following]
        lines += [f"    {state} --> {other}" for other in ordered if other in TRANSITIONS]
        if final := [other for other in ordered if other not in TRANSITIONS]:
            lines.append(f"    {state} --> [*]: {', '.join(final)}")
    return "\n".join([*lines, "```"])


def test_the_diagram_is_the_table():
    assert diagram() in (Path(__file__).parents[2] / "docs/architecture.md").read_text()


if __name__ == "__main__":
    print(diagram())
