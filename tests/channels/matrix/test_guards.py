"""What a room's other members, strangers and a faulty server cannot make the bot do."""

import asyncio
from uuid import uuid4

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from vodozemac import Account

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP
from tests.channels.matrix.test_synapse import ask
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER, STRANGER
from turnkeeper.channels.matrix import files, login, signing, timelines
from turnkeeper.channels.matrix.api import MatrixApi
from turnkeeper.channels.matrix.megolm import ENCRYPTED
from turnkeeper.channels.matrix.own_device import OLM, ONE_TIME
from turnkeeper.core.channel import Rejected, TryLater


@pytest.fixture
def stage(world):
    return Stage(world, "matrix")


async def send_as_is(synapse, person, room, kind, content):
    await synapse.request("PUT", f"/v3/rooms/{room}/send/{kind}/{uuid4()}", content, account=person.account)


async def test_a_copy_of_an_encrypted_message_is_not_answered(gateway, world, synapse, monkeypatch):
    monkeypatch.setattr(timelines, "KEY_WAIT_S", 0)
    async with synapse.person() as person, synapse.person() as other:
        await gateway.start(person, other, busy_mode="queue")
        room, bot = await gateway.room_with(person, other), gateway.bot.user_id
        said = await ask(person, room, 1, mention=bot)
        await world.restart()
        event = await synapse.request("GET", f"/v3/rooms/{room}/event/{said}", account=person.account)
        for sender in (person, other):
            await send_as_is(synapse, sender, room, ENCRYPTED, event["content"])
        await ask(person, room, 2, mention=bot)
        assert world.fates() == ["answered", "refused", "answered"]  # the key opens only its own sender's events


async def test_plain_text_counts_only_from_before_a_room_was_encrypted(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person, busy_mode="queue")
        room = await gateway.room_with(person, encrypted=False)
        await world.end()
        await person.say(room, "Q1")
        await person.client.room_put_state(room, "m.room.encryption", {"algorithm": "m.megolm.v1.aes-sha2"})
        await send_as_is(synapse, person, room, "m.room.message", {"msgtype": "m.text", "body": "Q2"})
        await world.start()
        await person.wait_for_text(room, "without encryption")
        await person.wait_for_text(room, "A1")
        await world.until(lambda: world.fates() == ["answered", "refused"])


@pytest.mark.slow
async def test_a_stranger_who_lists_anothers_key_does_not_spoil_their_session(gateway, world, synapse):
    async with synapse.person() as person:
        await gateway.start(person)
        first, second = await gateway.room_with(person), await gateway.room_with(person, encrypted=False)
        await ask(person, first, 1)
        bot, stranger, account = gateway.bot, await synapse.account("stranger"), Account()
        user, device, key = stranger.user_id, stranger.device_id, person.client.olm.account.identity_keys["curve25519"]

        def signed(value):
            return signing.signed(value, user, device, lambda data: account.sign(data).to_base64())

        keys = {f"curve25519:{device}": key, f"ed25519:{device}": account.ed25519_key.to_base64()}
        upload = {
            "device_keys": signed({"user_id": user, "device_id": device, "algorithms": [OLM], "keys": keys}),
            "one_time_keys": {f"{ONE_TIME}:a": signed({"key": account.curve25519_key.to_base64()})},
        }
        await synapse.request("POST", "/v3/keys/upload", upload, account=stranger)
        olm = person.client.olm
        ours = olm.device_store[bot.user_id][bot.device_id]
        unreadable = olm._olm_encrypt(olm.session_store.get(ours.curve25519), ours, "m.dummy", {})
        for _ in range(2):  # the second cannot be decrypted in any case
            body = {"messages": {bot.user_id: {bot.device_id: unreadable}}}
            await synapse.request("PUT", f"/v3/sendToDevice/{ENCRYPTED}/{uuid4()}", body, account=stranger)
        for number in (2, 3):  # the bot has tried to mend the session by the second
            await ask(person, second, number)
        # Only the bot writes, since a key from the person would put their own session first again.
        room = await gateway.room_with(person)
        await send_as_is(synapse, person, room, "m.room.message", {"msgtype": "m.text", "body": "Q4"})
        await person.wait_for_text(room, "without encryption")


async def test_a_redaction_that_the_server_has_not_carried_out_withdraws_nothing(stage, world):
    await stage.start(busy_mode="queue")
    world.model.think, server = 5, stage.platform
    server.say("Q1", group=GROUP, mention=True)
    waiting = server.say("Q2", group=GROUP, mention=True)
    await asyncio.sleep(2)
    server.add(server.room(group=GROUP), server.user_id(STRANGER), "m.room.redaction", {"redacts": waiting["id"]})
    await stage.settle()
    assert stage.screen(group=GROUP) == ["A1", "A2"]


async def test_only_the_thumb_of_someone_who_may_approve_counts(stage, world):
    await stage.start()
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    server = stage.platform
    server.say("Q1", group=GROUP, mention=True)
    await world.until(lambda: any("Or react" in text for text in stage.screen(group=GROUP)))
    thumb = {"m.relates_to": {"rel_type": "m.annotation", "event_id": server.posts(group=GROUP)[-1].id, "key": "👍"}}
    for user in (STRANGER, OTHER, ME):
        assert not (world.workspace / "AGENTS.md").exists()
        server.add(server.room(group=GROUP), server.user_id(user), "m.reaction", thumb)
        await asyncio.sleep(5)
    await world.until((world.workspace / "AGENTS.md").exists)


async def test_a_private_answer_is_not_posted_to_a_newcomer_while_syncs_fail(stage, world):
    await stage.start()
    world.model.play(Reply("A1", seconds=0))
    world.model.think, server = 30, stage.platform
    server.say("Q1")
    await asyncio.sleep(2)
    server.members[server.room(ME)].append(OTHER)  # and no sync tells of it
    server.disconnect(5)
    await asyncio.sleep(60)
    assert (len(world.model.asks), "A1" in stage.screen()) == (1, False)


@pytest.mark.real_time
async def test_a_redirect_takes_neither_the_token_nor_the_password_elsewhere():
    seen = []

    async def serve_file(request):
        seen.append((request.headers.get("Authorization"), await request.read()))
        return web.Response(body=b"data")

    async def redirect(_):
        raise web.HTTPTemporaryRedirect(elsewhere.make_url("/"))

    apps = web.Application(), web.Application()
    for app, handler in zip(apps, (redirect, serve_file), strict=True):
        app.router.add_route("*", "/{path:.*}", handler)
    async with TestServer(apps[0]) as homeserver, TestServer(apps[1]) as elsewhere:
        api = MatrixApi(f"http://127.0.0.1:{homeserver.port}", "token")
        try:
            assert await api.download("mxc://example.org/a") == b"data"
            with pytest.raises(Rejected, match="checksum differs"):
                await files.download(api, '{"url": "mxc://example.org/a", "key": {}}')
            with pytest.raises(TryLater, match="307"):
                await login.log_in(api, login.Credentials("", "bot", "password"), "Test")
        finally:
            await api.close()
    assert seen == [(None, b"")] * 2
