"""/undo and /diff, which take back and show the last turn's changes to files."""

from turnkeeper.engine.commands.declaration import ChatCommand, Ordering, SlowHandler

UNDO = ChatCommand(
    "undo",
    "Restore the files that I last changed",
    SlowHandler(lambda errand: errand.agent.undo(errand.asker), "undo.txt", changes_files=True),
    ordering=Ordering.IN_SENDERS_ORDER,
)

DIFF = ChatCommand(
    "diff",
    "Show my last changes to files",
    SlowHandler(lambda errand: errand.agent.diff(errand.asker), "changes.diff"),
    ordering=Ordering.IN_SENDERS_ORDER,
)
