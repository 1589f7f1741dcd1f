"""Reads a private copy of Hermes's `state.db`."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from turnkeeper.importers import database
from turnkeeper.importers.database import Unreadable

HermesRow = dict[str, Any]

# The columns are checked, and the schema's version is not: Hermes raises it for changes that do not concern us.
_NEEDED = {
    "sessions": (
        "id",
        "source",
        "user_id",
        "session_key",
        "thread_id",
        "origin_json",
        "parent_session_id",
        "started_at",
        "ended_at",
        "end_reason",
        "title",
    ),
    "messages": (
        "id",
        "session_id",
        "role",
        "content",
        "tool_call_id",
        "tool_calls",
        "timestamp",
        "active",
        "compacted",
    ),
    "gateway_routing": ("session_key", "entry_json", "updated_at"),
}
# Hermes 0.19 lacks these. They are added to the copy, empty.
_OPTIONAL = {"sessions": ("created_source",), "messages": ("display_kind", "_compressed_summary")}

_SESSIONS = f"SELECT {', '.join(_NEEDED['sessions'] + _OPTIONAL['sessions'])} FROM sessions"
_KEPT = "session_id = ? AND id > ? AND (active OR compacted)"  # the rest was rewound
# A compaction writes again the messages that it spares. Only their last copy is taken.
_MESSAGES = f"""SELECT {", ".join(_NEEDED["messages"] + _OPTIONAL["messages"])} FROM messages m
    WHERE {_KEPT} AND (active OR NOT EXISTS (
        SELECT 1 FROM messages c INDEXED BY copies WHERE c.session_id = m.session_id AND c.timestamp = m.timestamp
        AND c.id > m.id AND (c.active OR c.compacted) AND c.role = m.role AND c.content IS m.content
        AND c.tool_calls IS m.tool_calls AND c.tool_call_id IS m.tool_call_id))
    ORDER BY id"""


class Extent(NamedTuple):
    """How far a session has come. Any change to it shows in these."""

    messages: int
    in_context: int  # how many of them have not been summarised away
    last_id: int


class HermesState:
    """Hermes's sessions and messages, as they stood when the copy was made."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def sessions(self) -> Iterator[HermesRow]:
        return self._rows(f"{_SESSIONS} ORDER BY started_at, rowid")

    def session(self, session_id: str | None) -> HermesRow | None:
        return next(self._rows(f"{_SESSIONS} WHERE id = ?", session_id), None)

    def routes(self) -> Iterator[HermesRow]:
        """Returns the routes, the newest last.

        A chat has one in each `scope`, which is a path that Hermes's home has had. The folder's path here cannot tell
        which is in use, since Hermes may see it under another in a container.
        """
        return self._rows("SELECT session_key, entry_json FROM gateway_routing ORDER BY updated_at")

    def messages(self, session_id: str, after: int = 0) -> Iterator[HermesRow]:
        """Returns the session's messages after the one with that id, without those that were rewound."""
        return self._rows(_MESSAGES, session_id, after)

    def extent(self, session_id: str) -> Extent:
        query = f"SELECT count(*), total(active), max(id) FROM messages WHERE {_KEPT}"
        messages, in_context, last_id = self._connection.execute(query, (session_id, 0)).fetchone()
        return Extent(messages, int(in_context), last_id or 0)

    def _rows(self, query: str, *parameters: object) -> Iterator[HermesRow]:
        return map(dict, self._connection.execute(query, parameters))


@contextmanager
def snapshot(path: Path) -> Iterator[HermesState]:
    """Yields a copy that has been checked whole, or raises `Unreadable`."""
    with database.private_copy(path) as connection:
        try:
            _check_columns(connection, path)
            _check_rows(connection)
            _prepare(connection)
        except sqlite3.Error as error:
            raise Unreadable(
                f"{path} is damaged: {error}. Repair it with `hermes sessions repair`, or put back a backup."
            ) from None
        yield HermesState(connection)


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {row["name"] for row in connection.execute(f"PRAGMA table_info({table})")}


def _check_columns(connection: sqlite3.Connection, path: Path) -> None:
    for table, needed in _NEEDED.items():
        present = _columns(connection, table)
        if missing := [name for name in needed if name not in present]:
            what = f"{', '.join(missing)} in its table {table}" if present else f"the table {table}"
            raise Unreadable(
                f"{path} lacks {what}. If Hermes is older than 0.19, update it and run it once. "
                "Otherwise a newer Turnkeeper may read it."
            )


def _check_rows(connection: sqlite3.Connection) -> None:
    for table in _NEEDED:  # its search index may be broken without harm to us
        if (verdict := connection.execute(f"PRAGMA integrity_check({table})").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict[:200])
    for table, time in (("sessions", "started_at"), ("messages", "timestamp")):
        if row := connection.execute(f"SELECT id FROM {table} WHERE {time} NOT BETWEEN 0 AND 1e11").fetchone():
            raise sqlite3.DatabaseError(f"row {row[0]} of {table} has no valid time")


def _prepare(connection: sqlite3.Connection) -> None:
    """Gives the copy the columns and indexes that the queries use."""
    for table, optional in _OPTIONAL.items():
        for name in set(optional) - _columns(connection, table):
            connection.execute(f"ALTER TABLE {table} ADD COLUMN {name}")
    connection.execute("CREATE INDEX copies ON messages (session_id, timestamp)")
    connection.execute("CREATE INDEX in_order ON messages (session_id)")
