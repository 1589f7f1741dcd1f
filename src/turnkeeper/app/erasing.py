"""Removes the files that belong to erased rows, from the workspace of every agent."""

from turnkeeper.agents.builtin.undo import copies
from turnkeeper.app import removal
from turnkeeper.config import home, named_agents
from turnkeeper.config.settings import Settings


def remove_received(settings: Settings, message_ids: set[int], turn_ids: set[int]) -> None:
    """Removes those messages' and turns' files from every workspace, along with the copies of them for /undo."""
    removed = []
    for workspace in named_agents.workspaces_on_disk(settings):
        for file in removal.received(workspace):
            if file.message_id in message_ids or file.turn_id in turn_ids:
                removal.remove(workspace, file.folder, file.name)
                removed.append(workspace.joinpath(*file.folder, file.name))
    for kept in copies.of_every_agent(home.prepare()) if removed else ():
        kept.erase_versions((), removed)


def remove_outputs(settings: Settings, names: set[str]) -> None:
    """Removes the long results and the pictures of those names from every workspace."""
    for workspace in named_agents.workspaces_on_disk(settings):
        removal.remove_outputs(workspace, names=names)
