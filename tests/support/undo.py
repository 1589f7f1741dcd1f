"""The built-in agent's copies by themselves: turns that change files, and the commands that take them back."""

import itertools
import os
import subprocess
from pathlib import Path

from tests.support import tools
from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.agents.builtin.tools.base import ToolContext
from turnkeeper.agents.builtin.undo.states import Author
from turnkeeper.app import settings
from turnkeeper.app.tool_settings import tool_settings
from turnkeeper.config import home
from turnkeeper.core.agent import Asker, Rights

ADMIN = 1
GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def sh(folder, script):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=os.environ | GIT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def tree(folder):
    """Returns all that /undo promises to restore."""

    def state(path):
        content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        return path.lstat().st_mode, content

    paths = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in (*folders, *files))
    return {str(path.relative_to(folder)): state(path) for path in paths}


class Desk:
    def __init__(self):
        loaded = settings.load()
        self.tool_settings, self.root = tool_settings(loaded), home.workspace(loaded)
        self.copies, self.agent = self.tool_settings.copies, BuiltinAgent(None, self.root, self.tool_settings)
        self._numbers = itertools.count(1)

    def turn(self, guest=None, group=None, conversation=1):
        """Returns the kit of a new turn."""
        rights = Rights(guest, group)
        workspace = self.agent.workspace(rights)
        workspace.prepare()
        return ToolContext(
            self.tool_settings, rights, workspace, author=Author(conversation, next(self._numbers), guest, guest)
        )

    async def run(self, script, kit=None, folder=None):
        """Runs a script as the shell tool does, but without a sandbox."""
        kit = kit or self.turn()
        folder = folder or kit.workspace.folder
        assert await kit.changes.prepare(folder) == ""
        async with kit.changes.watch(folder) as writable:
            sh(folder, script)
        return writable

    async def write(self, path, content, kit=None):
        assert (await tools.run(kit or self.turn(), "write_file", path=path, content=content)).startswith("Wrote")

    def asker(self, guest=None, conversation=1):
        return Asker(conversation, next(self._numbers), guest or ADMIN, admin=guest is None)

    async def undo(self, **who):
        return await self.agent.undo(self.asker(**who))

    async def diff(self, **who):
        return await self.agent.diff(self.asker(**who))
