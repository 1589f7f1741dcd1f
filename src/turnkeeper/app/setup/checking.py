"""Checks changed files as a gateway would at its start, without leaving anything behind."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from turnkeeper.app import running
from turnkeeper.app.settings import load
from turnkeeper.config import address, home
from turnkeeper.config.settings import Settings, expand


def check(changed: Collection[str]) -> None:
    """Raises `SetupError` if a gateway would refuse the settings. `changed` has the fields that are new."""
    settings = load()
    with _folders_removed_again(settings):
        running.check(settings)
    if "turnkeeper_host" in changed:  # nothing else would try it before the next start, which would then fail
        address.bind(settings.model_copy(update={"turnkeeper_port": 0})).close()


@contextmanager
def _folders_removed_again(settings: Settings) -> Iterator[None]:
    """Removes the workspaces that its body makes. The gateway makes them again if the settings are saved."""
    usual = home.prepare()
    workspaces = [settings.turnkeeper_workspace or usual / home.WORKSPACE]
    for name, table in settings.turnkeeper_agents.items():
        workspaces.append(table.workspace or usual / home.AGENTS / name / home.WORKSPACE)
    folders = {expand(path, "the workspace") for path in workspaces}
    missing = {path for folder in folders for path in (folder, *folder.parents) if not os.path.lexists(path)}
    try:
        yield
    finally:
        for path in sorted(missing, reverse=True):
            with suppress(OSError):
                path.rmdir()
