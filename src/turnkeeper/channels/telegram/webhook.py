"""Takes the updates that Telegram posts to us. It posts again unless it gets a 200, so that follows the commit."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from hmac import compare_digest

from turnkeeper.channels.telegram.api import TelegramApi
from turnkeeper.channels.telegram.errors import BadRequest
from turnkeeper.channels.telegram.updates import KINDS, UpdateReader, keep_trying
from turnkeeper.core.errors import SetupError

CHECK_EVERY_S = 60


class Webhook:
    def __init__(self, api: TelegramApi, url: str, secret: str) -> None:
        self._api = api
        self._url = url
        self._secret = secret
        self._reader: UpdateReader | None = None  # while the channel is listening

    async def listen(self, reader: UpdateReader) -> None:
        """Registers the webhook, and then keeps asking about it, since only Telegram knows when it cannot reach us."""
        self._reader = reader
        try:
            if refusal := await keep_trying(self._register, reader.inbox):
                raise SetupError(f"Telegram refused TELEGRAM_WEBHOOK_URL: {refusal}.")
            while True:
                await asyncio.sleep(CHECK_EVERY_S)
                status = await keep_trying(self._api.webhook_status, reader.inbox)
                if status.url != self._url:
                    reader.inbox.report("Another program has changed the bot's webhook. Stop it, and restart this one.")
                elif status.fault:
                    reader.inbox.report(f"Telegram cannot reach the webhook: {status.fault}")
                else:
                    reader.inbox.report("")
        finally:
            self._reader = None

    async def receive(self, headers: Mapping[str, str], body: Callable[[], Awaitable[bytes]]) -> int:
        """Takes one update, and returns the HTTP status."""
        if not compare_digest(headers.get("x-telegram-bot-api-secret-token", "").encode(), self._secret.encode()):
            return 401
        try:
            update = json.loads(await body())
        except (ValueError, RecursionError):
            return 400
        if not isinstance(update, dict):
            return 400
        if self._reader is None:
            return 503
        await self._reader.take([update], unordered=True)
        return 200

    async def _register(self) -> BadRequest | None:
        """Returns Telegram's refusal, if there is one. If it were raised, the call would be tried again."""
        try:
            await self._api.call("setWebhook", url=self._url, allowed_updates=KINDS, secret_token=self._secret)
        except BadRequest as refusal:
            return refusal
        return None
