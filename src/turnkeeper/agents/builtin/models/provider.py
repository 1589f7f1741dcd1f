"""What the agent asks of a model server, whichever API it speaks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from turnkeeper.core.ability import Ability
from turnkeeper.core.agent import Effort
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Response, Result, Usage

Json = dict[str, Any]

RESPONSE_CHARS = 1_000_000  # a model that never stops is cut off here

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_EFFORTS = ("reasoning_effort", "reasoning", "thinking")


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: str  # in base64


@dataclass(frozen=True)
class Shown:
    """A message on the person's side that has pictures."""

    text: str
    pictures: tuple[Picture, ...]


@dataclass(frozen=True)
class Exchange:
    """A response with the results of its calls, in the calls' order."""

    response: Response
    results: tuple[Result, ...]


@dataclass(frozen=True)
class Request:
    name: str  # the model's, at its endpoint
    system: str
    messages: Sequence[str | Shown | Exchange]  # well-formed, as stored text is; a string is on the person's side
    tools: Sequence[Json] = ()  # each with name, description and parameters
    max_tokens: int | None = None
    cache: bool = True  # writing a cache costs extra, which is wasted if no request will follow
    effort: Effort | None = None  # None leaves it to the endpoint's options, or to the model

    def options_from(self, endpoint: Endpoint) -> Json:
        """Returns the endpoint's options, without those that this request decides itself."""
        overridden: list[str] = []
        if self.effort:
            overridden += _EFFORTS
        if self.max_tokens:
            overridden += (*_OUTPUT_LIMITS, "thinking")  # whose budget would no longer fit
        return {name: value for name, value in endpoint.options.items() if name not in overridden}


class Provider(Protocol):
    async def complete(
        self, request: Request, on_text: Callable[[str], None], on_begin: Callable[[], None] = lambda: None
    ) -> Response:
        """Makes one request. Raises `Failed`. `on_begin` is called when the server begins its stream."""

    async def load(self, name: str) -> int | None:
        """Gets ready for that model, and returns its context window in tokens if that is known. Raises `Failed`."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Source:
    """A page that a provider's search has found."""

    url: str
    title: str


@dataclass(frozen=True)
class Findings:
    """What came of asking a model to search the web."""

    text: str  # the model's own words, in which it may have made up any address
    sources: tuple[Source, ...]  # as the search gave them, with those that the text cites first
    usage: Usage
    fault: str = ""  # why no search was made, if none was
    searches: int = 0  # that the provider charges a fee for


@runtime_checkable
class CanSearch(Ability, Protocol):
    async def search(
        self, name: str, query: str, on_text: Callable[[str], None], on_begin: Callable[[], None]
    ) -> Findings:
        """Makes one request in which that model has the provider's web search, and no other tool. Raises `Failed`."""


class SignIns(Protocol):
    """Where a provider's tokens are kept, for all nodes."""

    claim_s: float  # how long a claim lasts

    async def read(self, provider: str) -> dict[str, str] | None: ...

    async def write(self, provider: str, tokens: dict[str, str]) -> None:
        """Stores the tokens, and ends any claim on them."""

    async def claim(self, provider: str) -> bool:
        """Takes the sole right to refresh the tokens for a short while. False means that another node has it."""


def disconnected(error: BaseException) -> Failed:
    while error.__cause__:
        error = error.__cause__
    return Failed(Failure(Kind.TRANSIENT, f"the connection failed: {str(error) or type(error).__name__}"))


def cut_off() -> Failed:
    return Failed(Failure(Kind.TRANSIENT, "the stream ended before the answer did"))


def filtered() -> Failed:
    return Failed(Failure(Kind.CONTENT_FILTER, "the answer was blocked"))


@contextmanager
def reading() -> Iterator[None]:
    """Turns the errors of handling an event, which a server may have given any shape, into a failure."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Failed(Failure(Kind.TRANSIENT, f"the stream was malformed: {error!r}")) from error
