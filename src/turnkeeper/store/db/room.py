"""Keeps one large file from taking the disk space that every chat needs."""

import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from turnkeeper.core.errors import NoRoom
from turnkeeper.store.db.database import Database
from turnkeeper.store.db.trouble import cause

RESERVE_BYTES = 8 * 2**20  # the space that a file must leave free for messages
COPIES = 3  # a file is kept in SQLite's log, in its main file, and in the workspace

_POSTGRES_DISK_FULL = "53100"


def require(store: Path, size: int) -> None:
    """Raises `NoRoom` unless the disk of an SQLite store can take a file of that size.

    It is not enough that the write succeeds. SQLite later copies its log to the main file, and if that fills the disk,
    nothing more can be committed.
    """
    log = store.with_name(f"{store.name}-wal")
    still_to_copy = log.stat().st_size if log.exists() else 0
    if shutil.disk_usage(store).free - still_to_copy < COPIES * size + RESERVE_BYTES:
        raise NoRoom


def has_run_out(error: BaseException) -> bool:
    """Tells whether a write failed for want of space. SQLite reports a quota or a size limit as a failed write."""
    found = cause(error)
    in_sqlite = getattr(found, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
    return in_sqlite or getattr(found, "sqlstate", None) == _POSTGRES_DISK_FULL


def reclaim(database: Database) -> None:
    """Gives back the space that a failed write took in SQLite's log, which never shrinks by itself."""
    if isinstance(driver := database.connection.connection.driver_connection, sqlite3.Connection):
        with suppress(sqlite3.Error):  # the log is used again all the same
            driver.execute("PRAGMA wal_checkpoint(TRUNCATE)")
