"""Serves the page's files. Their addresses hold a digest of them all, so a browser may keep them for good."""

from functools import cache
from hashlib import sha256
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from turnkeeper.server.http import Problem

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@cache
def files() -> dict[str, str]:
    found = sorted(Path(__file__).with_name("page").iterdir())
    return {file.name: file.read_text("utf-8") for file in found if file.suffix[1:] in _TYPES}


async def _index(_: Request) -> Response:
    version = sha256("".join(files().values()).encode()).hexdigest()[:12]
    return HTMLResponse(files()["index.html"].replace('"/page/', f'"/page/{version}/'))


async def _file(request: Request) -> Response:
    if (name := request.path_params["name"]) not in files():
        raise Problem(404, "The page has no such file.")
    kept = {"cache-control": "private, max-age=31536000, immutable"}
    return Response(files()[name], headers=kept, media_type=_TYPES[name.rpartition(".")[2]])


ROUTES = [Route("/", _index), Route("/page/{version}/{name}", _file)]
