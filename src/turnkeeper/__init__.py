"""A gateway between chat apps and AI agents that answers every message once and in order.

The public surface is the settings, the command line and the chat commands. Every module below this one is private.
"""

__all__: list[str] = []
