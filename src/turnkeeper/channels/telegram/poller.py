"""Asks Telegram for updates by long polling, and confirms each batch only after it is committed."""

import logging
from functools import partial

from turnkeeper.channels.telegram.api import TelegramApi
from turnkeeper.channels.telegram.errors import Conflict
from turnkeeper.channels.telegram.formatting import Json
from turnkeeper.channels.telegram.updates import KINDS, UpdateReader, keep_trying

log = logging.getLogger(__name__)

POLL_S = 25
DEAD_AFTER_S = POLL_S + 10


async def poll(api: TelegramApi, reader: UpdateReader) -> None:
    offset = None
    while True:
        updates = await keep_trying(partial(_get_updates, api, offset), reader.inbox)
        await reader.take(updates)
        # The offset confirms what was committed. It is sent only once, since ids may fall after a quiet week.
        offset = max(update["update_id"] for update in updates) + 1 if updates else None


async def _get_updates(api: TelegramApi, offset: int | None) -> list[Json]:
    try:
        return list(
            await api.call("getUpdates", offset=offset, timeout=POLL_S, allowed_updates=KINDS, silence_s=DEAD_AFTER_S)
        )
    except Conflict as conflict:
        if conflict.with_webhook:
            log.warning("Removing the bot's webhook, which blocks polling. Its pending updates are kept.")
            await api.call("deleteWebhook")
        raise
