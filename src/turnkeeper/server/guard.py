"""Decides who may ask. The Host, the Origin, and the token or the cookie are checked here, for every route."""

import asyncio
import ipaddress
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnkeeper.core.errors import StoreError
from turnkeeper.core.sign_in import RETURN_PATH
from turnkeeper.engine.gateway import Browsers, Standing
from turnkeeper.server import assets
from turnkeeper.server.browsers import signing
from turnkeeper.server.browsers.cookies import Cookies
from turnkeeper.server.hooks.routes import PREFIX as HOOKS_PREFIX
from turnkeeper.server.http import BODY_BYTES, STORE_AWAY, Problem, refusal

RECHECK_S = 1  # how often a stream's browser is looked up again

_OPEN = {"/healthz", "/readyz", "/signin"}
_OPEN_FOLDERS = (RETURN_PATH, assets.PUBLIC)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; manifest-src 'self'; worker-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, token: str, hosts: Collection[str], hooks: Collection[str] = ()) -> None:
        self.token = token
        self._cookies = Cookies(token)
        self.allow(hosts, hooks)

    def allow(self, hosts: Collection[str], hooks: Collection[str]) -> None:
        """Takes the host names that are ours. `hooks` are paths that need no token, since they check a secret."""
        self._hosts = {"localhost", *(host.lower().partition(":")[0] for host in hosts)}
        self._open = {*_OPEN, *hooks}

    def around(self, app: ASGIApp, browsers: Browsers | None = None) -> ASGIApp:
        """Returns the app behind the checks. Without `browsers`, as while the store is away, no cookie passes."""

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    headers = MutableHeaders(scope=message)
                    for name, value in _HEADERS.items():
                        headers.setdefault(name, value)
                await send(message)

            respond = await self._choose(Request(scope), app, browsers)
            await respond(scope, receive, with_headers)

        return guarded

    async def _choose(self, request: Request, app: ASGIApp, browsers: Browsers | None) -> ASGIApp:
        """Returns what answers the request: the app, or a response that turns it away."""
        headers = request.headers
        path = request.scope["path"]
        if path.startswith(HOOKS_PREFIX):
            # A hook checks a secret of its own, and no cookie. So a proxy's Host need not be allowed for all routes.
            return app
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return refusal(Problem(403, "That Host is not allowed. Add its name to TURNKEEPER_ALLOWED_HOSTS.", "Host"))
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(Problem(403, "A page from another Origin cannot use this server.", "Origin"))
        if int(headers.get("content-length", 0)) > BODY_BYTES:
            app = refusal(Problem(413, f"The body is over {BODY_BYTES >> 20} MB."))
        if path in self._open or path.startswith(_OPEN_FOLDERS) or self._has_token(request):
            return app
        return await self._choose_by_cookie(request, app, browsers)

    async def _choose_by_cookie(self, request: Request, app: ASGIApp, browsers: Browsers | None) -> ASGIApp:
        """The store is asked for each request, so that a sign-out holds at once on every node."""
        standing = Standing.UNKNOWN
        if secret := self._cookies.secret_in(request):
            if browsers is None:
                return refusal(STORE_AWAY)  # a 401 would send the page to the form
            key = self._cookies.key_of(secret)
            try:
                standing = await browsers.standing(key)
            except StoreError:
                return refusal(STORE_AWAY)
            if standing is Standing.SIGNED_IN:
                return partial(_while_signed_in, app, browsers, key)
        fault = Problem(401, "Send the gateway's token as Authorization: Bearer.", code="invalid_api_key")
        response: Response = signing.form(401, standing) if request.scope["path"] == "/" else refusal(fault)
        response.headers["www-authenticate"] = "Bearer"
        return response

    def _is_ours(self, host: str) -> bool:
        """Returns whether that Host is allowed. Any IP address is, since someone else's DNS can only rebind a name."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _has_token(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and signing.is_same(bearer, self.token)


async def _while_signed_in(
    app: ASGIApp, browsers: Browsers, key: str, scope: Scope, receive: Receive, send: Send
) -> None:
    """Runs the app for a browser. If the response is a stream, it is ended once that browser is signed out."""
    watcher: asyncio.Task[None] | None = None

    async def watch() -> None:
        with suppress(StoreError):  # the stream meets that too, and ends by itself
            await asyncio.sleep(RECHECK_S)
            while await browsers.standing(key) is Standing.SIGNED_IN:
                await asyncio.sleep(RECHECK_S)
            allowed.reschedule(0)

    async def send_and_watch(message: Message) -> None:
        nonlocal watcher
        if message["type"] == "http.response.start" and "content-length" not in MutableHeaders(scope=message):
            watcher = asyncio.create_task(watch())
        await send(message)

    try:
        async with asyncio.timeout(None) as allowed:
            await app(scope, receive, send_and_watch)
    except TimeoutError:
        if not allowed.expired():
            raise
        await send({"type": "http.response.body"})
    finally:
        if watcher:
            watcher.cancel()
