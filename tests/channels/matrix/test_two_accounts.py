"""Two of the gateway's own bots in one encrypted room of a real Synapse."""

import pytest

from tests.support.model import Reply

pytestmark = pytest.mark.slow


async def room_with_both(gateway, world, synapse, person, rules=""):
    """Returns the room and the second bot. The rules are those of the room, on both accounts."""
    shop = await synapse.account("shop")
    keys = {name.removeprefix("MATRIX_"): value for name, value in synapse.settings(shop, [person]).items()}
    further = {f"MATRIX_ACCOUNTS__SHOP__{key}": value for key, value in (keys | {"AGENT": "clerk"}).items()}
    config = world.folder / "config.toml"
    config.write_text('[agents.clerk]\npersona = "You mind the shop."\n')
    await gateway.start(person, **further)
    await world.until(lambda: len(gateway.saved("account")) == 2)
    room = await person.create_room(gateway.bot.user_id, shop.user_id)
    for bot in (gateway.bot, shop):
        await person.wait_for_member(room, bot.user_id)
    if rules:
        tables = (f'[chats."{channel}:{room}"]\n{rules}\n' for channel in ("matrix", "matrix-shop"))
        config.write_text(config.read_text() + "".join(tables))
        await world.restart()
    return room, shop


def answered_on(world):
    query = "SELECT c.channel FROM messages m JOIN conversations c ON c.id = m.conversation_id ORDER BY m.id"
    return [channel for (channel,) in world.rows(query)]


async def test_each_answers_its_own_mentions_with_its_own_agent(gateway, world, synapse):
    async with synapse.person() as person:
        room, shop = await room_with_both(gateway, world, synapse, person)
        for number, bot in enumerate((shop, gateway.bot, shop), 1):
            world.model.play(Reply(f"A{number}"))
            await person.say(room, f"Q{number}", mention=bot.user_id)
            await person.wait_for_text(room, f"A{number}")
        await world.settle()
        assert answered_on(world) == ["matrix-shop", "matrix", "matrix-shop"]
        assert ["mind the shop" in str(ask.body) for ask in world.model.asks] == [True, False, True]


async def test_they_do_not_answer_each_other_where_anyone_is_answered(gateway, world, synapse):
    async with synapse.person() as person:
        room, _ = await room_with_both(gateway, world, synapse, person, "open = true\nfree_response = true")
        for number in (1, 2):  # each bot has read the other's first answer before it reads the second question
            await person.say(room, f"Q{number}")
            answers = "SELECT 1 FROM deliveries WHERE kind = 'answer' AND platform_id IS NOT NULL"
            await world.until(lambda number=number, answers=answers: len(world.rows(answers)) >= 2 * number)
        assert sorted(answered_on(world)) == ["matrix", "matrix", "matrix-shop", "matrix-shop"]
