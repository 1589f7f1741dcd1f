"""What is particular to Telegram: topics, a group's new id, and the webhook."""

import asyncio

import pytest

from tests.support.model import Reply
from tests.support.telegram import ME, OTHER, STRANGER, error
from turnkeeper.core.errors import SetupError

HOOK = {"TELEGRAM_WEBHOOK_URL": "https://chat.example/telegram", "http": True}


async def test_each_topic_is_a_conversation_and_gets_its_own_firings(world):
    await world.start()
    topic = {"message_thread_id": 7, "is_topic_message": True}
    world.model.play(Reply("A1", wait=10))
    world.say("/schedules run in 3s | Q4", chat=-5, **topic)
    world.say("@test_bot Q1", chat=-5, **topic)
    await world.asks(1)
    world.say("@test_bot Q2", chat=-5, message_thread_id=9)  # a reply thread in General
    world.say("Q3", **topic)
    await world.settle()
    sent = [
        (call.params["chat_id"], call.params.get("message_thread_id"), call.params["text"])
        for call in world.telegram.called("sendMessage")
    ]
    expected = [(-5, 7, "A1"), (-5, None, "A2"), (ME, 7, "A3"), (-5, 7, "Schedule 1:\n\nA4")]
    assert sorted(sent[1:], key=lambda one: one[2]) == expected


async def test_only_the_first_part_of_an_album_needs_the_mention(world):
    await world.start()
    world.telegram.files["f"] = b"data"
    part = {
        "document": {"file_id": "f", "file_unique_id": "u", "file_name": "a.bin"},
        "media_group_id": "1",
        "chat": -5,
    }
    world.say(caption="@test_bot Q1", **part), world.say(**part), world.say("@test_bot2 Q2", 1002, -5)
    await world.settle()
    assert (world.screen(-5), world.model.asks[0].text().count("Attached file")) == (["A1"], 2)


@pytest.mark.both_databases
async def test_a_conversation_follows_its_group_to_a_new_id(world):
    await world.start()
    for old, told in ((-5, True), (-6, False)):
        world.model.think = 5
        world.say("@test_bot Q1", chat=old)
        await asyncio.sleep(1)
        world.telegram.moved[old] = new = old - 1000
        if told:
            world.say(chat=old, migrate_to_chat_id=new), world.say(chat=new, migrate_from_chat_id=old)
        await world.settle()
        world.say("@test_bot Q2", chat=new)
        await world.settle()
        assert (world.screen(new), world.model.asks[-1].questions) == (["A1", "A2"], ["Q1", "Q2"])


@pytest.mark.both_databases
@pytest.mark.parametrize("also_named", ["telegram:-6", "telegram:-1005", "telegram:-1005:7"])
async def test_a_groups_settings_follow_it_to_a_new_id(world, also_named):
    old, new = -5, -1005
    table = f'[chats."telegram:{old}"]\nopen = true\nusers = [{STRANGER}]\nagent = "clerk"\n'
    table += f'[chats."{also_named}"]\nmode = "queue"\n'
    (world.folder / "config.toml").write_text(f'[agents.clerk]\npersona = "You mind the shop."\n{table}')
    await world.start()
    world.say("@test_bot Q1", STRANGER, old)
    await world.settle()
    world.say(chat=old, migrate_to_chat_id=new), world.say(chat=new, migrate_from_chat_id=old)
    await world.settle()
    await world.restart()
    world.say("@test_bot Q2", OTHER, new)
    await world.settle()
    world.say("@test_bot Q3", STRANGER, new)
    await world.settle()
    assert (len(world.model.asks), len(world.screen(new))) == (2, 1)
    assert ("You mind the shop." in str(world.model.asks[-1].body), world.model.asks[-1].questions[0]) == (True, "Q1")


async def test_the_webhook_checks_its_secret_and_takes_repeats_and_reordering(world):
    await world.start(busy_mode="queue", **HOOK)
    await world.until(lambda: world.telegram.webhook)
    secret = world.telegram.webhook["secret_token"]

    async def post(update, status=200, secret=secret, after=0.0, **body):
        await asyncio.sleep(after)
        headers = {"authorization": "", "host": "chat.example", "x-telegram-bot-api-secret-token": secret}
        await world.http.call("POST", "/telegram", status, headers=headers, **(body or {"json": update}))

    first = world.say("Q9")
    world.say("Q2"), world.telegram.edit(first, "Q1"), world.say("Q3")
    (one, two, edit, three), world.telegram.unconfirmed = world.telegram.unconfirmed, []
    await post(one, 401, "wrong"), await post(None, 400, data=b"{"), await post({"message": 5})
    assert world.fates() == []
    await asyncio.gather(post(two), post(edit, after=0.05), post(one, after=0.1), post(two, after=0.1))
    assert len(world.fates()) == 2

    world._thread.dead = True
    unanswered = asyncio.create_task(post(three))
    await asyncio.sleep(10)
    assert not unanswered.done()
    unanswered.cancel()
    await world.restart(**HOOK)
    await asyncio.sleep(1)
    await post(three), await post(one)
    await world.settle()
    assert (world.screen(), world.telegram.called("getUpdates")) == (["A1", "A2", "A3"], [])


async def test_a_token_revoked_while_the_webhook_listens_ends_it_with_the_cause(world):
    await world.start(**HOOK | {"http": False})
    await world.until(lambda: world.telegram.webhook)
    world.telegram.fail(["getWebhookInfo"], lambda: error(401, "Unauthorized"))
    with pytest.raises(SetupError, match="rejected TELEGRAM_BOT_TOKEN"):
        await asyncio.wait_for(world.running, 600)
