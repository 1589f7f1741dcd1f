"""The routes that sign a browser in and out."""

import hmac
import re
from urllib.parse import parse_qs, unquote

from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from turnkeeper.engine.gateway import Gateway, Standing
from turnkeeper.server import assets
from turnkeeper.server.browsers.cookies import Cookies
from turnkeeper.server.http import Json, Problem, body

_IN_A_LINK = re.compile(r"/signin\?(code|token)=([^\s&#]+)")


class _SignOut(BaseModel):
    model_config = ConfigDict(extra="forbid")

    everywhere: bool = False


class Signing:
    def __init__(self, gateway: Gateway, token: str) -> None:
        self._gateway = gateway
        self._browsers = gateway.browsers
        self._token = token
        self._cookies = Cookies(token)
        self.routes = [
            Route("/signin", self._sign_in, methods=["GET", "POST"], max_body_size=4096),
            Route("/ui/sign-out", self._sign_out, methods=["POST"]),
        ]

    async def _sign_in(self, request: Request) -> Response:
        kind, offered = self._offer((await request.body() or request.scope["query_string"]).decode("latin-1"))
        has_cookie = self._cookies.secret_in(request)
        standing = await self._browsers.standing(self._cookies.key_in(request)) if has_cookie else Standing.UNKNOWN
        if kind == "token":
            if not is_same(offered, self._token):
                return form(401, standing, "That is not this gateway's token, nor a link that signs in.")
        elif kind != "code" or request.method == "HEAD":  # a program that only checks a link must not use it up
            return form(200, standing)
        elif not await self._gateway.redeem_link(offered):
            if standing is Standing.SIGNED_IN:  # it has opened its link again, which must not prolong its time
                return _to_the_page()
            return form(401, standing, "That link has been used, or is too old.")
        return await self._admit(request)

    def _offer(self, encoded_fields: str) -> tuple[str, str]:
        """Returns whether a "token" or a "code" is offered, and its value. The form's one field takes a link too."""
        fields = {name: values[0] for name, values in parse_qs(encoded_fields).items()}
        if "token" not in fields:
            return ("code", fields["code"]) if "code" in fields else ("", "")
        if not is_same(fields["token"], self._token) and (link := _IN_A_LINK.search(fields["token"])):
            return link[1], unquote(link[2])
        return "token", fields["token"]

    async def _admit(self, request: Request) -> Response:
        """Signs the browser in. One that is signed in already keeps its cookie, and so its notifications."""
        secret = self._cookies.secret_in(request)
        if not (secret and await self._browsers.renew(self._cookies.key_of(secret))):
            secret = self._cookies.new_secret()
            await self._browsers.sign_in(self._cookies.key_of(secret), self._cookies.token_mark)
        response = _to_the_page()
        self._cookies.give(request, response, secret, self._browsers.life_s)
        return response

    async def _sign_out(self, request: Request) -> Response:
        """The dead cookie stays in the browser. By it, the form knows that it must clear what the page has kept."""
        if (await body(request, _SignOut)).everywhere:
            await self._browsers.sign_out_all()
        elif self._cookies.secret_in(request):
            await self._browsers.sign_out(self._cookies.key_in(request))
        else:
            raise Problem(400, "everywhere: this request is from no browser, so it can only sign out all", "everywhere")
        return Json({})


def is_same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.strip().encode(), secret.encode())


def form(status: int, standing: Standing, complaint: str = "") -> Response:
    """Returns the form that signs in. `complaint` is our own text, and is not escaped."""
    html = assets.files()["signin.html"].decode()
    if complaint:
        html = html.replace("<!--wrong-->", f'<p role="alert">{complaint}</p>')
    if standing is Standing.SIGNED_OUT:
        html = html.replace("<!--signed out-->", '<p id="signed-out" role="status">This browser is signed out.</p>')
    return HTMLResponse(html, status)


def _to_the_page() -> Response:
    """A place in the page is a fragment, which the browser carries over. So no request can say where this leads."""
    return RedirectResponse("/", 303)
