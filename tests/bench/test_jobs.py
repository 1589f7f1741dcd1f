"""A chat beside 200 running jobs. It prints each figure beside its target."""

import asyncio
import random
import statistics
import time

import pytest

from tests.bench.gauge import report, scaled
from tests.bench.test_scale import exchange, serving, shown_after
from tests.engine.features.test_jobs import delegate, is_sub_agents
from tests.support.model import Reply
from tests.support.telegram import ME

pytestmark = pytest.mark.bench

PEOPLE = range(ME, ME + scaled(25))  # the first of them is the one whose turns are timed
SUB_AGENTS, COMMANDS = 6, 2  # of each person
JOBS = len(PEOPLE) * (SUB_AGENTS + COMMANDS)
BUILD = "until [ -e finished ]; do echo Still building; sleep 2; done\n"


class Work:
    """The model's part. A sub-agent streams for 5 to 25 s and then reads some of a file, again and again."""

    def __init__(self):
        self.finished = False
        self._random = random.Random(0)

    def reply(self, ask):
        role, text, _ = ask.messages[-1]
        if is_sub_agents(ask):
            if self.finished:
                return Reply("It is all read.")
            call = "read_file", {"path": f"{len(ask.results)}.txt"}
            return Reply("I will read on. " * 20, [call], seconds=self._random.uniform(5, 25))
        if role == "user" and text.endswith("Begin"):
            command = "shell", {"command": "sh build.sh", "background": True}
            return Reply(calls=[*(delegate(f"Read part {n}") for n in range(SUB_AGENTS)), *[command] * COMMANDS])
        return Reply(ask.answer)


async def delays(gateway):
    found = []
    for _ in range(scaled(50)):
        await asyncio.sleep(1.05)  # which keeps the chat to Telegram's one message a second
        found.append(await exchange(gateway))
    return found


async def lateness(gateway, number):
    await asyncio.sleep(1.05)
    gateway.say(f"/schedules remind in 3s | Reminder {number}")
    ((due_at,),) = await gateway.until(lambda: gateway.rows(f"SELECT due_at FROM schedules WHERE id = {number}"))
    return await shown_after(gateway, due_at, f"⏰ Reminder {number}")


async def test_two_hundred_jobs_hold_up_no_turn_and_no_reminder(process, tmp_path):
    def running():
        return len(gateway.rows("SELECT id FROM jobs WHERE ended_at IS NULL"))

    def results():
        return gateway.rows("SELECT job_id FROM messages WHERE kind = 'result' AND state = 'answered' ORDER BY job_id")

    async with serving(tmp_path / "node/home", PEOPLE, TURNKEEPER_SHELL_ALLOW="sh build.sh") as gateway:
        (gateway.workspace / "build.sh").write_text(BUILD)
        for number in range(50):
            (gateway.workspace / f"{number}.txt").write_text(f"A line of part {number}.\n" * 100)
        work = Work()
        gateway.model.script = work.reply
        await exchange(gateway)
        idle = await delays(gateway)

        for person in PEOPLE:
            gateway.ask("{} Begin", person)
        await gateway.until(lambda: running() == JOBS, 300)
        await asyncio.sleep(5)  # for the commands to start, and the sub-agents to fall out of step
        began, own_s, wardens_s = time.time(), gateway.cpu_s(), gateway.childrens_cpu_s()
        busy = await delays(gateway)
        lates = [await lateness(gateway, number + 1) for number in range(scaled(10))]
        took = time.time() - began
        own, wardens = (gateway.cpu_s() - own_s) / took, (gateway.childrens_cpu_s() - wardens_s) / took
        assert running() == JOBS

        print(f"\n\n{JOBS} jobs take {own:.0%} of a core in a gateway of {gateway.megabytes():.0f} MB", end="")
        print(f", and {wardens:.0%} in the commands' wardens", end="")
        usual, loaded = statistics.median(idle), statistics.median(busy)
        times = f"{loaded * 1000:.0f} ms against {usual * 1000:.0f} ms; at worst {max(busy) * 1000:.0f} ms"
        report("A turn's delay beside them", f"{loaded / usual:.2f} times ({times})", 2, loaded <= 2 * usual)
        report("The latest reminder", f"{max(lates):.2f} s late", "1 s", max(lates) < 1)
        print()

        work.finished = True
        (gateway.workspace / "finished").touch()
        await gateway.until(lambda: len(results()) >= JOBS, 300)
        assert results() == gateway.rows("SELECT id FROM jobs WHERE state = 'done' ORDER BY id")
