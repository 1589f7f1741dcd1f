"""Tells a model that goes round in circles from one that waits for something.

A turn counts how often each call has had the same result. The counts start again when something has happened: a call
that is new may have changed things, and a command or a look at a job that took its time was a wait.
"""

from dataclasses import dataclass
from hashlib import sha256

from turnkeeper.core import limits
from turnkeeper.core.record import Outcome, Result
from turnkeeper.core.rules import SHELL
from turnkeeper.core.steps import Done
from turnkeeper.core.tool_effects import ListJobs, ReadJob


@dataclass(frozen=True)
class Count:
    counts: dict[str, int]  # by a digest of the call and its result
    times: int  # of this call
    warn: bool
    stop: bool


def count(counts: dict[str, int], done: Done, result: Result) -> Count:
    """Counts a call that has ended with that result."""
    call = done.call
    arguments = call.fault or call.arguments  # a call that is cut off ends at another place each time
    digest = sha256(ascii((call.name, arguments, _news(done, result))).encode()).hexdigest()[:12]
    # A command's exit status is news about the world, such as that a build is still running.
    ran_a_command = call.name == SHELL and result.outcome is Outcome.DONE and done.changes
    failed = result.error and not ran_a_command
    if done.changes and not failed and (digest not in counts or done.seconds >= limits.WAITING_S):
        counts = dict.fromkeys(counts, 0)  # the digests stay, so that two calls in turn are no news either
    times = counts.get(digest, 0) + 1
    limit = limits.FAILING_CALLS if failed else limits.REPEATED_CALLS
    return Count({**counts, digest: times}, times, warn=limit / 2 <= times < limit, stop=times >= limit)


def _news(done: Done, result: Result) -> str:
    """Returns the part of a result that can be news. A job's line is none, although the age in it keeps changing."""
    if isinstance(done.outcome, ListJobs):
        return ""
    if isinstance(done.outcome, ReadJob):
        return result.text.partition("\n")[2]
    return result.text


def warning(times: int) -> str:
    return (
        f"[Gateway: this call has had the same result {times} times, and you will be stopped if it goes on. "
        "Answer with what you have, or do something else. If you are waiting for something, sleep between checks.]"
    )
