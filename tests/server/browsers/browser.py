"""What a browser sends, without the browser."""

from contextlib import asynccontextmanager

from tests.support.push_service import PushService
from tests.support.site import TOKEN
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.browsers import notifications


class Browser:
    def __init__(self, site, cookie=""):
        self.site, self.cookie = site, cookie

    @property
    def headers(self):
        return {"authorization": "", "cookie": self.cookie}

    async def sign_in(self, pasted=TOKEN):
        async with self.site.request("POST", "/signin", self.headers, data={"token": pasted}) as response:
            assert (response.status, response.headers.get("location")) == (303, "/")
            self.cookie = response.headers["set-cookie"].partition(";")[0]
        return self

    async def call(self, method, path, status=200, **more):
        return await self.site.call(method, path, status, headers=self.headers, **more)

    async def get(self, path, status=200):
        return await self.call("GET", path, status)

    async def is_signed_in(self):
        async with self.site.request("GET", "/ui/state", self.headers) as response:
            return {200: True, 401: False}[response.status]

    async def sign_out(self, **fields):
        await self.call("POST", "/ui/sign-out", json=fields)

    async def subscribe(self, service):
        device = service.subscribe((await self.get("/ui/browser/push-key"))["key"])
        await self.call("PUT", "/ui/browser/subscription", json=device.json)
        return device


def sending(world, token=TOKEN):
    """What `serve` runs beside its routes. It has a gateway of its own, which hears of no new subscription."""
    return notifications.sending(Gateway(world.engine.node), token)


@asynccontextmanager
async def subscribed(world, browsers=1):
    """Starts the world, and gives each browser with its device."""
    await world.start(http=True, fetch_allow="127.0.0.1")
    service = await PushService().join(world)
    signed_in = [await Browser(world.http).sign_in() for _ in range(browsers)]
    pairs = [(browser, await browser.subscribe(service)) for browser in signed_in]
    async with sending(world):
        yield pairs
