"""An event loop with no I/O, on which a node can be frozen between any two callbacks."""

import asyncio
import heapq
from contextvars import Context, ContextVar

from tests.support.loop import EPOCH

LIFE = ContextVar("life", default=None)  # the node that a callback belongs to


class Loop(asyncio.BaseEventLoop):
    """A killed node is one that stays frozen: as under SIGKILL, none of its clean-up runs."""

    def __init__(self, random):
        super().__init__()
        self._random, self._now = random, 0.0
        self._futures = []  # all are kept, so that the garbage collector has no say in `unretrieved`

    def create_future(self):
        self._futures.append(future := super().create_future())
        return future

    def create_task(self, coro, **options):
        self._futures.append(task := super().create_task(coro, **options))
        return task

    def unretrieved(self):
        """Returns the tasks and futures that have failed, and whose exception nobody has asked for."""
        return [future for future in self._futures if future._log_traceback]

    def time(self):
        return self._now

    def run_in_executor(self, executor, func, *args):
        done = self.create_future()

        def work():
            try:
                result, report = func(*args), done.set_result
            except Exception as error:
                result, report = error, done.set_exception
            self.call_later(0.001, lambda: done.cancelled() or report(result))

        self.call_later(self._random.choice((0.001, 0.002, 0.005, 0.02)), work)
        return done

    def thaw(self, life):
        self._ready.extend(life.frozen or ())
        life.frozen = None

    def _write_to_self(self):
        """There is no other thread to wake it from."""

    def _run_once(self):
        while not self._ready:
            timer = heapq.heappop(self._scheduled)
            timer._scheduled = False
            if not timer.cancelled():
                self._now = max(self._now, timer.when())
                self._ready.append(timer)
        handle = self._ready.popleft()
        if handle.cancelled():
            return
        if (life := handle._context.get(LIFE)) and life.frozen is not None:
            life.frozen.append(handle)
        else:
            handle._run()


def now():
    return EPOCH + asyncio.get_running_loop().time()


def outside(work):
    """A task that goes on whatever becomes of the node that began it."""
    return asyncio.get_running_loop().create_task(work, context=Context())


def later(seconds, callback, *args):
    asyncio.get_running_loop().call_later(seconds, callback, *args, context=Context())
