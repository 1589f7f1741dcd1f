"""Summarises a session beside its turns, never in their way. The agent first gets the chance to save notes."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from turnkeeper.core import limits
from turnkeeper.core.agent import Agent
from turnkeeper.core.context import CHARS_PER_TOKEN, Prefix
from turnkeeper.core.duties import Duty
from turnkeeper.core.events import EventKind
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.meter import Meter
from turnkeeper.core.rows import Summary
from turnkeeper.core.speakers import escaped
from turnkeeper.core.text import clip
from turnkeeper.engine.conversation import contexts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import metering, noting, usage
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.store.queries import spending

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class _Task:
    session_id: int
    through: int  # of the summary that it builds on
    review: noting.Review | None  # the talk to go through for notes
    prefix: Prefix | None  # None if only notes are to be written
    length: int
    models: list[str]
    payers: list[int]
    belongs_to: str


def call_for(chat: ConversationTx, model: str, tokens: int, person_id: int | None) -> None:
    """Has the session summarised if that many tokens are over the model's budget. It counts against that person."""
    # A reminder can come before the model is loaded, and a guess must not cut short what a large window would hold.
    is_pending = chat.options.is_budget_pending(model)
    if tokens > (limits.PENDING_CONTEXT_TOKENS if is_pending else chat.options.context_budget(model)):
        if chat.conversation.summary in (None, Summary.NOTES):
            chat.conversation.summary = Summary.DUE
            chat.conversation.summary_for = person_id
        chat.effects.wake(Duty.SUMMARISE)


def call_for_notes(chat: ConversationTx) -> None:
    """Has notes written for a summary that the open turn could not wait with. The record still has that talk."""
    if chat.conversation.summary is None:
        chat.conversation.summary = Summary.NOTES
        chat.conversation.summary_for = chat.rows.unanswered[-1].sender_id
        chat.effects.wake(Duty.SUMMARISE)


async def summarise(lease: Lease) -> None:
    """Writes the summary that the conversation's row calls for, if it calls for one."""
    if lease.node.options.daily_cost:
        await usage.fill_in_costs(lease.node, await lease.transact(_payers_day))
    task = await lease.transact(_plan)
    if task is None:
        return
    meter = metering.Meter(lease, task.payers, task.session_id)
    writing = asyncio.create_task(_carry_out(lease, task, meter))
    writing.add_done_callback(lambda _: lease.bell.set())
    try:
        while not writing.done() and not lease.node.stopping.is_set():
            await lease.rest(None)
    finally:
        writing.cancel()  # on a shutdown the row still calls for it
    if writing.done():
        writing.result()
    else:
        await asyncio.wait([writing])
        await meter.count_cancelled()


async def write(agent: Agent, model: str, prefix: Prefix, length: int, meter: Meter) -> str:
    """Returns a summary of the prefix that is safe to show a model. Raises `Failed`."""
    summary = (await agent.summarise(model, prefix, length, meter)).strip()
    if not summary:
        raise Failed(Failure(Kind.EMPTY))
    return clip(escaped(summary), length)  # it may repeat a line that someone forged


def report(chat: ConversationTx, cause: str) -> None:
    """Tells the chat that no summary could be made."""
    chat.log_turn(EventKind.SUMMARY_FAILED, cause)
    notice = f"The conversation could not be summarised: {cause}. Nothing was deleted."
    if chat.conversation.summary is Summary.ASKED:
        chat.say(notice)
    else:
        chat.say_sparingly("summary", notice, times=1, seconds=3600)


def _payers(chat: ConversationTx) -> list[int]:
    return [chat.conversation.summary_for] if chat.conversation.summary_for else []


def _payers_day(chat: ConversationTx) -> list[spending.Rows]:
    return [usage.of_days(chat, person_id) for person_id in _payers(chat)]


def _plan(chat: ConversationTx) -> _Task | None:
    """Returns what is to be summarised, if anything is."""
    if chat.conversation.summary is None:
        return None
    belongs_to = chat.rows.session.belongs_to
    if belongs_to != chat.settings.belongs_to or chat.settings.missing_agent:  # no other agent's model may read it
        chat.conversation.summary = None
        return None
    context, asked = contexts.of_turn(chat.rows), chat.conversation.summary is Summary.ASKED
    quarter = chat.options.context_budget(chat.settings.model) * CHARS_PER_TOKEN // 4
    prefix = context.prefix(leave=min(quarter, context.history // 4))
    if chat.conversation.summary is Summary.NOTES or not (asked or context.history > quarter):
        prefix = None
    payers = _payers(chat)
    used = usage.past_cap(chat, payers[0]) if payers else None  # then the next answer calls for it again
    if asked and (used or not prefix):
        chat.say(f"I did not summarise. You have {used}." if used else "There is nothing to summarise yet.")
    review = None if used else noting.plan(chat, (prefix or context.view).through)
    if used or not (prefix or review):
        chat.conversation.summary = None
        return None
    if not prefix:
        chat.conversation.summary = Summary.NOTES
    length, models = min(quarter, limits.SUMMARY_CHARS), chat.options.chain(chat.settings.builtin)
    return _Task(chat.rows.session.id, context.view.through, review, prefix, length, models, payers, belongs_to)


async def _carry_out(lease: Lease, task: _Task, meter: Meter) -> None:
    agent, review, prefix = lease.node.agents.builtin(task.belongs_to), task.review, task.prefix

    async def notes(model: str) -> list[list[str]]:
        assert review
        return [await agent.notes(model, reading.talk, reading.known, meter) for reading in review.readings]

    if review:
        written, _ = await _with_fallbacks(lease, task, "notes", notes)
        if written:  # or else the summary goes on without them
            await lease.transact(noting.save, review, written)
    if prefix is None:
        await lease.transact(_finish_notes)
        return
    summary, cause = await _with_fallbacks(
        lease, task, "summary", lambda model: write(agent, model, prefix, task.length, meter)
    )
    await lease.transact(_finish, task, prefix, summary, cause)


async def _with_fallbacks(
    lease: Lease, task: _Task, what: str, ask: Callable[[str], Awaitable[T]]
) -> tuple[T | None, str]:
    """Returns what the first model that works has written, or else None and why the first one failed."""
    cause = ""
    for model in task.models:
        try:
            await usage.require_price(lease.node, model)
            return await ask(model), ""
        except EXPECTED:
            raise
        except Failed as failed:
            cause = cause or failed.failure.describe(model)
            log.warning("No %s: %s", what, failed.failure.describe(model))
        except Exception as error:
            cause = cause or type(error).__name__
            log.exception("Writing the %s failed unexpectedly.", what)
    return None, cause


def _finish_notes(chat: ConversationTx) -> None:
    if chat.conversation.summary is Summary.NOTES:  # a summary may have been called for meanwhile
        chat.conversation.summary = None


def _finish(chat: ConversationTx, task: _Task, prefix: Prefix, summary: str | None, cause: str) -> None:
    """Puts the summary in the session's view, unless the session has changed meanwhile."""
    session, asked = chat.rows.session, chat.conversation.summary is Summary.ASKED
    context = contexts.of_turn(chat.rows)
    if summary is None:
        report(chat, cause)
    elif (session.id, session.view.through) == (task.session_id, task.through) and context.still_has(prefix):
        before = context.size // CHARS_PER_TOKEN
        session.view = session.view.summarised(summary, prefix, task.length)
        if task.review:  # talk that the model refuses would otherwise spoil every later review
            session.noted = max(session.noted, task.review.through)
        chat.log(EventKind.SUMMARISED, f"through entry {prefix.through}")
        if asked:
            after = contexts.of_turn(chat.rows).size // CHARS_PER_TOKEN
            chat.say(f"Summarised: from about {before:,} tokens to {after:,}.")
    elif asked:
        chat.say("The session changed while it was being summarised, so that summary was not used.")
    chat.conversation.summary = None
