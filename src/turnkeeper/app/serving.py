"""Runs `turnkeeper serve`: the engine, on HTTP and on each chat platform that is set up.

The process keeps its port, its token and its metrics. A change of settings is swapped into the running engine. Only
when a lost database is back is another engine started.
"""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.types import ASGIApp

from turnkeeper.app import admin_token, logs, platforms, reloading, retention, storage
from turnkeeper.app.reloading import LiveSettings
from turnkeeper.app.running import EngineRunner, OwnAgent
from turnkeeper.app.setup import page
from turnkeeper.channels.web import ApiChannel, Web
from turnkeeper.config import address, home
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import Lost, StoreError
from turnkeeper.engine.engine import Engine
from turnkeeper.engine.gateway import LINK_LIFE_S, Gateway, OperatorGateway
from turnkeeper.server import app
from turnkeeper.server.app import PageExtras
from turnkeeper.server.browsers import notifications
from turnkeeper.server.guard import Guard
from turnkeeper.server.metrics import Metrics
from turnkeeper.store.db.store import Store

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
    """Serves until it is cancelled. `on_settings` sets up the log, at the start and when its settings change."""
    live = LiveSettings(publishes=True)
    settings = live.current
    target = storage.target(settings)
    with ExitStack() as stack, ExitStack() as connection:
        if isinstance(target, Path):
            if_taken = f"Another `turnkeeper serve` is using {target.parent}. Stop it, or set TURNKEEPER_HOME."
            stack.enter_context(home.lock("serve", if_taken))
        store = connection.enter_context(storage.open_store(target))
        listener = stack.enter_context(listener or address.bind(settings))
        given_token = settings.turnkeeper_token.get_secret_value()
        token = given_token or OperatorGateway(store).admin_token()
        served = admin_token.Served(address.url(listener), token_is_set=bool(given_token))
        stack.enter_context(admin_token.published(served))
        reloading.forget_outcome()
        live.pin(turnkeeper_token=SecretStr(token), turnkeeper_port=listener.getsockname()[1])
        on_settings(live.current)
        site = _Site(live, listener, served, Metrics(), own_agent, extend_page, on_settings)
        while True:
            try:
                await site.run_engine(store)
            except Lost as lost:
                if (task := asyncio.current_task()) and task.cancelling():  # it was lost while we were stopping
                    raise asyncio.CancelledError from lost
                log.error("%s Nothing is acknowledged until it is back.", lost)
            connection.close()  # each engine is a node of its own, and so needs a connection of its own
            meanwhile = app.without_store(_guard(live.current), site.metrics)
            store = await _reopen(target, connection, listener, meanwhile)


@dataclass(frozen=True)
class _Site:
    """What lasts from one start of the engine to the next."""

    live: LiveSettings
    listener: socket.socket
    served: admin_token.Served
    metrics: Metrics
    own_agent: OwnAgent | None
    extend_page: ExtendPage | None
    on_settings: Callable[[Settings], None]

    async def run_engine(self, store: Store) -> None:
        """Runs one engine, with the routes and the pruning beside it."""
        live = self.live
        runner = EngineRunner(live, self.own_agent, observe=self.metrics.observe, with_bots=True)
        _print_how_to_sign_in(self.served, store)
        web = Web("web")
        api = ApiChannel("api")
        engine = runner.build(store, [web, api])
        gateway = Gateway(engine.node)
        guard = _guard(live.current)
        announcer = _Announcer(gateway)
        await announcer.tell_who_is_admin(live.current)

        async def after_change(earlier: Settings) -> None:
            guard.allow(*_allowed(live.current))
            if logs.differ(earlier, live.current):
                self.on_settings(live.current)
            await announcer.tell_who_is_admin(live.current)

        runner.after_change = after_change
        http = asyncio.create_task(self._serve_http(engine, gateway, web, api, guard))
        pruning = asyncio.create_task(
            retention.keep_pruning(gateway.pruning, lambda: live.current, report=engine.node.report)
        )
        try:
            await runner.run(engine)
        finally:
            pruning.cancel()
            if not engine.joined.is_set():  # otherwise it is serving, and ends by itself after its last response
                http.cancel()
            await asyncio.wait([http, pruning])

    async def _serve_http(self, engine: Engine, gateway: Gateway, web: Web, api: Web, guard: Guard) -> None:
        await engine.joined.wait()
        if self.extend_page:
            extras = self.extend_page(gateway, web)
        elif self.own_agent:
            extras = PageExtras()  # the guided first run would choose a model that is never used
        else:
            live = self.live
            extras = PageExtras(page.routes(live, lambda: gateway.first_admin_code(platforms.configured(live.current))))
        routes = app.build(gateway, web, api, guard, self.metrics, extras)
        async with notifications.sending(gateway, guard.token):
            await app.serve(routes, self.listener, until=gateway.stopping)


class _Announcer:
    """Tells the operator who is admin on the bots, or how to become it. It says each thing once."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._said: set[str] = set()

    async def tell_who_is_admin(self, settings: Settings) -> None:
        for sentence in filter(self._is_news, platforms.implied_admins(settings)):
            log.info("%s", sentence)
        for sentence in filter(self._is_news, platforms.switched_off(settings).values()):
            log.warning("%s", sentence)
        code = await self._gateway.first_admin_code(platforms.configured(settings))
        if code and self._is_news(code):
            print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}", flush=True)

    def _is_news(self, text: str) -> bool:
        is_news = text not in self._said
        self._said.add(text)
        return is_news


def _print_how_to_sign_in(served: admin_token.Served, store: Store) -> None:
    """Prints where the page is. This often goes to a log, so it never holds the token."""
    if served.token_is_set:
        how = f"{served.url} and sign in with TURNKEEPER_TOKEN"
    else:
        how = f"{served.url} and sign in with `turnkeeper token`"
        with suppress(StoreError):  # the engine waits for a store that cannot be written, and says why
            link = OperatorGateway(store).sign_in_link(served.url)
            how = f"{link} (it works once, within {LINK_LIFE_S // 60} minutes; `turnkeeper open` prints another)"
    print(f"Open {how}", flush=True)


def _guard(settings: Settings) -> Guard:
    return Guard(settings.turnkeeper_token.get_secret_value(), *_allowed(settings))


def _allowed(settings: Settings) -> tuple[list[str], list[str]]:
    """Returns the host names that are ours, and the paths to which chat platforms post."""
    hooks = [urlsplit(url) for url in platforms.webhook_urls(settings)]
    hosts = [settings.turnkeeper_host, *settings.turnkeeper_allowed_hosts, *(hook.netloc for hook in hooks)]
    if settings.turnkeeper_public_url:
        hosts.append(urlsplit(settings.turnkeeper_public_url).netloc)
    return hosts, [hook.path for hook in hooks]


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
