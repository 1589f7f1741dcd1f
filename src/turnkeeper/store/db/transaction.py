"""One operation's view of the database: rows as dataclasses, written back if they change."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, Executable, Table, bindparam

from turnkeeper.core import rows
from turnkeeper.core.rows import Event, Row
from turnkeeper.store.db import tables
from turnkeeper.store.db.prepared import Prepared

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
    rows.OpenRequest: tables.open_requests,
    rows.Person: tables.people,
    rows.Pairing: tables.pairings,
    rows.Poller: tables.pollers,
    rows.Overheard: tables.overheard,
    rows.SetAside: tables.set_aside,
    rows.Memory: tables.memories,
    rows.AllowRule: tables.permits,
    rows.Schedule: tables.schedules,
}
_COLUMNS = {kind: [str(column.key) for column in table.c] for kind, table in _TABLES.items()}
_INSERTS = {kind: Prepared(table.insert().returning(table.c.id)) for kind, table in _TABLES.items()}
_UPDATES = {kind: Prepared(table.update().where(table.c.id == bindparam("row"))) for kind, table in _TABLES.items()}
_BY_ID = {kind: Prepared(table.select().where(table.c.id == bindparam("id"))) for kind, table in _TABLES.items()}


class Transaction:
    def __init__(self, connection: Connection, before_file: Callable[[int], None] = lambda _: None) -> None:
        self.before_file = before_file  # is given the size of each file that is stored, and may raise `NoRoom`
        self.execute, self.dialect = connection.execute, connection.dialect.name
        self._cursor, self._dialect = connection.connection.cursor(), connection.dialect
        self._loaded: dict[type[Row], dict[int, tuple[Row, dict[str, Any]]]] = {}
        self._events: deque[Event] = deque()

    def run(self, statement: Prepared, /, **parameters: Any) -> list[list[Any]]:
        return statement.run(self._cursor, self._dialect, parameters)

    def all(self, kind: type[R], query: Executable | Prepared, **parameters: Any) -> list[R]:
        """The query selects the whole table. A row that is loaded twice is one object."""
        self._write(kind)
        found = (
            self.run(query, **parameters) if isinstance(query, Prepared) else self.execute(query, parameters).fetchall()
        )
        return [self._track(kind(**dict(zip(_COLUMNS[kind], row, strict=True)))) for row in found]

    def get(self, kind: type[R], row_id: int) -> R:
        if known := self._loaded.get(kind, {}).get(row_id):
            return cast(R, known[0])
        return self.all(kind, _BY_ID[kind], id=row_id)[0]

    def first(self, kind: type[R], query: Executable | Prepared, **parameters: Any) -> R | None:
        return next(iter(self.all(kind, query, **parameters)), None)

    def add(self, row: R) -> R:
        self._write(type(row))  # a unique index may be waiting for a change, as when one turn follows another
        ((row.id,),) = self.run(_INSERTS[type(row)], **_fields(row))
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
        while kind is Event and self._events:
            self.run(_INSERTS[Event], **_fields(self._events.popleft()))
        for row, stored in self._loaded.get(kind, {}).values():
            if vars(row) != stored:
                changes = {name: value for name, value in vars(row).items() if value != stored[name]}
                self.run(_UPDATES[kind], row=row.id, **changes)
                stored.update(changes)


def _fields(row: Row) -> dict[str, Any]:
    return {name: value for name, value in vars(row).items() if name != "id"}
