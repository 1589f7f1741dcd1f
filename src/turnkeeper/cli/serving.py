"""`turnkeeper serve`: the engine on HTTP and on each chat platform that is set up."""

import asyncio
import secrets
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from random import SystemRandom
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.routing import BaseRoute

from turnkeeper.channels.web import Api, Web
from turnkeeper.cli import address, home, platforms
from turnkeeper.cli.running import OwnAgent, Wired
from turnkeeper.cli.settings import Settings, load
from turnkeeper.cli.setup import page
from turnkeeper.core.channel import Hooked
from turnkeeper.engine import access
from turnkeeper.engine.node import Node
from turnkeeper.server import app
from turnkeeper.server.guard import Guard
from turnkeeper.server.metrics import Metrics
from turnkeeper.store import people
from turnkeeper.store.store import Store
from turnkeeper.store.transaction import Transaction

Additions = tuple[Sequence[BaseRoute], Callable[[], Mapping[str, Any]]]  # to the page's routes, and to its state


@dataclass(frozen=True)
class Serving:
    own: OwnAgent | None = None
    additions: Callable[[Node, Web], Additions] | None = None  # in place of the guided first run
    listener: socket.socket | None = None
    on_settings: Callable[[Settings], None] = lambda _: None

    async def run(self) -> None:
        """When the page has saved settings, it starts over with them on the same port."""
        settings = load()
        taken = (
            f"Another `turnkeeper serve` is using {home.prepare()}. Stop it, or set TURNKEEPER_HOME to another folder."
        )
        with home.lock("serve", taken), home.store() as store, self.listener or address.bind(settings) as listener:
            given = settings.turnkeeper_token.get_secret_value()
            token, metrics, url = given or store.run_now(_stored_token), Metrics(), address.url(listener)
            link = f"{url} and sign in with TURNKEEPER_TOKEN" if given else f"{url}/signin?token={token}"
            while True:
                settings = settings.model_copy(update={"turnkeeper_token": SecretStr(token)})
                self.on_settings(settings)
                wired = Wired(settings, self.own)
                wired.options = replace(wired.options, observe=metrics.observe)
                print(f"Open {link}", flush=True)
                await self._serve(settings, wired, store, listener, metrics)
                settings = load()

    async def _serve(
        self, settings: Settings, wired: Wired, store: Store, listener: socket.socket, metrics: Metrics
    ) -> None:
        async def admin_code() -> str | None:
            return await store.submit(
                lambda tx: access.first_admin_code(
                    tx, wired.options.roles, platforms.configured(settings), SystemRandom()
                )
            )

        web, api = Web("web"), Api("api")
        async with AsyncExitStack() as stack:
            for channel in (bots := platforms.channels(settings)):
                stack.push_async_callback(channel.close)
            if code := await admin_code():
                print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}", flush=True)
            engine = wired.engine(store, [web, api, *bots])
            node = engine.node
            added = (
                self.additions(node, web) if self.additions else (page.routes(settings, engine.stop, admin_code), dict)
            )
            hooks = [urlsplit(bot.hook_url) for bot in bots if isinstance(bot, Hooked) and bot.hook_url]
            hosts = (settings.turnkeeper_host, *settings.turnkeeper_allowed_hosts, *(hook.netloc for hook in hooks))
            guard = Guard(settings.turnkeeper_token.get_secret_value(), hosts, [hook.path for hook in hooks])
            http = asyncio.create_task(
                app.serve(app.build(node, web, api, guard, metrics, *added), listener, node.stopping)
            )
            try:
                await wired.run(engine)
            finally:
                await http


def _stored_token(tx: Transaction) -> str:
    people.set_token(tx, "http", token := people.token(tx, "http") or secrets.token_urlsafe(24))
    return token
