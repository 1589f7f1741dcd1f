"""Makes a job. Its parent, its person and its rights are fixed here, and never exceed its maker's."""

from dataclasses import dataclass, field, replace
from functools import partial

from turnkeeper.core import delegation, limits
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.channel import Content, Role
from turnkeeper.core.commands import Right
from turnkeeper.core.duties import Duty
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Conversation, Job, JobKind, Message, MessageKind, Person
from turnkeeper.core.states import JobState
from turnkeeper.core.text import count
from turnkeeper.core.tool_effects import Delegate
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.conversation import acp_sessions
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import memory, posts
from turnkeeper.store.queries import jobs, people
from turnkeeper.store.queries.conversations import ConversationRows

_SUB_AGENT = (
    "[You work on the task below in the background, for another agent that is talking with this person. Nobody is "
    "here to answer questions. Your last answer is all that the other agent gets, so put all that you found into it.]"
)


@dataclass(frozen=True)
class JobPlan:
    """What a new job is to do, and for whom."""

    key: str
    kind: JobKind
    task: str
    person_id: int
    role: Role
    state: JobState = JobState.AGENT
    origin: str = ""
    due_at: float | None = None  # None is now
    agent: str = BUILTIN
    belongs_to: str = BUILTIN  # the built-in agent whose notes and workspace it has
    result_for: str | None = None  # the built-in agent that gets its result, if that is another
    model: str | None = None  # None is the chat's, or else its agent's own
    link: AcpSession = field(default_factory=AcpSession)  # its folder, and an ACP agent's choices
    personal: bool = True  # it reaches the notes and history of the chat's own person, if it is for them


def add(parent: ConversationRows, plan: JobPlan) -> ConversationRows:
    """Stores a job and its conversation, and returns that. It needs no channel, so any process can call it."""
    tx, chat = parent.tx, parent.conversation
    has_chats_agent = chat.session_id is not None and parent.session.belongs_to == plan.belongs_to
    conversation = tx.add(
        Conversation(
            # It has its chat's address, and so its channel, its settings and its node. The last part makes it unique.
            **vars(replace(chat.address, person=f"job {plan.key}")),
            private=chat.private,
            person_id=chat.person_id if plan.personal else None,
            owner=chat.owner,
            agent=plan.agent,
            belongs_to=plan.belongs_to,
            model=plan.model or (chat.model if has_chats_agent else None),
            folder=plan.link.folder or None,
            effort=chat.effort,
        )
    )
    job = Job(
        key=plan.key,
        kind=plan.kind,
        state=plan.state,
        conversation_id=conversation.id,
        parent_id=parent.id,
        chat_id=parent.chat_id,
        person_id=plan.person_id,
        role=plan.role,
        task=plan.task,
        origin=plan.origin,
        started_at=parent.now,
        due_at=plan.due_at or parent.now,
        depth=parent.job.depth + 1 if parent.job else 1,
        belongs_to=plan.result_for or plan.belongs_to,
    )
    conversation.job_id = tx.add(job).id
    own = ConversationRows(tx, conversation, parent.now)
    own.start_session(plan.belongs_to).link = plan.link
    return own


def give_task(own: ConversationRows, content: Content) -> None:
    """Puts the task into the job's inbox, as a message with the rights of the job's person."""
    job = own.job
    assert job
    name = own.tx.get(Person, job.person_id).name
    key = f"task {job.key}"
    own.store(posts.from_gateway(MessageKind.TEXT, key, name, job.person_id, job.role, content, own.now))


def start(chat: ConversationTx, plan: JobPlan) -> ConversationTx:
    """Adds a job, has its worker woken after the commit, and returns its conversation."""
    own = chat.other(add(chat.rows, plan).id)
    own.effects.wake(Duty.DRIVE if plan.state is JobState.AGENT else Duty.WATCH_COMMAND)
    return own


# The jobs that a turn or a chat command starts. `askers` are the messages whose senders' rights it has.


def maker(chat: ConversationTx, askers: list[Message]) -> Message:
    """Returns the message of the least privileged of the askers. Raises `ValueError` if they may start no job now."""
    guests = [message for message in askers if message.role is not Role.ADMIN]
    if len({message.sender_id for message in guests}) > 1:
        raise ValueError("several people are asking at once; one of them must ask again")
    by = (guests or askers)[0]
    assert by.sender_id
    most = limits.GUEST_JOBS if guests else limits.JOBS
    if jobs.count_running_for(chat.tx, [one.id for one in people.linked_accounts(chat.tx, by.sender_id)]) >= most:
        raise ValueError(f"{count(most, 'job')} are running already; wait for one, or stop one")
    if _chain(chat, askers) > limits.JOB_CHAIN:
        raise ValueError(f"{limits.JOB_CHAIN} jobs have followed one another; ask the person before you start more")
    return by


def _chain(chat: ConversationTx, askers: list[Message]) -> int:
    """Returns the place that a new job has in a row of jobs. Without a bound, results could start jobs for ever."""
    if any(message.is_from_person for message in askers):
        return 1
    ended = (jobs.numbered(chat.tx, message.job_id or 0) for message in askers)
    return max((job.chain for job in ended if job), default=0) + 1


def command(chat: ConversationTx, key: str, text: str) -> Job:
    """Starts the job of a command that the open turn has been allowed to run. Raises `ValueError`."""
    askers = chat.rows.unanswered
    by = maker(chat, askers)
    assert by.sender_id
    assert by.role
    plan = JobPlan(key, JobKind.COMMAND, chat.options.mask.content(text), by.sender_id, by.role, JobState.COMMAND)
    name = chat.settings.belongs_to
    return _note_maker(chat, askers, start(chat, replace(plan, agent=name, belongs_to=name)))


def sub_agent(chat: ConversationTx, key: str, wanted: Delegate, askers: list[Message], *, outside: bool) -> Job:
    """Starts a sub-agent. `outside` says that its task was written after reading outside text. Raises `ValueError`."""
    by = maker(chat, askers)
    assert by.sender_id
    assert by.role
    if chat.rows.job and chat.rows.job.depth >= limits.JOB_DEPTH:
        raise ValueError("a sub-agent's own sub-agent cannot delegate; do it yourself")
    if not (task := chat.options.mask.content(wanted.task).strip()):
        raise ValueError("it needs a task")
    wanted = _resolved(chat, by.role, wanted)
    is_builtin = wanted.agent in chat.options.builtins
    worker = chat.settings.with_agent(wanted.agent) if is_builtin else chat.settings
    plan = JobPlan(
        key,
        JobKind.TASK,
        task,
        by.sender_id,
        by.role,
        agent=wanted.agent,
        belongs_to=worker.belongs_to,
        # A task that a person gives by a command is nothing to the agent that the chat happens to have.
        result_for=None if by.kind is MessageKind.COMMAND else chat.settings.belongs_to,
        model=_model(worker, by.role, wanted.model) if is_builtin else None,
        link=AcpSession(folder=worker.folder) if is_builtin else _link(chat, wanted),
        personal=bool(memory.scope(chat, askers).people),
    )
    own = start(chat, plan)
    give_task(own.rows, Content(task, zone=by.content.zone, tag=by.content.tag, briefing=_SUB_AGENT, outside=outside))
    return _note_maker(chat, askers, own)


def _note_maker(chat: ConversationTx, askers: list[Message], own: ConversationTx) -> Job:
    """Ties the job to the turn or the chat command that asked for it, and to what was allowed in that session."""
    job, maker_job = own.rows.job, chat.rows.job
    assert job
    job.turn_id = askers[0].turn_id
    job.session_id = maker_job.session_id if maker_job else chat.rows.session.id
    job.chain = _chain(chat, askers)
    chat.log(EventKind.JOB_STARTED, job.label, message=None if job.turn_id else askers[0].number, turn_id=job.turn_id)
    return job


def _resolved(chat: ConversationTx, role: Role, wanted: Delegate) -> Delegate:
    options, settings = chat.options, chat.settings
    current = chat.conversation.folder
    if settings.uses_acp(role) and current not in options.folders:  # it was chosen for the built-in agent
        current = None
    choices = delegation.Choices(settings.belongs_to, options.builtins, options.agents, options.folders, current or "")
    return delegation.resolved(wanted, choices, partial(settings.grants, role))


def _model(settings: ConversationSettings, role: Role, wanted: str) -> str:
    if not (current := settings.model):
        raise ValueError("the built-in agent has no model; an admin must set TURNKEEPER_MODEL")
    model = wanted if ":" in wanted else f"{current.partition(':')[0]}:{wanted}"  # as /model reads a bare name
    if not wanted or model == current:
        return current
    if not settings.grants(role, Right.MODEL):
        raise ValueError("only an admin can choose another model")
    if objection := settings.options.objection(model):
        raise ValueError(objection)
    return model


def _link(chat: ConversationTx, wanted: Delegate) -> AcpSession:
    """Returns the folder in which an ACP agent does the task, with what the chat has chosen if it has the same one."""
    own = acp_sessions.of_conversation(chat)
    link = AcpSession(wanted.agent, wanted.folder, chosen=own.chosen if own.agent == wanted.agent else {})
    return link.updated(chosen={"model": wanted.model}) if wanted.model else link
