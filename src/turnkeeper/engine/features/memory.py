"""Keeps the agent's notes, and decides whose notes and history a turn may reach."""

from collections.abc import Sequence
from zlib import crc32

from turnkeeper.core import limits
from turnkeeper.core.agent import guest_key
from turnkeeper.core.channel import Role
from turnkeeper.core.channel_abilities import OnlyReplies
from turnkeeper.core.record import Audience
from turnkeeper.core.rows import WITH_ANSWER, Memory, Message
from turnkeeper.core.tool_effects import Remember
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import notes, people
from turnkeeper.store.queries.notes import Scope


def scope(chat: ConversationTx, senders: Sequence[Message]) -> Scope:
    """Returns whose notes and history those messages may reach.

    They are a person's own in their private chat, and in their personal group when nobody else is asking. Otherwise
    they are the group's. Either way they are only those of the session's built-in agent.
    """
    if (owner := chat.conversation.person_id) and not shares_session_with_guests(chat):
        accounts = tuple(account.id for account in people.linked_accounts(chat.tx, owner))
        if all(message.sender_id in accounts for message in senders):
            return Scope(people=accounts, belongs_to=chat.rows.session.belongs_to)
    return group_scope(chat)


def shares_session_with_guests(chat: ConversationTx) -> bool:
    """Returns whether guests talk to the group's ACP agent, whose one session keeps all that it has been shown."""
    return not chat.conversation.private and chat.settings.uses_acp(Role.GUEST)


def group_scope(chat: ConversationTx) -> Scope:
    topics = notes.conversations_of_chat(chat.tx, chat.conversation)
    return Scope(conversations=tuple(topic.id for topic in topics), belongs_to=chat.rows.session.belongs_to)


def audience(chat: ConversationTx) -> Audience:
    """Returns the audience of the open turn."""
    conversation = chat.conversation
    personal = conversation.person_id and not conversation.private and scope(chat, chat.rows.unanswered).people
    return Audience(guest_key(chat.rows.guests, chat.id), conversation.person_id if personal else None)


def system_prompt_key(chat: ConversationTx, reader: Audience) -> str:
    """Returns a key that changes whenever the session's system prompt must be made anew.

    That includes each summary, which breaks the provider's cache anyway.
    """
    theirs = chat.conversation.private or reader.person is not None
    persona = crc32(chat.settings.persona.encode())
    conversation, summaries = chat.conversation, chat.rows.session.view.summaries
    return f"{conversation.channel} {reader.guest} {theirs} {summaries} {persona} {conversation.folder}"


def remember(chat: ConversationTx, wanted: Remember) -> str:
    """Saves or erases notes for the tool, and tells the chat. Returns the tool's result, or raises `ValueError`."""
    whose, text = scope(chat, chat.rows.unanswered), cleaned(chat.options, wanted.text)
    known = notes.of(chat.tx, whose)
    gone = [note for note in known if note.id in wanted.forget]
    kept = [note for note in known if note not in gone]
    listed = "\n".join(f"{note.id}. {note.text}" for note in known) or "There are none."
    if len(text) > limits.NOTE_CHARS:
        raise ValueError(f"a note takes {limits.NOTE_CHARS} characters at most")
    if len(gone) < len(set(wanted.forget)) or not (text or gone):
        raise ValueError(f"give a text, or numbers of notes to forget. The notes:\n{listed}")
    if gone and not may_erase(chat.rows.unanswered, whose):
        raise ValueError("only an admin's turn can erase a note of the group's")
    if gone and chat.rows.session.outside and isinstance(chat.channel, OnlyReplies):  # whose client is shown no notices
        raise ValueError("here only the person can erase a note now, by sending /memory forget and its number")
    if text and len(kept) >= limits.NOTES:
        raise ValueError(f"there are {limits.NOTES} notes already; forget one in the same call. The notes:\n{listed}")
    said = [f"Forgot: {note.text}" for note in gone]
    note = next((note for note in kept if note.text == text), None)
    if text and not note:
        note = add(chat, whose, text, outside=chat.rows.session.outside)
        said.append(announcement(note))
    if gone:
        erase(chat, gone, whose, replaced=bool(text))
    if said:
        chat.say("\n".join(said), WITH_ANSWER)
    return f"Saved as note {note.id}." if note else "Forgotten."


def cleaned(options: Options, text: str) -> str:
    """Returns a note's text on one line, with any secret masked."""
    return " ".join(options.mask.content(text).split())


def add(chat: ConversationTx, whose: Scope, text: str, *, outside: bool) -> Memory:
    """Stores a note. `outside` says that it was written after reading outside text."""
    owner = chat.conversation.person_id if whose.people else chat.rows.chat_id
    assert owner
    return store(chat.tx, whose, owner, text, chat.now, outside=outside)


def store(tx: Transaction, whose: Scope, owner: int, text: str, now: float, *, outside: bool) -> Memory:
    """Does the same without a chat. `owner` is the id of one of the scope's people, or else of its conversations."""
    person_id, conversation_id = (owner, None) if whose.people else (None, owner)
    note = Memory(person_id=person_id, conversation_id=conversation_id, text=text, saved_at=now)
    note.belongs_to = whose.belongs_to
    note.outside = outside or not whose.people  # a group's note is read in other people's turns
    return tx.add(note)


def announcement(note: Memory) -> str:
    return f"Noted: {note.text}\n/memory forget {note.id} erases it."


def may_erase(askers: Sequence[Message], whose: Scope) -> bool:
    """Returns whether those messages' senders may erase such notes. A group's are for its admins to erase."""
    return bool(whose.people) or all(message.role is Role.ADMIN for message in askers)


def erase(chat: ConversationTx, gone: Sequence[Memory], whose: Scope, *, replaced: bool = False) -> None:
    forget(chat.tx, gone, whose, replaced=replaced)
    session = chat.rows.session  # it is loaded, and would be written back
    session.preamble = session.audience = ""
    if not replaced:
        session.noted = session.last_entry


def forget(tx: Transaction, gone: Sequence[Memory], whose: Scope, *, replaced: bool = False) -> None:
    """Does the same without a chat. Neither a stored system prompt nor a later summary can bring the notes back."""
    for note in gone:
        tx.delete(note)
    tx.flush()
    if not replaced:
        notes.pass_over(tx, whose)
    notes.drop_system_prompts(tx, whose)


def pass_over(chat: ConversationTx, whose: Scope) -> None:
    """Keeps a summary from making notes of what has been said so far, which could bring an erased one back."""
    chat.tx.flush()
    notes.pass_over(chat.tx, whose)
    chat.rows.session.noted = chat.rows.session.last_entry


def drop_system_prompts(chat: ConversationTx, whose: Scope) -> None:
    """Has every system prompt that may quote those notes made anew."""
    chat.tx.flush()
    notes.drop_system_prompts(chat.tx, whose)
    chat.rows.session.preamble = chat.rows.session.audience = ""  # it is loaded, and would be written back
