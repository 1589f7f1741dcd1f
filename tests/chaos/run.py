"""Kills a real `serve`, and now and then its platform's server, while people talk to it."""

import asyncio
import itertools
import os
import re
from collections import Counter
from random import Random

from tests.chaos.judge import LAST_WORD
from tests.support.loop import now
from tests.support.model import Reply

KILLS = int(os.environ.get("KILLS", 20))
KILLS_FOR_EACH_OF_THE_SERVER = 10
PAUSE_S = 1.5  # the mean, between two messages of one person
INSTANT_S = 4  # how long a kill waits for its instant
SETTLE_S = 120
QUIET_S = 5  # for a late repeat to show

UNFINISHED = (
    "SELECT 'turn', id FROM turns WHERE ended_at IS NULL UNION SELECT 'send', id FROM deliveries WHERE done_at IS NULL"
)


class Run:
    """`instants` are those at which the gateway is killed, in turn. The server is killed at the first of them."""

    def __init__(self, process, server, relays, instants):
        self.process, self.server, self.relays, self.instants = process, server, relays, instants
        self.random, self.counts = Random(), Counter()
        self.is_talking, self._talkers = True, []
        self._tags, self._began, self._starting_s = itertools.count(1), now(), 0
        process.model.script = self._reply

    def _reply(self, ask):
        """Some replies take long enough to get a preview."""
        text = f"{ask.answer} and then {'some more words, ' * 8}{LAST_WORD}"
        return Reply(text, seconds=self.random.choice((0, 0, 0.1, 0.3, 1.6)))

    def question(self):
        return f"Q{next(self._tags)}"

    async def pause(self):
        await asyncio.sleep(min(self.random.expovariate(1 / PAUSE_S), 3 * PAUSE_S))

    def add_talker(self, coroutine):
        """It must end once `is_talking` is false."""
        self._talkers.append(asyncio.create_task(coroutine))

    async def start(self, settings):
        await self.relays.start()
        await self.process.prepare()
        self.process.env |= {"TELEGRAM_BOT_TOKEN": ""} | settings
        self._gateway = await self.process.serve()

    async def kill_often(self, before_kill=None):
        for number, instant in zip(range(1, KILLS + 1), itertools.cycle([*self.instants, None])):
            if before_kill:
                await before_kill(number)
            if number % KILLS_FOR_EACH_OF_THE_SERVER == KILLS_FOR_EACH_OF_THE_SERVER // 2:
                await self._kill_server()
            await self._kill_gateway(instant)
        self.is_talking = False
        await asyncio.gather(*self._talkers)

    async def _let_it_work(self):
        await asyncio.sleep(self.random.uniform(0, 0.5))
        assert self._gateway.returncode is None, f"the gateway ended by itself; see {self.process.log}"
        for talker in self._talkers:
            if talker.done():
                talker.result()

    async def _kill_gateway(self, instant):
        await self._let_it_work()
        async with self.relays.at(instant, INSTANT_S if instant else 0) as has_come:
            if not has_come or instant.arrives:
                await asyncio.sleep(self.random.uniform(0, 0.03 if has_come else 1))
            self._gateway.kill()
            await self._gateway.wait()
        self.counts[f"kills {instant.name if has_come else 'at random'}"] += 1
        self.counts["kills with work in the store"] += bool(self.process.rows(UNFINISHED))
        killed_at = now()
        self._gateway = await self.process.serve()
        self._starting_s += now() - killed_at

    async def _kill_server(self):
        await self._let_it_work()
        async with self.relays.at(self.instants[0], INSTANT_S):
            self.relays.stop()
            self.server.kill()
        self.counts["kills of the server"] += 1
        await asyncio.sleep(self.random.uniform(0, 1))
        await asyncio.to_thread(self.server.start)
        await self.relays.start()
        # The same gateway must find its way back, with no restart to help it.
        asked = len(self.process.model.asks)
        await self.process.until(lambda: len(self.process.model.asks) > asked + 2, SETTLE_S)

    async def settle(self, judge, go_on):
        """Returns the verdict a while after the last answer, or once `SETTLE_S` have passed without it.

        `go_on` has people do what the gateway's notices ask of them, which is to write again or to send /retry.
        """
        deadline = now() + SETTLE_S
        while now() < deadline and (self.process.rows(UNFINISHED) or (await judge()).lacks_an_answer):
            await go_on()
            await asyncio.sleep(1)
        await asyncio.sleep(QUIET_S)
        return await judge()

    def conclude(self, name, verdict):
        counts = ", ".join(f"{what}: {count}" for what, count in sorted((self.counts + verdict.counts).items()))
        took = f"{now() - self._began:.0f} s, of which {self._starting_s:.0f} s in restarts"
        print(f"\n{name}: {KILLS} kills in {took}. {counts}")
        # The model answers a question once however often it is shown it, so the server cannot show this.
        twice = {tag for ask in self.process.model.asks for tag, count in Counter(ask.questions).items() if count > 1}
        broken = verdict.broken + [f"given to the model twice: {tag}" for tag in sorted(twice)]
        broken += re.findall(r"Traceback.*(?:\n .*)*\n.*", self.process.log.read_text())
        assert not broken, "\n".join([f"the gateway's log is {self.process.log}", *broken])
        assert self.counts["kills with work in the store"] >= KILLS / 2, "too few kills hit any work"

    async def aclose(self):
        for talker in self._talkers:
            talker.cancel()
        await asyncio.gather(*self._talkers, return_exceptions=True)
        await self.relays.close()
