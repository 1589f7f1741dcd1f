"""Sorts failed calls to Telegram by what they tell about a call's effect."""

import json
from typing import Any

import aiohttp

from turnkeeper.core.channel import Moved, Rejected, SendError, ServerFault, TryLater

_UNRECOGNISED = "Telegram did not recognise the token or the address"


class BadRequest(Rejected):
    """Telegram refused what was sent, though it may take the same in another form."""


class NotModified(BadRequest):
    """An edit would change nothing."""


class Unauthorized(TryLater):
    """The token is wrong or revoked. Deliveries wait for one that works."""


class NotFound(TryLater):
    """The token is malformed, or the address is not the Bot API's."""


class Conflict(TryLater):
    """Another program, or a webhook, takes the bot's updates."""

    def __init__(self, *, with_webhook: bool) -> None:
        super().__init__("another program is polling with this token; stop it")
        self.with_webhook = with_webhook


async def for_status(response: aiohttp.ClientResponse) -> SendError:
    """Returns the error that a response other than a success stands for."""
    status_line = f"{response.reason} ({response.status})"
    if response.status >= 500:
        # When the Bot API server stops, it gives a 500 to sends that it has already passed on.
        return ServerFault(f"Telegram answered: {status_line}")
    answer = _json_object(await response.read())
    match answer.get("parameters"):
        case {"migrate_to_chat_id": int(chat)}:
            return Moved(str(chat))
        case {"retry_after": int(wait) | float(wait)}:
            return TryLater("Telegram's flood limit", wait or None)
    description = str(answer.get("description") or status_line)
    if description.startswith("Bad Request: "):
        description = description.removeprefix("Bad Request: ").capitalize()
    # Telegram has no codes for its reasons, so two of them are known only by their words.
    match response.status:
        case 400 if "not modified" in description:
            return NotModified(description)
        case 400 | 413 | 414 | 415 | 422:  # a proxy gives the last four, and would again for a day of retries
            return BadRequest(description)
        case 401:
            return Unauthorized(_UNRECOGNISED)
        case 403:
            return Rejected(description)
        case 404:
            return NotFound(_UNRECOGNISED)
        case 409:
            return Conflict(with_webhook="webhook" in description.lower())
    return TryLater(f"Telegram answered: {description}")


def _json_object(body: bytes) -> dict[str, Any]:
    """Returns the body's fields, or none if it is a proxy's page."""
    try:
        found = json.loads(body.decode(errors="replace"))
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
