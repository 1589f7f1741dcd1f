"""Runs operations on one thread, and commits those that arrive together as a group."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from turnkeeper.store import database
from turnkeeper.store.transaction import Transaction

log = logging.getLogger(__name__)
T = TypeVar("T")

GROUP = 256


@dataclass
class _Operation:
    run: Callable[[Transaction], Any]
    done: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Store:
    def __init__(self, path: Path, executor: Executor) -> None:
        self._path, self._executor = path, executor
        self._connection = database.connect(path)
        self._queue: deque[_Operation] = deque()
        self._committer: asyncio.Task[None] | None = None

    def submit(self, operation: Callable[[Transaction], T]) -> asyncio.Future[T]:
        """Operations run in the order submitted, and each fails alone. On a full disk they wait, and run again."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Operation(operation, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._drain())
        return done

    def run_now(self, operation: Callable[[Transaction], T]) -> T:
        """For a command that does one thing and exits, and so would rather fail than wait."""
        try:
            with database.begin(self._connection):
                return self._run(operation)
        except Exception as error:
            if database.will_pass(error) or database.is_damage(error):
                raise database.unusable(self._path, error) from error
            raise

    def check(self) -> None:
        """Reads the whole file, but takes no lock that would hold up a `serve`."""
        database.check(self._connection, self._path)

    def close(self) -> None:
        if self._committer:
            self._committer.cancel()
        self._executor.submit(self._connection.close).result()

    async def _drain(self) -> None:
        stalled = False
        while self._queue:
            group = list(islice(self._queue, GROUP))
            try:
                await asyncio.get_running_loop().run_in_executor(self._executor, self._commit, group)
            except Exception as error:
                if database.will_pass(error):
                    if not stalled:
                        cause = database.cause(error)
                        log.error("Cannot write to %s: %s. Work waits until there is room.", self._path, cause)
                    stalled = True
                    await asyncio.sleep(1)
                    continue
                for operation in group:
                    operation.error = database.unusable(self._path, error)
            if stalled:
                log.info("The store can be written again.")
                stalled = False
            for _ in group:
                _report(self._queue.popleft())

    def _commit(self, group: list[_Operation]) -> None:
        with database.begin(self._connection) as whole:
            for operation in group:
                operation.error = None
                # Not a context manager: a full disk has already rolled back, and releasing would hide the cause.
                own = self._connection.begin_nested() if len(group) > 1 else None
                try:
                    operation.result = self._run(operation.run)
                except Exception as error:
                    if database.will_pass(error) or database.is_damage(error):
                        raise
                    operation.error = error
                    (own or whole).rollback()
                else:
                    if own:
                        own.commit()

    def _run(self, operation: Callable[[Transaction], T]) -> T:
        tx = Transaction(self._connection)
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
