"""Sorts the errors that come from the database, and not from the operation that met them, by what to do next."""

from enum import Enum, auto

from sqlalchemy.exc import DBAPIError


class Trouble(Enum):
    """An error that is no fault of the operation."""

    WAIT = auto()  # the disk is full, or another process has locked the whole file
    CONFLICT = auto()  # another node holds a lock that the operation or its commit needs
    RACE = auto()  # another node has just added the same row; if it recurs, it is the operation's fault after all
    FATAL = auto()  # the database is damaged, closed to us, or gone


def cause(error: BaseException) -> BaseException:
    """Returns the driver's own error if SQLAlchemy has wrapped one, and otherwise the error itself."""
    if isinstance(error, DBAPIError) and error.orig:
        return error.orig
    return error
