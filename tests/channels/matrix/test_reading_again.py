"""What is read a second time, after a crash or without a sync token, is answered only once."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.matrix.test_synapse import ask
from tests.support.telegram import ME, OTHER
from turnkeeper.channels.matrix import history, listener
from turnkeeper.config import home


@pytest.mark.parametrize(("before", "after"), [([ME], [ME, OTHER]), ([ME, OTHER], [ME])])
async def test_a_message_is_answered_once_though_its_room_has_changed_since(world, before, after):
    await (stage := Stage(world, "matrix")).start()
    server = stage.platform
    server.members[room := server.room(ME)] = before
    server.broken_rooms.add(server.room(OTHER))  # so the saved token stays where it is
    server.say("Q7", OTHER)
    await stage.exchange("Q1", mention=True)
    await world.end()
    server.members[room] = after
    server.broken_rooms.clear()
    await stage.start()
    await stage.exchange("Q2", mention=True)
    assert (stage.screen(), stage.screen(OTHER)) == (["A1", "A2"], ["A7"])
    assert not world.rows("SELECT key FROM channel_values WHERE key LIKE 'chat %'")


def spoil_tokens(world):
    with closing(sqlite3.connect(world.folder / home.STORE)) as store, store:
        store.execute("UPDATE channel_values SET value = ? WHERE key LIKE 'since %'", [b"nonsense"])
        ((first,),) = store.execute("SELECT value FROM channel_values WHERE key LIKE 'first %'")
        store.execute("UPDATE channel_values SET value = ? WHERE key LIKE 'first %'", [first.replace(b'"s', b'"x')])


@pytest.mark.slow
async def test_a_rejected_token_loses_nothing_and_repeats_nothing(gateway, world, synapse, monkeypatch):
    monkeypatch.setattr(listener, "_NEWS", listener._filter(timeline={"limit": 2}))
    monkeypatch.setattr(history, "PAGE", 3)
    async with synapse.person() as person, synapse.person() as newcomer:
        await gateway.configure(person)
        bot = gateway.bot.user_id
        old = await person.create_room(bot, encrypted=False)
        await synapse.request("POST", f"/v3/rooms/{old}/join", {}, account=gateway.bot)
        await person.say(old, "Q20")
        await gateway.start(person, busy_mode="queue")
        room = await gateway.room_with(person)
        await ask(person, room, 1, mention=bot)
        await world.settle()
        await world.end()
        await person.client.room_invite(room, newcomer.user_id)  # so Q1 would pass for a new message
        for number in range(2, 9):
            await person.say(room, f"Q{number}", mention=bot)
        await person.say(old, "Q21")
        new = await person.create_room(bot, encrypted=False)
        await person.say(new, "Q30")
        spoil_tokens(world)
        await world.start()
        answers = await asyncio.gather(*map(person.wait_for_text, (room, old, new), ("A8", "A21", "A30")))
        assert answers == [[f"A{number}" for number in range(1, 9)], ["A21"], ["A30"]]
        await world.restart()
        await ask(person, old, 22)
        assert await person.texts(old) == ["A21", "A22"]
