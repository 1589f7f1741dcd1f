"""Copies every row of one store to another of the same format, on either database, and verifies the copy."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, LargeBinary, MetaData, NullPool, Table, create_engine, func, select
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import SetupError, StoreError
from turnkeeper.store.db import schema
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance.snapshot import Snapshot, first_line
from turnkeeper.store.queries import search

BATCH = 200  # rows; those with files go one at a time

# By the first word of their names. The revision and the search index are made anew, and no node runs on a copy.
# A copy of the browsers would sign in again those that have been signed out since.
_NOT_COPIED = ("alembic", "talk", "nodes", "browsers")

Batch = list[dict[str, Any]]


@dataclass
class _Tally:
    """The count and the digest of a table's rows, by which a copy is compared with its original."""

    count: int = 0
    digest: bytes = field(default=b"", repr=False)

    def add(self, rows: Batch) -> None:
        self.count += len(rows)
        for row in rows:
            values = [sha256(value).digest() if isinstance(value, bytes) else value for value in row.values()]
            self.digest = sha256(self.digest + ascii(values).encode()).digest()


def to_file(source: Snapshot, path: Path) -> int:
    """Makes an SQLite store in the source's own format, without a search index. Returns how many rows it has."""
    path.touch(mode=0o600, exist_ok=False)
    engine = create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool, hide_parameters=True)
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")  # or each table and index would be synced by itself
            schema.migrate(connection, source.revision or schema.CURRENT)
            return _copy(source.connection, connection, _tables(connection)) if source.revision else 0
    except DBAPIError as error:
        raise StoreError(f"Cannot copy the store to {path.parent}: {first_line(error)}. Nothing was changed.") from None


def to_store(source: Snapshot, store: Store, *, replace: bool = False) -> int:
    """Fills the store, in one transaction that commits only if the copy reads back the same. Returns its row count."""
    assert source.is_current

    def fill(tx: Transaction) -> int:
        target = store.database.connection
        tables = _tables(target)
        if tx.dialect == "postgresql":
            names = map(target.dialect.identifier_preparer.format_table, tables)
            target.exec_driver_sql(f"LOCK TABLE {', '.join(names)} IN EXCLUSIVE MODE")
        if not replace and Snapshot(target, source.revision).has_data:
            raise SetupError(f"{store.database.name} already has data, and was left as it is. Use an empty database.")
        rows = _copy(source.connection, target, tables)
        search.rebuild(tx)
        if tx.dialect == "postgresql":
            _restart_sequences(target, tables)
        return rows

    try:
        return store.run_now(fill)
    except DBAPIError as error:
        raise StoreError(f"Cannot copy the rows: {first_line(error)}. Nothing was changed.") from None


def _tables(connection: Connection) -> list[Table]:
    """Returns the tables to copy, each after those that it refers to.

    They are read from the database, so that any format can be copied, and each value just as it is stored.
    """
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name.partition("_")[0] not in _NOT_COPIED)
    return found.sorted_tables


def _copy(source: Connection, target: Connection, tables: list[Table]) -> int:
    """Replaces the target's rows with the source's, and returns how many there are."""
    quoted = target.dialect.identifier_preparer.format_table
    if target.dialect.name == "postgresql":  # a DELETE would scan the children once for each row
        target.exec_driver_sql(f"TRUNCATE {', '.join(map(quoted, tables))}")
    else:
        for table in reversed(tables):
            target.exec_driver_sql(f"DELETE FROM {quoted(table)}")
    return sum(_copy_table(source, target, table) for table in tables)


def _copy_table(source: Connection, target: Connection, table: Table) -> int:
    """Copies one table's rows, reads them back to compare, and returns how many there are."""
    count = source.execute(select(func.count()).select_from(table)).scalar_one()
    if count == 0:
        return 0
    sent = _Tally()
    for rows in _batches(source, table):
        if target.dialect.name == "postgresql":
            rows = [{name: _without_nul(value) for name, value in row.items()} for row in rows]
        sent.add(rows)
        target.execute(table.insert(), rows)
    kept = _Tally()
    for rows in _batches(target, table):
        kept.add(rows)
    if kept != sent or kept.count != count:
        raise StoreError(
            f"The copy of {table.name} differs from the original ({kept.count} rows for {count}). Nothing was changed."
        )
    return count


def _batches(connection: Connection, table: Table) -> Iterator[Batch]:
    size = 1 if any(isinstance(column.type, LargeBinary) for column in table.c) else BATCH
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=size)
    with connection.execute(query) as result:
        for rows in result.mappings().partitions(size):
            yield [dict(row) for row in rows]


def _without_nul(value: Any) -> Any:
    """Replaces each NUL, which PostgreSQL refuses. An SQLite store may hold one from before `Prose` replaced them."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def _restart_sequences(connection: Connection, tables: list[Table]) -> None:
    """Makes PostgreSQL give out ids from after those that were copied."""
    for table in tables:
        if (key := table.autoincrement_column) is not None:
            sequence = connection.scalar(select(func.pg_get_serial_sequence(table.name, key.name)))
            last = connection.scalar(select(func.max(key))) or 0
            connection.exec_driver_sql(f"ALTER SEQUENCE {sequence} RESTART WITH {last + 1}")  # setval has no rollback
