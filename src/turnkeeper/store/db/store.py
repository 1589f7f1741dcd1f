"""Runs operations on one thread, and commits those that arrive together as a group."""

import asyncio
import gc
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
from turnkeeper.store.db import database, room
from turnkeeper.store.db.database import Trouble
from turnkeeper.store.db.transaction import Transaction

log = logging.getLogger(__name__)
T = TypeVar("T")

GROUP = 256
RACES = 3
LARGE_FILE_BYTES = 2 * 2**20


class _NotYet(Exception):
    """The operation stores a large file, and must wait for its turn."""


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
        # A large file holds the thread for long. So they go one at a time, with a pause twice as long after each.
        self._large: _Operation | None = None
        self._pause: asyncio.TimerHandle | None = None
        self._postponed: deque[_Operation] = deque()

    def submit(self, operation: Callable[[Transaction], T]) -> asyncio.Future[T]:
        """Operations run in the order submitted, and each fails alone. One that has to wait is run again.

        Only one that stores a large file can be overtaken.
        """
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._enqueue(_Operation(operation, done))
        return done

    def run_now(self, operation: Callable[[Transaction], T]) -> T:
        """For a command that does one thing and exits, and so would rather fail than wait."""
        tries = 0
        while True:
            try:
                with self.database.begin():
                    return self._run(operation, _any_file)
            except Exception as error:
                trouble, tries = self.database.trouble(error), tries + 1
                if trouble in (Trouble.WAIT, Trouble.FATAL) or (trouble is Trouble.CONFLICT and tries > RACES):
                    raise self.database.unusable(error) from error
                if trouble is None or tries > RACES:
                    raise

    def close(self) -> None:
        if self._committer:
            self._committer.cancel()
        if self._pause:
            self._pause.cancel()
        self._executor.submit(self.database.connection.close).result()

    def _enqueue(self, operation: _Operation) -> None:
        self._queue.append(operation)
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        stalled = False
        while self._queue:
            group, began = list(islice(self._queue, GROUP)), asyncio.get_running_loop().time()
            try:
                await asyncio.get_running_loop().run_in_executor(self._executor, self._commit, group)
            except Exception as error:
                if room.has_run_out(error) and any(operation.stores_file for operation in group):
                    await self._refuse_files(group)
                    asyncio.get_running_loop().call_soon(gc.collect)  # the error's cycles hold the whole file
                    continue
                if self.database.trouble(error) is Trouble.WAIT:
                    if not stalled:
                        cause = database.cause(error)
                        log.error(
                            "Cannot write to %s: %s. Work waits until it can be written.", self.database.name, cause
                        )
                    stalled = True
                    await asyncio.sleep(1)
                    continue
                for operation in group:
                    operation.error = self.database.unusable(error)
            if stalled:
                log.info("The store can be written again.")
                stalled = False
            took = asyncio.get_running_loop().time() - began
            for _ in group:
                self._finish(self._queue.popleft(), took)

    def _finish(self, operation: _Operation, took: float) -> None:
        if operation is self._large:
            self._pause = asyncio.get_running_loop().call_later(2 * took, self._end_pause)
        if isinstance(operation.error, _NotYet):
            self._postponed.append(operation)
            if self._large is None:  # the pause ended while it ran
                self._enqueue(self._postponed.pop())
        else:
            _report(operation)

    def _end_pause(self) -> None:
        self._large = None
        while self._postponed:
            self._enqueue(self._postponed.popleft())

    async def _refuse_files(self, group: list[_Operation]) -> None:
        """Fails the operations that store a file, since the others may well fit without them."""
        for operation in group:
            if operation.stores_file:
                self._queue.remove(operation)
                operation.error = NoRoom()
                self._finish(operation, 0)
        await asyncio.get_running_loop().run_in_executor(self._executor, room.reclaim, self.database)

    def _before_file(self, operation: _Operation, size: int) -> None:
        operation.stores_file = True
        if isinstance(self._target, Path):
            room.require(self._target, size)
        if size > LARGE_FILE_BYTES:
            if self._large not in (None, operation):
                raise _NotYet
            self._large = operation

    def _commit(self, group: list[_Operation]) -> None:
        """Cuts the group short at one that must wait for another node, and so lets go of the rows before it."""
        with self.database.begin() as whole:
            cursor, grouped = self.database.connection.connection.cursor(), len(group) > 1
            for index, operation in enumerate(group):
                operation.error = None
                if grouped:  # on the driver's cursor, since SQLAlchemy's savepoints cost as much as an operation
                    cursor.execute("SAVEPOINT own")
                try:
                    operation.result = self._run(operation.run, partial(self._before_file, operation))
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

    def _run(self, operation: Callable[[Transaction], T], before_file: Callable[[int], None]) -> T:
        tx = Transaction(self.database.connection, before_file)
        try:
            result = operation(tx)
            tx.flush()
            return result
        finally:
            tx.before_file = _any_file  # a transaction stays until the next collection, and its file must not


def _any_file(size: int) -> None:
    """Lets a file be stored, whatever its size."""


def _report(operation: _Operation) -> None:
    if operation.done.cancelled():
        return
    if isinstance(operation.error, NoRoom):  # its traceback would keep the file in memory until the next collection
        operation.error = NoRoom()
    if operation.error:
        operation.done.set_exception(operation.error)
    else:
        operation.done.set_result(operation.result)
