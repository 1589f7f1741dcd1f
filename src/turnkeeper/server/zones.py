"""The browser's time zone, which the page names in a header of each request, and the zone that the person chose."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core.text import zone
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import Json


def of_browser(request: Request) -> str:
    """Returns the zone's name, or nothing. A browser's zone that is not known here is no reason to refuse a message."""
    name = request.headers.get("time-zone", "")[:64]
    try:
        return zone(name).key if name else ""
    except ValueError:
        return ""


async def of_person(request: Request, gateway: Gateway, web: Web) -> str:
    """Returns the zone in which a time typed on the page is read: the one set with /timezone, or else the browser's."""
    return await gateway.chosen_zone(web.name, web.user_id) or of_browser(request)


def route(gateway: Gateway, web: Web) -> Route:
    async def chosen(_: Request) -> Response:
        return Json({"chosen": await gateway.chosen_zone(web.name, web.user_id)})

    return Route("/ui/zone", chosen)
