"""An event loop on virtual time. Sockets are real, but waiting costs nothing."""

import asyncio
import selectors
import threading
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
        self._own_thread = threading.get_ident()
        self.programs = {}  # by its path, what starts a program as a task, since no real process can keep our time
        super().__init__(self._virtual)

    def time(self):
        return self._virtual.elapsed

    def run_in_executor(self, executor, func, *args):
        if executor:
            return super().run_in_executor(executor, func, *args)
        return asyncio.ensure_future(asyncio.sleep(self.thread_s, func(*args)))

    def call_soon_threadsafe(self, callback, *args, context=None):
        """Spares each commit's report the system calls that wake a loop from another thread."""
        if threading.get_ident() == self._own_thread:
            return self.call_soon(callback, *args, context=context)
        return super().call_soon_threadsafe(callback, *args, context=context)

    async def subprocess_exec(self, protocol_factory, *command, **more):
        for at, word in enumerate(command, 1):
            if start := self.programs.get(word):
                protocol = protocol_factory()
                return start(protocol, command[at:], **more), protocol
        return await super().subprocess_exec(protocol_factory, *command, **more)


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
