"""Makes one post of all that belongs to an answer, for a channel that takes only whole answers.

What the agent says and sends on its way waits in the outbox until its turn or its job has ended, and other posts, such
as a request for approval, pass it. Just before the first part leaves, the parts' rows are replaced with one.
"""

from turnkeeper.core.channel import Chunk
from turnkeeper.core.channel_abilities import TakesWholeAnswers
from turnkeeper.core.rows import WITH_ANSWER, Delivery, DeliveryKind, Job
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import stored_files

_AGENTS_OWN = (DeliveryKind.ANSWER, DeliveryKind.PROGRESS, DeliveryKind.FILE)


def first(chat: ConversationTx) -> Delivery | None:
    """Returns the first delivery that may leave, once the rest of its answer has been put into it."""
    channel = chat.channel
    if not isinstance(channel, TakesWholeAnswers):
        return chat.rows.outbox.first()
    may_leave = ready(chat)
    if not may_leave:
        return None
    parts, answer = may_leave[:1], _answer_of(chat, may_leave[0])
    if answer is None or not _is_part(parts[0]) or _is_under_way(chat, parts[0]):
        return parts[0]
    for other in may_leave[1:]:
        if _is_part(other) and _answer_of(chat, other) == answer:
            whole = _joined([*parts, other])
            if not channel.fits(whole, stored_files.size_of_all(chat.tx, whole)):
                break
            parts.append(other)
    if len(parts) == 1:
        return parts[0]
    # The messages' fate follows the answer's row, so that is the one which stays.
    kept = next((part for part in parts if part.kind is DeliveryKind.ANSWER), parts[0])
    kept.chunk = _joined(parts)
    for part in parts:
        if part is not kept:
            chat.tx.delete(part)
    return first(chat)


def ready(chat: ConversationTx) -> list[Delivery]:
    """Returns the deliveries that wait for no answer, in order."""
    holds_back = isinstance(chat.channel, TakesWholeAnswers)
    return [delivery for delivery in chat.rows.outbox.all() if not (holds_back and _waits(chat, delivery))]


def _waits(chat: ConversationTx, delivery: Delivery) -> bool:
    """Returns whether it is part of an answer that is still being worked on."""
    can_wait = delivery.kind in (DeliveryKind.PROGRESS, DeliveryKind.FILE) or delivery.topic == WITH_ANSWER
    return can_wait and _is_under_way(chat, delivery)


def _is_under_way(chat: ConversationTx, delivery: Delivery) -> bool:
    """Returns whether the job or the turn that it comes from has yet to end."""
    if delivery.job_id:
        return chat.tx.get(Job, delivery.job_id).ended_at is None
    return delivery.turn_id is not None and delivery.turn_id == chat.rows.turn_id


def _is_part(delivery: Delivery) -> bool:
    """Returns whether it may be joined with others. One that has been tried stays as it is, so a repeat is the same."""
    if delivery.tried_at is not None or delivery.chunk.buttons:
        return False
    is_plain_notice = delivery.kind is DeliveryKind.NOTICE and delivery.topic in (None, WITH_ANSWER)
    return delivery.kind in _AGENTS_OWN or (is_plain_notice and not delivery.chunk.file)


def _answer_of(chat: ConversationTx, delivery: Delivery) -> tuple[str, int] | None:
    """Names the job, the post or the turn that it comes from."""
    post = chat.rows.past.message_numbered(delivery.message) if delivery.message else None
    if job_id := delivery.job_id or (post.job_id if post else None):
        return "job", job_id
    if post:
        return "post", post.number
    return ("turn", delivery.turn_id) if delivery.turn_id else None


def _joined(deliveries: list[Delivery]) -> Chunk:
    parts = tuple(part for delivery in deliveries for part in delivery.chunk.parts or (delivery.chunk,))
    return Chunk("\n\n".join(part.text for part in parts), parts=parts)
