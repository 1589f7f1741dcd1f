"""Reconnects and outages."""

import asyncio

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP, Trait, needs
from tests.support.telegram import ME, OTHER, STRANGER, TOKEN
from tests.support.world import PLATFORM_PORT
from turnkeeper.engine.conversation import access


async def down_after_a_first_exchange(stage, world):
    await stage.start()
    await stage.exchange("Q1"), await stage.exchange("Q1", OTHER)
    await world.end()
    await asyncio.sleep(5)


async def test_a_history_that_is_away_for_minutes_is_read_later(world):
    stage = Stage(world, "discord")
    await down_after_a_first_exchange(stage, world)
    stage.platform.say("Q2")
    await asyncio.sleep(600)
    stage.platform.refused[f"GET channels/8{ME}/messages"] = 503, 0
    await stage.start()
    await asyncio.sleep(180)
    stage.platform.refused.clear()
    await world.restart()
    await asyncio.sleep(10)
    await stage.settle()
    assert stage.answers() == ["A1", "A2"]


async def test_an_odd_post_in_the_history_blocks_nothing(world):
    stage = Stage(world, "discord")
    await down_after_a_first_exchange(stage, world)
    stage.platform.say("", OTHER, message_reference={"type": 1})  # a forward without its snapshot
    stage.platform.say("Q2", OTHER), stage.platform.say("Q2")
    await stage.start()
    await stage.settle()
    assert (stage.answers(), stage.answers(OTHER)) == (["A1", "A2"], ["A1", "A2"])


@needs(Trait.HISTORY, Trait.OTHER_PEOPLE, Trait.PAIRING)
async def test_what_a_stranger_said_before_being_let_in_stays_unread(stage, world):
    await stage.start()
    await stage.exchange("Q1", STRANGER), await stage.exchange("Q2", STRANGER)
    ((code,),) = world.rows("SELECT code FROM pairings")
    await world.store.submit(lambda tx: access.approve(tx, code, world.engine.node.now()))
    await stage.settle()
    await stage.exchange("Q3", STRANGER)
    stage.platform.disconnect(1)
    await asyncio.sleep(30)
    await stage.settle()
    assert stage.answers(STRANGER) == ["A3"]


@needs(Trait.GROUPS)
async def test_talk_is_overheard_once_across_a_reconnect(stage, world):
    await stage.start()
    stage.platform.keep_history_of(GROUP)
    for number in range(21):
        stage.platform.say(f"chatter-{number}.", OTHER, group=GROUP)
    await stage.exchange("Q1", group=GROUP, mention=True)
    stage.platform.disconnect(1)
    await asyncio.sleep(30)
    await stage.exchange("Q2", group=GROUP, mention=True)
    assert world.model.asks[-1].text().count("chatter-20.") == 1


@needs(Trait.OUTAGE_REPORTS)
async def test_admins_are_told_of_a_long_outage(stage, world):
    await stage.start(TELEGRAM_BOT_TOKEN=TOKEN)
    await world.exchange()
    world.unreachable.add(PLATFORM_PORT)
    stage.platform.disconnect(1000)
    await asyncio.sleep(400)
    assert world.rows("SELECT count(*) FROM pollers WHERE fault != ''") == [(1,)]
    assert any("For admins" in text for text in world.screen())
