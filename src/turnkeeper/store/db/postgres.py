"""Keeps the store in PostgreSQL, which several nodes can share."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import NullPool, RootTransaction, create_engine
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import Lost, SetupError, StoreError
from turnkeeper.store.db import node_signals, schema
from turnkeeper.store.db.trouble import Trouble, cause

OLDEST_VERSION = 140_000  # the first with idle_session_timeout

_LOCK_FOR_MIGRATION = "SELECT pg_advisory_xact_lock(7001, 1)"
# Without these, a connection that the network has dropped would be waited on for a quarter of an hour.
_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}

# By SQLSTATE.
_TROUBLES = {
    "55P03": Trouble.CONFLICT,  # lock_not_available
    "40P01": Trouble.CONFLICT,  # deadlock_detected
    "40001": Trouble.CONFLICT,  # serialization_failure
    "23505": Trouble.RACE,  # unique_violation
    "53100": Trouble.WAIT,  # disk_full
    "53200": Trouble.WAIT,  # out_of_memory
    "42501": Trouble.FATAL,  # insufficient_privilege
    "42P01": Trouble.FATAL,  # undefined_table
    "42703": Trouble.FATAL,  # undefined_column
    "XX001": Trouble.FATAL,  # data_corrupted
    "XX002": Trouble.FATAL,  # index_corrupted
}
_ENDED_FOR_SILENCE = "25P03"
_NOW_A_STANDBY = "25006"
_CLASSES_OF_LOSS = ("08", "53", "57")  # connection exception, insufficient resources, operator intervention

_CHECK_URL = "Check that it is running, and the URL's address, name and password."
_FIXES: dict[Trouble | None, str] = {
    Trouble.CONFLICT: "Another program is using the same rows. Try again when that has finished.",
    Trouble.WAIT: "Free some disk space or memory on its machine, and try again.",
}


class Postgres:
    """A `Database` on a PostgreSQL server. A read-only one is not migrated, and sees the rows of a single moment."""

    def __init__(self, url: str, *, read_only: bool = False) -> None:
        given = _parse(url)
        self._parameters: dict[str, Any] = {
            "application_name": "turnkeeper",
            **_TIMEOUTS,
            **given,
            "client_encoding": "utf8",
        }
        database_name = given.get("dbname") or given.get("user", "PostgreSQL")
        self.name = f"{database_name} on {given.get('host', 'this machine')}"
        engine = create_engine("postgresql+psycopg://", creator=self._connect, poolclass=NullPool, hide_parameters=True)
        try:
            self.connection = engine.connect()
        except DBAPIError as error:
            raise self.unusable(error) from None
        self._driver: Any = self.connection.connection.driver_connection
        try:
            if read_only:
                self.connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            else:
                self._prepare()
        except BaseException as error:
            self.connection.close()
            if isinstance(error, DBAPIError):
                raise self.unusable(error) from None
            raise

    def begin(self) -> RootTransaction:
        # SQLAlchemy would connect again, without the lock that shows this node to be alive.
        if self.connection.invalidated or self._driver.closed:
            raise psycopg.OperationalError("the connection was lost")
        return self.connection.begin()

    def trouble(self, error: BaseException) -> Trouble | None:
        error = cause(error)
        if not isinstance(error, psycopg.Error):
            return None
        if error.sqlstate in _TROUBLES:
            return _TROUBLES[error.sqlstate]
        return Trouble.FATAL if _is_loss(error) else None

    def unusable(self, error: BaseException) -> StoreError:
        error = cause(error)
        reason = str(error).strip().splitlines()[0].removeprefix("connection failed: ")
        text = f"Cannot use the database {self.name}: {reason}. {_FIXES.get(self.trouble(error), _CHECK_URL)}"
        return Lost(text) if _is_loss(error) else StoreError(text)

    def check(self) -> None:
        with self.begin():
            setting = self.connection.exec_driver_sql("SHOW synchronous_commit").scalar()
        if setting == "off":
            raise SetupError(f"{self.name} has synchronous_commit off, so its crash can lose messages. Turn it on.")

    async def listen(self, heard: Callable[[str], None], ready: Callable[[], None]) -> None:
        """Listens for the other nodes' wake-ups, on a connection of its own."""
        loop = asyncio.get_running_loop()
        readable = asyncio.Event()
        try:
            with await asyncio.to_thread(self._connect, autocommit=True) as connection:
                connection.execute(f"SET idle_session_timeout = 0; LISTEN {node_signals.BELL}")
                socket = connection.fileno()
                loop.add_reader(socket, readable.set)
                ready()
                try:
                    while True:
                        await readable.wait()
                        readable.clear()
                        for notification in list(connection.notifies(timeout=0)):
                            heard(notification.payload)
                finally:
                    loop.remove_reader(socket)
        except psycopg.Error as error:
            raise self.unusable(error) from None

    def _connect(self, *, autocommit: bool = False) -> psycopg.Connection:
        return psycopg.connect(autocommit=autocommit, **self._parameters)

    def _prepare(self) -> None:
        """Checks the server, and creates or migrates the schema."""
        with self.begin():
            version, encoding = self.connection.exec_driver_sql(
                "SELECT current_setting('server_version_num')::int, current_setting('server_encoding')"
            ).one()
            if version < OLDEST_VERSION or encoding != "UTF8":
                raise SetupError(f"The database {self.name} must be PostgreSQL 14 or newer, in the encoding UTF8.")
            self.connection.exec_driver_sql(_LOCK_FOR_MIGRATION)  # so that nodes that start together migrate once
            revision = schema.revision(self.connection, self.name)
            if revision is None:
                schema.create(self.connection)
            elif revision != schema.CURRENT:
                if node_signals.any_alive(self.connection):
                    raise SetupError(f"The database {self.name} must be migrated. Stop the older nodes first.")
                schema.migrate(self.connection)


def _is_loss(error: BaseException) -> bool:
    """Returns whether the connection is gone, or leads to a server that no longer takes writes."""
    state = getattr(error, "sqlstate", None)
    if state in (_ENDED_FOR_SILENCE, _NOW_A_STANDBY):
        return True
    # An error without a state never reached the server.
    return isinstance(error, psycopg.OperationalError) and (not state or state.startswith(_CLASSES_OF_LOSS))


def _parse(url: str) -> dict[str, Any]:
    """Returns the URL's connection parameters, or raises an error that cannot hold its password.

    The library's own error may quote the password. So may a host or a name that has swallowed a part of it.
    """
    with suppress(psycopg.Error):
        given = conninfo_to_dict(url.replace("+psycopg://", "://", 1))
        if not any("@" in str(given.get(part)) for part in ("host", "port", "dbname")):
            return given
    raise SetupError(
        "The PostgreSQL URL cannot be read. Write postgresql://user:password@host/database, "
        "with any @ / % or ? in the password percent-encoded."
    )
