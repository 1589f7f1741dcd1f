"""Carries out `turnkeeper restore`.

Everything is first made ready on the side. Then come the renames that put it in place, and they are all undone unless
the last step succeeds. On PostgreSQL that step is the copying of the rows.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp

from turnkeeper.agents.builtin.sandbox import unsettled
from turnkeeper.agents.builtin.undo import copies
from turnkeeper.app import storage
from turnkeeper.app.settings import load
from turnkeeper.config import home, named_agents
from turnkeeper.config.home import STORE
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count
from turnkeeper.ops.backup import archive, disk, placing, quiet
from turnkeeper.ops.backup.archive import ELSEWHERE, OF_HOME, WORKSPACE
from turnkeeper.store.maintenance import copying, snapshot

_STORE_FILES = (STORE, f"{STORE}-wal", f"{STORE}-shm", f"{STORE}-journal")


def restore(file: Path, *, replace: bool) -> None:
    with disk.reporting_errors("Cannot restore"), quiet.stopped(), ExitStack() as stack:
        settings = load()
        folder = home.prepare()
        target = storage.target()
        workspace = home.workspace(settings)
        if isinstance(target, str):
            quiet.check_no_nodes(target)
        unsettled.put_back_abandoned(folder)  # or else the next start would take the restored files for a command's

        # Unpack and check.
        unpacked = disk.scratch(stack, folder)
        archive.unpack(file.expanduser(), unpacked)
        changed_settings = placing.keep_places(unpacked, settings)
        source = stack.enter_context(_migrated(unpacked / STORE, file))
        old_files = [path for path in workspace.iterdir() if not disk.is_ours(path)]
        if not replace:
            _check_empty(target, workspace, old_files)

        # Make the new store and the new workspace ready.
        new_store = disk.scratch(stack, folder) / STORE
        if isinstance(target, Path):
            with storage.open_store(new_store) as store:
                rows = copying.to_store(source, store)
        new_workspace = disk.scratch(stack, workspace) / WORKSPACE  # it may be a disk that a rename cannot reach
        (unpacked / WORKSPACE).mkdir(exist_ok=True)
        shutil.move(unpacked / WORKSPACE, new_workspace)
        waiting = _keep_with_their_agents(unpacked)
        os.sync()

        # Put them in place.
        with ExitStack() as undo:
            prefix = f"turnkeeper-replaced-{disk.stamp()}-"
            old_home = _folder_for_replaced(stack, folder, prefix)
            old_workspace = _folder_for_replaced(stack, workspace, prefix)
            if isinstance(target, Path):
                _move(undo, [folder / part for part in _STORE_FILES], old_home)
                _move(undo, [new_store], folder)
            else:
                _save_old_rows(undo, target, old_home / STORE)
            _move(undo, [folder / part for part in OF_HOME], old_home)
            _move(undo, [unpacked / part for part in OF_HOME], folder)
            # The copies for /undo belong to the turns and the files that are being replaced.
            _move(undo, [folder / copies.FOLDER], old_home)
            _move(undo, old_files, old_workspace)
            _move(undo, list(new_workspace.iterdir()), workspace)
            store_name = str(target)
            if isinstance(target, str):
                with storage.open_store(target) as store:
                    rows = copying.to_store(source, store, replace=replace)
                    store_name = store.database.name  # the URL may hold a password
            undo.pop_all()
        disk.sync(folder)

    print(f"Restored {count(rows, 'row')} to {store_name}, the settings to {folder} and the workspace to {workspace}.")
    for setting in changed_settings:
        print(f"The backup had another {setting}. The restored settings were changed to keep the one in use here.")
    for replaced in (old_home, old_workspace):
        if replaced.exists():
            print(f"What was there before is in {replaced}.")
    for name, path in waiting.items():
        print(_place_workspace(name, folder / path))


def _keep_with_their_agents(unpacked: Path) -> dict[str, Path]:
    """Moves each workspace from outside the home folder into its agent's folder. Returns where, by the agent's name."""
    kept = {}
    for workspace in sorted((unpacked / ELSEWHERE).glob("*")):
        kept[workspace.name] = Path(home.AGENTS, workspace.name, f"restored-{disk.stamp()}")
        own = unpacked / home.AGENTS / workspace.name
        if own.is_symlink():  # a link in a backup must never lead a write elsewhere
            own.unlink()
        own.mkdir(parents=True, exist_ok=True)
        workspace.rename(unpacked / kept[workspace.name])
    return kept


def _place_workspace(name: str, restored: Path) -> str:
    """Moves a named agent's files to where the restored settings have its workspace, if that is empty."""
    try:
        target = named_agents.workspaces(load()).get(name)
        if target and not any(target.iterdir()):
            for path in list(restored.iterdir()):
                shutil.move(path, target)
            restored.rmdir()
            return f"Restored the workspace of the agent {name} to {target}."
        cause = f"{target} already has files." if target else "The settings do not have that agent."
    except (SetupError, OSError) as error:
        cause = str(error)
    return f"The workspace of the agent {name} is in {restored}, for you to move. {cause}"


@contextmanager
def _migrated(path: Path, file: Path) -> Iterator[snapshot.Snapshot]:
    """Brings the backup's store up to this release, and gives a snapshot of it."""
    with snapshot.of(path, f"in {file}") as found:
        if found.revision is None:
            raise SetupError(f"{file} is damaged: it has no store. Use another backup.")
    with storage.open_store(path):  # opening migrates it
        pass
    with snapshot.of(path, f"in {file}") as current:
        yield current


def _check_empty(target: Path | str, workspace: Path, old_files: list[Path]) -> None:
    fix = "Add --replace to set aside what is there."
    try:
        with snapshot.of(target) as old:
            has_data = old.has_data
    except SetupError as error:
        raise SetupError(f"{error} {fix}" if isinstance(target, Path) else str(error)) from None
    if has_data:
        raise SetupError(f"The store already has data. {fix}")
    if any(not path.is_dir() or any(path.iterdir()) for path in old_files):
        raise SetupError(f"The workspace {workspace} already has files. {fix}")


def _save_old_rows(undo: ExitStack, url: str, file: Path) -> None:
    """Copies what PostgreSQL holds to a SQLite file, if it holds anything."""
    with snapshot.of(url) as old:
        if old.has_data:
            undo.callback(file.unlink, missing_ok=True)
            copying.to_file(old, file)


def _move(undo: ExitStack, paths: Iterable[Path], folder: Path) -> None:
    """Moves those of the paths that exist into the folder. `undo` moves them back when it closes."""
    for path in filter(os.path.lexists, paths):
        moved = folder / path.name
        if os.path.lexists(moved):
            raise SetupError(f"{moved} is in the way. Move it; nothing was changed.")
        path.rename(moved)
        undo.callback(moved.rename, path)


def _folder_for_replaced(stack: ExitStack, parent: Path, prefix: str) -> Path:
    """Makes a folder that stays only if something is put in it."""

    def remove_if_empty() -> None:
        if not any(folder.iterdir()):
            folder.rmdir()

    folder = Path(mkdtemp(prefix=prefix, dir=parent))
    stack.callback(remove_if_empty)
    return folder
