"""Serves the routes behind the page's guided set-up and its list of all settings."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.app import platforms
from turnkeeper.app.reloading import LiveSettings, Outcome
from turnkeeper.app.setup import bots, providers, saving
from turnkeeper.config.refusal import Refused
from turnkeeper.config.settings import home
from turnkeeper.core.errors import SetupError
from turnkeeper.server.http import Json, Problem, body

T = TypeVar("T")

ANSWER_CHARS = 8000


class _Server(BaseModel):
    provider: str
    key: str | None = Field(None, max_length=ANSWER_CHARS)
    url: str | None = Field(None, max_length=ANSWER_CHARS)


class _Model(_Server):
    name: str = Field(max_length=ANSWER_CHARS)


class _Bot(BaseModel):
    platform: Literal[platforms.NAMES]  # type: ignore[valid-type]
    tokens: dict[str, Annotated[str, Field(max_length=ANSWER_CHARS)]]


class _Changes(BaseModel):
    changes: dict[str, str | None]  # None unsets its name


def routes(live: LiveSettings, admin_code: Callable[[], Awaitable[str | None]]) -> list[Route]:
    async def show(_: Request) -> Response:
        settings = live.current
        guides = [
            {
                "name": name,
                "label": guide.label,
                "steps": guide.steps,
                "fields": guide.fields,
                "secrets": list(filter(bots.is_secret, guide.fields)),
                "paste": guide.paste,
                "set": name in platforms.configured(settings),
            }
            for name, guide in bots.GUIDES.items()
        ]
        return Json(
            {
                "providers": providers.offers(settings),
                "model": settings.turnkeeper_model,
                "file": str(saving.file()),
                "platforms": guides,
                "code": await admin_code(),
            }
        )

    async def list_models(request: Request) -> Response:
        given = await body(request, _Server)
        with _refusals():
            listing = providers.names(given.provider, given.key or "", given.url or "")
            return Json({"models": await _unless_cancelled(request, listing)})

    async def choose_model(request: Request) -> Response:
        given = await body(request, _Model)
        with _refusals():
            choosing = providers.choose(given.provider, given.key or "", given.url or "", given.name)
            model, reply = await _unless_cancelled(request, choosing)
        await put_in_force()
        return Json({"model": model, "reply": reply})

    async def choose_bot(request: Request) -> Response:
        given = await body(request, _Bot)
        with _refusals():
            findings = await _unless_cancelled(request, bots.choose(bots.GUIDES[given.platform], given.tokens))
        await put_in_force()
        return Json(findings)

    async def show_all(_: Request) -> Response:
        try:
            groups, fault = await asyncio.to_thread(_groups), live.fault
        except SetupError as error:
            groups, fault = [], live.current.mask(str(error))
        return Json({"groups": groups, "fault": fault, "need_restart": live.need_restart, "home": str(home())})

    async def change(request: Request) -> Response:
        given = await body(request, _Changes)
        with _refusals():
            files = await asyncio.to_thread(_change, given.changes)
        return Json({"files": files, "need_restart": (await put_in_force()).need_restart})

    async def put_in_force() -> Outcome:
        outcome = await live.reload()
        if outcome.fault:
            raise Problem(409, f"That is saved, but the gateway keeps its earlier settings. {outcome.fault}")
        return outcome

    return [
        Route("/ui/setup", show),
        Route("/ui/setup/models", list_models, methods=["POST"]),
        Route("/ui/setup/model", choose_model, methods=["POST"]),
        Route("/ui/setup/bot", choose_bot, methods=["POST"]),
        Route("/ui/settings", show_all),
        Route("/ui/settings", change, methods=["POST"]),
    ]


def _groups() -> list[dict[str, Any]]:
    from turnkeeper.app.setup import screen  # it loads tomlkit, which most gateways never need

    return screen.groups()


def _change(changes: dict[str, str | None]) -> tuple[str, ...]:
    from turnkeeper.app.setup import editing

    return editing.change(changes).files


async def _unless_cancelled(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Stops the work when the page gives its request up, so that a late answer saves nothing. The body must be read."""
    working = asyncio.create_task(work)
    leaving = asyncio.ensure_future(request.receive())  # all that can follow the body is the client's leaving
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        leaving.cancel()
        await asyncio.wait([working])
    if working.cancelled():
        raise ClientDisconnect
    return working.result()


@contextmanager
def _refusals() -> Iterator[None]:
    """Turns a refusal into a 400 that names the answer which is to blame."""
    try:
        yield
    except SetupError as error:
        raise Problem(400, str(error), error.field if isinstance(error, Refused) else None) from None
