"""Carries out `turnkeeper backup`."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

from turnkeeper.app import storage
from turnkeeper.app.settings import load
from turnkeeper.config import home, named_agents
from turnkeeper.config.home import STORE
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count, printable
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.ops.backup import archive, disk
from turnkeeper.ops.backup.archive import ELSEWHERE, OF_HOME, WORKSPACE
from turnkeeper.store.maintenance import copying, snapshot


def backup(given: Path | None) -> None:
    """Writes the backup beside its file, and renames it once it is whole."""
    with disk.reporting_errors("Cannot write the backup"):
        workspaces = named_agents.workspaces(load())
        target = storage.target()
        file = _destination(given or Path())
        with ExitStack() as stack:
            scratch = disk.scratch(stack, file.parent)
            rows_file = scratch / STORE
            draft = scratch / "draft"
            with snapshot.of(target) as source:
                if source.revision is None:
                    raise SetupError(f"There is no store yet for {home.prepare()}. Is TURNKEEPER_HOME right?")
                rows = copying.to_file(source, rows_file)
            with archive.writing(draft, source.revision, lambda path: path == file or disk.is_ours(path)) as writer:
                with rows_file.open("rb") as stream:
                    writer.add_finished(STORE, stream)
                rows_file.unlink()
                for part in OF_HOME:
                    writer.add(part, Path(os.path.realpath(home.prepare() / part)))
                _add_workspaces(writer, workspaces)
            draft.replace(file)
        disk.sync(file.parent)
    print(f"Wrote {file}: {count(rows, 'row')} and {count(writer.files, 'file')}. It holds your keys; keep it private.")
    if any(map(file.is_relative_to, workspaces.values())):
        print("It lies in the workspace, where the agent can read it. Move it away.", file=sys.stderr)
    for fault in writer.unread:
        print(f"Left out {printable(fault)}.", file=sys.stderr)
    if writer.unread:
        raise SetupError(f"The backup lacks {count(len(writer.unread), 'path')} that could not be read.")


def _add_workspaces(writer: archive.Writer, workspaces: dict[str, Path]) -> None:
    """Adds those that did not come along with the named agents' folders."""
    writer.add(WORKSPACE, workspaces[BUILTIN])
    added = (home.prepare() / home.AGENTS).resolve()
    elsewhere = {name: path for name, path in workspaces.items() if name != BUILTIN and not path.is_relative_to(added)}
    if elsewhere:
        writer.add_folder(ELSEWHERE)
    for name, path in elsewhere.items():
        writer.add(f"{ELSEWHERE}/{name}", path)


def _destination(given: Path) -> Path:
    """Returns the file to write: that one, or a dated one if a folder is given. Only a backup is overwritten."""
    file = Path(os.path.realpath(given.expanduser()))
    if file.is_dir():
        file = file / f"turnkeeper-{disk.stamp()}.tar.gz"
    is_empty = file.is_file() and file.stat().st_size == 0
    if file.exists() and not (is_empty or archive.is_backup(file)):
        raise SetupError(f"{file} exists and is not a backup. Choose another name.")
    if not file.parent.is_dir():
        raise SetupError(f"There is no folder {file.parent}. Make it, or choose another.")
    return file
