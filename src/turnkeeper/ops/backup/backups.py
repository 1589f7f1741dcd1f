"""`turnkeeper backup` and `turnkeeper restore`."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from turnkeeper.agents.builtin.undo import copies
from turnkeeper.app import storage
from turnkeeper.config import home
from turnkeeper.config.home import STORE
from turnkeeper.config.settings import load
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count, printable
from turnkeeper.ops.backup import archive, placing, quiet
from turnkeeper.ops.backup.archive import OF_HOME, WORKSPACE
from turnkeeper.store.maintenance import copying, snapshot

# Our own files, which would otherwise make each backup hold all those before it.
_OURS = re.compile(r"turnkeeper-(replaced-)?\d{8}-\d{6}(\.tar\.gz|-\w+)|\.turnkeeper-partial-\w+")
PARTIAL = ".turnkeeper-partial-"
_STORE_FILES = (STORE, f"{STORE}-wal", f"{STORE}-shm", f"{STORE}-journal")


def backup(file: Path | None) -> None:
    with _disk_errors("Cannot write the backup"):
        workspace, target = home.workspace(load()), storage.target()
        file = Path(os.path.realpath((file or Path()).expanduser()))
        file = file / f"turnkeeper-{_stamp()}.tar.gz" if file.is_dir() else file
        if file.exists() and not (archive.is_backup(file) or (file.is_file() and not file.stat().st_size)):
            raise SetupError(f"{file} exists and is not a backup. Choose another name.")
        if not file.parent.is_dir():
            raise SetupError(f"There is no folder {file.parent}. Make it, or choose another.")
        with TemporaryDirectory(prefix=PARTIAL, dir=file.parent) as name:
            rows_file, draft = Path(name) / STORE, Path(name) / "draft"
            with snapshot.of(target) as source:
                if source.revision is None:
                    raise SetupError(f"There is no store yet for {home.prepare()}. Is TURNKEEPER_HOME right?")
                rows = copying.to_file(source, rows_file)
            with archive.writing(draft, source.revision, lambda path: path == file or _is_ours(path)) as writer:
                with rows_file.open("rb") as stream:
                    writer.add_finished(STORE, stream)
                rows_file.unlink()
                for part in OF_HOME:
                    writer.add(part, Path(os.path.realpath(home.prepare() / part)))
                writer.add(WORKSPACE, workspace)
            draft.replace(file)
        _sync(file.parent)
    print(f"Wrote {file}: {count(rows, 'row')} and {count(writer.files, 'file')}. It holds your keys; keep it private.")
    if file.is_relative_to(workspace):
        print("It lies in the workspace, where the agent can read it. Move it away.", file=sys.stderr)
    for fault in writer.unread:
        print(f"Left out {printable(fault)}.", file=sys.stderr)
    if writer.unread:
        raise SetupError(f"The backup lacks {count(len(writer.unread), 'path')} that could not be read.")


def restore(file: Path, *, replace: bool) -> None:
    """All is made ready on the side. Then come renames, which are undone unless the last step, the rows, succeeds."""
    with _disk_errors("Cannot restore"), quiet.stopped(), ExitStack() as stack:
        settings, folder, target = load(), home.prepare(), storage.target()
        workspace = home.workspace(settings)
        if isinstance(target, str):
            quiet.check_no_nodes(target)
        staged = _scratch(stack, folder)
        archive.unpack(file.expanduser(), staged)
        changed = placing.keep_places(staged, settings)
        source = stack.enter_context(_migrated(staged / STORE, file))
        present = [path for path in workspace.iterdir() if not _is_ours(path)]
        if not replace:
            _check_empty(target, workspace, present)

        made, name = _scratch(stack, folder), f"turnkeeper-replaced-{_stamp()}-"
        if isinstance(target, Path):
            with storage.open_store(made / STORE) as store:
                rows = copying.to_store(source, store)
        # The workspace may be a disk of its own, which a rename cannot reach.
        arrived = _scratch(stack, workspace) / WORKSPACE
        (staged / WORKSPACE).mkdir(exist_ok=True)
        shutil.move(staged / WORKSPACE, arrived)
        os.sync()

        with ExitStack() as undo:
            asides = [_aside(stack, place, name) for place in (folder, workspace)]
            if isinstance(target, Path):
                _swap(undo, [folder / part for part in _STORE_FILES], asides[0], [made / STORE], folder)
            else:
                with snapshot.of(target) as old:
                    if old.has_data:
                        undo.callback((asides[0] / STORE).unlink, missing_ok=True)
                        copying.to_file(old, asides[0] / STORE)
            _swap(undo, [folder / part for part in OF_HOME], asides[0], [staged / part for part in OF_HOME], folder)
            # The copies for /undo belong to the turns and the files that are being replaced.
            _swap(undo, [folder / copies.FOLDER], asides[0], [], folder)
            _swap(undo, present, asides[1], list(arrived.iterdir()), workspace)
            if isinstance(target, str):
                with storage.open_store(target) as store:
                    rows, target = copying.to_store(source, store, replace=replace), store.database.name
            undo.pop_all()
        _sync(folder)

    print(f"Restored {count(rows, 'row')} to {target}, the settings to {folder} and the workspace to {workspace}.")
    for setting in changed:
        print(f"The backup had another {setting}. The restored settings were changed to keep the one in use here.")
    for aside in filter(Path.exists, asides):
        print(f"What was there before is in {aside}.")


@contextmanager
def _migrated(path: Path, file: Path) -> Iterator[snapshot.Snapshot]:
    with snapshot.of(path, f"in {file}") as found:
        if found.revision is None:
            raise SetupError(f"{file} is damaged: it has no store. Use another backup.")
    with storage.open_store(path):
        pass
    with snapshot.of(path, f"in {file}") as current:
        yield current


def _check_empty(target: Path | str, workspace: Path, present: list[Path]) -> None:
    fix = "Add --replace to set aside what is there."
    try:
        with snapshot.of(target) as old:
            has_data = old.has_data
    except SetupError as error:
        raise SetupError(f"{error} {fix}" if isinstance(target, Path) else str(error)) from None
    if has_data:
        raise SetupError(f"The store already has data. {fix}")
    if any(not path.is_dir() or any(path.iterdir()) for path in present):
        raise SetupError(f"The workspace {workspace} already has files. {fix}")


def _swap(undo: ExitStack, old: list[Path], aside: Path, new: list[Path], folder: Path) -> None:
    for paths, destination in ((old, aside), (new, folder)):
        for path in filter(os.path.lexists, paths):
            if os.path.lexists(destination / path.name):
                raise SetupError(f"{destination / path.name} is in the way. Move it; nothing was changed.")
            undo.callback(path.rename(destination / path.name).rename, path)


def _aside(stack: ExitStack, parent: Path, prefix: str) -> Path:
    """A folder that stays only if something is put in it."""
    path = Path(mkdtemp(prefix=prefix, dir=parent))
    stack.callback(lambda: None if any(path.iterdir()) else path.rmdir())
    return path


def _scratch(stack: ExitStack, parent: Path) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix=PARTIAL, dir=parent)))


def _is_ours(path: Path) -> bool:
    return bool(_OURS.fullmatch(path.name))


def _stamp() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def _sync(folder: Path) -> None:
    """Or a power cut could undo a rename."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _disk_errors(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({printable(str(error.filename))})" if error.filename else ""
        raise SetupError(f"{what}: {error.strerror or error}{where}.") from None
