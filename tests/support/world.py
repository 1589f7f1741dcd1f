"""The real engine, store, agent and client libraries, between a stand-in Telegram and a stand-in model."""

import asyncio
import itertools
import json
import os
import re
import socket
import sqlite3
from contextlib import closing
from dataclasses import replace
from random import Random

import aiohappyeyeballs
from aiohttp import web
from dotenv import dotenv_values

from tests.support import postgres
from tests.support.loop import StoreThread, is_virtual, now
from tests.support.model import Model
from tests.support.site import Site
from tests.support.telegram import ME, OTHER, TOKEN, Telegram
from turnkeeper.app import platforms, settings, wiring
from turnkeeper.app.agents import Agents
from turnkeeper.app.reloading import LiveSettings
from turnkeeper.app.running import EngineRunner
from turnkeeper.channels.telegram import channel as telegram_channel
from turnkeeper.channels.web import Web
from turnkeeper.config import home
from turnkeeper.config.settings import home as home_folder
from turnkeeper.core.channel import Rate
from turnkeeper.engine.engine import Engine
from turnkeeper.store.db.store import Store
from turnkeeper.store.sign_ins import StoredSignIns

KEY = "sk-test-0123456789abcdef"
TELEGRAM_PORT, MODEL_PORT, HTTP_PORT, PLATFORM_PORT = 1, 2, 3, 4
_DIFFER_IN_EACH_TEST = ("TURNKEEPER_HOME", "SSL_CERT_DIR", "PYTEST_CURRENT_TEST")  # and no setting holds them
_LOADED = {}

# For each of a chat's posts, whether it may be the reply to a message: it is no preview or progress line, and it was
# queued no earlier than the commit that first acted on that message.
_MAY_BE_REPLY = """
SELECT d.state, d.platform_id, d.kind IN ('notice', 'answer', 'file') AND NOT EXISTS (
    SELECT 1 FROM messages m WHERE m.conversation_id = d.conversation_id AND m.platform_id = '{message}'
    AND NOT EXISTS (
        SELECT 1 FROM events e WHERE e.conversation_id = m.conversation_id AND e.message = m.number
        AND e.kind != 'stored' AND e.at <= d.queued_at))
FROM deliveries d JOIN conversations c ON c.id = d.conversation_id WHERE c.chat = '{chat}'
"""


def environment(folder, telegram_port, model_port):
    return {
        "TURNKEEPER_HOME": str(folder),
        "TURNKEEPER_MODEL": "openai:main",
        "OPENAI_API_KEY": KEY,
        "OPENAI_BASE_URL": f"http://127.0.0.1:{model_port}/v1",
        "ANTHROPIC_API_KEY": "sk-ant-test-0123456789",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model_port}",
        "TELEGRAM_BOT_TOKEN": TOKEN,
        "TELEGRAM_API_URL": f"http://127.0.0.1:{telegram_port}",
        "TELEGRAM_ALLOWED_USERS": f"{ME},{OTHER}",
    }


def all_admins(env):
    """The setting that makes every allowed person an admin, for a test that does not say who is."""
    named = "TELEGRAM_ADMINS" in env or "TELEGRAM_ALLOWED_USERS" not in env
    return {} if named else {"TELEGRAM_ADMINS": str(env["TELEGRAM_ALLOWED_USERS"])}


def load_settings():
    """Returns the settings, which are parsed only once for the same variables and files."""
    variables = frozenset(item for item in os.environ.items() if item[0] not in _DIFFER_IN_EACH_TEST)
    files = (home_folder() / name for name in (".env", "config.toml"))
    key = variables, *(file.read_bytes() if file.exists() else None for file in files)
    if key not in _LOADED:
        _LOADED[key] = settings.load()
    return _LOADED[key].model_copy()


def save(folder, **values):
    """Changes variables in the home folder's `.env`, in one move. A name in lower case gets TURNKEEPER_ before it."""
    file, draft = folder / ".env", folder / "draft"
    named = {name if name.isupper() else f"TURNKEEPER_{name.upper()}": value for name, value in values.items()}
    draft.write_text(
        "".join(f"{name}={json.dumps(str(value))}\n" for name, value in (dotenv_values(file) | named).items())
    )
    draft.replace(file)


class Scene:
    """What a person can do and see, however the gateway runs."""

    def __init__(self, folder):
        self.folder, self.workspace = folder, folder / "workspace"
        self.telegram, self.model = Telegram(), Model()
        self.say, self.screen = self.telegram.say, self.telegram.screen
        self.asked = {}
        self._tags = itertools.count(1)
        self._runners = []

    async def _runner(self, app):
        self._runners.append(web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None))
        await self._runners[-1].setup()
        return self._runners[-1]

    async def close(self):
        for runner in self._runners:
            await runner.cleanup()
        assert not self.model.defects

    def tag(self, chat=ME):
        tag = f"Q{next(self._tags)}"
        self.asked[tag] = chat
        return tag

    def ask(self, words="{}", user=ME, chat=None, **more):
        return self.say(words.replace("{}", self.tag(chat or user)), user, chat, **more)

    def answers(self, chat=ME):
        """Each message of the bot that holds answers, as the list of them."""
        return [found for text in self.screen(chat) if (found := re.findall(r"\bA\d+\b", text))]

    def notices(self, chat=ME):
        return [text for text in self.screen(chat) if not re.search(r"\bA\d+\b", text)]

    def rows(self, query):
        if url := getattr(self, "env", os.environ).get("TURNKEEPER_DATABASE_URL"):
            return postgres.rows(url, query)
        with closing(sqlite3.connect(self.folder / home.STORE)) as database, database:
            return database.execute(query).fetchall()

    def fates(self):
        return [state for (state,) in self.rows("SELECT state FROM messages WHERE kind = 'text' ORDER BY id")]

    async def until(self, holds, seconds=None):
        """Waits for `holds` to return something true, and returns that."""
        deadline = now() + (seconds or (120 if is_virtual() else 60))
        while not (found := holds()):
            assert now() < deadline, f"still waiting; the chat shows {self.screen()}"
            await asyncio.sleep(0.02)
        return found

    async def asks(self, count):
        await self.until(lambda: len(self.model.asks) >= count)


class World(Scene):
    """In this process, on virtual time."""

    def __init__(self, folder, monkeypatch):
        super().__init__(folder)
        self.engine = self.running = self.http = None
        self.platform = self.telegram
        self.after_commit = lambda: None
        self.commits = 0  # that changed something
        self.unreachable = set()
        self._monkeypatch, self._servers, self.configured = monkeypatch, {}, {}
        self.configure(**environment(folder, TELEGRAM_PORT, MODEL_PORT))
        # A socket pair delivers at once, so time never jumps past bytes that are on their way.
        monkeypatch.setattr(aiohappyeyeballs, "start_connection", self._connect)

    async def _connect(self, addr_infos, **_):
        port = addr_infos[0][4][1]
        if port in self.unreachable:
            raise ConnectionRefusedError(111, "Connection refused")
        ours, theirs = socket.socketpair()
        await asyncio.get_running_loop().connect_accepted_socket(self._servers[port], theirs)
        return ours

    def configure(self, **values):
        for name, value in values.items():
            name = name if name.isupper() else f"TURNKEEPER_{name.upper()}"
            self._monkeypatch.setenv(name, str(value))
            self.configured[name] = value

    async def _set_the_scene(self, values):
        self.configure(**values)
        for name, value in all_admins(self.configured).items():
            self._monkeypatch.setenv(name, value)
        if not self._servers:
            self._servers[TELEGRAM_PORT] = (await self._runner(self.telegram.app)).server
            self._servers[MODEL_PORT] = (await self._runner(self.model.app)).server
            if self.platform is not self.telegram and self.platform.app is not None:
                self._servers[PLATFORM_PORT] = (await self._runner(self.platform.app)).server
        if not is_virtual():
            self._lift_flood_limits()

    def _open_store(self, loaded):
        self._thread = StoreThread(self._committed)
        target = loaded.turnkeeper_database_url.get_secret_value() or home.prepare() / home.STORE
        self.store = Store(target, self._thread)
        self._driver = self.store.database.connection.connection.driver_connection
        if not self.store.shared:
            self.sqlite = self._driver
            self.sqlite.execute("PRAGMA synchronous=OFF")  # only a power cut could tell; real processes still sync
        self._written = self._writes()

    async def start_on_files(self, **values):
        """Starts a gateway that follows its files, as `serve` does. Its settings are in `.env`, which `save` edits."""
        await self._set_the_scene(values)
        moved = {name: os.environ[name] for name in [*self.configured, "TELEGRAM_ADMINS"] if name != "TURNKEEPER_HOME"}
        for name in moved:
            self._monkeypatch.delenv(name)
        save(self.folder, **moved)
        self.live = LiveSettings(publishes=True)
        self._open_store(self.live.current)
        runner = EngineRunner(self.live, with_bots=True, now=now)
        self.engine = runner.build(self.store, [Web("web")])
        self._channels, self.agents = [], self.engine.node.agents
        self.running = asyncio.create_task(runner.run(self.engine))
        await self.engine.joined.wait()

    async def save(self, config=None, **values):
        """Writes those variables and perhaps config.toml, and returns the outcome of reloading them."""
        save(self.folder, **values)
        if config is not None:
            (self.folder / "config.toml").write_text(config)
        return await self.live.reload()

    async def start(self, sweep_s=0.8, http=False, **values):
        await self._set_the_scene(values)
        loaded = load_settings()
        models = wiring.models(loaded, now)
        self.options = replace(wiring.options(loaded, models), sweep_s=sweep_s)
        self._open_store(loaded)
        models.sign_ins = StoredSignIns(self.store, self.options.mask, now)
        self._channels = platforms.channels(loaded)
        self.agents = Agents(loaded, models)
        self.agent = self.agents.builtin()
        channels = self._channels
        if http:
            self.http = self.http or Site(HTTP_PORT)
            self.options, channels = self.http.join(self.options, channels)
        self.engine = Engine(self.store, self.agents, channels, self.options, now, Random(now()))
        self.agents.attach(self.engine.node)
        if http:
            self._servers[HTTP_PORT] = self.http.protocol(self.engine.node)
        self.running = asyncio.create_task(self.engine.run())
        if self.store.shared:
            await self.engine.joined.wait()

    def _lift_flood_limits(self):
        """On real time, a test would spend a second waiting for each post. Tests on virtual time keep the limits."""
        self._monkeypatch.setattr(telegram_channel.Telegram, "chat_rate", lambda *_: Rate(100, 1))
        self._monkeypatch.setattr(telegram_channel.Telegram, "account_rate", Rate(1000, 1))

    def _writes(self):
        if not self.store.shared:
            return self.sqlite.total_changes
        with self._driver.transaction():
            return self._driver.execute("SELECT pg_snapshot_xmax(pg_current_snapshot())::text").fetchone()

    def _committed(self):
        if self._written != (written := self._writes()):
            self._written = written
            self.commits += 1
            self.after_commit()

    def kill(self):
        """As SIGKILL: nothing more is committed, and no commit is heard of."""
        self._thread.dead = True
        self.running.cancel()

    async def restart(self, **values):
        await self.end()
        await self.start(**values)

    async def sleep_until(self, at):
        """With the gateway down meanwhile, since its polls and sweeps would make a day slow."""
        await self.settle()
        await self.end()
        await asyncio.sleep(at - now())
        await self.start()

    async def terminate(self):
        self.engine.stop()
        await self.running

    async def end(self):
        self.kill()
        if self.http:
            await self.http.end()
        await asyncio.wait([self.running])
        self.store.close()
        for channel in self._channels:
            await channel.close()
        await self.agents.close()

    async def close(self):
        if self.running:
            await self.end()
        if self.http:
            await self.http.close()
        await super().close()

    def slow_tools(self, seconds):
        asyncio.get_running_loop().thread_s = seconds

    async def settle(self, seconds=2000):
        """Until nothing has happened for a while."""
        deadline, calm = now() + (seconds if is_virtual() else 60), 0
        while calm < 4 and not self.running.done():
            assert now() < deadline, f"never settled; the chat shows {self.screen()}"
            await asyncio.sleep(0.5 if is_virtual() else 0.04)
            calm = 0 if self.engine.node.workers or self.platform.unconfirmed else calm + 1

    async def exchange(self, *args, **kwargs):
        """Asks, and waits for whatever comes of it."""
        message = self.ask(*args, **kwargs)
        await self.settle()
        return message

    async def command(self, text, user=ME, **more):
        """Returns the reply, whatever else is posted in the chat meanwhile."""
        chat = more.get("chat") or user
        passed_over = set(self.telegram.chats[chat])
        message = self.say(text, user, **more)
        return await self.until(lambda: self._reply_to(message, passed_over), 15)

    def _reply_to(self, message, passed_over):
        """Returns the text of the first post that can be the reply, if one has come. Others join `passed_over`."""
        chat = message["chat"]["id"]
        posts = [post for post in self.telegram.talk(chat) if post["message_id"] not in passed_over]
        if not posts:
            return None
        deliveries = self.rows(_MAY_BE_REPLY.format(message=message["message_id"], chat=chat))
        for post in posts:
            verdicts = [may_be for _, platform_id, may_be in deliveries if platform_id == str(post["message_id"])]
            if not verdicts and any(state == "in_flight" for state, _, _ in deliveries):
                return None  # the sender has yet to record which delivery it was
            if any(verdicts) or not verdicts:  # a stranger is answered without a delivery
                return post["text"]
            passed_over.add(post["message_id"])
        return None

    async def warm_up(self, **values):
        """Starts, and takes a first turn without leaving a trace in the chat under test."""
        await self.start(**values)
        self.say("Hello", OTHER)
        await self.settle()
        self.model.asks.clear()

    async def answered_once_in_order(self):
        await self.settle()
        for chat in set(self.asked.values()):
            expected = [f"A{tag[1:]}" for tag, where in self.asked.items() if where == chat]
            assert list(itertools.chain(*self.answers(chat))) == expected, self.screen(chat)
