"""Lists, shows and stops the jobs of every chat."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.engine.gateway import Gateway
from turnkeeper.server import zones
from turnkeeper.server.http import Json, query
from turnkeeper.server.native import Number
from turnkeeper.server.screens.shapes import Shape, number


class _Listing(Shape):
    limit: Number = 50


def routes(gateway: Gateway) -> list[Route]:
    async def listed(request: Request) -> Response:
        limit = query(request, _Listing).limit
        jobs = await gateway.jobs.latest(limit + 1)
        return Json({"jobs": jobs[:limit], "more": len(jobs) > limit})

    async def account(request: Request) -> Response:
        return Json(await gateway.jobs.account(number(request), zones.of_browser(request)))

    async def stop(request: Request) -> Response:
        job = number(request)
        return Json(
            {"said": f"Job {job} {'is being stopped' if await gateway.jobs.stop(job) else 'has ended already'}."}
        )

    return [
        Route("/ui/jobs", listed),
        Route("/ui/jobs/{id}", account),
        Route("/ui/jobs/{id}/stop", stop, methods=["POST"]),
    ]
