"""Applies a person's edit or deletion to the message that it is about."""

from dataclasses import replace

from turnkeeper.core.compose import QUOTE_CHARS
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import SystemNote
from turnkeeper.core.rows import Message, MessageKind
from turnkeeper.core.speakers import speaker
from turnkeeper.core.states import Phase, State
from turnkeeper.core.text import clip, one_line
from turnkeeper.engine.conversation import provenance, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import records


def apply(chat: ConversationTx, edit: Message) -> None:
    """Applies the edit, unless it has to wait for the running step to end."""
    original = chat.rows.past.message_with_platform_id(edit.platform_id)
    if original and edit.content.deleted:
        _delete(chat, original)
    elif original and _must_wait(chat, original, edit):
        if _has_later_edit(chat, edit):
            chat.move(edit, State.APPLIED, "a later edit replaced it")
        return
    elif original and original.kind is MessageKind.TEXT:
        _change_text(chat, original, edit)
        _change_files(chat, original, edit)
    chat.move(edit, State.APPLIED)


def _delete(chat: ConversationTx, original: Message) -> None:
    if original.untaken:
        chat.move(original, State.WITHDRAWN)
    elif original.entry is not None or original.state not in (State.WITHDRAWN, State.REFUSED, State.STOPPED):
        chat.log(EventKind.DELETED, "after the agent had been given it", message=original.number)


def _must_wait(chat: ConversationTx, original: Message, edit: Message) -> bool:
    """Returns whether the agent needs a note of the edit, which goes in only between the steps of its sender's turn."""
    turn = chat.rows.turn
    if turn is None or (original.entry is None and original.state is not State.OFFERED):
        return False
    between_steps = turn.phase is Phase.BETWEEN and not turn.unbegun
    return not between_steps or not turns.may_direct(chat.rows, edit)


def _has_later_edit(chat: ConversationTx, edit: Message) -> bool:
    changes = (one for one in chat.rows.inbox if one.kind is MessageKind.EDIT and one.platform_id == edit.platform_id)
    return any(one.number > edit.number and not one.content.deleted for one in changes)


def _change_text(chat: ConversationTx, original: Message, edit: Message) -> None:
    """Changes the message's text. The record is never rewritten, so an agent that has seen the old text gets a note."""
    text, taken = edit.content.text, original.entry is not None
    if text == original.content.text:
        return
    if taken and original.state is not State.REFUSED and _is_in_this_session(chat, original):
        was = one_line(original.content.text, 100)
        editor = speaker(edit.sender_name, original.content.tag)
        note = f'{editor} edited their earlier message "{was}". It now reads:\n'
        records.append(chat.rows, SystemNote(note + clip(text, QUOTE_CHARS), person_id=original.sender_id))
        provenance.note_edit(chat, original, text)
    original.content = replace(original.content, text=text)
    chat.log(EventKind.EDITED, "after the agent had been given it" if taken else "", message=original.number)


def _change_files(chat: ConversationTx, original: Message, edit: Message) -> None:
    """Gives the message the edit's files, or says that it is too late for that."""
    if not edit.content.attachments:
        return
    # A platform may give the same file a new reference, so files are compared by their names and sizes.
    known = {(file.name, file.size) for file in original.content.attachments}
    if original.untaken:
        original.content = replace(original.content, attachments=edit.content.attachments)
    elif any((file.name, file.size) not in known for file in edit.content.attachments):
        chat.say_sparingly("new file", "I had already taken that message, so please send its new file by itself.")


def _is_in_this_session(chat: ConversationTx, message: Message) -> bool:
    return message.turn_id is not None and chat.rows.past.session_of(message.turn_id) == chat.rows.session.id
