"""Updates that Telegram posts to us. Anything but a 200 makes it try again, so that comes only after the commit."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from hmac import compare_digest

from telegram import Bot, User
from telegram.error import BadRequest

from turnkeeper.channels.telegram.updates import KINDS, insist, take
from turnkeeper.core.channel import Receiver
from turnkeeper.core.errors import SetupError

CHECK_EVERY_S = 60


class Webhook:
    def __init__(self, url: str, secret: str) -> None:
        self._url, self._secret = url, secret
        self._listening: tuple[Bot, User, Receiver] | None = None

    async def listen(self, bot: Bot, me: User, inbox: Receiver) -> None:
        """Only Telegram knows when it cannot reach us, so it is asked."""
        self._listening = bot, me, inbox
        try:
            if refusal := await insist(partial(self._register, bot), inbox):
                raise SetupError(f"Telegram refused TELEGRAM_WEBHOOK_URL: {refusal}.")
            while True:
                await asyncio.sleep(CHECK_EVERY_S)
                info = await insist(bot.get_webhook_info, inbox)
                if info.url != self._url:
                    inbox.report("Another program has changed the bot's webhook. Stop it, and restart this one.")
                elif info.pending_update_count and info.last_error_message:
                    inbox.report(f"Telegram cannot reach the webhook: {info.last_error_message}")
                else:
                    inbox.report("")
        finally:
            self._listening = None

    async def receive(self, headers: Mapping[str, str], body: Callable[[], Awaitable[bytes]]) -> int:
        if not compare_digest(headers.get("x-telegram-bot-api-secret-token", "").encode(), self._secret.encode()):
            return 401
        try:
            update = json.loads(await body())
        except (ValueError, RecursionError):
            return 400
        if not isinstance(update, dict):
            return 400
        if self._listening is None:
            return 503
        await take(*self._listening, [update], unordered=True)
        return 200

    async def _register(self, bot: Bot) -> str:
        try:
            await bot.set_webhook(self._url, allowed_updates=KINDS, secret_token=self._secret)
        except BadRequest as error:
            return error.message
        return ""
