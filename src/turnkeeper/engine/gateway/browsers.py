"""The part of the gateway that knows which browsers are signed in to the page. It is `Gateway.browsers`."""

import asyncio
from dataclasses import dataclass
from enum import Enum, auto

from turnkeeper.core.rows import Browser
from turnkeeper.core.web_push import Subscription
from turnkeeper.engine.features import notifying
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browsers


class Standing(Enum):
    SIGNED_IN = auto()
    SIGNED_OUT = auto()  # by someone's choice
    UNKNOWN = auto()  # it never signed in here, or too long ago


@dataclass(frozen=True)
class ThisBrowser:
    subscription: Subscription | None
    push_key: str  # private
    problem: str  # why its last notification was not taken
    others: int  # how many other browsers are signed in


class Browsers:
    """Signs browsers in and out, and notifies them. A browser is named by its key, which is a digest of its cookie."""

    life_s = browsers.LIFE_S

    def __init__(self, node: Node) -> None:
        self._node = node
        self._run = node.store.submit
        self._now = node.now
        self._subscribed = asyncio.Event()

    async def standing(self, key: str) -> Standing:
        browser = await self._run(lambda tx: browsers.find(tx, key, self._now()))
        if browser is None:
            return Standing.UNKNOWN
        return Standing.SIGNED_OUT if browser.signed_out else Standing.SIGNED_IN

    async def sign_in(self, key: str, token_mark: str) -> None:
        await self._run(lambda tx: browsers.add(tx, key, token_mark, self._now()))

    async def renew(self, key: str) -> bool:
        """Starts the browser's time anew, if it is signed in. Returns whether it is."""

        def renew(tx: Transaction) -> bool:
            if browser := browsers.lock(tx, key, self._now()):
                browser.signed_in_at = self._now()
            return browser is not None

        return await self._run(renew)

    async def sign_out(self, key: str) -> None:
        await self._run(lambda tx: browsers.sign_out(tx, key))

    async def sign_out_all(self) -> None:
        await self._run(lambda tx: browsers.sign_out(tx, None))

    async def about(self, key: str) -> ThisBrowser:
        def read(tx: Transaction) -> ThisBrowser:
            browser = self._signed_in(tx, key)
            others = len(browsers.signed_in(tx, browser.token_mark, self._now())) - 1
            return ThisBrowser(browser.subscription, browser.push_key, browser.problem, others)

        return await self._run(read)

    async def subscribe(self, key: str, subscription: Subscription | None) -> None:
        """Turns the browser's notifications on, or off if no subscription is given."""
        await self._run(lambda tx: notifying.subscribe(tx, self._signed_in(tx, key), subscription, self._now()))
        self._subscribed.set()

    @property
    def private_addresses(self) -> tuple[str, ...]:
        """The hosts and ranges at which a push service may be, besides the public ones."""
        return self._node.options.fetch_allow

    async def keep_notifying(self, token_mark: str, send: notifying.Send) -> None:
        """Notifies the browsers that signed in under that token, until it is cancelled."""
        await notifying.Notifier(self._node, token_mark, send).run(self._subscribed)

    def _signed_in(self, tx: Transaction, key: str) -> Browser:
        browser = browsers.lock(tx, key, self._now())
        if browser is None:
            raise NotFound("This is only for a browser that is signed in.", "cookie")
        return browser
