"""The store in PostgreSQL, which several nodes can share."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import NullPool, RootTransaction, create_engine
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.errors import Lost, SetupError, StoreError
from turnkeeper.store.db import tables
from turnkeeper.store.db.database import REVISIONS, Trouble, cause, create, migrate, revision
from turnkeeper.store.queries import nodes

OLDEST = 140_000  # the first with idle_session_timeout

_MIGRATING = "SELECT pg_advisory_xact_lock(7001, 1)"
# Without these, a connection that the network has dropped would be waited on for a quarter of an hour.
_WATCHFUL = {"connect_timeout": 10, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
_TROUBLES = {
    **dict.fromkeys(("55P03", "40P01", "40001"), Trouble.CONFLICT),
    "23505": Trouble.RACE,
    **dict.fromkeys(("53100", "53200"), Trouble.WAIT),
    **dict.fromkeys(("42501", "42P01", "42703", "XX001", "XX002"), Trouble.FATAL),
}

_FIXES: dict[Trouble | None, str] = {
    Trouble.CONFLICT: "Another program is using the same rows. Try again when that has finished.",
    Trouble.WAIT: "Free some disk space or memory on its machine, and try again.",
}

for _index in tables.PARTIAL:
    _index.dialect_kwargs["postgresql_where"] = _index.dialect_kwargs["sqlite_where"]


class Postgres:
    def __init__(self, url: str) -> None:
        given = _parsed(url)
        self._parameters: dict[str, Any] = {
            "application_name": "turnkeeper",
            **_WATCHFUL,
            **given,
            "client_encoding": "utf8",
        }
        host = given.get("host", "this machine")
        self.name = f"{given.get('dbname') or given.get('user', 'PostgreSQL')} on {host}"
        engine = create_engine("postgresql+psycopg://", creator=self._connect, poolclass=NullPool, hide_parameters=True)
        try:
            self.connection = engine.connect()
        except DBAPIError as error:
            raise self.unusable(error) from None
        self._driver: Any = self.connection.connection.driver_connection
        try:
            self._prepare()
        except BaseException as error:
            self.connection.close()
            if isinstance(error, DBAPIError):
                raise self.unusable(error) from None
            raise

    def begin(self) -> RootTransaction:
        if (
            self.connection.invalidated or self._driver.closed
        ):  # SQLAlchemy would connect again, without the lock that shows us alive
            raise psycopg.OperationalError("the connection was lost")
        return self.connection.begin()

    def trouble(self, error: BaseException) -> Trouble | None:
        if not isinstance(error := cause(error), psycopg.Error):
            return None
        return _TROUBLES.get(error.sqlstate or "") or (Trouble.FATAL if self._is_loss(error) else None)

    def unusable(self, error: BaseException) -> StoreError:
        error = cause(error)
        words = str(error).strip().splitlines()[0].removeprefix("connection failed: ")
        fix = _FIXES.get(self.trouble(error), "Check that it is running, and the URL's address, name and password.")
        return (Lost if self._is_loss(error) else StoreError)(f"Cannot use the database {self.name}: {words}. {fix}")

    def check(self) -> None:
        with self.begin():
            synced = self.connection.exec_driver_sql("SHOW synchronous_commit").scalar() != "off"
        if not synced:
            raise SetupError(f"{self.name} has synchronous_commit off, so its crash can lose messages. Turn it on.")

    async def listen(self, heard: Callable[[str], None], ready: Callable[[], None]) -> None:
        """For the other nodes' wake-ups, on a connection of its own."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        try:
            with await asyncio.to_thread(self._connect, autocommit=True) as connection:
                connection.execute(f"SET idle_session_timeout = 0; LISTEN {nodes.BELL}")
                loop.add_reader(socket := connection.fileno(), readable.set)
                ready()
                try:
                    while await readable.wait():
                        readable.clear()
                        for notice in list(connection.notifies(timeout=0)):
                            heard(notice.payload)
                finally:
                    loop.remove_reader(socket)
        except psycopg.Error as error:
            raise self.unusable(error) from None

    def _connect(self, *, autocommit: bool = False) -> psycopg.Connection:
        return psycopg.connect(autocommit=autocommit, **self._parameters)

    def _is_loss(self, error: BaseException) -> bool:
        """Also a session that the server ended for its silence, and a primary that has become a standby."""
        state = getattr(error, "sqlstate", None) or ""
        return state in ("25P03", "25006") or (
            isinstance(error, psycopg.OperationalError) and state[:2] in ("", "08", "57", "53")
        )

    def _prepare(self) -> None:
        run = self.connection.exec_driver_sql
        with self.begin():
            version, encoding = run(
                "SELECT current_setting('server_version_num')::int, current_setting('server_encoding')"
            ).one()
            if version < OLDEST or encoding != "UTF8":
                raise SetupError(f"The database {self.name} must be PostgreSQL 14 or newer, in the encoding UTF8.")
            run(_MIGRATING)  # nodes that start together migrate once
            found = revision(self.connection, self.name)
            if found is None:
                create(self.connection)
            elif found != REVISIONS[-1]:
                if nodes.any_alive(self.connection):
                    raise SetupError(f"The database {self.name} must be migrated. Stop the older nodes first.")
                migrate(self.connection)


def _parsed(url: str) -> dict[str, Any]:
    """The library's own words may quote the password, and so may a host or a name that has swallowed part of it."""
    with suppress(psycopg.Error):
        given = conninfo_to_dict(url.replace("+psycopg://", "://", 1))
        if "@" not in f"{given.get('host')}{given.get('port')}{given.get('dbname')}":
            return given
    raise SetupError(
        "The PostgreSQL URL cannot be read. Write postgresql://user:password@host/database, "
        "with any @ / % or ? in the password percent-encoded."
    )
