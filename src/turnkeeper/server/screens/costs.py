"""Gives the cost by day and by model."""

from typing import Literal

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.engine.gateway import Gateway
from turnkeeper.server import zones
from turnkeeper.server.http import Json, query
from turnkeeper.server.screens.shapes import Shape


class _Span(Shape):
    days: Literal["7", "30", "90"] = "30"


def routes(gateway: Gateway) -> list[Route]:
    async def by_day(request: Request) -> Response:
        span = query(request, _Span)
        return Json(await gateway.costs.by_day(int(span.days), zones.of_browser(request)))

    return [Route("/ui/costs", by_day)]
