"""An agent's request for permission, and the ways to answer it."""

from dataclasses import dataclass
from enum import StrEnum, auto

from turnkeeper.core.rules import Rule

CHOICE = "choice"  # the kind of an option that answers a question, and neither allows nor refuses anything

_BARE = {"yes": True, "y": True, "no": False, "n": False}


@dataclass(frozen=True)
class Option:
    id: str
    name: str
    kind: str  # allow_once, allow_always, reject_once, reject_always or CHOICE


@dataclass(frozen=True)
class Question:
    title: str
    detail: str  # the exact command or change
    options: tuple[Option, ...]
    rule: Rule | None = None  # what "always" would allow, where it is we who remember that
    subject: str = ""  # what a rule must cover for the question not to be asked
    session_rule: Rule | None = None  # what "session" would allow, until the session is left
    group_rule: Rule | None = None  # what "group" would allow for good: a set of tools, of which this is one
    addresses: tuple[str, ...] = ()  # that the call would reach; it is not asked if none can carry data out
    recipient: str = ""  # the chat that the call would send to; it is not asked if only its own person reads that
    personal: bool = False  # it risks only the data of the person whose turn it is, so a guest may answer it too

    def once(self, *, allow: bool) -> Option | None:
        """Returns the option that a plain yes or no stands for. That is never "always"."""
        kind = "allow_once" if allow else "reject_once"
        return next((option for option in self.options if option.kind == kind), None)

    def number_of(self, words: str) -> int | None:
        """Returns the number, from 1, of the option whose name someone has typed."""
        return next((at for at, option in enumerate(self.options, 1) if _plain(option.name) == _plain(words)), None)


@dataclass(frozen=True)
class Inquiry:
    """A person's question about a request, with all that a model is shown to answer it."""

    request: str
    asked_for: tuple[str, ...]  # the messages of the turn that made the request
    earlier: tuple[str, ...]  # questions about it, each with its answer
    question: str


def plain_question(
    title: str, detail: str, rule: Rule | None = None, subject: str = "", session_rule: Rule | None = None
) -> Question:
    """Returns a question of the built-in agent's, with an option for each rule that it is given."""
    always = [Option("always", "Always allow", "allow_always")] if rule else []
    session = [Option("session", "Allow all for this session", "allow_always")] if session_rule else []
    options = (Option("once", "Allow once", "allow_once"), *always, Option("deny", "Deny", "reject_once"), *session)
    if rule or session_rule:
        detail += "\n"
    if rule:
        detail += f"\nAlways allow covers: {rule}"
    if session_rule:
        detail += f"\nAllow all for this session covers: {session_rule}"
    return Question(title, detail, options, rule, subject, session_rule)


class Verdict(StrEnum):
    """How a request was closed."""

    ANSWERED = auto()
    EXPIRED = auto()
    WITHDRAWN = auto()


def bare_answer(text: str) -> bool | None:
    """Returns True for a plain yes, False for a plain no, and None for any other text."""
    return _BARE.get(_plain(text))


def _plain(text: str) -> str:
    return text.strip().rstrip(".!").lower()
