"""Sums up the schedules of every chat for the page."""

from collections.abc import Iterable
from dataclasses import dataclass

from turnkeeper.core.channel import LOCAL_CHANNELS, Role
from turnkeeper.core.rows import Conversation, Person
from turnkeeper.core.shell import CommandLine
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.features.pushing.chats import name_of
from turnkeeper.engine.features.schedules import timing
from turnkeeper.engine.views import status
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations, schedules
from turnkeeper.store.queries.conversations import ConversationRows

LATEST = 50  # the chats of each channel that are offered for a new schedule


@dataclass(frozen=True)
class Chat:
    id: int
    channel: str
    chat: str
    title: str


@dataclass(frozen=True)
class ScheduleSummary:
    id: int
    text: str
    agent: str  # empty for a reminder
    chat: Chat
    maker: str  # their name
    role: Role
    repeats: str  # in words; empty if it fires once
    zone: str  # of the times of day in those words; empty if they have none
    due_at: float
    paused: bool
    failures: int  # in a row
    check: CommandLine | None


@dataclass(frozen=True)
class Choices:
    chats: list[Chat]
    agents: list[str]


def not_ended(tx: Transaction, options: Options, now: float) -> list[ScheduleSummary]:
    """Returns the schedules in the order in which they are due, with the paused ones last."""
    found = sorted(schedules.not_ended(tx), key=lambda one: (one.paused, one.due_at))
    ids = {one.conversation_id for one in found}
    chats = {number: _chat(tx, conversations.read(tx, number), options, now) for number in ids}
    return [
        ScheduleSummary(
            id=one.id,
            text=one.text,
            agent=one.agent,
            chat=chats[one.conversation_id],
            maker=tx.get(Person, one.person_id).name,
            role=one.role,
            repeats=timing.repeats(one.when, one.due_at),
            zone=one.when.zone if one.when.cron else "",
            due_at=one.due_at,
            paused=one.paused,
            failures=one.failures,
            check=one.check,
        )
        for one in found
    ]


def choices(tx: Transaction, channels: Iterable[str], options: Options, now: float) -> Choices:
    """Returns the latest chats of those channels in which an admin has written, and the agents."""
    latest = [one for channel in channels for one in browse.latest(tx, LATEST, channel)]
    latest.sort(key=lambda one: one.active_at, reverse=True)
    chats = [_chat(tx, one, options, now) for one in latest if ConversationRows(tx, one, now).past.last_from_admin()]
    return Choices(chats, [*(name for name in options.builtins if options.of(name).model), *options.agents])


def _chat(tx: Transaction, conversation: Conversation, options: Options, now: float) -> Chat:
    """On a chat app, a chat is known by who is in it, and not by what was said first."""
    if conversation.channel in LOCAL_CHANNELS:
        title = status.summary(ConversationRows(tx, conversation, now), options.chats).title or conversation.chat
    elif conversation.private and conversation.person_id:
        title = tx.get(Person, conversation.person_id).name
    else:
        title = name_of(conversation.address).partition(":")[2]
    return Chat(conversation.id, conversation.channel, conversation.chat, title)
