"""Our own long poll: the library's updater confirms an update before we could commit it."""

import logging
from functools import partial
from typing import Any

from telegram import Bot, User
from telegram.error import Conflict

from turnkeeper.channels.telegram.updates import KINDS, insist, take
from turnkeeper.core.channel import Receiver

log = logging.getLogger(__name__)

POLL_S = 25
DEAD_AFTER_S = POLL_S + 10


async def poll(bot: Bot, me: User, inbox: Receiver) -> None:
    offset = None
    while True:
        updates = await insist(partial(_get_updates, bot, offset), inbox)
        await take(bot, me, inbox, updates)
        # It confirms what was committed, and is sent only once: after a quiet week, ids may fall.
        offset = max(update["update_id"] for update in updates) + 1 if updates else None


async def _get_updates(bot: Bot, offset: int | None) -> list[dict[str, Any]]:
    # Raw, since `Bot.get_updates` loses the batch to one update that it cannot parse. The odd spelling is
    # sent as getUpdates, and spares us the warning to use that method.
    arguments = {
        "offset": offset,
        "timeout": POLL_S,
        "allowed_updates": KINDS,
    }
    try:
        return list(await bot.do_api_request("get_Updates", arguments, read_timeout=DEAD_AFTER_S))
    except Conflict as conflict:
        if "webhook" in conflict.message.lower():
            log.warning("Removing the bot's webhook, which blocks polling. Its pending updates are kept.")
            await bot.delete_webhook()
        raise
