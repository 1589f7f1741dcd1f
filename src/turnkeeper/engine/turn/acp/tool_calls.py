"""What is committed when an ACP agent calls one of the gateway's tools. The agent keeps its own record of the call."""

from dataclasses import replace

from turnkeeper.core.channel import Role
from turnkeeper.core.record import Call, Result, failed
from turnkeeper.core.rows import WITH_ANSWER, Turn
from turnkeeper.core.steps import Done
from turnkeeper.core.tool_effects import SendFile
from turnkeeper.engine.conversation import acp_sessions
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.turn import calls

_NO_TURN = (
    "nobody is waiting for an answer now, so it is not known whom this would be for, and nothing was done. "
    "Say what you wanted to do, and call again when the person has written"
)


def finish(chat: ConversationTx, turn: Turn, done: Done) -> Result:
    """Carries out any effect that the call asks for, and returns the call's result."""
    acp_sessions.update(chat, acted=True)
    for notice in done.notices:
        chat.say(notice, WITH_ANSWER)
    if isinstance(done.outcome, Result):
        result = done.outcome
    elif not chat.has_room_for(Role.GUEST if chat.rows.guests else Role.ADMIN):
        result = _outbox_is_full(done)
    else:
        result = calls.carry_out(chat, turn, done.call, done.outcome)
    return replace(result, text=chat.options.mask.content(result.text))


def finish_between_turns(chat: ConversationTx, done: Done) -> Result:
    """Sends a file, as the agent's words would be sent now. Any other effect needs a turn, whose senders it is for."""
    last = None if chat.rows.job else chat.rows.past.last_text()  # a job has no turn only once it has ended
    if isinstance(done.outcome, Result):
        return replace(done.outcome, text=chat.options.mask.content(done.outcome.text))
    if not (last and isinstance(done.outcome, SendFile)):
        return without_turn(done.call)
    if not chat.has_room_for(last.role):
        return _outbox_is_full(done)
    return calls.send_file(chat, done.call, done.outcome, last)


def without_turn(call: Call) -> Result:
    return failed(call, _NO_TURN)


def _outbox_is_full(done: Done) -> Result:
    return failed(done.call, "too much is waiting to be sent to this chat, so nothing was done")
