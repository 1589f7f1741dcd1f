"""Says why an agent could not take a step."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Kind(StrEnum):
    """The kind of a failure, which decides what `core.retry` does about it."""

    TRANSIENT = auto()
    RATE_LIMIT = auto()
    OVERFLOW = auto()
    QUOTA = auto()
    AUTH = auto()
    CONTENT_FILTER = auto()
    BAD_REQUEST = auto()
    EMPTY = auto()
    CUT_SHORT = auto()  # by the length limit, where only the whole is of use
    AGENT = auto()  # an ACP agent's process failed, and another may not
    SETUP = auto()  # only a person can mend it
    INTERNAL = auto()


PASSING = {Kind.TRANSIENT, Kind.RATE_LIMIT}
REFUSALS = {Kind.CONTENT_FILTER, Kind.BAD_REQUEST, Kind.EMPTY}  # the context itself may be the cause

_HEADLINES = {
    Kind.TRANSIENT: "is not responding",
    Kind.RATE_LIMIT: "is rate limited",
    Kind.OVERFLOW: "finds the request too long",
    Kind.QUOTA: "is out of quota",
    Kind.AUTH: "does not accept the key",
    Kind.CONTENT_FILTER: "refused the content",
    Kind.BAD_REQUEST: "refused the request",
    Kind.EMPTY: "gave an empty answer",
    Kind.CUT_SHORT: "reached its length limit",
    Kind.AGENT: "failed",
    Kind.SETUP: "cannot go on",
    Kind.INTERNAL: "could not be used",
}


@dataclass(frozen=True)
class Failure:
    kind: Kind
    cause: str = ""  # in the provider's words
    status: int = 0
    wait: float | None = None  # seconds until the provider says that it will pass
    fix: str = ""

    def describe(self, model: str) -> str:
        """Returns one clause for a person, which names the model and the cause."""
        cause = self.cause.removeprefix(f"{self.status}: ").removeprefix(f"{self.status} ")  # some repeat the status
        detail = ": ".join(str(part) for part in (self.status, cause) if part)
        return f"{model or 'The agent'} {_HEADLINES[self.kind]}" + (f" ({detail})" if detail else "")


class Failed(Exception):
    """What an agent raises when it cannot take its step."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure
