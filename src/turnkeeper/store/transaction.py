"""One operation's view of the database: rows as dataclasses, written back if they change."""

from functools import cache
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, Executable, Table, Update, bindparam

from turnkeeper.core.rows import (
    Approval,
    Conversation,
    Delivery,
    Event,
    Mark,
    Message,
    Pairing,
    Person,
    Row,
    Session,
    Turn,
)
from turnkeeper.store import tables

R = TypeVar("R", bound=Row)

_TABLES: dict[type[Row], Table] = {
    Conversation: tables.conversations,
    Session: tables.sessions,
    Turn: tables.turns,
    Message: tables.messages,
    Delivery: tables.deliveries,
    Approval: tables.approvals,
    Event: tables.events,
    Mark: tables.marks,
    Person: tables.people,
    Pairing: tables.pairings,
}
_COLUMNS = {kind: [str(column.name) for column in table.c] for kind, table in _TABLES.items()}
_INSERTS = {kind: table.insert() for kind, table in _TABLES.items()}


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self.execute = connection.execute
        self._loaded: dict[type[Row], dict[int, tuple[Row, dict[str, Any]]]] = {}
        self._events: list[Event] = []

    def all(self, kind: type[R], query: Executable, **parameters: Any) -> list[R]:
        """The query selects the whole table. A row that is loaded twice is one object."""
        self._write(kind)
        rows = self.execute(query, parameters).fetchall()
        return [self._track(kind(**dict(zip(_COLUMNS[kind], row, strict=True)))) for row in rows]

    def first(self, kind: type[R], query: Executable, **parameters: Any) -> R | None:
        return next(iter(self.all(kind, query, **parameters)), None)

    def add(self, row: R) -> R:
        self._write(type(row))  # a unique index may be waiting for a change, as when one turn follows another
        key = self.execute(_INSERTS[type(row)], _fields(row)).inserted_primary_key
        assert key
        row.id = key[0]
        return self._track(row)

    def log(self, event: Event) -> None:
        self._events.append(event)

    def flush(self) -> None:
        for kind in self._loaded:
            self._write(kind)
        self._write(Event)

    def _track(self, row: R) -> R:
        return cast(R, self._loaded.setdefault(type(row), {}).setdefault(row.id, (row, vars(row).copy()))[0])

    def _write(self, kind: type[Row]) -> None:
        if kind is Event and self._events:
            self.execute(_INSERTS[Event], [_fields(event) for event in self._events])
            self._events.clear()
        for row, stored in self._loaded.get(kind, {}).values():
            if vars(row) != stored:
                changes = {name: value for name, value in vars(row).items() if value != stored[name]}
                self.execute(_update(_TABLES[kind]), {"row": row.id, **changes})
                stored.update(changes)


@cache
def _update(table: Table) -> Update:
    return table.update().where(table.c.id == bindparam("row"))


def _fields(row: Row) -> dict[str, Any]:
    return {name: value for name, value in vars(row).items() if name != "id"}
