"""The rules on "or says why not": whoever waits is told why, in time and without having to ask.

They judge only what happened before the people began to send /retry and /why about their unanswered messages.
"""

import itertools
import math

from tests.simulation.facts import DOWN, SEND_FAULTS
from tests.simulation.history import tags

SILENCE_S = 8  # that a person may wait with nothing being done and nothing said
OUTAGE_NOTICE_S, BACKOFF_S, APPROVAL_S = 10, 30, 40
SAME_NOTICES, SAME_NOTICES_S = 3, 60  # after these, a parked message gets only its receipt

PASSING = ("server error", "rate limit", "cut stream")
OUTAGE = "I will keep trying"
PARKED = "I could not answer"


def silence_is_explained(facts):
    """While a message waits, the gateway is at work for its chat, or has said since it last tried why it is not."""
    for number, sent in facts.asked.items():
        for start, end in _silences(facts, sent.chat, *_wait(facts, number)):
            if not _is_explained(facts, number, start, end):
                long = "for good" if end == math.inf else f"for {end - start:.0f} s"
                yield f"Q{number} waited {long} from {start}, and its sender was not told why"
                break


def _wait(facts, number):
    """Returns when the message began and ceased to wait. It never ceased if only a /retry moved it."""
    sent = facts.questions[number]
    ends = [one.at for one in facts.tries[sent.chat] if not one.partial and number in tags("A", one.text)]
    fate, _ = facts.fate(number)
    if fate == "stopped":
        ends += [stop.acknowledged_at for stop in facts.stops(sent)]
    elif fate == "withdrawn":
        ends += [deletion.acknowledged_at for deletion in facts.deletions(sent)]
    elif fate == "refused":
        ends += [notice.at for notice in facts.refusals(number)]
    elif fate == "answered" and not ends:  # each try ended in a crash before it had left
        ends += [one.until for one in facts.attempts(number) if one.reply]
    ends = [end for end in ends if end is not None and end < facts.history.prompted_at]
    return sent.acknowledged_at or math.inf, min(ends, default=math.inf)


def _silences(facts, chat, start, end):
    """Yields the long stretches between those times in which nothing was done for the chat."""
    for began, ended in [*facts.busy(chat), (end, end)]:
        if min(began, end) - start > SILENCE_S + facts.soon_s:
            yield start, min(began, end)
        start = max(start, ended)
        if start >= end:
            return


def _is_explained(facts, number, start, end):
    sent, start = facts.questions[number], min(start, facts.history.prompted_at)
    tried_at = max((one.at for one in facts.attempts(number) if one.at < start), default=sent.at)
    notices = [one.text for one in facts.tries[sent.chat] if tried_at <= one.at <= start]
    if any(PARKED in text for text in notices) or facts.in_doubt(number) or _has_only_a_receipt(facts, sent, start):
        return True
    # A back-off has a rule of its own, and a request for approval stands until it expires.
    last = max((one for one in facts.work[sent.chat] if one.at <= start), key=lambda one: one.at, default=None)
    if last and last.failure in PASSING and end <= last.until + max(BACKOFF_S, last.wait) + SILENCE_S:
        return True
    requests = [one for one in facts.tries[sent.chat] if one.text.startswith("Request ") or "approval" in one.text]
    return any(one.at <= start and end <= one.at + APPROVAL_S + SILENCE_S for one in requests)


def _has_only_a_receipt(facts, sent, by):
    """Whether it was shown as parked, just after the chat had had the notice of a park several times."""
    notices = [one.at for one in facts.tries[sent.chat] if PARKED in one.text]
    shown = [at for message, state, at in facts.history.receipts if (message, state) == (sent.id, "parked")]
    recent = sum(by - SAME_NOTICES_S - BACKOFF_S <= at <= by for at in notices)
    return recent >= SAME_NOTICES and bool(shown or facts.disturbed(sent.at, by + SILENCE_S))


def outages_are_told(facts):
    """A turn that still backs off 10 s after its first failure says so, and says it once."""
    for chat, asks in facts.turn_asks.items():
        for outage in _outages(facts, chat, asks):
            began, ended = outage[0].until, outage[-1].until
            notices = [post for post in facts.final if post.chat == chat and OUTAGE in post.text and not post.repeat]
            if sum(began <= post.first_at <= ended for post in notices) > 1 and not _held_up(facts, chat, began):
                yield f"the outage that began at {began} was told more than once"
            due = _notice_due(outage)
            if due is None or facts.said_between(chat, OUTAGE, outage[0].at, facts.after_delays(chat, due, SILENCE_S)):
                continue
            yield f"the outage that began at {began} was not told by {due}"


def _outages(facts, chat, asks):
    """Yields each run of requests from a passing failure on, until one succeeds or the turn is stopped or parked."""
    outage = []
    for ask in asks:
        if outage and _has_ended(facts, chat, outage[-1], ask.at):
            yield outage
            outage = []
        if outage or ask.failure in PASSING:
            outage.append(ask)
        if outage and ask.reply is not None:
            yield outage
            outage = []
    if outage:
        yield outage


def _has_ended(facts, chat, ask, by):
    """Whether the turn that made this request may have been parked or stopped by then."""
    since, senders = ask.at - facts.soon_s, facts.senders(ask)
    own = {sent.id for sent in senders}
    receipts = [at for message, state, at in facts.history.receipts if message in own and state == "parked"]
    stops = [stop.acknowledged_at for sent in senders for stop in facts.stops(sent)]
    return facts.said_between(chat, PARKED, since, by) or any(since <= at <= by for at in (*receipts, *stops))


def _notice_due(outage):
    """Returns when the turn was first seen to back off after the notice's time, or None if it never was."""
    late = outage[0].until + OUTAGE_NOTICE_S
    for failed, following in itertools.pairwise(outage):
        if failed.failure in PASSING and following.at > max(late, failed.until) + 1:
            return max(late, failed.until)
    return None


def _held_up(facts, chat, at):
    """Whether the notice of an earlier outage may still have been on its way."""
    return any(
        fault.at - BACKOFF_S <= at <= fault.until + BACKOFF_S for fault in facts.faults(*DOWN, *SEND_FAULTS, chat=chat)
    )


RULES = (silence_is_explained, outages_are_told)
