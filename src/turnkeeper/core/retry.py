"""Decides what to do after a failed request: try again, wait, use a fallback, cut the context down, or park.

It is all one pure function, `after_failure`, over the conversation's one `Retry`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from turnkeeper.core import limits
from turnkeeper.core.context import Context, View
from turnkeeper.core.failure import PASSING, REFUSALS, Failure, Kind
from turnkeeper.core.record import Entry, UserEntry

SMALL = 400  # characters of history that are not worth a summary
BIG = 2000  # characters from which a message may go to a file
LONG = 8000  # characters from which a 400 may be an overflow in other words
BLIP_ROUNDS = 3  # of back-off, about five seconds


class ContextFix(StrEnum):
    """A change to the context before the next try."""

    DROP_PICTURES = auto()  # the earlier ones
    COMPACT = auto()
    MOVE_TO_FILE = "shelve"  # long messages are saved as files, and the model is shown their ends
    # The rest are trials, kept only if that try succeeds.
    TRUNCATE = auto()
    WITHOUT_REFUSED = auto()
    WITHOUT_ATTACHMENTS = auto()
    WITHOUT_PICTURES = auto()
    WITHOUT_HISTORY = auto()
    WITHOUT_ALL = auto()


@dataclass(frozen=True)
class ModelFailure:
    """A model's last failure."""

    failure: Failure
    until: float = 0  # by the provider's word


@dataclass(frozen=True)
class Trial:
    """A smaller context to try. Something leaves the session's own context only if that try works."""

    view: View
    notice: str  # what left the context


@dataclass(frozen=True)
class Retry:
    """What has failed so far in a conversation, and what is to be tried next.

    Only a response, a stop or a park resets it. A follow-up does not, or each would start the waits anew.
    """

    failed: dict[str, ModelFailure] = field(default_factory=dict)  # models to pass over
    since: float | None = None  # when the outage began
    rounds: int = 0
    at: float = 0  # the next try
    cause: str = ""
    told: bool = False
    by_hand: bool = False  # /retry began it, so its outcome is told however often it has been
    empties: int = 0
    tried: tuple[ContextFix, ...] = ()
    remedy: ContextFix | None = None  # the fix that is still to be applied
    trial: Trial | None = None
    no_summary_until: float = 0  # summaries have just proved useless
    # These two outlast a park that ends by itself.
    missed_resets: int = 0  # times in a row that the provider still failed at the time that it had given
    promised: int = 0  # the last message whose sender has been told that it will be tried until it is answered

    def model(self, chain: Sequence[str]) -> str:
        """Returns the first model of the chain that has not failed, or else the first of all."""
        return next((model for model in chain if model not in self.failed), chain[0])


@dataclass(frozen=True)
class Park:
    """The decision to stop trying for now, and to keep the messages."""

    cause: str
    refusal: bool = False
    shared: bool = False  # any other message would meet the same fault
    until: float | None = None
    retry: Retry = field(default_factory=Retry)  # what the next turn starts with


def backoff(attempts: int, jitter: float) -> float:
    """Returns how many seconds to wait after that many failed attempts. `jitter` is from 0 to 1."""
    return min(limits.BACKOFF_CAP_S, 2.0 ** min(attempts, 16)) * (1 + jitter) / 2


def after_failure(
    retry: Retry, failure: Failure, chain: Sequence[str], context: Context, now: float, took: float, jitter: float
) -> Retry | Park:
    """Returns how to try again after this failure, or a `Park` if nothing is left to try."""
    model = retry.model(chain)
    retry = replace(retry, cause=failure.describe(model))
    if failure.kind is Kind.EMPTY and retry.empties < limits.EMPTY_RETRIES:
        return replace(retry, empties=retry.empties + 1)
    if failure.kind is Kind.AGENT and retry.rounds < limits.AGENT_RETRIES:
        return replace(retry, since=retry.since or now, rounds=retry.rounds + 1, at=now + backoff(retry.rounds, jitter))
    if failure.kind is Kind.OVERFLOW and retry.rounds < BLIP_ROUNDS and _passing(retry):
        failure = replace(failure, kind=Kind.TRANSIENT)  # a small fallback shrinks nothing for a mere blip
    if failure.kind is Kind.OVERFLOW and (fix := _next_shrink(retry, context, now)):
        return _with(retry, fix)
    failed = {**retry.failed, model: ModelFailure(failure, now + failure.wait if failure.wait else 0)}
    retry = replace(retry, failed=failed)
    if retry.since is None and _passing(retry):
        retry = replace(retry, since=now - min(took, limits.OUTAGE_NOTICE_S))  # a timeout has kept them waiting already
    if any(other not in failed for other in chain):
        return retry
    return _back_off(retry, now, jitter) or _next_trial(retry, context) or _park(retry, chain, now)


def _next_shrink(retry: Retry, context: Context, now: float) -> ContextFix | None:
    """Returns the next way to shorten a context that overflowed, the gentlest first."""
    tried = retry.tried
    if ContextFix.TRUNCATE in tried:
        return None
    if any(number < min(context.unanswered, default=0) for number, _ in context.pictures):
        return ContextFix.DROP_PICTURES
    # Summaries lose detail, so none is spent on an overflow that is plainly the message's doing.
    if (
        ContextFix.MOVE_TO_FILE not in tried
        and 4 * sum(entry.size for entry in big_messages(context)) > 3 * context.size
    ):
        return ContextFix.MOVE_TO_FILE
    if (
        tried.count(ContextFix.COMPACT) < limits.COMPACTIONS
        and context.history > SMALL
        and now >= retry.no_summary_until
    ):
        return ContextFix.COMPACT
    return ContextFix.TRUNCATE


def big_messages(context: Context, *, last_resort: bool = False) -> list[Entry]:
    """Returns the unanswered messages that are worth moving to a file.

    As a last resort, that includes many small ones that add up, except the latest.
    """
    whole = context.unanswered - context.view.swaps.keys()  # or its file would be written over with its own stub
    unanswered = [entry for entry in context.entries if entry.number in whole]
    crowd = unanswered[:-1] if last_resort and context.size - context.history > 2 * BIG else []
    return [entry for entry in unanswered if entry.size > BIG or entry in crowd]


def refused_before(context: Context) -> list[int]:
    """Returns the entries of an earlier turn that the model refused, if a new message would be left without them."""
    refused = context.view.refused
    return [e.number for e in context.entries if e.number in refused] if context.unanswered - set(refused) else []


def earlier_attachments(context: Context) -> list[Entry]:
    earlier = (entry for entry in context.entries if entry.number not in context.unanswered)
    return [entry for entry in earlier if isinstance(entry.body, UserEntry) and entry.body.files]


def _with(retry: Retry, fix: ContextFix) -> Retry:
    return replace(retry, remedy=fix, tried=(*retry.tried, fix), trial=None)


def _passing(retry: Retry) -> dict[str, float]:
    """Returns the models whose failure should pass by itself, each with the time that its provider gave."""
    return {model: setback.until for model, setback in retry.failed.items() if setback.failure.kind in PASSING}


def _back_off(retry: Retry, now: float, jitter: float) -> Retry | None:
    """Returns a try after a wait, unless no failure will pass or the outage has lasted too long."""
    passing = _passing(retry)
    if not passing or retry.since is None:
        return None
    deadline, soonest = retry.since + limits.OUTAGE_S, min(passing.values())
    if max(now, soonest) >= deadline:
        return None
    at = max(now + backoff(retry.rounds, jitter), soonest)
    failed = {model: setback for model, setback in retry.failed.items() if passing.get(model, at + 1) > at}
    return replace(retry, failed=failed, rounds=retry.rounds + 1, at=at)


def _next_trial(retry: Retry, context: Context) -> Retry | None:
    """Returns a try without the next likely cause of a refusal, if one is left."""
    model = next((model for model, setback in retry.failed.items() if setback.failure.kind in REFUSALS), None)
    if model is None:
        return None
    failure = retry.failed[model].failure
    is_400 = failure.status in (400, 422)
    # On a second refusal even a short history is suspect: nothing in it may wedge the chat.
    wedged = bool(context.view.refused) and context.history > 0 and failure.status != 404
    likely = {
        ContextFix.WITHOUT_REFUSED: bool(refused_before(context)),
        ContextFix.WITHOUT_ATTACHMENTS: is_400 and bool(earlier_attachments(context)),
        ContextFix.WITHOUT_PICTURES: bool(context.pictures),
        ContextFix.WITHOUT_HISTORY: wedged or (is_400 and context.history > LONG),
        ContextFix.WITHOUT_ALL: wedged,
    }
    fix = next((fix for fix, applies in likely.items() if applies and fix not in retry.tried), None)
    if fix is None:
        return None
    others = {other: setback for other, setback in retry.failed.items() if other != model}
    return _with(replace(retry, failed=others), fix)


def _park(retry: Retry, chain: Sequence[str], now: float) -> Park:
    setbacks = {model: retry.failed[model] for model in chain}
    lines = [f"{setback.failure.describe(model)}. {setback.failure.fix}".strip() for model, setback in setbacks.items()]
    # A short Retry-After at the end of a long outage is no promise that it is over.
    resets = [
        setback.until
        for setback in setbacks.values()
        if setback.until > (now if setback.failure.kind is Kind.QUOTA else now + 2 * limits.BACKOFF_CAP_S)
    ]
    kinds = {setback.failure.kind for setback in setbacks.values()}
    refusal, shared = bool(kinds & REFUSALS), not kinds & {Kind.INTERNAL, *REFUSALS}
    fresh = Retry(no_summary_until=now + 60 if ContextFix.TRUNCATE in retry.tried else 0)
    return Park("\n".join(lines), refusal, shared, min(resets, default=None), fresh)


def after_missed_reset(until: float, missed_resets: int, now: float) -> float:
    """Returns when to try next. A provider may name a time that keeps moving, so the waits grow whatever it says."""
    wait = limits.QUOTA_WAIT_S * 2.0 ** min(missed_resets, 16)
    return max(until, now + min(wait, limits.QUOTA_WAIT_CAP_S))
