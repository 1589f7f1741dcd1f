"""A gateway between chat apps and AI agents that answers every message once and in order.

The names here are the whole library. Every module below this one is private.
"""

from turnkeeper.core.channel import Rejected, TryLater
from turnkeeper.core.errors import SetupError
from turnkeeper.library import Channel, Message, Receive, Turn, run

__all__ = ["Channel", "Message", "Receive", "Rejected", "SetupError", "TryLater", "Turn", "run"]
