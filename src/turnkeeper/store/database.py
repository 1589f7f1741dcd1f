"""Opens the SQLite file, and brings its schema up to date."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, RootTransaction, create_engine, inspect
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import SetupError, StoreError

# Oldest first. Known here so that a start with nothing to migrate need not import Alembic.
REVISIONS = ("0001", "0002", "0003", "0004")

_PASSING = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN}
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY}


def connect(path: Path) -> Connection:
    url = URL.create("sqlite", database=str(path))
    arguments = {"isolation_level": None, "check_same_thread": False}
    engine = create_engine(url, poolclass=NullPool, connect_args=arguments, hide_parameters=True)
    try:
        if not path.exists():
            path.touch(mode=0o600)
        connection = engine.connect()
    except (OSError, DBAPIError) as error:
        raise unusable(path, error) from error
    try:
        _prepare(connection, path)
    except BaseException as error:
        connection.close()
        if isinstance(error, DBAPIError | sqlite3.Error):
            raise unusable(path, error) from error
        raise
    return connection


def begin(connection: Connection) -> RootTransaction:
    """Taking the write lock up front is how SQLite locks a conversation's row."""
    driver = connection.connection.driver_connection
    assert driver
    driver.execute("BEGIN IMMEDIATE")
    return connection.begin()


def _prepare(connection: Connection, path: Path) -> None:
    revision = _revision(connection, path)  # before anything that writes, the journal mode included
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.exec_driver_sql(f"PRAGMA {pragma}")
    connection.commit()
    if revision != REVISIONS[-1]:
        _migrate(connection)


def _revision(connection: Connection, path: Path) -> str | None:
    names = inspect(connection).get_table_names()
    if not names:
        return None
    if "alembic_version" not in names:
        raise SetupError(f"{path} is another program's database. Move it away, or set TURNKEEPER_HOME elsewhere.")
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision not in REVISIONS:
        raise SetupError(
            f"The store {path} is from a newer Turnkeeper (format {revision}) and was left untouched. "
            "Upgrade Turnkeeper, or restore a backup."
        )
    return str(revision)


def _migrate(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "turnkeeper.store:migrations")
    with begin(connection):
        command.upgrade(settings, "head")


def check(connection: Connection, path: Path) -> None:
    try:
        with connection.begin():
            finding = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    except DBAPIError as error:
        raise unusable(path, error) from error
    if finding != "ok":
        raise unusable(path, sqlite3.DatabaseError(finding))


def will_pass(error: BaseException) -> bool:
    """A full disk, or another process's lock: no fault of the operation."""
    return _code(error) in _PASSING


def is_damage(error: BaseException) -> bool:
    return _code(error) in _DAMAGE


def unusable(path: Path, error: BaseException) -> StoreError:
    return StoreError(
        f"Cannot use the store {path}: {cause(error)}. Check its permissions and the free space; "
        "if it is damaged, restore a backup or move it away to start afresh."
    )


def cause(error: BaseException) -> BaseException:
    return error.orig if isinstance(error, DBAPIError) and error.orig else error


def _code(error: BaseException) -> int:
    return getattr(cause(error), "sqlite_errorcode", 0) & 0xFF
