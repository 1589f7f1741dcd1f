"""What a long history adds to a turn, and where a client that sends only its last messages ends up."""

import asyncio
import itertools
import json
import statistics
import time
from collections import defaultdict
from contextlib import asynccontextmanager

import aiohttp
import pytest

from tests.bench.gauge import Gauged, report, scaled
from tests.support import filling
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from tests.support.world import KEY
from turnkeeper.config.providers import KNOWN

pytestmark = pytest.mark.bench

EARLIER = scaled(1000)
ROUNDS = scaled(30)
WARM_UP = 3
TARGET = 3
MINUTES_APART = 7  # the earlier messages

BY_ADDRESS = "by address"
# One for each API, since most of the work is the SDK's, and they differ widely.
BY_NAME = (
    "deepseek:deepseek-flash",
    "openai:gpt-6.1-sol",
    "anthropic:claude-opus-5-5",
    "google:gemini-3.1-pro-preview",
)


def question(number):
    return f"Q{number} Which of the trains on that day would you take, and why that one?"


def answer(number):
    return (
        f"A{number} I would take the early one. It costs €4 more, but it is direct, and gets you there by noon.\n\n"
        "The later one has a change of only six minutes, which is often missed."
    )


@asynccontextmanager
async def serving(folder, model=BY_ADDRESS):
    folder.mkdir(parents=True)
    gateway = Gauged(folder, (ME, OTHER), probed=True)
    try:
        await gateway.prepare()
        gateway.env["TURNKEEPER_CONTEXT_TOKENS"] = "1000000"  # so that nothing is summarised
        if model != BY_ADDRESS:
            provider = model.partition(":")[0]
            root = gateway.env.pop("OPENAI_BASE_URL").removesuffix("/v1")
            url = root if provider in ("anthropic", "google") else f"{root}/v1"
            gateway.env |= {
                "TURNKEEPER_MODEL": model,
                KNOWN[provider].keys[0]: KEY,
                f"TURNKEEPER_ENDPOINTS__{provider.upper()}__BASE_URL": url,
            }
        await gateway.serve()
        yield gateway
    finally:
        await gateway.close()


class Chats:
    """A chat with a long history, and others with none. A turn returns the seconds until its answer was shown."""

    def __init__(self, gateway):
        self.gateway = gateway
        self.numbers = itertools.count(EARLIER + 1)
        self.model_took = 0
        gateway.model.script = self._reply

    def _reply(self, ask):
        self.model_took = time.time() - ask.at
        return Reply([answer(ask.messages[-1][1].rpartition("Q")[2].split()[0])])

    async def change_store(self, change):
        """Changes the rows while the gateway is down. Each earlier message gets a time of its own."""
        await self.gateway.stop()
        with filling.opened(self.gateway.folder) as database:
            change(database)
            database.execute(
                "UPDATE entries SET body = json_set(body, '$.at', at - (? - number / 2) * ?) WHERE number % 2",
                [EARLIER, MINUTES_APART * 60],
            )
        await self.gateway.serve()


class OverTelegram(Chats):
    async def fill(self):
        def lengthen(database):
            filling.long_session(database, 2 * (EARLIER - 1))
            texts = (write(number) for number in range(1, EARLIER + 1) for write in (question, answer))
            database.executemany(
                "UPDATE entries SET body = json_set(body, '$.text', ?) WHERE number = ?", zip(texts, itertools.count(1))
            )

        await self.later_turn()
        await self.change_store(lengthen)

    async def clear(self):
        await self._shown("/new", OTHER, "")

    async def first_turn(self):
        return await self._turn(OTHER)

    async def later_turn(self):
        return await self._turn(ME)

    async def _turn(self, user):
        number = next(self.numbers)
        return await self._shown(question(number), user, f"A{number} ")

    async def _shown(self, text, user, words):
        calls, began = self.gateway.telegram.calls, time.time()
        before = len(calls)

        def posts():
            return [call for call in calls[before:] if "text" in call.params and words in call.params["text"]]

        self.gateway.say(text, user)
        await self.gateway.until(posts)
        return posts()[0].at - began


class OverApi(Chats):
    async def fill(self):
        self.history = []
        for number in range(1, EARLIER):
            self.history += [line("user", question(number)), line("assistant", answer(number))]
        self.numbers = itertools.count(EARLIER)
        await self.later_turn()
        await self.change_store(lambda _: None)

    async def clear(self):
        pass

    async def first_turn(self):
        return await self.turn([])

    async def later_turn(self):
        return await self.turn(self.history)

    async def turn(self, history, last=None):
        """Adds a question and its answer to the history, of which it sends that many of the last messages, or all."""
        history.append(line("user", question(next(self.numbers))))
        body = json.dumps({"model": "turnkeeper", "messages": history[-last:] if last else history}).encode()
        headers = {"Authorization": f"Bearer {self.gateway.token}", "Content-Type": "application/json"}
        async with aiohttp.ClientSession(headers=headers) as client:
            began = time.time()
            async with client.post(f"{self.gateway.url}/v1/chat/completions", data=body) as response:
                assert response.status == 200, await response.text()
                history.append((await response.json())["choices"][0]["message"])
            return time.time() - began


def line(role, text):
    return {"role": role, "content": text}


def exact_cpu_s(gateway):
    """By the process's CPU clock, as `clock_getcpuclockid` numbers it. /proc counts only hundredths of a second."""
    return time.clock_gettime(~gateway.child.pid << 3 | 2)


async def measure(chats, turn):
    """Returns the turn's CPU time, its delay without the stand-in model's share, and the request to the model."""
    await asyncio.sleep(0.1)
    before = exact_cpu_s(chats.gateway)
    delay = await turn() - chats.model_took
    await asyncio.sleep(0.1)  # for the commits that follow the answer
    (ask,) = chats.gateway.model.asks
    return exact_cpu_s(chats.gateway) - before, delay, ask


@pytest.mark.parametrize("model", [BY_ADDRESS, *BY_NAME])
@pytest.mark.parametrize(("way", "kind"), [("Telegram", OverTelegram), ("the API", OverApi)], ids=["telegram", "api"])
async def test_a_long_history_costs_little(process, tmp_path, way, kind, model):
    async with serving(tmp_path / "node/home", model) as gateway:
        chats, cpus, delays = kind(gateway), defaultdict(list), defaultdict(list)
        await chats.fill()
        earlier = [f"Q{number}" for number in range(1, EARLIER + 1)]
        for done in range(WARM_UP + ROUNDS):  # in rotation, so that the machine's moods fall on both alike
            await chats.clear()
            for name, turn in (("first", chats.first_turn), ("later", chats.later_turn)):
                gateway.model.asks.clear()
                cpu, delay, ask = await measure(chats, turn)
                cpus[name].append(cpu)
                delays[name].append(delay)
                if name == "first":
                    assert len(ask.questions) == 1
                else:
                    assert ask.questions[: -1 - done] == earlier
                    assert ask.text("assistant").count("often missed") == EARLIER + done
        print(f"\n\nOver {way}, with the model {model}, after {EARLIER:,} turns", end="")
        # The mean has the garbage collector's work in it, which only some turns meet.
        for what, figures, usual in (("CPU", cpus, statistics.mean), ("Delay", delays, statistics.median)):
            first, later = (usual(figures[name][WARM_UP:]) * 1000 for name in ("first", "later"))
            figure = f"{later:.1f} ms against {first:.1f} for a first turn, {later / first:.2f} times"
            report(what, figure, TARGET, later / first <= TARGET)


async def test_a_sliding_window_stays_in_one_conversation(process, tmp_path):
    turns = 60
    async with serving(tmp_path / "node/home") as gateway:
        chats = OverApi(gateway)
        print()
        for last in (10, 11):
            history, before = [], gateway.rows("SELECT count(*) FROM conversations")[0][0]
            for _ in range(turns):
                await chats.turn(history, last)
            made = gateway.rows("SELECT count(*) FROM conversations")[0][0] - before
            report(f"Conversations for {turns} turns that send the last {last} messages", made, 1, made == 1)
        print()
