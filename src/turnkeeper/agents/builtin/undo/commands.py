"""Carries out `/undo` and `/diff`. Both block."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from turnkeeper.agents.builtin.undo import diffs, repositories
from turnkeeper.agents.builtin.undo.copies import KEPT_S, RECOVERED, Copies
from turnkeeper.agents.builtin.undo.database import Database
from turnkeeper.agents.builtin.undo.restoring import Restoration
from turnkeeper.agents.builtin.undo.states import UNKNOWN, Change
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.agent import Asker
from turnkeeper.core.text import clip, printable

NAMED = 20  # paths in each line of the reply


def diff(copies: Copies, asker: Asker, workspace: Workspace) -> str:
    if not copies.file.exists():
        return _nothing(asker)
    with copies.opened() as database:
        copies.settle(database)
        if (turn := _last_turn(database, asker)) is None:
            return _nothing(asker)
        return diffs.show(database, database.changes(asker, turn), lambda path: _name(path, workspace))


def undo(copies: Copies, asker: Asker, workspace: Workspace) -> str:
    """Takes back the last turn that changed files. `workspace` is the asker's own."""
    if not copies.file.exists():
        return _nothing(asker)
    with copies.opened() as database:
        copies.settle(database)
        begun = database.undo_of(asker)  # before a crash
        if begun and begun.reply:
            return begun.reply
        turn = begun.turn if begun else _last_turn(database, asker)
        if turn is None:
            return _nothing(asker)
        database.note_undo(asker, turn, "", copies.now())
        changes = database.changes(asker, turn)
        with suppress(OSError):
            copies.keep_undone(diffs.show(database, changes, lambda path: _name(path, workspace)))
        restoration = Restoration(database, changes)
        restoration.run()
        lines = _report(restoration, workspace)
        folder = workspace.root / RECOVERED / str(asker.message)
        try:
            if restoration.save_unplaced(folder):
                lines.append(f"The earlier versions of those files are in {folder}.")
        except OSError as error:  # the turn stays, with its copies
            cause = f"Their earlier versions could not be saved in {folder}: {error.strerror or error}."
            return "\n".join([*lines, f"{cause} Fix that, and send /undo again."])
        with database.transaction():
            for change in restoration.done:  # so that a command that is running is not taken to have done this
                database.see(str(change.path), change.before and change.before._replace(stamp=""))
            database.drop_changes(asker, turn)
            if database.turns(asker):
                lines.append("Another /undo takes back the turn before that one.")
            reply = "\n".join(lines)
            database.note_undo(asker, turn, reply, copies.now())
        return reply


def _last_turn(database: Database, asker: Asker) -> int | None:
    """Returns the latest turn that did more than to look at a repository."""
    for turn in database.turns(asker):
        if not repositories.only_looked(database, database.changes(asker, turn)):
            return turn
    return None


def _nothing(asker: Asker) -> str:
    whose = "No turn" if asker.admin else "No turn of yours"
    return f"{whose} in this chat has a change to a file left to undo. Changes are kept for {KEPT_S // 86_400} days."


def _report(restoration: Restoration, workspace: Workspace) -> list[str]:
    done = restoration.done
    causes = ", ".join(sorted({cause for _, cause in restoration.failed}))
    restored = [one for one in done if one.before or repositories.git_folder(one)]
    removed = [one for one in done if not one.before]
    lines = {
        "Restored": [one for one in restored if one.before or not _is_gone(repositories.git_folder(one))],
        "Removed": [one for one in removed if not (folder := repositories.git_folder(one)) or folder == one.path],
        "Changed since, so left alone": restoration.changed_since,
        "No copy was kept, so left alone": restoration.uncopied,
        f"Could not be restored ({causes})": [change for change, _ in restoration.failed],
    }
    report = [f"{title}: {_listed(changes, workspace)}." for title, changes in lines.items() if changes]
    if any(change.after == UNKNOWN for change in restoration.changed_since):
        report.append("A command ran in the background or was cut off, and I cannot tell its changes from yours.")
    for folder in restoration.moved_on:
        report.append(f"Git has been used in {_name(folder.parent, workspace)} since, so its history was left alone.")
    return report or ["There was nothing left to restore."]


def _is_gone(folder: Path | None) -> bool:
    return folder is not None and not folder.exists()


def _listed(changes: Sequence[Change], workspace: Workspace) -> str:
    """Names the paths. A folder that came or went as a whole stands for what is in it, and so does `.git`."""
    whole = {one.path for one in changes if not (one.before and one.after)}
    folders = {one.path for one in changes if (state := one.before or one.after) and state.is_folder}
    names = []
    for change in changes:
        if whole.isdisjoint(change.path.parents):
            git = repositories.git_folder(change)
            name = _name(git or change.path, workspace)
            names.append(f"{name}/" if git or change.path in folders else name)
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(clip(name, 200) for name in names[:NAMED]) + more


def _name(path: Path, workspace: Workspace) -> str:
    shown = path.relative_to(workspace.root) if workspace.root in path.parents else path
    return printable(os.fsencode(shown).decode(errors="replace"))
