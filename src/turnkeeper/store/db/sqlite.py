"""Keeps the store in one SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, NullPool, RootTransaction, create_engine
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import StoreError
from turnkeeper.store.db import schema
from turnkeeper.store.db.trouble import Trouble, cause

_TROUBLES = {
    sqlite3.SQLITE_FULL: Trouble.WAIT,
    sqlite3.SQLITE_IOERR: Trouble.WAIT,
    sqlite3.SQLITE_BUSY: Trouble.WAIT,
    sqlite3.SQLITE_CANTOPEN: Trouble.WAIT,
    sqlite3.SQLITE_CORRUPT: Trouble.FATAL,
    sqlite3.SQLITE_NOTADB: Trouble.FATAL,
    sqlite3.SQLITE_READONLY: Trouble.FATAL,
}

_CHECK_ACCESS = "Check its permissions and the free space."
_TRY_LATER = "Another program is writing to it, and nothing is damaged. Try again when that has finished."
_RESTORE = "It is damaged: restore a backup, or move it away to start afresh."
_FIXES = {
    sqlite3.SQLITE_BUSY: _TRY_LATER,
    sqlite3.SQLITE_LOCKED: _TRY_LATER,
    sqlite3.SQLITE_FULL: "Free some space on its disk, and try again.",
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
}


def _code(error: BaseException) -> int:
    """Returns SQLite's primary result code, or 0 for an error that is not SQLite's."""
    return getattr(cause(error), "sqlite_errorcode", 0) & 0xFF


class Sqlite:
    """A `Database` in a file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = str(path)
        url = URL.create("sqlite", database=self.name)
        arguments = {"isolation_level": None, "check_same_thread": False}
        engine = create_engine(url, poolclass=NullPool, connect_args=arguments, hide_parameters=True)
        try:
            if not path.exists():
                path.touch(mode=0o600)
            self.connection = engine.connect()
        except (OSError, DBAPIError) as error:
            raise self.unusable(error) from error
        try:
            self._prepare()
        except BaseException as error:
            self.connection.close()
            if isinstance(error, DBAPIError | sqlite3.Error | OSError):
                raise self.unusable(error) from error
            raise

    def begin(self) -> RootTransaction:
        """Begins by taking the write lock on the whole file, since SQLite cannot lock one conversation's row."""
        driver = self.connection.connection.driver_connection
        assert driver
        driver.execute("BEGIN IMMEDIATE")
        return self.connection.begin()

    def trouble(self, error: BaseException) -> Trouble | None:
        return _TROUBLES.get(_code(error))

    def unusable(self, error: BaseException) -> StoreError:
        return StoreError(
            f"Cannot use the store {self.name}: {cause(error)}. {_FIXES.get(_code(error), _CHECK_ACCESS)}"
        )

    def check(self) -> None:
        """Checks the whole file, without a lock that would hold up a running gateway."""
        try:
            with self.connection.begin():
                finding = self.connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        except DBAPIError as error:
            raise self.unusable(error) from error
        if finding != "ok":
            raise StoreError(f"Cannot use the store {self.name}: {finding}. {_RESTORE}")

    def _prepare(self) -> None:
        """Sets the connection up, and creates or migrates the schema."""
        revision = schema.revision(self.connection, self.name)  # before anything that writes, as the journal mode does
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            self.connection.exec_driver_sql(f"PRAGMA {pragma}")
        self.connection.commit()
        if revision == schema.CURRENT:
            return
        with self.begin():
            revision = schema.revision(self.connection, self.name)  # another process may have come first
            if revision is None:
                schema.create(self.connection)
            elif revision != schema.CURRENT:
                self._back_up(self._path.with_name(f"{self._path.name}.{revision}.bak"))
                schema.migrate(self.connection)

    def _back_up(self, copy: Path) -> None:
        """Copies the file, as a way back to the older release. We hold the write lock, so the copy misses nothing."""
        draft = copy.with_suffix(".part")
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(self._path)) as source, closing(sqlite3.connect(draft)) as target:
                source.backup(target)
            draft.replace(copy)
        finally:
            draft.unlink(missing_ok=True)
