"""`make chaos`: real processes under steady traffic, killed at random, and judged by the simulation's checker."""

import asyncio
import os
import re
from contextlib import closing
from random import Random

import pytest

from tests.simulation import checker
from tests.simulation.history import Fault, History
from tests.simulation.people import MODES, People
from tests.simulation.watched import WatchedModel, WatchedTelegram
from tests.support import postgres
from tests.support.loop import now
from tests.support.nodes import PEOPLE, Nodes

pytestmark = pytest.mark.chaos

KILLS = int(os.environ.get("KILLS", 20))  # on each database
HABITS = ("queue", "steer", "edit", "stop", "retry", "new", "mode", "ping", "schedule")
WORK = """
SELECT 1 FROM turns WHERE ended_at IS NULL UNION SELECT 1 FROM deliveries WHERE done_at IS NULL
UNION SELECT 1 FROM messages WHERE settled_at IS NULL AND state != 'parked'
"""


class Alone:
    """One `serve` on SQLite, with as much of `Nodes` as is needed."""

    def __init__(self, process, **env):
        self.process, self.running, self._env = (
            process,
            [],
            env | {"TELEGRAM_ALLOWED_USERS": ",".join(map(str, PEOPLE))},
        )

    async def add(self):
        self.running.append(await self.process.serve(**self._env))

    def logs(self):
        return self.process.log.read_text()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_random_kills(process, tmp_path, database):
    random, history = Random(), History(soon_s=3, modes=dict.fromkeys(map(str, PEOPLE), MODES[0]))
    (runs := tmp_path / "runs").mkdir()
    process.telegram, process.model = WatchedTelegram(history), WatchedModel(history, random, runs)
    people = People(random, history, process.telegram.send, now, {chat: {chat: True} for chat in history.modes}, HABITS)
    env = {"TURNKEEPER_SHELL_ALLOW": "mktemp", "TURNKEEPER_SANDBOX": "off", "TURNKEEPER_APPROVAL_TIMEOUT": "20"}

    async def traffic():
        while True:
            people.act()
            await asyncio.sleep(random.expovariate(3))

    async def settle():
        deadline, calm = now() + 300, 0
        while calm < 12 and now() < deadline:  # for longer than a schedule's wait
            await asyncio.sleep(0.8)
            people.answer_requests()
            calm = 0 if process.telegram.unconfirmed or process.rows(WORK) else calm + 1
        history.unsettled += ["work in the store"] * (now() >= deadline)

    with closing(postgres.Server()) as server:
        nodes = Nodes(process, server.new(), **env) if database == "postgres" else Alone(process, **env)
        for _ in range(3 if database == "postgres" else 1):
            await nodes.add()
        talking = asyncio.create_task(traffic())
        for _ in range(KILLS):
            await asyncio.sleep(random.uniform(0.1, 3))
            nodes.running.remove(killed := random.choice(nodes.running))
            killed.kill()
            history.faults.append(fault := Fault("killed", now(), now()))
            await killed.wait()
            await nodes.add()
            fault.until = now() + 1
        talking.cancel()
        process.model.failing = False
        await settle()
        await people.tidy_up(settle)
        resumed = process.rows("SELECT count(*) FROM events WHERE kind = 'resumed'")[0][0]

    history.runs, history.errors = process.model.runs(), re.findall(r"Traceback.*(?:\n .*)*\n.*", nodes.logs())
    verdict = checker.judge(history)
    print(
        f"\n{database}: {KILLS} kills, {len(history.sent)} updates, {resumed} turns resumed, {len(history.runs)} runs"
    )
    print(", ".join(f"{what}: {count}" for what, count in sorted(verdict.counts.items())))
    assert verdict.broken == []
