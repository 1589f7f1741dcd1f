"""Follow-ups, outages and crashes: each message is still answered once, and in order."""

import asyncio
import re
import time
from collections.abc import Callable

from aiohttp import web

from tests.peers.gateways import USERS
from tests.peers.model import Ask, Json, Reply, answer, answer_to, error
from tests.peers.scenarios.suite import Suite
from tests.peers.telegram import POSTING, failure
from tests.peers.world import ME, QUIET, START_PATIENCE, World, expect

suite = Suite("Follow-ups, outages and crashes")


def rate_limited() -> web.Response:
    return error(429, "Rate limit reached", "rate_limit_exceeded", retry_after="2")


def model_fails_for(world: World, seconds: float, response: Callable[[], web.Response]) -> None:
    back_at = time.monotonic() + seconds

    async def script(ask: Ask) -> Reply | web.Response:
        return response() if time.monotonic() < back_at else answer(ask)

    world.model.script = script


def write_note(world: World, ask: Ask, number: int) -> Reply:
    arguments = {"path": str(world.workspace / f"note{number}.txt"), "content": "noted"}
    return Reply(call=(ask.tool("write_file", "write"), arguments))


async def in_context_once(world: World, tag: str) -> None:
    """Fails unless the model reads the message, and no more often than any other: some gateways quote the chat too."""
    await world.each_answered_once(ordinary := world.ask())
    await world.each_answered_once(world.ask())
    heard = world.model.asks[-1].text("user", "tool")
    expect(1 <= heard.count(tag) <= heard.count(ordinary), f"the message is in the context {heard.count(tag)} times")


@suite.scenario()
async def follow_up_near_the_reply(world: World) -> None:
    """A follow-up just before or after the reply neither repeats the old answer nor vanishes."""
    await world.warm_up()
    world.model.think = 1.0

    async def pair(user: int, offset: float) -> None:
        first = world.ask(user)
        await world.until(lambda: world.model_saw(first))
        await asyncio.sleep(world.model.think + offset)
        world.ask(user)

    offsets = (-0.6, -0.3, -0.15, -0.05, -0.02, 0, 0.02, 0.05, 0.15, 0.4, 0.8, 1.5)
    for batch in range(3):  # four chats at a time, each with its own offset
        await asyncio.gather(*(pair(USERS[1 + i], offsets[i]) for i in range(batch, len(offsets), 3)))
    await world.each_answered_once()


@suite.scenario()
async def follow_up_on_a_cold_start(world: World) -> None:
    """A follow-up sent before anything was shown joins the turn: one reply covers both."""
    world.model.think = 4.0
    first = world.ask()
    await world.until(lambda: world.model_saw(first), START_PATIENCE)
    await asyncio.sleep(0.1)
    world.ask()
    await world.each_answered_once()
    replies = [text for text in world.telegram.screen(ME) if any(answer_to(tag) in text for tag in world.asked)]
    expect(len(replies) == 1, "two replies instead of one")


@suite.scenario()
async def follow_up_between_tools(world: World) -> None:
    """A follow-up reaches the model within one step, and finished tool work is kept."""
    await world.warm_up()
    world.model.think = 1.5

    async def script(ask: Ask) -> Reply:
        steps = len(ask.tool_results)
        return write_note(world, ask, steps) if steps < 5 else answer(ask)

    world.model.script = script
    world.ask()
    expect(await world.until(lambda: world.model.asks[-1].tool_results), "no tool ran")
    second = world.ask()
    await world.each_answered_once()
    expect((world.workspace / "note0.txt").exists(), "the tool wrote no file")
    step = next(len(ask.tool_results) for ask in world.model.asks if second in ask.questions)
    expect(step >= 1, "the follow-up threw finished tool work away")
    expect(step <= 3, f"the follow-up waited until tool step {step}")


@suite.scenario()
async def burst(world: World) -> None:
    """Twelve quick messages are each answered once, and the model reads them in order."""
    await world.warm_up()
    world.model.think = 1.5
    for _ in range(12):
        world.ask()
        await asyncio.sleep(0.7)
    await world.each_answered_once()
    seen = world.model.asks[-1].questions
    expect(seen == sorted(seen), "the model read the messages out of order")


@suite.scenario()
async def messages_during_an_outage(world: World) -> None:
    """Fifteen messages into a 30 s outage: few retries, few notices, all answered afterwards."""
    await world.warm_up()
    asks_before, shown_before = len(world.model.asks), len(world.telegram.screen(ME))
    model_fails_for(world, 30, lambda: error(502, "Bad gateway"))
    for _ in range(15):
        world.ask()
        await asyncio.sleep(1.9)
    tries, notices = len(world.model.asks) - asks_before, len(world.telegram.screen(ME)) - shown_before
    await world.each_answered_once()
    expect(tries <= 20, f"{tries} model requests during the outage")
    expect(notices <= 3, f"{notices} notices during the outage")


@suite.scenario()
async def rate_limit_is_remembered(world: World) -> None:
    """A message that met only 429s is still in the context of the next one, once."""
    await world.warm_up()
    model_fails_for(world, 25, rate_limited)
    first = world.ask()
    await asyncio.sleep(26)
    await in_context_once(world, first)


@suite.scenario()
async def rate_limit_is_answered(world: World) -> None:
    """A message that met 40 s of 429s is answered without being sent again."""
    await world.warm_up()
    model_fails_for(world, 40, rate_limited)
    world.ask()
    await asyncio.sleep(40)
    await world.each_answered_once()


@suite.scenario(not_for={"openclaw": "it asks for a summary, but the stand-in model's fails its quality check"})
async def context_overflow(world: World) -> None:
    """When the provider says the history is too long, the new message is still answered."""
    await world.warm_up()
    first_question = next(iter(world.asked))
    first_tokens = world.model.asks[-1].size // 4
    for number in range(48):
        filler = " ".join(f"item{number}x{word}" for word in range(300))
        expect(await world.answered(world.ask(words="{} " + filler)), "no answer while the history grew")
    history_tokens = world.model.asks[-1].size // 4 - first_tokens
    world.model.window = first_tokens + history_tokens * 2 // 3
    before = len(world.model.asks)
    await world.each_answered_once(world.ask())
    await world.each_answered_once(world.ask())
    expect(len(world.model.asks) - before <= 8, "the same overflow was retried in a loop")
    expect(answer_to(first_question) in world.model.asks[-1].answers, "the history was dropped, not summarised")


@suite.scenario()
async def killed_mid_turn(world: World) -> None:
    """SIGKILL while the model thinks: the answer comes after the restart."""
    await world.warm_up()
    world.model.think = 3.0
    tag = world.ask()
    await world.until(lambda: world.model_saw(tag))
    await asyncio.sleep(1)
    world.kill()
    await world.start()
    await world.each_answered_once()


@suite.scenario()
async def killed_on_receipt(world: World) -> None:
    """SIGKILL at the instant the update is confirmed to Telegram: it was stored first."""
    await world.warm_up()
    world.model.think = 1.0
    world.telegram.on_confirm = world.kill
    world.ask()
    await world.until(lambda: not world.telegram.unconfirmed)
    world.telegram.on_confirm = None
    world.kill()
    await world.start()
    await world.each_answered_once()


@suite.scenario()
async def killed_after_a_tool(world: World) -> None:
    """SIGKILL after a tool finished: the turn goes on from there and does not run it again."""
    await world.warm_up()
    world.model.think = 2.0

    async def script(ask: Ask) -> Reply:
        return answer(ask) if ask.tool_results else write_note(world, ask, 0)

    world.model.script = script
    world.ask()
    expect(await world.until(lambda: world.model.asks[-1].tool_results), "no tool ran")
    await asyncio.sleep(0.5)
    world.kill()
    expect((note := world.workspace / "note0.txt").exists(), "the tool wrote no file")
    note.unlink()
    before = len(world.model.asks)
    await world.start()
    await world.each_answered_once()
    expect(world.model.asks[before].tool_results, "the finished tool call was forgotten and run again")
    expect(not note.exists(), "the finished tool was run again")


@suite.scenario()
async def restarted_mid_turn(world: World) -> None:
    """SIGTERM during a slow turn, and messages sent while it is down: all are answered."""
    await world.warm_up()
    world.model.think = 8.0
    tag = world.ask()
    await world.until(lambda: world.model_saw(tag))
    await world.terminate()
    world.model.think = 0
    world.ask(USERS[1])
    world.ask(USERS[2])
    await world.start()
    await world.each_answered_once()


@suite.scenario()
async def update_delivered_twice(world: World) -> None:
    """An update that Telegram offers again after a restart starts no second turn."""
    await world.warm_up()
    tag = world.question(ME)
    update = world.telegram.say(ME, f"Please look at {tag}")
    await world.each_answered_once()
    world.kill()
    world.telegram.offer_again(update)
    await world.start()
    await asyncio.sleep(8)
    await in_context_once(world, tag)


@suite.scenario()
async def telegram_is_down(world: World) -> None:
    """Thirty seconds of 502 on every send: the finished answer still arrives, once."""
    await world.warm_up()
    back_at = time.monotonic() + 30

    async def fault(method: str, _: Json) -> web.Response | None:
        return failure(502, "Bad Gateway") if method in POSTING and time.monotonic() < back_at else None

    world.telegram.fault = fault
    world.ask()
    await asyncio.sleep(30)
    await world.each_answered_once()


@suite.scenario()
async def flood_control(world: World) -> None:
    """A 429 from Telegram is waited out, not hammered, and the answer arrives."""
    await world.warm_up()
    refused: list[float] = []

    async def fault(method: str, _: Json) -> web.Response | None:
        left = round(refused[0] + 12 - time.monotonic()) if refused else 12
        if method not in POSTING or left <= 0:
            return None
        refused.append(time.monotonic())
        return failure(429, f"Too Many Requests: retry after {left}", retry_after=left)

    world.telegram.fault = fault
    world.ask()
    await world.each_answered_once()
    expect(len(refused) <= 2, f"{len(refused)} sends ignored retry_after")


@suite.scenario()
async def long_reply(world: World) -> None:
    """A streamed reply of 12,000 characters with code and emoji arrives whole and in order."""
    await world.warm_up()
    words = [f"w{number:04}" for number in range(900)]
    prose = " ".join(f"**{word}** 🙂 <ok> &" if i % 9 == 0 else word for i, word in enumerate(words[:500]))
    code = "\n".join(f"print({word} < 3)" for word in words[500:])

    async def script(ask: Ask) -> Reply:
        return Reply(f"{prose}\n\n```python\n{code}\n```\n\n{answer(ask).text}", seconds=4)

    world.model.script = script
    await world.each_answered_once(world.ask())
    screen = "".join(world.telegram.screen(ME))
    shown = re.findall(r"w\d{4}", screen)
    expect(shown == words, f"{len(shown)} words shown of {len(words)}, or out of order")
    expect(screen.count("<ok>") == prose.count("<ok>"), "text in angle brackets was dropped")


@suite.scenario()
async def stop_command(world: World) -> None:
    """/stop ends the turn for good, and the next message is answered."""
    await world.warm_up()
    world.model.think = 8.0
    stopped = world.ask()
    await world.until(lambda: world.model_saw(stopped))
    shown = len(world.telegram.screen(ME))
    world.telegram.say(ME, "/stop")
    expect(await world.until(lambda: len(world.telegram.screen(ME)) > shown, 5), "/stop got no reply in 5 s")
    await asyncio.sleep(8 + QUIET)
    expect(not world.answers(stopped), "the stopped turn answered anyway")
    world.model.think = 0
    await world.each_answered_once(world.ask())


@suite.scenario()
async def stranger(world: World) -> None:
    """Someone who is not allowed never reaches the model."""
    tag = world.ask(4242)
    await world.warm_up()
    await asyncio.sleep(QUIET)
    expect(not world.model_saw(tag), "a stranger's message reached the model")
    expect(answer_to(tag) not in "".join(world.telegram.screen(ME)), "a stranger's answer leaked")
