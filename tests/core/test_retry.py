"""The failure table, as a pure function. tests/engine/turn/test_failures.py takes each path from end to end."""

import pytest

from turnkeeper.core import limits
from turnkeeper.core.context import Context, View
from turnkeeper.core.failure import Failure, Kind
from turnkeeper.core.record import Entry, Response, UserEntry
from turnkeeper.core.retry import BIG, LONG, SMALL, ContextFix, Park, Retry, after_failure, after_missed_reset, backoff

START = 1000.0
LASTING = [Kind.AUTH, Kind.QUOTA, Kind.BAD_REQUEST, Kind.CONTENT_FILTER, Kind.SETUP, Kind.INTERNAL]


def context(history=0, question=2):
    """Returns a context with an earlier answer and an open question of those lengths."""
    entries = [Entry(1, Response("a" * history)), Entry(2, UserEntry("Ada", START, "q" * question))]
    return Context.of(entries, View(), [2])


def fail(failure, retry=None, chain=("main",), shown=None):
    """Returns what follows that failure, which comes at the time of the next try."""
    retry = retry or Retry()
    return after_failure(retry, failure, chain, shown or context(), max(retry.at, START), took=0, jitter=1)


def until_parked(failure, **more):
    """Returns each retry that the same failure leads to, and the park that ends them."""
    retries, outcome = [], fail(failure, **more)
    while isinstance(outcome, Retry):
        retries.append(outcome)
        assert len(retries) < 1000, "it is never parked"
        outcome = fail(failure, outcome, **more)
    return retries, outcome


def test_the_back_off_doubles_up_to_its_cap_and_jitter_takes_off_half_at_most():
    assert [backoff(attempts, 1) for attempts in (0, 1, 2, 10_000)] == [1, 2, 4, limits.BACKOFF_CAP_S]
    assert backoff(10_000, 0) == limits.BACKOFF_CAP_S / 2


@pytest.mark.parametrize("kind", [Kind.TRANSIENT, Kind.RATE_LIMIT])
def test_a_passing_failure_is_tried_again_until_the_outage_has_lasted_too_long(kind):
    retries, park = until_parked(Failure(kind, "Bad gateway"))
    assert [retry.at - START for retry in retries[:3]] == [1, 3, 7]
    assert limits.OUTAGE_S <= retries[-1].at - START < limits.OUTAGE_S + limits.BACKOFF_CAP_S
    assert ("Bad gateway" in park.cause, park.shared, park.until) == (True, True, None)


def test_the_providers_wait_is_kept_and_one_longer_than_an_outage_parks_until_then():
    assert fail(Failure(Kind.RATE_LIMIT, wait=100)).at == START + 100
    assert fail(Failure(Kind.RATE_LIMIT, wait=2 * limits.OUTAGE_S)).until == START + 2 * limits.OUTAGE_S
    assert fail(Failure(Kind.QUOTA, wait=5)).until == START + 5


@pytest.mark.parametrize("kind", LASTING)
def test_a_lasting_failure_parks_at_once_with_its_fix(kind):
    park = fail(Failure(kind, "The cause", fix="The fix."))
    assert park.cause.endswith("(The cause). The fix.")
    assert park.refusal == (kind in (Kind.BAD_REQUEST, Kind.CONTENT_FILTER))
    assert park.shared == (kind in (Kind.AUTH, Kind.QUOTA, Kind.SETUP))


@pytest.mark.parametrize("kind", [*LASTING, Kind.TRANSIENT, Kind.RATE_LIMIT])
def test_a_fallback_is_tried_at_once(kind):
    chain = ("main", "second")
    retry = fail(Failure(kind), chain=chain)
    assert (retry.model(chain), retry.at) == ("second", 0)


def test_a_fallback_that_fails_for_good_is_passed_over_while_the_first_model_is_waited_for():
    chain = ("main", "second")
    retry = fail(Failure(Kind.AUTH), fail(Failure(Kind.TRANSIENT), chain=chain), chain)
    assert (retry.model(chain), list(retry.failed), retry.at) == ("main", ["second"], START + 1)


@pytest.mark.parametrize(("kind", "most"), [(Kind.EMPTY, limits.EMPTY_RETRIES), (Kind.AGENT, limits.AGENT_RETRIES)])
def test_an_empty_answer_and_a_failing_agent_get_a_few_more_tries(kind, most):
    retries, _ = until_parked(Failure(kind))
    assert len(retries) == most


@pytest.mark.parametrize(
    ("shown", "fixes"),
    [
        (context(), []),
        (context(history=2 * SMALL), [ContextFix.COMPACT] * limits.COMPACTIONS),
        (context(question=2 * BIG), [ContextFix.MOVE_TO_FILE]),
    ],
    ids=["nothing to shrink", "a long history", "a long message"],
)
def test_an_overflow_shrinks_what_is_long_and_truncates_last(shown, fixes):
    retries, _ = until_parked(Failure(Kind.OVERFLOW), shown=shown)
    assert retries[-1].tried == (*fixes, ContextFix.TRUNCATE)


def test_a_400_on_a_long_history_is_tried_without_it_but_a_404_is_not():
    shown = context(history=2 * LONG)
    retries, park = until_parked(Failure(Kind.BAD_REQUEST, status=400), shown=shown)
    assert (retries[-1].tried, park.refusal) == ((ContextFix.WITHOUT_HISTORY,), True)
    assert isinstance(fail(Failure(Kind.BAD_REQUEST, status=404), shown=shown), Park)


def test_the_wait_after_a_missed_reset_doubles_up_to_its_cap_but_never_ends_before_the_providers_time():
    waits = [after_missed_reset(0, missed, START) - START for missed in (0, 1, 10_000)]
    assert waits == [limits.QUOTA_WAIT_S, 2 * limits.QUOTA_WAIT_S, limits.QUOTA_WAIT_CAP_S]
    assert after_missed_reset(START + 86_400, 0, START) == START + 86_400
