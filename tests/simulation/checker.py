"""Judges a history against each promise of docs/concepts/guarantees.md. It imports nothing of the gateway's."""

import itertools
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.simulation import background, mind, notices, privacy
from tests.simulation.facts import LOST, REPEATS, Facts
from tests.simulation.history import tags

RESTARTS = 3
CHAT_RATE, BOT_RATE = (3, 3), (30, 1)  # so many calls in so many seconds

_PART = r"\[r(\d+)\.(\d+)/(\d+)\]"
_UNTAGGED = "yes|no|/compact"  # each can turn out to be a message


@dataclass
class Verdict:
    broken: list  # of (rule, what happened)
    counts: Counter


def judge(history):
    facts = Facts(history)
    counts = Counter(f"fate: {'answered' if q in facts.answers else facts.fate(q)[0]}" for q in facts.asked)
    counts.update(f"jobs: {kind}" for job in facts.started_jobs.values() for kind in _kinds(facts, job))
    counts.update({"jobs: checks": len(history.checks), "pushes": sum(sent.kind == "push" for sent in history.sent)})
    counts["jobs: scheduled or pushed"] = sum(task[0] == "T" and bool(work) for task, work in facts.job_work.items())
    counts["labelled repeats"] = sum(post.repeat for post in history.posts)
    # Most rules ask when a message was acknowledged, and a gateway that never does so has failed already.
    rules = RULES if all(sent.acknowledged_at for sent in history.sent) else (everything_settles,)
    return Verdict([(rule.__name__, what) for rule in rules for what in rule(facts)], counts)


def _kinds(facts, job):
    """Returns what the report counts the job as."""
    work, run = facts.job_work[f"J{job.number}"], facts.runs.get(job.call)
    asked = f"from job {facts.job_ids.get(job.number)} "
    kinds = {
        "commands": run,
        "commands that made way": run and job.let_go_at < math.inf and job.let_go_at > run.at + 1,
        "sub-agents": work,
        "ACP sub-agents": any(not hasattr(one, "messages") for one in work),
        "nested": facts.parent_of(job),
        "asking for approval": any(asked in post.text for post in facts.history.posts),
        "stopped": facts.stopped_at(job),
        "told": any(job.number in tags("K", post.text) for post in facts.final),
    }
    return [kind for kind, holds in kinds.items() if holds]


def answered_once(facts):
    for number, posts in facts.answers.items():
        sent = facts.questions.get(number)
        if sent is None or sent.kind != "message" or any(post.chat != sent.chat for post in posts):
            yield f"A{number} answers nothing that was asked there"
        elif facts.twice(posts) and not facts.in_doubt(number):
            yield f"Q{number} was answered {len(posts)} times"
    for post in facts.final:
        excused = "Nothing new" not in post.text or facts.said(post.chat, _UNTAGGED)
        if not (excused or facts.told(post.chat, "I left it out of my answer")):  # which is said of a job's result
            yield f"a turn had nothing to answer: {post.text}"


def every_message_has_a_fate(facts):
    """One without an answer has another fate, which /why tells and something that happened explains."""
    for number, sent in facts.asked.items():
        if number in facts.answers or any(number in tags("A", post.text) for post in facts.copies):
            continue
        fate, attempts = facts.fate(number)[0], facts.attempts(number)
        to_answer = [one for one in attempts if ("Q", number) in one.open]  # and not only recalled in a later prompt
        explained = {
            "stopped": facts.stops(sent),
            "withdrawn": facts.deletions(sent),
            "refused": facts.refusals(number),
            "parked": attempts and "POISON" in attempts[-1].text,
            "answered": to_answer and to_answer[-1].ends_with_a_remark,
        }
        if not explained.get(fate):
            yield f"Q{number} has no answer, and is {fate}"


def in_order(facts):
    """Only a steer or an interrupt may pass a message that queues."""
    for chat in facts.history.modes:
        shown = dict.fromkeys(a for post in facts.final if post.chat == chat for a in tags("A", post.text))
        for first, second in itertools.combinations((a for a in shown if a in facts.questions), 2):
            if first > second and not _may_pass(facts, first, second):
                yield f"A{first} came before A{second}"


def _may_pass(facts, later, earlier):
    passing, passed = facts.questions[later], facts.questions[earlier]
    queued = facts.mode(passed) == "queue" or (not passed.admin and passed.person != passed.chat)
    resent = facts.may_be_given_up(passed.chat, f"A{earlier}") or facts.in_doubt(earlier)
    differ = facts.mode(passed) != facts.mode(passing) or passed.person != passing.person
    return resent or (facts.mode(passing) != "queue" and differ and (queued or facts.mode(passing) == "interrupt"))


def replies_leave_whole(facts):
    """Each part once and in order, with nothing of another reply between."""
    for chat in facts.history.modes:
        parts = [(m, post) for post in facts.final if post.chat == chat for m in re.findall(_PART, post.text)]
        for part, copies in itertools.groupby(sorted(parts, key=lambda one: one[0]), lambda one: one[0]):
            retries = len(facts.said(chat, "/retry")) if facts.may_be_given_up(chat, f"[r{part[0]}.") else 0
            if facts.twice(posts := [post for _, post in copies]) or len(posts) > (1 + REPEATS) * (1 + retries):
                yield f"part {part} was sent {len(posts)} times"
        shown = list(dict.fromkeys(part for part, _ in parts))
        replies = [
            reply for reply in dict.fromkeys(part[::2] for part in shown) if not _may_be_cut(facts, chat, *reply)
        ]
        whole = [(reply, str(n), of) for reply, of in replies for n in range(1, int(of) + 1)]
        if [part for part in shown if part[::2] in replies] != whole:
            yield f"the parts came as {shown}"


def _may_be_cut(facts, chat, reply, parts):
    """Whether a part of this reply may have been lost, or dropped by a /stop while it was on its way."""
    written_at, tries = facts.written_at(f"[r{reply}."), facts.said_between(chat, f"[r{reply}.", 0)
    lost = any(facts.may_be_missing(chat, f"[r{reply}.{n}/", written_at) for n in range(1, int(parts) + 1))
    until = facts.after_delays(chat, tries[-1].at, facts.soon_s + 3) if tries else written_at
    return lost or any(written_at <= stop.acknowledged_at and stop.at <= until for stop in facts.said(chat, "/stop"))


def labels_are_true(facts):
    for post in facts.history.posts:
        began = _cause_at(facts, post)
        if post.repeat and not facts.doubts(post.chat, began, post.first_at):
            yield f"nothing was lost, but this is labelled as a repeat: {post.text}"
        if post.partial and not _may_stay_partial(facts, post):
            yield f"a preview was left behind: {post.text}"
    joined = {message for message, state, _ in facts.history.receipts if state == "joined"}
    for number, sent in facts.asked.items():
        alone = number in facts.answers and tags("[AK]", facts.answers[number][0].text) == [number]
        # A guest who stops their own turn leaves those who had joined it to go on alone.
        left_alone = any(stop.person != sent.person for stop in facts.said(sent.chat, "/stop", after=sent))
        beside_a_result = facts.said_between(sent.chat, "I left it out of my answer", sent.at)
        excused = facts.faults("steer opens a turn") or facts.evicted(sent) or left_alone or beside_a_result
        if sent.id in joined and alone and not (excused or facts.said(sent.chat, _UNTAGGED)):
            yield f"Q{number} was shown as joined, but had a turn of its own"


def _cause_at(facts, post):
    """Returns a time before which neither this post nor its preview can have been tried."""
    asked = [facts.questions[number].at for number in tags("A", post.text) if number in facts.questions]
    pinged = [sent.at for number in tags("P", post.text) for sent in facts.said(post.chat, rf".*\bP{number}$")]
    return min([*asked, *pinged], default=0)


def _may_stay_partial(facts, post):
    """Whether, after this preview was first tried, a send went wrong or its turn was ended."""
    earlier = (one for one in reversed(facts.tries[post.chat]) if one.at <= post.first_at)
    tries = itertools.takewhile(lambda one: one.partial and one.text == post.text, earlier)
    since = min((one.at for one in tries), default=post.first_at) - facts.soon_s
    failed = facts.faults(*LOST, "send rejected", "bug in an edit", "node down", "killed", chat=post.chat)
    stopped = [stop for stop in facts.said(post.chat, "/(stop|new|resume)") if stop.acknowledged_at >= since - 1]
    parked = any(facts.said_between(post.chat, words, since) for words in (notices.PARKED, notices.RESULT_PARKED))
    return any(fault.until >= since for fault in failed) or stopped or parked


def commands_apply_once(facts):
    for sent in facts.sent:
        for number in tags("P", sent.text):
            replies = [post for post in facts.final if number in tags("P", post.text)]
            if facts.twice(replies) or not (replies or facts.may_be_missing(sent.chat, f"P{number}", sent.at)):
                yield f"{sent.text} got {len(replies)} replies"


def one_turn_at_a_time(facts):
    for asks in facts.threads:
        for first, second in itertools.pairwise(asks):
            if second.at < first.until - facts.soon_s and not facts.disturbed(second.at, second.at):
                yield f"two requests were open at {second.at}"


def contexts_are_well_formed(facts):
    for ask in itertools.chain(*facts.threads):
        waiting, said = [], ""
        for at, (role, text, ids) in enumerate(ask.messages):
            if (role == "tool" and ids[0] not in waiting) or (role != "tool" and waiting):
                yield f"a call does not have exactly one result at {ask.at}"
            waiting = [call for call in waiting if call not in ids] if role == "tool" else ids
            if role == "user":
                said += f"\n{text}"
            elif mind.is_unshown(text):
                said = ""
            elif role == "assistant" and (given := tags("A", text)):
                cut = not ids and re.search(f"{mind.STOPPED}|{mind.STOPPED_OWN}", ask.messages[at + 1][1])
                if set(mind.not_stopped(said)) - set(given) and not (cut or facts.history.prompts or _is_cut(ask)):
                    yield f"a context reads question, question, first answer at {ask.at}"
                said = ""
            if role == "assistant" and "FAULT" in text:
                yield f"an error entered a context as the assistant's words at {ask.at}"
        if len(asked := mind.questions(ask.messages)) != len(set(asked)):
            yield f"a context holds a message twice at {ask.at}"


def _is_cut(ask):
    return mind.SUMMARY in ask.messages[0][1]


def contexts_are_true(facts):
    """They hold their own session, whole, and no answer that was withheld."""
    for chat, asks in facts.turn_asks.items():
        for ask in asks:
            asked, text = mind.questions(ask.messages), "\n".join(text for _, text, _ in ask.messages)
            own = sorted((facts.questions[number] for number in asked), key=lambda sent: facts.order[id(sent)])
            if any((sent.chat, sent.kind) != (chat, "message") for sent in own):
                yield f"a context holds what was not said to it, at {ask.at}"
            elif own and _spans_sessions(facts, own[0], own[-1]):
                yield f"a context spans two sessions at {ask.at}"
            elif own and not _is_cut(ask):
                yield from _gaps(facts, ask, own, text)
            own_words = "\n".join(text for role, text, _ in ask.messages if role == "assistant")
            for response in re.findall(r"\bA\d+ (\[r\d+\.1/)", own_words):
                if not (facts.told(chat, response) or _may_have_been_sent(facts, chat, response, text)):
                    yield f"a context holds the answer {response}, which nobody was sent"


def _may_have_been_sent(facts, chat, response, context):
    """A preview is sent only once. If a crash leaves that in doubt, a stop takes it for shown."""
    written_at = facts.written_at(response)
    is_stopped_preview = written_at == math.inf and (mind.STOPPED in context or mind.STOPPED_OWN in context)
    return (is_stopped_preview and facts.faults("node down")) or facts.may_be_missing(chat, response, written_at)


def _spans_sessions(facts, first, last):
    changes = facts.obeyed(first.chat, "/(new|resume)", after=first, before=last)
    return bool(changes) and changes[-1].text == "/new"


def _gaps(facts, ask, own, text):
    chat, last = own[0].chat, own[-1]
    on_trial = facts.said(chat, ".*POISON") or facts.faults("content filter", "bad request", "empty answer")
    since = next(reversed(facts.obeyed(chat, "/(new|resume)", before=last)), None)
    for sent in facts.said(chat, r".*\bQ\d", after=since, before=last):
        (number,) = tags("Q", sent.text)
        answered = any(post.at < ask.at - facts.soon_s for post in facts.answers.get(number, ()))
        if answered and sent.kind == "message" and number not in tags("Q", text) and not facts.evicted(sent):
            yield f"a context has lost Q{number} at {ask.at}"
        edited = sent.kind == "edit" and chat == sent.person and facts.questions[number] in own
        if edited and not on_trial and mind.STOPPED not in text and not re.search(rf"Q{number} E\d", text):
            yield f"a context lacks the edit of Q{number} at {ask.at}"


def unanswered_is_never_summarised(facts):
    for ask in (ask for ask in facts.history.asks if not ask.tools):
        for number in mind.questions(ask.messages):
            replies = [other for other in facts.history.asks if other.tools and number in tags("A", other.reply or "")]
            if replies and replies[0].at > ask.at and not facts.in_doubt(number):
                yield f"Q{number} was summarised before it was answered"


def tools_run_once(facts):
    runs = {run.call: run for run in facts.history.runs}
    for call, times in Counter(run.call for run in facts.history.runs).items():
        if times > 1:
            yield f"{call} ran {times} times"
    results = {text for ask in facts.history.asks for role, text, _ in ask.messages if role == "tool"}
    for call, outcome in (re.match(r"(\w+): (\w*)", text).groups() for text in sorted(results)):
        if outcome == "Finished" and not (call in runs and runs[call].finished):
            yield f"the model was told that {call} finished"
        if outcome in ("Skipped", "Denied") and call in runs:
            yield f"the model was told that {call} did not run"


def only_admins_approve(facts):
    for run in (run for run in facts.history.runs if run.guarded):
        asked = [post for post in facts.history.posts if re.match(rf"Request .*\b{run.call}\b", post.text, re.DOTALL)]
        words = [(post, f"yes|/approve( {post.text.split()[1].rstrip(':')}( 1)?)?$") for post in asked]
        if not any(
            sent.admin and post.first_at <= sent.at <= run.at
            for post, yes in words
            for sent in facts.said(post.chat, yes)
        ):
            yield f"{run.call} ran without an approval"


def failures_back_off(facts):
    """No message hurries the next try. Only a command can, or a park."""
    for chat, asks in facts.turn_asks.items():
        for at, failed in enumerate(asks):
            again = next((ask for ask in asks[at + 1 :] if ask.model == failed.model), None)
            if failed.failure not in ("server error", "rate limit") or again is None:
                continue
            if again.at - failed.until >= max(failed.wait, 0.5) - 0.01 or facts.disturbed(failed.at, again.at):
                continue
            between = [ask for ask in asks[at + 1 :] if ask.at < again.at]
            heard = [
                s
                for s in facts.said(chat, "")
                if failed.at - facts.soon_s < s.acknowledged_at < again.at + facts.soon_s
            ]
            raced = any(sent.acknowledged_at < failed.until + facts.soon_s for sent in heard)
            commanded = any(re.match("/(retry|stop|new|resume)", sent.text) for sent in heard)
            parked = any(fault.at + notices.OUTAGE_S - 60 < failed.until for fault in facts.faults("long outage"))
            if not (raced or commanded or parked or between):
                yield f"{failed.model} was asked again {again.at - failed.until:.2f} s after a {failed.failure}"


def steers_join(facts):
    """One that comes while nothing is shown, or while an agent starts, is part of the same turn."""
    for number, sent in facts.asked.items():
        if facts.steers(sent) and number in facts.answers and not facts.in_doubt(number):
            yield from _passed_by_model(facts, number, sent)
            yield from _passed_by_agent(facts, number, sent)


def _passed_by_model(facts, number, sent):
    earlier = []  # in the same turn
    for ask in facts.turn_asks[sent.chat]:
        given = tags("A", ask.reply or "")
        tries = facts.said_between(sent.chat, ask.reply.split("\n")[0], 0) if given else []
        if all(one.partial for one in tries):  # a preview alone ends no turn
            earlier.append(ask)
            continue
        shown = any(other.spoke_at and other.until - other.spoke_at > 0.9 for other in earlier)
        may_restart = sum(_may_be_restarted(facts, sent.chat, other) for other in earlier) < RESTARTS and not shown
        silent = ask.at < sent.acknowledged_at < ask.spoke_at - facts.soon_s and not facts.disturbed(ask.at, ask.until)
        if number not in given and may_restart and silent:
            yield f"Q{number} came while the model was silent, and was not part of its answer"
        earlier = []


def _may_be_restarted(facts, chat, ask):
    """A message can overtake a failure on its way to the store."""
    return not ask.failure or any(abs(s.acknowledged_at - ask.until) < facts.soon_s for s in facts.said(chat, ""))


def _passed_by_agent(facts, number, sent):
    at = sent.acknowledged_at
    for prompt in facts.history.prompts:
        given = [a for a in tags("A", prompt.reply or "") if facts.questions[a].chat == sent.chat]
        if not given or number in given or facts.disturbed(at - facts.soon_s, prompt.until):
            continue
        cold = prompt.cold_from is not None and prompt.cold_from < at < prompt.at - facts.soon_s
        # Steers are offered one at a time.
        ahead = sum(other.acknowledged_at > prompt.at for other in facts.said(sent.chat, "", before=sent))
        in_time = prompt.steerable_at and max(at, prompt.steerable_at) + 0.5 * ahead < prompt.until - 1.5
        taking = in_time and prompt.at < at
        stopped = facts.said(sent.chat, "/stop", before=sent)
        if not stopped and (cold or (taking and not facts.faults("steer unanswered", "steer opens a turn"))):
            yield f"Q{number} came while the agent was {'starting' if cold else 'at work'}, and did not join"


def work_is_not_done_again(facts):
    """An agent that was cut off after a tool call is asked to check what is done."""
    for at, cut in enumerate(prompts := facts.history.prompts):
        if (
            cut.acted_at
            and cut.until
            and not cut.reply
            and not facts.disturbed(cut.acted_at - facts.soon_s, cut.acted_at + facts.soon_s)
        ):
            asked = set(tags("Q", cut.text.rpartition("end of that.]")[2]))
            again = next((p for p in prompts[at + 1 :] if asked & set(tags("Q", p.text.rpartition("that.]")[2]))), None)
            if again and cut.until > cut.acted_at + facts.soon_s and "Check what is done" not in again.text:
                yield f"the agent was prompted afresh at {again.at}, after it had used a tool"


def everything_settles(facts):
    yield from facts.history.unsettled
    yield from (f"{sent.text} was never acknowledged" for sent in facts.history.sent if not sent.acknowledged_at)
    yield from facts.history.errors


def exceptions_are_retrieved(facts):
    """A task that fails with nobody looking has left its work undone, and nobody is told."""
    yield from facts.history.unretrieved


def rates_are_kept(facts):
    """By each process, as the platform counts them: when the calls arrive."""
    times = defaultdict(list)
    for process, chat, at in facts.history.arrivals:
        times[process, f"chat {chat}", CHAT_RATE].append(at)
        times[process, "the bot", BOT_RATE].append(at)
    for (_, whose, (count, seconds)), arrivals in times.items():
        if any(last - first < seconds for first, last in zip(arrivals, arrivals[count:], strict=False)):
            yield f"over {count} calls for {whose} arrived within {seconds} s"


RULES = (
    answered_once,
    every_message_has_a_fate,
    in_order,
    replies_leave_whole,
    rates_are_kept,
    labels_are_true,
    commands_apply_once,
    one_turn_at_a_time,
    contexts_are_well_formed,
    contexts_are_true,
    unanswered_is_never_summarised,
    tools_run_once,
    only_admins_approve,
    failures_back_off,
    steers_join,
    work_is_not_done_again,
    everything_settles,
    exceptions_are_retrieved,
    *notices.RULES,
    *background.RULES,
    *privacy.RULES,
)
