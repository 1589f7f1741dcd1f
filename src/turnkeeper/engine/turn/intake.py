"""The inbox's one consumer. It runs inside the driver's transactions, and nowhere else."""

from dataclasses import replace

from turnkeeper.core import limits
from turnkeeper.core.commands import parse
from turnkeeper.core.compose import QUOTE_CHARS
from turnkeeper.core.record import SystemNote
from turnkeeper.core.rows import Message, MessageKind
from turnkeeper.core.speakers import speaker
from turnkeeper.core.states import Action, Ending, Mode, Phase, State, mid_turn
from turnkeeper.core.text import clip, one_line
from turnkeeper.engine.commands import dispatch
from turnkeeper.engine.conversation import approvals, provenance, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import runs


def attend(chat: ConversationTx) -> None:
    """Does all that the inbox allows now. Each act may free an earlier message, so each starts over."""
    if chat.turn and not chat.unanswered:  # its sender's access was revoked
        turns.close_turn(chat, Ending.STOPPED)
    while _act(chat):
        pass
    chat.at_hand = None


def _act(chat: ConversationTx) -> bool:
    for edit in [message for message in chat.inbox if message.kind is MessageKind.EDIT]:
        chat.at_hand = edit
        _amend(chat, edit)
    behind = False  # something earlier is keeping its place
    held_back: set[int | None] = set()  # the people whose /undo or /diff waits for the turn to end
    for parts in chat.bundles(State.STORED, State.WAITING):
        first = chat.at_hand = parts[0]
        if first.kind is MessageKind.COMMAND:
            command = parse(first.content.text)
            assert command
            if first.state is State.STORED and dispatch.turn_down(chat, first, command):
                return True
            its_time = not (command.keeps_place and (behind or chat.turn))
            if its_time and command.is_for_files:
                behind = True  # the driver carries it out, outside this transaction
                continue
            if its_time:
                dispatch.apply(chat, first, command)
                return True
            if first.state is State.STORED and chat.turn:
                chat.say_sparingly("later", f"/{command.name} will follow when this turn ends. /stop ends it now.")
            if command.is_for_files and chat.turn:
                held_back.add(first.sender_id)  # it must not keep others from steering that turn
            else:
                behind = True
        else:
            first.mode = first.mode or chat.mode
            if parts[-1].held_until > chat.now:
                behind = True
                continue
            if first.state is State.STORED and len(parts) == 1 and approvals.take_bare_answer(chat, first):
                return True
            if not behind and first.sender_id not in held_back and _place(chat, parts):
                return True
        chat.move_all((part for part in parts if part.state is State.STORED), State.WAITING)
    return False


def _place(chat: ConversationTx, parts: list[Message]) -> bool:
    """False if the message has to wait."""
    first, turn = parts[0], chat.turn
    if turn is None:
        if first.schedule_id:
            runs.take(chat, first)
        elif any(message.state is State.PARKED and message.entry is None for message in chat.inbox):
            turns.take_up(chat, "with the next message")
        else:
            chat.conversation.parked_until = None
            turns.open_turn(chat, first, "with the next message")
            turns.take(chat, parts, State.TAKEN)
        return True
    if first.state is State.WAITING and turn.phase is not Phase.BETWEEN:
        return False
    mode = turns.mode_of(chat, first)
    if mode is Mode.STEER and turn.phase is Phase.PROMPTING:
        approvals.withdraw(chat, "a new message came instead", turn_only=True)
    match mid_turn(mode, chat.phase, begun=turn.step > 0, may_restart=turn.restarts < limits.RESTARTS):
        case Action.JOIN:
            turns.skip_calls(chat, "a new message arrived")
            turns.take(chat, parts, State.JOINED)
        case Action.RESTART:
            turns.restart(chat, turn)
        case Action.SKIP_CALLS:
            turns.skip_calls(chat, "a new message arrived")
            if turn.begun:
                return False
            turns.end_step(chat)
        case Action.INTERRUPT:
            turns.close_turn(chat, Ending.INTERRUPTED)
            turns.open_turn(chat, first, "after an interruption")
        case Action.WAIT:
            return False
    return True


def _amend(chat: ConversationTx, edit: Message) -> None:
    original, text, turn = chat.message_called(edit.platform_id), edit.content.text, chat.turn
    if edit.content.deleted:
        if original and original.untaken:
            chat.move(original, State.WITHDRAWN)
        elif original:
            chat.log("deleted", "after a turn had taken it", original.number, None)
        chat.move(edit, State.APPLIED)
        return
    taken = original is not None and original.entry is not None
    offered = original is not None and original.state is State.OFFERED
    if (
        (taken or offered)
        and turn
        and (turn.phase is not Phase.BETWEEN or turn.unbegun or turn.schedule_id or not turns.may_direct(chat, edit))
    ):
        # A note goes in only between steps, and not into someone else's turn. Meanwhile only the latest edit is kept.
        changes = (one for one in chat.inbox if one.kind is MessageKind.EDIT and one.platform_id == edit.platform_id)
        if any(one.number > edit.number and not one.content.deleted for one in changes):
            chat.move(edit, State.APPLIED, "a later edit replaced it")
        return
    if original and original.kind is MessageKind.TEXT and text != original.content.text:
        if taken and original.state is not State.REFUSED and _in_this_session(chat, original):
            was = one_line(original.content.text, 100)
            editor = speaker(edit.sender_name, original.content.tag)
            note = f'{editor} edited their earlier message "{was}". It now reads:\n'
            chat.append(SystemNote(note + clip(text, QUOTE_CHARS)))
            provenance.note_edit(chat, original, text)
        original.content = replace(original.content, text=text)
        chat.log("edited", "after a turn had taken it" if taken else "", original.number, None)
    if original and original.kind is MessageKind.TEXT and edit.content.attachments:
        _amend_files(chat, original, edit)
    chat.move(edit, State.APPLIED)


def _amend_files(chat: ConversationTx, original: Message, edit: Message) -> None:
    """A platform may give the same file a new reference, so files are compared by their names and sizes."""
    known = {(file.name, file.size) for file in original.content.attachments}
    if original.untaken:
        original.content = replace(original.content, attachments=edit.content.attachments)
    elif any((file.name, file.size) not in known for file in edit.content.attachments):
        chat.say_sparingly("new file", "I had already taken that message, so please send its new file by itself.")


def _in_this_session(chat: ConversationTx, message: Message) -> bool:
    return message.turn_id is not None and chat.session_of(message.turn_id) == chat.session.id
