"""The two ways in which nodes on one PostgreSQL database notice each other, neither of which needs a table.

A node wakes the others with a notification, and shows that it is alive by holding an advisory lock.
"""

from sqlalchemy import Connection, text

BELL = "turnkeeper"  # the channel of those notifications

# A node's lock has one 64-bit key, which PostgreSQL lists with an objsubid of 1.
_ANY_LOCK = text(
    "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) LIMIT 1"
)


def any_alive(connection: Connection) -> bool:
    """Returns whether any node is running on this database, whatever revision its schema has."""
    return connection.execute(_ANY_LOCK).first() is not None
