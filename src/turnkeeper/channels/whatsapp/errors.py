"""Sorts failed calls to WhatsApp by what they tell about a call's effect."""

import json

import aiohttp

from turnkeeper.core.channel import Rejected, SendError, ServerFault, TryLater
from turnkeeper.core.text import one_line

LIMITED_S = 15  # the wait after a 429 that names none. Each limit is for a minute, so trying sooner is of little use

# The platform's codes. An error's `type` is the same for all of them, and its words may change.
_INVALID = 100  # a wrong key, an unknown file or too long a text
_MALFORMED = 131009
_NOT_CREATOR = 131005
_NOT_ACCEPTED = 131016


class BadKey(TryLater):
    """The key is wrong, or has been replaced. Deliveries wait for one that works."""


class BadRequest(Rejected):
    """WhatsApp refused what was sent, though it may take the same in another form."""


class Malformed(BadRequest):
    """A field is missing or wrong."""


async def for_status(response: aiohttp.ClientResponse, *, names_a_file: bool) -> SendError:
    """Returns the error that a response other than a success stands for.

    A wrong key and an unknown file have the same code, so it matters whether the request's address names a file.
    """
    code, words = _read_error(await response.read())
    answered = f"WhatsApp answered: {words or response.reason} ({response.status})"
    match response.status:
        case 400 | 404 if code == _INVALID and names_a_file:
            return Rejected("WhatsApp no longer has it")
        case 400 | 401 if code == _INVALID or response.status == 401:
            return BadKey("WhatsApp did not recognise the key")
        case 400 if code == _MALFORMED:
            return Malformed(answered)
        case 400 | 413 | 415 | 422:  # a proxy gives the last three, and would again for a day of retries
            return BadRequest(answered)
        case 403 if code == _NOT_CREATOR:
            return Rejected("WhatsApp lets an agent write only to its creator")
        case 409:
            return TryLater("another program is polling with this key; stop it")
        case 429:
            asked = response.headers.get("Retry-After", "")
            return TryLater("WhatsApp's rate limit", max(int(asked), 1) if asked.isdecimal() else LIMITED_S)
        case status if status >= 500 and code != _NOT_ACCEPTED:
            return ServerFault(answered)
    return TryLater(answered)


def _read_error(body: bytes) -> tuple[int | None, str]:
    """Returns the error's code and its words, or neither if the body is a proxy's page."""
    try:
        error = json.loads(body)["error"]
        words = (error.get("error_data") or {}).get("details") or error.get("message") or ""
        return int(error["code"]), one_line(str(words), 200)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None, ""
