"""Finds and locks a conversation, and holds its rows for the length of a transaction."""

from dataclasses import replace
from functools import cached_property
from itertools import groupby

from sqlalchemy import bindparam, select

from turnkeeper.core.channel import Address, Role
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Approval, Conversation, Event, Job, Message, MessageKind, Session, Turn
from turnkeeper.core.states import JOB_MOVES, MESSAGE_MOVES, TURN_MOVES, UNSETTLED, JobState, Phase, State, check_move
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import ADDRESS_COLUMNS, approvals, conversations, messages, turns
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import jobs
from turnkeeper.store.queries.outbox import Outbox
from turnkeeper.store.queries.past import MESSAGES, PastRows

_ID = bindparam("id", type_=conversations.c.id.type)
_LOCKED = select(conversations).with_for_update(key_share=True)

_CONVERSATION = Prepared(_LOCKED.where(conversations.c.id == _ID))
_AT_ADDRESS = Prepared(_LOCKED.where(*(column == bindparam(column.name) for column in ADDRESS_COLUMNS)))
_OPEN_TURN = Prepared(select(turns).where(turns.c.conversation_id == _ID, turns.c.ended_at.is_(None)))
_INBOX = Prepared(MESSAGES.where(messages.c.settled_at.is_(None)))
_KEY = Prepared(select(messages.c.id).where(messages.c.key == bindparam("key")))
_APPROVALS = Prepared(select(approvals).where(approvals.c.conversation_id == _ID, approvals.c.closed_at.is_(None)))
_ASKED = Prepared(select(approvals).where(approvals.c.origin_id == _ID, approvals.c.closed_at.is_(None)))


def lock(tx: Transaction, conversation_id: int) -> Conversation:
    """Returns the conversation, which no other transaction can change until this one ends."""
    return tx.all(Conversation, _CONVERSATION, id=conversation_id)[0]


def read(tx: Transaction, conversation_id: int) -> Conversation:
    """Returns the conversation without locking it, for a look that changes nothing."""
    return tx.get(Conversation, conversation_id)


def find(tx: Transaction, address: Address) -> Conversation | None:
    """Locks and returns the conversation at that address, if there is one."""
    return tx.first(Conversation, _AT_ADDRESS, **vars(address))


def read_at(tx: Transaction, address: Address) -> Conversation | None:
    """Returns the conversation at that address without locking it, if there is one."""
    at_address = (column == getattr(address, column.name) for column in ADDRESS_COLUMNS)
    return tx.first(Conversation, select(conversations).where(*at_address))


def find_or_add(tx: Transaction, address: Address) -> Conversation:
    return find(tx, address) or tx.add(Conversation(**vars(address)))


def outside_thread(tx: Transaction, thread: Conversation) -> Conversation:
    """Locks and returns the same chat's conversation that is in no thread. That may be the given one."""
    around = find_or_add(tx, replace(thread.address, thread=""))
    if not around.last_message:
        around.private, around.person_id = thread.private, around.person_id or thread.person_id
    return around


def is_stored(tx: Transaction, key: str) -> bool:
    """Returns whether any conversation has a message with that key."""
    return bool(tx.run(_KEY, key=key))


def message_keyed(tx: Transaction, key: str) -> Message | None:
    return tx.first(Message, select(messages).where(messages.c.key == key))


class ConversationRows:
    """The rows of one locked conversation that say what is going on in it now.

    A change to a row is written when the transaction commits. Reading a property never changes anything.
    """

    def __init__(self, tx: Transaction, conversation: Conversation, now: float) -> None:
        self.tx = tx
        self.conversation = conversation
        self.id = conversation.id
        self.now = now
        self.outbox = Outbox(tx, conversation, now)
        self.past = PastRows(tx, conversation.id)

    # The turn.

    @cached_property
    def turn(self) -> Turn | None:
        """The open turn, if there is one."""
        return self.tx.first(Turn, _OPEN_TURN, id=self.id)

    @property
    def turn_id(self) -> int | None:
        return self.turn.id if self.turn else None

    @property
    def phase(self) -> Phase:
        """The open turn's phase as the chat sees it, which is SHOWING once a preview has left."""
        assert self.turn
        return Phase.SHOWING if self.turn.phase is Phase.ASKING and self.outbox.is_showing else self.turn.phase

    def enter_phase(self, phase: Phase) -> None:
        """Moves the open turn to that phase. Nothing else sets one."""
        assert self.turn
        check_move(TURN_MOVES, self.turn.phase, phase, f"turn {self.turn.id}")
        self.turn.phase = phase

    # The messages.

    @cached_property
    def inbox(self) -> list[Message]:
        """The messages that have no fate yet, in order."""
        return self.tx.all(Message, _INBOX, id=self.id)

    @property
    def unanswered(self) -> list[Message]:
        """The inbox's messages that have entered the record: the open turn's, or else the parked ones."""
        return [message for message in self.inbox if message.entry is not None]

    @property
    def guests(self) -> set[int | None]:
        """The ids of the guests among the senders of the unanswered messages."""
        return {message.sender_id for message in self.unanswered if message.role is not Role.ADMIN}

    def bundles(self, *states: State) -> list[list[Message]]:
        """Returns the messages in those states, in order. Each is a list, since a platform may send one in parts."""
        chosen = (message for message in self.inbox if message.state in states and message.kind is not MessageKind.EDIT)
        return [list(parts) for _, parts in groupby(chosen, lambda message: message.bundle)]

    def store(self, message: Message, detail: str = "") -> Message:
        """Numbers the message, and puts it in the inbox."""
        self.conversation.last_message += 1
        self.conversation.active_at = message.stored_at = self.now
        message.conversation_id = self.id
        message.number = message.bundle = self.conversation.last_message
        self.inbox = [*self.inbox, self.tx.add(message)]
        self.log(State.STORED, detail, message=message.number)
        return message

    def move(self, message: Message, state: State, detail: str = "") -> None:
        """Moves the message to that state, and logs it. Nothing else sets one, so a message's events are complete."""
        check_move(MESSAGE_MOVES, message.state, state, f"message {message.id}")
        message.state = state
        if state not in UNSETTLED:
            message.settled_at = self.now
            self.inbox = [other for other in self.inbox if other is not message]
        self.log(state, detail, message=message.number, turn_id=message.turn_id)

    # The sessions.

    @property
    def session(self) -> Session:
        """The conversation's current session. It must have one, as every conversation that the engine opens does."""
        assert self.conversation.session_id
        return self.tx.get(Session, self.conversation.session_id)

    def start_session(self, belongs_to: str) -> Session:
        """Adds an empty session of that built-in agent, and makes it the current one."""
        session = self._add_session(belongs_to)
        self.conversation.session_id = session.id
        return session

    def latest_session_of(self, belongs_to: str) -> Session:
        """Returns the latest session of that built-in agent. One is added if it has none here."""
        latest = self.past.latest_sessions(1, belongs_to)
        return latest[0] if latest else self._add_session(belongs_to)

    def _add_session(self, belongs_to: str) -> Session:
        number = self.past.next_session_number()
        return self.tx.add(
            Session(conversation_id=self.id, number=number, started_at=self.now, outside=False, belongs_to=belongs_to)
        )

    # The jobs.

    @cached_property
    def job(self) -> Job | None:
        """The job whose own conversation this is, if it is one's."""
        return jobs.numbered(self.tx, self.conversation.job_id) if self.conversation.job_id else None

    @property
    def chat_id(self) -> int:
        """The id of the conversation that has the people: this one, unless it is a job's."""
        return self.job.chat_id if self.job else self.id

    def move_job(self, state: JobState) -> None:
        """Moves this conversation's job to that state. Nothing else sets one."""
        assert self.job
        check_move(JOB_MOVES, self.job.state, state, f"job {self.job.id}")
        self.job.state = state
        if state not in JOB_MOVES:
            self.job.ended_at = self.now

    def running_children(self) -> list[Job]:
        """Returns the running jobs whose results will come to this conversation."""
        return [job for job in jobs.running_in(self.tx, self.chat_id) if job.parent_id == self.id]

    def awaited_jobs(self) -> list[Job]:
        """Returns those of them whose results this conversation's agent is to answer."""
        return [job for job in self.running_children() if not job.posts_its_answer]

    # The approvals.

    def open_approvals(self) -> list[Approval]:
        """Returns the open requests that were put in this conversation."""
        return self.tx.all(Approval, _APPROVALS, id=self.id)

    def approvals_asked(self) -> list[Approval]:
        """Returns the open requests that this conversation's agent has made, wherever they were put."""
        return self.tx.all(Approval, _ASKED, id=self.id)

    # The events.

    def log(
        self,
        kind: State | EventKind,
        detail: str = "",
        *,
        message: int | None = None,
        turn_id: int | None = None,
        delivery_id: int | None = None,
        call_id: str | None = None,
    ) -> None:
        """Adds an event. `message` is the number of the message that it is about."""
        self.conversation.last_event += 1
        self.tx.log(
            Event(
                conversation_id=self.id,
                number=self.conversation.last_event,
                at=self.now,
                kind=kind,
                message=message,
                turn_id=turn_id,
                detail=detail,
                delivery_id=delivery_id,
                call_id=call_id,
            )
        )
