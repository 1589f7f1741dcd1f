"""What can be seen from outside the gateway. The checker judges this, and nothing else.

Texts carry tags. Q7 is a question, and A7 its answer. E7 marks an edit, R7 a reminder, T7 a scheduled task and D7 its
report. P7 is in a command and in its reply. [r7.2/3] is the second of the three parts of one response.
The tool call c7 has the argument X7 and the result S7, unless it saves the note N7.
J7 is a command or a sub-agent's task, Y7 is what that prints or answers, and K7 is what its parent then tells the chat.
C7 is the check of T7. A program pushes in the text U7, or a task T7.
"""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property

DELETION = "(a deletion)"  # as the text of a send
# The gateway's note of a job's end, with the number that it gave the job and the number of our tag.
RESULT = re.compile(r"\bJob (\d+) has ended.*\n(?:> )?The (?:task|command): .*?\bJ(\d+)\b")


def tags(letter, text):
    return [int(number) for number in re.findall(rf"\b{letter}(\d+)\b", text)]


@dataclass
class Sent:
    """By a person, or pushed in by a program."""

    chat: str
    person: str
    text: str
    at: float
    id: str
    kind: str = "message"  # or edit, deletion, overheard, stranger's, push
    admin: bool = True
    part: bool = False  # more may follow, as in an album
    reply_to: str = ""
    key: str = ""  # of its update
    acknowledged_at: float | None = None


@dataclass
class Post:
    """By the bot, as it reads now."""

    chat: str
    text: str
    at: float  # of its last change
    partial: bool = False
    repeat: bool = False  # labelled as a possible one
    first_at: float = 0
    id: str = ""


class _Request:
    """What a request to a model and a prompt to an agent share. `said` is what stands on the person's side."""

    is_stale = False  # its node has woken from a stall, and does not know yet that its work has passed on

    @cached_property
    def task(self):
        """The tag of the job that it is for, such as J7 or T7. It is empty for a chat's own turn."""
        found = re.search(r"^[JT]\d+\b", self.said, re.MULTILINE)
        return found[0] if found else ""

    @cached_property
    def results(self):
        """The jobs whose results it holds."""
        return [int(number) for _, number in RESULT.findall(self.said)]

    @property
    def ends_with_a_remark(self):
        """Whether the model spoke, saved a note and then had nothing to add. Those words are taken for its answer."""
        return self.failure == "empty answer" and "Saved as note" in self.text


@dataclass(eq=False)
class Ask(_Request):
    """A request to a model."""

    model: str
    messages: list  # of (role, text, ids of the calls made or answered)
    at: float
    tools: bool = True  # a summary's has none
    until: float | None = None  # when it ended, or was given up
    spoke_at: float | None = None  # its first text
    reply: str | None = None  # if it was given in full
    failure: str = ""
    wait: float = 0  # that the failure asked for
    calls: list = field(default_factory=list)  # the ids of those in its reply
    open: list = field(default_factory=list)  # the tags of what it is to answer, such as ("Q", 7)
    unspoken: str = ""  # the rest of what the model reads: the system prompt, and the arguments of earlier calls

    @cached_property
    def text(self):
        return "\n".join(text for _, text, _ in self.messages)

    @cached_property
    def said(self):
        """Without a summary, which is nobody's words."""
        said = "\n".join(text for role, text, _ in self.messages if role == "user") if self.tools else ""
        return re.sub(r"(?m)^So far: .*", "", said)

    @cached_property
    def questions(self):
        return set(tags("Q", self.text)) if self.tools else set()


@dataclass(eq=False)
class Prompt(_Request):
    """To an ACP agent."""

    text: str
    at: float
    cold_from: float | None  # when that process began, if this is its first
    steerable_at: float | None
    until: float | None = None
    reply: str | None = None
    acted_at: float | None = None  # its first tool call
    failure: str = ""
    wait: float = 0
    open: list = field(default_factory=list)
    unspoken: str = ""

    @cached_property
    def said(self):
        """Without the account of what the agent has missed."""
        return self.text.rpartition("[Gateway: end of that.]")[2]

    @cached_property
    def questions(self):
        return set(tags("Q", self.text))


@dataclass
class Run:
    """Of a tool."""

    call: str
    at: float
    guarded: bool = False  # it needs an approval
    finished: bool = False
    until: float | None = None


@dataclass
class Job:
    """That was asked for. It may have been refused, and a command may have ended in the foreground."""

    number: int  # of its tag, and not the one that the gateway gives it
    at: float
    by: Sent | Ask | None = None
    call: str = ""
    let_go_at: float = math.inf  # when the shell tool returned, and left the command running


@dataclass
class Check:
    """One run of a schedule's check."""

    task: int
    run: Run
    output: str
    failed: bool


@dataclass
class Fault:
    kind: str
    at: float
    until: float
    chat: str = ""  # empty if it struck a node
    text: str = ""  # of the send that it struck
    about: tuple = ()  # the keys of the updates that it struck


@dataclass
class History:
    soon_s: float = 0.3  # the longest that a few commits take
    sweep_s: float = 1  # the longest until a node sees what another process has stored
    modes: dict = field(default_factory=dict)  # by chat, at the start
    members: dict = field(default_factory=dict)  # of each chat, with whether each is an admin
    sent: list = field(default_factory=list)
    posts: list = field(default_factory=list)  # in the order of the screen
    tries: list = field(default_factory=list)  # every send and edit as a post, whether or not it arrived
    arrivals: list = field(default_factory=list)  # of (process, chat, time), for each send, edit and deletion
    receipts: list = field(default_factory=list)  # of (message id, state, time)
    prompted_at: float = math.inf  # when the people began to ask about what had no answer
    asks: list = field(default_factory=list)
    prompts: list = field(default_factory=list)
    agent_waits: list = field(default_factory=list)  # the spans in which an ACP agent was slow to start or to reply
    runs: list = field(default_factory=list)
    jobs: dict = field(default_factory=dict)  # by number
    checks: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    errors: list = field(default_factory=list)  # tracebacks in the log
    unretrieved: list = field(default_factory=list)  # exceptions of tasks and futures that nobody looked at
    unsettled: list = field(default_factory=list)  # what was still going on, long after the last fault

    def add_job(self, at, by=None, call=""):
        job = Job(len(self.jobs) + 1, at, by, call)
        return self.jobs.setdefault(job.number, job)
