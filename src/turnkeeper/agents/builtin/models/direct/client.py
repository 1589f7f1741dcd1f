"""Makes one request through pydantic-ai's direct model layer."""

import asyncio
import logging
import warnings
from collections.abc import Callable

from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.messages import (
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
    ToolCallPart,
    ToolCallPartDelta,
)
from pydantic_ai.models import Model, StreamedResponse

from turnkeeper.agents.builtin.models.direct import connect, messages, settings, web_search
from turnkeeper.agents.builtin.models.direct.errors import failure_of
from turnkeeper.agents.builtin.models.direct.transport import WATCH, Transport, Watch
from turnkeeper.agents.builtin.models.patience import Timeouts, patiently
from turnkeeper.agents.builtin.models.provider import RESPONSE_CHARS, Findings, Request, SignIns, cut_off, filtered
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Response

log = logging.getLogger(__name__)

# This is expected after a summary, and the warning's advice is for the library's users, not for ours.
warnings.filterwarnings("ignore", message=".*rejected a replayed thinking block")


class DirectClient:
    def __init__(
        self, endpoint: Endpoint, timeouts: Timeouts, now: Callable[[], float], sign_ins: SignIns | None
    ) -> None:
        self._endpoint = endpoint
        self._timeouts = timeouts
        self._now = now
        self._sign_ins = sign_ins
        self._transport = Transport(endpoint, connect.root_of(endpoint), now)
        self._model_named: connect.ModelNamed | None = None
        self._models: dict[str, Model] = {}
        self._loading = asyncio.Lock()

    async def load(self, name: str) -> int | None:
        if name not in self._models:  # a model that is there does not wait for another's loading
            async with self._loading:
                if name not in self._models:
                    # Importing an SDK takes a second or two, which other chats should not wait for.
                    self._models[name] = await asyncio.to_thread(self._build, name)
        return self._models[name].context_window

    async def close(self) -> None:
        await self._transport.aclose()

    async def complete(
        self, request: Request, on_text: Callable[[str], None], on_begin: Callable[[], None] = lambda: None
    ) -> Response:
        response, whole = await self._stream(request, on_text, on_begin)
        return messages.from_library(response, cut_short=not whole or response.finish_reason == "length")

    async def search(
        self, name: str, query: str, on_text: Callable[[str], None], on_begin: Callable[[], None]
    ) -> Findings:
        response, _ = await self._stream(web_search.request(name, query), on_text, on_begin, searching=True)
        return web_search.findings(response)

    async def _stream(
        self, request: Request, on_text: Callable[[str], None], on_begin: Callable[[], None], *, searching: bool = False
    ) -> tuple[ModelResponse, bool]:
        """Returns the response, with False if it was given up for its length."""
        await self.load(request.name)
        model = self._models[request.name]
        history = messages.to_library(request, model)
        chosen, options = settings.settings(request, self._endpoint)
        parameters = settings.parameters(request)
        if searching:
            chosen, parameters = web_search.with_sources(chosen), web_search.with_search(parameters, self._endpoint.api)
        async with patiently(self._timeouts) as patience:
            watch = Watch(patience, options)
            WATCH.set(watch)
            try:
                async with model_request_stream(
                    model, history, model_settings=chosen, model_request_parameters=parameters
                ) as stream:
                    if self._endpoint.api == "bedrock":  # whose bytes we do not see
                        watch.answered = True
                        patience.thinking()
                    on_begin()
                    whole = await _read(stream, watch, on_text)
            except Exception as error:
                if not isinstance(error, Failed | AgentRunError | UserError):
                    log.debug("The model's library raised an unusual error.", exc_info=True)
                raise Failed(failure_of(error, self._now(), answered=watch.answered)) from error
        response = stream.get()
        if whole:
            _check_ending(response, watch)
        return response, whole

    def _build(self, name: str) -> Model:
        try:
            self._model_named = self._model_named or self._connect()
            model = self._model_named(name)
        except UserError as error:
            raise Failed(Failure(Kind.SETUP, str(error))) from error
        model.profile  # noqa: B018  (the first look loads the table of known models)
        return model

    def _connect(self) -> connect.ModelNamed:
        access = connect.Access(self._endpoint, self._transport)
        if self._endpoint.api != "chatgpt":
            return connect.BUILDERS[self._endpoint.api](access)
        from turnkeeper.agents.builtin.models.direct import chatgpt

        assert self._sign_ins, "a sign-in needs the store"
        return chatgpt.connect(access, self._sign_ins)


async def _read(stream: StreamedResponse, watch: Watch, on_text: Callable[[str], None]) -> bool:
    """Reads the stream. Returns False if it was given up for its length."""
    size = 0
    async for event in stream:
        written, is_text = _written(event)
        if not written:
            continue
        watch.patience.wrote()
        watch.unused_bytes = 0
        if is_text:
            on_text(written)
        size += len(written)
        if size > RESPONSE_CHARS:
            return False
    return True


def _written(event: ModelResponseStreamEvent) -> tuple[str, bool]:
    """Returns what the event adds, and whether that is text for the person."""
    match event:
        case PartStartEvent(part=TextPart(content=text)) | PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text, True
        case PartStartEvent(part=ThinkingPart(content=thought)):
            return thought, False
        case PartDeltaEvent(delta=ThinkingPartDelta(content_delta=more)):
            return more or "", False
        case PartStartEvent(part=ToolCallPart(args=given)) | PartDeltaEvent(delta=ToolCallPartDelta(args_delta=given)):
            return str(given or ""), False
    return "", False


def _check_ending(response: ModelResponse, watch: Watch) -> None:
    """Raises `Failed` unless the provider said that the response is over, and that it stands."""
    reason = (response.provider_details or {}).get("finish_reason")
    if response.finish_reason == "content_filter":
        raise filtered()
    if response.finish_reason == "error":
        raise Failed(Failure(Kind.TRANSIENT, f"the response ended with {reason or 'an error'}"))
    if not (reason or watch.saw_done):  # the library takes a Chat Completions stream that just stops for whole
        raise cut_off()
