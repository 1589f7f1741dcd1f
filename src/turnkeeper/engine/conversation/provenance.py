"""Decides whether an address can be fetched without asking, by where it came from.

An address that the model composed can carry out whatever the model knows. One that was there already cannot.
"""

from collections.abc import Iterable, Iterator, Sequence

from turnkeeper.core import links, wording
from turnkeeper.core.context import View
from turnkeeper.core.record import Call, Response
from turnkeeper.core.rows import Message, Turn
from turnkeeper.core.tool_facts import Fetches, Searches
from turnkeeper.engine.conversation import trace
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import lookups, records

MESSAGES = 50  # the latest that mention the host are searched for the address
ENTRIES = 100  # so many of the latest are searched for it too, even where a summary stands for them
# By its choice among the known addresses the model could spell something out, so a turn fetches only so many unasked.
FETCHES = 40
FETCHES_FROM_A_SITE = 10


def note_arrival(chat: ConversationTx, parts: Sequence[Message]) -> None:
    """Marks the session if the message that has just entered it brings outside text."""
    session = chat.rows.session
    if session.outside:
        return
    if any(part.content.brings_outside_text or not _is_all_own(part, part.content.text) for part in parts):
        session.outside = True
    elif not chat.conversation.private and session.last_entry != 1:
        # In a group, one person's words are outside text to the next.
        session.outside = lookups.first_speaker(chat.tx, session.id) != parts[0].sender_id


def note_edit(chat: ConversationTx, original: Message, text: str) -> None:
    """Marks the session if a message's new text, which has just entered it, is not all its sender's own."""
    if not _is_all_own(original, text):
        chat.rows.session.outside = True


def _is_all_own(message: Message, text: str) -> bool:
    return not message.content.forwarded_from and wording.own_words(text) == text


def _own_words(messages: Iterable[Message]) -> Iterator[str]:
    """Yields what the senders of these messages wrote themselves, and did not forward or quote."""
    for message in messages:
        if not (message.content.forwarded_from or message.content.outside):
            yield wording.own_words(message.content.text)


def needs_no_tap(chat: ConversationTx, turn: Turn, address: str) -> bool:
    """Returns whether the model cannot have been made to put anything into the address."""
    if not chat.rows.session.outside:
        return True
    if not links.host(address):
        return False
    written = (links.is_in(address, text, typed=True) for text in _peoples_words(chat, links.host(address)))
    return (_was_in_a_result(chat, address) or any(written)) and _is_within_limits(chat, turn, address)


def _peoples_words(chat: ConversationTx, host: str) -> Iterator[str]:
    """Yields what people wrote here themselves. It comes from their messages, to which the model cannot add."""
    for conversation_id in {chat.id, chat.rows.chat_id}:  # a job's task counts, if no outside text went into it
        yield from _own_words(lookups.messages_mentioning(chat.tx, conversation_id, host, MESSAGES))


def _was_in_a_result(chat: ConversationTx, address: str) -> bool:
    """Returns whether a web tool's result held the address, and did not only repeat what it was sent."""
    session = chat.rows.session
    through = max(min(session.view.through, session.last_entry - ENTRIES), 0)
    entries = records.read(chat.tx, session, View(through=through))
    for call, result in trace.calls_in(entry.body for entry in entries):
        web_use = _web_use(chat, call)
        if web_use is None or result.error or not links.is_in(address, result.text):
            continue
        sent = trace.argument(call, web_use.argument)
        echoed = links.is_in_query(address, sent) if isinstance(web_use, Searches) else links.is_echo(address, sent)
        if not echoed:
            return True
    return False


def _web_use(chat: ConversationTx, call: Call) -> Fetches | Searches | None:
    facts = chat.options.tools.get(call.name)
    return facts.web_use if facts else None


def _is_within_limits(chat: ConversationTx, turn: Turn, address: str) -> bool:
    """Returns whether the turn may make one more fetch. Each mention of the host in its own messages allows one."""
    responses = [body for body in lookups.entries_of(chat.tx, turn) if isinstance(body, Response)]
    earlier = [call for response in responses[:-1] for call in response.calls]
    earlier += [call for call in responses[-1].calls if call.id not in turn.unbegun]
    uses = [(call, _web_use(chat, call)) for call in earlier]
    fetched = [trace.argument(call, use.argument) for call, use in uses if isinstance(use, Fetches)]
    host = links.host(address)
    if [links.host(one) for one in fetched].count(host) < _mentions(chat, host):
        return True
    sites = [links.site(one) for one in fetched]
    return len(sites) < FETCHES and sites.count(links.site(address)) < FETCHES_FROM_A_SITE


def _mentions(chat: ConversationTx, host: str) -> int:
    """Returns how often the turn's own messages name the host."""
    return sum(text.lower().count(host) for text in _own_words(chat.rows.unanswered))
