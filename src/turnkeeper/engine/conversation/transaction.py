"""A conversation inside one transaction: its ledger, and the means to speak to it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from random import Random
from typing import Any, Protocol

from turnkeeper.core import limits
from turnkeeper.core.acp import BUILTIN, PREFIX, AcpSession
from turnkeeper.core.channel import Address, Channel, Chunk, Role
from turnkeeper.core.chat_settings import ChatSettings
from turnkeeper.core.commands import Right
from turnkeeper.core.context import Context, View
from turnkeeper.core.record import Audience
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind, Message
from turnkeeper.core.states import Mode, State
from turnkeeper.engine.conversation.options import Measure, Options
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.conversations import ConversationRows, conversation

_RECEIPTS = {State.WAITING, State.JOINED, State.PARKED, State.REFUSED}


class Host(Protocol):
    """As much of its node as a transaction needs."""

    options: Options
    random: Random

    def chat(self, tx: Transaction, conversation: Conversation) -> "ConversationTx": ...

    def drives(self, address: Address) -> bool: ...

    def is_alive(self, tx: Transaction, name: str | None) -> bool: ...


class ConversationTx(ConversationRows):
    def __init__(self, tx: Transaction, conversation: Conversation, now: float, channel: Channel, host: Host) -> None:
        super().__init__(tx, conversation, now)
        self.channel, self.host, self.options = channel, host, host.options
        self.touched = {self.id: self}  # in this transaction
        self.at_hand: Message | None = None  # the message that is being dealt with, and is blamed for an exception
        # Acted on after the commit.
        self.wakes: list[str] = []
        self.closed_approvals: list[int] = []
        self.receipts: dict[str, State | None] = {}
        self.measures: list[Measure] = []

    def other(self, conversation_id: int) -> "ConversationTx":
        if conversation_id not in self.touched:
            found = self.host.chat(self.tx, conversation(self.tx, conversation_id))
            self.touched[conversation_id], found.touched = found, self.touched
        return self.touched[conversation_id]

    @contextmanager
    def dealing_with(self, message: Message) -> Iterator[None]:
        """Has that message blamed for an exception in the block, in place of the one that is at hand."""
        before, self.at_hand = self.at_hand, message
        yield
        self.at_hand = before

    @property
    def place(self) -> ChatSettings:
        return self.options.places.of(self.conversation.address)

    @property
    def mode(self) -> Mode:
        return self.conversation.mode or self.place.mode

    @property
    def model(self) -> str:
        return self.conversation.model or self.place.model or self.options.model

    @property
    def agent(self) -> str:
        if self.turn and self.turn.schedule_id:
            return self.turn.model.removeprefix(PREFIX) if self.turn.model.startswith(PREFIX) else BUILTIN
        chosen = self.conversation.agent or self.place.agent
        usable = chosen in self.options.agents or (chosen == BUILTIN and self.model)
        return chosen if chosen and usable else self.options.agent

    def grants(self, role: Role | None, right: str) -> bool:
        return role is Role.ADMIN or right in self.options.guest_grants

    def allows(self, message: Message, right: Right) -> bool:
        """Whether the message's sender has that right here."""
        if message.role is Role.ADMIN or right is Right.ANYONE:
            return True
        if right is Right.WHOLE_CHAT:
            return self.conversation.private or bool(self.conversation.person)
        return right is not Right.ADMIN and self.grants(message.role, right)

    def has_room_for(self, role: Role | None) -> bool:
        """Whether the outbox may grow for that role. Guests are stopped first, so that an admin is still heard."""
        return self.unsent() < (limits.OUTBOX if role is Role.ADMIN else limits.GUEST_OUTBOX)

    def hosted_for(self, role: Role | None) -> bool:
        """A guest gets the built-in agent, unless the settings grant more."""
        return self.agent != BUILTIN and self.grants(role, "agent")

    @property
    def link(self) -> AcpSession:
        """The session's, if it is for the agent and the folder that are chosen now."""
        link = self.session.link
        folder = link.folder if self.firing else self.conversation.folder
        folder = folder if folder and folder in self.options.folders else self.options.agents.get(self.agent, "")
        if link.agent != self.agent:
            return AcpSession(self.agent, folder)
        return link if link.folder == folder else AcpSession(self.agent, folder, chosen=link.chosen)

    def relink(self, changes: dict[str, Any]) -> None:
        """What is chosen adds to what was, and an empty value unchooses."""
        chosen = {what: value for what, value in (self.link.chosen | changes.get("chosen", {})).items() if value}
        self.session.link = replace(replace(self.link, **changes), chosen=chosen)

    def context(self, view: View | None = None) -> Context:
        view = view or self.session.view
        return Context.of(self.record(view), view, (message.entry or 0 for message in self.unanswered))

    def context_for(self, audience: Audience, whole: Context) -> Context:
        """Returns as much of a group's context as that audience may see."""
        view = whole.view.for_audience(audience)
        return (whole if view is whole.view else self.context(view)).for_audience(audience)

    def latest_context(self, entries: int) -> Context:
        """For a hosted agent, whose session is never summarised here."""
        view, unanswered = self.session.view, {message.entry or 0 for message in self.unanswered}
        through = max(view.through, self.session.last_entry - entries)
        kept = tuple(sorted(number for number in unanswered if number <= through))
        return self.context(replace(view, through=through, kept=kept, recap=()))

    def move(self, message: Message, state: State, detail: str = "") -> None:
        super().move(message, state, detail)
        if state is State.JOINED:
            self.measure("steers", self.conversation.channel)
        receipt = state if state in _RECEIPTS else State.WAITING if state is State.OFFERED else None
        stays = message.schedule_id or (state is State.ANSWERED and message.receipt is State.JOINED)
        if receipt != message.receipt and not stays:
            message.receipt = self.receipts[message.platform_id] = receipt

    def move_all(self, messages: Iterable[Message], state: State, detail: str = "") -> None:
        for message in list(messages):
            self.move(message, state, detail)

    def log(
        self, kind: str, detail: str, message: int | None, turn_id: int | None, delivery_id: int | None = None
    ) -> None:
        super().log(kind, self.options.mask(detail), message, turn_id, delivery_id)

    def measure(self, name: str, label: str, amount: float = 1) -> None:
        self.measures.append((name, label, amount))

    def log_turn(self, kind: str, detail: str = "") -> None:
        self.log(kind, detail, None, self.turn_id)

    def queue(self, kind: DeliveryKind, chunk: Chunk, topic: str | None = None) -> Delivery:
        self.wakes.append("send")
        return super().queue(kind, chunk, topic)

    def say(self, text: str, topic: str | None = None) -> None:
        """In our own voice, as plain text: a notice may quote a provider or a person."""
        for chunk in self.channel.render(self.options.mask(text), markdown=False):
            self.queue(DeliveryKind.NOTICE, chunk, topic)

    def say_sparingly(self, topic: str, text: str, times: int = 3, seconds: float = 60) -> None:
        topic = self.options.mask(topic)
        # After the clock was set back, a notice from the far future must not keep its like from being said.
        if self.times_said(topic, since=self.now - seconds, until=self.now + seconds) < times:
            self.say(text, topic)

    def say_once(self, topic: str, text: str) -> None:
        """Says it once a minute at most, and not while the last such notice is still in the outbox."""
        if not any(delivery.topic == topic for delivery in self.outbox()):
            self.say_sparingly(topic, text, times=1)

    def deliver(self, words: Rendered, kind: DeliveryKind) -> None:
        """Queues the agent's words. Their first chunk takes the preview's place."""
        for chunk in words.chunks:
            self.queue(kind, chunk).replaces_id = self.conversation.preview_id
            self.conversation.preview_id = None
