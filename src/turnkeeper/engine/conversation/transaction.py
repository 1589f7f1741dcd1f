"""One conversation inside one transaction. Every decision of the engine is a plain function that takes one of these.

The code calls it `chat`. It has three parts:

- `chat.rows` is what is stored: the inbox, the open turn, the sessions and the outbox.
- `chat.settings` is what the settings come to in this conversation.
- `chat.effects` collects what should happen after the commit, such as waking the sender.

Its own methods are the few changes that touch both rows and effects.

A job's conversation has nobody in it. What the gateway says there goes to the job's chat, under the job's name.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from random import Random
from typing import Protocol

from turnkeeper.core import limits
from turnkeeper.core.channel import Address, Button, Channel, Chunk, Role
from turnkeeper.core.channel_abilities import AwaitsJobs, RespellsCommands, ShowsButtons
from turnkeeper.core.duties import Duty
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind, Message
from turnkeeper.core.states import State
from turnkeeper.core.text import capitalised
from turnkeeper.engine.conversation.effects import Effects
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries.conversations import ConversationRows

# The mark that a person sees on their message in each state. In any other state it has none.
_RECEIPTS = {
    State.WAITING: State.WAITING,
    State.OFFERED: State.WAITING,
    State.JOINED: State.JOINED,
    State.PARKED: State.PARKED,
    State.REFUSED: State.REFUSED,
}


class Host(Protocol):
    """As much of the node as a transaction needs."""

    options: Options
    random: Random

    def open(self, tx: Transaction, conversation: Conversation) -> "ConversationTx":
        """Opens a locked conversation for changes."""

    def drives(self, address: Address) -> bool:
        """Returns whether this process serves that address's channel."""

    def is_alive(self, tx: Transaction, name: str | None) -> bool:
        """Returns whether the node of that name is running."""


class ConversationTx:
    def __init__(self, rows: ConversationRows, channel: Channel, host: Host) -> None:
        self.rows = rows
        self.settings = ConversationSettings(host.options, rows.conversation, rows)
        self.effects = Effects()
        self.channel, self.host = channel, host
        self.tx, self.conversation, self.id, self.now = rows.tx, rows.conversation, rows.id, rows.now
        self.touched = {self.id: self}  # every conversation that this transaction has opened, by its id
        self.at_hand: Message | None = None  # the message that is being dealt with, and is blamed for an exception

    @property
    def options(self) -> Options:
        """The options, as this conversation's built-in agent has them."""
        return self.settings.options

    def other(self, conversation_id: int) -> "ConversationTx":
        """Opens another conversation in the same transaction. Its effects follow the same commit."""
        if conversation_id not in self.touched:
            found = self.host.open(self.tx, conversations.lock(self.tx, conversation_id))
            found.touched = self.touched
            self.touched[conversation_id] = found
        return self.touched[conversation_id]

    @property
    def home(self) -> "ConversationTx":
        """The conversation that has the people: this one, unless it is a job's."""
        return self.other(self.rows.chat_id)

    @property
    def can_speak_later(self) -> bool:
        """Whether anyone is sure to hear what is said here after the open turn has ended."""
        return not (self.conversation.job_id or isinstance(self.channel, AwaitsJobs))

    @contextmanager
    def dealing_with(self, message: Message) -> Iterator[None]:
        """Has that message blamed for an exception in the block, in place of the one that is at hand."""
        before, self.at_hand = self.at_hand, message
        yield
        self.at_hand = before

    # Messages and events.

    def move(self, message: Message, state: State, detail: str = "") -> None:
        """Moves a message to that state, and updates the mark that its sender sees on it."""
        self.rows.move(message, state, self.options.mask(detail))
        if state is State.JOINED:
            self.effects.measure("steers", self.conversation.channel)
        receipt = _RECEIPTS.get(state)
        keeps_its_mark = state is State.ANSWERED and message.receipt is State.JOINED
        is_on_platform = message.is_from_person and not self.conversation.job_id
        if is_on_platform and receipt != message.receipt and not keeps_its_mark:
            message.receipt = self.effects.receipts[message.platform_id] = receipt

    def move_all(self, messages: Iterable[Message], state: State, detail: str = "") -> None:
        for message in list(messages):
            self.move(message, state, detail)

    def log(
        self,
        kind: EventKind,
        detail: str = "",
        *,
        message: int | None = None,
        turn_id: int | None = None,
        delivery_id: int | None = None,
    ) -> None:
        """Adds an event, with any secret in its detail masked."""
        self.rows.log(kind, self.options.mask(detail), message=message, turn_id=turn_id, delivery_id=delivery_id)

    def log_turn(self, kind: EventKind, detail: str = "", *, call_id: str | None = None) -> None:
        """Adds an event of the open turn."""
        self.rows.log(kind, self.options.mask(detail), turn_id=self.rows.turn_id, call_id=call_id)

    # Speaking. Nothing is sent here: these add rows to the outbox, and wake the sender.

    def queue(self, kind: DeliveryKind, chunk: Chunk, topic: str | None = None) -> Delivery:
        if job := self.rows.job:
            delivery = self.home.queue_outside_turn(kind, chunk, topic)
            delivery.job_id = job.id
            return delivery
        self.effects.wake(Duty.SEND)
        return self.rows.outbox.add(kind, chunk, self.rows.turn_id, topic)

    def queue_outside_turn(self, kind: DeliveryKind, chunk: Chunk, topic: str | None = None) -> Delivery:
        """Queues something that has nothing to do with the turn that may be open."""
        self.effects.wake(Duty.SEND)
        return self.rows.outbox.add(kind, chunk, None, topic)

    def deliver(self, words: Rendered, kind: DeliveryKind) -> None:
        """Queues the agent's words. Their first chunk takes the preview's place.

        A job's words are not shown on their way. Its answer is handed over when it ends.
        """
        if self.rows.job:
            return
        for chunk in words.chunks:
            self.queue(kind, chunk).replaces_id = self.conversation.preview_id
            self.conversation.preview_id = None

    def say(self, text: str, topic: str | None = None, buttons: Sequence[Button] = ()) -> None:
        """Queues a notice in the gateway's own voice. It is plain text, since it may quote a provider or a person.

        A button that the channel cannot show becomes a line with its command.
        """
        if job := self.rows.job:
            text = f"{capitalised(job.label)}: {text}"
        room = self.channel.button_bytes if buttons and isinstance(self.channel, ShowsButtons) else 0
        shown = tuple(button for button in buttons if len(button.command.encode()) <= room)
        text += "".join(f"\n{button.command}" for button in buttons if button not in shown)
        chunks = self.channel.render(self.as_typed_here(self.options.mask(text)), markdown=False)
        if shown:
            chunks[-1] = replace(chunks[-1], buttons=shown)
        for chunk in chunks:
            self.queue(DeliveryKind.NOTICE, chunk, topic)

    def as_typed_here(self, notice: str) -> str:
        """Returns the gateway's own words, with the commands in them as they are typed on this platform."""
        return self.channel.respell_commands(notice) if isinstance(self.channel, RespellsCommands) else notice

    def say_sparingly(
        self, topic: str, text: str, times: int = 3, seconds: float = 60, buttons: Sequence[Button] = ()
    ) -> None:
        """Says it, unless that topic has come up so many times in so many seconds."""
        topic = self.options.mask(topic)
        # After the clock was set back, a notice from the far future must not keep its like from being said.
        if self.home.rows.past.times_said(topic, since=self.now - seconds, until=self.now + seconds) < times:
            self.say(text, topic, buttons)

    def say_once(self, topic: str, text: str) -> None:
        """Says it once a minute at most, and not while the last such notice is still in the outbox."""
        if not any(delivery.topic == topic for delivery in self.home.rows.outbox.all()):
            self.say_sparingly(topic, text, times=1)

    def has_room_for(self, role: Role | None) -> bool:
        """Returns whether the outbox may grow for that role. Guests are stopped first, so an admin is still heard."""
        return self.rows.outbox.count() < (limits.OUTBOX if role is Role.ADMIN else limits.GUEST_OUTBOX)
