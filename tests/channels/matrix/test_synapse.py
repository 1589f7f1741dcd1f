"""The channel against a real Synapse, as an independent client sees it."""

import asyncio
import re
from contextlib import closing
from copy import deepcopy
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from tests.channels.matrix.conftest import Gateway
from tests.channels.matrix.secret_storage import set_up_encryption
from tests.engine.runtime.test_nodes import second_node
from tests.support.matrix_person import PATIENCE_S, shown
from tests.support.model import Reply, write
from tests.support.synapse import Server
from turnkeeper.app import settings
from turnkeeper.channels.matrix import history, listener, timelines
from turnkeeper.channels.matrix.declaration import MATRIX
from turnkeeper.cli.main import app
from turnkeeper.config import home
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError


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


async def test_the_device_is_cross_signed_and_its_keys_are_kept(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person)
        await gateway.room_with(person)
        keys, bot = await gateway.published_keys(), gateway.bot
        (master,) = keys["master_keys"][bot.user_id]["keys"].values()
        (signer,) = keys["self_signing_keys"][bot.user_id]["keys"].values()
        verifies = person.client.olm.verify_json
        assert verifies(deepcopy(keys["self_signing_keys"][bot.user_id]), master, bot.user_id, master)
        assert verifies(deepcopy(keys["device_keys"][bot.user_id][bot.device_id]), signer, bot.user_id, signer)
        await world.restart()
        await gateway.room_with(person)
        assert await gateway.published_keys() == keys
        assert (await check()).warnings == ()


@pytest.mark.slow
async def test_it_joins_only_for_someone_who_is_let_in_and_answers_nothing_old(gateway, world, synapse):
    async with synapse.person() as person, synapse.person() as stranger:
        await gateway.configure(person)
        bot = gateway.bot.user_id
        old = await person.create_room(bot, encrypted=False)
        await person.say(old, "Q1")
        strangers = await stranger.create_room(bot)
        await gateway.start(person)
        await person.wait_for_member(old, bot)
        await world.end()
        await person.say(old, "Q2")
        new = await person.create_room(direct=True)
        await person.say(new, "Q3")  # before the invitation
        await person.client.room_invite(new, bot)
        await world.until(lambda: bot in person.client.rooms[new].users)
        await person.say(new, "Q4")
        await world.start()
        assert (await person.wait_for_text(old, "A2"), await person.wait_for_text(new, "A4")) == (["A2"], ["A4"])
        joined = await synapse.request("GET", "/v3/joined_rooms", account=gateway.bot)
        assert set(joined["joined_rooms"]) == {old, new}
        await world.restart(MATRIX_ALLOWED_USERS=f"{person.user_id},{stranger.user_id}")
        await stranger.wait_for_member(strangers, bot)


async def test_a_gap_is_read_back_in_order(gateway, world, synapse, monkeypatch):
    monkeypatch.setattr(listener, "_NEWS", listener._filter(timeline={"limit": 2}))
    monkeypatch.setattr(history, "PAGE", 3)
    async with synapse.person() as person:
        await gateway.start(person, busy_mode="queue")
        room = await gateway.room_with(person)
        await ask(person, room, 0)
        await world.end()
        for number in range(1, 10):
            await person.say(room, f"Q{number}")
        await world.start()
        assert await person.wait_for_text(room, "A9") == [f"A{number}" for number in range(10)]


async def test_encrypted_files_go_both_ways_in_a_groups_thread(gateway, world, synapse):
    async with synapse.person() as person, synapse.person() as other:
        await gateway.start(person)
        room = await gateway.room_with(person, other)
        root = await other.send_file(room, "a.bin", b"\0\xff data", "application/octet-stream", caption="The log")
        await other.say(room, "Since Tuesday.", thread=root)
        world.model.script = lambda ask: (
            Reply("A1") if ask.results else Reply(calls=[("send_file", {"path": received(world)})])
        )
        await ask(person, room, 1, thread=root, mention=gateway.bot.user_id)
        assert re.search(r"The log \[a.bin\].*\n.*Since Tuesday", world.model.asks[0].text())
        ours = [event for event, _ in shown(await other.events(room)) if event["sender"] == gateway.bot.user_id]
        assert {event["content"]["m.relates_to"]["event_id"] for event in ours} == {root}
        (file,) = [event["content"] for event in ours if event["content"]["msgtype"] == "m.file"]
        assert ("url" in file, await other.download(file)) == (False, b"\0\xff data")


def received(world):
    return str(next(world.workspace.rglob("received/*")))


async def test_waiting_messages_are_marked_edited_and_withdrawn_and_a_thumb_approves(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person, busy_mode="queue")
        room = await gateway.room_with(person)
        world.model.play(Reply(calls=[write("AGENTS.md")]))
        await person.say(room, "Q1")
        second, third = await person.say(room, "Q8"), await person.say(room, "Q9")
        await person.wait_for_text(room, "Or react")
        await wait_for_marks(person, room, lambda marks: "👀" in marks)
        await person.edit(room, second, "Q2")
        await person.redact(room, third)
        (request,) = [event for event, text in shown(await person.events(room)) if "Or react" in text]
        await person.react(room, request["event_id"], "👍🏽")
        texts = await person.wait_for_text(room, "A2")
        assert (re.findall(r"\bA\d\b", " ".join(texts)), (world.workspace / "AGENTS.md").exists()) == (
            ["A1", "A2"],
            True,
        )
        assert world.fates() == ["answered", "answered", "withdrawn"]
        await wait_for_marks(person, room, lambda marks: marks == ["👍🏽"])


async def wait_for_marks(person, room, are_right):
    async with asyncio.timeout(PATIENCE_S):
        while True:
            reactions = [event["content"] for event in await person.events(room) if event["type"] == "m.reaction"]
            if are_right([content["m.relates_to"]["key"] for content in reactions if content]):
                return
            await asyncio.sleep(0.05)


@pytest.mark.slow
async def test_an_answer_streams_by_edits_and_a_reply_quotes_its_last_text(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person)
        room = await gateway.room_with(person)
        words = [f"word{number} " for number in range(20)]
        world.model.play(Reply([*words, "**end**"], seconds=3))
        await person.say(room, "Q1")
        assert await person.wait_for_text(room, "**end**") == ["".join(words) + "**end**"]
        preview = shown(await person.events(room))[-1][0]
        assert preview["content"]["body"].endswith("…")
        await ask(person, room, 2, reply_to=preview["event_id"])
        assert "> " + "".join(words) + "**end**" in world.model.asks[-1].text("user")


async def withhold_key(synapse, person, room, text):
    """Says something under a new key that nobody is sent. Returns a call that sends it after all."""
    olm = person.client.olm
    olm.create_outbound_group_session(room)
    session = olm.outbound_group_sessions[room]
    members = list(person.client.rooms[room].users)
    shares = list(olm.share_group_session_parallel(room, members, ignore_unverified_devices=True))
    session.shared = True
    await person.say(room, text)
    olm.outbound_group_sessions.pop(room)

    async def send():
        for _, body in shares:
            where = f"/v3/sendToDevice/m.room.encrypted/{uuid4()}"
            await synapse.request("PUT", where, body, account=person.account)

    return send


@pytest.mark.slow
async def test_a_key_that_comes_a_moment_late_keeps_the_order_across_a_restart(gateway, world, synapse, monkeypatch):
    monkeypatch.setattr(timelines, "KEY_WAIT_S", 600)
    async with synapse.person() as person:
        await gateway.start(person, busy_mode="queue")
        room, elsewhere = await gateway.room_with(person), await gateway.room_with(person)
        await ask(person, room, 1)
        send_key = await withhold_key(synapse, person, room, "Q2")
        await person.say(room, "Q3")
        await ask(person, elsewhere, 4)
        await world.restart()
        await send_key()
        assert await person.wait_for_text(room, "A3") == ["A1", "A2", "A3"]


async def test_a_message_without_its_key_is_told_of_and_read_when_the_key_comes(gateway, world, synapse, monkeypatch):
    monkeypatch.setattr(timelines, "KEY_WAIT_S", 0)
    async with synapse.person() as person:
        await gateway.start(person)
        room = await gateway.room_with(person)
        await ask(person, room, 1)
        send_key = await withhold_key(synapse, person, room, "Q2")
        await ask(person, room, 3)
        await world.until(lambda: gateway.saved("locked"))
        await world.restart()
        await send_key()
        first, notice, *rest = await person.wait_for_text(room, "A2")
        assert (first, rest, world.fates()) == ("A1", ["A3", "A2"], ["answered", "refused", "answered", "answered"])
        assert re.match(r"I cannot read a message whose encryption key has not reached me. If the key comes", notice)
        assert "could not be decrypted until now" in world.model.asks[-1].text("user")
        await world.until(lambda: not gateway.saved("locked"))


@pytest.mark.slow
async def test_a_device_that_missed_our_key_and_says_so_can_read_what_it_missed(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person)
        room = await gateway.room_with(person)
        await ask(person, room, 1)
        olm, bot = person.client.olm, gateway.bot
        device = olm.device_store[bot.user_id][bot.device_id]
        olm.inbound_group_store._entries[room].pop(device.curve25519)
        dummy = olm._olm_encrypt(olm.session_store.get(device.curve25519), device, "m.dummy", {})
        body = {"messages": {bot.user_id: {bot.device_id: dummy}}}
        await synapse.request("PUT", f"/v3/sendToDevice/m.room.encrypted/{uuid4()}", body, account=person.account)
        await person.say(room, "Q2")
        assert await person.wait_for_text(room, "A2") == ["A1", "A2"]


@pytest.mark.slow
async def test_someone_who_leaves_is_not_given_the_next_key(gateway, synapse):
    async with synapse.person() as person, synapse.person() as leaver, synapse.person() as stayer:
        await gateway.start(person)
        room = await gateway.room_with(person, leaver, stayer)
        for number in (1, 2):
            await ask(person, room, number, mention=gateway.bot.user_id)
        await leaver.client.room_leave(room)
        await ask(person, room, 3, mention=gateway.bot.user_id)
        page = await synapse.request("GET", f"/v3/rooms/{room}/messages?dir=f&limit=99", account=person.account)
        ours = [
            one for one in page["chunk"] if (one["sender"], one["type"]) == (gateway.bot.user_id, "m.room.encrypted")
        ]
        first, second, third = (event["content"]["session_id"] for event in ours)
        held = {session.id for session in leaver.client.olm.inbound_group_store}
        assert (first == second, third == first, third in held) == (True, False, False)


@pytest.mark.slow
async def test_a_backup_holds_the_keys_and_an_old_one_goes_on(gateway, world, synapse, tmp_path):
    async with synapse.person() as person:
        await gateway.start(person)
        room = await gateway.room_with(person)
        await ask(person, room, 1)
        await world.settle()
        await world.end()
        await cli("backup", tmp_path / "backup.tar.gz")
        await world.start()
        later = await gateway.room_with(person)  # the backup knows neither this key nor the ratchet that carried it
        await person.say(later, "!help")
        await person.wait_for_text(later, "!stop")
        await world.end()
        for file in world.folder.glob(f"{home.STORE}*"):
            file.unlink()
        await cli("restore", tmp_path / "backup.tar.gz", "--replace")
        await person.say(room, "Q2")  # under the key that the backup holds
        await world.start()
        assert await person.wait_for_text(room, "A2") == ["A1", "A2"]
        await ask(person, await gateway.room_with(person), 3)


async def cli(*words):
    result = await asyncio.to_thread(CliRunner().invoke, app, [str(word) for word in words])
    assert result.exit_code == 0, result.output


@pytest.mark.slow
async def test_another_node_takes_over_with_the_same_keys(gateway, world, synapse, postgres_server, monkeypatch):
    async with synapse.person() as person:
        await gateway.start(person, database_url=postgres_server.emptied())
        room = await gateway.room_with(person)
        other = await second_node(world, monkeypatch)
        gateway.reach_synapse()
        try:
            await ask(person, room, 1)
            keys = await gateway.published_keys()
            await world.end()
            await ask(person, room, 2)
            assert (await person.texts(room), await gateway.published_keys()) == (["A1", "A2"], keys)
        finally:
            await other.close()


@pytest.mark.slow
@pytest.mark.real_time
async def test_the_servers_rate_limit_is_waited_out(world, monkeypatch):
    with closing(Server(rc_message={"per_second": 1, "burst_count": 6})) as synapse:
        gateway = Gateway(world, synapse, monkeypatch)
        async with synapse.person() as person:
            await gateway.start(person)
            room = await gateway.room_with(person)
            world.model.play(Reply("".join(f"A{number} {'x' * 5000}\n\n" for number in range(10))))
            await person.say(room, "Q1")
            texts = await person.wait_for_text(room, "A9")
            assert [text.split()[0] for text in texts] == [f"A{number}" for number in range(10)]
            assert world.rows("SELECT 1 FROM events WHERE detail LIKE '%rate limit%'")


async def check():
    return await MATRIX.guide.check(settings.load())


@pytest.mark.slow
async def test_a_password_is_used_once(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.configure(person)
        bot = gateway.bot
        by_password = {"MATRIX_ACCESS_TOKEN": "", "MATRIX_USER": bot.user_id}
        await gateway.configure(person, **by_password, MATRIX_PASSWORD="wrong")
        with pytest.raises(Refused, match="Check MATRIX_USER and MATRIX_PASSWORD"):
            await check()
        await gateway.start(person, **by_password, MATRIX_PASSWORD=bot.password)
        room = await gateway.room_with(person)
        found = await check()
        assert (found.bot, found.warnings) == (bot.user_id, ())
        await world.restart(MATRIX_PASSWORD="")
        await ask(person, room, 1)
        devices = (await synapse.request("GET", "/v3/devices", account=bot))["devices"]
        assert sorted(device["display_name"] or "" for device in devices) == ["", "Turnkeeper"]


async def test_the_token_of_another_programs_device_is_refused(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.configure(person, MATRIX_ACCESS_TOKEN=person.account.access_token)
        await world.start()
        with pytest.raises(SetupError, match="another program's"):
            await world.running


@pytest.mark.slow
async def test_anothers_signing_keys_stay_and_a_recovery_key_signs_with_them(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.configure(person)
        recovery_key = await set_up_encryption(synapse, gateway.bot)
        before = (await gateway.published_keys())["master_keys"]
        await gateway.start(person)
        await gateway.room_with(person)
        assert ["not cross-signed" in warning for warning in (await check()).warnings] == [True]
        world.configure(MATRIX_RECOVERY_KEY=recovery_key[::-1])
        assert ["does not open" in warning for warning in (await check()).warnings] == [True]
        await world.restart(MATRIX_RECOVERY_KEY=recovery_key)
        await gateway.room_with(person)
        world.configure(MATRIX_RECOVERY_KEY="")
        assert ((await check()).warnings, (await gateway.published_keys())["master_keys"]) == ((), before)
