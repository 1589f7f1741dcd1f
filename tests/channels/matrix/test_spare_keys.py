"""Which keys outlast a flood of them."""

import asyncio

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.matrix.sending_device import SendingDevice
from tests.channels.matrix.test_synapse import ask
from tests.support.telegram import ME, STRANGER
from turnkeeper.channels.matrix import spare_keys

GROUP = 5


@pytest.fixture
def stage(world, monkeypatch):
    monkeypatch.setattr(spare_keys, "KEPT", 6)
    return Stage(world, "matrix")


def stored(world):
    return world.rows("SELECT count(*) FROM channel_values WHERE key LIKE 'megolm % key %' OR key LIKE 'olm %'")[0][0]


async def flood(stage, first=0):
    for number in range(first, first + 10):
        SendingDevice(stage.platform, f"@nobody{number}:example.net").share_key("!any:example.net")
    await asyncio.sleep(5)


@pytest.mark.both_databases
async def test_outsiders_share_one_bound_which_holds_across_a_restart(stage, world):
    await stage.start()
    await flood(stage)
    assert stored(world) == 6
    await world.restart()
    await flood(stage, first=10)
    assert stored(world) == 6


async def test_someone_who_is_let_in_loses_no_key_even_to_a_room_that_the_bot_is_not_in_yet(stage):
    await stage.start()
    device, room = SendingDevice(stage.platform, stage.platform.user_id(ME)), f"!private{ME}:example.org"
    first, *_ = [device.share_key(room) for _ in range(10)]
    await flood(stage)
    device.say(stage.platform.room(), first, "Q1")
    await asyncio.sleep(15)
    assert stage.answers() == ["A1"]


async def test_a_member_who_is_not_let_in_is_still_overheard_after_a_flood(stage, world):
    await stage.start()
    device, room = SendingDevice(stage.platform, stage.platform.user_id(STRANGER)), stage.platform.room(group=GROUP)
    key = device.share_key(room)
    await flood(stage)
    device.say(room, key, "The train is at nine")
    await stage.exchange("Q1", group=GROUP, mention=True)
    assert "The train is at nine" in world.model.asks[0].text("user")


async def test_a_members_own_flood_is_bounded_and_spares_the_key_to_their_post(stage, world):
    await stage.start()
    device, room = SendingDevice(stage.platform, stage.platform.user_id(STRANGER)), stage.platform.room(group=GROUP)
    post = device.say(room, device.share_key(room), "The train is at nine")
    await stage.exchange("Q1", group=GROUP, mention=True)
    for _ in range(20):
        device.share_key(room)
    await stage.exchange("Q2", group=GROUP, mention=True)
    assert stored(world) == 6 + 1
    await stage.exchange("Q3", group=GROUP, mention=True, quoting=post)
    assert world.model.asks[-1].text("user").count("The train is at nine") == 2


@pytest.mark.slow
async def test_each_member_of_a_real_room_has_a_share(gateway, world, synapse, monkeypatch):
    monkeypatch.setattr(spare_keys, "KEPT", 1)
    async with synapse.person() as person, synapse.person() as other, synapse.person() as third:
        await gateway.start(person)
        room = await gateway.room_with(person, other, third)
        for number in (1, 2):
            await ask(person, room, number, mention=gateway.bot.user_id)
        await world.restart()
        await ask(person, room, 3, mention=gateway.bot.user_id)
        assert len(gateway.saved("olm")) == 3
