"""Posts past the limits of catching up get one notice, and only where someone was owed an answer."""

import asyncio

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP, Trait, needs
from tests.engine.inbound.test_set_aside import TOLD
from tests.engine.outbound.test_unsent import broken
from tests.support.telegram import ME, OTHER, STRANGER
from turnkeeper.channels.discord import history as discord
from turnkeeper.core import limits


def notices(stage, *args, **where):
    return sum("I was away" in text for text in stage.screen(*args, **where))


async def go_down(stage):
    await stage.settle()
    await stage.world.end()
    await asyncio.sleep(5)


async def come_back(stage, after=600):
    """Connects twice, since the second catch-up must not repeat a notice."""
    await asyncio.sleep(after)
    await stage.start()
    await asyncio.sleep(15)
    stage.platform.disconnect(1)
    await asyncio.sleep(20)
    await stage.settle()


@needs(Trait.HISTORY, Trait.GROUPS)
async def test_posts_that_are_too_old(stage):
    platform = stage.platform
    await stage.start()
    for user in (ME, OTHER, STRANGER):
        platform.say("Hello", user)
    for group in (GROUP, GROUP + 1):
        platform.say("Hello", group=group, mention=True)
    await go_down(stage)
    platform.say("Q1"), platform.say("Q2"), platform.say("Q3", STRANGER)
    platform.say("Q4", OTHER, group=GROUP, mention=True)
    platform.say("Chatter", OTHER, group=GROUP + 1), platform.say("Q5", STRANGER, group=GROUP + 1, mention=True)
    await come_back(stage, limits.CATCH_UP_S + 60)
    assert [notices(stage, user) for user in (ME, OTHER, STRANGER)] == [1, 0, 0]
    assert [notices(stage, group=group) for group in (GROUP, GROUP + 1)] == [1, 0]
    assert stage.answers() == []


@pytest.mark.parametrize(("posts", "told"), [(3, 0), (5, 1)])
@needs(Trait.HISTORY)
async def test_too_many_posts(stage, monkeypatch, posts, told):
    monkeypatch.setattr(limits, "CATCH_UP_POSTS", 3)
    await stage.start(busy_mode="queue")
    stage.platform.say("Hello")
    await go_down(stage)
    for number in range(posts):
        stage.platform.say(f"Q{number}")
    # It comes back as soon as no event is retried any more, so that the second catch-up may read the same posts.
    await come_back(stage, stage.platform.retries_events_s + 60)
    assert (notices(stage), stage.answers()) == (told, [f"A{number}" for number in range(posts - 3, posts)])


@needs(Trait.HISTORY, Trait.OTHER_PEOPLE)
async def test_too_many_chats(stage, monkeypatch):
    monkeypatch.setattr(limits, "CATCH_UP_PLACES", 1)
    stage.platform.shorten_catching_up(monkeypatch)
    quiet = 1003
    await stage.start(**stage.platform.environment(4, [ME, OTHER, quiet], [ME]))
    for user in (quiet, OTHER, ME):
        await stage.exchange("Hello", user)
    await go_down(stage)
    stage.platform.say("Q1"), stage.platform.say("Q2", OTHER)
    await come_back(stage)
    assert [(stage.answers(user), notices(stage, user)) for user in (ME, OTHER, quiet)] == [
        (["A1"], 0),
        ([], 1),
        ([], 0),
    ]


@needs(Trait.HISTORY, Trait.THREADS)
async def test_a_thread_that_is_too_long_to_read(stage, monkeypatch):
    stage.platform.shorten_catching_up(monkeypatch)
    await stage.start()
    root = await stage.exchange("Begin", OTHER, group=GROUP)
    await stage.exchange("Q1", group=GROUP, thread=root, mention=True)
    await go_down(stage)
    for _ in range(10):
        stage.platform.say("Chatter", OTHER, group=GROUP, thread=root)
    await come_back(stage)
    assert notices(stage, group=GROUP, thread=root) == notices(stage, group=GROUP) == 1


@needs(Trait.HISTORY, Trait.REPLAY, Trait.OTHER_PEOPLE)
async def test_a_missed_post_that_cannot_be_translated_is_set_aside(stage, monkeypatch):
    await stage.start()
    stage.platform.say("Hello", OTHER)
    await go_down(stage)
    stage.platform.say("Q1", OTHER)
    with monkeypatch.context() as patch:
        broken(patch, *stage.platform.translator)
        await come_back(stage)
    await stage.exchange("/aside replay all")
    assert (sum(TOLD in text for text in stage.screen(OTHER)), stage.answers(OTHER)) == (1, ["A1"])


async def test_the_admin_is_told_when_catching_up_fails(world, monkeypatch):
    world.may_crash = True
    await (stage := Stage(world, "discord")).start()
    stage.platform.say("Hello")
    await go_down(stage)
    broken(monkeypatch, discord.History, "missed")
    await come_back(stage)
    assert sum("while catching up" in text for text in stage.screen()) == 1
