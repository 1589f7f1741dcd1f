"""Maps the history that an API client sends with each request onto sessions, so that none of it is stored twice.

A mark says that a history, known by its digest, is some session up to some entry. A request goes on in that
conversation if nothing has come since. Otherwise a new one branches off there, and shares the entries before.
A history that fits more than one conversation leads to none of them, since each has its own tool results.
The history may also be a window, which is only the last lines of a conversation. `history_keys` has keys for both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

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
from turnkeeper.engine.inbound.history_keys import Windows, digests, is_telling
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
    windows: Windows  # of the whole request
    instructions: str
    key: str  # for idempotency

    @classmethod
    def of(
        cls,
        incoming: Incoming,
        files: Sequence[bytes],
        lines: Sequence[HistoryLine],
        user: str,
        instructions: str,
        key: str,
    ) -> Self:
        """Returns the request whose message is the last of those lines."""
        return cls(incoming, files, lines[:-1], digests(user, lines), Windows.of(user, lines), instructions, key)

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
    windows: Windows  # of the request

    def as_open(self, event: int, node: str | None) -> OpenRequest:
        return OpenRequest(digest=self.digest, session_id=self.session_id, message=self.message, event=event, node=node)


class KeyReused(Exception):
    """The idempotency key has been used for another request."""


def submit(node: Node, ask: Ask, tx: Transaction) -> tuple[ConversationTx, Ticket]:
    """Stores the request's message, unless it is one that we have already."""
    whole, key = ask.digests[-1], f"key:{sha256(ascii(ask.key).encode()).hexdigest()}"
    if ask.key and (first := api_requests.mark(tx, key)):
        chat = _chat(node, tx, first.session_id)
        message = chat.rows.past.message_numbered(first.message)
        if message is None or _digest_in(message) != whole:
            raise KeyReused
        return chat, Ticket(ask.digest, first.session_id, message.number, first.event, ask.windows)
    chat, cursor = _take_up(node, tx, ask) or _admit(node, tx, ask)
    chat.rows.session.view = replace(chat.rows.session.view, instructions=ask.instructions)
    ticket = Ticket(ask.digest, chat.rows.session.id, _last_asked(chat), cursor, ask.windows)
    if ask.key:
        tx.add(Mark(key=key, session_id=ticket.session_id, entry=0, message=ticket.message, event=cursor))
    else:
        tx.add(ticket.as_open(cursor, node.name))
    return chat, ticket


def conclude(chat: ConversationTx, ticket: Ticket, reply: str, cursor: int, *, whole: bool) -> Message:
    """Marks the histories that the client may come back with: with the reply that it was given, or without it.

    From now on the same request again is a new one, unless this one was parked.
    """
    number, message = ticket.message, chat.rows.past.message_numbered(ticket.message)
    assert message
    digest, parked = _digest_in(message), message.state is State.PARKED
    if message.entry and message.turn_id:
        session_id, open_at = chat.rows.past.session_of(message.turn_id), number if parked else 0
        mark = Mark(key=digest, session_id=session_id, entry=message.entry, message=open_at, event=cursor)
        # A client that has had a whole reply comes back with it, so the windows without it are not worth their rows.
        _mark(chat, mark, None if reply and whole else ticket.windows)
    if reply:
        line = HistoryLine(from_person=False, text=reply)
        (key,), session = digests(digest, [line]), chat.rows.session
        mark = Mark(key=key, session_id=session.id, entry=session.last_entry, message=number, event=cursor)
        windows = ticket.windows.followed_by(line)
        if not whole:  # it matches no point of this record, but another conversation's reply may read the same
            _mark(chat, replace(mark, ambiguous=True), windows)
        elif _last_asked(chat) == number:
            _mark(chat, mark, windows)
    api_requests.close(chat.tx, ticket.digest, ticket.session_id, number)
    if parked:
        chat.tx.add(ticket.as_open(cursor, None))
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


def _admit(node: Node, tx: Transaction, ask: Ask) -> tuple[ConversationTx, int]:
    """Stores the message where its history leads, or else in a new conversation.

    Returns that and the event to read from.
    """
    known, mark = _longest_known(tx, ask)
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
    # A window can read the same twice in one conversation, so the digest alone would not do as an id.
    platform_id = f"{ask.digests[-1]}-{chat.conversation.last_message}"
    incoming = replace(ask.incoming, address=address, platform_id=platform_id, reply_to=reply_to)
    admitted = admission.admit(node, tx, incoming, ask.files)
    assert admitted
    # Its place in the record is not known yet, but from now on that history fits this conversation.
    _mark(admitted, Mark(key=ask.digests[-1], session_id=admitted.rows.session.id, entry=0, message=0, event=0))
    return admitted, cursor


def _digest_in(message: Message) -> str:
    """Returns the digest of the request that brought the message."""
    return message.platform_id.partition("-")[0]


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


def _longest_known(tx: Transaction, ask: Ask) -> tuple[int, Mark | None]:
    """Returns how many lines of the history lead to one place in one conversation, and the mark of that place."""
    count = len(ask.history)
    if not count:
        return 0, None
    # Nearly every request goes on from the end of its history, which takes two marks to find and not thousands.
    whole, window = api_requests.mark(tx, ask.digests[count - 1]), api_requests.mark(tx, ask.windows.key(0, count))
    if mark := _place(tx, ask, count, whole, window):
        return count, mark
    window_keys = ask.windows.keys_of_beginnings()
    marks = api_requests.marks_of(tx, [*ask.digests[: count - 1], *window_keys[: count - 1]])
    for known in range(count - 1, 0, -1):
        if mark := _place(tx, ask, known, marks.get(ask.digests[known - 1]), marks.get(window_keys[known - 1])):
            return known, mark
    return 0, None


def _place(tx: Transaction, ask: Ask, known: int, whole: Mark | None, window: Mark | None) -> Mark | None:
    """Returns the mark that so many lines lead to, given those that they have as a whole history and as a window."""
    ends_unanswered = ask.history[known - 1].from_person
    if whole and whole.message and not whole.entry:
        window = None  # as in `_store_mark`, a chat that has had only commands must keep what they chose
    found = [mark for mark in (whole, window) if mark]
    if any(mark.ambiguous for mark in found):
        return None
    if len({tx.get(Session, mark.session_id).conversation_id for mark in found}) > 1:
        return None
    # Where a reply follows, it may be another conversation's, which has no mark for its window without the reply.
    window_leads = window and (not ends_unanswered or known == len(ask.history)) and is_telling(ask.history[:known])
    mark = max(found, key=lambda mark: mark.event) if window_leads else whole
    return mark if mark and (mark.entry or not ends_unanswered) else None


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


def _mark(chat: ConversationTx, mark: Mark, windows: Windows | None = None) -> None:
    """Stores the mark, and a copy of it for each of those windows that the client may come back with."""
    _store_mark(chat, mark)
    if windows is None:
        return
    for key in windows.next_keys():
        _store_mark(chat, replace(mark, key=key))
    # These lead nowhere. Without them, this client could be taken to another conversation that ends in the same way.
    for key in windows.far_keys():
        _store_mark(chat, replace(mark, key=key, ambiguous=True))


def _store_mark(chat: ConversationTx, mark: Mark) -> None:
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
