"""What the agent asks of a model server, whichever API it speaks."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Response, Result

Json = dict[str, Any]

CACHE_MARKER = {"cache_control": {"type": "ephemeral"}}
RESPONSE_CHARS = 1_000_000  # a model that never stops is cut off here


@dataclass(frozen=True)
class Endpoint:
    api: Literal["openai", "anthropic"]
    url: str
    key: str = field(repr=False)
    key_setting: str  # where the key is set, for the fix
    options: Mapping[str, Any] = field(default_factory=dict)  # added to every request
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: str  # in base64


@dataclass(frozen=True)
class Shown:
    """The person's side, with pictures."""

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
    messages: Sequence[str | Shown | Exchange]  # a string is on the person's side
    tools: Sequence[Json] = ()  # each with name, description and parameters
    max_tokens: int | None = None
    cache: bool = True  # writing a cache costs extra, which is wasted if no request will follow


class Provider(Protocol):
    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Response:
        """Raises `Failed`."""

    async def names(self) -> list[str]:
        """Of the models that the server offers. Raises `Failed`."""

    async def close(self) -> None: ...


@asynccontextmanager
async def patience(seconds: float) -> AsyncIterator[Callable[[], None]]:
    """Fails unless the callable is called that often. A proxy's keep-alives are not progress."""
    loop, begun = asyncio.get_running_loop(), False

    def progress() -> None:
        nonlocal begun
        begun = True
        timeout.reschedule(loop.time() + seconds)

    try:
        async with asyncio.timeout(seconds) as timeout:
            yield progress
    except TimeoutError as error:
        cause = f"the stream stalled for {seconds:g} s" if begun else f"no response within {seconds:g} s"
        raise Failed(Failure(Kind.TRANSIENT, cause)) from error


def disconnected(error: BaseException) -> Failed:
    while error.__cause__:
        error = error.__cause__
    return Failed(Failure(Kind.TRANSIENT, f"the connection failed: {error or type(error).__name__}"))


def cut_off() -> Failed:
    return Failed(Failure(Kind.TRANSIENT, "the stream ended before the answer did"))


@contextmanager
def reading() -> Iterator[None]:
    """Round the handling of one event, which a server may have given any shape."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Failed(Failure(Kind.TRANSIENT, f"the stream was malformed: {error!r}")) from error


def listed(body: Any) -> list[str]:
    """The names in either API's list of models. Together sends the bare list, and an empty Ollama sends null."""
    try:
        return [str(model["id"]) for model in (body if isinstance(body, list) else body["data"] or ())]
    except (LookupError, TypeError) as error:
        raise Failed(Failure(Kind.TRANSIENT, "its answer is not a list of models")) from error


def filtered() -> Failed:
    return Failed(Failure(Kind.CONTENT_FILTER, "the answer was blocked"))
