"""Carries out what the agent's tools ask about jobs, in the commit that records the call's result."""

from turnkeeper.core.rows import WITH_ANSWER, Job, Turn
from turnkeeper.core.text import duration
from turnkeeper.core.tool_effects import Delegate, JobEffect, KeepRunning, ListJobs, ReadJob, StopJob
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.conversation.turns import StepId
from turnkeeper.engine.features.jobs import ending, overseeing, starting
from turnkeeper.engine.turn import follow_ups

READ_CHARS = 8000


def key(step_id: StepId, call_id: str) -> str:
    """Returns the key of the job that a call makes."""
    return f"call {step_id.turn}.{step_id.number}.{call_id}"


def carry_out(chat: ConversationTx, job_key: str, effect: JobEffect) -> str:
    """Returns the call's result, or raises `ValueError`."""
    askers = chat.rows.unanswered
    match effect:
        case KeepRunning():
            job = starting.command(chat, job_key, effect.text)
            job.started_at -= effect.ran_s
            how = "It was still running when a new message came, so it goes on" if effect.was_waited_for else "It runs"
            limit = duration(chat.options.job_command_s)
            started = f"{how} in the background as job {job.id}, for {limit} at most."
            return f"{started} {_what_follows(chat)} {effect.note}".rstrip()
        case Delegate():
            job = starting.sub_agent(chat, job_key, effect, askers, outside=chat.rows.session.outside)
            return f"It runs in the background as job {job.id}. {_what_follows(chat)}"
        case ReadJob():
            return _read(chat, overseeing.find(chat, askers, effect.number), effect.output_now)
        case StopJob():
            job = overseeing.find(chat, askers, effect.number)
            if not ending.stop(chat, job):
                return f"Job {job.id} has ended already."
            chat.say(f"Stopped {job.label}.", WITH_ANSWER)
            return f"Job {job.id} is stopped."
        case ListJobs():
            return overseeing.listing(chat, askers)


def _what_follows(chat: ConversationTx) -> str:
    if chat.can_speak_later:
        return "You will be sent its result when it ends, so answer now and do not poll it."
    return "You will be sent its result when it ends. Your answer waits for that, so stop it first if it has no end."


def _read(chat: ConversationTx, job: Job, output_now: str | None) -> str:
    if any(message.job_id == job.id and message.untaken for message in chat.rows.inbox):
        return f"{overseeing.describe(chat.tx, job, chat.now)}\nIts result is on its way to you."
    details = overseeing.details(chat, job, READ_CHARS, output_now)
    return details if job.ended_at is not None else f"{details}\n[{_what_follows(chat)}]"


def look(chat: ConversationTx, _: Turn, number: int) -> tuple[str, bool]:
    """Returns the key of a job that the agent is waiting for, and whether it should go on waiting."""
    try:
        job = overseeing.find(chat, chat.rows.unanswered, number)
    except ValueError:  # the call's result will say so
        return "", False
    is_over = job.ended_at is not None or follow_ups.is_held_up(chat.rows)
    return job.key, not is_over


def should_make_way(chat: ConversationTx, _: Turn) -> bool:
    """Returns whether a follow-up is waiting for the running command, and that may become a job."""
    if not follow_ups.is_held_up(chat.rows):
        return False
    try:
        starting.maker(chat, chat.rows.unanswered)
    except ValueError:
        return False
    return True
