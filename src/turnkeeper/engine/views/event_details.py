"""Adds to a web chat's events what only the page shows. The APIs' readers do not pay for these look-ups."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from turnkeeper.core.approval import CHOICE
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import DeliveryKind, MessageKind, Turn
from turnkeeper.core.states import Ending, State
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation import titles
from turnkeeper.engine.views.feed import Event
from turnkeeper.store.queries import branches, browse, conversations, stored_files
from turnkeeper.store.queries.conversations import ConversationRows

_LINKS = (EventKind.BRANCHED, EventKind.BRANCH_BEGAN)
_PRESS = re.compile(r"/approve ([0-9]{1,18}) ([0-9]{1,3})")  # what a request's button sends


@dataclass(frozen=True)
class Link:
    """The other end of a branching."""

    chat: str | None  # its name; None if it has been deleted
    title: str = ""
    message: int | None = None  # the number of the message there, if it is the original


@dataclass(frozen=True)
class Choice:
    """The button of a request that a message stands for."""

    label: str
    outcome: str  # "allowed", "denied", "chosen" or "too late"; empty until the message has been carried out


@dataclass(frozen=True)
class Details:
    answers: str | None = None  # of an answer, the id of the last message from a person that its turn took
    has_calls: bool = False  # of a post, whether its turn called a tool
    size: int | None = None  # of a file, in bytes; None if it is no longer kept
    caption: str = ""  # of a file
    choice: Choice | None = None
    link: Link | None = None


def has_any(event: Event) -> bool:
    """Returns whether the event may have details."""
    is_command = event.message is not None and event.message.kind is MessageKind.COMMAND
    return is_command or event.kind in _LINKS or bool(event.post and (event.turn or event.post.file))


def of(rows: ConversationRows, events: Sequence[Event]) -> dict[int, Details]:
    """Returns the details of each of those events, by its number."""
    turns = browse.turns_in(rows.tx, {event.turn for event in events if event.post})
    with_calls = _with_calls(rows, turns)
    last_texts = browse.last_texts(rows.tx, rows.id, [turn.id for turn in turns])
    found = {}
    for event in events:
        if event.kind in _LINKS:
            found[event.number] = Details(link=_link(rows, event))
        elif event.post:
            answers = last_texts.get(event.turn or 0) if event.post.kind is DeliveryKind.ANSWER else None
            details = Details(answers, has_calls=event.turn in with_calls)
            found[event.number] = _with_file(rows, event.post.id, details) if event.post.file else details
        elif event.message:
            found[event.number] = Details(choice=_choice(rows, event.message.number))
    return found


def _with_calls(rows: ConversationRows, turns: list[Turn]) -> set[int]:
    """Returns the ids of the turns that called a tool. Each response but the answer holds calls."""
    of_acp = [turn.id for turn in turns if isinstance(turn.agent, Acp)]
    started = {event.turn_id for event in browse.tool_starts(rows.tx, of_acp)} if of_acp else set()
    return {turn.id for turn in turns if turn.id in started or turn.responses > (turn.ending is Ending.ANSWERED)}


def _with_file(rows: ConversationRows, post_id: str, details: Details) -> Details:
    delivery = rows.past.delivery_with_platform_id(post_id)
    assert delivery
    chunk = delivery.chunk
    size = stored_files.size_if_kept(rows.tx, chunk.blob) if chunk.blob else len(chunk.text.encode())
    return replace(details, size=size, caption=chunk.caption)


def _choice(rows: ConversationRows, number: int) -> Choice | None:
    message = rows.past.message_numbered(number)
    pressed = _PRESS.fullmatch(message.content.text) if message else None
    approval = browse.approval(rows.tx, rows.id, int(pressed[1])) if pressed else None
    if not (message and pressed and approval and 1 <= int(pressed[2]) <= len(approval.question.options)):
        return None
    option = approval.question.options[int(pressed[2]) - 1]
    if message.state is not State.APPLIED:
        return Choice(option.name, "")
    if (approval.answer, approval.closed_at) != (option.id, message.settled_at):
        return Choice(option.name, "too late")
    if option.kind == CHOICE:
        return Choice(option.name, "chosen")
    return Choice(option.name, "allowed" if option.kind.startswith("allow") else "denied")


def _link(rows: ConversationRows, event: Event) -> Link:
    """Returns the chat that the event names. It is read without a lock, since that chat may be locking this one."""
    other = conversations.read_at(rows.tx, replace(rows.conversation.address, chat=event.detail))
    if other is None or other.deletion:
        return Link(None)
    title = titles.of(ConversationRows(rows.tx, other, rows.now))
    if event.kind is EventKind.BRANCHED:
        return Link(other.chat, title)
    departure = branches.departure(rows.tx, other.id, rows.conversation.chat)
    return Link(other.chat, title, departure.message) if departure else Link(None)
