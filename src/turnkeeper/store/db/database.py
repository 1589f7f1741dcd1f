"""Opens a database, and says what the store needs of one. `sqlite` and `postgres` are the two kinds."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, runtime_checkable

from sqlalchemy import Connection, RootTransaction

from turnkeeper.core.ability import Ability
from turnkeeper.core.errors import SetupError, StoreError
from turnkeeper.store.db.sqlite import Sqlite
from turnkeeper.store.db.trouble import Trouble


class Database(Protocol):
    """One open connection to a database that has the current schema."""

    connection: Connection
    name: str  # it holds no password, so it is safe to print

    def begin(self) -> RootTransaction:
        """Begins a transaction that may write."""

    def trouble(self, error: BaseException) -> Trouble | None:
        """Returns what kind of trouble the error is, or None if it is the operation's own fault."""

    def unusable(self, error: BaseException) -> StoreError:
        """Returns an error that tells the operator what is wrong and what to do about it."""

    def check(self) -> None:
        """Raises an error if the database is damaged, or is set up so that it could lose a commit."""


@runtime_checkable
class SupportsListen(Ability, Protocol):
    """A database through which nodes can wake each other."""

    async def listen(self, heard: Callable[[str], None], ready: Callable[[], None]) -> None:
        """Calls `ready` once it is listening, and then `heard` with each payload that a node rings."""


def connect(target: Path | str) -> Database:
    """Opens an SQLite file or a PostgreSQL URL, and creates or migrates its schema as needed."""
    if isinstance(target, Path):
        return Sqlite(target)
    return connect_to_postgres(target)


def connect_to_postgres(url: str, *, read_only: bool = False) -> Database:
    """Opens a PostgreSQL database. Its driver is optional and its dialect slow to load, so both are imported here."""
    try:
        from turnkeeper.store.db.postgres import Postgres
    except ImportError:
        raise SetupError("PostgreSQL needs psycopg. Install Turnkeeper with its postgres extra.") from None
    return Postgres(url, read_only=read_only)
