"""/undo and /diff, which take back and show the last turn's changes to files."""

from turnkeeper.core.agent import KeepsFiles
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.commands.declaration import ChatCommand, Errand, Ordering, SlowHandler


async def _agent(errand: Errand) -> KeepsFiles:
    agents = errand.lease.node.agents
    return await agents.acp() if isinstance(errand.agent, Acp) else agents.builtin(errand.agent.name)


async def _undo(errand: Errand) -> str:
    return errand.missing_agent or await (await _agent(errand)).undo(errand.asker)


async def _diff(errand: Errand) -> str:
    return errand.missing_agent or await (await _agent(errand)).diff(errand.asker)


UNDO = ChatCommand(
    "undo",
    "Restore the files that I last changed",
    SlowHandler(_undo, "undo.txt", changes_files=True),
    ordering=Ordering.IN_SENDERS_ORDER,
)

DIFF = ChatCommand(
    "diff",
    "Show my last changes to files",
    SlowHandler(_diff, "changes.diff"),
    ordering=Ordering.IN_SENDERS_ORDER,
)
