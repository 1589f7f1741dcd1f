"""Sends a notification to each browser that wants them, when a web chat has news that nobody has looked at.

It only reads the chats' rows, some seconds behind them, so no answer waits for it. A browser's row says what it has
been told. A node takes that row for the time of one try, so of several nodes only one sends.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from turnkeeper.core.errors import StoreError
from turnkeeper.core.rows import Browser, Conversation
from turnkeeper.core.web_push import Notification, NotTaken, NotTakenNow, Subscription, SubscriptionEnded
from turnkeeper.engine.conversation import titles
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browsers, news, web_chats
from turnkeeper.store.queries.conversations import ConversationRows

log = logging.getLogger(__name__)

UNSEEN_S = 5  # a page that shows the chat marks it as read sooner than this
FRESH_S = 86400  # older news is not worth a notification
TAKEN_S = 60  # a node that has not finished its try by then is gone
FIRST_RETRY_S = 10
LAST_RETRY_S = 600
LOOK_EVERY_S = 1
LOOK_FOR_SUBSCRIBERS_S = 60  # while there are none. The node that takes a subscription looks at once

_DOING = "sending a notification"

# Is given the key to sign with, and the private addresses that may be reached. Raises `NotTaken`.
Send = Callable[[Subscription, str, Notification, tuple[str, ...]], Awaitable[None]]


@dataclass(frozen=True)
class _Try:
    """One try to tell one browser of one chat's news."""

    browser_key: str
    subscription: Subscription
    push_key: str
    notification: Notification
    told: dict[int, int]  # what the browser has been told once this is over


def subscribe(tx: Transaction, browser: Browser, subscription: Subscription | None, now: float) -> None:
    """Has the browser told of news from now on, or of none if no subscription is given."""
    browser.subscription = subscription
    browser.told = news.unread(tx, now - FRESH_S, now) if subscription else {}
    browser.due_at, browser.failures, browser.problem = 0, 0, ""


class Notifier:
    def __init__(self, node: Node, token_mark: str, send: Send) -> None:
        self._node = node
        self._token_mark = token_mark
        self._send = send
        self._tries: set[asyncio.Task[None]] = set()

    async def run(self, subscribed: asyncio.Event) -> None:
        """Runs until it is cancelled, or the store is lost. `subscribed` is set when a browser has subscribed."""
        try:
            with suppress(StoreError):  # the engine meets it too, and says so
                while True:
                    subscribed.clear()
                    has_subscribers = await self._start_tries()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(LOOK_EVERY_S if has_subscribers else LOOK_FOR_SUBSCRIBERS_S):
                            await subscribed.wait()
        finally:
            for task in self._tries:
                task.cancel()

    async def _start_tries(self) -> bool:
        """Starts a task for each browser that has something to be told. Returns whether any browser is subscribed."""
        with self._node.reporting(_DOING):
            has_subscribers, tries = await self._node.store.submit(self._take_tries)
            for one in tries:
                task = self._node.spawn(self._try(one), _DOING)
                self._tries.add(task)
                task.add_done_callback(self._tries.discard)
            return has_subscribers
        return False

    def _take_tries(self, tx: Transaction) -> tuple[bool, list[_Try]]:
        now = self._node.now()
        subscribers = browsers.subscribed(tx, self._token_mark, now)
        unread = news.unread(tx, now - FRESH_S, now - UNSEEN_S) if subscribers else {}
        tries = []
        for browser in subscribers:
            # It is asked again under the lock, which brings the row up to date with what another node has done.
            if not _next_chat(browser, unread, now) or not browsers.lock(tx, browser.key, now):
                continue
            if browser.subscription and (chat_id := _next_chat(browser, unread, now)):
                browser.due_at = now + TAKEN_S
                still_unread = news.unread(tx, now - FRESH_S, now)
                told = {chat: number for chat, number in browser.told.items() if chat in still_unread}
                conversation = tx.get(Conversation, chat_id)
                told[chat_id] = conversation.last_news
                notification = self._notification(ConversationRows(tx, conversation, now))
                tries.append(_Try(browser.key, browser.subscription, browser.push_key, notification, told))
        return bool(subscribers), tries

    def _notification(self, rows: ConversationRows) -> Notification:
        conversation = rows.conversation
        title = self._node.options.mask(titles.of(rows))
        post = web_chats.last_news(rows.tx, conversation)
        if post is None:
            return Notification(conversation.chat, title, "")
        if post.chunk.file:
            return Notification(conversation.chat, title, post.chunk.caption or post.chunk.file)
        return Notification(conversation.chat, title, post.chunk.text, markdown=bool(post.chunk.markup))

    async def _try(self, one: _Try) -> None:
        refusal = None
        try:
            await self._send(one.subscription, one.push_key, one.notification, self._node.options.fetch_allow)
        except NotTaken as error:
            refusal = error
        if await self._node.store.submit(partial(self._record, one, refusal)):
            log.warning("A browser's notification was not sent. %s", refusal)

    def _record(self, one: _Try, refusal: NotTaken | None, tx: Transaction) -> bool:
        """Stores how a try has ended. Returns whether it met a problem that the last one did not."""
        now = self._node.now()
        browser = browsers.lock(tx, one.browser_key, now)
        if browser is None or browser.subscription != one.subscription:
            return False
        problem_before, browser.problem = browser.problem, str(refusal or "")
        if isinstance(refusal, NotTakenNow):
            browser.due_at = now + min(FIRST_RETRY_S * 2**browser.failures, LAST_RETRY_S)
            browser.failures += 1
        else:
            browser.told, browser.due_at, browser.failures = one.told, 0, 0
        if isinstance(refusal, SubscriptionEnded):
            browser.subscription = None
        return browser.problem not in ("", problem_before)


def _next_chat(browser: Browser, unread: dict[int, int], now: float) -> int | None:
    """Returns the id of the chat that the browser should be told of now, if there is one."""
    # A wait that is longer than any that we set is from before the clock was set back.
    if now < browser.due_at <= now + 2 * LAST_RETRY_S:
        return None
    return next((chat_id for chat_id, number in unread.items() if number != browser.told.get(chat_id)), None)
