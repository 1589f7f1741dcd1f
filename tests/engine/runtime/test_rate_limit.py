"""The rate limits, as a platform counts them: when calls arrive, whatever happened to them on their way."""

import asyncio
from collections import defaultdict
from contextlib import closing

import pytest
from hypothesis import strategies as st

from tests.support.loop import VirtualLoop, now
from tests.support.model import Reply
from tests.support.properties import for_all
from tests.support.telegram import ME, POSTS, error
from turnkeeper.channels.telegram.channel import Telegram
from turnkeeper.channels.whatsapp.allowance import Allowance
from turnkeeper.core.channel import Address, Rate, TryLater
from turnkeeper.engine.runtime.rate_limit import Extra, RateLimiter
from turnkeeper.engine.turn import previews

PEOPLE = range(2000, 2120)


class Platform:
    name = account = "platform"

    def __init__(self, account_rate, hint_rate=None, chat_rate=None, apart=False):
        self.account_rate, self.hint_rate, self.counts_hints_apart = account_rate, hint_rate or account_rate, apart
        self.chat_rate = lambda _: chat_rate or Rate(1000, 1)
        self.arrivals = defaultdict(list)  # under each limit

    async def call(self, address, extra=None, there_s=0, back_s=0):
        await asyncio.sleep(there_s)
        chat = self.chat_rate(address)
        limits = [("hints", self.hint_rate)] if extra else []
        if extra in (None, Extra.EDIT) or not self.counts_hints_apart:
            limits.append(("account", self.account_rate))
        if extra in (None, Extra.EDIT):
            limits.append(((address.chat, chat.each_thread and address.thread), chat))
        for limit in limits:
            self.arrivals[limit].append(asyncio.get_running_loop().time())
        await asyncio.sleep(back_s)


def exceeds(times, rate):
    return any(last - first < rate.seconds for first, last in zip(times, times[rate.count :], strict=False))


def chat(name, thread=""):
    return Address("platform", "platform", str(name), thread)


async def reply(limiter, platform, address, *, commit_s=0, urgent=False, has_file=False, **delays):
    """Does what the sender does."""
    bell = asyncio.Event()

    async def wait():
        while not ticket.is_ready:
            await bell.wait()
            bell.clear()

    with closing(limiter.queue(platform, address, bell.set)) as ticket:
        if urgent:
            ticket.hurry()
        await wait()
        await asyncio.sleep(commit_s)
        if has_file:
            ticket.step_aside()
            await asyncio.sleep(commit_s)
            ticket.come_back()
            await wait()
        with ticket.calling():
            await platform.call(address, **delays)


async def show(limiter, platform, address, extra, **delays):
    """Does what the indicators do."""
    async with limiter.room_for(platform, extra):
        ticket = limiter.take_spare(platform, address, extra)
    if ticket:
        with ticket.calling():
            await platform.call(address, extra, **delays)


def run(work):
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(work)


SECONDS = st.sampled_from([0, 0, 0.001, 0.2, 0.999, 1, 3, 40]) | st.floats(0, 4)
RATES = st.builds(Rate, st.integers(1, 6), st.sampled_from([0.5, 1, 3]), st.booleans())
CALLS = st.fixed_dictionaries(
    {
        "at": SECONDS,
        "node": st.integers(0, 1),
        "thread": st.sampled_from(["", "thread"]),
        "chat": st.integers(0, 2),
        "extra": st.sampled_from([None, None, None, Extra.RECEIPT, Extra.TYPING, Extra.EDIT]),
        "cancelled_after": st.none() | st.none() | SECONDS,
        "way": st.fixed_dictionaries({"there_s": SECONDS, "back_s": SECONDS}),
        "how": st.fixed_dictionaries({"commit_s": SECONDS, "urgent": st.booleans(), "has_file": st.booleans()}),
    }
)


@for_all(
    100,
    st.builds(Platform, RATES, RATES, RATES, st.booleans()),
    st.lists(CALLS, min_size=10, max_size=40),
    st.lists(st.tuples(SECONDS, SECONDS), max_size=4),
    st.integers(1, 2),
)
def test_no_delay_or_stall_lets_a_rate_be_exceeded_or_a_reply_be_left(platform, calls, stalls, nodes):
    nodes = min(nodes, platform.account_rate.count, platform.hint_rate.count)
    limiters = [RateLimiter(lambda _: nodes) for _ in range(nodes)]

    async def make(call):
        node = call["node"] % nodes
        address = chat(f"{call['chat']} of node {node}", call["thread"])
        await asyncio.sleep(call["at"])
        limiters[node].forget_idle()
        if call["extra"]:
            await show(limiters[node], platform, address, call["extra"], **call["way"])
        else:
            await reply(limiters[node], platform, address, **call["how"], **call["way"])

    async def main():
        loop, tasks = asyncio.get_running_loop(), [asyncio.create_task(make(call)) for call in calls]

        def stall(seconds):
            loop._virtual.elapsed += seconds

        for at, seconds in stalls:
            loop.call_later(at, stall, seconds)
        for call, task in zip(calls, tasks, strict=True):
            if call["cancelled_after"] is not None:
                loop.call_later(call["at"] + call["cancelled_after"], task.cancel)
        done, left = await asyncio.wait(tasks, timeout=10_000)
        assert not left
        assert not any(task.exception() for task in done if not task.cancelled())
        await asyncio.sleep(10)
        for limiter in limiters:
            limiter.forget_idle()
            assert not limiter._windows

    run(main())
    assert not [limit for limit, times in platform.arrivals.items() if exceeds(times, limit[1])]


@pytest.mark.parametrize(("round_trip_s", "a_second"), [(0, 30), (0.1, 27), (0.3, 23)])
def test_each_place_is_used_again_a_second_after_its_response(round_trip_s, a_second):
    platform, limiter = Platform(Rate(30, 1)), RateLimiter(lambda _: 1)

    async def main():
        way = {"there_s": round_trip_s / 2, "back_s": round_trip_s / 2}
        await asyncio.gather(*(reply(limiter, platform, chat(number), **way) for number in range(301)))

    run(main())
    times = platform.arrivals["account", Rate(30, 1)]
    assert round(300 / (times[-1] - times[0])) == a_second


def test_urgent_replies_go_first_but_take_at_most_every_other_place():
    platform, limiter, order = Platform(Rate(1, 1)), RateLimiter(lambda _: 1), []

    async def send(name):
        await reply(limiter, platform, chat(name), urgent=name.isupper())
        order.append(name)

    async def main():
        await asyncio.gather(*map(send, "abcdXYZ"))

    run(main())
    assert "".join(order) == "aXbYcZd"


def test_no_minute_has_over_twenty_posts_to_a_telegram_group():
    platform = Platform(
        Rate(30, 1), chat_rate=Telegram("telegram", "1:token", "http://telegram.test").chat_rate(chat(-1))
    )
    limiter = RateLimiter(lambda _: 1)

    async def main():
        await asyncio.gather(*(reply(limiter, platform, chat(-1)) for _ in range(50)))

    run(main())
    assert not exceeds(platform.arrivals["account", Rate(30, 1)], Rate(20, 60))


@for_all(50, st.lists(st.tuples(SECONDS, SECONDS), min_size=5, max_size=20))
def test_whatsapps_other_methods_are_held_to_their_rates_too(calls):
    rate, arrivals = Rate(2, 3), []
    allowance = Allowance(rate)

    async def make(at, there_s):
        while True:
            await asyncio.sleep(at)
            try:
                with allowance.spending():
                    await asyncio.sleep(there_s)
                    return arrivals.append(asyncio.get_running_loop().time())
            except TryLater as error:
                at = error.after

    async def main():
        await asyncio.gather(*(make(*call) for call in calls))

    run(main())
    assert not exceeds(arrivals, rate)


async def start_with_a_crowd(world):
    await world.start(TELEGRAM_ALLOWED_USERS=",".join(map(str, [ME, *PEOPLE])))
    for person in PEOPLE:
        world.ask(user=person)


def times_of_posts(world):
    return [call.at for call in world.telegram.called(*POSTS)]


async def test_a_commands_reply_does_not_wait_behind_a_crowds_answers(world):
    await start_with_a_crowd(world)
    await world.until(lambda: len(times_of_posts(world)) >= 30)
    world.say("/stop")
    world.say("/mode", PEOPLE[-1])  # whose answer is the last in line
    await world.until(lambda: world.screen() and world.screen(PEOPLE[-1]))
    assert len(times_of_posts(world)) <= 60
    await world.settle()
    assert [len(world.answers(person)) for person in PEOPLE] == [1] * len(PEOPLE)
    assert world.screen(PEOPLE[-1])[0] == f"A{len(PEOPLE)}"
    assert not exceeds(times_of_posts(world), Rate(30, 1))


@pytest.mark.both_databases
async def test_a_restart_counts_what_was_sent_just_before_it(world):
    await world.start()
    for _ in range(6):
        world.say("/mode")
    await world.until(lambda: world.rows("SELECT count(*) FROM deliveries WHERE state = 'sent'") == [(3,)])
    await world.restart()
    await world.until(lambda: len(world.screen()) == 6)
    assert not exceeds(times_of_posts(world), Rate(3, 3))


async def test_a_crowds_previews_are_rendered_only_when_there_is_room_for_them(world, monkeypatch):
    rendered, render = [], previews._first_chunk
    monkeypatch.setattr(previews, "_first_chunk", lambda *args, **more: rendered.append(now()) or render(*args, **more))
    world.model.script = lambda ask: Reply([*["Well, "] * 5, ask.answer], seconds=6)
    await start_with_a_crowd(world)
    await world.settle()
    assert 0 < len(rendered) < len(PEOPLE)
    assert [len(world.answers(person)) for person in PEOPLE] == [1] * len(PEOPLE)


def refuse_formatting(world):
    async def fault(call):
        return error(400, "Bad Request: can't parse entities") if "entities" in call.params else None

    world.telegram.fault = fault


async def test_a_plain_resend_takes_a_place_of_its_own(world):
    world.model.script = lambda ask: Reply([f"**{ask.answer}**"])
    refuse_formatting(world)
    await start_with_a_crowd(world)
    await world.settle()
    assert [len(world.answers(person)) for person in PEOPLE] == [1] * len(PEOPLE)
    assert len(times_of_posts(world)) == 2 * len(PEOPLE)
    assert not exceeds(times_of_posts(world), Rate(30, 1))


async def test_the_plain_resends_of_a_previews_edits_keep_to_the_chats_rate(world):
    world.model.script = lambda ask: Reply([*["**Well**, "] * 20, ask.answer], seconds=20)
    refuse_formatting(world)
    await world.start()
    world.ask()
    await world.settle()
    calls = world.telegram.called("sendMessage", "editMessageText")
    assert len(calls) > 10
    assert world.answers() == [["A1"]]
    assert not exceeds([call.at for call in calls], Rate(3, 3))


async def test_a_shutdown_while_a_resend_waits_leaves_nothing_in_doubt(world, monkeypatch):
    monkeypatch.setattr(Telegram, "chat_rate", lambda *_: Rate(1, 50))
    world.model.script = lambda ask: Reply([f"**{ask.answer}**"])
    refuse_formatting(world)
    await world.start()
    world.ask()
    await world.until(lambda: times_of_posts(world))
    await world.terminate()
    await world.restart()
    await world.settle()
    assert world.screen() == ["A1"]


async def test_a_crash_while_a_resend_waits_leaves_nothing_in_doubt(world, monkeypatch):
    monkeypatch.setattr(Telegram, "chat_rate", lambda *_: Rate(1, 50))
    world.model.script = lambda ask: Reply([f"**{ask.answer}**"])
    refuse_formatting(world)
    await world.start()
    world.ask()
    await world.until(lambda: times_of_posts(world))
    await asyncio.sleep(5)
    await world.restart()
    await world.settle()
    assert world.screen() == ["A1"]


async def test_a_stop_drops_a_part_whose_resend_waits(world, monkeypatch):
    monkeypatch.setattr(Telegram, "chat_rate", lambda *_: Rate(1, 50))
    world.model.script = lambda ask: Reply([f"{'word ' * 1000}**{ask.answer}**"])
    refuse_formatting(world)
    await world.start()
    world.ask()
    await world.until(lambda: len(times_of_posts(world)) == 2)
    await asyncio.sleep(5)
    world.say("/stop")
    await world.settle()
    assert ["entities" in call.params for call in world.telegram.called(*POSTS)] == [False, True, False]
    assert world.screen()[1:] == ["Dropped 1 unsent part of the reply."]
