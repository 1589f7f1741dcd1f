"""Finds what is unread in the web chats, for the notifications that tell of it."""

from sqlalchemy import bindparam, select

from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import IS_KEPT, conversations, events
from turnkeeper.store.db.transaction import Transaction

_ITS_EVENT = (events.c.conversation_id == conversations.c.id) & (events.c.number == conversations.c.last_news)
_UNREAD = Prepared(
    select(conversations.c.id, conversations.c.last_news)
    .join(events, _ITS_EVENT)
    .where(conversations.c.last_news > conversations.c.last_read, IS_KEPT)
    .where(conversations.c.active_at > bindparam("since"))  # which its index can tell
    .where(events.c.at > bindparam("since"), events.c.at <= bindparam("until"))
    .order_by(events.c.at)
)


def unread(tx: Transaction, since: float, until: float) -> dict[int, int]:
    """Returns the number of each unread chat's last news by the chat's id, if it came in that time. Oldest first."""
    return {row[0]: row[1] for row in tx.run(_UNREAD, since=since, until=until)}
