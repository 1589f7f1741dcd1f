"""Decides how long a model may keep us waiting.

A model that sends nothing is given up after the silence limit. One that shows that it is thinking, but writes nothing,
gets the longer thinking limit. Both count from the last thing that it wrote, so a slow answer is never cut.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from turnkeeper.core.failure import Failed, Failure, Kind

# What Anthropic, OpenAI and OpenRouter send while a model works. A bare comment is no such sign, since proxies
# send those whether or not anything is behind them.
_WORKING = re.compile(rb'event: ?(ping|keepalive)|"type": ?"(ping|keepalive)"|: OPENROUTER PROCESSING')
# The Responses API announces the start of reasoning, and may then be silent until its end.
_REASONING_BEGUN = re.compile(rb'"response\.output_item\.added".{0,200}?"type": ?"reasoning"')
_SIGN_BYTES = 256  # no sign is longer


@dataclass(frozen=True)
class Timeouts:
    silence_s: float
    thinking_s: float = 0  # never less than the silence limit, in effect


class Patience:
    """The deadline of one request."""

    def __init__(self, timeouts: Timeouts, timeout: asyncio.Timeout) -> None:
        self._silence_s = timeouts.silence_s
        self._thinking_s = max(timeouts.silence_s, timeouts.thinking_s)
        self._timeout = timeout
        self._now = asyncio.get_running_loop().time
        self._wrote_at = self._now()
        self._begun = self._thinking = False
        self._tail = b""  # of the bytes so far, in which a sign may have begun

    def wrote(self) -> None:
        """Notes that the model wrote something: text, reasoning or a part of a call."""
        self._wrote_at = self._now()
        self._begun = True
        self._thinking = False
        self._wait_until(self._wrote_at + self._silence_s)

    def thinking(self) -> None:
        """Notes that the model has begun to think, and that it may be silent until it has finished."""
        self._begun = self._thinking = True
        self._wait_until(self._wrote_at + self._thinking_s)

    def received(self, data: bytes) -> None:
        """Looks in the response's raw bytes for signs that the model is thinking."""
        known, data = len(self._tail), self._tail + data
        self._tail = data[-_SIGN_BYTES:]

        def has_new(sign: re.Pattern[bytes]) -> bool:
            return any(found.end() > known for found in sign.finditer(data))

        if has_new(_REASONING_BEGUN):
            self.thinking()
        elif not self._thinking and has_new(_WORKING):
            if self._now() + self._silence_s < self._wrote_at + self._thinking_s:
                self._begun = True
                self._wait_until(self._now() + self._silence_s)
            else:
                self.thinking()

    @property
    def cause(self) -> str:
        if self._thinking:
            return f"it thought for {self._thinking_s:g} s without writing anything"
        if self._begun:
            return f"the stream stalled for {self._silence_s:g} s"
        return f"no response within {self._silence_s:g} s"

    def _wait_until(self, deadline: float) -> None:
        if not self._timeout.expired():
            self._timeout.reschedule(deadline)


@asynccontextmanager
async def patiently(timeouts: Timeouts) -> AsyncIterator[Patience]:
    """Cancels its body when patience runs out, and raises `Failed`."""
    timeout = asyncio.timeout(timeouts.silence_s)
    patience = Patience(timeouts, timeout)
    try:
        async with timeout:
            yield patience
    except TimeoutError as error:
        raise Failed(Failure(Kind.TRANSIENT, patience.cause)) from error
