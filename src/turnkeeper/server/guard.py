"""Decides who may ask. The Host, the Origin and the token are checked here, for every route."""

import hmac
import ipaddress
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnkeeper.core.sign_in import RETURN_PATH
from turnkeeper.server import assets
from turnkeeper.server.hooks.routes import PREFIX as HOOKS_PREFIX
from turnkeeper.server.http import BODY_BYTES, Problem, at_once, refusal

COOKIE_S = 90 * 86400

Redeem = Callable[[str], Awaitable[bool]]  # uses up a link's code, and returns whether it was good

_OPEN = {"/healthz", "/readyz", "/signin", "/signin.css"}
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, token: str, hosts: Collection[str], hooks: Collection[str] = ()) -> None:
        self.allow(hosts, hooks)
        self._token = token
        # Cookies ignore the port, so each gateway on a machine needs a name of its own.
        proof = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()
        self._cookie = f"turnkeeper_{proof[:8]}"
        self._proof = proof[8:]

    def allow(self, hosts: Collection[str], hooks: Collection[str]) -> None:
        """Takes the host names that are ours. `hooks` are paths that need no token, since they check a secret."""
        self._hosts = {"localhost", *(host.lower().partition(":")[0] for host in hosts)}
        self._open = {*_OPEN, *hooks}

    def routes(self, redeem: Redeem) -> list[Route]:
        return [
            Route("/signin", partial(self._sign_in, redeem), methods=["GET", "POST"], max_body_size=4096),
            Route("/signin.css", at_once(lambda _: Response(assets.files()["signin.css"], media_type="text/css"))),
        ]

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    headers = MutableHeaders(scope=message)
                    for name, value in _HEADERS.items():
                        headers.setdefault(name, value)
                await send(message)

            respond = self._refusal_of(Request(scope)) or app
            await respond(scope, receive, with_headers)

        return guarded

    def _refusal_of(self, request: Request) -> Response | None:
        """Returns the response that turns the request away, or None if it may pass."""
        headers = request.headers
        path = request.scope["path"]
        if path.startswith(HOOKS_PREFIX):
            # A hook checks a secret of its own, and no cookie. So a proxy's Host need not be allowed for all routes.
            return None
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return refusal(Problem(403, "That Host is not allowed. Add its name to TURNKEEPER_ALLOWED_HOSTS.", "Host"))
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(Problem(403, "A page from another Origin cannot use this server.", "Origin"))
        if path not in self._open and not path.startswith(RETURN_PATH) and not self._is_signed_in(request):
            fault = Problem(401, "Send the gateway's token as Authorization: Bearer.", code="invalid_api_key")
            response = _form(401) if path == "/" else refusal(fault)
            response.headers["www-authenticate"] = "Bearer"
            return response
        if int(headers.get("content-length", 0)) > BODY_BYTES:
            return refusal(Problem(413, f"The body is over {BODY_BYTES >> 20} MB."))
        return None

    def _is_ours(self, host: str) -> bool:
        """Returns whether that Host is allowed. Any IP address is, since someone else's DNS can only rebind a name."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and _same(bearer, self._token)
        return has_token or _same(request.cookies.get(self._cookie, ""), self._proof)

    async def _sign_in(self, redeem: Redeem, request: Request) -> Response:
        fields = parse_qs((await request.body() or request.scope["query_string"]).decode("latin-1"))
        if "token" in fields:
            if not _same(fields["token"][0], self._token):
                return _form(401, "That is not this gateway's token.")
        elif "code" not in fields or request.method == "HEAD":  # a program that only checks a link must not use it up
            return _form(200)
        elif not (await redeem(fields["code"][0]) or self._is_signed_in(request)):
            return _form(401, "That link has been used, or is too old.")
        response = RedirectResponse("/", 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(self._cookie, self._proof, COOKIE_S, httponly=True, samesite="lax", secure=secure)
        return response


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.strip().encode(), secret.encode())


def _form(status: int, complaint: str = "") -> Response:
    alert = f'<p role="alert">{complaint}</p>' if complaint else ""
    return HTMLResponse(assets.files()["signin.html"].replace("<!--wrong-->", alert), status)
