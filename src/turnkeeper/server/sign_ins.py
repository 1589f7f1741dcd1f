"""Serves the address to which a browser returns from signing in to an MCP server."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from turnkeeper.core.sign_in import RETURN_PATH, SignInError

Finish = Callable[[str], Awaitable[str]]  # is given the address, and returns the name of the server


def route(finish: Finish) -> Route:
    """Returns the route. It needs no token, since the address must hold the secret state of a link that we made."""

    async def returned(request: Request) -> Response:
        try:
            server = await finish(f"{request.url.path}?{request.url.query}")
        except SignInError as error:
            return PlainTextResponse(str(error), 400)
        return PlainTextResponse(f"Turnkeeper is signed in to {server}. You can close this page.")

    return Route(f"{RETURN_PATH}{{issuer}}", returned)
