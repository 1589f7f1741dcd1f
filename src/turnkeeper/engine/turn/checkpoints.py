"""What a step commits when its request has ended: a response, or a failure."""

import re
from collections.abc import Sequence
from dataclasses import replace

from turnkeeper.core.context import CHARS_PER_TOKEN, View
from turnkeeper.core.events import EventKind
from turnkeeper.core.failure import Failure, Kind
from turnkeeper.core.record import Outcome, Response
from turnkeeper.core.retry import Park, Retry, after_failure
from turnkeeper.core.rows import WITH_ANSWER, DeliveryKind, Turn
from turnkeeper.core.states import Ending, Phase, State
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation import acp_sessions, alerts, contexts, turns
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import summaries, usage, voice
from turnkeeper.engine.features.jobs import ending
from turnkeeper.engine.turn import faults, follow_ups, intake
from turnkeeper.store.queries import records

DAY_S = 24 * 3600

_CUT_SHORT = 'That answer was cut off by a length limit. Say "continue" for the rest.'


def respond(
    chat: ConversationTx,
    turn: Turn,
    response: Response,
    shown: Rendered,
    warnings: Sequence[str],
    system_prompt: str,
    context_chars: int,
) -> None:
    """Records a response, and queues what the chat is shown of it. For an answer, this one commit ends the turn."""
    usage.record(chat, response.model or turn.agent.label, response.usage, response.cost)
    if turn.phase is Phase.PROMPTING:
        _acp_answered(chat, response, shown)
        return
    if intake.overtakes_step(chat):
        chat.log(EventKind.WITHHELD, turn_id=turn.id)
        return
    retry = chat.conversation.retry
    records.append(chat.rows, response)
    turn.responses += 1
    turn.resumes = 0
    if system_prompt and chat.rows.session.audience:  # which is emptied when a note is erased, even meanwhile
        chat.rows.session.preamble = system_prompt
    is_answer = not response.calls and not _must_await_jobs(chat)
    if response.text:
        chat.deliver(shown, DeliveryKind.ANSWER if is_answer else DeliveryKind.PROGRESS)
    elif is_answer:
        _take_remark_as_answer(chat, turn)
    if response.cut_short and not response.calls:
        chat.say(_CUT_SHORT)
    for warning in warnings:
        chat.say_sparingly(re.sub(r"[\d,]+", "", warning), warning, times=1, seconds=DAY_S)
    _keep_trial(chat, retry)
    _note_fallback(chat, turn, retry, response.model)
    tokens = max(response.usage.read, context_chars // CHARS_PER_TOKEN)
    summaries.call_for(chat, turn.agent.label, tokens, chat.rows.unanswered[-1].sender_id)
    if is_answer:
        _answered(chat, response, shown)
        return
    chat.log_turn(EventKind.RESPONDED if response.calls else EventKind.AWAITING)
    chat.conversation.retry = Retry(failed=retry.failed)  # the turn stays with the model that works
    chat.rows.enter_phase(Phase.TOOL if response.calls else Phase.AWAITING)
    turn.unbegun = tuple(call.id for call in response.calls)


def _must_await_jobs(chat: ConversationTx) -> bool:
    """Returns whether the turn has to stay open for a job's result, since nobody would hear a later answer."""
    return not chat.can_speak_later and bool(follow_ups.has_result_waiting(chat.rows) or chat.rows.awaited_jobs())


def _take_remark_as_answer(chat: ConversationTx, turn: Turn) -> None:
    """Makes the agent's words that have not left yet the answer, so that the messages' fate follows their delivery."""
    for delivery in chat.rows.outbox.all():
        if (delivery.kind, delivery.turn_id) == (DeliveryKind.PROGRESS, turn.id):
            delivery.kind = DeliveryKind.ANSWER


def _answered(chat: ConversationTx, response: Response, shown: Rendered) -> None:
    """Settles the turn's messages as answered, and ends it."""
    if chat.rows.job:
        ending.answered(chat, response.text, shown)
    else:
        turns.tell_of_withheld_results(chat, response.audience)
        voice.call_for(chat, chat.rows.unanswered, shown.text)
        chat.move_all(chat.rows.unanswered, State.ANSWERED)
        turns.close_turn(chat, Ending.ANSWERED)


def _acp_answered(chat: ConversationTx, response: Response, shown: Rendered) -> None:
    """Records an ACP agent's answer.

    That is never withheld for a follow-up, since the agent's own session has it already.
    """
    if response.text:
        records.append(chat.rows, response)
        chat.deliver(shown, DeliveryKind.ANSWER)
    elif not chat.rows.job and not any(
        isinstance(entry.body, Response)
        for entry in records.read(chat.tx, chat.rows.session, View(through=acp_sessions.of_conversation(chat).sent))
    ):
        chat.say("The agent finished without saying anything.")
    if response.cut_short:
        chat.say(_CUT_SHORT)
    # A command went alone, so the agent has still to hear what it missed.
    if not turns.is_acp_command(chat.rows):
        acp_sessions.update(chat, told=chat.rows.session.last_entry)
    _answered(chat, response, shown)


def _keep_trial(chat: ConversationTx, retry: Retry) -> None:
    """Keeps the smaller context that this request was a trial of, now that it has worked."""
    view = retry.trial.view if retry.trial else chat.rows.session.view
    chat.rows.session.view = replace(view, refused=())
    if retry.trial:
        left_out = (message for message in chat.rows.unanswered if view.swaps.get(message.entry or 0, "") is None)
        chat.move_all(left_out, State.REFUSED, "the model accepted the conversation only without it")
        if retry.trial.notice:
            chat.say(retry.trial.notice, WITH_ANSWER)


def _note_fallback(chat: ConversationTx, turn: Turn, retry: Retry, model: str) -> None:
    """Tells the chat when a fallback begins to answer in place of the turn's own model."""
    wanted = turn.agent.label
    fallback = model if wanted in retry.failed and model != wanted else None
    if fallback and fallback != chat.conversation.fallback and not chat.rows.job:
        cause = retry.failed[wanted].failure.describe(wanted)
        chat.say(f"The backup model {fallback} is answering, since {cause}.", WITH_ANSWER)
    chat.conversation.fallback = fallback


def fail(chat: ConversationTx, turn: Turn, failure: Failure, took: float = 0, jitter: float = 0) -> None:
    """Records a failure, and stores what `core.retry` decides: another try, a wait, or a park."""
    failure = replace(failure, cause=chat.options.mask(failure.cause))
    retry, chain = chat.conversation.retry, chat.options.chain(turn.agent)
    chat.log_turn(EventKind.FAILED, failure.describe(retry.model(chain)))
    # Such a job's failure goes only to an agent, which may not pass the cause on.
    is_unseen = chat.rows.job is not None and not chat.rows.job.posts_its_answer
    if failure.kind is Kind.AUTH:
        model, scene = retry.model(chain), alerts.Scene.UNTOLD if is_unseen else alerts.Scene.TOLD
        alerts.tell_about(chat, f"key {model}", f"{failure.describe(model)}. {failure.fix}", scene=scene)
    turn.resumes = 0
    if turn.begun or turn.unbegun:
        turns.abandon_calls(chat, Outcome.UNKNOWN, "the agent failed")
    turns.end_step(chat)
    context = contexts.latest(chat.rows, 0) if isinstance(turn.agent, Acp) else contexts.of_turn(chat.rows)
    decision = after_failure(retry, failure, chain, context, chat.now, took, jitter)
    if failure.kind is Kind.INTERNAL:
        faults.tell_admins(chat, failure.cause, sender_knows=not (is_unseen and isinstance(decision, Park)))
    if isinstance(decision, Park):
        turns.park(chat, decision)
        return
    if failure.kind is Kind.INTERNAL:
        notice = f"I met a fault in the gateway ({failure.cause}), and will try again. The log has the details."
        chat.say_sparingly(f"fault {failure.cause}", notice, times=1, seconds=alerts.EVERY_S)
    chat.conversation.retry = decision
    chat.effects.measure("retries", failure.kind)
    if decision.at > chat.now:
        chat.rows.enter_phase(Phase.BACKING_OFF)
        chat.log_turn(EventKind.BACKING_OFF, f"for {decision.at - chat.now:.0f} s")
