"""Collects what should happen outside the database once a transaction has committed."""

from dataclasses import dataclass, field

from turnkeeper.core.duties import Duty
from turnkeeper.core.states import State
from turnkeeper.engine.conversation.options import Measure


@dataclass
class Effects:
    """What one conversation's transaction asks for. The node acts on it after the commit, and never before.

    All of it is a hint. If the process dies first, the sweep finds the same work in the rows.
    """

    wakes: list[Duty] = field(default_factory=list)
    closed_approvals: list[int] = field(default_factory=list)  # an ACP agent may be waiting for one
    receipts: dict[str, State | None] = field(default_factory=dict)  # by a message's platform id; None clears its mark
    measures: list[Measure] = field(default_factory=list)

    def wake(self, duty: Duty) -> None:
        if duty not in self.wakes:
            self.wakes.append(duty)

    def measure(self, name: str, label: str, amount: float = 1) -> None:
        self.measures.append((name, label, amount))
