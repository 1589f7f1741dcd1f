"""Cuts the context down in the way that `core.retry` chose after an overflow or a refusal.

When a provider refuses a request, we try it again without the likely cause. Something leaves the context for good only
if that try works, so a wrong model name costs nothing.
"""

from dataclasses import replace
from itertools import groupby

from turnkeeper.core import limits, long_texts
from turnkeeper.core.context import MISSING, Context, Prefix, View
from turnkeeper.core.events import EventKind
from turnkeeper.core.failure import REFUSALS, Failed, Failure, Kind
from turnkeeper.core.record import Entry, UserEntry
from turnkeeper.core.retry import BIG, ContextFix, Trial, big_messages, earlier_attachments, refused_before
from turnkeeper.core.rows import Turn
from turnkeeper.core.text import clip, one_line
from turnkeeper.engine.conversation import contexts, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import summaries
from turnkeeper.engine.turn import checkpoints
from turnkeeper.engine.turn.step import RunningStep

_TRUNCATED = "The conversation was too long for the model, so it no longer sees the older part."
_MOVED = "What you sent is more than the model can take, so it was saved as a file for the agent to read in parts."
_UNSEEN = "The model would not take the pictures, so it has not seen them."
_HOPELESS = {Kind.OVERFLOW, Kind.CUT_SHORT, *REFUSALS}  # other failures of a summary go by the failure table


async def apply(step: RunningStep, fix: ContextFix) -> None:
    context = step.work.step_input.context
    if fix is ContextFix.DROP_PICTURES:
        await step.commit(_pictures_dropped, min(context.unanswered) - 1)
    elif fix is ContextFix.COMPACT:
        await _compact(step, context)
    elif fix is ContextFix.MOVE_TO_FILE:
        await step.commit(_moved_to_files, await _move_to_files(step, big_messages(context)))
    else:
        await step.commit(_try, fix, await _trial(step, fix, context), context.prefix(leave=0))


async def _compact(step: RunningStep, context: Context) -> None:
    quarter = context.history // 4  # one for the summary and one for the tail: half in all
    prefix = context.prefix(leave=quarter)
    summary = await _summary(step, prefix, min(quarter, limits.SUMMARY_CHARS))
    if isinstance(summary, Failure):
        await step.commit(_not_compacted, summary)
    else:
        assert prefix
        await step.commit(_compacted, prefix, summary)


async def _summary(step: RunningStep, prefix: Prefix | None, length: int) -> str | Failure:
    """Returns a summary of the prefix, or the failure if trying again would not help."""
    if prefix is None:
        return Failure(Kind.EMPTY)
    agent, model = step.lease.node.agents.builtin(step.work.agent.name), step.work.step_input.model
    try:
        return await summaries.write(agent, model, prefix, length, step.meter)
    except Failed as failed:
        if failed.failure.kind not in _HOPELESS:
            raise
        return failed.failure


async def _move_to_files(step: RunningStep, entries: list[Entry]) -> dict[int, str | None]:
    """Saves those messages as files, and returns the short text that stands for each entry.

    Neighbours share a file. Others do not, or the later one would pass the messages between them.
    """
    chosen = {entry.number: entry for entry in entries}
    groups = groupby(sorted(step.work.step_input.context.unanswered), chosen.__contains__)
    runs = [[chosen[number] for number in numbers] for is_chosen, numbers in groups if is_chosen]
    swaps: dict[int, str | None] = {}
    for file in long_texts.as_files(step.work.id[0], runs):
        await (await step.agent()).keep(file.path, file.text.encode(), step.work.step_input.rights)
        swaps |= file.swaps
    return swaps


async def _trial(step: RunningStep, fix: ContextFix, context: Context) -> Trial:
    """Returns the smaller context to try, with the notice that the chat gets if it works."""
    view, refused = context.view, refused_before(context)
    match fix:
        case ContextFix.TRUNCATE:
            cut = _truncated(context, min(context.history // 4, BIG // 2))
            swaps = await _move_to_files(step, big_messages(context, last_resort=True))
            notices = (_TRUNCATED if cut != view else "", _MOVED if swaps else "", _UNSEEN if context.pictures else "")
            return Trial(
                replace(cut, unseen=context.entries[-1].number).swapped(swaps), " ".join(filter(None, notices))
            )
        case ContextFix.WITHOUT_REFUSED:
            said = (e.body.text for e in context.entries if e.number in refused and isinstance(e.body, UserEntry))
            names = clip(", ".join(f'"{one_line(text, 40)}"' for text in said), 300)
            notice = f"The model kept refusing {names}, so it no longer sees that, and will not answer it."
            return Trial(view.swapped(dict.fromkeys(refused)), notice)
        case ContextFix.WITHOUT_ATTACHMENTS:
            bare = {entry.number: f"{entry.body.text}\n[Attachments removed]" for entry in earlier_attachments(context)}
            return Trial(view.swapped(bare), "The model refused the earlier attachments, so it no longer sees them.")
        case ContextFix.WITHOUT_PICTURES:
            return Trial(replace(view, unseen=context.pictures[-1][0]), _UNSEEN)
        case ContextFix.WITHOUT_HISTORY:
            prefix = context.prefix(leave=0)
            summary = await _summary(step, prefix, min(max(context.history // 4, BIG // 4), limits.SUMMARY_CHARS))
            if prefix and isinstance(summary, str):
                notice = "The model refused the earlier conversation, so it now sees a summary in its place."
                return Trial(view.summarised(summary, prefix), notice)
            return Trial(_truncated(context, 0), "The model refused the earlier conversation, so it no longer sees it.")
        case _:
            notice = "The model refused all that came before your last message, so it no longer sees that."
            return Trial(_truncated(context, 0).swapped(dict.fromkeys(refused)), notice)


def _truncated(context: Context, leave: int) -> View:
    """Returns a view that keeps only that much of the summary, and that much of the latest history."""
    prefix = context.prefix(leave)
    if prefix is None or (leave and context.history <= 2 * len(MISSING)):
        return context.view
    room = leave - len(MISSING) - 1
    summary = f"{clip(prefix.summary, room) if room > 0 else ''}\n{MISSING}".strip()
    return context.view.summarised(summary, prefix)


def _pictures_dropped(chat: ConversationTx, _: Turn, through: int) -> None:
    chat.rows.session.view = replace(chat.rows.session.view, unseen=through)
    _applied(chat, "the earlier pictures left it")


def _has_changed(chat: ConversationTx, prefix: Prefix) -> bool:
    return not contexts.for_next_request(chat.rows).still_has(prefix)


def _compacted(chat: ConversationTx, _: Turn, prefix: Prefix, summary: str) -> None:
    if _has_changed(chat, prefix):
        turns.end_step(chat)  # the next step writes it anew
        return
    chat.rows.session.view = chat.rows.session.view.summarised(summary, prefix, len(summary))
    summaries.call_for_notes(chat)
    _applied(chat, "a summary replaced the older part")


def _not_compacted(chat: ConversationTx, turn: Turn, failure: Failure) -> None:
    retry = chat.conversation.retry
    summaries.report(chat, failure.describe(retry.model(chat.options.chain(turn.agent))))
    # A model that cannot take even the smallest piece, or finish even the shortest summary, is not asked again.
    pause = chat.now + 60 if failure.kind in (Kind.OVERFLOW, Kind.CUT_SHORT) else retry.no_summary_until
    chat.conversation.retry = replace(retry, remedy=None, no_summary_until=pause)
    checkpoints.fail(chat, turn, Failure(Kind.OVERFLOW, "and no summary could be made"))


def _moved_to_files(chat: ConversationTx, _: Turn, swaps: dict[int, str | None]) -> None:
    chat.rows.session.view = chat.rows.session.view.swapped(swaps)
    chat.say(_MOVED)
    _applied(chat, "a long message went to a file")


def _try(chat: ConversationTx, _: Turn, fix: ContextFix, trial: Trial, made_from: Prefix | None) -> None:
    if made_from and _has_changed(chat, made_from):
        turns.end_step(chat)  # the next step makes it anew
        return
    chat.conversation.retry = replace(chat.conversation.retry, trial=trial)
    _applied(chat, f"on trial, {fix.replace('_', ' ')}")


def _applied(chat: ConversationTx, detail: str) -> None:
    chat.conversation.retry = replace(chat.conversation.retry, remedy=None)
    chat.log_turn(EventKind.CONTEXT_FIXED, detail)
    turns.end_step(chat)
