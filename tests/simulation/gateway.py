"""The nodes: real engines and agents on a real store, whose commits can fail. PostgreSQL's locks are simulated."""

import asyncio
import sqlite3
import traceback
from contextlib import closing, contextmanager
from contextvars import Context
from functools import cache
from pathlib import Path
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

from sqlalchemy import NullPool, create_engine

from tests.simulation import acp_agent, tools
from tests.simulation.clock import LIFE, later, now
from tests.simulation.history import Fault
from turnkeeper.agents.acp.agent import AcpAgent
from turnkeeper.agents.acp.session import Session, Timing
from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.patience import Timeouts
from turnkeeper.agents.builtin.skills.shelf import Skills
from turnkeeper.agents.builtin.tools.base import ToolSettings
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.errors import Lost
from turnkeeper.engine.engine import Engine
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.store.db import database, schema
from turnkeeper.store.db.sqlite import Sqlite
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.trouble import Trouble

NOWHERE = Path("/nonexistent")
NO_ORDERS = SimpleNamespace(home=NOWHERE, persona=NOWHERE, places=(), skills=Skills(NOWHERE), read=lambda *_: ([], []))


@cache
def _memory():
    """One connection for all seeds, so that each statement is compiled once. With its image when empty."""
    connection = create_engine("sqlite://", poolclass=NullPool, connect_args={"isolation_level": None}).connect()
    with connection.begin():
        connection.exec_driver_sql("PRAGMA foreign_keys=ON")
        schema.create(connection)
    empty = sqlite3.connect(":memory:")
    connection.connection.driver_connection.backup(empty)
    return connection, empty


class Gone(Exception):
    """The connection."""


class Conflict(Exception):
    """Another node has the row."""


class Connection(Sqlite):
    name = "the simulated store"

    def __init__(self, life):
        self.connection, self._life, self._gateway = _memory()[0], life, life.gateway
        self.rung = []

    @contextmanager
    def begin(self):
        life, luck, changes = self._life, self._gateway.luck, self._gateway.driver.total_changes
        if life.cut_off:
            raise Gone
        self.rung.clear()
        with super().begin() as whole:
            yield whole
            if wrote := self._gateway.driver.total_changes != changes:
                if life.may_crash("crash before a commit"):
                    raise Gone
                if fault := luck.strikes("failed commit"):
                    fault.until += 1
                    with closing(sqlite3.connect(":memory:")) as full:
                        full.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (c)")
        for news in self.rung:
            self._gateway.announce(news)
        if wrote:
            self._gateway.on_commit(life)
            life.may_crash("crash after a commit")
            life.may_be_struck()
        if life.cut_off:  # so it cannot know that this was committed
            raise Gone

    def trouble(self, error):
        return {Gone: Trouble.FATAL, Conflict: Trouble.CONFLICT}.get(type(error)) or super().trouble(error)

    def unusable(self, error):
        return Lost("The connection was lost.") if isinstance(error, Gone) else super().unusable(error)


class OperatorsConnection(Sqlite):
    """Of a command that an operator runs, which meets no faults and tells no node."""

    name = Connection.name

    def __init__(self):
        self.connection = _memory()[0]


class SharedConnection(Connection):
    async def listen(self, heard, ready):
        self._life.heard = heard
        ready()
        await asyncio.Event().wait()


class Commits(Store):
    def _run(self, *arguments):
        rung, result = len(self.database.rung), super()._run(*arguments)
        if self.shared and LIFE.get().luck.strikes("commit run again"):
            del self.database.rung[rung:]
            raise Conflict
        return result


class Builtin(BuiltinAgent):
    async def keep(self, path, data, rights):
        LIFE.get().gateway.model.files[path] = data.decode()

    async def check(self, line, *_):
        return tools.check(line.text)


class NoTools:
    """This loop has no sockets, on which an ACP agent could be served the gateway's tools."""

    def describe(self, _):
        return []

    def is_in_reach(self, folder):
        return False

    def persona(self):
        return "", ""


class Agent(AcpAgent):
    def __init__(self, launches, workspaces, *more):
        super().__init__(launches, workspaces, lambda _: NoTools(), *more)

    async def _spawn(self, link):
        return Session(acp_agent.Process(link.agent, LIFE.get().gateway.machine), link, self._timing)


class Life:
    """Of one node, from a start to a death."""

    def __init__(self, gateway):
        self.gateway, self.luck = gateway, gateway.luck
        self.frozen = self.heard = self.engine = None
        self.cut_off = self.over = False
        self.on_end = []
        self.context = Context()
        self.context.run(LIFE.set, self)

    def task(self, work):
        return asyncio.get_running_loop().create_task(work, context=self.context.copy())

    async def run(self):
        gateway = self.gateway
        self.connection = (SharedConnection if gateway.shared else Connection)(self)
        with patch.object(database, "connect", lambda _: self.connection):
            store = Commits("shared" if gateway.shared else NOWHERE, None)
        models = Models({"model": Endpoint("openai", "http://model.test", "key", "KEY")}, Timeouts(60), now)
        models._providers["model"] = gateway.model
        builtin, acp = Builtin(models, NOWHERE, ToolSettings(NO_ORDERS)), Agent({}, {"builtin": NOWHERE}, 2, Timing())

        async def load_acp():
            return acp

        agents = SimpleNamespace(builtin=lambda _: builtin, acp=load_acp)
        random = Random(self.luck.random())
        self.engine = Engine(store, agents, [gateway.platform.channel()], gateway.options, now, random)
        try:
            await self.engine.run()
        except Lost:
            pass
        except Exception:  # it would only fail again, so the run ends here
            gateway.history.unsettled.append(f"a node failed: {traceback.format_exc()}")
            gateway.closed = True
        finally:
            await acp.close()
            self.kill()

    def may_crash(self, kind):
        if fault := not self.over and self.luck.strikes(kind):
            self.kill()
        return fault

    def may_be_struck(self):
        """Soon after a commit, which is when something is going on."""
        luck, shared = self.luck, self.gateway.shared
        blows = {"crash at any moment": self.kill, "SIGTERM": self._terminate, "short stall": self._stall}
        blows |= {"database lost": self._lose, "stall past the timeout": self.stall_for_long} if shared else {}
        if "stall before a send" in luck.always and luck.rates and self._is_about_to_send() and luck.random() < 0.3:
            later(0, self.stall_for_long)
        for kind, blow in blows.items():
            if fault := luck.strikes(kind):
                delay = 0 if kind == "database lost" else luck.choice((0.0005, 0.0015, 0.01, 0.3, 1.2))
                fault.until += delay
                later(delay, blow) if delay else blow()

    def _is_about_to_send(self):
        return self.gateway.driver.execute("SELECT 1 FROM deliveries WHERE state = 'in_flight'").fetchall()

    def kill(self):
        if not self.over:
            self.over, self.frozen = True, self.frozen or []
            for end in self.on_end:
                end()
            later(0.1, self._lose)
            later(self.luck.choice((0.3, 1, 5)), self.gateway.start)
            self.gateway.disturbed(5)

    def _terminate(self):
        if not self.over:
            asyncio.get_running_loop().call_soon(self.engine.stop, context=self.context.copy())
            self.gateway.disturbed(12)

    def _lose(self):
        self.cut_off = True
        if not self.over:
            self.gateway.disturbed(0)

    def _stall(self, seconds=None):
        if self.frozen is None:
            self.frozen, seconds = [], seconds or self.luck.uniform(0.5, 5)
            later(seconds, lambda: self.over or asyncio.get_running_loop().thaw(self))
            self.gateway.disturbed(seconds)
            return True
        return False

    def stall_for_long(self):
        timeout_s = self.gateway.options.node_timeout_s
        if self._stall(timeout_s + self.luck.uniform(0.2, 20)):
            later(timeout_s, self._lose)


class Gateway:
    def __init__(self, luck, history, platform, model, options, shared):
        self.luck, self.history, self.platform, self.model = luck, history, platform, model
        self.options, self.shared, self.machine = options, shared, acp_agent.Machine(luck, history)
        self.on_commit = lambda life: luck.cue.set()
        self.lives, self.closed, self._joined = [], False, {}
        self.driver = _memory()[0].connection.driver_connection
        _memory()[1].backup(self.driver)

    def start(self):
        if not self.closed:
            self.lives.append(life := Life(self))
            life.task(life.run())

    def operator(self):
        with patch.object(database, "connect", lambda _: OperatorsConnection()):
            return OperatorGateway(Store(NOWHERE, None), now)

    def disturbed(self, seconds):
        """Others notice at their next sweep."""
        self.history.faults.append(Fault("node down", now(), now() + seconds + self.options.sweep_s))

    @property
    def busy(self):
        living = [life for life in self.lives if not life.over]
        return not living or [key for life in living if life.engine for key in life.engine.node.workers]

    def announce(self, news):
        for life in self.lives:
            if life.heard and not life.cut_off:
                asyncio.get_running_loop().call_later(0.001, life.heard, news, context=life.context.copy())

    # In place of `store.nodes`.

    def join(self, tx, name, accounts, timeout_s):
        self._joined[name] = LIFE.get(), tuple(accounts)

    def others(self, tx):
        others = (item for item in self._joined.items() if item[1][0] is not LIFE.get())
        return {name: accounts for name, (life, accounts) in others if not life.cut_off}

    def is_alive(self, tx, name):
        return name in self.others(tx)

    def ring(self, tx, news):
        LIFE.get().connection.rung.append(news)
