"""Commits a tool call's start and its result. What a tool asks of the gateway is done in the commit of that result."""

from dataclasses import replace
from hashlib import sha256

from turnkeeper.core import repeats, tool_effects
from turnkeeper.core.approval import Question
from turnkeeper.core.channel import Chunk
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Call, Outcome, Result, failed
from turnkeeper.core.retry import Park
from turnkeeper.core.rows import WITH_ANSWER, DeliveryKind, Message, Turn
from turnkeeper.core.states import Phase
from turnkeeper.core.steps import Done
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import trace, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.conversation.turns import StepId
from turnkeeper.engine.features import history, memory, tool_gate
from turnkeeper.engine.features.pushing import by_agent
from turnkeeper.engine.turn import intake, job_calls, schedule_calls
from turnkeeper.store.queries import records, stored_files


def start(chat: ConversationTx, turn: Turn, call: Call, question: Question | None) -> bool:
    """Records the call as started, if it may run now. Returns whether it may."""
    if intake.overtakes_step(chat) or call.id not in turn.unbegun:
        return False
    if turn.begun and turn.approval_id:  # a call beside this one has asked, and the rest wait behind it
        return False
    decision = tool_gate.decide(chat, turn, question) if question else tool_gate.Run()
    if isinstance(decision, tool_gate.Wait):
        return False
    turn.unbegun = tuple(other for other in turn.unbegun if other != call.id)
    turn.approval_id = None
    described = trace.described(call, chat.options.tools, chat.options.mask)
    if isinstance(decision, tool_gate.Deny):
        chat.log_turn(EventKind.TOOL_DENIED, f"{decision.because} ({described})")
        denial = denied(call, decision.because)
        _record(chat, turn, Done(call, denial), denial)
        return False
    turn.begun += (call.id,)
    chat.log_turn(EventKind.TOOL, described, call_id=call.id)
    return True


def denied(call: Call, because: str) -> Result:
    return Result(call.id, Outcome.DENIED, f"Denied: this call did not run, because {because}.", error=True)


def finish(chat: ConversationTx, turn: Turn, done: Done) -> None:
    """Records the call's result, after carrying out any effect that it asks for."""
    result = done.outcome if isinstance(done.outcome, Result) else carry_out(chat, turn, done.call, done.outcome)
    turn.begun = tuple(other for other in turn.begun if other != done.call.id)
    for notice in done.notices:
        chat.say(notice, WITH_ANSWER)
    error = trace.error_of(done.call, result, chat.options.tools, chat.options.mask)
    chat.log_turn(EventKind.TOOL_DONE, error, call_id=done.call.id)
    _record(chat, turn, done, result)


def _record(chat: ConversationTx, turn: Turn, done: Done, result: Result) -> None:
    """Adds the result to the record, and ends the step after the last one. A turn that repeats itself is parked."""
    text, counted = chat.options.mask.content(result.text), repeats.count(turn.failures, done, result)
    records.append(
        chat.rows, replace(result, text=f"{text}\n\n{repeats.warning(counted.times)}" if counted.warn else text)
    )
    turn.resumes, turn.failures = 0, counted.counts
    if counted.stop and not turn.begun:
        cause = f"The agent made the same {done.call.name} call {counted.times} times, so I stopped it."
        turns.park(chat, Park(f"{cause} {one_line(text, 200)}" if result.error else cause))
    elif not turn.begun and turn.approval_id:
        chat.rows.enter_phase(Phase.APPROVAL)
    elif not turn.begun and not turn.unbegun:
        turns.end_step(chat)


def carry_out(chat: ConversationTx, turn: Turn, call: Call, effect: tool_effects.ToolEffect) -> Result:
    """Does what the call asks of the gateway, whichever kind of agent made it, and returns its result."""
    try:
        match effect:
            case tool_effects.Remember():
                text = memory.remember(chat, effect)
            case tool_effects.SearchHistory():
                text = history.look_up(chat, effect)
            case tool_effects.SendTo():
                text = by_agent.send(chat, job_calls.key(StepId(turn.id, turn.step), call.id), effect)
            case tool_effects.SendFile():
                return send_file(chat, call, effect, chat.rows.unanswered[0])
            case _ if isinstance(effect, tool_effects.ScheduleEffect):
                text = schedule_calls.carry_out(chat, job_calls.key(StepId(turn.id, turn.step), call.id), effect)
            case _:
                text = job_calls.carry_out(chat, job_calls.key(StepId(turn.id, turn.step), call.id), effect)
    except ValueError as error:
        return failed(call, error)
    return Result(call.id, Outcome.DONE, text)


def send_file(chat: ConversationTx, call: Call, effect: tool_effects.SendFile, asker: Message) -> Result:
    """Queues the file, which is kept for as long as that message is."""
    mask, session = chat.options.mask, chat.rows.session
    # An ACP agent's calls add no entries, so only their ids tell them apart.
    blob = f"sent/{session.id}.{session.last_entry}.{sha256(ascii(call.id).encode()).hexdigest()[:16]}"
    if mask.is_in(effect.data):
        return failed(call, "that file holds one of the gateway's own secrets, so it was not sent")
    stored_files.put(chat.tx, asker.id, blob, effect.data)
    caption = mask.content(effect.caption)
    chunk = Chunk(f"{caption}\n(File: {effect.path})".strip(), file=effect.name, blob=blob, caption=caption)
    chat.queue(DeliveryKind.FILE, chunk)
    return Result(call.id, Outcome.DONE, f"{effect.name} is on its way to the chat.")
