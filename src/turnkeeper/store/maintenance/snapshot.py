"""Reads a store as it stood at one moment, in the format that it has. It migrates nothing and holds up no writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine, inspect, select, table
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import StoreError
from turnkeeper.store.db import database, node_signals, schema
from turnkeeper.store.db.tables import approvals, conversations, metadata, turns

# A gateway writes these before anyone has spoken to it.
_WRITTEN_AT_ANY_START = {"tokens", "pollers", "channel_values", "nodes", "browsers"}


@dataclass(frozen=True)
class Snapshot:
    """A connection that only reads, and that sees no later commit."""

    connection: Connection
    revision: str | None  # None if there is no store yet

    @property
    def is_current(self) -> bool:
        return self.revision == schema.CURRENT

    @property
    def has_data(self) -> bool:
        """Whether it holds anything more than what a gateway writes as it starts."""
        names = set(inspect(self.connection).get_table_names()) & (metadata.tables.keys() - _WRITTEN_AT_ANY_START)
        return any(self.connection.execute(select(1).select_from(table(name)).limit(1)).first() for name in names)

    @property
    def has_nodes(self) -> bool:
        """Whether a node is running on it, which only PostgreSQL can tell."""
        return self.connection.dialect.name == "postgresql" and node_signals.any_alive(self.connection)

    def running(self, except_channels: tuple[str, ...]) -> list[int]:
        """Returns the ids of the conversations that have an open turn, unless it is waiting for an approval."""
        if self.revision is None:
            return []
        asking = select(approvals.c.origin_id).where(approvals.c.closed_at.is_(None))
        query = (
            select(conversations.c.id)
            .join(turns)
            .where(turns.c.ended_at.is_(None), conversations.c.id.not_in(asking))
            .where(conversations.c.channel.not_in(except_channels))
        )
        return list(self.connection.scalars(query.order_by(conversations.c.id)))


@contextmanager
def of(target: Path | str, called: str = "") -> Iterator[Snapshot]:
    """Yields a snapshot of that store. `called` names it in errors, in place of its path or its database's name."""
    name = called
    try:
        if isinstance(target, Path):
            name = called or str(target)
            connection = _open_sqlite(target)
        else:
            postgres = database.connect_to_postgres(target, read_only=True)
            name = called or postgres.name
            connection = postgres.connection
        with connection:
            yield Snapshot(connection, schema.revision(connection, name))
    except DBAPIError as error:
        raise StoreError(f"Cannot read the store {name}: {first_line(error)}.") from None


def first_line(error: DBAPIError) -> str:
    """Returns the first line of the database's error. The later ones may quote a row."""
    return str(error.orig).partition("\n")[0]


def _open_sqlite(path: Path) -> Connection:
    where = f"{path.absolute().as_uri()}?mode=rw" if path.exists() else ":memory:"  # looking must not create the file
    engine = create_engine(
        "sqlite://", poolclass=NullPool, creator=lambda: sqlite3.connect(where, uri=True, isolation_level=None)
    )
    connection = engine.connect()
    connection.exec_driver_sql("PRAGMA query_only=ON")
    connection.exec_driver_sql("BEGIN")
    return connection
