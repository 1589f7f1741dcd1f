"""/undo and /diff, which take back and show the last turn's changes to files."""

from turnkeeper.engine.commands.declaration import ChatCommand, FileHandler, Ordering

UNDO = ChatCommand(
    "undo",
    "Restore the files that I last changed",
    FileHandler(lambda agent, asker: agent.undo(asker), "undo.txt", changes_files=True),
    ordering=Ordering.IN_SENDERS_ORDER,
)

DIFF = ChatCommand(
    "diff",
    "Show my last changes to files",
    FileHandler(lambda agent, asker: agent.diff(asker), "changes.diff"),
    ordering=Ordering.IN_SENDERS_ORDER,
)
