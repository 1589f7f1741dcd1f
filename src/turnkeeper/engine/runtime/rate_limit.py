"""Keeps sends within a platform's flood limits, for each chat and for the account as a whole."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from turnkeeper.core.channel import Address, Channel, Rate

_UNLIMITED = Rate(2, 0)


@dataclass
class _Window:
    """The latest sends under one rate."""

    rate: Rate
    sent: deque[float] = field(default_factory=deque)  # the latest `rate.count`, some perhaps still to come
    paused_until: float = 0

    def opens(self, reserve: int = 0) -> float:
        """Returns when there is room for one more, with that many places left over."""
        room = max(self.rate.count - reserve, 1)
        return max(self.paused_until, self.sent[-room] + self.rate.seconds if len(self.sent) >= room else 0)

    def spend(self, at: float) -> None:
        self.sent.append(at)
        while len(self.sent) > self.rate.count:
            self.sent.popleft()


class RateLimiter:
    def __init__(self, sharers: Callable[[Channel], int]) -> None:
        self._sharers = sharers  # the nodes that send for an account; each takes an equal part of its rates
        self._windows: dict[tuple[str, ...], _Window] = {}

    def delay(self, channel: Channel, address: Address) -> float:
        """Returns the seconds until this chat may be sent a reply."""
        return self._chat(channel, address).opens() - _now()

    async def take(self, channel: Channel, address: Address) -> None:
        """Waits for a place among the account's replies, first come first served."""
        account = self._account(channel)
        at = max(account.opens(), _now())
        account.spend(at)
        self._chat(channel, address).spend(at)
        if at > _now():
            await asyncio.sleep(at - _now())

    async def leave(self, channel: Channel) -> None:
        """Waits, just before a send, until the account has room.

        Replies that a slow commit has held past their places would otherwise leave in a bunch.
        """
        left = self._left(channel)
        while (wait := left.opens() - _now()) > 0:
            await asyncio.sleep(max(wait, 0.001))
        left.spend(_now())

    def take_spare(self, channel: Channel, address: Address, *, posts: bool) -> bool:
        """Takes a place for an indicator, if replies can do without it.

        Returns whether it did. One that `posts` also counts against its chat.
        """
        account, chat = self._account(channel), self._chat(channel, address)
        indicators, left = self._shared(channel, "hint_rate"), self._left(channel)
        if not posts and getattr(channel, "counts_hints_apart", False):
            if spare := indicators.opens() <= _now():
                indicators.spend(_now())
            return spare
        chat_opens = chat.opens(reserve=1) if posts else chat.paused_until
        if max(account.opens(reserve=account.rate.count // 2), chat_opens, indicators.opens(), left.opens()) > _now():
            return False
        for window in (account, indicators, left):
            window.spend(_now())
        if posts:
            chat.spend(_now())
        return True

    def take_preview(self, channel: Channel) -> bool:
        """Takes a place for a preview or a progress line, and returns whether there was one.

        Once it is queued, it stands in line with the replies.
        """
        account = self._account(channel)
        quarter = Rate(max(account.rate.count // 4, 1), account.rate.seconds)
        previews = self._window((channel.name, channel.account, "previews"), quarter)
        if spare := max(account.opens(reserve=account.rate.count // 3), previews.opens()) <= _now():
            previews.spend(_now())
        return spare

    def pause(self, channel: Channel, address: Address, seconds: float) -> None:
        self._chat(channel, address).paused_until = _now() + seconds

    def forget_idle(self) -> None:
        now = _now()
        self._windows = {key: w for key, w in self._windows.items() if w.opens(reserve=w.rate.count) > now}

    def _account(self, channel: Channel) -> _Window:
        return self._shared(channel, "account_rate")

    def _left(self, channel: Channel) -> _Window:
        """Returns the window of the times at which the account's sends really left, whatever places they had."""
        return self._window((channel.name, channel.account, "left"), self._account(channel).rate)

    def _shared(self, channel: Channel, name: str) -> _Window:
        whole: Rate = getattr(channel, name, _UNLIMITED)
        window, sharers = self._window((channel.name, channel.account, name), whole), self._sharers(channel)
        count = max(whole.count // sharers, 1)
        window.rate = Rate(count, whole.seconds * max(count * sharers / whole.count, 1))
        return window

    def _chat(self, channel: Channel, address: Address) -> _Window:
        key = channel.name, channel.account, address.chat, ""
        rate: Rate = channel.chat_rate(address) if hasattr(channel, "chat_rate") else _UNLIMITED
        return self._window((*key, address.thread) if address.thread and rate.each_thread else key, rate)

    def _window(self, key: tuple[str, ...], rate: Rate) -> _Window:
        return self._windows.get(key) or self._windows.setdefault(key, _Window(rate))


def _now() -> float:
    return asyncio.get_running_loop().time()
