"""The channel against a real Synapse, as an independent client sees it."""

from tests.support.matrix_person import shown


async def ask(person, room, number, **how):
    said = await person.say(room, f"Q{number}", **how)
    await person.wait_for_text(room, f"A{number}")
    return said


async def test_an_encrypted_room_is_answered_across_a_restart(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person)
        room = await gateway.room_with(person)
        await ask(person, room, 1)
        await world.end()
        await person.say(room, "Q2")
        await world.start()
        assert await person.wait_for_text(room, "A2") == ["A1", "A2"]
        assert all(event["was_encrypted"] for event, _ in shown(await person.events(room)))
