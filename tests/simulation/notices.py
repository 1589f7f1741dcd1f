"""The rules on "or says why not": whoever waits is told why, in time and without having to ask.

They judge only what happened before the people began to send /retry and /why about their unanswered messages.
"""

import itertools
import math
import re

from tests.simulation.facts import DOWN, SEND_FAULTS
from tests.simulation.history import tags

SILENCE_S = 8  # that a person may wait with nothing being done and nothing said
OUTAGE_NOTICE_S, OUTAGE_S, BACKOFF_S, APPROVAL_S = 10, 900, 30, 40
SAME_NOTICES, SAME_NOTICES_S = 3, 60  # after these, a parked message gets only its receipt

PASSING = ("server error", "rate limit", "cut stream")
OUTAGE = "and I will keep trying"
PARKED = "I could not answer"
RESULT_PARKED = "I could not read"
UNTIL_ANSWERED = "less and less often"  # in the notice of a park that ends by itself
BUG = "Bug"  # the name of the exception
ALERT_S = 3600
PART_S = 4  # for which a message may be held, in case it has more parts

_TURNS_REQUEST = r"Request \d+( for \w+| for job \d+)?:|The agent needs an admin's approval"  # and not a job's


def silence_is_explained(facts):
    """While a message waits, the gateway is at work for its chat, or has said since it last tried why it is not."""
    for number, start, end in unexplained_waits(facts):
        long = "for good" if end == math.inf else f"for {end - start:.0f} s"
        yield f"Q{number} waited {long} from {start}, and its sender was not told why"


def unexplained_waits(facts):
    """Yields the first such wait of each question. A job's work is not work for the chat, and explains nothing."""
    for number, sent in facts.asked.items():
        for start, end in _silences(facts, sent.chat, *_wait(facts, number)):
            if not _is_explained(facts, number, start, end):
                yield number, start, end
                break


def _wait(facts, number):
    """Returns when the message began and ceased to wait. It never ceased if only a /retry moved it."""
    sent = facts.questions[number]
    ends = [one.at for one in facts.tries[sent.chat] if not one.partial and number in tags("A", one.text)]
    # Each try to send its answer may have ended in a crash before it had left.
    ends += [one.at for one in facts.said_between(sent.chat, "may not have arrived", facts.written_at(f"A{number}"))]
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
    tried_at = max((one.at for one in facts.attempts(number) if one.at < start and not one.is_stale), default=sent.at)
    notices = [one.text for one in facts.tries[sent.chat] if tried_at <= one.at <= start]
    if any(PARKED in text for text in notices) or facts.in_doubt(number):
        return True
    if _has_only_a_receipt(facts, sent, tried_at, start):
        return True
    if _is_promised(facts, sent, start) and end < math.inf:
        return True
    # A back-off has a rule of its own, and a request for approval stands until it expires.
    failed = (one for one in (*facts.work[sent.chat], *facts.work[None]) if one.at <= start and one.failure in PASSING)
    if any(end <= one.until + max(BACKOFF_S, one.wait) + SILENCE_S for one in failed):
        return True
    if end <= start + BACKOFF_S + SILENCE_S and _waits_for_another_model(facts, sent.chat, start):
        return True
    requests = [one for one in facts.tries[sent.chat] if re.match(_TURNS_REQUEST, one.text)]
    return any(one.at <= start and end <= one.at + APPROVAL_S + SILENCE_S for one in requests)


def _waits_for_another_model(facts, chat, at):
    """Whether the turn's latest request had failed by then, and so had another model's, in a way that passes."""
    asks = [ask for ask in facts.turn_asks[chat] if ask.at <= at]
    latest = {ask.model: ask for ask in asks if ask.open == asks[-1].open}
    return bool(asks and asks[-1].failure) and any(ask.failure in PASSING for ask in latest.values())


def _is_promised(facts, sent, by):
    """Whether its sender has been told that it will be tried until it is answered."""
    spared = any((message, state) == (sent.id, "parked") for message, state, _ in facts.history.receipts)
    earlier = facts.said_between(sent.chat, PARKED, sent.at - SAME_NOTICES_S, sent.at)
    since = sent.at - SAME_NOTICES_S if spared and len(earlier) >= SAME_NOTICES else sent.at
    return bool(facts.said_between(sent.chat, UNTIL_ANSWERED, since, by))


def _has_only_a_receipt(facts, sent, tried_at, by):
    """Whether it was shown as parked, just after the chat had had the notice of a park several times."""
    notices = [one.at for one in facts.tries[sent.chat] if PARKED in one.text]
    shown = [at for message, state, at in facts.history.receipts if (message, state) == (sent.id, "parked")]
    parks = [by, *(at for at in shown if tried_at <= at <= by)]
    recent = max(sum(park - SAME_NOTICES_S - BACKOFF_S <= at <= park for at in notices) for park in parks)
    return recent >= SAME_NOTICES and bool(shown or facts.disturbed(sent.at, by + SILENCE_S))


def outages_are_told(facts):
    """A turn that still backs off 10 s after its first failure says so, and says it once."""
    for chat, asks in facts.turn_asks.items():
        for earlier, outage in itertools.pairwise([None, *_outages(facts, chat, asks)]):
            began, ended = outage[0].until, outage[-1].until
            notices = [post for post in facts.final if post.chat == chat and OUTAGE in post.text and not post.repeat]
            if sum(began <= post.first_at <= ended for post in notices) > 1 and not _held_up(facts, chat, began):
                yield f"the outage that began at {began} was told more than once"
            due = _notice_due(facts, outage, _awaited_from(facts, chat, outage))
            if all(_is_promised(facts, sent, ended) for sent in facts.senders(outage[0])):
                continue
            if earlier and _brings_a_result(earlier[-1], outage[0]):
                continue  # it may only have joined the earlier outage's turn, whose notice has been judged
            since = _told_from(facts, chat, earlier, outage)
            if due is None or facts.said_between(chat, OUTAGE, since, facts.after_delays(chat, due, SILENCE_S)):
                continue
            yield f"the outage that began at {began} was not told by {due}"


def _outages(facts, chat, asks):
    """Yields each run of requests from a passing failure on, until one succeeds or the turn is stopped or parked."""
    outage = []
    for ask in asks:
        if outage and _has_ended(facts, chat, outage, ask):
            yield outage
            outage = []
        if outage or ask.failure in PASSING:
            outage.append(ask)
        if outage and ask.reply is not None:
            yield outage
            outage = []
    if outage:
        yield outage


def _has_ended(facts, chat, outage, following):
    """Whether the turn of that outage may have been parked, stopped or failed before the following request."""
    last = outage[-1]
    since, senders = last.at - facts.soon_s, facts.senders(last)
    if not set(last.open) & set(following.open) or _has_a_stop_between(facts, last, following):
        return True
    # Its first requests may have been for a summary, which name no chat.
    starts = [outage[0].at, *(fault.at for fault in facts.faults("long outage") if fault.until > outage[0].at)]
    if last.failure in PASSING and last.until - min(starts) < OUTAGE_S - 2 * BACKOFF_S:
        return False
    if _brings_a_result(last, following):
        return True  # a result that was waiting takes up parked messages at once, before any mark shows the park
    own = {sent.id for sent in senders}
    receipts = [at for message, state, at in facts.history.receipts if message in own and state == "parked"]
    by = facts.after_delays(chat, following.at, 1)
    if following.failure:  # a park that comes later is for that failure
        by = min(by, following.until)
    return facts.said_between(chat, PARKED, since, by) or any(since <= at <= by for at in receipts)


def _has_a_stop_between(facts, last, following):
    stops = (stop for sent in facts.senders(last) for stop in facts.stops(sent) if stop.text.startswith("/stop"))
    return any(last.at - facts.soon_s <= stop.acknowledged_at <= following.at for stop in stops)


def _told_from(facts, chat, earlier, outage):
    """Returns the time from which a notice counts for this outage."""
    first = outage[0]
    before = [ask for ask in facts.turn_asks[chat] if ask.at < first.at]
    unstored = any(fault.at < first.until for fault in facts.faults("bug in a checkpoint", chat=chat))
    if unstored or not before or (earlier and _may_go_on(facts, before, earlier[-1], first)):
        return 0
    # It may have begun with the requests for a summary, or the sign of a park before it may have been a late one.
    return before[-1].at


def _may_go_on(facts, before, last, first):
    """Whether an outage may only be the rest of the one that seemed to end with the request `last`.

    A response that was never stored ends no outage, and nor does a /stop that left the same messages open.
    """
    responses = [ask for ask in before if ask.at >= last.at and ask.reply is not None]
    stored = {(text, *calls) for role, text, calls in first.messages if role == "assistant"}
    if not set(last.open) & set(first.open) or any((ask.reply, *ask.calls) in stored for ask in responses):
        return False
    return bool(responses) or _has_a_stop_between(facts, last, first)


def _brings_a_result(last, following):
    """Whether a request that failed is followed by one for the same messages and for a job's result too."""
    has_result = any(letter == "K" for letter, _ in set(following.open) - set(last.open))
    return has_result and last.reply is None and bool(set(last.open) & set(following.open))


def _awaited_from(facts, chat, outage):
    """Returns when a person began to wait for the outage's end. Nobody waits for the answer to a job's result."""
    if dict(outage[0].open).keys() != {"K"}:
        return outage[0].at
    behind = (number for number, sent in facts.asked.items() if sent.chat == chat and sent.at > outage[0].at)
    waits = (_wait(facts, number) for number in behind)
    return min((start + PART_S for start, end in waits if end > outage[-1].at), default=math.inf)


def _notice_due(facts, outage, awaited_from):
    """Returns when the turn was first seen to back off after the notice's time, or None if it never was."""
    late = max(outage[0].until + OUTAGE_NOTICE_S, awaited_from)
    for failed, following in itertools.pairwise(outage):
        due = max(late, failed.until)
        if failed.failure in PASSING and following.at > due + 1 and not facts.disturbed(due, following.at):
            return due
    return None


def _held_up(facts, chat, at):
    """Whether the notice of an earlier outage may still have been on its way."""
    return any(
        fault.at - BACKOFF_S <= at <= fault.until + BACKOFF_S for fault in facts.faults(*DOWN, *SEND_FAULTS, chat=chat)
    )


def parks_are_told_once(facts):
    """A turn that goes on by itself after a quota's reset, and meets the quota again, waits longer and says nothing."""
    for chat, asks in facts.turn_asks.items():
        tries = [ask for ask in asks if ask.model == "main"]
        for first, second, third in zip(tries, tries[1:], tries[2:], strict=False):
            if {first.failure, second.failure, third.failure} != {"moving quota"} or facts.disturbed(
                first.at, third.at
            ):
                continue
            if any(
                sent.acknowledged_at >= first.at - facts.soon_s for sent in facts.said(chat, "") if sent.at < third.at
            ):
                continue
            if first.open != third.open or second.at < first.until + first.wait - facts.soon_s:
                continue  # a message that was queued had a turn of its own
            if third.at - second.until < 1.5 * second.wait:
                yield f"a quota whose reset keeps moving was tried as often as ever, at {third.at}"
            notices = (post for post in facts.final if post.chat == chat and PARKED in post.text and not post.repeat)
            if any(second.at < post.first_at < third.at for post in notices) and not _held_up(facts, chat, second.at):
                yield f"the same quota was told again after {second.at}"


def refused_replies_are_told(facts):
    """An answer that the platform refuses is sent in another way, or the chat is told that it could not be."""
    for fault in facts.faults("send rejected"):
        tried = next(one for one in reversed(facts.tries[fault.chat]) if one.text == fault.text and one.at <= fault.at)
        if tried.partial or not tags("[ADK]", fault.text) or facts.disturbed(fault.at, fault.at + facts.soon_s):
            continue
        refusing = {one.chat for one in facts.faults("send rejected", "bug in a send", text=fault.text)}
        if fault.chat not in facts.groups and refusing & facts.groups:
            continue  # it was a copy of what a group had refused, and that group has been told
        by = facts.after_delays(fault.chat, fault.at, SILENCE_S)
        later = [one.text for one in facts.tries[fault.chat] if fault.at < one.at <= by]
        # One notice stands for all the replies that are given up while it waits.
        if not any(text == fault.text or re.search("could not be sent|may not have arrived", text) for text in later):
            yield f"the platform refused {fault.text} at {fault.at}, and the chat was not told"


def bugs_are_told(facts):
    """Whoever sent what met a bug gets a reply. A checkpoint's or a send's is left to the rules on silence."""
    for sent in facts.history.sent:
        struck = [fault for fault in facts.bugs if fault.about[:1] == (sent.key,)]
        if not struck or sent.kind not in ("message", "edit"):
            continue
        if struck[0].kind == "bug in admission":
            words, since = "could not take in your", struck[0].at
            spared = len(facts.said_between(sent.chat, words, since - SAME_NOTICES_S, since)) >= SAME_NOTICES
        else:
            words, since = f'"{sent.text.removeprefix("/queue ").removeprefix("/steer ")[:20]}', struck[0].at
            # As a steer to an ACP agent, it fails the whole turn, whose notice names the bug.
            is_doubted = facts.said_between(sent.chat, f"whether the agent got {words}", since)
            spared = is_doubted and facts.said_between(sent.chat, BUG, since)
        by = facts.after_delays(sent.chat, struck[-1].at, SILENCE_S)
        if not (spared or any(BUG in one.text for one in facts.said_between(sent.chat, words, since, by))):
            yield f"{sent.text[:20]} met a {struck[0].kind} at {struck[0].at}, and its sender was not told"


def admins_hear_of_bugs(facts):
    """Each who has written in private is told there, unless they have been told of one within the hour."""
    admins = [sent for sent in facts.sent if sent.admin and sent.chat == sent.person and sent.kind == "message"]
    for fault in facts.bugs:
        if facts.disturbed(fault.at, fault.at + 1):  # the node may have gone down with what it knew
            continue
        if fault.about and any(one.about == fault.about and one.at < fault.at for one in facts.bugs):
            continue  # the same update has come again
        news = (one for one in facts.said(fault.chat, "") if one.at <= fault.at < one.acknowledged_at + facts.soon_s)
        if fault.kind == "bug in a checkpoint" and any(news):
            continue  # its step may have been overtaken, so that nothing failed
        for chat in dict.fromkeys(sent.chat for sent in admins if sent.acknowledged_at < fault.at):
            by = facts.after_delays(chat, fault.at, SILENCE_S)
            if not facts.said_between(chat, BUG, fault.at - ALERT_S, by):
                yield f"the admin {chat} was not told of the {fault.kind} at {fault.at}"


RULES = (
    silence_is_explained,
    outages_are_told,
    parks_are_told_once,
    refused_replies_are_told,
    bugs_are_told,
    admins_hear_of_bugs,
)
