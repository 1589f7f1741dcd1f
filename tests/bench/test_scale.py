"""One node under load, with a large store, over time and at rest. It prints each figure beside its target."""

import asyncio
import gc
import itertools
import statistics
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from tests.bench.gauge import Gauged, report, scaled
from tests.bench.held_model import HeldModel
from tests.support import filling, model, telegram
from tests.support.model import Reply
from tests.support.telegram import ME, POSTS

pytestmark = pytest.mark.bench

HINTS = ("sendChatAction", "setMessageReaction")
LARGE = scaled(100_000)
STORES = {
    "an empty store": lambda _: None,
    f"{LARGE:,} idle conversations": lambda database: filling.idle_conversations(database, LARGE),
    f"{LARGE:,} entries before the summary": lambda database: filling.long_session(database, LARGE),
}


@asynccontextmanager
async def serving(folder, users=(ME,), probed=False, model=None, **settings):
    folder.mkdir(parents=True)
    gateway = Gauged(folder, users, probed)
    gateway.model = model or gateway.model
    try:
        await gateway.serve(**settings)
        yield gateway
    finally:
        await gateway.close()


async def refill(gateway, fill):
    await exchange(gateway)
    await gateway.stop()
    with filling.opened(gateway.folder) as database:
        fill(database)
        filling.summarise(database)
    await gateway.serve()
    await exchange(gateway)


async def shown_after(gateway, began, words, chat=ME):
    """Seconds, by the stand-in's clock."""

    def posts():
        recent = itertools.takewhile(lambda call: call.at >= began, reversed(gateway.telegram.calls))
        return [call for call in recent if call.params.get("chat_id") == chat and words in call.params.get("text", "")]

    await gateway.until(posts)
    return posts()[-1].at - began


async def exchange(gateway):
    began = time.time()
    return await shown_after(gateway, began, "A" + gateway.ask()["text"][1:])


async def stop_each(gateway, users, apart_s):
    """Has each of them send /stop. Returns the seconds until each was told that it had acted."""
    stops = []
    for user in users:
        await asyncio.sleep(apart_s)
        gateway.say("/stop", user)
        stops.append(asyncio.create_task(shown_after(gateway, time.time(), "Stopped 1", user)))
    return await asyncio.gather(*stops)


def report_stops(what, stops):
    figure = f"median {statistics.median(stops):.2f} s, worst {max(stops):.2f} s, of {len(stops)}"
    report(what, figure, "1 s", max(stops) < 1)


async def assert_answered_once(gateway, stopped, seconds):
    owed = {user: [] for user in gateway.users if user not in stopped}
    for tag, user in gateway.asked.items():
        owed.get(user, []).append([f"A{tag[1:]}"])
    deadline = time.time() + seconds
    for user, answers in owed.items():
        while len(gateway.answers(user)) < len(answers) and time.time() < deadline:
            await asyncio.sleep(0.1)
    await asyncio.sleep(1)  # for a repeat
    assert {user: gateway.answers(user) for user in owed} == owed
    assert not [user for user in stopped if gateway.answers(user)]


def busiest(calls, seconds):
    """The most of those calls that arrived within so many seconds."""
    times = [call.at for call in calls]
    return max(bisect_left(times, at + seconds) - index for index, at in enumerate(times))


def assert_within_rates(gateway):
    calls, posts = gateway.telegram.called(*POSTS, *HINTS, "deleteMessage"), defaultdict(list)
    for call in calls:
        if call.method not in HINTS:
            posts[call.params["chat_id"]].append(call)
    most, in_a_chat = busiest(calls, 1), max(busiest(chat, 3) for chat in posts.values())
    report("Most sends in one second", f"{most}, among {len(calls):,}", 30, most <= 30)
    assert most <= 30, "Telegram's rate for a bot was exceeded"
    assert in_a_chat <= 3, "Telegram's rate for a chat was exceeded"


async def test_a_thousand_turns_in_flight(process, tmp_path):
    users, hold_s = range(10_000, 10_000 + scaled(1000)), 10 + scaled(15)
    stopping, following = users[:: len(users) // 10], users[1::10]
    async with serving(tmp_path / "node/home", users) as gateway:
        gateway.model.script = lambda ask: Reply([*["Well, "] * hold_s, ask.answer], seconds=hold_s)
        began = time.time()
        for user in users:
            gateway.ask(user=user)
        await gateway.until(lambda: gateway.model.at_once == len(users), hold_s)
        print(f"\n\n{len(users):,} requests are open at the model after {time.time() - began:.1f} s", end="")
        gateway.model.script = lambda ask: Reply(ask.answer)
        for user in following:
            gateway.ask("/queue {}", user)  # each is owed a receipt
        report_stops("/stop is answered", await stop_each(gateway, stopping, 0.4))
        await assert_answered_once(gateway, stopping, 180)
        peak = gateway.megabytes("VmHWM")
        report("Peak memory", f"{peak:.0f} MB", "400 MB", peak < 400)

        assert_within_rates(gateway)
        calls = gateway.telegram.calls
        # All the turns have ended by the time that a quarter of the answers are out, so from then on replies wait.
        answers = [call for call in calls if "A" in call.params.get("text", "")]
        answers = answers[len(answers) // 4 :]
        indicators = sum(call.method in HINTS and answers[0].at < call.at < answers[-1].at for call in calls)
        rate = len(answers) / (answers[-1].at - answers[0].at)
        report(
            "Typing and receipts while replies wait",
            f"{indicators}, beside {rate:.1f} replies a second",
            "0",
            not indicators,
        )


@pytest.fixture
def no_collections():
    """The stand-ins hold thousands of connections, and a pause of theirs would be taken for the gateway's."""
    gc.disable()
    yield
    gc.enable()


async def test_ten_thousand_turns_in_flight(process, tmp_path, no_collections):
    count, stops, ending_a_second = scaled(10_000), 20, 100
    users = range(10_000, 10_000 + count + 2 * stops)
    stopping = users[:: len(users) // (2 * stops)][: 2 * stops]
    async with serving(tmp_path / "node/home", users, model=HeldModel()) as gateway:
        began, held = time.time(), gateway.model.held
        for user in users:
            gateway.ask(user=user)
        ending = [tag for tag, user in gateway.asked.items() if user not in stopping]
        await gateway.until(lambda: len(held) == len(users), 900)
        took = f"{time.time() - began:.0f} s, and {gateway.cpu_s():.0f} s of CPU"
        print(f"\n\n{len(held):,} requests are open at the model after {took}", end="")

        for user in [user for user in users if user not in stopping][::100]:
            gateway.ask("/queue {}", user)  # each is owed a receipt
        began, before = time.time(), gateway.cpu_s()
        delays = await stop_each(gateway, stopping[::2], 1)
        share = (gateway.cpu_s() - before) / (time.time() - began)
        assert len(held) == count + stops  # each /stop has closed its request, and no other has ended
        report_stops(f"/stop is answered among them, at {share:.0%} of a core", delays)

        # The answers now come faster than Telegram takes them, so thousands get in line.
        late_stops = asyncio.create_task(stop_each(gateway, stopping[1::2], count / ending_a_second / stops))
        for tag in ending:
            gateway.model.release(tag)
            await asyncio.sleep(1 / ending_a_second)
        report_stops("/stop is answered while they end", await late_stops)
        await gateway.until(lambda: not gateway.rows("SELECT 1 FROM turns WHERE ended_at IS NULL LIMIT 1"), 300)
        began = time.time()
        await asyncio.sleep(5)
        rate = sum(call.at > began for call in gateway.telegram.called(*POSTS, "deleteMessage")) / (time.time() - began)
        [(waiting,)] = gateway.rows("SELECT count(*) FROM deliveries WHERE done_at IS NULL")
        print(f"\nAll have ended. {waiting:,} replies are in line, and {rate:.1f} leave each second", end="")
        peak = gateway.megabytes("VmHWM")
        report("Peak memory", f"{peak:.0f} MB", "1,000 MB", peak < 1000)
        await gateway.stop()
        assert_within_rates(gateway)

        # Minutes more of the same would show nothing new, so a gateway without the flood limits sends the rest.
        gateway.probed = True
        await gateway.serve()
        await assert_answered_once(gateway, stopping, 600)
        print(f"\nThe other {len(gateway.asked) - len(stopping):,} messages were each answered once")


async def test_a_large_store_costs_no_more(process, tmp_path):
    async with AsyncExitStack() as stack:
        gateways = {}
        for name, fill in STORES.items():
            gateways[name] = await stack.enter_async_context(serving(tmp_path / name / "home"))
            await refill(gateways[name], fill)
        turns, delays = scaled(50), defaultdict(list)
        before = {name: gateway.cpu_s() for name, gateway in gateways.items()}
        for _ in range(turns):  # in rotation, so that the machine's moods fall on all alike
            for name, gateway in gateways.items():
                delays[name].append(await exchange(gateway))
                await asyncio.sleep(0.35)  # which keeps each chat to Telegram's one message a second
        costs = {name: (gateway.cpu_s() - before[name]) / turns for name, gateway in gateways.items()}
        empty, *large = STORES
        usual = {name: statistics.median(delays[name]) for name in STORES}
        print(f"\n\nA turn with {empty}: {costs[empty] * 1000:.1f} ms of CPU, {usual[empty] * 1000:.1f} ms", end="")
        for name in large:
            assert filling.SUMMARY in gateways[name].model.asks[-1].text()
            cpu, delay = costs[name] / costs[empty], usual[name] / usual[empty]
            report(f"With {name}", f"{cpu:.2f} times the CPU, {delay:.2f} times the delay", 1.2, max(cpu, delay) <= 1.2)


async def test_at_rest(process, tmp_path):
    async with serving(tmp_path / "node/home") as gateway:
        await refill(gateway, lambda database: filling.idle_conversations(database, LARGE))
        await asyncio.sleep(2)
        seconds, before = scaled(30), gateway.cpu_s()
        await asyncio.sleep(seconds)
        share = (gateway.cpu_s() - before) / seconds
        print()
        report(f"Idle, with {LARGE:,} conversations", f"{share:.2%} of a core", "0.5%", share < 0.005)
        lates = []
        for number in range(5):
            status, output = await gateway.run("schedules", "add", "1", "in 1h", f"Reminder {number}")
            assert status == 0, output
            gateway.rows(f"UPDATE schedules SET due_at = {(began := time.time())} WHERE ended_at IS NULL")
            lates.append(await shown_after(gateway, began, f"Reminder {number}"))
        report("Another process's write is acted on", f"within {max(lates):.2f} s", "1 s", max(lates) < 1)


class Traffic:
    """A hundred people at a time. Each has ten turns, one of them with a tool, and never comes back."""

    def __init__(self, gateway):
        self.gateway, self.model_fault, self.telegram_is_down = gateway, None, False
        self.faults = 0
        self._kinds = itertools.cycle(
            (lambda: model.error(503), lambda: model.error(429), lambda: Reply("Well", end="reset"))
        )
        self._answered = {}
        gateway.model.script, gateway.telegram.fault = self._reply, self._call

    async def run(self, users):
        async def people(waiting):
            for user in waiting:
                await self._talk(user)

        waiting = iter(users)
        await asyncio.gather(self._outages(), *(people(waiting) for _ in range(100)))

    async def _talk(self, user):
        owed = []
        for turn in range(10):
            self._answered[user] = asyncio.Event()
            question = self.gateway.ask("{} Look" if turn == 5 else "{}", user)["text"].split()[0]
            owed.append([f"A{question[1:]}"])
            await asyncio.wait_for(self._answered[user].wait(), 60)
        await self.gateway.until(lambda: len(self.gateway.answers(user)) >= len(owed))
        assert self.gateway.answers(user) == owed

    async def _outages(self):
        for fault in (next(self._kinds), None):
            await asyncio.sleep(1)
            self.model_fault, self.telegram_is_down = fault, fault is None
            await asyncio.sleep(0.7)
            self.model_fault, self.telegram_is_down = None, False

    def _reply(self, ask):
        self.gateway.model.asks.clear()
        if self.model_fault:
            self.faults += 1
            return self.model_fault()
        return Reply(calls=[("list_files", {})]) if ask.messages[-1][1].endswith("Look") else Reply(ask.answer)

    async def _call(self, call):
        self.gateway.telegram.calls.clear()
        if self.telegram_is_down:
            self.faults += 1
            return telegram.error(502, "Bad Gateway")
        if call.params.get("text", "").startswith("A"):
            self._answered[call.params["chat_id"]].set()
        return None


async def test_nothing_grows(process, tmp_path):
    rounds, each = 10, scaled(500)
    users = range(10_000, 10_000 + rounds * each)
    async with serving(tmp_path / "node/home", users, probed=True) as gateway:
        traffic, held, began = Traffic(gateway), [], time.time()
        print()
        for first in range(0, len(users), each):
            await traffic.run(users[first : first + each])
            await asyncio.sleep(0.5)
            gateway.hang_up()  # or connections that are kept alive would count
            await asyncio.sleep(1.5)
            held.append(await gateway.holdings())
            counts = ", ".join(f"{name} {count}" for name, count in held[-1].items())
            print(f"\nAfter {10 * (first + each):,} turns: {counts}", end="", flush=True)
        assert gateway.rows("SELECT state, count(*) FROM messages GROUP BY 1") == [("answered", 10 * len(users))]
        took = f"{time.time() - began:.0f} s, and {gateway.cpu_s():.0f} s of CPU"
        print(f"\nThat took {took}. {traffic.faults:,} requests failed in {2 * rounds} outages", end="")
        for name, warm in held[1].items():
            most, leeway = max(one[name] for one in held[1:]), 0.05 if name == "MB" else 0
            report(f"Growth in {name}", f"from {warm} to {most}", f"{leeway:.0%}", most <= warm * (1 + leeway))
        print()
