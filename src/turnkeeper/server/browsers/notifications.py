"""The routes by which a browser turns its notifications on and off, and the work that sends them."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.core.web_push import Notification, NotTaken, Subscription
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.browsers.cookies import Cookies
from turnkeeper.server.http import Json, Problem, body

ENDPOINT_CHARS = 2000

_TEST = Notification("", "Turnkeeper", "Notifications reach this browser.")


class _Keys(BaseModel):
    p256dh: str = Field(pattern=r"^[A-Za-z0-9_-]{87}=?$")
    auth: str = Field(pattern=r"^[A-Za-z0-9_-]{22}(==)?$")


class _Subscription(BaseModel):
    """A browser's own JSON for its subscription."""

    endpoint: str = Field(max_length=ENDPOINT_CHARS, pattern=r"^[!-~]+$")
    keys: _Keys


class Notifications:
    def __init__(self, gateway: Gateway, token: str) -> None:
        self._browsers = gateway.browsers
        self._cookies = Cookies(token)
        self.routes = [
            Route("/ui/browser", self._about),
            Route("/ui/browser/push-key", self._public_key),
            Route("/ui/browser/subscription", self._subscribe, methods=["PUT"]),
            Route("/ui/browser/subscription", self._unsubscribe, methods=["DELETE"]),
            Route("/ui/browser/test-notification", self._test, methods=["POST"]),
        ]

    async def _about(self, request: Request) -> Response:
        about = await self._browsers.about(self._cookies.key_in(request))
        endpoint = about.subscription.endpoint if about.subscription else None
        return Json({"endpoint": endpoint, "problem": about.problem, "others": about.others})

    async def _public_key(self, request: Request) -> Response:
        about = await self._browsers.about(self._cookies.key_in(request))
        await _load_libraries()
        from turnkeeper.server.browsers import web_push

        return Json({"key": web_push.public_key(about.push_key)})

    async def _subscribe(self, request: Request) -> Response:
        key, given = self._cookies.key_in(request), await body(request, _Subscription)
        about = await self._browsers.about(key)
        subscription = Subscription(
            given.endpoint, given.keys.p256dh, given.keys.auth, f"https://{request.url.hostname}"
        )
        await _load_libraries()
        from turnkeeper.server.browsers import web_push

        try:
            web_push.check(subscription, about.push_key, self._browsers.private_addresses)
        except NotTaken as error:
            raise Problem(400, str(error)) from None
        await self._browsers.subscribe(key, subscription)
        return Json({})

    async def _unsubscribe(self, request: Request) -> Response:
        await self._browsers.subscribe(self._cookies.key_in(request), None)
        return Json({})

    async def _test(self, request: Request) -> Response:
        about = await self._browsers.about(self._cookies.key_in(request))
        if about.subscription is None:
            raise Problem(409, "Notifications are off in this browser.")
        try:
            await _send(about.subscription, about.push_key, _TEST, self._browsers.private_addresses)
        except NotTaken as error:
            raise Problem(502, str(error)) from None
        return Json({})


@asynccontextmanager
async def sending(gateway: Gateway, token: str) -> AsyncIterator[None]:
    """Sends the notifications that become due during its block."""
    task = asyncio.create_task(gateway.browsers.keep_notifying(Cookies(token).token_mark, _send))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _send(subscription: Subscription, push_key: str, notification: Notification, allow: Sequence[str]) -> None:
    await _load_libraries()
    from turnkeeper.server.browsers import web_push

    await web_push.send(subscription, push_key, notification, allow)


async def _load_libraries() -> None:
    """Imports them on a thread, so that no stream stalls meanwhile."""
    await asyncio.to_thread(importlib.import_module, "turnkeeper.server.browsers.web_push")
