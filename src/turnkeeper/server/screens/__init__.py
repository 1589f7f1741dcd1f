"""The routes of the page's screens, from which the gateway is run. A change answers with what to say, as `said`."""

from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.screens import costs, extensions, jobs, notes, people, schedules


def routes(gateway: Gateway, web: Web) -> list[Route]:
    others = [route for screen in (jobs, notes, extensions, people, costs) for route in screen.routes(gateway)]
    return [*schedules.routes(gateway, web), *others]
