"""One operation's view of the database: rows as dataclasses, written back if they change."""

from functools import cache
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, Executable, Table, Update, bindparam

from turnkeeper.core import rows
from turnkeeper.core.rows import Event, Row
from turnkeeper.store import tables

R = TypeVar("R", bound=Row)

_TABLES: dict[type[Row], Table] = {
    rows.Conversation: tables.conversations,
    rows.Session: tables.sessions,
    rows.Turn: tables.turns,
    rows.Message: tables.messages,
    rows.Delivery: tables.deliveries,
    rows.Approval: tables.approvals,
    rows.Event: tables.events,
    rows.Mark: tables.marks,
    rows.Person: tables.people,
    rows.Pairing: tables.pairings,
    rows.Poller: tables.pollers,
    rows.Overheard: tables.overheard,
    rows.Memory: tables.memories,
    rows.Permit: tables.permits,
    rows.Schedule: tables.schedules,
}
_COLUMNS = {kind: [str(column.name) for column in table.c] for kind, table in _TABLES.items()}
_INSERTS = {kind: table.insert() for kind, table in _TABLES.items()}


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self.execute, self.dialect = connection.execute, connection.dialect.name
        self._loaded: dict[type[Row], dict[int, tuple[Row, dict[str, Any]]]] = {}
        self._events: list[Event] = []

    def all(self, kind: type[R], query: Executable, **parameters: Any) -> list[R]:
        """The query selects the whole table. A row that is loaded twice is one object."""
        self._write(kind)
        found = self.execute(query, parameters).fetchall()
        return [self._track(kind(**dict(zip(_COLUMNS[kind], row, strict=True)))) for row in found]

    def get(self, kind: type[R], row_id: int) -> R:
        if known := self._loaded.get(kind, {}).get(row_id):
            return cast(R, known[0])
        return self.all(kind, _by_id(_TABLES[kind]), id=row_id)[0]

    def first(self, kind: type[R], query: Executable, **parameters: Any) -> R | None:
        return next(iter(self.all(kind, query, **parameters)), None)

    def add(self, row: R) -> R:
        self._write(type(row))  # a unique index may be waiting for a change, as when one turn follows another
        key = self.execute(_INSERTS[type(row)], _fields(row)).inserted_primary_key
        assert key
        row.id = key[0]
        return self._track(row)

    def delete(self, row: Row) -> None:
        table = _TABLES[type(row)]
        self.execute(table.delete().where(table.c.id == row.id))
        del self._loaded[type(row)][row.id]

    def log(self, event: Event) -> None:
        self._events.append(event)

    def flush(self) -> None:
        for kind in self._loaded:
            self._write(kind)
        self._write(Event)

    def _track(self, row: R) -> R:
        """One that is read again is brought up to date: another node may have changed it before we locked it."""
        known, stored = self._loaded.setdefault(type(row), {}).setdefault(row.id, (row, {}))
        stored.update(vars(row))
        vars(known).update(stored)
        return cast(R, known)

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
def _by_id(table: Table) -> Executable:
    return table.select().where(table.c.id == bindparam("id"))


@cache
def _update(table: Table) -> Update:
    return table.update().where(table.c.id == bindparam("row"))


def _fields(row: Row) -> dict[str, Any]:
    return {name: value for name, value in vars(row).items() if name != "id"}
