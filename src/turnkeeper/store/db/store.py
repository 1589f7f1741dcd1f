"""Runs operations on one thread, and commits those that arrive together as a group.

An operation is a function of a `Transaction`. Each one in a group has a savepoint, so it fails alone, while the whole
group shares the cost of one sync. An operation that meets `Trouble` is run again, so it must have no other effects.
"""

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
from turnkeeper.store.db.transaction import Transaction, allow_any_file
from turnkeeper.store.db.trouble import Trouble, cause

log = logging.getLogger(__name__)
T = TypeVar("T")

GROUP = 256  # the most operations in one commit
RACES = 3  # how often an operation is run again because another node came first
LARGE_FILE_BYTES = 2 * 2**20


class _Postponed(Exception):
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
    """An open database, and the queue of the operations that wait for it. `executor` must have a single thread."""

    def __init__(self, target: Path | str, executor: Executor) -> None:
        self.database = database.connect(target)
        self.shared = isinstance(target, str)  # other nodes may use it too
        self._target = target
        self._executor = executor
        self._queue: deque[_Operation] = deque()
        self._committer: asyncio.Task[None] | None = None
        # A large file holds the thread for long. So they go one at a time, with a pause twice as long after each.
        self._storing_large_file: _Operation | None = None  # it stays set until that pause ends
        self._pause: asyncio.TimerHandle | None = None
        self._postponed: deque[_Operation] = deque()

    def submit(self, operation: Callable[[Transaction], T]) -> asyncio.Future[T]:
        """Queues the operation, and returns a future that has its result once that is committed.

        Operations run in the order in which they were submitted. Only one that stores a large file can be overtaken.
        """
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._enqueue(_Operation(operation, done))
        return done

    def run_now(self, operation: Callable[[Transaction], T]) -> T:
        """Runs and commits the operation on this thread. It suits a command, which would rather fail than wait."""
        failures = 0
        while True:
            try:
                with self.database.begin():
                    return self._run(operation, allow_any_file)
            except Exception as error:
                failures += 1
                trouble = self.database.trouble(error)
                if trouble in (Trouble.CONFLICT, Trouble.RACE) and failures <= RACES:
                    continue
                if trouble in (None, Trouble.RACE):  # the fault is the operation's own
                    raise
                raise self.database.unusable(error) from error

    def close(self) -> None:
        if self._committer:
            self._committer.cancel()
        if self._pause:
            self._pause.cancel()
        self._executor.submit(self.database.connection.close).result()

    # On the event loop.

    def _enqueue(self, operation: _Operation) -> None:
        self._queue.append(operation)
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        """Commits one group after another, until the queue is empty."""
        loop = asyncio.get_running_loop()
        stalled = False
        while self._queue:
            group = list(islice(self._queue, GROUP))
            began = loop.time()
            try:
                await loop.run_in_executor(self._executor, self._commit, group)
            except Exception as error:
                if room.has_run_out(error) and any(operation.stores_file for operation in group):
                    await self._refuse_files(group)
                    loop.call_soon(gc.collect)  # the error's cycles hold the whole file
                    continue
                trouble = self.database.trouble(error)
                if trouble is Trouble.CONFLICT:
                    # The commit itself gave up and was rolled back. One that wakes other nodes waits for any other
                    # such commit, and on a slow disk that can outlast a node's wait for a lock.
                    continue
                if trouble is Trouble.WAIT:
                    if not stalled:
                        name = self.database.name
                        log.error("Cannot write to %s: %s. Work waits until it can be written.", name, cause(error))
                    stalled = True
                    await asyncio.sleep(1)
                    continue
                for operation in group:
                    operation.error = self.database.unusable(error)
            if stalled:
                log.info("The store can be written again.")
                stalled = False
            took_s = loop.time() - began
            for _ in group:
                self._finish(self._queue.popleft(), took_s)

    def _finish(self, operation: _Operation, took_s: float) -> None:
        """Reports how an operation that has left the queue ended, or keeps it for later if it was postponed."""
        if operation is self._storing_large_file:
            self._pause = asyncio.get_running_loop().call_later(2 * took_s, self._end_pause)
        if not isinstance(operation.error, _Postponed):
            _report(operation)
        elif self._storing_large_file is None:  # the pause ended while it ran
            self._enqueue(operation)
        else:
            self._postponed.append(operation)

    def _end_pause(self) -> None:
        self._storing_large_file = None
        while self._postponed:
            self._enqueue(self._postponed.popleft())

    async def _refuse_files(self, group: list[_Operation]) -> None:
        """Fails the operations that store a file, since the others may well fit without them."""
        for operation in group:
            if operation.stores_file:
                self._queue.remove(operation)
                operation.error = NoRoom()
                self._finish(operation, took_s=0)
        await asyncio.get_running_loop().run_in_executor(self._executor, room.reclaim, self.database)

    # On the store's thread.

    def _commit(self, group: list[_Operation]) -> None:
        """Runs the operations in one transaction, and gives each its result or its error.

        If one must wait for another node, it and all after it are taken out of `group`, and so stay in the queue.
        Those before it are committed, which lets go of their rows.
        """
        with self.database.begin() as transaction:
            # The savepoints are made on the driver's cursor, since SQLAlchemy's cost as much as an operation.
            cursor = self.database.connection.connection.cursor()
            needs_savepoints = len(group) > 1
            for index, operation in enumerate(group):
                operation.error = None
                if needs_savepoints:
                    cursor.execute("SAVEPOINT own")
                try:
                    operation.result = self._run(operation.run, partial(self._before_file, operation))
                except Exception as error:
                    trouble = self.database.trouble(error)
                    if trouble in (Trouble.WAIT, Trouble.FATAL):
                        raise
                    if needs_savepoints:
                        cursor.execute("ROLLBACK TO own")
                    else:
                        transaction.rollback()
                    operation.error = error
                    if trouble is Trouble.RACE:
                        operation.races += 1
                    if trouble and operation.races <= RACES:
                        del group[index:]
                        return
                if needs_savepoints:
                    cursor.execute("RELEASE own")

    def _run(self, operation: Callable[[Transaction], T], before_file: Callable[[int], None]) -> T:
        tx = Transaction(self.database.connection, before_file)
        try:
            result = operation(tx)
            tx.flush()
            return result
        finally:
            tx.before_file = allow_any_file  # a transaction stays until the next collection, and its file must not

    def _before_file(self, operation: _Operation, size: int) -> None:
        """Raises `NoRoom` if a file of that size does not fit, and `_Postponed` if it is large and must wait."""
        operation.stores_file = True
        if isinstance(self._target, Path):
            room.require(self._target, size)
        if size > LARGE_FILE_BYTES:
            if self._storing_large_file not in (None, operation):
                raise _Postponed
            self._storing_large_file = operation


def _report(operation: _Operation) -> None:
    if operation.done.cancelled():
        return
    if isinstance(operation.error, NoRoom):  # its traceback would keep the file in memory until the next collection
        operation.error = NoRoom()
    if operation.error:
        operation.done.set_exception(operation.error)
    else:
        operation.done.set_result(operation.result)
