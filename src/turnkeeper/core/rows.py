"""The rows that are stored. Each class mirrors a table, and a change to a field is written at the commit."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.agent import Effort
from turnkeeper.core.approval import Question, Verdict
from turnkeeper.core.channel import Address, Attachment, Chunk, Content, Role
from turnkeeper.core.context import View
from turnkeeper.core.events import EventKind
from turnkeeper.core.retry import Retry
from turnkeeper.core.rules import Rule
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.states import DeliveryState, Ending, JobState, Mode, Phase, State
from turnkeeper.core.text import one_line
from turnkeeper.core.turn_agent import BUILTIN, TurnAgent
from turnkeeper.core.web_push import Subscription


@dataclass(kw_only=True)
class Row:
    id: int = 0


class Summary(StrEnum):
    """Why a session is to be summarised."""

    DUE = auto()  # the context is over its budget
    ASKED = auto()  # by /compact
    NOTES = auto()  # an overflow has forced one already, and only its notes are left to write


class Deletion(StrEnum):
    """How far the deletion of a chat has come."""

    UNDER_WAY = auto()  # it is hidden, its work has been ended, and its rows have yet to be erased
    DONE = auto()


@dataclass(kw_only=True)
class Conversation(Row):
    """One chat, one thread in it, or one job, with what is going on there and what has been chosen there."""

    channel: str
    account: str
    chat: str
    thread: str
    person: str
    private: bool = False
    owner: str | None = None
    epoch: int = 0
    session_id: int | None = None
    mode: Mode | None = None  # None follows the settings
    model: str | None = None
    agent: str | None = None
    folder: str | None = None  # of an ACP agent
    fallback: str | None = None  # the fallback that the chat knows to be answering
    retry: Retry = field(default_factory=Retry)
    parked_until: float | None = None
    summary: Summary | None = None
    preview_id: int | None = None  # the delivery that the next text overwrites
    last_message: int = 0
    last_event: int = 0
    active_at: float = 0  # when its last message was stored, or a web chat last had news
    person_id: int | None = None  # whose notes and history it has: a private chat's, or a group's marked as personal
    heard: int = 0  # the last overheard post that it has been given
    effort: Effort | None = None  # None leaves it to the model
    job_id: int | None = None  # set if it is a job's own, which no person sees
    unrecorded_from: int | None = None  # the number of the first post that has yet to enter the record
    summary_for: int | None = None  # the person whose message last called for a summary, and whom that counts against
    belongs_to: str | None = None  # the built-in agent that /agent chose, or a job's; None follows the settings
    voice: bool | None = None  # whether a voice note is answered aloud too; None until /voice has been sent
    title: str = ""  # of a web chat, once it has been named or a message has given it a good one
    pinned: bool = False
    last_news: int = 0  # in a web chat, the number of the last event that is worth a look
    last_read: int = 0  # the number of the last event that has been seen on the page
    deletion: Deletion | None = None
    alive_at: float | None = None  # when a step or a command of it was last seen to run

    @property
    def address(self) -> Address:
        return Address(self.channel, self.account, self.chat, self.thread, self.person)

    @property
    def is_unread(self) -> bool:
        return self.last_news > self.last_read


@dataclass(kw_only=True)
class Session(Row):
    """One stretch of a conversation's talk, which /new ends. It has one record."""

    conversation_id: int
    number: int  # from 1, as /resume shows it
    started_at: float
    title: str = ""
    view: View = field(default_factory=View)
    link: AcpSession = field(default_factory=AcpSession)
    last_entry: int = 0
    base_id: int | None = None  # the session that it branched from, which holds its entries
    base_entry: int = 0  # up to this one
    preamble: str = ""  # its system prompt, kept so that a provider's cache holds
    audience: str = ""  # whom that was made for
    outside: bool = True  # it may hold text from outside, such as a tool's result, and so a stranger's orders
    noted: int = 0  # the entries up to this one are not gone through for notes again
    belongs_to: str = BUILTIN  # the one built-in agent that is ever shown it


@dataclass(kw_only=True)
class Person(Row):
    """One account that has written to us."""

    name: str
    role: Role | None = None  # as granted by a code; the settings' lists are never copied here
    vouched: Role | None = None  # as their channel last said
    same_as: int | None = None  # another account of theirs, with which notes and history are shared
    zone: str = ""


@dataclass(kw_only=True)
class Memory(Row):
    """A note, about a person or else a group."""

    person_id: int | None
    conversation_id: int | None
    text: str
    saved_at: float
    outside: bool = True  # the model may have written it after reading outside text
    belongs_to: str = BUILTIN  # the built-in agent that keeps it


@dataclass(kw_only=True)
class AllowRule(Row):
    """A rule that someone chose with "Always allow"."""

    person_id: int
    rule: Rule
    session_id: int | None = None  # set if it holds only in that session
    belongs_to: str = BUILTIN  # the built-in agent for which it holds


class ZoneSource(StrEnum):
    """Where a schedule's time zone comes from."""

    PERSON = auto()  # it is its maker's, and follows when they change theirs
    NAMED = auto()  # it was written with the time, and stays
    UNRECORDED = auto()  # an earlier release stored it


@dataclass(frozen=True)
class When:
    """When a schedule is due."""

    zone: str
    every_s: float = 0
    cron: str = ""  # with neither, it fires once
    after_delay: bool = False  # it was set as "in 20m", and so not for a time of day
    zone_source: ZoneSource = ZoneSource.UNRECORDED


@dataclass(frozen=True)
class LastRun:
    """What a schedule's next run needs to know of the earlier ones."""

    report: str = ""  # the last that was sent
    reported_at: float = 0
    outside: bool = False  # that was written after reading outside text
    check_digest: str = ""  # of the check's output, as of the last run that succeeded


@dataclass(kw_only=True)
class Schedule(Row):
    """A reminder or a task that is due at set times."""

    conversation_id: int
    person_id: int
    role: Role
    agent: str  # its name; empty for a reminder
    text: str
    when: When
    due_at: float
    link: AcpSession = field(default_factory=AcpSession)  # an ACP agent's folder, mode and model, as they were then
    paused: bool = False
    failures: int = 0  # in a row
    ended_at: float | None = None
    outside: bool = False  # the model made it in a session that held outside text, so its runs begin as such
    check: CommandLine | None = None  # a run needs no model if this prints nothing, or the same as before
    last: LastRun = LastRun()
    belongs_to: str = BUILTIN  # the built-in agent that can list and change it, and is told what it sent

    @property
    def is_reminder(self) -> bool:
        """Whether its text is sent as it is, with no agent."""
        return not self.agent


class JobKind(StrEnum):
    # The result of one of these is a message, which the parent's agent answers.
    COMMAND = auto()
    TASK = auto()  # a sub-agent's
    # The answer of one of these is posted as it is.
    SCHEDULED = auto()
    PUSHED = auto()  # by a webhook, or by `turnkeeper send --run`


@dataclass(kw_only=True)
class Job(Row):
    """Work that outlives whatever began it. It runs in a conversation of its own."""

    key: str  # so that what asks for it twice gets it once
    kind: JobKind
    state: JobState
    conversation_id: int  # its own
    parent_id: int  # the conversation that gets its result
    chat_id: int  # the conversation that has its people: the parent, unless that is a job's too
    person_id: int
    role: Role
    task: str  # what its agent is asked, or else its command
    started_at: float
    due_at: float  # when it should have started
    origin: str = ""  # what began it, as in "schedule 2"; empty if a turn or a chat command did
    schedule_id: int | None = None
    on_request: bool = False  # someone had its schedule run now, and is told even if it has nothing to report
    turn_id: int | None = None  # that began it
    session_id: int | None = None  # the chat's session, for as long as what was allowed there holds for it too
    depth: int = 1
    chain: int = 1  # its place in a row of jobs, each of which was started on the last one's result
    output: str = ""  # the end of its command's, so far
    digest: str = ""  # of all of that output, once the command has ended
    outcome: str = ""  # how it ended, as in "exited with status 2"
    result: str = ""  # its agent's answer
    ended_at: float | None = None
    belongs_to: str = BUILTIN  # the built-in agent that gets its result, and can read and stop it

    @property
    def posts_its_answer(self) -> bool:
        return self.kind in (JobKind.SCHEDULED, JobKind.PUSHED)

    @property
    def name(self) -> str:
        """What a chat calls it, as in "job 3" or "schedule 2"."""
        return self.origin or f"job {self.id}"

    @property
    def label(self) -> str:
        """Its name and what it is for, as in "job 3 (make test)"."""
        return f"{self.name} ({one_line(self.task, 60)})"


@dataclass(kw_only=True)
class PushId(Row):
    """An id under which something was pushed in. It outlives the post or the job, so that a repeat is still known."""

    key: str
    digest: str  # of what was pushed
    conversation_id: int  # the chat that it was for
    at: float
    message: int | None = None  # the number of its post there
    job_id: int | None = None  # or else its run


@dataclass(kw_only=True)
class Poller(Row):
    """A channel account, and whoever listens to it."""

    channel: str
    account: str
    owner: str
    epoch: int
    first_at: float  # nothing from before is ever answered
    heard_at: float  # nothing from before has been missed
    fault: str = ""


@dataclass(kw_only=True)
class Overheard(Row):
    """A post in a group that was not said to us."""

    key: str
    place: str
    name: str
    text: str
    at: float
    files: tuple[Attachment, ...] = ()
    sender: str = ""  # their id on the platform


@dataclass(kw_only=True)
class SetAside(Row):
    """An update that could not be translated or admitted."""

    channel: str
    account: str
    at: float
    cause: str
    data: bytes
    key: str = ""  # of its message, if that could be read
    sender: str = ""  # their id on the platform, if that could be read
    replay: bool = False  # an admin has asked for it to be tried again


@dataclass(kw_only=True)
class Pairing(Row):
    """A stranger's request to be let in."""

    code: str
    channel: str
    platform_id: str
    name: str
    conversation_id: int
    expires_at: float


class MessageKind(StrEnum):
    TEXT = auto()
    COMMAND = auto()
    EDIT = auto()
    RESULT = auto()  # of a job, for the agent to answer
    POST = auto()  # to be sent to the chat as it is, with no turn


@dataclass(kw_only=True)
class Message(Row):
    """Something that came into a conversation's inbox."""

    conversation_id: int = 0
    number: int = 0
    key: str
    kind: MessageKind
    platform_id: str
    reply_to: str = ""
    sender_id: int | None  # None for a stranger; of a result or a post, the person whom it is for
    sender_name: str  # of a result or a post, its origin, as in "schedule 2"
    role: Role | None
    content: Content
    sent_at: float
    stored_at: float = 0
    bundle: int = 0  # the number of its first part
    held_until: float = 0
    mode: Mode | None = None  # as it stood when the turn loop came to it, unless the message names one
    state: State = State.STORED
    turn_id: int | None = None
    entry: int | None = None  # its place in the record
    fetched: bool = False  # its attachments have been dealt with
    receipt: State | None = None
    settled_at: float | None = None
    schedule_id: int | None = None  # set if it is a schedule's post
    job_id: int | None = None  # set if it tells of that job's end
    unspoken: str | None = None  # its answer, for as long as that waits to be turned into speech

    @property
    def is_from_person(self) -> bool:
        return self.kind not in (MessageKind.RESULT, MessageKind.POST)

    @property
    def is_for_agent(self) -> bool:
        return self.kind in (MessageKind.TEXT, MessageKind.RESULT)

    @property
    def unfetched(self) -> bool:
        """Whether it has files or a thread that must be fetched before the agent sees it."""
        content = self.content
        return bool(content.attachments or content.files_of_others or content.joins_thread) and not self.fetched

    @property
    def untaken(self) -> bool:
        """Whether no agent has seen it yet, so that it can still be changed or withdrawn."""
        return self.entry is None and self.state in (State.STORED, State.WAITING, State.PARKED)


@dataclass(kw_only=True)
class Turn(Row):
    """The work of answering one or more messages."""

    conversation_id: int
    session_id: int
    initiator_id: int | None
    agent: TurnAgent
    opened_at: float
    phase: Phase = Phase.BETWEEN
    step: int = 0  # names the work under way; work with another number can commit nothing
    responses: int = 0
    restarts: int = 0
    resumes: int = 0  # since the last progress
    unbegun: tuple[str, ...] = ()  # call ids
    begun: tuple[str, ...] = ()
    progress_id: int | None = None  # the delivery that is its progress line
    ending: Ending | None = None
    ended_at: float | None = None
    approval_id: int | None = None  # of its next call
    failures: dict[str, int] = field(default_factory=dict)  # by a digest of the call and its error


@dataclass(kw_only=True)
class Spending(Row):
    """One person's share of one request to a model. It outlives the turn, the job and the session that it names."""

    at: float
    person_id: int | None  # None once they have been forgotten
    shared_by: int  # how many people the request was for, each of whom has a row
    session_id: int
    turn_id: int | None  # None for what was asked beside the turns, as a summary is
    job_id: int | None
    schedule_id: int | None
    model: str  # or an ACP agent's label
    server: str  # the address that was asked, which decides the price; empty if it is unknown
    read: int  # these four are the whole request's `Usage`
    cached: int
    written: int
    cache_written: int
    cost: float | None  # of this share, in US dollars; None until a price has been found


WITH_ANSWER = "with the answer"  # the topic of a notice that can wait for the answer, where that is one post


class DeliveryKind(StrEnum):
    ANSWER = auto()
    PROGRESS = auto()  # what the agent says on its way to the answer
    NOTICE = auto()
    FILE = auto()
    VOICE = auto()  # an answer that has gone as text, in speech
    PREVIEW = auto()
    REMOVAL = auto()  # of a preview that a new message replaced
    STATUS = auto()  # a turn's progress line
    UPDATE = auto()  # new text for an earlier delivery


@dataclass(kw_only=True)
class Delivery(Row):
    """One post, edit or deletion that goes to the chat through the outbox."""

    conversation_id: int
    turn_id: int | None
    kind: DeliveryKind
    chunk: Chunk
    queued_at: float
    topic: str | None = None  # of a notice that must not be said too often
    replaces_id: int | None = None
    state: DeliveryState = DeliveryState.PENDING
    platform_id: str | None = None
    attempts: int = 0
    repeats: int = 0
    due_at: float = 0
    done_at: float | None = None
    tried_at: float | None = None  # first
    delayed_at: float = 0  # when `due_at` was set
    message: int | None = None  # the number of the post that it is part of
    job_id: int | None = None  # set if a job sent it on its way


@dataclass(kw_only=True)
class Approval(Row):
    """An agent's question that has been put to a person."""

    conversation_id: int  # where it was put
    origin_id: int  # the conversation whose agent asks
    turn_id: int | None
    owner: str | None  # the node on which an ACP agent waits; the built-in one waits in the rows
    question: Question
    expires_at: float
    delivery_id: int = 0
    verdict: Verdict | None = None
    answer: str | None = None  # an option's id
    answered_by: int | None = None
    closed_at: float | None = None


@dataclass(kw_only=True)
class Event(Row):
    """One thing that happened in a conversation."""

    conversation_id: int
    number: int
    at: float
    kind: State | EventKind
    message: int | None  # its number
    turn_id: int | None
    detail: str
    delivery_id: int | None = None
    call_id: str | None = None  # of the tool call that it starts or ends


@dataclass(kw_only=True)
class Mark(Row):
    """Where an API client's history, or its idempotency key, stands in our rows."""

    key: str
    session_id: int
    entry: int
    message: int  # the conversation's last from a person by then; 0 if it has already gone further
    event: int  # the last that the client has been told of
    ambiguous: bool = False  # the history fits more than one conversation, so it leads to none


@dataclass(kw_only=True)
class OpenRequest(Row):
    """An API request whose client has not had its answer. The same request can come again and take it up."""

    digest: str  # of its history, its message and its system messages
    session_id: int
    message: int  # its number
    event: int  # the last before its reply
    node: str | None  # on which its client is waiting


@dataclass(kw_only=True)
class Browser(Row):
    """A browser that has signed in to the page, and the notifications that it gets."""

    key: str  # a digest of its cookie
    token_mark: str  # stands for the gateway's token when it signed in, since a new token signs everyone out
    signed_in_at: float
    signed_out: bool = False  # the row stays, so that the browser can be told to clear what it keeps
    push_key: str  # signs its notifications. Its push service takes none that another key has signed
    subscription: Subscription | None = None
    told: dict[int, int] = field(default_factory=dict)  # by an unread chat's id, the last news that it was sent
    due_at: float = 0  # nothing is sent before then, because a node is sending or the last try failed
    failures: int = 0  # in a row
    problem: str = ""  # why the last notification was not taken
