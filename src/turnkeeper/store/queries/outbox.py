"""Holds what a conversation has still to send."""

from sqlalchemy import bindparam, func, select

from turnkeeper.core.channel import Chunk
from turnkeeper.core.commands import REPLY_TOPIC
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind
from turnkeeper.core.states import DELIVERY_MOVES, IN_OUTBOX, DeliveryState, check_move
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import deliveries
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.past import DELIVERIES

_UNSENT = deliveries.c.done_at.is_(None)
_ALL = Prepared(DELIVERIES.where(_UNSENT))
_FIRST = Prepared(DELIVERIES.where(_UNSENT).limit(1))
_HOW_MANY = select(func.count()).where(deliveries.c.conversation_id == bindparam("id"), _UNSENT)
_COUNT = Prepared(_HOW_MANY)
_COUNT_COMMAND_REPLIES = Prepared(_HOW_MANY.where(deliveries.c.topic.like(f"{REPLY_TOPIC}%")))


class Outbox:
    """One conversation's deliveries that have not left yet, in the order in which they must."""

    def __init__(self, tx: Transaction, conversation: Conversation, now: float) -> None:
        self._tx = tx
        self._conversation = conversation
        self._now = now

    def all(self) -> list[Delivery]:
        return self._tx.all(Delivery, _ALL, id=self._conversation.id)

    def first(self) -> Delivery | None:
        return self._tx.first(Delivery, _FIRST, id=self._conversation.id)

    def count(self) -> int:
        return int(self._tx.run(_COUNT, id=self._conversation.id)[0][0])

    def has_command_reply(self) -> bool:
        return bool(self._tx.run(_COUNT_COMMAND_REPLIES, id=self._conversation.id)[0][0])

    def get(self, delivery_id: int) -> Delivery:
        """Returns that delivery, even if it has left."""
        return self._tx.get(Delivery, delivery_id)

    @property
    def preview(self) -> Delivery | None:
        """The post that shows the answer while it is being written, and that the answer will replace."""
        preview_id = self._conversation.preview_id
        return self.get(preview_id) if preview_id else None

    @property
    def is_showing(self) -> bool:
        """Whether the preview has left, so that the person may have begun to read it."""
        preview = self.preview
        return preview is not None and (preview.state is not DeliveryState.PENDING or preview.repeats > 0)

    def add(self, kind: DeliveryKind, chunk: Chunk, turn_id: int | None = None, topic: str | None = None) -> Delivery:
        """Queues a delivery. `topic` is what a notice is about, by which it can be counted or found again."""
        delivery = Delivery(
            conversation_id=self._conversation.id,
            turn_id=turn_id,
            kind=kind,
            chunk=chunk,
            queued_at=self._now,
            topic=topic,
        )
        return self._tx.add(delivery)

    def close_request(self, asked: Delivery, words: str, turn_id: int | None = None) -> None:
        """Has a request's post lose its buttons and gain those words. If it has yet to leave, it is dropped."""
        if asked.state is DeliveryState.PENDING and not asked.repeats:
            self.move(asked, DeliveryState.DROPPED)
        else:
            closed = Chunk(f"{asked.chunk.text}\n\n→ {words}")
            self.add(DeliveryKind.UPDATE, closed, turn_id, asked.topic).replaces_id = asked.id

    def move(self, delivery: Delivery, state: DeliveryState) -> None:
        move(delivery, state, self._now)


def move(delivery: Delivery, state: DeliveryState, now: float) -> None:
    """Moves a delivery to that state. Nothing else sets one."""
    check_move(DELIVERY_MOVES, delivery.state, state, f"delivery {delivery.id}")
    delivery.state = state
    delivery.done_at = None if state in IN_OUTBOX else now
