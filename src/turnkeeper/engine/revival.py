"""A retry by hand. It only changes rows, so it works on any conversation, whichever process drives it."""

from dataclasses import replace

from turnkeeper.core.retry import Retry
from turnkeeper.core.states import Phase, Sending, State
from turnkeeper.core.text import count
from turnkeeper.store import browse
from turnkeeper.store.ledger import Ledger


def revive(ledger: Ledger) -> str:
    """Returns what will be done."""
    conversation, said = ledger.conversation, []
    if ledger.turn and ledger.turn.phase is Phase.BACKING_OFF:
        conversation.retry = replace(conversation.retry, at=ledger.now, failed={})
        said.append("Trying again now.")
    elif not ledger.turn and (parked := ledger.bundles(State.PARKED)):
        conversation.retry, conversation.parked_until = Retry(by_hand=True), ledger.now
        said.append(f"Trying {count(len(parked), 'message')} again.")
    if answered := browse.undeliverable(ledger.tx, ledger.id):
        for delivery in browse.failed_answers(ledger.tx, ledger.id):
            delivery.state, delivery.done_at, delivery.replaces_id = Sending.PENDING, None, None
            delivery.queued_at, delivery.due_at, delivery.attempts = ledger.now, 0, 0
        for message in answered:
            ledger.move(message, State.ANSWERED, "and the answer is to be sent again")
        said.append(f"Sending the answer to {count(len(answered), 'message')} again.")
    return " ".join(said)
