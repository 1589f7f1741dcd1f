"""Keeps sends within a platform's flood limits, for each chat and for the account as a whole.

Replies wait in line for their places. Indicators and previews get only what the replies can spare. `rate_windows` says
why the platform never counts more than its rate.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from enum import Enum, auto

from turnkeeper.core.channel import Address, Channel, Rate
from turnkeeper.core.channel_abilities import CountsHintsApart
from turnkeeper.engine.runtime.rate_windows import Ticket, Window, now

LOOK_FOR_ROOM_S = 0.25

_UNLIMITED = Rate(2, 0)


class Extra(Enum):
    """What is shown only if the replies leave room for it."""

    RECEIPT = auto()
    TYPING = auto()
    EDIT = auto()  # an interim one
    PREVIEW = auto()  # a new one, or a new progress line


class OwnRate(Enum):
    """A rate that only one kind of call counts against. Each value is its name in `LimitsEdits` or `LimitsUploads`."""

    EDIT = "edit_rate"
    DELETE = "delete_rate"
    UPLOAD = "upload_rate"


class RateLimiter:
    def __init__(self, sharers: Callable[[Channel], int]) -> None:
        self._sharers = sharers  # the nodes that send for an account; each takes an equal part of its rates
        self._windows: dict[tuple[str, ...], Window] = {}
        self._extras_lines: defaultdict[tuple[str, str, Extra], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._extras_waiting: Counter[tuple[str, str, Extra]] = Counter()

    def queue(
        self, channel: Channel, address: Address, on_ready: Callable[[], object], own_rate: OwnRate | None = None
    ) -> Ticket:
        """Puts a reply in line, first for its chat and then for the account.

        It waits for a rate of its own before those, so that it holds up no new post of another thread meanwhile.
        """
        own = self._own(channel, own_rate)
        return Ticket([*own, self._chat(channel, address), self._account(channel)], on_ready, len(own))

    def extend(self, ticket: Ticket, channel: Channel, own_rate: OwnRate | None) -> bool:
        """Has a ready ticket count against that rate too. Returns False if it would have to wait for that."""
        return all(ticket.take_too(window) for window in self._own(channel, own_rate))

    @asynccontextmanager
    async def room_for(self, channel: Channel, extra: Extra) -> AsyncIterator[None]:
        """Waits until the account has room for such an extra. The block should take it, and holds up the next in line.

        Only the first in line looks for room, so the others cost nothing, however many they are.
        """
        if not getattr(channel, "account_rate", None):
            yield
            return
        line = channel.name, channel.account, extra
        self._extras_waiting[line] += 1
        try:
            async with self._extras_lines[line]:
                while not self._has_room(channel, extra):
                    await asyncio.sleep(LOOK_FOR_ROOM_S)
                yield
        finally:
            self._extras_waiting[line] -= 1

    def take_spare(self, channel: Channel, address: Address, extra: Extra) -> Ticket | None:
        """Returns a ready ticket for a receipt, typing or an edit, if replies can do without its places."""
        windows = [self._hints(channel)]
        if not _counts_apart(channel, extra):
            windows.append(self._account(channel))
            chat = self._chat(channel, address)
            if chat.paused_until > now() or (extra is Extra.EDIT and not chat.has_room(reserve=1)):
                return None
            if extra is Extra.EDIT:
                windows += [chat, *self._own(channel, OwnRate.EDIT)]
        return Ticket(windows) if self._has_room(channel, extra) else None

    def take_preview(self, channel: Channel) -> bool:
        """Returns whether a preview or a progress line may be queued, and counts it if so.

        Once it is queued, it stands in line with the replies.
        """
        if spare := self._has_room(channel, Extra.PREVIEW):
            self._previews(channel).count_call(now())
        return spare

    def count_earlier(self, channel: Channel, address: Address, age_s: float) -> None:
        """Counts a send that another process made so long ago."""
        for window in (self._chat(channel, address), self._account(channel)):
            window.count_call(now() - age_s)

    def pause(self, channel: Channel, address: Address, seconds: float) -> None:
        self._chat(channel, address).paused_until = now() + seconds

    def forget_idle(self) -> None:
        self._windows = {key: window for key, window in self._windows.items() if not window.is_idle}

    def _has_room(self, channel: Channel, extra: Extra) -> bool:
        account = self._account(channel)
        if extra is Extra.PREVIEW:
            return account.has_room(reserve=account.rate().count // 3) and self._previews(channel).has_room()
        # A receipt says what became of a message, so a crowd that is shown typing must not keep it waiting.
        is_outranked = extra is not Extra.RECEIPT and self._extras_waiting[channel.name, channel.account, Extra.RECEIPT]
        if is_outranked or not self._hints(channel).has_room():
            return False
        if extra is Extra.EDIT and not all(edits.has_room() for edits in self._own(channel, OwnRate.EDIT)):
            return False
        return _counts_apart(channel, extra) or account.has_room(reserve=account.rate().count // 2)

    def _account(self, channel: Channel) -> Window:
        return self._window((channel.name, channel.account, "all"), lambda: self._share(channel, "account_rate"))

    def _hints(self, channel: Channel) -> Window:
        return self._window((channel.name, channel.account, "hints"), lambda: self._share(channel, "hint_rate"))

    def _own(self, channel: Channel, rate: OwnRate | None) -> list[Window]:
        """Returns the window for that rate, if the platform has one."""
        if not (rate and getattr(channel, rate.value, None)):
            return []
        return [self._window((channel.name, channel.account, rate.value), lambda: self._share(channel, rate.value))]

    def _previews(self, channel: Channel) -> Window:
        def quarter() -> Rate:
            share = self._share(channel, "account_rate")
            return Rate(max(share.count // 4, 1), share.seconds)

        return self._window((channel.name, channel.account, "previews"), quarter)

    def _share(self, channel: Channel, name: str) -> Rate:
        """Returns this node's part of one of the account's rates."""
        whole: Rate = getattr(channel, name, None) or _UNLIMITED
        sharers = self._sharers(channel)
        count = max(whole.count // sharers, 1)
        return Rate(count, whole.seconds * max(count * sharers / whole.count, 1))

    def _chat(self, channel: Channel, address: Address) -> Window:
        chat_rate = getattr(channel, "chat_rate", None)
        rate: Rate = chat_rate(address) if chat_rate else _UNLIMITED
        thread = address.thread if rate.each_thread else ""
        return self._window((channel.name, channel.account, address.chat, thread), lambda: rate)

    def _window(self, key: tuple[str, ...], rate: Callable[[], Rate]) -> Window:
        window = self._windows.get(key) or self._windows.setdefault(key, Window(rate))
        window.rate = rate  # a change of the settings may have replaced the channel
        return window


def _counts_apart(channel: Channel, extra: Extra) -> bool:
    """Returns whether such an extra takes no place from the account's posts."""
    return extra is not Extra.EDIT and isinstance(channel, CountsHintsApart)
