"""Says what a chat command is. To add one, declare it beside its handler and list it in `registry`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto

from turnkeeper.core.agent import Asker
from turnkeeper.core.channel import Button
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.states import Mode
from turnkeeper.core.turn_agent import TurnAgent
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Lease

# A handler is given the conversation, the command's message, and the text after the command's name. It runs inside
# the transaction that settles that message, so it takes effect exactly once. It returns the reply, or "" for none.
Handler = Callable[[ConversationTx, Message, str], str]


@dataclass(frozen=True)
class Errand:
    """What a slow command works with."""

    lease: Lease
    agent: TurnAgent  # the one that answers its sender here
    missing_agent: str  # what to say if the settings no longer have that agent
    asker: Asker
    argument: str
    in_private: bool  # only its sender will read the reply


@dataclass(frozen=True)
class Reply:
    text: str
    buttons: tuple[Button, ...] = ()


@dataclass(frozen=True)
class SlowHandler:
    """Handles a command that is too slow for a transaction, such as one that works on files or asks a server."""

    run: Callable[[Errand], Awaitable[str | Reply]]  # returns the reply, or "" for none; after a crash, it is run again
    file_name: str  # under which a long reply is sent
    changes_files: bool = False
    # What cannot wait. It runs exactly once, as a `Handler` does, and returns whether anything is left for `run`.
    begin: Callable[[ConversationTx, Message, str], bool] = lambda *_: True


class Ordering(Enum):
    """When a command is carried out."""

    AT_ONCE = auto()  # even while a turn is running
    IN_ORDER = auto()  # after the open turn; everyone's later messages wait behind it
    IN_SENDERS_ORDER = auto()  # after the open turn, which other people can still steer meanwhile


@dataclass(frozen=True)
class ChatCommand:
    name: str
    help: str  # one line, for /help and for the platforms' menus
    handler: Handler | SlowHandler
    right: Right = Right.ANYONE
    ordering: Ordering = Ordering.AT_ONCE
    # Many commands only show something by themselves, and change it when they are given an argument.
    right_with_argument: Right | None = None
    ordering_with_argument: Ordering | None = None
    urgent: bool = False  # it is carried out even when so many replies are waiting that it gets none
    sends_text_as: Mode | None = None  # with an argument it is no command, but that text as a message in this mode
    yields_to_acp: bool = False  # an ACP agent's own command of this name is meant, if it has one
    in_help: bool = True
    # Whether with that argument it could do what otherwise takes an approval. See `conversation.codes`.
    grants_power: Callable[[str], bool] = lambda _: False


@dataclass(frozen=True)
class Invocation:
    """A command as someone sent it."""

    command: ChatCommand
    argument: str

    @property
    def right(self) -> Right:
        if self.argument and self.command.right_with_argument:
            return self.command.right_with_argument
        return self.command.right

    @property
    def ordering(self) -> Ordering:
        if self.argument and self.command.ordering_with_argument:
            return self.command.ordering_with_argument
        return self.command.ordering
