"""Writes and reads the detail of the event that follows a crash, which says how long ago the work was last seen."""

import re

from turnkeeper.store.queries.conversations import ConversationRows


def described(rows: ConversationRows) -> str:
    """Returns the detail, or nothing if the open turn gave no sign of life."""
    alive_at = rows.conversation.alive_at
    if rows.turn is None or alive_at is None or not rows.turn.opened_at <= alive_at <= rows.now:
        return ""
    return f"last seen at work {rows.now - alive_at:.1f} s earlier"


def seconds_in(detail: str) -> float | None:
    found = re.fullmatch(r"last seen at work (\d+\.\d) s earlier", detail)
    return float(found[1]) if found else None
