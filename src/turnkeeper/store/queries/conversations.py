"""One conversation's rows, locked for the length of a transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from sqlalchemy import bindparam, func, select

from turnkeeper.core import wording
from turnkeeper.core.channel import Address, Chunk, Role
from turnkeeper.core.context import View
from turnkeeper.core.record import Body, Entry, File, Response, Result
from turnkeeper.core.rows import (
    Approval,
    Conversation,
    Delivery,
    DeliveryKind,
    Event,
    Message,
    MessageKind,
    Session,
    Turn,
)
from turnkeeper.core.states import TRANSITIONS, UNSETTLED, DeliveryState, Phase, State
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import approvals, attachments, conversations, deliveries, entries, messages, turns
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import search
from turnkeeper.store.queries.past import DELIVERIES, MESSAGES, PastRows

_ID = bindparam("id", type_=conversations.c.id.type)
_LOCKED = select(conversations).with_for_update(key_share=True)
_ENTRIES = select(entries.c.number, entries.c.body).where(entries.c.session_id == _ID).order_by(entries.c.number)

_CONVERSATION = Prepared(_LOCKED.where(conversations.c.id == _ID))
_AT_ADDRESS = Prepared(_LOCKED.where(*(conversations.c[name] == bindparam(name) for name in Address.__annotations__)))
_OPEN_TURN = Prepared(select(turns).where(turns.c.conversation_id == _ID, turns.c.ended_at.is_(None)))
_INBOX = Prepared(MESSAGES.where(messages.c.settled_at.is_(None)))
_KEY = Prepared(select(messages.c.id).where(messages.c.key == bindparam("key")))
_OUTBOX = Prepared(DELIVERIES.where(deliveries.c.done_at.is_(None)))
_OUTBOX_HEAD = Prepared(DELIVERIES.where(deliveries.c.done_at.is_(None)).limit(1))
_UNSENT = Prepared(select(func.count()).where(deliveries.c.conversation_id == _ID, deliveries.c.done_at.is_(None)))
_TAIL = Prepared(_ENTRIES.where(entries.c.number > bindparam("through"), entries.c.number <= bindparam("last")))
_APPROVALS = Prepared(select(approvals).where(approvals.c.conversation_id == _ID, approvals.c.closed_at.is_(None)))
_ASKED = Prepared(select(approvals).where(approvals.c.origin_id == _ID, approvals.c.closed_at.is_(None)))
_APPEND = Prepared(entries.insert().returning(entries.c.id))


def conversation(tx: Transaction, conversation_id: int) -> Conversation:
    return tx.all(Conversation, _CONVERSATION, id=conversation_id)[0]


def find(tx: Transaction, address: Address) -> Conversation | None:
    return tx.first(Conversation, _AT_ADDRESS, **vars(address))


def conversation_at(tx: Transaction, address: Address) -> Conversation:
    return find(tx, address) or tx.add(Conversation(**vars(address)))


def is_stored(tx: Transaction, key: str) -> bool:
    return bool(tx.run(_KEY, key=key))


def message_keyed(tx: Transaction, key: str) -> Message | None:
    return tx.first(Message, select(messages).where(messages.c.key == key))


class ConversationRows(PastRows):
    def __init__(self, tx: Transaction, conversation: Conversation, now: float) -> None:
        super().__init__(tx, conversation.id)
        self.conversation, self.now = conversation, now

    @cached_property
    def turn(self) -> Turn | None:
        """The open one."""
        return self.tx.first(Turn, _OPEN_TURN, id=self.id)

    @property
    def turn_id(self) -> int | None:
        return self.turn.id if self.turn else None

    @cached_property
    def inbox(self) -> list[Message]:
        """The messages that have not been settled, in order."""
        return self.tx.all(Message, _INBOX, id=self.id)

    @property
    def showing(self) -> bool:
        return bool((preview := self.preview) and (preview.state is not DeliveryState.PENDING or preview.repeats))

    @property
    def preview(self) -> Delivery | None:
        return self.delivery(self.conversation.preview_id) if self.conversation.preview_id else None

    @property
    def phase(self) -> Phase:
        assert self.turn
        return Phase.SHOWING if self.turn.phase is Phase.ASKING and self.showing else self.turn.phase

    @property
    def unanswered(self) -> list[Message]:
        """Those in the record: the open turn's, or else the parked ones."""
        return [message for message in self.inbox if message.entry is not None and message.schedule_id == self.firing]

    @property
    def guest(self) -> int | None:
        """Whose folder the turn is confined to. Two guests together get the conversation's, below zero."""
        guests = {message.sender_id for message in self.unanswered if message.role is not Role.ADMIN}
        return -self.id if len(guests) > 1 else next(iter(guests), None)

    @contextmanager
    def past_firing(self) -> Iterator[None]:
        """Within this, the session and the agent are the conversation's own, even while a firing runs."""
        firing = self.turn if self.firing else None
        self.turn = None if firing else self.turn
        try:
            yield
        finally:
            self.turn = firing or self.turn

    def bundles(self, *states: State) -> list[list[Message]]:
        """Messages in those states, in order, each as the list of its parts."""
        chosen = (message for message in self.inbox if message.state in states and message.kind is not MessageKind.EDIT)
        return [list(parts) for _, parts in groupby(chosen, lambda message: message.bundle)]

    @property
    def firing(self) -> int | None:
        """The schedule that the open turn is for."""
        return self.turn.schedule_id if self.turn else None

    @property
    def session(self) -> Session:
        """A firing has one of its own."""
        session_id = self.turn.session_id if self.turn else self.conversation.session_id
        return self.tx.get(Session, session_id) if session_id else self.start_session()

    def start_session(self) -> Session:
        number = max((session.number for session in self.latest_sessions(1)), default=0) + 1
        session = Session(conversation_id=self.id, number=number, started_at=self.now, outside=False)
        return self.enter(self.tx.add(session))

    def enter(self, session: Session) -> Session:
        self.conversation.session_id = session.id
        return session

    def append(self, body: Body) -> int:
        session = self.session
        session.last_entry += 1
        if isinstance(body, Result):
            session.outside = True
        place = {"session_id": session.id, "number": session.last_entry}
        ((entry_id,),) = self.tx.run(_APPEND, **place, turn_id=self.turn_id, at=self.now, body=body)
        if session.number > 0:
            search.index(self.tx, self.conversation, entry_id, body)
        return session.last_entry

    def complete(self, number: int, before: str, after: str, files: Sequence[File] = ()) -> None:
        """Adds its thread and what its files say to a message's entry. No model has seen it yet."""
        where = entries.c.session_id == self.session.id, entries.c.number == number
        entry_id, body = self.tx.execute(select(entries.c.id, entries.c.body).where(*where)).one()
        text = wording.lines(before, body.text, after)
        as_typed = wording.lines(before, body.as_typed, after) if body.as_typed else ""
        body = replace(body, text=text, as_typed=as_typed, files=(*body.files, *files))
        self.tx.execute(entries.update().where(*where).values(body=body))
        search.drop(self.tx, [entry_id])
        search.index(self.tx, self.conversation, entry_id, body)

    def mark_unshown(self, delivery: Delivery) -> None:
        """Keeps the words of that delivery's turn from the rest of a group, which did not get to see all of them."""
        if self.conversation.private or delivery.turn_id is None:
            return
        of_turn = entries.c.session_id == self.session_of(delivery.turn_id), entries.c.turn_id == delivery.turn_id
        for entry_id, body in self.tx.execute(select(entries.c.id, entries.c.body).where(*of_turn)).all():
            if isinstance(body, Response) and body.text and not body.unshown:
                self.tx.execute(
                    entries.update().where(entries.c.id == entry_id).values(body=replace(body, unshown=True))
                )
                search.drop(self.tx, [entry_id])

    def record(self, view: View) -> list[Entry]:
        """Without what the view's summary stands for, so a long session costs no more than a short one."""
        found: list[Entry] = []
        holder, last = self.session, self.session.last_entry
        while True:
            kept = [number for number in view.kept if number <= last]
            before = self.tx.execute(_ENTRIES.where(entries.c.number.in_(kept)), {"id": holder.id}) if kept else ()
            tail = self.tx.run(_TAIL, id=holder.id, through=view.through, last=last)
            found[:0] = [Entry(*row) for row in (*before, *tail)]
            if holder.base_id is None or not (view.kept or view.through < holder.base_entry):
                return found
            holder, last = self.tx.get(Session, holder.base_id), min(last, holder.base_entry)

    def attach(self, message_id: int, path: str, data: bytes) -> None:
        """Stores a file. If it does not fit on the disk, the whole operation fails with `NoRoom`."""
        self.tx.before_file(len(data))
        self.tx.execute(attachments.delete().where(attachments.c.path == path))
        # Given as parameters, since SQLAlchemy's cache would keep the first file that a statement held.
        self.tx.execute(attachments.insert(), {"message_id": message_id, "path": path, "data": data})

    def attached(self, path: str) -> bytes | None:
        return self.tx.execute(select(attachments.c.data).where(attachments.c.path == path)).scalar()

    def attached_size(self, path: str) -> int:
        """Returns the size of a stored file without reading it, and 0 if there is none."""
        return self.tx.execute(select(func.length(attachments.c.data)).where(attachments.c.path == path)).scalar() or 0

    def file_of(self, chunk: Chunk) -> bytes:
        return (self.attached(chunk.blob) or b"") if chunk.blob else chunk.text.encode()

    def outbox(self) -> list[Delivery]:
        return self.tx.all(Delivery, _OUTBOX, id=self.id)

    def unsent(self) -> int:
        """Counts the deliveries in the outbox."""
        return int(self.tx.run(_UNSENT, id=self.id)[0][0])

    def next_delivery(self) -> Delivery | None:
        return self.tx.first(Delivery, _OUTBOX_HEAD, id=self.id)

    def delivery(self, delivery_id: int) -> Delivery:
        return self.tx.get(Delivery, delivery_id)

    def approval(self, approval_id: int) -> Approval:
        return self.tx.get(Approval, approval_id)

    def open_approvals(self) -> list[Approval]:
        return self.tx.all(Approval, _APPROVALS, id=self.id)

    def approvals_asked(self) -> list[Approval]:
        return self.tx.all(Approval, _ASKED, id=self.id)

    def queue(self, kind: DeliveryKind, chunk: Chunk, topic: str | None = None) -> Delivery:
        delivery = Delivery(conversation_id=self.id, turn_id=self.turn_id, kind=kind, chunk=chunk, queued_at=self.now)
        delivery.topic = topic
        return self.tx.add(delivery)

    def store(self, message: Message, detail: str = "") -> Message:
        """Numbers it, and puts it in the inbox."""
        self.conversation.last_message += 1
        message.conversation_id, message.stored_at, self.conversation.active_at = self.id, self.now, self.now
        message.number = message.bundle = self.conversation.last_message
        self.inbox = [*self.inbox, self.tx.add(message)]
        self.log(State.STORED, detail, message.number, None)
        return message

    def close(self, delivery: Delivery, state: DeliveryState) -> None:
        delivery.state, delivery.done_at = state, self.now

    def move(self, message: Message, state: State, detail: str = "") -> None:
        """The only way that a message's state changes, so that its events are complete."""
        if state not in TRANSITIONS.get(message.state, ()):
            raise AssertionError(f"message {message.id} cannot go from {message.state} to {state}")
        message.state = state
        if state not in UNSETTLED:
            message.settled_at = self.now
            self.inbox = [other for other in self.inbox if other is not message]
        self.log(state, detail, message.number, message.turn_id)

    def log(
        self, kind: str, detail: str, message: int | None, turn_id: int | None, delivery_id: int | None = None
    ) -> None:
        self.conversation.last_event += 1
        number = self.conversation.last_event
        self.tx.log(
            Event(
                conversation_id=self.id,
                number=number,
                at=self.now,
                kind=kind,
                message=message,
                turn_id=turn_id,
                detail=detail,
                delivery_id=delivery_id,
            )
        )
