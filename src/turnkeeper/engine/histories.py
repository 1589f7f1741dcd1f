"""Maps the history that an API client sends with each request onto sessions, so that none of it is stored twice.

A mark says that a history, known by its digest, is some session up to some entry. A request goes on in that
conversation if nothing has come since. Otherwise a new one branches off there, and shares the entries before.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import accumulate

from turnkeeper.core.channel import Incoming
from turnkeeper.core.context import View
from turnkeeper.core.record import Outcome, Response, Result, Said
from turnkeeper.core.rows import Mark, Message, Session
from turnkeeper.core.states import State
from turnkeeper.core.text import one_line
from turnkeeper.engine import access, admission, revival
from turnkeeper.engine.chat import Chat
from turnkeeper.engine.node import Node
from turnkeeper.store import browse, ledger
from turnkeeper.store.transaction import Transaction

Line = tuple[bool, str]  # whether a person said it, and what


@dataclass(frozen=True)
class Ask:
    incoming: Incoming  # with the address of a new conversation, in case one is needed
    files: Sequence[bytes]
    history: Sequence[Line]  # before it
    digests: Sequence[str]  # of the history up to each line, and lastly of the whole request
    instructions: str
    key: str  # for idempotency


class KeyReused(Exception):
    """For another request."""


def digests(seed: str, lines: Sequence[Line]) -> list[str]:
    def extend(digest: str, line: Line) -> str:
        return sha256(json.dumps([digest, line[0], line[1].strip()]).encode()).hexdigest()

    return list(accumulate(lines, extend, initial=seed))[1:]


def submit(node: Node, ask: Ask, tx: Transaction) -> tuple[Chat, tuple[int, int]]:
    """Returns the message's number, and that of the event after which its reply is to be read."""
    whole, key = ask.digests[-1], f"key:{sha256(ascii(ask.key).encode()).hexdigest()}"
    marks = browse.marks_of(tx, [*ask.digests, key])
    if first := marks.get(key):
        chat = _chat(node, tx, first)
        message = chat.message_numbered(first.message)
        if message is None or message.platform_id != whole:
            raise KeyReused
        return chat, (message.number, first.event)
    chat, cursor = _parked(node, tx, marks.get(whole)) or _admit(node, tx, ask, marks)
    chat.session.view = replace(chat.session.view, instructions=ask.instructions)
    number = chat.conversation.last_message
    if ask.key:
        browse.set_mark(tx, Mark(key=key, session_id=chat.session.id, entry=0, message=number, event=cursor))
    return chat, (number, cursor)


def conclude(chat: Chat, number: int, reply: str, cursor: int) -> Message:
    """Marks the histories that the client may come back with: with that reply, or without it."""
    message = chat.message_numbered(number)
    assert message
    if message.entry and message.turn_id:
        open_at = number if message.state is State.PARKED else 0
        place = {"session_id": chat.session_of(message.turn_id), "entry": message.entry}
        browse.set_mark(chat.tx, Mark(key=message.platform_id, **place, message=open_at, event=cursor))
    if reply and chat.conversation.last_message == number:
        place = {"session_id": chat.session.id, "entry": chat.session.last_entry}
        (key,) = digests(message.platform_id, [(False, reply)])
        browse.set_mark(chat.tx, Mark(key=key, **place, message=number, event=cursor))
    return message


def _parked(node: Node, tx: Transaction, mark: Mark | None) -> tuple[Chat, int] | None:
    """The same request again takes up the message that it left parked."""
    chat = _chat(node, tx, mark) if mark else None
    if not (chat and mark and mark.message == chat.conversation.last_message):
        return None
    revival.revive(chat)  # unless an operator has, and the answer is there to be read
    chat.wakes.append("drive")
    return chat, mark.event


def _admit(node: Node, tx: Transaction, ask: Ask, marks: dict[str, Mark]) -> tuple[Chat, int]:
    known = max((count for count, digest in enumerate(ask.digests[:-1], 1) if digest in marks), default=0)
    mark = marks[ask.digests[known - 1]] if known else None
    chat, cursor = (_chat(node, tx, mark), mark.event) if mark else (None, 0)
    if not (chat and mark and known == len(ask.history) and mark.message == chat.conversation.last_message):
        chat, cursor = node.chat(tx, ledger.conversation_at(tx, ask.incoming.address)), 0
        admission.belongs(chat, ask.incoming, access.identify(tx, node.options, ask.incoming))
        if mark:
            _branch(chat, mark)
        for (from_person, text), digest in zip(ask.history[known:], ask.digests[known:], strict=False):
            entry = chat.append(Said(ask.incoming.sender_name, chat.now, text) if from_person else Response(text))
            chat.session.title = chat.session.title or one_line(text, 50)
            browse.set_mark(tx, Mark(key=digest, session_id=chat.session.id, entry=entry, message=0, event=0))
    incoming = replace(ask.incoming, address=chat.conversation.address, platform_id=ask.digests[-1])
    admitted = admission.admit(node, tx, incoming, ask.files)
    assert admitted
    return admitted, cursor


def _branch(chat: Chat, mark: Mark) -> None:
    base, session = chat.tx.get(Session, mark.session_id), chat.session
    source = ledger.conversation(chat.tx, base.conversation_id)
    chat.conversation.model, chat.conversation.agent = source.model, source.agent
    chat.conversation.folder, chat.conversation.effort = source.folder, source.effort
    session.base_id, session.base_entry, session.last_entry, session.title = base.id, mark.entry, mark.entry, base.title
    session.link = base.link.afresh()
    swaps = {number: text for number, text in base.view.swaps.items() if number <= mark.entry}
    session.view = replace(base.view if base.view.through <= mark.entry else View(), swaps=swaps, refused=())
    for call in chat.context().open_calls:  # the mark was made while an approval was pending
        chat.append(Result(call.id, Outcome.UNKNOWN, "The outcome is unknown: the conversation branched here.", True))


def _chat(node: Node, tx: Transaction, mark: Mark) -> Chat:
    return node.chat(tx, ledger.conversation(tx, tx.get(Session, mark.session_id).conversation_id))
