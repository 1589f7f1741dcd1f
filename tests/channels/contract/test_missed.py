"""Posts past the limits of catching up get one notice, and only where someone was owed an answer."""

import asyncio

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP
from tests.engine.inbound.test_set_aside import TOLD, TRANSLATION
from tests.engine.outbound.test_unsent import broken
from tests.support.telegram import ME, OTHER, STRANGER
from turnkeeper.channels.discord import history as discord
from turnkeeper.channels.slack import history as slack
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


async def test_posts_that_are_too_old(with_history):
    stage, platform = with_history, with_history.platform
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
async def test_too_many_posts(with_history, monkeypatch, posts, told):
    monkeypatch.setattr(limits, "CATCH_UP_POSTS", 3)
    await (stage := with_history).start(busy_mode="queue")
    stage.platform.say("Hello")
    await go_down(stage)
    for number in range(posts):
        stage.platform.say(f"Q{number}")
    # On Discord the second catch-up reads the same posts. Slack would still be retrying their events that soon.
    await come_back(stage, 60 if stage.name == "discord" else 600)
    assert (notices(stage), stage.answers()) == (told, [f"A{number}" for number in range(posts - 3, posts)])


async def test_too_many_chats(with_history, monkeypatch):
    monkeypatch.setattr(limits, "CATCH_UP_PLACES", 1)
    monkeypatch.setattr(slack, "NEW_CHATS", 0)
    stage, quiet = with_history, 1003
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


async def test_a_thread_that_is_too_long_to_read(with_history, monkeypatch):
    for module in (discord, slack):
        monkeypatch.setattr(module, "PAGE", 3)
        monkeypatch.setattr(module, "PAGES", 2)
    await (stage := with_history).start()
    root = await stage.exchange("Begin", OTHER, group=GROUP)
    await stage.exchange("Q1", group=GROUP, thread=root, mention=True)
    await go_down(stage)
    for _ in range(10):
        stage.platform.say("Chatter", OTHER, group=GROUP, thread=root)
    await come_back(stage)
    assert notices(stage, group=GROUP, thread=root) == notices(stage, group=GROUP) == 1


async def test_a_missed_post_that_cannot_be_translated_is_set_aside(with_history, monkeypatch):
    await (stage := with_history).start()
    stage.platform.say("Hello", OTHER)
    await go_down(stage)
    stage.platform.say("Q1", OTHER)
    with monkeypatch.context() as patch:
        broken(patch, *TRANSLATION[stage.name])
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
