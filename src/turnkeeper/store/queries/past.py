"""Finds rows in a conversation's past. It changes nothing."""

from sqlalchemy import ColumnElement, Select, bindparam, func, select

from turnkeeper.core.channel import Role
from turnkeeper.core.rows import (
    Delivery,
    DeliveryKind,
    Event,
    Message,
    MessageKind,
    Session,
)
from turnkeeper.core.states import State
from turnkeeper.store.db.tables import deliveries, events, messages, sessions, turns
from turnkeeper.store.db.transaction import Transaction

MESSAGES = select(messages).where(messages.c.conversation_id == bindparam("id")).order_by(messages.c.number)
DELIVERIES = select(deliveries).where(deliveries.c.conversation_id == bindparam("id")).order_by(deliveries.c.id)


class PastRows:
    def __init__(self, tx: Transaction, conversation_id: int) -> None:
        self.tx, self.id = tx, conversation_id

    def latest_sessions(self, limit: int) -> list[Session]:
        query = select(sessions).where(sessions.c.conversation_id == self.id, sessions.c.number > 0)
        return self.tx.all(Session, query.order_by(sessions.c.number.desc()).limit(limit))

    def session_numbered(self, number: int) -> Session | None:
        query = select(sessions).where(sessions.c.conversation_id == self.id, sessions.c.number == number)
        return self.tx.first(Session, query)

    def message_numbered(self, number: int) -> Message | None:
        return self._last(MESSAGES.where(messages.c.number == number))

    def message_called(self, platform_id: str) -> Message | None:
        # Unordered, or SQLite would walk back through the conversation rather than use the index.
        query = MESSAGES.where(messages.c.platform_id == platform_id, messages.c.kind != MessageKind.EDIT)
        return max(self.tx.all(Message, query.order_by(None), id=self.id), key=lambda one: one.number, default=None)

    def last_text(self) -> Message | None:
        return self._last(MESSAGES.where(messages.c.kind == MessageKind.TEXT, messages.c.state != State.APPLIED))

    def is_first_text(self, message: Message) -> bool:
        earlier = MESSAGES.where(messages.c.kind == MessageKind.TEXT, messages.c.number < message.number)
        return self._last(earlier) is None

    def has_heard_from(self, person_id: int, by: float) -> bool:
        return self._last(MESSAGES.where(messages.c.sender_id == person_id, messages.c.sent_at <= by)) is not None

    def last_from_admin(self) -> Message | None:
        return self._last(MESSAGES.where(messages.c.role == Role.ADMIN))

    def messages_of(self, turn_id: int) -> list[Message]:
        return self.tx.all(Message, select(messages).where(messages.c.turn_id == turn_id).order_by(messages.c.number))

    def session_of(self, turn_id: int) -> int:
        session_id: int = self.tx.execute(select(turns.c.session_id).where(turns.c.id == turn_id)).scalar_one()
        return session_id

    def _last(self, query: Select[*tuple[object, ...]]) -> Message | None:
        return self.tx.first(Message, query.order_by(None).order_by(messages.c.number.desc()).limit(1), id=self.id)

    def delivery_called(self, platform_id: str) -> Delivery | None:
        return self._last_delivery(deliveries.c.platform_id == platform_id)

    def last_answer_sent(self) -> Delivery | None:
        return self._last_delivery((deliveries.c.kind == DeliveryKind.ANSWER) & deliveries.c.done_at.is_not(None))

    def _last_delivery(self, condition: ColumnElement[bool]) -> Delivery | None:
        query = DELIVERIES.where(condition).order_by(None).order_by(deliveries.c.id.desc())
        return self.tx.first(Delivery, query.limit(1), id=self.id)

    def sent_between(self, earlier: Delivery, later: Delivery) -> bool:
        query = DELIVERIES.where(deliveries.c.id > earlier.id, deliveries.c.id < later.id)
        return bool(
            self.tx.first(
                Delivery, query.where(deliveries.c.kind.not_in((DeliveryKind.REMOVAL, DeliveryKind.UPDATE))), id=self.id
            )
        )

    def times_said(self, topic: str, since: float, until: float) -> int:
        column = deliveries.c
        query = select(func.count()).where(column.conversation_id == self.id, column.topic == topic)
        return self.tx.execute(query.where(column.queued_at > since, column.queued_at < until)).scalar_one()

    def history_of(self, message: Message) -> list[Event]:
        """Its own events, and those of its turns from the moment that it entered them."""
        query = select(events).where(events.c.conversation_id == self.id, events.c.message == message.number)
        own = self.tx.all(Event, query)
        entered: dict[int | None, int] = {}
        for event in own:
            entered[event.turn_id] = min(event.number, entered.get(event.turn_id, event.number))
        its_turns = query.with_only_columns(events.c.turn_id).correlate(None)
        of_turns = self.tx.all(Event, select(events).where(events.c.message.is_(None), events.c.turn_id.in_(its_turns)))
        shared = [event for event in of_turns if event.number > entered[event.turn_id]]
        return sorted(own + shared, key=lambda event: event.number)
