"""Lets the messages in the inbox take effect, in order. It runs inside the turn loop's and the steps' transactions."""

from turnkeeper.core.rows import Message, MessageKind, Turn
from turnkeeper.core.states import Ending, Phase, State
from turnkeeper.engine.commands import dispatch, registry
from turnkeeper.engine.commands.declaration import Ordering, SlowHandler
from turnkeeper.engine.conversation import approvals, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import posts
from turnkeeper.engine.turn import agent_changes, edits, follow_ups, questions
from turnkeeper.engine.turn.follow_ups import Action, Ahead


def attend(chat: ConversationTx) -> None:
    """Does all that the inbox allows now."""
    if chat.rows.turn and not chat.rows.unanswered:  # its sender's access was revoked
        turns.close_turn(chat, Ending.STOPPED)
    agent_changes.follow_settings(chat)
    # What one message does may free an earlier one, so the walk starts over after each.
    while _act_on_first(chat):
        agent_changes.follow_settings(chat)  # that may have ended the turn that held the chat back
    chat.at_hand = None


def overtakes_step(chat: ConversationTx) -> bool:
    """Attends to the inbox, and returns whether that ended the running step.

    A step calls this as it commits, so that a follow-up or a /stop falls on one side of that commit or the other.
    """
    step_id = turns.under_way(chat.rows)
    attend(chat)
    return turns.under_way(chat.rows) != step_id


def _act_on_first(chat: ConversationTx) -> bool:
    """Acts on the first message that can take effect now, and returns whether there was one."""
    for edit in [message for message in chat.rows.inbox if message.kind is MessageKind.EDIT]:
        chat.at_hand = edit
        edits.apply(chat, edit)
    for post in [message for message in chat.rows.inbox if message.kind is MessageKind.POST]:
        chat.at_hand = post
        posts.send(chat, post)
    for result in [message for message in chat.rows.inbox if message.kind is MessageKind.RESULT]:
        if result.state in (State.STORED, State.WAITING) and posts.is_anothers(chat, result):
            chat.at_hand = result
            agent_changes.pass_on_result(chat, result)
    chat.at_hand = None
    posts.record_if_idle(chat)
    ahead = Ahead(chat.rows)
    for parts in chat.rows.bundles(State.STORED, State.WAITING):
        first = chat.at_hand = parts[0]
        is_command = first.kind is MessageKind.COMMAND
        if _act_on_command(chat, first, ahead) if is_command else _act_on_text(chat, parts, ahead):
            return True
        ahead.add(parts)
    return False


def _act_on_command(chat: ConversationTx, message: Message, ahead: Ahead) -> bool:
    """Carries out or refuses the command, and returns True. Returns False if it stays in the inbox."""
    invocation = registry.invoked_by(message)
    is_new = message.state is State.STORED
    if is_new and dispatch.turn_down(chat, message, invocation):
        return True
    if invocation.ordering is Ordering.AT_ONCE or not (chat.rows.turn or ahead.blocks(message.sender_id)):
        handler = invocation.command.handler
        if not isinstance(handler, SlowHandler):
            dispatch.apply(chat, message, handler, invocation.argument)
            return True
        if is_new and not handler.begin(chat, message, invocation.argument):
            chat.move(message, State.APPLIED)
            return True
        if is_new:  # `slow_commands` carries it out now, so it gets no mark, and can no longer be turned down
            chat.rows.move(message, State.WAITING, "")
        return False
    if is_new:
        if chat.rows.turn:
            name = invocation.command.name
            chat.say_sparingly("later", f"/{name} will follow when I have finished this answer. /stop ends it now.")
        chat.move(message, State.WAITING)
    return False


def _act_on_text(chat: ConversationTx, parts: list[Message], ahead: Ahead) -> bool:
    """Lets the message answer a request, open a turn or affect the open one. Returns False if it has to wait."""
    first = parts[0]
    if first.is_from_person:
        if first.mode is None and len(parts) == 1:  # it is new, and was not sent with /steer or /queue
            questions.mark(chat, first)
        first.mode = first.mode or chat.settings.mode
        questions.hand_on_if_overtaken(chat, first)
        agent_changes.read_skill_again(chat, first)
    if parts[-1].held_until > chat.now:
        return False  # more parts may be on their way
    if first.state is State.STORED and len(parts) == 1 and approvals.take_bare_answer(chat, first):
        return True
    if questions.is_open(first) or ahead.has_question:
        return False  # it stays as stored, so it has its full effect once the question is out of the way
    if not ahead.blocks(first.sender_id):
        if chat.rows.turn is None:
            _open_turn(chat, parts)
            return True
        if _follow_up(chat, chat.rows.turn, parts):
            return True
    chat.move_all((part for part in parts if part.state is State.STORED), State.WAITING)
    return False


def _open_turn(chat: ConversationTx, parts: list[Message]) -> None:
    """Opens a turn for the message. Parked messages that no turn has taken go first."""
    if any(message.state is State.PARKED and message.entry is None for message in chat.rows.inbox):
        turns.take_up(chat, "with the next message")
    else:
        chat.conversation.parked_until = None
        turns.open_turn(chat, parts[0], "with the next message")
        turns.take(chat, parts, State.TAKEN)


def _follow_up(chat: ConversationTx, turn: Turn, parts: list[Message]) -> bool:
    """Carries out what `follow_ups` decides for the message. Returns False if it has to wait."""
    first = parts[0]
    if first.state is State.WAITING and turn.phase is not Phase.BETWEEN:
        return False  # it has had its effect on this step
    match follow_ups.action_for(chat.rows, first):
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
        case Action.OFFER:
            approvals.withdraw(chat, "a new message came instead", turn_only=True)
            return False  # the ACP step finds it waiting
        case Action.WAIT | Action.QUEUE:
            return False
    return True
