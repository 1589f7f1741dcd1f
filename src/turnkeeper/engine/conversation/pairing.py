"""Words a stranger's request to be let in for the admins, and takes its buttons away once it is decided."""

from turnkeeper.core import limits
from turnkeeper.core.channel import Button
from turnkeeper.core.rows import Pairing
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, people
from turnkeeper.store.queries.outbox import Outbox

TOPIC = "alert pairing"  # of each post that names the stranger, by which it is found and erased
TURNED_AWAY = "Turned away"


def notice(request: Pairing) -> str:
    who = f"{request.name} ({request.channel}:{request.platform_id})"
    return f"{who} asks to be let in.\n\nturnkeeper pair approve {request.code}"


def buttons(request: Pairing) -> tuple[Button, ...]:
    return (
        Button("Let in as a guest", f"/pair approve {request.code}", "allow_once"),
        Button("Turn away", f"/pair deny {request.code}", "reject_once"),
    )


def close(tx: Transaction, request: Pairing, now: float, words: str) -> None:
    """Deletes the request, and writes those words in place of its buttons wherever an admin was shown it."""
    people.drop_pairing(tx, request)
    # The nodes' clocks may differ, so the span is wider than the request's life.
    since = request.expires_at - 2 * limits.PAIRING_S
    for post in people.notices_between(tx, TOPIC, since, request.expires_at + limits.PAIRING_S):
        if post.chunk.buttons == buttons(request):
            Outbox(tx, conversations.lock(tx, post.conversation_id), now).close_request(post, words)
