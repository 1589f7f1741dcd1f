"""What can be seen from outside the gateway. The checker judges this, and nothing else.

Texts carry tags. Q7 is a question, and A7 its answer. E7 marks an edit, R7 a reminder, T7 a scheduled task and D7 its
report. P7 is in a command and in its reply. [r7.2/3] is the second of the three parts of one response.
The tool call c7 has the argument X7 and the result S7, unless it saves the note N7.
"""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property

DELETION = "(a deletion)"  # as the text of a send


def tags(letter, text):
    return [int(number) for number in re.findall(rf"\b{letter}(\d+)\b", text)]


@dataclass
class Sent:
    """By a person."""

    chat: str
    person: str
    text: str
    at: float
    id: str
    kind: str = "message"  # or edit, deletion, overheard, stranger's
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


@dataclass
class Ask:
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
    def questions(self):
        return set(tags("Q", self.text)) if self.tools else set()


@dataclass
class Prompt:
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
    modes: dict = field(default_factory=dict)  # by chat, at the start
    members: dict = field(default_factory=dict)  # of each chat, with whether each is an admin
    sent: list = field(default_factory=list)
    posts: list = field(default_factory=list)  # in the order of the screen
    tries: list = field(default_factory=list)  # every send and edit as a post, whether or not it arrived
    receipts: list = field(default_factory=list)  # of (message id, state, time)
    prompted_at: float = math.inf  # when the people began to ask about what had no answer
    asks: list = field(default_factory=list)
    prompts: list = field(default_factory=list)
    agent_waits: list = field(default_factory=list)  # the spans in which an ACP agent was slow to start or to reply
    runs: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    errors: list = field(default_factory=list)  # tracebacks in the log
    unretrieved: list = field(default_factory=list)  # exceptions of tasks and futures that nobody looked at
    unsettled: list = field(default_factory=list)  # what was still going on, long after the last fault
