"""The real routes on uvicorn's real protocol, in this process, and clients for them."""

import asyncio
import json
from dataclasses import replace

import aiohttp
import openai
import uvicorn
from uvicorn.server import ServerState

from turnkeeper.channels.web import ApiChannel, Web
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server import app
from turnkeeper.server.guard import Guard
from turnkeeper.server.metrics import Metrics

TOKEN = "token-0123456789abcdef"


class Site:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.session = aiohttp.ClientSession(self.url, timeout=aiohttp.ClientTimeout())
        self.openai = openai.AsyncOpenAI(
            base_url=f"{self.url}/v1", api_key=TOKEN, timeout=None, http_client=openai.DefaultAioHttpClient()
        )

    def join(self, options, channels):
        self.web, self.api, self.metrics = Web("web"), ApiChannel("api"), Metrics()
        return replace(options, observe=self.metrics.observe), [*channels, self.web, self.api]

    def protocol(self, node):
        guard = Guard(TOKEN, ["chat.example"], ["/telegram", "/shop"])
        routes = app.build(Gateway(node), self.web, self.api, guard, self.metrics, app.PageExtras())
        config, self.state = uvicorn.Config(routes, ws="none", log_config=None, access_log=False), ServerState()
        config.load()
        return lambda: config.http_protocol_class(config, self.state, {})

    async def end(self):
        for connection in list(self.state.connections):
            connection.transport.abort()
        for task in self.state.tasks:
            task.cancel()
        await asyncio.sleep(0)

    async def close(self):
        await self.session.close()
        await self.openai.close()

    def request(self, method, path, headers=None, **more):
        headers = {"authorization": f"Bearer {TOKEN}", **(headers or {})}
        return self.session.request(method, path, headers=headers, allow_redirects=False, **more)

    async def call(self, method, path, status=200, **more):
        async with self.request(method, path, **more) as response:
            text = await response.text()
            assert response.status == status, text
            return json.loads(text) if response.content_type == "application/json" else text

    async def get(self, path, status=200, **more):
        return await self.call("GET", path, status, **more)

    async def post(self, text, chat="main", status=202, **fields):
        return await self.call("POST", f"/v1/conversations/{chat}/messages", status, json={"text": text, **fields})

    async def fate(self, message, chat="main"):
        return await self.get(f"/v1/conversations/{chat}/messages/{message['id']}")

    async def status(self, chat="main"):
        return (await self.get(f"/ui/chats/{chat}"))["status"]

    async def frames(self, path, until, **headers):
        """As (event type, data), up to the first for which `until` holds."""
        found, kind = [], ""
        async with self.request("GET", path, {"accept": "text/event-stream", **headers}) as response:
            while line := (await response.content.readline(max_line_length=2**22)).decode():
                name, _, value = line.strip().partition(": ")
                if name == "event":
                    kind = value
                elif name == "data":
                    found.append((kind, json.loads(value)))
                    if until(*found[-1]):
                        break
                    kind = ""
        return found
