"""A conversation inside one transaction: its ledger, and the means to speak to it."""

from collections.abc import Iterable
from itertools import groupby

from turnkeeper.core.channel import Channel, Chunk
from turnkeeper.core.context import Context, View
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind, Message, MessageKind
from turnkeeper.core.states import Phase, Sending, State
from turnkeeper.engine.options import Options
from turnkeeper.store.ledger import Ledger
from turnkeeper.store.transaction import Transaction

_RECEIPTS = {State.WAITING, State.JOINED, State.PARKED, State.REFUSED}


class Chat(Ledger):
    def __init__(
        self, tx: Transaction, conversation: Conversation, now: float, channel: Channel, options: Options
    ) -> None:
        super().__init__(tx, conversation, now)
        self.channel, self.options = channel, options
        # Acted on after the commit.
        self.wakes: list[str] = []
        self.receipts: dict[str, State | None] = {}

    @property
    def model(self) -> str:
        return self.conversation.model or self.options.model

    @property
    def preview(self) -> Delivery | None:
        return self.delivery(self.conversation.preview_id) if self.conversation.preview_id else None

    @property
    def phase(self) -> Phase:
        assert self.turn
        if self.turn.phase is Phase.ASKING and (preview := self.preview) and preview.state is not Sending.PENDING:
            return Phase.SHOWING
        return self.turn.phase

    @property
    def unanswered(self) -> list[Message]:
        """Those in the record: the open turn's, or else the parked ones."""
        return [message for message in self.inbox if message.entry is not None]

    def bundles(self, *states: State) -> list[list[Message]]:
        """Messages in those states, in order, each as the list of its parts."""
        chosen = (message for message in self.inbox if message.state in states and message.kind is not MessageKind.EDIT)
        return [list(parts) for _, parts in groupby(chosen, lambda message: message.bundle)]

    def context(self, view: View | None = None) -> Context:
        view = view or self.session.view
        return Context.of(self.record(view), view, (message.entry or 0 for message in self.unanswered))

    def move(self, message: Message, state: State, detail: str = "") -> None:
        super().move(message, state, detail)
        receipt = state if state in _RECEIPTS else None
        if receipt != message.receipt and not (state is State.ANSWERED and message.receipt is State.JOINED):
            message.receipt = self.receipts[message.platform_id] = receipt

    def move_all(self, messages: Iterable[Message], state: State, detail: str = "") -> None:
        for message in list(messages):
            self.move(message, state, detail)

    def log(self, kind: str, detail: str, message: int | None, turn_id: int | None) -> None:
        super().log(kind, self.options.mask(detail), message, turn_id)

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
        if self.times_said(topic, self.now - seconds) < times:
            self.say(text, topic)

    def deliver(self, text: str, kind: DeliveryKind) -> None:
        """The agent's text. Its first chunk takes the preview's place."""
        for chunk in self.channel.render(self.options.mask.content(text), markdown=True):
            self.queue(kind, chunk).replaces_id = self.conversation.preview_id
            self.conversation.preview_id = None
