"""What the engine and the server say to each other about a notification for a browser."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Subscription:
    """Where a browser takes its notifications, and the keys for which they are encrypted."""

    endpoint: str  # an address at the push service of the browser's maker
    p256dh: str
    auth: str
    contact: str  # the page's own address, by which the push service knows who is sending


@dataclass(frozen=True)
class Notification:
    chat: str  # the name of the web chat that a tap opens; empty for a test
    title: str
    text: str
    markdown: bool = False


class NotTaken(Exception):
    """The push service did not take a notification, and would not if it were sent again. The text says why."""


class NotTakenNow(NotTaken):
    """The push service may take the notification later."""


class SubscriptionEnded(NotTaken):
    """The push service no longer knows the subscription."""
