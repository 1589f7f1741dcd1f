"""The architecture page's state diagram is drawn from the transition table. Run this module to print it."""

from pathlib import Path

from turnkeeper.core.states import MESSAGE_MOVES, State


def diagram():
    lines = ["```mermaid", "stateDiagram-v2", "    direction LR", f"    [*] --> {State.STORED}"]
    for state, following in MESSAGE_MOVES.items():
        ordered = [other for other in State if other in following]
        lines += [f"    {state} --> {other}" for other in ordered if other in MESSAGE_MOVES]
        if final := [other for other in ordered if other not in MESSAGE_MOVES]:
            lines.append(f"    {state} --> [*]: {', '.join(final)}")
    return "\n".join([*lines, "```"])


def test_the_diagram_is_the_table():
    assert diagram() in (Path(__file__).parents[2] / "docs/architecture.md").read_text()


if __name__ == "__main__":
    print(diagram())
