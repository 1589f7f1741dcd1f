"""Reads requests and refuses them, for every route. A refusal has the shape of OpenAI's errors."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from turnkeeper.core.text import as_json
from turnkeeper.plumbing.pools import FILE_MEMORY

M = TypeVar("M", bound=BaseModel)

BODY_BYTES = 30 * 2**20  # a message's files, in base64
SILENT_S = 30  # in the middle of a body, for whose memory others may be waiting
CLIENT_LEFT = 499  # the status of a response that nobody is there to read


class Problem(HTTPException):
    """Refuses a request. `param` names the value that was wrong, and `code` is for programs."""

    def __init__(self, status: int, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(status, message)
        self.param = param
        self.code = code


STORE_AWAY = Problem(
    503, "The store cannot be reached just now. Try again, with the same id or key.", code="store_away"
)


class Json(Response):
    """A JSON response whose content may hold dataclasses."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return as_json(content).encode()


def error_body(error: HTTPException) -> dict[str, Any]:
    kind = "server_error" if error.status_code >= 500 else "invalid_request_error"
    problem = error if isinstance(error, Problem) else Problem(error.status_code, error.detail)
    return {"error": {"message": problem.detail, "type": kind, "param": problem.param, "code": problem.code}}


def refusal(error: HTTPException) -> Response:
    # OpenAI's clients would repeat a 409 or a 5xx by themselves, and a turn has had its retries.
    return Json(error_body(error), error.status_code, {"x-should-retry": "false", **(error.headers or {})})


def at_once(answer: Callable[..., Response]) -> Callable[..., Awaitable[Response]]:
    """Makes a handler that runs on the event loop. Starlette would give a plain function to a thread."""

    async def handler(*arguments: Any) -> Response:
        return answer(*arguments)

    return handler


@asynccontextmanager
async def memory_for(request: Request) -> AsyncIterator[None]:
    """Waits until a body that may hold files can be taken into memory. The client is kept waiting meanwhile."""
    declared = request.headers.get("content-length", "")
    size = min(int(declared), BODY_BYTES) if declared.isdecimal() else BODY_BYTES
    async with FILE_MEMORY.hold(size, owner=request):
        yield


async def body(request: Request, shape: type[M]) -> M:
    """Reads the body as JSON of that shape, or refuses the request."""
    data = bytearray()
    try:
        async with asyncio.timeout(SILENT_S) as patience:
            async for piece in request.stream():
                data += piece
                patience.reschedule(asyncio.get_running_loop().time() + SILENT_S)
        return shape.model_validate_json(data)
    except TimeoutError:
        raise Problem(408, f"The body stopped arriving for {SILENT_S} s.") from None
    except ValidationError as error:
        raise _malformed(error) from None


def query(request: Request, shape: type[M], **more: str) -> M:
    """Reads the query's and the path's parameters as that shape, or refuses the request. `more` overrides them."""
    try:
        return shape.model_validate({**request.query_params, **request.path_params, **more})
    except ValidationError as error:
        raise _malformed(error) from None


def _malformed(error: ValidationError) -> Problem:
    fault = error.errors()[0]  # never its input, which may be a key
    field = ".".join(map(str, fault["loc"]))
    return Problem(400, f"{field or 'The body'}: {fault['msg'].removeprefix('Value error, ')}", field or None)
