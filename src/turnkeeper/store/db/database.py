"""What the store needs of a database, and the one set of migrations that both kinds get."""

from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path
from typing import Protocol, runtime_checkable

from sqlalchemy import Connection, RootTransaction, inspect
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import SetupError, StoreError
from turnkeeper.store.db import tables
from turnkeeper.store.queries import search

# Oldest first. Known here so that a start with nothing to migrate need not import Alembic.
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "0009")


class Trouble(Enum):
    """An error that is no fault of the operation."""

    WAIT = auto()  # a full disk, or another process's lock on the whole file
    CONFLICT = auto()  # another node has a row that it needs
    RACE = auto()  # another node has just added the same row, or else it is a fault after all
    FATAL = auto()


class Database(Protocol):
    connection: Connection
    name: str  # safe to print

    def begin(self) -> RootTransaction: ...

    def trouble(self, error: BaseException) -> Trouble | None: ...

    def unusable(self, error: BaseException) -> StoreError: ...

    def check(self) -> None: ...


@runtime_checkable
class Rings(Protocol):
    async def listen(self, heard: Callable[[str], None], ready: Callable[[], None]) -> None:
        """For what other nodes ring with their commits."""


def connect(target: Path | str) -> Database:
    """A file is SQLite's, and a URL PostgreSQL's."""
    if isinstance(target, Path):
        from turnkeeper.store.db.sqlite import Sqlite

        return Sqlite(target)
    try:
        from turnkeeper.store.db.postgres import Postgres
    except ImportError:
        raise SetupError("PostgreSQL needs psycopg. Install Turnkeeper with its postgres extra.") from None
    return Postgres(target)


def revision(connection: Connection, name: str) -> str | None:
    """None for an empty database. One that is not ours to open is refused."""
    names = inspect(connection).get_table_names()
    if not names:
        return None
    if "alembic_version" not in names or "conversations" not in names:
        raise SetupError(f"{name} is another program's database. Give Turnkeeper one of its own.")
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found not in REVISIONS:
        raise SetupError(
            f"The store {name} is from a newer Turnkeeper (format {found}) and was left untouched. "
            "Upgrade Turnkeeper, or restore a backup."
        )
    return str(found)


def create(connection: Connection) -> None:
    """The newest format at once, which spares a first start Alembic's time and memory."""
    tables.metadata.create_all(connection)
    # Of two indexes on the same columns SQLite takes the newer, and `create_all` makes them in no fixed order.
    for index in tables.PARTIAL:
        index.drop(connection)
        index.create(connection)
    for statement in search.TABLE[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    columns = "version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)"
    connection.exec_driver_sql(f"CREATE TABLE alembic_version ({columns})")
    connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{REVISIONS[-1]}')")


def migrate(connection: Connection, to: str = "head") -> None:
    """In the transaction that is open."""
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "turnkeeper.store.db:migrations")
    command.upgrade(settings, to)


def cause(error: BaseException) -> BaseException:
    return error.orig if isinstance(error, DBAPIError) and error.orig else error
