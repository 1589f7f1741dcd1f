"""The bounds on the copies for /undo."""

import os
import shutil
import time
from types import SimpleNamespace

from tests.limits.table import bound
from tests.support import sandboxes, tools
from tests.support.undo import Desk
from turnkeeper.agents.builtin.sandbox.warden import links
from turnkeeper.agents.builtin.undo import copies

SCALE = 1000  # the room is tried at a fraction of its size


def sparse(file, size):
    with file.open("wb") as opened:
        opened.truncate(size)


@bound("A file or folder that is copied for /undo", "A guest's file or folder that is copied for /undo")
async def test_a_large_folder(trial):
    kit = Desk().turn(guest=2 if "guest" in trial.what else None)
    sparse(kit.workspace.root / "a", trial.n)
    trial.saw(await kit.changes.prepare(kit.workspace.root))


@bound("Files in a folder that is copied for /undo", "Files in a guest's folder that is copied for /undo")
async def test_many_files(trial):
    kit = Desk().turn(guest=2 if "guest" in trial.what else None)
    for number in range(min(trial.n, trial.limit + 1000)):  # the count stops at the bound
        file, first = (kit.workspace.root / str(name) for name in (number, number - number % 1000))
        file.touch() if file == first else file.hardlink_to(first)
    trial.saw(await kit.changes.prepare(kit.workspace.root))


@bound("A confined command's home folder", "Files in a confined command's home folder")
async def test_a_full_home_folder(process, trial):
    sandboxes.require_any()
    command = f"touch $(seq {trial.n})" if "Files" in trial.what else f"truncate -s {trial.n} a"
    trial.saw(await tools.run(tools.kit(), "shell", command=f"cd; {command}"))
    assert (process.workspace / ".home").exists() is not trial.over


@bound("A folder's files that are parted from their hard links elsewhere")
def test_large_linked_files(trial, tmp_path, monkeypatch):
    assert trial.limit >= copies.LARGEST.megabytes << 20  # or a command could write through a link unasked
    monkeypatch.setattr(links, "MOST_BYTES", trial.limit // SCALE)
    sparse(cached := tmp_path / "cached", trial.n // SCALE)
    (project := tmp_path / "project").mkdir()
    (linked := project / "linked").hardlink_to(cached)
    links.separate(SimpleNamespace(state=str(tmp_path), writable=[str(project)]), [str(linked)])
    assert linked.samefile(cached) is trial.over


@bound("A folder that every command may write")
async def test_a_large_allowed_folder(trial, tmp_path, monkeypatch):
    (code := tmp_path / "code").mkdir()
    sparse(code / "a", trial.n)
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(code))
    desk = Desk()
    assert (code in await desk.run("true"), code in await desk.run("true", folder=code)) == (not trial.over, True)


@bound("The copies for /undo", "The copies of a guest's changes")
async def test_the_room(trial, monkeypatch):
    guest = 2 if "guest" in trial.what else None
    monkeypatch.setattr(copies, "GUEST_BYTES" if guest else "TOTAL_BYTES", trial.limit // SCALE)
    kit = Desk().turn(guest=guest)
    (kit.workspace.root / "a").write_bytes(os.urandom(trial.n // SCALE * 9 // 10))
    trial.saw(await kit.changes.prepare(kit.workspace.root))


@bound("The disk that the copies for /undo leave free")
async def test_a_full_disk(trial, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * trial.limit))
    kit = Desk().turn()
    sparse(kit.workspace.root / "a", trial.n)
    trial.saw(await kit.changes.prepare(kit.workspace.root))


@bound("The age of a change that can be undone")
async def test_an_old_change(trial):
    await (desk := Desk()).write("a", "text")
    desk.copies.now = lambda: time.time() + trial.n
    desk.copies.prune()
    trial.saw(await desk.undo())


@bound("A file in a diff")
async def test_a_large_diff(trial):
    await (desk := Desk()).write("a", "x" * trial.n)
    trial.saw(await desk.diff())
