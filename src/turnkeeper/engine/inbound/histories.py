"""Maps the history that an API client sends with each request onto sessions, so that none of it is stored twice.

A mark says that a history, known by its digest, is some session up to some entry. A request goes on in that
conversation if nothing has come since. Otherwise a new one branches off there, and shares the entries before.
A history that fits more than one conversation leads to none of them, since each has its own tool results.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import accumulate

from turnkeeper.core import sign_in
from turnkeeper.core.channel import HistoryLine, Incoming
from turnkeeper.core.context import View
from turnkeeper.core.duties import Duty
from turnkeeper.core.record import Outcome, Response, Result, UserEntry
from turnkeeper.core.rows import Mark, Message, OpenRequest, Session
from turnkeeper.core.speakers import escaped
from turnkeeper.core.states import State
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import access, contexts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import revival
from turnkeeper.engine.inbound import admission
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import api_requests, conversations, records

KEPT_FOR_REPEAT_S = 3600  # after it was written, an answer that no client has had is still given to the same request


@dataclass(frozen=True)
class Ask:
    """An API client's request."""

    incoming: Incoming  # with the address of a new conversation, in case one is needed
    files: Sequence[bytes]
    history: Sequence[HistoryLine]  # before it
    digests: Sequence[str]  # of the history up to each line, and lastly of the whole request
    instructions: str
    key: str  # for idempotency

    @property
    def digest(self) -> str:
        """Returns the digest that only the very same request has, system messages included."""
        return digests(self.digests[-1], [HistoryLine(from_person=False, text=self.instructions)])[0]


@dataclass(frozen=True)
class Ticket:
    """Where a request's message was stored."""

    digest: str  # of the request
    session_id: int
    message: int  # its number
    event: int  # after which its reply is to be read


class KeyReused(Exception):
    """The idempotency key has been used for another request."""


def digests(seed: str, lines: Sequence[HistoryLine]) -> list[str]:
    """Returns the digest of the history up to each of the lines."""

    def extend(digest: str, line: HistoryLine) -> str:
        return sha256(json.dumps([digest, line.from_person, line.text.strip()]).encode()).hexdigest()

    return list(accumulate(lines, extend, initial=seed))[1:]


def submit(node: Node, ask: Ask, tx: Transaction) -> tuple[ConversationTx, Ticket]:
    """Stores the request's message, unless it is one that we have already."""
    whole, key = ask.digests[-1], f"key:{sha256(ascii(ask.key).encode()).hexdigest()}"
    marks = api_requests.marks_of(tx, [*ask.digests[:-1], key])
    if first := marks.get(key):
        chat = _chat(node, tx, first.session_id)
        message = chat.rows.past.message_numbered(first.message)
        if message is None or message.platform_id != whole:
            raise KeyReused
        return chat, Ticket(ask.digest, first.session_id, message.number, first.event)
    chat, cursor = _take_up(node, tx, ask) or _admit(node, tx, ask, marks)
    chat.rows.session.view = replace(chat.rows.session.view, instructions=ask.instructions)
    ticket = Ticket(ask.digest, chat.rows.session.id, _last_asked(chat), cursor)
    if ask.key:
        tx.add(Mark(key=key, session_id=ticket.session_id, entry=0, message=ticket.message, event=cursor))
    else:
        tx.add(OpenRequest(**vars(ticket), node=node.name))
    return chat, ticket


def conclude(chat: ConversationTx, ticket: Ticket, reply: str, cursor: int, *, whole: bool) -> Message:
    """Marks the histories that the client may come back with: with the reply that it was given, or without it.

    From now on the same request again is a new one, unless this one was parked.
    """
    number, message = ticket.message, chat.rows.past.message_numbered(ticket.message)
    assert message
    parked = message.state is State.PARKED
    if message.entry and message.turn_id:
        key, session_id, open_at = (
            message.platform_id,
            chat.rows.past.session_of(message.turn_id),
            number if parked else 0,
        )
        _mark(chat, Mark(key=key, session_id=session_id, entry=message.entry, message=open_at, event=cursor))
    if reply:
        (key,) = digests(message.platform_id, [HistoryLine(from_person=False, text=reply)])
        mark = Mark(
            key=key, session_id=chat.rows.session.id, entry=chat.rows.session.last_entry, message=number, event=cursor
        )
        if not whole:  # it matches no point of this record, but another conversation's reply may read the same
            _mark(chat, replace(mark, ambiguous=True))
        elif _last_asked(chat) == number:
            _mark(chat, mark)
    api_requests.close(chat.tx, ticket.digest, ticket.session_id, number)
    if parked:
        chat.tx.add(OpenRequest(**vars(replace(ticket, event=cursor)), node=None))
    return message


def _take_up(node: Node, tx: Transaction, ask: Ask) -> tuple[ConversationTx, int] | None:
    """Finds the same request from before, if it was parked or its node went down before its client had the answer."""
    for request in api_requests.open_with(tx, ask.digest):
        if node.is_alive(tx, request.node):
            continue  # its client is still waiting, so this is another client's
        tx.delete(request)
        chat = _chat(node, tx, request.session_id)
        if request.message == _last_asked(chat) and not _is_stale(chat, request.message):
            revival.revive(chat.rows)
            chat.effects.wake(Duty.DRIVE)
            return chat, request.event
    return None


def _is_stale(chat: ConversationTx, number: int) -> bool:
    """Returns whether the message was answered so long ago that the same words are more likely a new question."""
    message = chat.rows.past.message_numbered(number)
    return bool(
        message and message.settled_at and not chat.rows.turn and chat.now - message.settled_at > KEPT_FOR_REPEAT_S
    )


def _admit(node: Node, tx: Transaction, ask: Ask, marks: dict[str, Mark]) -> tuple[ConversationTx, int]:
    """Stores the message where its history leads, or else in a new conversation.

    Returns that and the event to read from.
    """
    known, mark = _longest_known(ask, marks)
    sender = access.identify(tx, node.options, ask.incoming)
    assert sender
    chat, cursor = (_chat(node, tx, mark.session_id), mark.event) if mark else (None, 0)
    stands_there = chat and mark and known == len(ask.history) and mark.message == _last_asked(chat)
    # A stored conversation can be another person's: it may be from a release in which all clients were one.
    if not (chat and stands_there and chat.conversation.person_id == sender.person.id):
        chat, cursor = node.open(tx, conversations.find_or_add(tx, ask.incoming.address)), 0
        admission.belongs(chat, ask.incoming, sender)
        if mark:
            _branch(chat, mark)
        _store_history(chat, ask, known)
    address, reply_to = chat.conversation.address, _replied_to(chat, cursor)
    incoming = replace(ask.incoming, address=address, platform_id=ask.digests[-1], reply_to=reply_to)
    admitted = admission.admit(node, tx, incoming, ask.files)
    assert admitted
    # Its place in the record is not known yet, but from now on that history fits this conversation.
    _mark(admitted, Mark(key=ask.digests[-1], session_id=admitted.rows.session.id, entry=0, message=0, event=0))
    return admitted, cursor


def _replied_to(chat: ConversationTx, cursor: int) -> str:
    """Returns the post that a message replies to, while requests for approval are open. It may be none.

    A job can ask between two of the client's requests, and a yes must not answer what the client has not been shown.
    """
    requests = {approval.delivery_id for approval in chat.rows.open_approvals()}
    if not requests:
        return ""
    shown = api_requests.posts_up_to(chat.tx, chat.id, cursor)
    asked = [post for delivery_id, post in shown.items() if delivery_id in requests]
    if len(asked) > 1:
        return ""  # a plain yes is then asked to name one
    return asked[0] if asked else next(reversed(shown.values()), "")


def _longest_known(ask: Ask, marks: dict[str, Mark]) -> tuple[int, Mark | None]:
    """Returns how many lines of the history lead to one place in one conversation, and the mark of that place."""
    for known in range(len(ask.history), 0, -1):
        mark, (from_person, _) = marks.get(ask.digests[known - 1]), ask.history[known - 1]
        if mark and not mark.ambiguous and (mark.entry or not from_person):
            return known, mark
    return 0, None


def _store_history(chat: ConversationTx, ask: Ask, known: int) -> None:
    """Stores the lines of the history after the known ones."""
    for (from_person, line), digest in zip(ask.history[known:], ask.digests[known:], strict=False):
        text = sign_in.without_addresses(line)
        entry = records.append(
            chat.rows, _said(ask.incoming.sender_name, chat.now, text) if from_person else Response(text)
        )
        chat.rows.session.title = chat.rows.session.title or one_line(text, 50)
        chat.rows.session.outside = True  # nothing says what its answers were made from
        _mark(chat, Mark(key=digest, session_id=chat.rows.session.id, entry=entry, message=0, event=0))


def _said(sender: str, at: float, text: str) -> UserEntry:
    """Returns the entry for a person's line, which can pass for the gateway's no more than a message can."""
    safe = escaped(text)
    return UserEntry(sender, at, safe, as_typed="" if safe == text else text)


def _mark(chat: ConversationTx, mark: Mark) -> None:
    """Stores the mark. A history that another conversation has too becomes ambiguous, and stays so."""
    earlier = api_requests.locked_mark(chat.tx, mark.key)
    if earlier is None:
        chat.tx.add(mark)
        return
    session = chat.tx.get(Session, earlier.session_id)
    # Chats that have had only commands hold nothing to keep apart, and what the commands chose must not be lost.
    only_commands = (
        mark.message and not (earlier.entry or mark.entry) and session.number == chat.rows.session.number == 1
    )
    if mark.ambiguous or not (session.conversation_id == chat.id or only_commands):
        earlier.ambiguous = True
    else:
        earlier.session_id, earlier.entry = mark.session_id, mark.entry
        earlier.message, earlier.event = mark.message, mark.event


def _branch(chat: ConversationTx, mark: Mark) -> None:
    """Makes the new conversation's session go on from the mark, with the same choices."""
    base, session = chat.tx.get(Session, mark.session_id), chat.rows.session
    source = conversations.lock(chat.tx, base.conversation_id)
    chat.conversation.model, chat.conversation.agent = source.model, source.agent
    chat.conversation.folder, chat.conversation.effort = source.folder, source.effort
    session.base_id, session.base_entry, session.last_entry, session.title = base.id, mark.entry, mark.entry, base.title
    chat.conversation.belongs_to, session.belongs_to = source.belongs_to, base.belongs_to
    session.link, session.outside = base.link.afresh(), base.outside
    swaps = {number: text for number, text in base.view.swaps.items() if number <= mark.entry}
    session.view = replace(base.view if base.view.through <= mark.entry else View(), swaps=swaps, refused=())
    for call in contexts.of_turn(chat.rows).open_calls:  # the mark was made while an approval was pending
        records.append(
            chat.rows, Result(call.id, Outcome.UNKNOWN, "The outcome is unknown: the conversation branched here.", True)
        )


def _last_asked(chat: ConversationTx) -> int:
    return api_requests.last_asked(chat.tx, chat.id)


def _chat(node: Node, tx: Transaction, session_id: int) -> ConversationTx:
    return node.open(tx, conversations.lock(tx, tx.get(Session, session_id).conversation_id))
