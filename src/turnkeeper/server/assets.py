"""Serves the page's files. Their addresses hold a digest of them all, so a browser may keep them for good."""

from functools import cache
from hashlib import sha256
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from turnkeeper.server.http import Problem

_FOLDER = Path(__file__).with_name("page")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FOR_A_CHAT = ("shared/", "sidebar/", "chat/")  # these modules are asked for at once, and not import by import


@cache
def files() -> dict[str, str]:
    """Returns each file's text, by its path within the page's folder."""
    found = sorted(file for file in _FOLDER.rglob("*") if file.suffix[1:] in _TYPES)
    return {file.relative_to(_FOLDER).as_posix(): file.read_text("utf-8") for file in found}


@cache
def _index_html() -> str:
    """Returns the page, with a link to each style sheet and to each module that a chat needs."""
    styles = [f'<link rel="stylesheet" href="/page/{name}">' for name in files() if name.startswith("styles/")]
    modules = [f'<link rel="modulepreload" href="/page/{name}">' for name in files() if name.startswith(_FOR_A_CHAT)]
    html = files()["index.html"].replace("<!--styles-->", "".join(styles)).replace("<!--modules-->", "".join(modules))
    version = sha256("".join(files().values()).encode()).hexdigest()[:12]
    return html.replace('"/page/', f'"/page/{version}/')


async def _index(_: Request) -> Response:
    return HTMLResponse(_index_html())


async def _file(request: Request) -> Response:
    if (name := request.path_params["name"]) not in files():
        raise Problem(404, "The page has no such file.")
    kept = {"cache-control": "private, max-age=31536000, immutable"}
    return Response(files()[name], headers=kept, media_type=_TYPES[name.rpartition(".")[2]])


ROUTES = [Route("/", _index), Route("/page/{version}/{name:path}", _file)]
