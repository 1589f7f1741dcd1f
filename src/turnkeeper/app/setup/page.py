"""Serves the routes behind the page's guided first run."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.app import platforms
from turnkeeper.app.reloading import LiveSettings
from turnkeeper.app.setup import bots, providers, saving
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError
from turnkeeper.server.http import Json, Problem, body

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


def routes(live: LiveSettings, admin_code: Callable[[], Awaitable[str | None]]) -> list[Route]:
    async def show(_: Request) -> Response:
        settings = live.current
        guides = [
            {
                "name": name,
                "label": guide.label,
                "steps": guide.steps,
                "fields": guide.fields,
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
            return Json({"models": await providers.names(given.provider, given.key or "", given.url or "")})

    async def choose_model(request: Request) -> Response:
        given = await body(request, _Model)
        with _refusals():
            model, reply = await providers.choose(given.provider, given.key or "", given.url or "", given.name)
        await live.reload()
        return Json({"model": model, "reply": reply})

    async def choose_bot(request: Request) -> Response:
        given = await body(request, _Bot)
        with _refusals():
            findings = await bots.choose(bots.GUIDES[given.platform], given.tokens)
        await live.reload()
        return Json(findings)

    return [
        Route("/ui/setup", show),
        Route("/ui/setup/models", list_models, methods=["POST"]),
        Route("/ui/setup/model", choose_model, methods=["POST"]),
        Route("/ui/setup/bot", choose_bot, methods=["POST"]),
    ]


@contextmanager
def _refusals() -> Iterator[None]:
    """Turns a refusal into a 400 that names the answer which is to blame."""
    try:
        yield
    except SetupError as error:
        raise Problem(400, str(error), error.field if isinstance(error, Refused) else None) from None
