"""Serves the page's files. Their addresses hold a digest of them all, so a browser may keep them for good.

Those in `public/` are the exception. A browser asks for them before it has signed in or without its cookie, and an
installed page knows them by their addresses, which must therefore never change.
"""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from turnkeeper.server.http import Problem

PUBLIC = "/page/public/"

_FOLDER = Path(__file__).with_name("page")
_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
    "png": "image/png",
    "webmanifest": "application/manifest+json",
}
_FOR_A_CHAT = ("shared/", "sidebar/", "chat/")  # these modules are asked for at once, and not import by import


@cache
def files() -> dict[str, bytes]:
    """Returns each file's content, by its path within the page's folder."""
    found = sorted(file for file in _FOLDER.rglob("*") if file.suffix[1:] in _TYPES)
    return {file.relative_to(_FOLDER).as_posix(): file.read_bytes() for file in found}


@cache
def _index_html() -> str:
    """Returns the page, with a link to each style sheet and to each module that a chat needs."""
    styles = [f'<link rel="stylesheet" href="/page/{name}">' for name in files() if name.startswith("styles/")]
    modules = [f'<link rel="modulepreload" href="/page/{name}">' for name in files() if name.startswith(_FOR_A_CHAT)]
    html = files()["index.html"].decode()
    html = html.replace("<!--styles-->", "".join(styles)).replace("<!--modules-->", "".join(modules))
    version = sha256(b"".join(files().values())).hexdigest()[:12]
    return re.sub('"/page/(?!public/)', f'"/page/{version}/', html)


async def _index(_: Request) -> Response:
    return HTMLResponse(_index_html())


async def _file(request: Request) -> Response:
    return _response(request.path_params["name"], {"cache-control": "private, max-age=31536000, immutable"})


async def _public_file(request: Request) -> Response:
    # Without the second header, the service worker would serve only the folder that it is in.
    headers = {"cache-control": "no-cache", "service-worker-allowed": "/"}
    return _response(f"public/{request.path_params['name']}", headers)


def _response(name: str, headers: dict[str, str]) -> Response:
    if name not in files():
        raise Problem(404, "The page has no such file.")
    return Response(files()[name], headers=headers, media_type=_TYPES[name.rpartition(".")[2]])


ROUTES = [
    Route("/", _index),
    Route(PUBLIC + "{name:path}", _public_file),  # it takes all that needs no sign-in, so it must come first
    Route("/page/{version}/{name:path}", _file),
]
