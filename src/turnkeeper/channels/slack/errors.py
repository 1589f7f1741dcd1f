"""Sorts failed calls to Slack by what they tell about a call's effect."""

from collections.abc import Iterator
from contextlib import contextmanager

from slack_sdk.errors import SlackApiError

from turnkeeper.core.channel import OutcomeUnknown, Rejected, SendError, TryLater
from turnkeeper.plumbing.platform_calls import NEVER_CONNECTED

BOT_TOKEN_FIX = "Install the app again, and copy the Bot User OAuth Token from OAuth & Permissions."
APP_TOKEN_FIX = "Under Basic Information, make an App-Level Token with the scope connections:write."

_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_PARTLY_DONE = {"fatal_error", "internal_error", "unknown_error"}
_PASSING = {"service_unavailable", "request_timeout", "team_added_to_org", "org_login_required"}
_FLOOD = {"ratelimited", "rate_limited"}
_REASONS = {
    "channel_not_found": "the channel is gone, or the app is not in it",
    "not_in_channel": "the app is not in the channel; invite it",
    "is_archived": "the channel is archived",
    "thread_not_found": "the thread was deleted",
    "cannot_reply_to_message": "the thread takes no replies",
    "restricted_action": "the workspace does not let the app post there",
    "restricted_action_read_only_channel": "the channel is read-only",
    "restricted_action_thread_locked": "the thread is locked",
    "messages_tab_disabled": "the app's Messages Tab is off; turn it on under App Home",
    "user_disabled": "the person's account is deactivated",
}


class BadToken(TryLater):
    """The token is wrong or revoked. Deliveries wait for one that works."""


class Declined(Rejected):
    """Slack refused the call, with a code for the reason."""

    def __init__(self, code: str, reason: str | None) -> None:
        super().__init__(f"{reason or 'Slack refused it'} ({code})")
        self.code = code


@contextmanager
def sorted_errors() -> Iterator[None]:
    try:
        yield
    except SendError:
        raise
    except Exception as error:  # the library lets an AttributeError out when a proxy answers with plain text
        raise _sort(error) from error


@contextmanager
def repeatable() -> Iterator[None]:
    """Wraps a call that shows nobody anything, so that a lost response only means trying again."""
    try:
        with sorted_errors():
            yield
    except OutcomeUnknown as error:
        raise TryLater(str(error)) from error


def _sort(error: Exception) -> SendError:
    if isinstance(error, NEVER_CONNECTED):
        return TryLater(f"cannot connect to Slack: {getattr(error, 'os_error', 'timed out')}")
    # For JSON that is cut short, the library gives aiohttp's response in place of its own.
    if not (isinstance(error, SlackApiError) and hasattr(error.response, "status_code")):
        return OutcomeUnknown(f"Slack's response was lost ({type(error).__name__})")
    status = error.response.status_code
    body = error.response.data
    code = str(body.get("error", "")) if isinstance(body, dict) else ""
    if status == 429 or code in _FLOOD:
        wait = error.response.headers.get("Retry-After", "")
        return TryLater("Slack's rate limit", int(wait) if wait.isdecimal() else None)
    if code in _BAD_TOKEN:
        return BadToken(f"Slack rejected the token ({code})")
    # Unlike a resend, asking the history costs nothing, so a gateway's 5xx is not trusted to mean "not done".
    if code in _PARTLY_DONE or (not code and status in (200, 500, 502, 504)):
        return OutcomeUnknown(f"Slack failed, perhaps after doing it ({code or status})")
    if code in _PASSING or not code:
        return TryLater(f"Slack answered {code or status}")
    if code == "missing_scope":
        return Declined(code, f"the app lacks the scope {body.get('needed', 'for this')}; add it and reinstall the app")
    return Declined(code, _REASONS.get(code))
