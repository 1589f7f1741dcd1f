"""When keys are stored, who is given them, and when they are deleted, on a real Synapse."""

import pytest

from tests.channels.matrix.test_synapse import ask, cli
from turnkeeper.channels.matrix import timelines
from turnkeeper.channels.matrix.api import MatrixApi
from turnkeeper.channels.matrix.listener import Listener
from turnkeeper.channels.matrix.megolm import ENCRYPTED, Megolm, key_name
from turnkeeper.core.channel import person_mark

pytestmark = pytest.mark.slow


async def encrypted_events(gateway, room, sender, reader):
    page = await gateway.synapse.request("GET", f"/v3/rooms/{room}/messages?dir=f&limit=99", account=reader.account)
    return [event for event in page["chunk"] if (event["sender"], event["type"]) == (sender, ENCRYPTED)]


async def keys_to(gateway, room, sender, reader):
    """Returns the stored keys that open that sender's events in the room."""
    events = await encrypted_events(gateway, room, sender, reader)
    names = {key_name(room, sender, event["content"]["session_id"]) for event in events}
    assert names
    return [key for name in names for key in gateway.saved(name)]


async def test_a_key_is_stored_before_the_sync_that_makes_the_server_delete_it(gateway, world, synapse, monkeypatch):
    taken, was_stored = [], []
    take_key, sync = Megolm.take_key, Listener._sync

    async def noting(*arguments):
        taken.append(await take_key(*arguments))
        return taken[-1]

    async def checking(listener):
        was_stored.extend(bool(gateway.saved(name)) for name in taken)
        return await sync(listener)

    monkeypatch.setattr(Megolm, "take_key", noting)
    monkeypatch.setattr(Listener, "_sync", checking)
    async with synapse.person() as person:
        await gateway.start(person)
        room = await gateway.room_with(person)
        # It comes with no message, whose admission would commit it too.
        if person.client.should_query_keys:
            await person.client.keys_query()
        await person.client.share_group_session(room, ignore_unverified_devices=True)
        await world.until(lambda: was_stored)
        assert all(was_stored)
        await world.restart()
        await ask(person, room, 1)
        assert (len(taken), world.fates()) == (1, ["answered"])


async def test_nothing_is_sent_before_the_keys_that_it_depends_on_are_stored(gateway, world, synapse, monkeypatch):
    put, sent = MatrixApi.put, {}

    async def checking(api, where, body):
        if f"/sendToDevice/{ENCRYPTED}/" in where:
            sent["key"] = gateway.saved("olm")
        elif f"/send/{ENCRYPTED}/" in where:
            sent["post"] = gateway.saved(key_name(room, gateway.bot.user_id, body["session_id"]))
        return await put(api, where, body)

    monkeypatch.setattr(MatrixApi, "put", checking)
    async with synapse.person() as person:
        await gateway.start(person)
        room = await gateway.room_with(person)
        await ask(person, room, 1)
        assert (len(sent["post"]), sent["key"]) == (1, gateway.saved("olm"))


async def test_a_device_that_logs_out_is_not_given_the_next_key(gateway, world, synapse):
    async with synapse.person() as person, synapse.person() as other:
        await gateway.start(person)
        room, bot = await gateway.room_with(person, other), gateway.bot.user_id
        await ask(person, room, 1, mention=bot)
        account = other.account
        login = {"type": "m.login.password", "user": account.user_id, "password": account.password}
        where = f"/v3/devices/{account.device_id}"
        await synapse.request("DELETE", where, {"auth": login}, account=account)
        await ask(person, room, 2, mention=bot)
        first, second = await encrypted_events(gateway, room, bot, person)
        assert first["content"]["session_id"] != second["content"]["session_id"]


async def test_a_newcomer_is_given_no_key_to_earlier_posts(gateway, synapse):
    async with synapse.person() as person, synapse.person() as other, synapse.person() as newcomer:
        await gateway.start(person)
        room, bot = await gateway.room_with(person, other), gateway.bot.user_id
        await ask(person, room, 1, mention=bot)
        await person.client.room_invite(room, newcomer.user_id)
        await newcomer.join(room)
        await person.wait_for_member(room, newcomer.user_id)
        await ask(person, room, 2, mention=bot)
        assert await newcomer.wait_for_text(room, "A2") == ["Q2", "A2"]


async def test_a_rooms_keys_are_deleted_when_the_bot_is_removed(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person)
        stays, goes = await gateway.room_with(person), await gateway.room_with(person)
        await ask(person, stays, 1)
        before = gateway.saved("megolm")
        await ask(person, goes, 2)
        assert len(gateway.saved("megolm")) == 2 * len(before)
        await person.client.room_kick(goes, gateway.bot.user_id)
        await world.until(lambda: gateway.saved("megolm") == before)


async def test_forgetting_deletes_the_keys_to_a_persons_talk_and_they_can_come_back(
    gateway, world, synapse, monkeypatch
):
    monkeypatch.setattr(timelines, "KEY_WAIT_S", 0)
    async with synapse.person() as admin, synapse.person() as person:
        await gateway.start(admin, person)
        private, group = await gateway.room_with(person), await gateway.room_with(admin, person)
        bot = gateway.bot.user_id
        await ask(person, private, 1)
        await ask(person, group, 2, mention=bot)
        await ask(admin, group, 3, mention=bot)
        await world.settle()
        await cli("forget", f"matrix:{person.user_id}", "--yes")

        senders = [(private, person.user_id), (private, bot), (group, person.user_id)]
        senders += [(group, admin.user_id), (group, bot)]
        kept = [bool(await keys_to(gateway, room, sender, person)) for room, sender in senders]
        assert kept == [False, False, False, True, True]
        assert [person_mark(admin.user_id) in name for name in gateway.saved("olm")] == [True]

        await person.say(private, "Q4")
        await person.wait_for_text(private, "/discardsession")
        person.discard_key(private)
        await ask(person, private, 5)
        assert await keys_to(gateway, private, bot, person)
