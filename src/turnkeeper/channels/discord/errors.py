"""Sorts failed calls to Discord by what they tell about a call's effect."""

import discord

from turnkeeper.core.channel import OutcomeUnknown, Rejected, SendError, TryLater
from turnkeeper.core.text import one_line
from turnkeeper.plumbing.platform_calls import NEVER_CONNECTED

BAD_TOKEN = "Discord rejected DISCORD_BOT_TOKEN. Reset it on the Bot page of the Developer Portal, and copy it again."
NO_INTENT = "Discord refused the Message Content Intent. Switch it on, on the Bot page of the Developer Portal."

UNKNOWN_CHANNEL = 10003
UNKNOWN_MESSAGE = 10008
HAS_THREAD = 160004

_REASONS = {
    UNKNOWN_CHANNEL: "the channel or thread was deleted",
    UNKNOWN_MESSAGE: "the message was deleted",
    40005: "it is larger than Discord takes",
    50001: "the bot lacks the permission to view the channel",
    50007: "the person has blocked the bot, or takes no direct messages from it",
    50013: "the bot lacks a permission in the channel",
    50083: "the thread is archived",
    160005: "the thread is locked",
}


class Declined(Rejected):
    """Discord refused the call, with a code for the reason."""

    def __init__(self, cause: str, code: int) -> None:
        super().__init__(cause)
        self.code = code


class Unauthorized(TryLater):
    """The token is wrong or revoked. Deliveries wait for one that works."""


def sort(error: Exception) -> SendError:
    if isinstance(error, SendError):
        return error
    if isinstance(error, discord.RateLimited):
        return TryLater("Discord's rate limit", error.retry_after)
    if isinstance(error, discord.HTTPException):
        if error.status == 401:
            return Unauthorized("Discord did not recognise the token")
        return Declined(
            _REASONS.get(error.code) or one_line(f"Discord answered {error.status}: {error.text}"), error.code
        )
    if isinstance(error, NEVER_CONNECTED):
        return TryLater(f"cannot connect to Discord: {getattr(error, 'os_error', 'timed out')}")
    return OutcomeUnknown(f"Discord's response was lost ({type(error).__name__})")
