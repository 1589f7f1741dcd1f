"""The store as one SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, NullPool, RootTransaction, create_engine
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import StoreError
from turnkeeper.store.db.database import REVISIONS, Trouble, cause, create, migrate, revision

_TROUBLES = {
    **dict.fromkeys(
        (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN), Trouble.WAIT
    ),
    **dict.fromkeys((sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY), Trouble.FATAL),
}

_CHECK_ACCESS = "Check its permissions and the free space."
_RESTORE = "It is damaged: restore a backup, or move it away to start afresh."
_FIXES = {
    **dict.fromkeys(
        (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED),
        "Another program is writing to it, and nothing is damaged. Try again when that has finished.",
    ),
    sqlite3.SQLITE_FULL: "Free some space on its disk, and try again.",
    **dict.fromkeys((sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB), _RESTORE),
}


def _code(error: BaseException) -> int:
    """Returns SQLite's primary result code, or 0 for an error that is not SQLite's."""
    return getattr(cause(error), "sqlite_errorcode", 0) & 0xFF


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path)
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
        """Taking the write lock up front is how SQLite locks a conversation's row."""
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
        """Reads the whole file, but takes no lock that would hold up a `serve`."""
        try:
            with self.connection.begin():
                finding = self.connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        except DBAPIError as error:
            raise self.unusable(error) from error
        if finding != "ok":
            raise StoreError(f"Cannot use the store {self.name}: {finding}. {_RESTORE}")

    def _prepare(self) -> None:
        found = revision(self.connection, self.name)  # before anything that writes, the journal mode included
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            self.connection.exec_driver_sql(f"PRAGMA {pragma}")
        self.connection.commit()
        if found != REVISIONS[-1]:
            with self.begin():
                if (found := revision(self.connection, self.name)) is None:
                    create(self.connection)
                elif found != REVISIONS[-1]:
                    self._back_up(self._path.with_name(f"{self._path.name}.{found}.bak"))
                    migrate(self.connection)

    def _back_up(self, copy: Path) -> None:
        """The way back to the older release. We hold the write lock, so it misses nothing."""
        draft = copy.with_suffix(".part")
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(self._path)) as source, closing(sqlite3.connect(draft)) as target:
                source.backup(target)
            draft.replace(copy)
        finally:
            draft.unlink(missing_ok=True)
