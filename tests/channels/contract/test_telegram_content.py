"""What each kind of Telegram message becomes, in the shapes that the Bot API documents."""

import asyncio
import re

import pytest

from tests.channels.contract.test_what_people_send import pictures, png, received
from tests.support.model import Reply
from tests.support.telegram import BOT, LOST, ME, OTHER
from turnkeeper.channels.telegram.api import Bot
from turnkeeper.channels.telegram.translate import translate
from turnkeeper.engine.inbound.groups import OVERHEARD_FILES
from turnkeeper.store.queries import people

GROUP = -5
FILE = {"file_id": "f", "file_unique_id": "u"}
PLACE = {"latitude": 52.5, "longitude": 13.4}
ANONYMOUS = {
    "from": {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"},
    "sender_chat": {"id": GROUP, "type": "supergroup", "title": "Team"},
}
AS_A_CHANNEL = {
    "from": {"id": 136817688, "is_bot": True, "first_name": "Channel", "username": "Channel_Bot"},
    "sender_chat": {"id": -77, "type": "channel", "title": "News"},
}


def incoming(text=None, **more):
    sender, chat = {"id": ME, "is_bot": False, "first_name": "Me"}, {"id": ME, "type": "private"}
    message = {"message_id": 1, "date": 1, "from": sender, "chat": chat} | ({"text": text} if text else {})
    return translate({"message": message | more}, "telegram", Bot(BOT["id"], BOT["username"]))


def entity(kind, offset, length, **more):
    return {"type": kind, "offset": offset, "length": length, **more}


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


@pytest.mark.parametrize(
    ("text", "entities", "read"),
    [
        ("😀 at 5 6", [entity("strikethrough", 6, 2)], "😀 at ~~5~~ 6"),
        ("a b c", [entity("italic", 2, 1), entity("bold", 0, 5)], "**a *b* c**"),
        ("he dies", [entity("spoiler", 3, 4)], "he ||dies||"),
        ("run ls now", [entity("code", 4, 2)], "run `ls` now"),
        ("fix x=1 please", [entity("pre", 4, 3, language="py")], "fix \n```py\nx=1\n```\n please"),
        ("a\nb\nWhy?", [entity("expandable_blockquote", 0, 3)], "> a\n> b\nWhy?"),
        ("here", [entity("text_link", 0, 4, url="https://a.test")], "[here](https://a.test)"),
        ("at noon", [entity("date_time", 3, 4, unix_time=43200)], "at noon (1970-01-01 12:00 UTC)"),
        ("see a.test", [entity("url", 4, 6), entity("sparkle", 0, 3)], "see a.test"),
        ("/model big", [entity("code", 0, 10)], "/model big"),
        ("@test_bot yes", [entity("bold", 10, 3)], "yes"),
        ("/queue not this", [entity("strikethrough", 7, 3)], "/queue ~~not~~ this"),
    ],
)
def test_formatting_keeps_its_meaning(text, entities, read):
    assert incoming(text, entities=entities).content.text == read


@pytest.mark.parametrize(
    ("block", "read"),
    [
        ({"type": "heading", "text": "Packing", "size": 2}, "## Packing"),
        (paragraph("a ", {"type": "bold", "text": [{"type": "italic", "text": "b"}]}), "a ***b***"),
        (paragraph({"type": "url", "text": "it", "url": "https://a.test"}), "[it](https://a.test)"),
        (paragraph({"type": "email_address", "text": "me", "email_address": "a@b.test"}), "me (a@b.test)"),
        (paragraph("m", {"type": "superscript", "text": "2"}, {"type": "anchor", "name": "n"}), "m<sup>2</sup>"),
        (paragraph({"type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "👍"}), "👍"),
        (paragraph({"type": "mathematical_expression", "expression": "x^2"}), "$x^2$"),
        (paragraph({"type": "button", "button": {"text": "Go", "callback_data": "1"}}), "[Button: Go]"),
        ({"type": "pre", "text": "x = 1", "language": "py"}, "```py\nx = 1\n```"),
        ({"type": "footer", "text": "Small print"}, "Small print"),
        ({"type": "divider"}, "---"),
        ({"type": "mathematical_expression", "expression": "x^2"}, "$$x^2$$"),
        ({"type": "blockquote", "blocks": [paragraph("Less")], "credit": "A saying"}, "> Less\n— A saying"),
        ({"type": "expandable_blockquote", "text": "Less"}, "> Less"),
        ({"type": "pullquote", "text": "Less"}, "> Less"),
        ({"type": "details", "summary": "More", "blocks": [paragraph("Hidden")]}, "More\nHidden"),
        ({"type": "buttons", "buttons": [{"text": "Go", "url": "https://a.test"}]}, "[Go](https://a.test)"),
        ({"type": "map", "location": PLACE, "zoom": 13}, "[Location: latitude 52.5, longitude 13.4]"),
        ({"type": "voice_note", "voice_note": FILE}, "[voice.ogg]"),
        ({"type": "document", "document": FILE | {"file_name": "a.pdf"}}, "[a.pdf]"),
        (
            {
                "type": "collage",
                "blocks": [{"type": "photo", "photo": [FILE]}, {"type": "video", "video": FILE}],
                "caption": {"text": "The trip", "credit": "Me"},
            },
            "[photo.jpg]\n\n[video.mp4]\nThe trip\n— Me",
        ),
        (
            {
                "type": "list",
                "items": [
                    {"label": "1.", "value": 1, "blocks": [paragraph("Tent"), paragraph("and pegs")]},
                    {"label": "•", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("Map")]},
                ],
            },
            "1. Tent\n   and pegs\n- [x] Map",
        ),
        (
            {
                "type": "table",
                "cells": [[{"text": "a", "rowspan": 2}, {"text": "b|c", "colspan": 2}], [{}, {"text": "d"}]],
                "caption": "Sums",
            },
            "| a | b\\|c | b\\|c |\n| --- | --- | --- |\n| a |  | d |\nSums",
        ),
    ],
)
def test_each_block_of_a_rich_message_is_read(block, read):
    content = incoming(**rich(block)).content
    assert (content.text, content.unreadable) == (read, "")


@pytest.mark.parametrize(
    ("fields", "read"),
    [
        ({"location": PLACE}, "[Location: latitude 52.5, longitude 13.4]"),
        (
            {"location": PLACE, "venue": {"location": PLACE, "title": "Zoo", "address": "1 Park Road"}},
            "[Place: Zoo, 1 Park Road; latitude 52.5, longitude 13.4]",
        ),
        ({"contact": {"first_name": "Plumber", "phone_number": "+15550100"}}, "[Contact: Plumber, +15550100]"),
        (
            {"poll": {"question": "When?", "options": [{"text": "Now", "voter_count": 2}, {"text": "Later"}]}},
            "[Poll: When?]\n- Now (votes: 2)\n- Later",
        ),
        (
            {"checklist": {"title": "Shop", "tasks": [{"text": "Tea", "completion_date": 5}, {"text": "Jam"}]}},
            "[Checklist: Shop]\n- [x] Tea\n- [ ] Jam",
        ),
        ({"sticker": FILE | {"emoji": "👍"}}, "[Sticker: 👍]"),
        ({"dice": {"emoji": "🎲", "value": 3}}, "[Dice 🎲: 3]"),
        ({"video_note": FILE}, "[video.mp4]"),
        ({"animation": FILE, "document": FILE}, "[animation.mp4]"),
        ({"live_photo": FILE | {"photo": [FILE]}}, "[photo.jpg] [live-photo.mp4]"),
    ],
)
def test_other_kinds_become_text_or_files(fields, read):
    content = incoming(**fields).content
    assert (content.gist, content.unreadable) == (read, "")


def test_a_reply_to_another_chat_brings_its_quote_and_its_file():
    external = {"origin": {"type": "channel", "chat": AS_A_CHANNEL["sender_chat"]}, "photo": [FILE]}
    content = incoming("True?", external_reply=external, quote={"text": "It rains", "position": 0}).content
    assert (content.quoted, content.quote, [file.ref for file in content.quoted_files]) == ("News", "It rains", ["f"])


@pytest.mark.parametrize("odd", [{"type": "hologram"}, {"type": "list", "items": [5]}])
async def test_a_part_that_cannot_be_read_is_told_in_a_group_too(world, odd):
    await world.start()
    await world.exchange("@test_bot {}", chat=GROUP)
    world.say(chat=GROUP, reply_to_message=world.telegram.last(GROUP), **rich(paragraph("Q2"), odd))
    await world.settle()
    assert world.screen(GROUP)[1].startswith("I cannot read some parts of this message")


async def test_a_rich_message_can_mention_the_bot_and_be_edited(world):
    await world.start(busy_mode="queue")
    world.model.think = 5
    mention = {"type": "mention", "text": "@test_bot", "username": "test_bot"}
    world.say(chat=GROUP, **rich(paragraph(mention, " Q1")))
    waiting = world.say(chat=GROUP, **rich(paragraph(mention, " Q9")))
    await asyncio.sleep(2)
    world.telegram.edit(waiting, **rich(paragraph(mention, " Q2")))
    await world.settle()
    assert world.screen(GROUP) == ["A1", "A2"]


async def test_an_edit_replaces_a_waiting_file_and_is_told_when_it_is_too_late(world):
    await world.start(busy_mode="queue")
    world.model.think = 5
    taken = world.say(caption="Q1", document=world.telegram.file(b"\0first"))
    waiting = world.say(caption="Q2", document=world.telegram.file(b"\0wrong"))
    await asyncio.sleep(2)
    world.telegram.edit(waiting, document=world.telegram.file(b"\0the right one"))
    await world.settle()
    world.telegram.edit(taken, document=world.telegram.file(b"\0too late"))
    await world.settle()
    assert (received(world), "new file" in world.screen()[-1]) == ([b"\0first", b"\0the right one"], True)


async def test_a_live_location_does_not_fill_the_record(world):
    await world.start()
    shared = world.say(location=PLACE | {"live_period": 900})
    await world.settle()
    world.telegram.edit(shared, location={"latitude": 52.6, "longitude": 13.4, "live_period": 900})
    await world.settle()
    assert world.rows("SELECT count(*) FROM messages") == [(1,)]


async def test_an_album_whose_middle_part_mentions_the_bot_comes_whole(world):
    await world.start()
    for data, caption in ((b"\x001", {}), (b"\x002", {"caption": "@test_bot Q1"}), (b"\x003", {})):
        world.say(chat=GROUP, document=world.telegram.file(data), media_group_id="1", **caption)
    await world.settle()
    assert (world.screen(GROUP), received(world)) == (["A1"], [b"\x001", b"\x002", b"\x003"])


@pytest.mark.slow
async def test_a_reply_to_one_part_of_an_old_album_brings_all_of_it(world):
    await world.start()
    album = [
        world.say(None, OTHER, GROUP, photo=world.telegram.photo(png(side)), media_group_id="1") for side in (8, 9)
    ]
    await asyncio.sleep(3600)
    await world.exchange("@test_bot {}", chat=GROUP, reply_to_message=album[0])
    assert pictures(world.model.asks[0]) == 2


async def test_only_the_latest_overheard_files_come_along(world):
    await world.start()
    files = [bytes([0, number]) for number in range(OVERHEARD_FILES + 2)]
    for data in files:
        world.say(chat=GROUP, document=world.telegram.file(data))
    await world.exchange("@test_bot {}", chat=GROUP)
    assert received(world) == files[2:]


async def test_an_overheard_forward_is_not_taken_for_its_senders_words(world):
    await world.start()
    world.say(
        "The news", OTHER, GROUP, forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "A friend"}
    )
    await world.exchange("@test_bot {}", chat=GROUP)
    assert re.search(rf"\| User{OTHER} #\w+: \[Forwarded from A friend\] The news", world.model.asks[0].text())


async def test_a_forward_in_a_group_belongs_to_the_comment_that_mentions_the_bot(world):
    await world.start()
    world.say("@test_bot Q1", chat=GROUP)
    world.say("The news", chat=GROUP, forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "A friend"})
    await world.settle()
    assert "Q1\n[Forwarded from A friend]\nThe news" in world.model.asks[0].text()


@pytest.mark.parametrize("sender", [ANONYMOUS, AS_A_CHANNEL])
async def test_an_anonymous_sender_is_a_guest_in_an_open_group_and_is_told_elsewhere(world, sender):
    (world.folder / "config.toml").write_text(f'[chats."telegram:{GROUP}"]\nopen = true')
    listed = f"{ME},{sender['from']['id']}"
    await world.start(TELEGRAM_ALLOWED_USERS=listed, TELEGRAM_ADMINS=listed)
    world.say("@test_bot Q1", chat=GROUP, **sender)
    world.say("Only chatter", chat=GROUP - 1, **sender), world.say("@test_bot Q2", chat=GROUP - 1, **sender)
    await world.settle()
    assert (world.screen(GROUP), world.rows("SELECT role FROM messages")) == (["A1"], [("guest",)])
    assert ["under your own name" in text for text in world.screen(GROUP - 1)] == [True]


async def test_an_anonymous_sender_cannot_become_the_first_admin(world):
    await world.start(TELEGRAM_ALLOWED_USERS="", TELEGRAM_ADMINS="")
    await world.store.submit(lambda tx: people.set_token(tx, "first-admin", "ABCDEFGHJKLM"))
    world.say("/start ABCDEFGHJKLM", chat=GROUP, **ANONYMOUS), world.say("/start ABCDEFGHJKLM")
    await world.settle()
    assert world.rows("SELECT name FROM people WHERE role = 'admin'") == [(f"User{ME}",)]


@pytest.mark.parametrize(
    ("data", "lost", "calls"),
    [
        (png(400, 20), False, ["sendPhoto"]),
        (png(420, 20), False, ["sendDocument"]),
        (png(9500, 501), False, ["sendDocument"]),
        (png(400, 400)[:100], False, ["sendPhoto", "sendDocument"]),
        (png(), True, ["sendPhoto", "sendPhoto"]),
    ],
    ids=["widest", "too narrow", "too large", "refused", "response lost"],
)
async def test_a_picture_that_telegram_takes_as_no_photo_goes_as_a_document(world, data, lost, calls):
    await world.start()
    world.workspace.mkdir(exist_ok=True)
    (world.workspace / "a.png").write_bytes(data)
    world.telegram.fail(["sendPhoto"], lambda: LOST if lost else None)
    world.model.play(Reply(calls=[("send_file", {"path": "a.png"})]))
    await world.exchange()
    sent = world.telegram.called("sendPhoto", "sendDocument")
    assert ([call.method for call in sent], "repeat" in sent[-1].params.get("caption", "")) == (calls, lost)
