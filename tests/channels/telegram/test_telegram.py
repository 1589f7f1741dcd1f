"""Polling, and what each kind of update becomes."""

import asyncio
import itertools
import json
import subprocess
import sys

import pytest
from aiohttp import web

from tests.support.model import Reply
from tests.support.telegram import LOST, error
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.commands.registry import MENU
from turnkeeper.engine.inbound import admission

POLL_FAULTS = {
    "409": lambda: error(409, "Conflict: terminated by other getUpdates request"),
    "429": lambda: error(429, "Too Many Requests", retry_after=7),
    "502": lambda: web.Response(status=502, text="<html>Bad Gateway</html>"),
    "404": lambda: web.Response(status=404, text="No route"),
    "not JSON": lambda: web.Response(text="<html>Sign in to the network</html>"),
    "not the Bot API": lambda: web.json_response({"status": "fine"}),
    "reset": lambda: LOST,
}


@pytest.mark.parametrize("fault", POLL_FAULTS)
async def test_polling_outlasts_faults_without_spinning(world, fault, caplog):
    world.telegram.fail(["getUpdates"], POLL_FAULTS[fault], times=6)
    world.ask()
    await world.start()
    await world.answered_once_in_order()
    polls = world.telegram.called("getUpdates")
    assert polls[6].at - polls[0].at >= (42 if fault == "429" else 20)
    assert caplog.text.count("Cannot get messages") == 1


async def test_a_dead_connection_is_given_up(world):
    waits = itertools.chain([10_000], itertools.repeat(0))
    world.telegram.fault = lambda call: asyncio.sleep(next(waits) if call.method == "getUpdates" else 0)
    world.ask()
    await world.start()
    await world.until(world.screen, 45)


async def test_a_webhook_is_removed_with_its_updates_kept(world):
    world.telegram.fail(["getUpdates"], lambda: error(409, "Conflict: can't use getUpdates while webhook is active"))
    world.ask()
    await world.start()
    await world.answered_once_in_order()
    assert [call.params for call in world.telegram.called("deleteWebhook")] == [{}]


async def test_a_token_revoked_while_serving_ends_it_with_the_cause(world):
    await world.start()
    await world.exchange()
    world.telegram.fail(["getUpdates"], lambda: error(401, "Unauthorized"))
    with pytest.raises(SetupError, match="rejected TELEGRAM_BOT_TOKEN"):
        await world.running


async def test_update_ids_may_fall_after_a_quiet_time(world):
    await world.start()
    await world.exchange()
    await asyncio.sleep(60)
    world.telegram.update_ids = itertools.count(7)
    world.telegram.fault = lambda call: asyncio.sleep(1)  # and it is there before the poll
    await asyncio.sleep(world.telegram.called("getUpdates")[-1].at + 25.5 - world.engine.node.now())
    world.ask()
    await world.answered_once_in_order()


def test_telegram_needs_no_client_library():
    code = "import sys, turnkeeper.channels.telegram.channel; print({'telegram', 'cryptography'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_an_update_that_cannot_be_parsed_is_set_aside_and_blocks_nothing(world):
    world.telegram.push(message={"message_id": 1, "date": "yesterday", "chat": 5})
    world.telegram.push(some_future_kind={})
    world.ask()
    await world.start()
    await world.answered_once_in_order()
    ((data,),) = world.rows("SELECT data FROM set_aside")
    assert json.loads(data)["message"]["date"] == "yesterday"


async def test_a_message_that_cannot_be_stored_fails_alone(world, monkeypatch):
    accept = admission._accept
    monkeypatch.setattr(admission, "_accept", lambda chat, m, by: (accept(chat, m, by), m.content.text.index("Q"))[0])
    world.ask()
    world.say("This one fails after its row was written")
    world.ask()
    await world.start()
    await world.answered_once_in_order()
    assert world.rows("SELECT number FROM messages") == [(1,), (2,)]
    assert len(world.rows("SELECT * FROM set_aside")) == 1


async def test_the_commands_are_in_the_menu(world):
    await world.start()
    await world.settle()
    (call,) = world.telegram.called("setMyCommands")
    assert [command["command"] for command in call.params["commands"]] == list(MENU)


async def test_replies_quotes_and_links_reach_the_model(world):
    await world.start()
    world.model.play(Reply("Red or blue?"))
    first = await world.exchange()
    await world.exchange(reply_to_message=world.telegram.last(), quote={"text": "blue", "position": 7})
    link = {"type": "text_link", "offset": 0, "length": 2, "url": "https://example.org/a"}
    await world.exchange(reply_to_message=first, entities=[link])
    text = world.model.asks[-1].text("user")
    assert "[In reply to you]\n> blue\n\nQ2" in text
    assert "[In reply to User1001]\n> Q1\n\n[Q3](https://example.org/a)" in text


async def test_a_document_is_stored_named_and_readable(world):
    await world.start()
    world.telegram.files["f"] = b"the contents"
    world.model.play(lambda ask: Reply(calls=[("read_file", {"path": ask.text().split(": ")[-1].split("]")[0]})]))
    document = {"file_id": "f", "file_unique_id": "u", "file_name": "../../my notes.txt", "mime_type": "text/plain"}
    world.say(caption=world.tag(), document=document)
    await world.answered_once_in_order()
    assert "[Attached file (text/plain): received/1.1-.._.._my_notes.txt]\nQ1" in world.model.asks[0].text()
    assert world.model.asks[1].results == ["the contents"]
    assert world.rows("SELECT data FROM attachments") == [(b"the contents",)]


@pytest.mark.parametrize(("size", "cause"), [(10, "Invalid file_id"), (21 * 2**20, "larger than 20 MB")])
async def test_a_file_that_cannot_be_fetched_is_told_and_its_caption_answered(world, size, cause):
    await world.start()
    world.say(caption=world.tag(), document={"file_id": "gone", "file_unique_id": "u", "file_size": size})
    await world.answered_once_in_order()
    assert cause in world.notices()[0]
    assert cause in world.model.asks[0].text()


async def test_a_download_is_retried(world):
    await world.start()
    world.telegram.files["f"] = b"data"
    world.telegram.fail(["getFile"], lambda: LOST, times=2)
    world.say(caption=world.tag(), document={"file_id": "f", "file_unique_id": "u"})
    await world.answered_once_in_order()
    assert not world.notices()


async def test_a_kind_that_we_cannot_read_gets_a_short_reply(world):
    await world.start()
    world.say(voice={"file_id": "v", "file_unique_id": "u", "duration": 1})
    world.say(hologram={"depth": 3})
    world.say(message_auto_delete_timer_changed={"message_auto_delete_time": 60})
    await world.settle()
    assert [text.split(".")[0] for text in world.screen()] == [
        "I cannot read voice messages",
        "I cannot read this kind of message",
    ]
    assert not world.model.asks


async def test_odd_characters_wedge_nothing(world, model):
    await world.start(model=model)
    world.model.play(Reply(["A1 \ud83d", "\ude00 \x00 \ud83d"]))
    await world.exchange("{} \ud83d \x00")
    await world.exchange()
    assert world.screen() == ["A1 😀 \x00 \ufffd", "A2"]
