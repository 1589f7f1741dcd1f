"""Gives one operation the database's rows as dataclasses, and writes back the fields that it changes."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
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
    rows.PushId: tables.push_ids,
    rows.Poller: tables.pollers,
    rows.Overheard: tables.overheard,
    rows.SetAside: tables.set_aside,
    rows.Memory: tables.memories,
    rows.AllowRule: tables.permits,
    rows.Schedule: tables.schedules,
    rows.Job: tables.jobs,
    rows.Spending: tables.spending,
    rows.Browser: tables.browsers,
}
_COLUMNS = {kind: [str(column.key) for column in table.c] for kind, table in _TABLES.items()}
_INSERTS = {kind: Prepared(table.insert().returning(table.c.id)) for kind, table in _TABLES.items()}
_UPDATES = {kind: Prepared(table.update().where(table.c.id == bindparam("row"))) for kind, table in _TABLES.items()}
_BY_ID = {kind: Prepared(table.select().where(table.c.id == bindparam("id"))) for kind, table in _TABLES.items()}


@dataclass(slots=True)
class _Loaded:
    """A row that the operation holds."""

    row: Row
    stored: dict[str, Any]  # its fields as the database has them


def allow_any_file(size: int) -> None:
    """Lets a file be stored, whatever its size."""


class Transaction:
    """One operation's access to the database.

    A change to a row is written before its table is next read as rows or added to, and at the end. A statement that is
    given to `execute` or `run` does not see such a change until then, unless `flush` is called first.
    """

    def __init__(self, connection: Connection, before_file: Callable[[int], None] = allow_any_file) -> None:
        self.before_file = before_file  # is given the size of each file that is stored, and may raise `NoRoom`
        self.execute = connection.execute
        self.dialect = connection.dialect.name
        self._cursor = connection.connection.cursor()
        self._dialect = connection.dialect
        self._loaded: dict[type[Row], dict[int, _Loaded]] = {}
        self._unwritten_events: deque[Event] = deque()

    def run(self, statement: Prepared, /, **parameters: Any) -> list[list[Any]]:
        """Executes a prepared statement, and returns its rows as plain values."""
        return statement.run(self._cursor, self._dialect, parameters)

    def all(self, kind: type[R], query: Executable | Prepared, **parameters: Any) -> list[R]:
        """Returns the rows that the query finds. It must select every column. A row loaded twice is one object."""
        self._write(kind)
        found: Iterable[Sequence[Any]]
        if isinstance(query, Prepared):
            found = self.run(query, **parameters)
        else:
            found = self.execute(query, parameters).fetchall()
        return [self._track(_as_row(kind, values)) for values in found]

    def first(self, kind: type[R], query: Executable | Prepared, **parameters: Any) -> R | None:
        found = self.all(kind, query, **parameters)
        return found[0] if found else None

    def get(self, kind: type[R], row_id: int) -> R:
        """Returns the row with that id, which must exist. It is read only if it has not been loaded yet."""
        if loaded := self._loaded.get(kind, {}).get(row_id):
            return cast(R, loaded.row)
        return self.all(kind, _BY_ID[kind], id=row_id)[0]

    def add(self, row: R) -> R:
        """Inserts the row, and returns it with its id set."""
        self._write(type(row))  # a unique index may be waiting for a change, as when one turn follows another
        row.id = self.run(_INSERTS[type(row)], **_fields(row))[0][0]
        return self._track(row)

    def delete(self, row: Row) -> None:
        table = _TABLES[type(row)]
        self.execute(table.delete().where(table.c.id == row.id))
        del self._loaded[type(row)][row.id]

    def log(self, event: Event) -> None:
        """Adds an event, which is inserted when changes are next written."""
        self._unwritten_events.append(event)

    def flush(self) -> None:
        """Writes every change that has been made so far."""
        for kind in self._loaded:
            self._write(kind)
        self._write(Event)

    def _track(self, row: R) -> R:
        """Returns the one object that stands for this row, and watches it for changes.

        A row that is read again is brought up to date, since another node may have changed it before we locked it.
        """
        of_kind = self._loaded.setdefault(type(row), {})
        if loaded := of_kind.get(row.id):
            loaded.stored.update(vars(row))
            vars(loaded.row).update(vars(row))
            return cast(R, loaded.row)
        of_kind[row.id] = _Loaded(row, vars(row).copy())
        return row

    def _write(self, kind: type[Row]) -> None:
        """Writes the changes to the rows of that kind."""
        if kind is Event:
            while self._unwritten_events:
                self.run(_INSERTS[Event], **_fields(self._unwritten_events.popleft()))
        for loaded in self._loaded.get(kind, {}).values():
            fields = vars(loaded.row)
            if fields != loaded.stored:
                changes = {name: value for name, value in fields.items() if value != loaded.stored[name]}
                self.run(_UPDATES[kind], row=loaded.row.id, **changes)
                loaded.stored.update(changes)


def _as_row(kind: type[R], values: Sequence[Any]) -> R:
    """Makes a row from its columns' values. It skips `__init__`, which spends long on matching so many names."""
    row = object.__new__(kind)
    row.__dict__ = dict(zip(_COLUMNS[kind], values, strict=True))
    return row


def _fields(row: Row) -> dict[str, Any]:
    """Returns what an insert needs, which is every field but the id."""
    fields = vars(row).copy()
    del fields["id"]
    return fields
