"""Runs `turnkeeper serve`: the engine, on HTTP and on each chat platform that is set up.

The process keeps its port, its token and its metrics. The engine may be started many times within it: again when the
page has saved new settings, and again when a lost database is back.
"""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.types import ASGIApp

from turnkeeper.app import admin_token, platforms, retention, storage
from turnkeeper.app.reloading import LiveSettings
from turnkeeper.app.running import EngineRunner, OwnAgent
from turnkeeper.app.settings import load
from turnkeeper.app.setup import page
from turnkeeper.channels.web import ApiChannel, Web
from turnkeeper.config import address, home
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import Lost, StoreError
from turnkeeper.engine.engine import Engine
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server import app
from turnkeeper.server.app import PageExtras
from turnkeeper.server.guard import Guard
from turnkeeper.server.metrics import Metrics
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import link_codes

log = logging.getLogger(__name__)

RECONNECT_S = 0.5

ExtendPage = Callable[[Gateway, Web], PageExtras]


async def serve(
    own_agent: OwnAgent | None = None,
    *,
    extend_page: ExtendPage | None = None,
    listener: socket.socket | None = None,
    on_settings: Callable[[Settings], None] = lambda _: None,
) -> None:
    """Serves until it is cancelled. `on_settings` is called with the settings before each start of the engine."""
    settings = load()
    target = storage.target()
    with ExitStack() as stack, ExitStack() as connection:
        if isinstance(target, Path):
            if_taken = f"Another `turnkeeper serve` is using {target.parent}. Stop it, or set TURNKEEPER_HOME."
            stack.enter_context(home.lock("serve", if_taken))
        store = connection.enter_context(storage.open_store(target))
        listener = stack.enter_context(listener or address.bind(settings))
        given_token = settings.turnkeeper_token.get_secret_value()
        token = given_token or store.run_now(admin_token.stored)
        served = admin_token.Served(address.url(listener), token_is_set=bool(given_token))
        stack.enter_context(admin_token.published(served))
        site = _Site(listener, served, Metrics(), own_agent, extend_page)
        in_use = {"turnkeeper_token": SecretStr(token), "turnkeeper_port": listener.getsockname()[1]}
        while True:
            settings = settings.model_copy(update=in_use)
            on_settings(settings)
            try:
                await site.run_engine(settings, store)
                settings = load()
            except Lost as lost:
                if (task := asyncio.current_task()) and task.cancelling():  # it was lost while we were stopping
                    raise asyncio.CancelledError from lost
                log.error("%s Nothing is acknowledged until it is back.", lost)
            connection.close()  # each engine is a node of its own, and so needs a connection of its own
            store = await _reopen(target, connection, listener, app.without_store(_guard(settings), site.metrics))


@dataclass(frozen=True)
class _Site:
    """What lasts from one start of the engine to the next."""

    listener: socket.socket
    served: admin_token.Served
    metrics: Metrics
    own_agent: OwnAgent | None
    extend_page: ExtendPage | None

    async def run_engine(self, settings: Settings, store: Store) -> None:
        """Runs one engine, with the routes and the pruning beside it. Returns when the page has saved settings."""
        runner = EngineRunner(settings, self.own_agent, observe=self.metrics.observe)
        _print_how_to_sign_in(self.served, store)
        web = Web("web")
        api = ApiChannel("api")
        async with AsyncExitStack() as stack:
            bots = platforms.channels(settings)
            for bot in bots:
                stack.push_async_callback(bot.close)
            for sentence in platforms.implied_admins(settings):
                log.info("%s", sentence)
            engine = runner.build(store, [web, api, *bots])
            gateway = Gateway(engine.node)
            if code := await gateway.first_admin_code(platforms.configured(settings)):
                print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}", flush=True)

            http = asyncio.create_task(self._serve_http(settings, engine, gateway, web, api))
            pruning = asyncio.create_task(retention.keep_pruning(store, settings, report=engine.node.report))
            try:
                await runner.run(engine)
            finally:
                pruning.cancel()
                if not engine.joined.is_set():  # otherwise it is serving, and ends by itself after its last response
                    http.cancel()
                await asyncio.wait([http, pruning])

    async def _serve_http(self, settings: Settings, engine: Engine, gateway: Gateway, web: Web, api: Web) -> None:
        await engine.joined.wait()
        if self.extend_page:
            extras = self.extend_page(gateway, web)
        elif self.own_agent:
            extras = PageExtras()  # the guided first run would choose a model that is never used
        else:
            admin_code = partial(gateway.first_admin_code, platforms.configured(settings))

            async def start_again() -> None:
                asyncio.get_running_loop().call_later(0.05, engine.stop)

            live = LiveSettings()
            live.prepare = lambda _: start_again
            extras = PageExtras(page.routes(live, admin_code))
        routes = app.build(gateway, web, api, _guard(settings), self.metrics, extras)
        await app.serve(routes, self.listener, until=gateway.stopping)


def _print_how_to_sign_in(served: admin_token.Served, store: Store) -> None:
    """Prints where the page is. This often goes to a log, so it never holds the token."""
    if served.token_is_set:
        how = f"{served.url} and sign in with TURNKEEPER_TOKEN"
    else:
        how = f"{served.url} and sign in with `turnkeeper token`"
        with suppress(StoreError):  # the engine waits for a store that cannot be written, and says why
            link = store.run_now(partial(admin_token.link, served.url))
            how = f"{link} (it works once, within {link_codes.LIFE_S // 60} minutes; `turnkeeper open` prints another)"
    print(f"Open {how}", flush=True)


def _guard(settings: Settings) -> Guard:
    hooks = [urlsplit(url) for url in platforms.webhook_urls(settings)]
    hosts = [settings.turnkeeper_host, *settings.turnkeeper_allowed_hosts, *(hook.netloc for hook in hooks)]
    if settings.turnkeeper_public_url:
        hosts.append(urlsplit(settings.turnkeeper_public_url).netloc)
    return Guard(settings.turnkeeper_token.get_secret_value(), hosts, [hook.path for hook in hooks])


async def _reopen(target: Path | str, connection: ExitStack, listener: socket.socket, meanwhile: ASGIApp) -> Store:
    """Opens the store on that stack. While the database is away, it keeps trying and serves `meanwhile`."""
    back = asyncio.Event()
    http = None
    try:
        while True:
            try:
                return await asyncio.to_thread(connection.enter_context, storage.open_store(target))
            except Lost:
                if http is None:
                    http = asyncio.create_task(app.serve(meanwhile, listener, until=back))
                await asyncio.sleep(RECONNECT_S)
    finally:
        back.set()
        if http:
            await http
