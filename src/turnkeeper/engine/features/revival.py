"""Retries by hand. It only changes rows, so it works on any conversation, whichever process drives it."""

from dataclasses import replace
from typing import NamedTuple

from turnkeeper.core.retry import Retry
from turnkeeper.core.rows import Delivery, Message
from turnkeeper.core.states import DeliveryState, Phase, State
from turnkeeper.core.text import count
from turnkeeper.store.queries import browse
from turnkeeper.store.queries.conversations import ConversationRows

RESEND_S = 24 * 3600.0  # since an answer was given up
RESENT = 10  # answers that one retry sends again


def revive(rows: ConversationRows) -> str:
    """Ends a back-off or a park now, and queues lost answers again. Returns a sentence on what will be done."""
    conversation, said = rows.conversation, []
    if rows.turn and rows.turn.phase is Phase.BACKING_OFF:
        conversation.retry = replace(conversation.retry, at=rows.now, failed={})
        said.append("Trying again now.")
    elif not rows.turn and (parked := rows.bundles(State.PARKED)):
        conversation.retry, conversation.parked_until = Retry(by_hand=True), rows.now
        said.append(f"Trying {count(len(parked), 'message')} again.")
    undeliverable = browse.undeliverable(rows.tx, rows.id)
    if resent := _resend(rows, undeliverable):
        said.append(f"Sending the answer to {count(resent, 'message')} again.")
    elif undeliverable and not said:
        said.append(f"The answer to {count(len(undeliverable), 'message')} was lost too long ago to be sent again.")
    return " ".join(said)


def _resend(rows: ConversationRows, undeliverable: list[Message]) -> int:
    """Queues the latest of the answers that were given up lately. Returns how many messages they are for."""
    waiting = {_answer_to(message) for message in undeliverable}
    failed = browse.failed_answers(rows.tx, rows.id) if undeliverable else []
    recent = (one for one in sorted(failed, key=lambda one: one.id) if rows.now - (one.done_at or 0) <= RESEND_S)
    answers = [answer for answer in dict.fromkeys(map(_answer_of, recent)) if answer in waiting][-RESENT:]
    for delivery in failed:
        if _answer_of(delivery) in answers:
            rows.outbox.move(delivery, DeliveryState.PENDING)
            delivery.replaces_id = None
            delivery.repeats = min(delivery.repeats, 1)  # it keeps its label, and may be resent once more
            delivery.queued_at, delivery.due_at, delivery.attempts = rows.now, 0, 0
    messages = [message for message in undeliverable if _answer_to(message) in answers]
    for message in messages:
        rows.move(message, State.ANSWERED, "and the answer is to be sent again")
    return len(messages)


class _Answer(NamedTuple):
    """Names a whole answer, which is a turn's or else a post's."""

    turn_id: int | None
    post: int | None  # its number


def _answer_to(message: Message) -> _Answer:
    return _Answer(message.turn_id, None if message.turn_id else message.number)


def _answer_of(delivery: Delivery) -> _Answer:
    return _Answer(delivery.turn_id, delivery.message)
