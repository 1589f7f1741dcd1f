"""What a conversation should be doing now, decided from its rows in one transaction."""

from dataclasses import dataclass, replace

from turnkeeper.core import limits
from turnkeeper.core.acp import BUILTIN, PREFIX, AcpSession
from turnkeeper.core.agent import Rights, StepInput
from turnkeeper.core.context import Context
from turnkeeper.core.record import Audience, Entry, Response, SystemNote
from turnkeeper.core.retry import ContextFix, Park
from turnkeeper.core.rows import Turn
from turnkeeper.core.states import Phase
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.conversation.turns import StepId, under_way
from turnkeeper.engine.features import memory, tool_gate, usage
from turnkeeper.engine.turn import file_commands, intake
from turnkeeper.engine.turn.step import Work
from turnkeeper.engine.views import status
from turnkeeper.store.queries import notes

ACCOUNT_ENTRIES = 60  # the most that a hosted agent is told of what it missed

_NUDGE = SystemNote("Your last response was empty. Answer the person now, in words.")


@dataclass(frozen=True)
class Plan:
    step: StepId | None  # what should be running; anything else is cancelled
    work: Work | None  # set if that step is new
    wake_at: float | None
    file_command: file_commands.FileCommand | None  # to be carried out before anything else


def advance(chat: ConversationTx, running: StepId | None) -> Plan:
    if under_way(chat) not in (None, running):
        turns.suspend(chat, crashed=True)
    intake.attend(chat)
    approval = tool_gate.awaited(chat)
    while _move_on(chat):
        intake.attend(chat)
    if chat.turn and chat.turn.phase is Phase.BETWEEN and chat.turn.model.startswith(PREFIX):
        chat.turn.model = chat.model if chat.agent == BUILTIN else PREFIX + chat.agent  # the settings may have changed
    work = _begin(chat, chat.turn) if chat.turn and chat.turn.phase is Phase.BETWEEN else None
    times = [message.held_until for message in chat.inbox if message.held_until > chat.now]
    times += [approval.expires_at] if approval else []
    if chat.turn and chat.turn.phase is Phase.BACKING_OFF:
        times.append(_back_off(chat))
    return Plan(under_way(chat), work, min(times, default=None), file_commands.due(chat))


def _move_on(chat: ConversationTx) -> bool:
    """Does one thing that the clock or a limit calls for, if there is one."""
    conversation, turn = chat.conversation, chat.turn
    if turn is None:
        if due := bool(conversation.parked_until and conversation.parked_until <= chat.now):
            turns.take_up(chat, "by hand" if conversation.retry.by_hand else "at the time that was given")
        return due
    if turn.phase is Phase.BACKING_OFF and conversation.retry.at <= chat.now:
        turns.end_step(chat)
        return True
    if turn.phase is not Phase.BETWEEN or turn.unbegun:
        return False
    too_long = Park(f"The turn reached its limit of {limits.STEPS} steps.") if turn.responses >= limits.STEPS else None
    if reason := too_long or usage.over_cap(chat):
        turns.park(chat, reason)
    return reason is not None


def _back_off(chat: ConversationTx) -> float:
    """Tells of an outage once it has lasted. Returns when to look again."""
    retry = chat.conversation.retry
    if chat.firing:
        return retry.at  # nobody is waiting for it
    if chat.unanswered[-1].number <= retry.promised:
        return retry.at  # they were told so when it was parked
    notice_at = (retry.since or 0) + limits.OUTAGE_NOTICE_S
    if not retry.told and notice_at > chat.now:
        return min(notice_at, retry.at)
    if not retry.told:
        chat.say(f"{retry.cause}. What you sent is kept, and I will keep trying. /stop gives up.")
        chat.conversation.retry = replace(retry, told=True)
    return retry.at


def _begin(chat: ConversationTx, turn: Turn) -> Work:
    retry = chat.conversation.retry
    hosted = turn.model.startswith(PREFIX)
    audience = memory.audience(chat)
    whole = context = _context(chat, turn, audience)
    if not chat.conversation.private and not retry.remedy:  # a remedy shortens the context that everyone shares
        context = chat.context_for(audience, whole)
    if retry.empties and not retry.remedy:  # which would take it for part of the record
        context = replace(context, entries=(*context.entries, Entry(chat.session.last_entry + 1, _NUDGE)))
    model = retry.model(chat.options.chain(turn.model))
    session = chat.session
    if not hosted and session.audience != (key := memory.preamble_key(chat, audience)):
        session.audience, session.preamble = key, ""
    known = [] if hosted or session.preamble else notes.of(chat.tx, memory.scope(chat, chat.unanswered))
    session.outside |= any(note.outside for note in known)
    step_input = StepInput(
        model,
        context,
        Rights(chat.guest, _group(chat), session.link.folder if chat.firing else chat.conversation.folder or ""),
        chat.id,
        chat.link if hosted else AcpSession(),
        turns.is_command(chat),
        terse=ContextFix.TRUNCATE in retry.tried,
        preamble=session.preamble,
        notes=tuple((note.id, note.text) for note in known),
        persona=chat.place.persona,
        platform=chat.conversation.channel,
        in_group=not chat.conversation.private,
        effort=chat.conversation.effort,
        turn=turn.id,
        person=turn.initiator_id,
    )
    unfetched = tuple(message for message in chat.unanswered if message.unfetched)
    turn.step += 1
    turn.phase = Phase.STARTING if unfetched or retry.remedy or hosted else Phase.TOOL if turn.unbegun else Phase.ASKING
    if turn.phase is Phase.ASKING:
        chat.log_turn("asked", model)
    elif turn.phase is Phase.STARTING:
        chat.log_turn("preparing", status.preparation(chat))
    step_id = turn.id, turn.step
    return Work(step_id, session.id, step_input, audience, whole.size, unfetched, retry.remedy, bool(turn.schedule_id))


def _context(chat: ConversationTx, turn: Turn, audience: Audience) -> Context:
    """Returns the whole context. Calls that were made for another audience are skipped first."""
    if turn.model.startswith(PREFIX):
        return chat.latest_context(ACCOUNT_ENTRIES)
    trial = chat.conversation.retry.trial
    view = trial.view if trial else None
    context = chat.context(view)
    if not turn.unbegun or chat.conversation.private:
        return context
    caller = next(entry.body for entry in reversed(context.entries) if isinstance(entry.body, Response))
    if caller.audience == audience:
        return context
    turns.skip_calls(chat, "the turn's rights have changed")
    return chat.context(view)


def _group(chat: ConversationTx) -> int | None:
    """Returns the number of the group's shared folder, which is that of its first conversation."""
    return None if chat.conversation.private else notes.topics(chat.tx, chat.conversation)[0].id
