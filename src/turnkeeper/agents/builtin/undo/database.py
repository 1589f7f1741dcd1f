"""The SQLite file that holds the copies. It is apart from the store, since it belongs to the disk that it copies."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, NamedTuple

from turnkeeper.agents.builtin.undo.states import Author, Change, State, same
from turnkeeper.core.agent import Asker

WAIT_S = 60  # for another thread's or process's write

# A state takes four columns, which are all null where there is none. A path is bytes, since a name need not be text.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
-- The contents of files. A piece that several versions share is kept once.
CREATE TABLE IF NOT EXISTS pieces (digest BLOB UNIQUE, data BLOB);
-- The state that each path had when it was last looked at.
CREATE TABLE IF NOT EXISTS seen (folder BLOB, name BLOB, mode, size, stamp, content, PRIMARY KEY (folder, name))
    WITHOUT ROWID;
-- When each folder or file was last copied for a tool. What is seen under it is dropped some time after that.
CREATE TABLE IF NOT EXISTS uses (path BLOB PRIMARY KEY, at);
-- The tools that are running, or were when the gateway died.
CREATE TABLE IF NOT EXISTS watches (name PRIMARY KEY, conversation, turn, person, guest, roots, hidden, base, kind);
CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY, conversation, turn, person, guest, at, path BLOB,
    old_mode, old_size, old_stamp, old_content, new_mode, new_size, new_stamp, new_content,
    unattended  -- a job or a schedule's check made it, so it does not make its turn the latest
);
CREATE INDEX IF NOT EXISTS changes_by_turn ON changes (conversation, turn);
CREATE INDEX IF NOT EXISTS changes_by_path ON changes (path);
CREATE INDEX IF NOT EXISTS changes_by_guest ON changes (guest) WHERE guest IS NOT NULL;
-- Which turn each /undo chose, so that carrying it out again does not take back another.
CREATE TABLE IF NOT EXISTS undos (conversation, message, turn, reply, at, PRIMARY KEY (conversation, message));
PRAGMA user_version = 1;
COMMIT;
"""
_STATE = "mode, size, stamp, content"
_OLD = "old_mode, old_size, old_stamp, old_content"
_NEW = "new_mode, new_size, new_stamp, new_content"
_WITHIN = "({0} = :path OR {0} > :first AND {0} < :last)"
_SEVERAL_GUESTS = "guest < 0"  # `core.agent.guest_key` gives such a turn a number that is no person's id
# An admin sees every change. A guest sees those of their own turns, and of turns with other guests that they began.
_VISIBLE = f"conversation = :conversation AND (:admin OR guest = :person OR ({_SEVERAL_GUESTS} AND person = :person))"


class Kind(StrEnum):
    """Says how surely a change under a watch is its tool's. Of the watches on a path, the surest kind gets a change."""

    FILE_TOOL = auto()  # it is known to be what changes its root
    COMMAND = auto()  # it is short, so others seldom change anything meanwhile
    JOB = auto()  # people go on working meanwhile, so /undo overwrites and removes nothing for it


@dataclass(frozen=True)
class Watch:
    """A running tool, to whose turn the changes under its roots belong."""

    name: str
    author: Author
    roots: tuple[str, ...]
    hidden: tuple[str, ...]
    base: str  # the workspace
    kind: Kind


class BegunUndo(NamedTuple):
    """What an /undo had stored before a crash made it start again."""

    turn: int | None  # the one that it chose
    reply: str  # empty unless it had finished


@contextmanager
def opened(file: Path) -> Iterator["Database"]:
    """Opens the database. Raises `OSError` for whatever goes wrong with the file, also while it is in use."""
    try:
        with closing(sqlite3.connect(file, timeout=WAIT_S, isolation_level=None)) as connection:
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.executescript(_SCHEMA)
            # No write-ahead log, which would not work on a volume that several nodes share.
            connection.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA secure_delete = ON")
            yield Database(connection)
    except sqlite3.Error as error:
        raise OSError(f"{file}: {error}") from error


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE")
        with self._connection:
            yield

    # Contents

    def add_pieces(self, pieces: Iterable[tuple[bytes, bytes]]) -> None:
        self._connection.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?)", pieces)

    def pieces(self, state: State) -> Iterator[bytes]:
        for digest in state.digests:
            rows = self._run("SELECT data FROM pieces WHERE digest = ?", (digest,)).fetchall()
            if not rows:
                raise OSError("its copy is damaged")
            yield rows[0][0]

    def bytes_for(self, guest: int) -> int:
        """Returns the size of the versions that are kept for a guest's changes."""
        old = "total(CASE WHEN old_content IS NOT NULL THEN old_size END)"
        new = "total(CASE WHEN new_content IS NOT NULL THEN new_size END)"
        return int(self._run(f"SELECT {old} + {new} FROM changes WHERE guest = ?", (guest,)).fetchone()[0])

    # What was last seen

    def seen(self, path: str) -> State | None:
        rows = self._run(f"SELECT {_STATE} FROM seen WHERE folder = ? AND name = ?", _split(path)).fetchall()
        return State(*rows[0]) if rows else None

    def seen_in(self, folder: str) -> dict[str, State]:
        rows = self._run(f"SELECT name, {_STATE} FROM seen WHERE folder = ?", (os.fsencode(folder),))
        return {os.fsdecode(row[0]): State(*row[1:]) for row in rows}

    def folders_within(self, root: str) -> list[str]:
        rows = self._run(f"SELECT DISTINCT folder FROM seen WHERE {_WITHIN.format('folder')}", _range(root))
        return [os.fsdecode(folder) for (folder,) in rows]

    def see(self, path: str, state: State | None) -> None:
        if state:
            self._run("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, ?, ?)", (*_split(path), *state))
        else:
            self._run("DELETE FROM seen WHERE folder = ? AND name = ?", _split(path))

    def use(self, root: str, now: float) -> None:
        self._run("INSERT OR REPLACE INTO uses VALUES (?, ?)", (os.fsencode(root), now))

    def is_used_since(self, root: str, at: float) -> bool:
        return bool(self._run("SELECT 1 FROM uses WHERE path = ? AND at > ?", (os.fsencode(root), at)).fetchall())

    # Running tools

    def add_watch(self, watch: Watch) -> None:
        places = (json.dumps(watch.roots), json.dumps(watch.hidden), json.dumps(watch.base))
        values = (watch.name, *astuple(watch.author), *places, watch.kind)
        self._run("INSERT OR REPLACE INTO watches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def watches(self) -> list[Watch]:
        return [
            Watch(name, Author(*by), tuple(json.loads(roots)), tuple(json.loads(hidden)), json.loads(base), Kind(kind))
            for name, *by, roots, hidden, base, kind in self._run("SELECT * FROM watches")
        ]

    def drop_watch(self, name: str) -> None:
        self._run("DELETE FROM watches WHERE name = ?", (name,))

    # Changes

    def record(
        self, author: Author, path: str, old: State | None, new: State | None, now: float, *, by_job: bool = False
    ) -> None:
        """Adds a change to a turn's. It merges with the turn's last one there, unless someone else came between."""
        rows = self._run(
            f"SELECT id, path, {_OLD}, {_NEW} FROM changes INDEXED BY changes_by_path "
            "WHERE conversation = ? AND turn = ? AND guest IS ? AND path = ? ORDER BY id DESC LIMIT 1",
            (author.conversation, author.turn, author.guest, os.fsencode(path)),
        ).fetchall()
        unattended = by_job or author.is_check
        kept_id = None
        if rows:
            row_id, *columns = rows[0]
            last = _change(columns)
            if same(last.after, old):
                old = last.before
                kept_id = row_id if unattended else None
                self._run("DELETE FROM changes WHERE id = ?", (row_id,))
        if not same(old, new):
            values = (*astuple(author), now, os.fsencode(path), *_columns(old), *_columns(new), unattended)
            self._run(f"INSERT INTO changes VALUES (?{', ?' * len(values)})", (kept_id, *values))

    def fill_in(self, path: str, state: State) -> None:
        """Notes the content of a version that was known only by its stamp."""
        where = "path = ? AND new_stamp = ? AND new_content IS NULL"
        self._run(f"UPDATE changes SET new_content = ? WHERE {where}", (state.content, os.fsencode(path), state.stamp))

    def turns(self, asker: Asker) -> list[int]:
        """Returns the turns whose changes this person may see, the latest first."""
        place = "coalesce(max(CASE WHEN NOT unattended THEN id END), min(id))"
        rows = self._run(f"SELECT turn FROM changes WHERE {_VISIBLE} GROUP BY turn ORDER BY {place} DESC", vars(asker))
        return [turn for (turn,) in rows]

    def changes(self, asker: Asker, turn: int) -> list[Change]:
        """Returns those of a turn's changes that this person may see, in their order."""
        query = f"SELECT path, {_OLD}, {_NEW} FROM changes WHERE {_VISIBLE} AND turn = :turn ORDER BY id"
        rows = self._run(query, vars(asker) | {"turn": turn})
        return [_change(row) for row in rows]

    def drop_changes(self, asker: Asker, turn: int) -> None:
        self._run(f"DELETE FROM changes WHERE {_VISIBLE} AND turn = :turn", vars(asker) | {"turn": turn})

    def undo_of(self, asker: Asker) -> BegunUndo | None:
        query = "SELECT turn, reply FROM undos WHERE conversation = :conversation AND message = :message"
        rows = self._run(query, vars(asker)).fetchall()
        return BegunUndo(*rows[0]) if rows else None

    def note_undo(self, asker: Asker, turn: int | None, reply: str, now: float) -> None:
        values = (asker.conversation, asker.message, turn, reply, now)
        self._run("INSERT OR REPLACE INTO undos VALUES (?, ?, ?, ?, ?)", values)

    # Pruning

    def expire(self, changed_before: float, used_before: float) -> None:
        """Drops old changes, and what was seen in the folders that have not been used since then."""
        self._run("DELETE FROM changes WHERE at < ?", (changed_before,))
        self._run("DELETE FROM undos WHERE at < ?", (changed_before,))
        self._run("DELETE FROM uses WHERE at < ?", (used_before,))
        used = {os.fsdecode(path) for (path,) in self._run("SELECT path FROM uses")}
        used.update(root for watch in self.watches() for root in watch.roots)
        for folder in self.folders_within("/"):
            if used.isdisjoint(map(str, (folder, *Path(folder).parents))):
                for path in {str(Path(folder, name)) for name in self.seen_in(folder)} - used:
                    self.see(path, None)

    def erase(self, root: str) -> None:
        """Drops every version of a file, or of a folder and all that is in it."""
        self._run(f"DELETE FROM changes WHERE {_WITHIN.format('path')}", _range(root))
        self._run(f"DELETE FROM seen WHERE {_WITHIN.format('folder')}", _range(root))
        self.see(root, None)

    def erase_person(self, person: int) -> None:
        """Drops the changes of the turns that they began."""
        self._run("DELETE FROM changes WHERE person = :person OR guest = :person", {"person": person})
        # A reply names files, and nothing says whose it is. It is only kept for an /undo that a crash cut off.
        self._run("UPDATE undos SET reply = 'That turn was undone.' WHERE reply != ''")

    def drop_names_of_the_missing(self) -> None:
        """Forgets that a tool has used a path, where nothing is known to be there any more."""
        for (path,) in self._run("SELECT path FROM uses").fetchall():
            if self.seen(os.fsdecode(path)) is None:
                self._run("DELETE FROM uses WHERE path = ?", (path,))

    def drop_unused_pieces(self) -> None:
        self._run("CREATE TEMP TABLE used (digest BLOB PRIMARY KEY) WITHOUT ROWID")
        for source in (f"{_STATE} FROM seen", f"{_OLD} FROM changes", f"{_NEW} FROM changes"):
            states = filter(None, map(_state, self._run(f"SELECT {source}")))
            digests = ((digest,) for state in states for digest in state.digests)
            self._connection.executemany("INSERT OR IGNORE INTO used VALUES (?)", digests)
        self._run("DELETE FROM pieces WHERE digest NOT IN used")
        self._run("DROP TABLE used")


def _split(path: str) -> tuple[bytes, bytes]:
    return os.path.split(os.fsencode(path))


def _range(root: str) -> dict[str, bytes]:
    """Returns the bounds of the paths within a folder. The byte after the slash is a zero."""
    path = os.fsencode(root)
    return {"path": path, "first": path.rstrip(b"/") + b"/", "last": path.rstrip(b"/") + b"0"}


def _change(columns: Sequence[Any]) -> Change:
    """Reads a path, followed by the columns of its old state and those of its new one."""
    path, *states = columns
    width = len(State._fields)
    return Change(Path(os.fsdecode(path)), _state(states[:width]), _state(states[width:]))


def _state(columns: Sequence[Any]) -> State | None:
    return None if columns[0] is None else State(*columns)


def _columns(state: State | None) -> tuple[Any, ...]:
    return state or (None,) * len(State._fields)
