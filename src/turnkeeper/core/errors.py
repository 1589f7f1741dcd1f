"""The errors that any part of the gateway may raise."""


class SetupError(Exception):
    """A fault that only the operator can mend. Its text is one line: the cause, then the fix."""


class Unreadable(Exception):
    """A file cannot be used. Its text is a clause for the person who sent it."""


class NoRoom(OSError):
    """A file does not fit on the disk. Only that file is refused."""

    def __str__(self) -> str:
        return "there is no room for it on the gateway's disk"


class StoreError(SetupError):
    """The store cannot be used, so nothing can go on, on any channel."""


class Lost(StoreError):
    """The database is away, or has given us up. Our work is other nodes' now, and only a new start gets more."""
