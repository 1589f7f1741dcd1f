"""Looks across all conversations: the lists of them, and how much is waiting in them."""

from collections.abc import Collection
from dataclasses import dataclass

from turnkeeper.core.channel import WEB, Address
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.rows import Conversation
from turnkeeper.core.states import State
from turnkeeper.core.text import capitalised, one_line
from turnkeeper.engine.conversation import titles
from turnkeeper.engine.views import background, status
from turnkeeper.engine.views.status import Status, Summary
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, browse, jobs, schedules, web_chats
from turnkeeper.store.queries.conversations import ConversationRows

Accounts = Collection[tuple[str, str]]  # each a channel's name and its account

BESIDES = 200  # the most unread chats that the page lists besides the latest, and the most whose work it shows


@dataclass(frozen=True)
class ChannelFault:
    name: str
    fault: str


@dataclass(frozen=True)
class Overview:
    """What needs attention: the channels that are failing, the chats with unfinished work, and the running jobs."""

    channels: list[ChannelFault]
    conversations: list[Summary]
    jobs: list[background.JobSummary]
    now: float


@dataclass(frozen=True)
class Listing:
    conversations: list[Summary]
    more: bool  # there are earlier ones
    now: float


@dataclass(frozen=True)
class WebChat:
    """One row of the page's list."""

    id: int
    chat: str
    title: str
    active_at: float
    pinned: bool
    unread: bool
    status: Status | None  # None if it has no unfinished work


@dataclass(frozen=True)
class WebChats:
    chats: list[WebChat]  # the latest first
    more: bool  # there are earlier ones
    unread: int  # how many are, whether they are listed or not


@dataclass(frozen=True)
class ScheduleAtStake:
    id: int
    text: str
    paused: bool
    due_at: float
    repeats: bool


@dataclass(frozen=True)
class AtStake:
    """The work that would end with a chat."""

    schedules: list[ScheduleAtStake]
    jobs: list[str]  # the label of each that is running
    unanswered: int  # messages


@dataclass(frozen=True)
class Unread:
    """A web chat that holds something which nobody has seen, and the latest such post."""

    id: int
    chat: str
    title: str
    news: int  # the number of that post's event, which rises with each
    at: float
    text: str
    asks: bool  # it is a request for approval


@dataclass(frozen=True)
class Backlog:
    waiting: int  # messages that no turn has taken yet
    oldest_s: float  # the age of the oldest of those
    parked: int
    channels_up: dict[str, bool]  # by name
    jobs: background.Load


def overview(tx: Transaction, served: Accounts, limit: int, now: float, chats: SettingsByChat) -> Overview:
    unfinished = _summaries(tx, browse.unfinished(tx, limit), now, chats)
    return Overview(_faults(tx, served), unfinished, background.running(tx, limit, now), now)


def latest(
    tx: Transaction, limit: int, channel: str, before: float | None, now: float, chats: SettingsByChat
) -> Listing:
    found = browse.latest(tx, limit + 1, channel, before)
    return Listing(_summaries(tx, found[:limit], now, chats), len(found) > limit, now)


def for_page(tx: Transaction, limit: int, opened: Address | None, now: float, chats: SettingsByChat) -> WebChats:
    """Returns the latest web chats, and besides them the pinned, the unread and the opened one."""
    newest = web_chats.latest(tx, limit + 1)
    besides = [
        *web_chats.pinned(tx),
        *web_chats.unread(tx, BESIDES),
        *(web_chats.named(tx, opened.chat) if opened else ()),
    ]
    by_id = {one.id: one for one in (*newest[:limit], *besides)}
    busy = {one.id for one in browse.unfinished(tx, BESIDES, WEB)}  # a status takes several queries

    def row(one: Conversation) -> WebChat:
        rows = ConversationRows(tx, one, now)
        doing = status.of(rows, chats) if one.id in busy else None
        return WebChat(one.id, one.chat, titles.of(rows), one.active_at, one.pinned, one.is_unread, doing)

    listed = sorted(by_id.values(), key=lambda one: (one.active_at, one.id), reverse=True)
    return WebChats([row(one) for one in listed], len(newest) > limit, web_chats.count_unread(tx))


def at_stake(rows: ConversationRows) -> AtStake:
    return AtStake(
        schedules=[
            ScheduleAtStake(one.id, one_line(one.text), one.paused, one.due_at, bool(one.when.every_s or one.when.cron))
            for one in schedules.not_ended(rows.tx, rows.id)
        ],
        jobs=[capitalised(job.label) for job in jobs.running_in(rows.tx, rows.id)],
        unanswered=sum(message.is_from_person and message.is_for_agent for message in rows.inbox),
    )


def unread(tx: Transaction, limit: int, now: float) -> list[Unread]:
    """Returns the unread web chats, the latest first."""
    found = []
    for chat in web_chats.unread(tx, limit):
        post = web_chats.last_news(tx, chat)
        text, asks = (post.chunk.text, post.chunk.is_request) if post else ("", False)
        title = titles.of(ConversationRows(tx, chat, now))
        found.append(Unread(chat.id, chat.chat, title, chat.last_news, chat.active_at, text, asks))
    return found


def unfinished_first(tx: Transaction, limit: int, now: float, chats: SettingsByChat) -> list[Summary]:
    """Returns the conversations with unfinished work, and then the latest of the others."""
    by_id = {one.id: one for one in (*browse.unfinished(tx, limit), *browse.latest(tx, limit))}
    return _summaries(tx, list(by_id.values())[:limit], now, chats)


def backlog(tx: Transaction, served: Accounts, now: float) -> Backlog:
    waiting = parked = 0
    oldest_at = now
    for state, (number, stored_at) in browse.backlog(tx).items():
        if state is State.PARKED:
            parked = number
        elif state in status.WAITING:
            waiting += number
            oldest_at = min(oldest_at, stored_at)
    failing = {fault.name for fault in _faults(tx, served)}
    channels_up = {channel: channel not in failing for channel, _ in served}
    return Backlog(waiting, now - oldest_at, parked, channels_up, background.load(tx, now))


def _faults(tx: Transaction, served: Accounts) -> list[ChannelFault]:
    pollers = accounts.faults(tx)
    return [ChannelFault(one.channel, one.fault) for one in pollers if (one.channel, one.account) in served]


def _summaries(tx: Transaction, found: list[Conversation], now: float, chats: SettingsByChat) -> list[Summary]:
    return [status.summary(ConversationRows(tx, conversation, now), chats) for conversation in found]
