"""Runs operations on one thread, and commits those that arrive together as a group."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from turnkeeper.core.errors import NoRoom
from turnkeeper.store import database, room
from turnkeeper.store.database import Trouble
from turnkeeper.store.transaction import Transaction

log = logging.getLogger(__name__)
T = TypeVar("T")

GROUP = 256
RACES = 3


@dataclass(eq=False)
class _Operation:
    run: Callable[[Transaction], Any]
    done: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None
    races: int = 0
    stores_file: bool = False


class Store:
    def __init__(self, target: Path | str, executor: Executor) -> None:
        self.database, self._executor = database.connect(target), executor
        self.shared = isinstance(target, str)  # with other nodes
        self._target = target
        self._queue: deque[_Operation] = deque()
        self._committer: asyncio.Task[None] | None = None

    def submit(self, operation: Callable[[Transaction], T]) -> asyncio.Future[T]:
        """Operations run in the order submitted, and each fails alone. One that has to wait is run again."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Operation(operation, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._drain())
        return done

    def run_now(self, operation: Callable[[Transaction], T]) -> T:
        """For a command that does one thing and exits, and so would rather fail than wait."""
        tries = 0
        while True:
            try:
                with self.database.begin():
                    return self._run(operation, Transaction(self.database.connection))
            except Exception as error:
                trouble, tries = self.database.trouble(error), tries + 1
                if trouble in (Trouble.WAIT, Trouble.FATAL):
                    raise self.database.unusable(error) from error
                if trouble is None or tries > RACES:
                    raise

    def close(self) -> None:
        if self._committer:
            self._committer.cancel()
        self._executor.submit(self.database.connection.close).result()

    async def _drain(self) -> None:
        stalled = False
        while self._queue:
            group = list(islice(self._queue, GROUP))
            try:
                await asyncio.get_running_loop().run_in_executor(self._executor, self._commit, group)
            except Exception as error:
                if room.has_run_out(error) and any(operation.stores_file for operation in group):
                    await self._refuse_files(group)
                    continue
                if self.database.trouble(error) is Trouble.WAIT:
                    if not stalled:
                        cause = database.cause(error)
                        log.error("Cannot write to %s: %s. Work waits until there is room.", self.database.name, cause)
                    stalled = True
                    await asyncio.sleep(1)
                    continue
                for operation in group:
                    operation.error = self.database.unusable(error)
            if stalled:
                log.info("The store can be written again.")
                stalled = False
            for _ in group:
                _report(self._queue.popleft())

    async def _refuse_files(self, group: list[_Operation]) -> None:
        """Fails the operations that store a file, since the others may well fit without them."""
        for operation in group:
            if operation.stores_file:
                self._queue.remove(operation)
                operation.error = NoRoom()
                _report(operation)
        await asyncio.get_running_loop().run_in_executor(self._executor, room.reclaim, self.database)

    def _before_file(self, operation: _Operation, size: int) -> None:
        operation.stores_file = True
        if isinstance(self._target, Path):
            room.require(self._target, size)

    def _commit(self, group: list[_Operation]) -> None:
        """Cuts the group short at one that must wait for another node, and so lets go of the rows before it."""
        with self.database.begin() as whole:
            cursor, grouped = self.database.connection.connection.cursor(), len(group) > 1
            for index, operation in enumerate(group):
                operation.error = None
                if grouped:  # on the driver's cursor, since SQLAlchemy's savepoints cost as much as an operation
                    cursor.execute("SAVEPOINT own")
                try:
                    tx = Transaction(self.database.connection, partial(self._before_file, operation))
                    operation.result = self._run(operation.run, tx)
                except Exception as error:
                    trouble = self.database.trouble(error)
                    if trouble in (Trouble.WAIT, Trouble.FATAL):
                        raise
                    if grouped:
                        cursor.execute("ROLLBACK TO own")
                    else:
                        whole.rollback()
                    operation.error, operation.races = error, operation.races + (trouble is Trouble.RACE)
                    if trouble and operation.races <= RACES:
                        del group[index:]
                if grouped:
                    cursor.execute("RELEASE own")

    def _run(self, operation: Callable[[Transaction], T], tx: Transaction) -> T:
        result = operation(tx)
        tx.flush()
        return result


def _report(operation: _Operation) -> None:
    if operation.done.cancelled():
        return
    if operation.error:
        operation.done.set_exception(operation.error)
    else:
        operation.done.set_result(operation.result)
