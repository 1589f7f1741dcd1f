"""An event loop on virtual time. Sockets are real, but waiting costs nothing."""

import asyncio
import selectors
import time
from concurrent.futures import Executor, Future

EPOCH = 1_800_000_000.0


class _Selector(selectors.DefaultSelector):
    elapsed = 0.0

    def select(self, timeout=None):
        ready = super().select(0)
        if not ready:
            assert timeout is not None, "every task is waiting, and nothing will wake one"
            self.elapsed += timeout
        return ready


class VirtualLoop(asyncio.SelectorEventLoop):
    """Threads run at once, and report `thread_s` later: a tool's effect comes before its result."""

    thread_s = 0.0

    def __init__(self):
        self._virtual = _Selector()
        super().__init__(self._virtual)

    def time(self):
        return self._virtual.elapsed

    def run_in_executor(self, executor, func, *args):
        if executor:
            return super().run_in_executor(executor, func, *args)
        return asyncio.ensure_future(asyncio.sleep(self.thread_s, func(*args)))


def is_virtual():
    return isinstance(asyncio.get_running_loop(), VirtualLoop)


def now():
    return EPOCH + asyncio.get_running_loop().time() if is_virtual() else time.time()


class StoreThread(Executor):
    """Each commit takes a few milliseconds, so that things can happen between two. A dead one never reports."""

    def __init__(self, after_commit=lambda: None):
        self.dead = False
        self._after_commit = after_commit

    def submit(self, fn, /, *args):
        future = Future()
        future.set_running_or_notify_cancel()
        if not args:  # closing the store
            future.set_result(fn())
        elif not self.dead:
            asyncio.get_running_loop().call_later(0.002, self._commit, future, fn, args)
        return future

    def _commit(self, future, fn, args):
        if self.dead:
            return
        try:
            fn(*args)
        except Exception as error:
            future.set_exception(error)
            return
        self._after_commit()
        if not self.dead:
            future.set_result(None)
