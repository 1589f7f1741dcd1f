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
        self.programs = {}  # by its path, what starts a program as a task, since no real process can keep our time
        super().__init__(self._virtual)

    def time(self):
        return self._virtual.elapsed

    def run_in_executor(self, executor, func, *args):
        if executor:
            return super().run_in_executor(executor, func, *args)
        return asyncio.ensure_future(asyncio.sleep(self.thread_s, func(*args)))

    async def subprocess_exec(self, protocol_factory, *command, **more):
        for at, word in enumerate(command, 1):
            if start := self.programs.get(word):
                protocol = protocol_factory()
                return start(protocol, command[at:], **more), protocol
        # A real process would outlive the test, whose waits take no time, and write to a folder that is being removed.
        raise AssertionError(f"a test that starts {command[0]} must be marked real_time")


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
        if not args:  # closing the store
            closed = Future()
            closed.set_result(fn())
            return closed
        loop = asyncio.get_running_loop()
        report = loop.create_future()  # `run_in_executor` takes it as it is, which spares the hand-over from a thread
        if not self.dead:
            loop.call_later(0.002, self._commit, report, fn, args)
        return report

    def _commit(self, report, fn, args):
        """Commits even if the caller has been cancelled, as a thread would."""
        if self.dead:
            return
        try:
            fn(*args)
        except Exception as error:
            if not report.cancelled():
                report.set_exception(error)
            return
        self._after_commit()
        if not self.dead and not report.cancelled():
            report.set_result(None)
