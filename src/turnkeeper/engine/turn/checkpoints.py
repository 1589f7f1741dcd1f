"""What a step commits: a response, a preview, or a failure."""

import re
from collections.abc import Sequence
from dataclasses import replace

from turnkeeper.core.acp import PREFIX
from turnkeeper.core.channel import Chunk, WatchesRows
from turnkeeper.core.context import CHARS_PER_TOKEN, View
from turnkeeper.core.failure import Failure, Kind
from turnkeeper.core.record import Outcome, Response
from turnkeeper.core.retry import Park, Retry, after_failure
from turnkeeper.core.rows import DeliveryKind, Turn
from turnkeeper.core.states import DeliveryState, Ending, Phase, State
from turnkeeper.engine.conversation import alerts, turns
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import summaries
from turnkeeper.engine.features.schedules import runs
from turnkeeper.engine.turn import faults, intake

DAY_S = 24 * 3600

_CUT_SHORT = 'That answer was cut off by a length limit. Say "continue" for the rest.'


def overtaken(chat: ConversationTx) -> bool:
    """Looks at the inbox, so that a follow-up or a stop falls on one side of this commit or the other."""
    step = turns.under_way(chat)
    intake.attend(chat)
    return turns.under_way(chat) != step


def respond(
    chat: ConversationTx,
    turn: Turn,
    response: Response,
    shown: Rendered,
    warnings: Sequence[str],
    preamble: str,
    context_chars: int,
) -> None:
    """Records a response, and queues what the chat is shown of it. For an answer, this one commit ends the turn."""
    for sort, tokens in vars(response.usage).items():
        chat.measure("tokens", sort, tokens)
        setattr(turn, sort, min(getattr(turn, sort) + max(tokens, 0), 2**31 - 1))
    if turn.phase is Phase.PROMPTING:
        _conclude(chat, turn, response, shown)
        return
    if overtaken(chat):
        chat.log("withheld", "", None, turn.id)
        return
    retry = chat.conversation.retry
    chat.append(response)
    turn.responses, turn.resumes = turn.responses + 1, 0
    if preamble and chat.session.audience:  # which is emptied when a note is erased, even meanwhile
        chat.session.preamble = preamble
    if response.text and not turn.schedule_id:
        chat.deliver(shown, DeliveryKind.PROGRESS if response.calls else DeliveryKind.ANSWER)
    if not response.text and not response.calls:
        _take_remark_as_answer(chat, turn)
    if response.cut_short and not response.calls:
        chat.say(_CUT_SHORT)
    for warning in warnings:
        chat.say_sparingly(re.sub(r"[\d,]+", "", warning), warning, times=1, seconds=DAY_S)
    _keep_trial(chat, retry)
    _note_fallback(chat, turn, retry, response.model)
    if not turn.schedule_id:
        summaries.call_for(chat, turn.model, max(response.usage.read, context_chars // CHARS_PER_TOKEN))
    if response.calls:
        chat.log_turn("responded")
        chat.conversation.retry = Retry(failed=retry.failed)  # the turn stays with the model that works
        turn.phase, turn.unbegun = Phase.TOOL, tuple(call.id for call in response.calls)
    else:
        _answered(chat, turn, shown)


def _take_remark_as_answer(chat: ConversationTx, turn: Turn) -> None:
    """Makes the agent's words that have not left yet the answer, so that the messages' fate follows their delivery."""
    for delivery in chat.outbox():
        if (delivery.kind, delivery.turn_id) == (DeliveryKind.PROGRESS, turn.id):
            delivery.kind = DeliveryKind.ANSWER


def _answered(chat: ConversationTx, turn: Turn, shown: Rendered) -> None:
    if turn.schedule_id:
        runs.conclude(chat, shown)
    else:
        chat.move_all(chat.unanswered, State.ANSWERED)
        turns.close_turn(chat, Ending.ANSWERED)


def _conclude(chat: ConversationTx, turn: Turn, response: Response, shown: Rendered) -> None:
    """A hosted agent's answer is never withheld: its session has it already."""
    if response.text:
        chat.append(response)
    if turn.schedule_id:
        pass  # its report is delivered as a whole, or not at all
    elif response.text:
        chat.deliver(shown, DeliveryKind.ANSWER)
    elif not any(isinstance(entry.body, Response) for entry in chat.record(View(through=chat.link.sent))):
        chat.say("The agent finished without saying anything.")
    if response.cut_short:
        chat.say(_CUT_SHORT)
    # A command went alone, so the agent has still to hear what it missed.
    if not turns.is_command(chat):
        chat.relink({"told": chat.session.last_entry})
    _answered(chat, turn, shown)


def _keep_trial(chat: ConversationTx, retry: Retry) -> None:
    view = retry.trial.view if retry.trial else chat.session.view
    chat.session.view = replace(view, refused=())
    if retry.trial:
        left_out = (message for message in chat.unanswered if view.swaps.get(message.entry or 0, "") is None)
        chat.move_all(left_out, State.REFUSED, "the model accepted the conversation only without it")
        if retry.trial.notice:
            chat.say(retry.trial.notice)


def _note_fallback(chat: ConversationTx, turn: Turn, retry: Retry, model: str) -> None:
    fallback = model if turn.model in retry.failed and model != turn.model else None
    if fallback and fallback != chat.conversation.fallback:
        chat.say(
            f"The fallback {fallback} is answering, since {retry.failed[turn.model].failure.describe(turn.model)}."
        )
    chat.conversation.fallback = fallback


def live(chat: ConversationTx, turn: Turn, chunk: Chunk) -> tuple[str | None, Chunk]:
    """Queues a preview or a progress line, or freshens one that has not left. Returns its id and what it says."""
    delivery_id = turn.progress_id if chunk.progress else chat.conversation.preview_id
    if delivery_id is None:
        if chunk.progress:
            turn.progress_id = chat.queue(DeliveryKind.STATUS, chunk).id
        else:
            chat.conversation.preview_id = chat.queue(DeliveryKind.PREVIEW, chunk).id
        return None, chunk
    delivery = chat.delivery(delivery_id)
    if isinstance(chat.channel, WatchesRows) or (delivery.state is DeliveryState.PENDING and not delivery.repeats):
        delivery.chunk = chunk
    return delivery.platform_id, delivery.chunk


def previewed(chat: ConversationTx, _: Turn, chunk: Chunk) -> None:
    """Stores what the preview has been edited to say, so that a stop can record it."""
    if chat.preview:
        chat.preview.chunk = chunk


def fail(chat: ConversationTx, turn: Turn, failure: Failure, took: float = 0, jitter: float = 0) -> None:
    failure = replace(failure, cause=chat.options.mask(failure.cause))
    retry, chain = chat.conversation.retry, chat.options.chain(turn.model)
    chat.log_turn("failed", failure.describe(retry.model(chain)))
    if failure.kind is Kind.AUTH:
        model = retry.model(chain)
        alerts.tell(chat.host, chat.tx, chat, f"key {model}", f"{failure.describe(model)}. {failure.fix}")
    if failure.kind is Kind.INTERNAL:
        faults.tell_admins(chat, failure.cause)
    turn.resumes = 0
    if turn.begun or turn.unbegun:
        turns.abandon_calls(chat, Outcome.UNKNOWN, "the agent failed")
    turns.end_step(chat)
    context = chat.latest_context(0) if turn.model.startswith(PREFIX) else chat.context()
    decision = after_failure(retry, failure, chain, context, chat.now, took, jitter)
    if isinstance(decision, Park):
        turns.park(chat, decision)
        return
    if failure.kind is Kind.INTERNAL:
        notice = f"I met a fault in the gateway ({failure.cause}), and will try again. The log has the details."
        chat.say_sparingly(f"fault {failure.cause}", notice, times=1, seconds=alerts.EVERY_S)
    chat.conversation.retry = decision
    chat.measure("retries", failure.kind)
    if decision.at > chat.now:
        turn.phase = Phase.BACKING_OFF
        chat.log_turn("backing_off", f"for {decision.at - chat.now:.0f} s")
