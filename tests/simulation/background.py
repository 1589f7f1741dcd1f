"""The rules on work in the background: commands, sub-agents, schedules, and what programs push in."""

import math
import re
from collections import Counter

from tests.simulation import mind, notices
from tests.simulation.facts import FAILED, REFUSALS
from tests.simulation.history import tags

FOREGROUND_S = 10  # after which a command makes way for a follow-up
FEW_JOBS = 10  # with fewer than these, no admin has reached a limit

_COMMANDS_END = r"> The command: .*\bJ(\d+).*\n> It (.*)"


def jobs_end_in_one_result(facts):
    """The agent that asked for a job is given its result once, and tells the chat once, unless the job was stopped."""
    for work in facts.turns:
        for number, times in Counter(work.results).items():
            if times > 1:
                yield f"the result of J{number} was given {times} times at {work.at}"
    for number, job in facts.started_jobs.items():
        given = [work for work in facts.turns if number in work.results]
        if parent := facts.parent_of(job):
            if not given and _outlived(facts, parent, job) and not _may_be_refused(facts, job, given):
                yield f"{parent} answered without the result of J{number}"
            continue
        posts = [post for post in facts.final if number in tags("K", post.text)]
        if facts.twice(posts):
            yield f"the result of J{number} was told {len(posts)} times"
        elif not posts and not _may_be_untold(facts, job, given):
            yield f"the result of J{number} was never told"
        elif posts and job.at < facts.history.prompted_at < posts[0].first_at and not _was_held_up(facts, job):
            yield f"the result of J{number} waited for a /retry, and nobody was told why"


def _outlived(facts, parent, job):
    """Whether the job's parent, itself a job, is known to have ended with an answer that was written after it began."""
    letter, number = parent[0], parent[1:]
    if letter == "J":
        return any(f"Y{number} " in work.text for work in facts.turns if int(number) in work.results)
    later = (ask for ask in facts.job_work[parent] if job.call in ask.text and tags("D", ask.reply or ""))
    return any(re.search(r"\[r\d+\.", ask.reply)[0] in post.text for ask in later for post in facts.final)


def _may_be_refused(facts, job, given):
    """Whether the result met a bug, or the model accepted the conversation only without it."""
    struck = facts.faults("bug in taking a message", chat=facts.chat_of_job(job))
    if any(fault.at > job.at and fault.about[0].startswith("result") for fault in struck):
        return facts.parent_of(job) or facts.said_between(facts.chat_of_job(job), FAILED, job.at)
    refused = [work for work in given if work.failure in REFUSALS]
    return refused and facts.said_between(facts.chat_of_job(job), "no longer sees", refused[0].at)


def _may_be_untold(facts, job, given):
    chat, answer = facts.chat_of_job(job), f"K{job.number}"
    if chat is None:  # it was started for a bare "yes" or "no"
        return True
    if facts.stopped_at(job) or _may_be_refused(facts, job, given) or _points_to(facts, job):
        return True
    if any(job.number in tags("K", post.text) for post in facts.copies):
        return True
    if given and (given[-1].ends_with_a_remark or "POISON" in given[-1].text):
        return True
    if facts.written_at(answer) < math.inf and facts.may_be_missing(chat, answer, facts.written_at(answer)):
        return True
    # Its turn may have been stopped. A result that still waits for one is dropped only by /stop all.
    ended = facts.last_sign_of(job) - facts.soon_s
    stops = [stop for stop in facts.said(chat, "/(stop|new|resume)") if stop.acknowledged_at >= job.at - facts.soon_s]
    stops = [
        stop for stop in stops if stop.text != "/stop" or facts.after_delays(chat, stop.acknowledged_at, 1) > ended
    ]
    return any(stop.text.startswith("/stop") or _was_held_up(facts, job) for stop in stops)


def _points_to(facts, job):
    """Whether the chat was told, in the gateway's own words, that the job has ended and where its result is."""
    return facts.said_between(facts.chat_of_job(job), f"/jobs {facts.job_ids.get(job.number)} shows", job.at)


def _was_held_up(facts, job):
    """Whether the chat was told of a park or an unsent reply after the job began, or just before."""
    chat = facts.chat_of_job(job)
    since = job.at - notices.SAME_NOTICES_S
    return any(
        facts.said_between(chat, words, since)
        for words in (notices.PARKED, notices.RESULT_PARKED, "could not be sent", "may not have arrived")
    )


def results_go_to_who_asked(facts):
    """A result reaches only the agent that started its job, and a report only the chat that it is for."""
    for work in facts.turns:
        for job in (facts.history.jobs[number] for number in work.results):
            if work.task != facts.parent_of(job):
                yield f"the result of J{job.number} was given to {work.task or 'a chat'} at {work.at}"
    for post in facts.final:
        asked_in = [facts.chat_of_job(facts.history.jobs[number]) for number in tags("K", post.text)]
        asked_in += [facts.ordered[number].chat for number in tags("[DRU]", post.text)]
        if set(asked_in) - {post.chat, None}:
            yield f"{post.chat} was sent what another chat had asked for: {post.text}"


def results_are_not_the_persons_words(facts):
    """What a job has printed or answered stands only in a quotation, under a line of the gateway's."""
    for work in facts.turns:
        for number in tags("Y", mind.addressed(work.said)):
            yield f"the result of J{number} was given as a person's words at {work.at}"


def results_are_true(facts):
    """A command is reported as finished only if it has, and as cut off only if its node went down."""
    reports = {found: work.at for work in reversed(facts.turns) for found in re.findall(_COMMANDS_END, work.said)}
    for (number, outcome), reported_at in reports.items():
        job = facts.history.jobs[int(number)]
        run = facts.runs.get(job.call)
        if "status 0" in outcome and not (run and run.finished):
            yield f"J{number} was reported as finished"
        ended_by = facts.last_sign_of(job) + facts.soon_s if run else reported_at
        if "cut off" in outcome and not facts.disturbed(job.at, ended_by):
            yield f"J{number} was reported as cut off, but nothing went down"


def stopped_jobs_stop(facts):
    """Once the chat has been told that a job is stopped, its command ends and its model is asked nothing more."""
    for number, job in facts.started_jobs.items():
        if not (told_at := facts.stopped_at(job)):
            continue
        by = facts.after_delays(facts.chat_of_job(job), told_at, facts.history.sweep_s + 1 + facts.soon_s)
        run = facts.runs.get(job.call)
        if any(work.at > by for work in facts.job_work[f"J{number}"]) or (run and (run.until or 0) > by):
            yield f"J{number} went on after it was stopped at {told_at}"


def jobs_delay_nothing(facts):
    """No message waits for a job, and a steer waits for a command in the foreground only until that can become one."""
    for number, start, end in notices.unexplained_waits(facts):
        chat = facts.questions[number].chat
        jobs = (job for job in facts.started_jobs.values() if facts.chat_of_job(job) == chat)
        if any(job.at < end and facts.last_sign_of(job) > start + notices.SILENCE_S for job in jobs):
            yield f"Q{number} waited from {start} while a job ran"
    commands = [job for job in facts.history.jobs.values() if job.call in facts.runs and not facts.parent_of(job)]
    for job in commands if len(facts.history.jobs) < FEW_JOBS else ():
        run, chat = facts.runs[job.call], facts.chat_of_job(job)
        held_until = min(run.until or run.at, job.let_go_at)
        for number, sent in facts.asked.items():
            due = max(run.at + FOREGROUND_S, sent.acknowledged_at) + 1 + facts.soon_s
            waits = sent.chat == chat and not any(one.at < due for one in facts.attempts(number))
            if not (waits and due < held_until and chat not in facts.groups and facts.steers(sent)):
                continue
            stopped = not facts.attempts(number) and any(stop.at < due for stop in facts.stops(sent))
            if not (facts.disturbed(run.at, due) or stopped or facts.deletions(sent) or facts.refusals(number)):
                yield f"Q{number} waited for the command J{job.number}, which did not become a job"


def schedules_fire_once(facts):
    """Each time gives one reminder or one report, never early. A reminder is on time whatever the chat is doing."""
    for sent in facts.sent:
        if not (found := re.match(r"/schedules \w+ (in|every) (\d+)s \|.* ([RT])(\d+)", sent.text)):
            continue
        once, seconds, number = found[1] == "in", int(found[2]), int(found[4])
        text = f"⏰ R{number}" if found[3] == "R" else f"D{number}"
        posts = _first_posts(facts, text)
        checks = [check.run for check in facts.history.checks if check.task == number]
        for events in ([post for post in posts if not post.repeat], checks):
            for count, event in enumerate(events, 1):
                if event.at < sent.at + count * seconds or (count > 1 and once):
                    yield f"{text} came too early or too often"
        if not once or _was_refused(facts, sent):
            continue
        if found[3] == "R":
            yield from _post_comes(facts, sent, text, posts, sent.acknowledged_at + seconds)
        elif not (posts or _may_not_report(facts, sent, number)):
            yield f"{text} never came"


def _first_posts(facts, text):
    """Returns the posts that begin a report with that text. A run's later answers follow its first in the report."""
    return [post for post in facts.final if re.search(rf"(?<!\w){text}\b", post.text.partition("And more.")[0])]


def _was_refused(facts, sent):
    return not sent.admin and facts.said_between(sent.chat, "I am skipping commands", sent.at - 60)


def _post_comes(facts, sent, text, posts, due):
    if facts.faults("bug in rendering", text=text.removeprefix("⏰ ")):
        return  # the rules on bugs see that someone is told
    start = facts.after_delays(sent.chat, sent.acknowledged_at, 0) + due - sent.acknowledged_at
    by = facts.after_delays(sent.chat, start, facts.history.sweep_s + notices.SILENCE_S)
    if not (posts or facts.may_be_missing(sent.chat, text, due)):
        yield f"{text} never came"
    elif posts and not facts.said_between(sent.chat, text, 0, by) and not facts.disturbed(sent.at, by):
        yield f"{text} was due at {due}, and came late"


def _may_not_report(facts, sent, number):
    """Whether the run had nothing to say, or the chat was told why it did not, or its report may have been lost."""
    work, report = facts.job_work[f"T{number}"], f"D{number}"
    checks = [check for check in facts.history.checks if check.task == number]
    if (work and mind.SILENT in (work[-1].reply or "")) or any(not (one.output or one.failed) for one in checks):
        return True
    if (work and work[-1].ends_with_a_remark) or any(number in tags("D", post.text) for post in facts.copies):
        return True
    ended = rf"\(T{number}\) (failed|did not run)|Stopped .*\(T{number}\)"
    if any(re.search(ended, one.text) for one in (*facts.tries[sent.chat], *facts.bugs)):
        return True
    if facts.said(sent.chat, "/stop all|/jobs stop", after=sent) and facts.may_have_lost_a_reply(sent.at):
        return True
    return facts.may_be_missing(sent.chat, report, min(facts.written_at(report), facts.last_work_at(work, sent.at)))


def silent_runs_say_nothing(facts):
    """Nor is the model asked after a check that failed, printed nothing, or printed what has been reported on."""
    for post in facts.history.posts:
        if "SILENT" in post.text:
            yield f"a run with nothing to report was posted: {post.text}"
    for number in {check.task for check in facts.history.checks}:
        checks, reported = [check for check in facts.history.checks if check.task == number], ""
        for check, end in zip(checks, [*(check.run.at for check in checks[1:]), math.inf], strict=True):
            work = [one for one in facts.job_work[f"T{number}"] if check.run.at < one.at < end]
            if work and (check.output in ("", reported) or not check.run.finished):
                yield f"the model was asked for T{number} at {work[0].at}, though its check had found nothing new"
            posts = (post for post in facts.final if number in tags("D", post.text) and work)
            is_reported = any(post.text.endswith((work[-1].reply or "\0").split("\n")[0]) for post in posts)
            reported = check.output if is_reported else ""


def pushes_act_once(facts):
    """A send or a webhook's delivery that was acknowledged has its effect once, however often its id comes."""
    for sent in (sent for sent in facts.sent if sent.kind == "push"):
        (number,) = tags("[UT]", sent.text)
        text = f"U{number}" if tags("U", sent.text) else f"D{number}"
        posts = _first_posts(facts, text)
        if facts.twice(posts):
            yield f"{text} came {len(posts)} times"
        elif text[0] == "U":
            copied = [post for post in facts.copies if number in tags("U", post.text)]
            yield from () if copied else _post_comes(facts, sent, text, posts, sent.acknowledged_at)
        elif not (posts or _may_not_report(facts, sent, number)):
            yield f"{text} never came"


RULES = (
    jobs_end_in_one_result,
    results_go_to_who_asked,
    results_are_not_the_persons_words,
    results_are_true,
    stopped_jobs_stop,
    jobs_delay_nothing,
    schedules_fire_once,
    silent_runs_say_nothing,
    pushes_act_once,
)
