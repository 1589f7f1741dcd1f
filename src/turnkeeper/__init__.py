"""A gateway between chat apps and AI agents that answers every message once and in order.

The names here are the whole library. Every module below this one is private, but for `channel_api`.
"""

from turnkeeper.app.library.entry import run
from turnkeeper.app.library.public import Channel, Message, Receive, Turn
from turnkeeper.core.channel import Rejected, TryLater
from turnkeeper.core.errors import SetupError

__all__ = ["Channel", "Message", "Receive", "Rejected", "SetupError", "TryLater", "Turn", "run"]
