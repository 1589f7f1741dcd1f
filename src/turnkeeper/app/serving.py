"""`turnkeeper serve`: the engine on HTTP and on each chat platform that is set up."""

import asyncio
import logging
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import SystemRandom
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from turnkeeper.app import admin_token, platforms, retention, storage
from turnkeeper.app.running import OwnAgent, Wired
from turnkeeper.app.setup import page
from turnkeeper.channels.web import Api, Web
from turnkeeper.config import address, home
from turnkeeper.config.settings import Settings, load
from turnkeeper.core.errors import Lost, StoreError
from turnkeeper.engine.conversation import access
from turnkeeper.engine.runtime.node import Node
from turnkeeper.server import app
from turnkeeper.server.guard import Guard
from turnkeeper.server.metrics import Metrics
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import link_codes

log = logging.getLogger(__name__)

RECONNECT_S = 0.5

Additions = tuple[Sequence[BaseRoute], Callable[[], Mapping[str, Any]]]  # to the page's routes, and to its state


@dataclass(frozen=True)
class Serving:
    own: OwnAgent | None = None
    additions: Callable[[Node, Web], Additions] | None = None  # in place of the guided first run
    listener: socket.socket | None = None
    on_settings: Callable[[Settings], None] = lambda _: None

    async def run(self) -> None:
        """It starts over on the same port when the page has saved settings, and when a lost database is back."""
        settings, target = load(), storage.target()
        with ExitStack() as whole, ExitStack() as life:
            if isinstance(target, Path):
                taken = f"Another `turnkeeper serve` is using {target.parent}. Stop it, or set TURNKEEPER_HOME."
                whole.enter_context(home.lock("serve", taken))
            store = life.enter_context(storage.open_store(target))
            listener = whole.enter_context(self.listener or address.bind(settings))
            given = settings.turnkeeper_token.get_secret_value()
            token, metrics = given or store.run_now(admin_token.stored), Metrics()
            served = admin_token.Served(address.url(listener), token_is_set=bool(given))
            whole.enter_context(admin_token.published(served))
            while True:
                settings = settings.model_copy(update={"turnkeeper_token": SecretStr(token)})
                self.on_settings(settings)
                wired = Wired(settings, self.own)
                wired.options = replace(wired.options, observe=metrics.observe)
                _invite(served, store)
                try:
                    await self._serve(settings, wired, store, listener, metrics)
                    settings = load()
                except Lost as lost:
                    if (task := asyncio.current_task()) and task.cancelling():  # it was lost while we were stopping
                        raise asyncio.CancelledError from lost
                    log.error("%s Nothing is acknowledged until it is back.", lost)
                life.close()
                store = await _reopened(target, life, listener, app.without_store(_guard(settings), metrics))

    async def _serve(
        self, settings: Settings, wired: Wired, store: Store, listener: socket.socket, metrics: Metrics
    ) -> None:
        async def admin_code() -> str | None:
            names = platforms.configured(settings)
            return await store.submit(
                lambda tx: access.first_admin_code(tx, wired.options.roles, names, SystemRandom())
            )

        async def beside() -> None:
            await engine.joined.wait()
            routes, facts = (
                self.additions(node, web) if self.additions else (page.routes(settings, engine.stop, admin_code), dict)
            )
            await app.serve(
                app.build(node, web, api, _guard(settings), metrics, routes, facts), listener, node.stopping
            )

        web, api = Web("web"), Api("api")
        async with AsyncExitStack() as stack:
            for channel in (bots := platforms.channels(settings)):
                stack.push_async_callback(channel.close)
            for sentence in platforms.implied_admins(settings):
                log.info("%s", sentence)
            if code := await admin_code():
                print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}", flush=True)
            engine = wired.engine(store, [web, api, *bots])
            node = engine.node
            http = asyncio.create_task(beside())
            pruning = asyncio.create_task(retention.keep_pruning(store, settings, report=node.report))
            try:
                await wired.run(engine)
            finally:
                for task in (pruning,) if engine.joined.is_set() else (pruning, http):
                    task.cancel()
                await asyncio.wait([http, pruning])


def _invite(served: admin_token.Served, store: Store) -> None:
    """Prints how to sign in. This often goes to a log, so it never holds the token."""
    how = f"{served.url} and sign in with {'TURNKEEPER_TOKEN' if served.token_is_set else '`turnkeeper token`'}"
    if not served.token_is_set:
        with suppress(StoreError):  # the engine waits for a store that cannot be written, and says why
            link = store.run_now(partial(admin_token.link, served.url))
            how = f"{link} (it works once, within {link_codes.LIFE_S // 60} minutes; `turnkeeper open` prints another)"
    print(f"Open {how}", flush=True)


def _guard(settings: Settings) -> Guard:
    hooks = [urlsplit(url) for url in platforms.webhook_urls(settings)]
    hosts = (settings.turnkeeper_host, *settings.turnkeeper_allowed_hosts, *(hook.netloc for hook in hooks))
    return Guard(settings.turnkeeper_token.get_secret_value(), hosts, [hook.path for hook in hooks])


async def _reopened(target: Path | str, life: ExitStack, listener: socket.socket, meanwhile: ASGIApp) -> Store:
    """Each life of the engine is a node of its own, and so needs a connection of its own."""
    back, http = asyncio.Event(), None
    try:
        while True:
            try:
                return await asyncio.to_thread(life.enter_context, storage.open_store(target))
            except Lost:
                http = http or asyncio.create_task(app.serve(meanwhile, listener, back))
                await asyncio.sleep(RECONNECT_S)
    finally:
        back.set()
        if http:
            await http
