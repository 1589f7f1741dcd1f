"""Lists, reads and stops a chat's jobs, for /jobs and for the agent's tool. A guest reaches only their own."""

from collections.abc import Sequence

from turnkeeper.core.channel import Content, Role
from turnkeeper.core.rows import Job, JobKind, Message, MessageKind
from turnkeeper.core.states import JobState
from turnkeeper.core.text import duration, one_line, tail
from turnkeeper.engine.conversation import activity
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import posts
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, jobs
from turnkeeper.store.queries.conversations import ConversationRows

ENDED_LISTED = 5


def _may_reach(chat: ConversationTx, askers: Sequence[Message], job: Job) -> bool:
    """Returns whether all of the askers may see and stop the job. Only a chat command reaches another agent's."""
    is_command = any(message.kind is MessageKind.COMMAND for message in askers)
    if not is_command and job.belongs_to != chat.rows.session.belongs_to:
        return False
    return all(is_guests_own(job, message.sender_id) for message in askers if message.role is not Role.ADMIN)


def is_guests_own(job: Job, person_id: int | None) -> bool:
    """Returns whether the job is that person's, and has no more than a guest's rights."""
    return job.role is Role.GUEST and job.person_id == person_id


def running(chat: ConversationTx, askers: Sequence[Message]) -> list[Job]:
    """Returns the running jobs that the askers may reach. A job's own agent reaches only those that it started."""
    found = chat.rows.running_children() if chat.rows.job else jobs.running_in(chat.tx, chat.id)
    return [job for job in found if _may_reach(chat, askers, job)]


def find(chat: ConversationTx, askers: Sequence[Message], number: int) -> Job:
    """Returns the job with that number. Raises `ValueError` if there is none that the askers may reach."""
    job = jobs.numbered(chat.tx, number)
    if job is None or chat.id not in (job.chat_id, job.parent_id) or not _may_reach(chat, askers, job):
        raise ValueError(f"there is no job {number} of yours in this chat")
    return job


def listing(chat: ConversationTx, askers: Sequence[Message]) -> str:
    """Returns a line for each running job, and for the last few that have ended."""
    ended = [] if chat.rows.job else jobs.latest_ended(chat.tx, chat.id, ENDED_LISTED)
    listed = [*running(chat, askers), *(job for job in ended if _may_reach(chat, askers, job))]
    return "\n".join(describe(chat.tx, job, chat.now) for job in listed) or "There are no jobs."


def describe(tx: Transaction, job: Job, now: float) -> str:
    """Returns one line with the job's number, its state, its age and what it is for."""
    origin = f"{job.origin}: " if job.origin else ""
    return f"{job.id}. {state_in_words(tx, job, now)}. {origin}{one_line(job.task, 100)}"


def state_in_words(tx: Transaction, job: Job, now: float) -> str:
    if job.ended_at is not None:
        return f"Ended {duration(now - job.ended_at)} ago: it {one_line(job.outcome, 200).removesuffix('.')}"
    age = f"for {duration(now - job.started_at)}"
    own = own_rows(tx, job, now)
    if any(message.kind is MessageKind.COMMAND for message in own.inbox):
        return f"Running {age} (about to be stopped)"
    if job.state is not JobState.AGENT:
        return f"Running {age}" if job.kind is JobKind.COMMAND else f"Running its check {age}"
    doing = activity.of(own)
    return f"Running {age} ({'about to start' if doing.kind == 'idle' else doing.text.lower()})"


def own_rows(tx: Transaction, job: Job, now: float) -> ConversationRows:
    """Returns the job's conversation without locking it, for a look that changes nothing."""
    return ConversationRows(tx, conversations.read(tx, job.conversation_id), now)


def ask_to_stop(tx: Transaction, job: Job, now: float) -> bool:
    """Puts a /stop into the job's own inbox. Returns False if the job has ended already.

    It needs only rows, so any process can call it. The turn loop attends to the inbox before it begins a step, so an
    agent that is asked while the gateway is down does nothing more.
    """
    own = ConversationRows(tx, conversations.lock(tx, job.conversation_id), now)
    if own.job is None or own.job.ended_at is not None:
        return False
    if not conversations.is_stored(tx, key := f"stop {job.key}"):
        stop = Content("/stop")
        own.store(posts.from_gateway(MessageKind.COMMAND, key, "the operator", job.person_id, Role.ADMIN, stop, now))
    return True


def details(chat: ConversationTx, job: Job, length: int, output_now: str | None = None) -> str:
    """Returns the job's line, and at most that many characters of its answer or of the end of its output."""
    output = output_now if output_now is not None and job.state is JobState.COMMAND else job.output
    line = describe(chat.tx, job, chat.now)
    if job.result:
        return f"{line}\n\n{tail(job.result, length)}"
    if job.kind is JobKind.COMMAND or output:
        return f"{line}\n\n{tail(output.rstrip(), length) or 'It has printed nothing.'}"
    return line


def holding_up(tx: Transaction, conversation_ids: Sequence[int], now: float) -> list[str]:
    """Returns, for each of those conversations that is a running job's, that it is waited for and how to end that."""
    lines = []
    for conversation_id in conversation_ids:
        own = ConversationRows(tx, conversations.read(tx, conversation_id), now)
        if own.job and own.job.ended_at is None:
            lines.append(f"Waiting for {own.job.label}. `turnkeeper jobs stop {own.job.id}` stops it.")
    return lines
