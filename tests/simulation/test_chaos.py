"""`make chaos`: real processes under steady traffic, killed at random, and judged by the simulation's checker."""

import asyncio
import json
import os
import re
from contextlib import closing
from random import Random

import aiohttp
import pytest

from tests.simulation import checker, story
from tests.simulation.history import Fault, History
from tests.simulation.people import MODES, People
from tests.simulation.run import Outcome
from tests.simulation.watched import ACP_AGENT, WatchedModel, WatchedTelegram
from tests.support import postgres
from tests.support.loop import now
from tests.support.nodes import PEOPLE, Nodes

pytestmark = pytest.mark.chaos

KILLS = int(os.environ.get("KILLS", 20))  # on each database
HABITS = ("queue", "steer", "edit", "stop", "retry", "new", "mode", "ping", "schedule")
HABITS += ("background", "jobs", "stop all", "check", "push")
LONGEST_SCHEDULE_S = 30  # of those that come once, with time for its run to begin
SECRET = "of-the-hooks-and-the-api-0123456789"
WORK = """
SELECT 1 FROM turns WHERE ended_at IS NULL UNION SELECT 1 FROM deliveries WHERE done_at IS NULL
UNION SELECT 1 FROM messages WHERE settled_at IS NULL AND state != 'parked'
UNION SELECT 1 FROM jobs WHERE ended_at IS NULL
"""


class Alone:
    """One `serve` on SQLite, with as much of `Nodes` as is needed."""

    def __init__(self, process, **env):
        self.process, self.running = process, []
        self._env = env | {"TELEGRAM_ALLOWED_USERS": ",".join(map(str, PEOPLE))}

    async def add(self):
        await self.process.prepare()
        self.process.env |= self._env  # which `turnkeeper send` needs too
        self.running.append(await self.process.serve())
        self.running[-1].log = self.process.log

    def logs(self):
        return self.process.log.read_text()


class Programs:
    """They push in by command, by the route and through hooks. Each tries until it is told yes, and some go on."""

    def __init__(self, process, nodes, random):
        self.process, self.nodes, self.random, self.tasks = process, nodes, random, []

    def push(self, sent):
        ways = (self._command, self._route, self._route, *[self._hook] * 2 * sent.text.startswith("U"))
        self.tasks.append(asyncio.create_task(self._keep_trying(sent, self.random.choice(ways))))

    async def _keep_trying(self, sent, attempt):
        while not sent.acknowledged_at or self.random.random() < 0.3:
            if await attempt(sent):
                sent.acknowledged_at = sent.acknowledged_at or now()
            await asyncio.sleep(1)

    async def _command(self, sent):
        run = ["--run"] * sent.text.startswith("T")
        status, output = await self.process.run("send", f"telegram:{sent.chat}", sent.text, "--id", sent.id, *run)
        assert status == 0, output
        return True

    async def _route(self, sent):
        body = {"chat": f"telegram:{sent.chat}", "id": sent.id, "text": sent.text, "run": sent.text.startswith("T")}
        return await self._post("send", json=body)

    async def _hook(self, sent):
        return await self._post(f"hooks/to{sent.chat}", {"Idempotency-Key": sent.id}, data=sent.text)

    async def _post(self, route, headers=(), **body):
        logs = [child.log.read_text() for child in self.nodes.running]
        if not (urls := [url for log in logs for url in re.findall(r"Open (http://[\d.]+:\d+)", log)[-1:]]):
            return False
        url, headers = f"{self.random.choice(urls)}/v1/{route}", dict(headers, Authorization=f"Bearer {SECRET}")
        try:
            async with aiohttp.request("POST", url, headers=headers, **body) as response:
                assert response.status in (200, 202, 429, 503), await response.text()
                return response.ok
        except aiohttp.ClientError:
            return False


def settings(model, agent):
    return {
        "TURNKEEPER_SHELL_ALLOW": str(model.work),
        "TURNKEEPER_SANDBOX": "off",
        "TURNKEEPER_APPROVAL_TIMEOUT": "20",
        "TURNKEEPER_TOKEN": SECRET,
        "TURNKEEPER_AGENTS": json.dumps({ACP_AGENT: {"command": agent.command()}}),
        "TURNKEEPER_HOOKS": json.dumps(
            {f"to{chat}": {"chat": f"telegram:{chat}", "secret": SECRET} for chat in PEOPLE}
        ),
    }


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_random_kills(process, agent, tmp_path, database):
    random, history = Random(), History(soon_s=3, modes=dict.fromkeys(map(str, PEOPLE), MODES[0]))
    process.telegram, process.model = WatchedTelegram(history), WatchedModel(history, random, tmp_path)
    chats, env = {chat: {chat: True} for chat in history.modes}, settings(process.model, agent)

    async def traffic():
        while True:
            people.act()
            await asyncio.sleep(random.expovariate(3))

    async def settle():
        await asyncio.gather(*programs.tasks)
        deadline, calm = now() + 300, 0
        while (calm < 12 or now() < talked_until + LONGEST_SCHEDULE_S) and now() < deadline:
            await asyncio.sleep(0.8)
            people.react()
            # Schedules that repeat keep starting work until the people have removed them, which they do before they
            # ask about what has no answer. Until then the store must empty again and again, but cannot stay empty.
            must_stay_calm = history.prompted_at <= now()
            if not process.telegram.unconfirmed and not process.rows(WORK):
                calm += 1
            elif must_stay_calm:
                calm = 0
        history.unsettled += ["work in the store"] * (now() >= deadline)

    with closing(postgres.Server()) as server:
        nodes = Nodes(process, server.new(), **env) if database == "postgres" else Alone(process, **env)
        programs = Programs(process, nodes, random)
        people = People(random, history, process.telegram.send, programs.push, now, chats, HABITS)
        people.check = process.model.check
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
        talked_until = now()
        process.model.failing = False
        await settle()
        await people.tidy_up(settle)
        resumed = process.rows("SELECT count(*) FROM events WHERE kind = 'resumed'")[0][0]

    process.model.add_runs()
    history.errors = re.findall(r"Traceback.*(?:\n .*)*\n.*", nodes.logs())
    verdict = checker.judge(history)
    print(
        f"\n{database}: {KILLS} kills, {len(history.sent)} updates, {resumed} turns resumed, {len(history.runs)} runs"
    )
    print(", ".join(f"{what}: {count}" for what, count in sorted(verdict.counts.items())))
    if verdict.broken:
        (tmp_path / "story.txt").write_text(story.tell(Outcome(history, verdict.broken, verdict.counts, [])))
    assert verdict.broken == [], f"{tmp_path / 'story.txt'} tells what happened"
