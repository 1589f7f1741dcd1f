"""Finds rows in a conversation's past. It changes nothing."""

from sqlalchemy import ColumnElement, bindparam, func, select

from turnkeeper.core.channel import Role
from turnkeeper.core.rows import Delivery, DeliveryKind, Event, Message, MessageKind, Session
from turnkeeper.core.states import State
from turnkeeper.store.db.tables import deliveries, events, messages, sessions, turns
from turnkeeper.store.db.transaction import Transaction

# All of a conversation's, in order. Each takes the conversation's id as the parameter "id".
MESSAGES = select(messages).where(messages.c.conversation_id == bindparam("id")).order_by(messages.c.number)
DELIVERIES = select(deliveries).where(deliveries.c.conversation_id == bindparam("id")).order_by(deliveries.c.id)

FROM_A_PERSON = messages.c.kind.not_in((MessageKind.RESULT, MessageKind.POST))


class PastRows:
    """Looks up one conversation's rows, settled or not."""

    def __init__(self, tx: Transaction, conversation_id: int) -> None:
        self.tx = tx
        self.id = conversation_id

    # The sessions.

    def latest_sessions(self, limit: int, belongs_to: str | None = None) -> list[Session]:
        """Returns the sessions of that built-in agent, or else of any, the latest first."""
        query = select(sessions).where(sessions.c.conversation_id == self.id)
        if belongs_to:
            query = query.where(sessions.c.belongs_to == belongs_to)
        return self.tx.all(Session, query.order_by(sessions.c.number.desc()).limit(limit))

    def next_session_number(self) -> int:
        latest = self.latest_sessions(1)
        return latest[0].number + 1 if latest else 1

    def session_numbered(self, number: int) -> Session | None:
        query = select(sessions).where(sessions.c.conversation_id == self.id, sessions.c.number == number)
        return self.tx.first(Session, query)

    def session_of(self, turn_id: int) -> int:
        """Returns the id of that turn's session."""
        session_id: int = self.tx.execute(select(turns.c.session_id).where(turns.c.id == turn_id)).scalar_one()
        return session_id

    def has_turn_since(self, at: float) -> bool:
        """Returns whether a turn was opened after that time."""
        latest = select(turns.c.opened_at).where(turns.c.conversation_id == self.id).order_by(turns.c.id.desc())
        return (self.tx.execute(latest.limit(1)).scalar() or 0) > at

    # The messages.

    def message_numbered(self, number: int) -> Message | None:
        return self._last_message(messages.c.number == number)

    def message_with_platform_id(self, platform_id: str) -> Message | None:
        """Returns the latest message with that id on its platform. Its edits have the same id, and are passed over."""
        # It is not sorted in SQL, or SQLite would walk back through the conversation rather than use the index.
        query = MESSAGES.where(messages.c.platform_id == platform_id, messages.c.kind != MessageKind.EDIT)
        found = self.tx.all(Message, query.order_by(None), id=self.id)
        return max(found, key=lambda message: message.number, default=None)

    def last_text(self) -> Message | None:
        """Returns the latest message for the agent."""
        return self._last_message(messages.c.kind == MessageKind.TEXT, messages.c.state != State.APPLIED)

    def is_first_text(self, message: Message) -> bool:
        """Returns whether only commands and edits came before the message."""
        return self._last_message(messages.c.kind == MessageKind.TEXT, messages.c.number < message.number) is None

    def has_heard_from(self, person_id: int, by: float) -> bool:
        """Returns whether that person had sent a message here by that time."""
        return (
            self._last_message(messages.c.sender_id == person_id, messages.c.sent_at <= by, FROM_A_PERSON) is not None
        )

    def last_from_admin(self) -> Message | None:
        return self._last_message(messages.c.role == Role.ADMIN, FROM_A_PERSON)

    def messages_of(self, turn_id: int) -> list[Message]:
        return self.tx.all(Message, select(messages).where(messages.c.turn_id == turn_id).order_by(messages.c.number))

    def answered_by(self, delivery: Delivery) -> list[Message]:
        """Returns the messages of the delivery's turn, or else the post that it is part of."""
        if delivery.turn_id:
            return self.messages_of(delivery.turn_id)
        post = self.message_numbered(delivery.message) if delivery.message else None
        return [post] if post else []

    def posts_from(self, number: int) -> list[Message]:
        """Returns the posts from that number on that have gone to the outbox, or were only for the record."""
        gone = messages.c.kind == MessageKind.POST, messages.c.state.in_((State.ANSWERED, State.APPLIED))
        not_erased = messages.c.sender_name != ""
        return self.tx.all(Message, MESSAGES.where(messages.c.number >= number, not_erased, *gone), id=self.id)

    def unspoken(self) -> list[Message]:
        """Returns the messages whose answers wait to be turned into speech, oldest first."""
        # It is not sorted in SQL, or SQLite would walk through the conversation rather than use the index.
        query = MESSAGES.where(messages.c.unspoken.is_not(None)).order_by(None)
        return sorted(self.tx.all(Message, query, id=self.id), key=lambda message: message.number)

    def _last_message(self, *conditions: ColumnElement[bool]) -> Message | None:
        query = select(messages).where(messages.c.conversation_id == self.id, *conditions)
        return self.tx.first(Message, query.order_by(messages.c.number.desc()).limit(1))

    # The deliveries.

    def delivery_with_platform_id(self, platform_id: str) -> Delivery | None:
        """Returns the latest delivery with that id on its platform."""
        return self._last_delivery(deliveries.c.platform_id == platform_id)

    def answer_outside_turn(self, message: Message) -> list[Delivery]:
        """Returns the parts of an answer that the message got without a turn."""
        query = DELIVERIES.where(deliveries.c.message == message.number, deliveries.c.kind == DeliveryKind.ANSWER)
        return self.tx.all(Delivery, query, id=self.id)

    def last_answer_sent(self) -> Delivery | None:
        """Returns the latest answer that has left the outbox."""
        return self._last_delivery(deliveries.c.kind == DeliveryKind.ANSWER, deliveries.c.done_at.is_not(None))

    def sent_between(self, earlier: Delivery, later: Delivery) -> bool:
        """Returns whether a new post was queued between those two deliveries."""
        is_a_post = deliveries.c.kind.not_in((DeliveryKind.REMOVAL, DeliveryKind.UPDATE))
        return self._last_delivery(deliveries.c.id > earlier.id, deliveries.c.id < later.id, is_a_post) is not None

    def took_in_since(self, preview: Delivery, answer: Delivery) -> bool:
        """Returns whether the answer is also to a person's message that came after the preview was posted."""
        posted_at = preview.tried_at or preview.queued_at
        return any(one.is_from_person and one.stored_at > posted_at for one in self.answered_by(answer))

    def times_said(self, topic: str, since: float, until: float) -> int:
        """Returns how many notices on that subject were queued between those times."""
        column = deliveries.c
        query = select(func.count()).where(column.conversation_id == self.id, column.topic == topic)
        query = query.where(column.kind != DeliveryKind.UPDATE)
        return self.tx.execute(query.where(column.queued_at > since, column.queued_at < until)).scalar_one()

    def _last_delivery(self, *conditions: ColumnElement[bool]) -> Delivery | None:
        query = select(deliveries).where(deliveries.c.conversation_id == self.id, *conditions)
        return self.tx.first(Delivery, query.order_by(deliveries.c.id.desc()).limit(1))

    # The events.

    def history_of(self, message: Message) -> list[Event]:
        """Returns the message's own events, and those of its turns from the moment that it entered them, in order."""
        query = select(events).where(events.c.conversation_id == self.id, events.c.message == message.number)
        own = self.tx.all(Event, query)
        entered: dict[int | None, int] = {}  # the number of its first event in each turn
        for event in own:
            entered[event.turn_id] = min(event.number, entered.get(event.turn_id, event.number))
        its_turns = query.with_only_columns(events.c.turn_id).correlate(None)
        of_turns = self.tx.all(Event, select(events).where(events.c.message.is_(None), events.c.turn_id.in_(its_turns)))
        shared = [event for event in of_turns if event.number > entered[event.turn_id]]
        return sorted(own + shared, key=lambda event: event.number)
