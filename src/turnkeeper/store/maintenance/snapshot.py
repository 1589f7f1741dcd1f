"""A store as it stood at one moment, in the format that it has. It migrates nothing and holds up no writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine, inspect, select, table
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import SetupError, StoreError
from turnkeeper.store.db.database import REVISIONS, revision
from turnkeeper.store.db.tables import approvals, conversations, metadata, turns
from turnkeeper.store.queries import nodes

_OF_ANY_START = {"tokens", "pollers", "nodes"}  # a gateway writes these before anyone has spoken to it


@dataclass(frozen=True)
class Snapshot:
    connection: Connection
    revision: str | None  # None if there is no store yet

    @property
    def is_current(self) -> bool:
        return self.revision == REVISIONS[-1]

    @property
    def has_data(self) -> bool:
        names = set(inspect(self.connection).get_table_names()) & (metadata.tables.keys() - _OF_ANY_START)
        return any(self.connection.execute(select(1).select_from(table(name)).limit(1)).first() for name in names)

    @property
    def has_nodes(self) -> bool:
        return self.connection.dialect.name == "postgresql" and nodes.any_alive(self.connection)

    def running(self, except_channels: tuple[str, ...]) -> list[int]:
        """The conversations whose open turn waits for nobody's answer."""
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
    name = called or (str(target) if isinstance(target, Path) else "")
    try:
        connection, own_name = (_sqlite(target), "") if isinstance(target, Path) else _postgres(target)
        with connection:
            yield Snapshot(connection, revision(connection, name := name or own_name))
    except DBAPIError as error:
        raise StoreError(f"Cannot read the store {name}: {cause(error)}.") from None


def cause(error: DBAPIError) -> str:
    """Later lines may quote a row."""
    return str(error.orig).partition("\n")[0]


def _sqlite(path: Path) -> Connection:
    where = f"{path.absolute().as_uri()}?mode=rw" if path.exists() else ":memory:"  # to look makes no file
    engine = create_engine(
        "sqlite://", poolclass=NullPool, creator=lambda: sqlite3.connect(where, uri=True, isolation_level=None)
    )
    connection = engine.connect()
    connection.exec_driver_sql("PRAGMA query_only=ON")
    connection.exec_driver_sql("BEGIN")
    return connection


def _postgres(url: str) -> tuple[Connection, str]:
    try:
        from turnkeeper.store.db.postgres import Postgres
    except ImportError:
        raise SetupError("PostgreSQL needs psycopg. Install Turnkeeper with its postgres extra.") from None

    class Unmigrated(Postgres):
        def _prepare(self) -> None:
            self.connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    opened = Unmigrated(url)
    return opened.connection, opened.name
