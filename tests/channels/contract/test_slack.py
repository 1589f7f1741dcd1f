"""What is particular to Slack."""

import asyncio
import re
from dataclasses import replace
from random import Random

import pytest
from slack_sdk.web.async_client import AsyncWebClient

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP
from tests.channels.contract.slack import pings, shown, validate, walk
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from tests.support.world import PLATFORM_PORT
from turnkeeper.app import settings
from turnkeeper.channels.slack.channel import Slack
from turnkeeper.channels.slack.declaration import SLACK
from turnkeeper.channels.slack.render import fields, render
from turnkeeper.config.refusal import Refused
from turnkeeper.core import limits
from turnkeeper.core.channel import Button, Chunk
from turnkeeper.engine.outbound import sender


@pytest.fixture
def slack(world):
    return Stage(world, "slack")


@pytest.mark.parametrize("twin_first", [False, True])
async def test_message_and_app_mention_are_one_message(slack, world, twin_first):
    await slack.start()
    said = await slack.exchange("Q1", group=GROUP, mention=True, file=("a.txt", b"data"), twin_first=twin_first)
    assert (slack.screen(group=GROUP, thread=said), world.fates()) == (["A1"], ["answered"])
    assert (world.workspace / "groups/1/received/1.1-a.txt").read_bytes() == b"data"


async def test_markup_is_undone_and_a_link_preview_is_no_edit(slack, world):
    await slack.start()
    raw = f"Q1 <@U{OTHER}> <#C1|ops> <!here> &lt;@U1&gt; &amp;lt; <http://a.py|a.py> <https://b.test/?c&amp;d|it>"
    said = await slack.exchange("", raw=raw)
    assert f"Q1 @User{OTHER} #ops @here <@U1> &lt; a.py it (https://b.test/?c&d)" in world.model.asks[0].text()
    slack.platform.change(said, attachments=[{"title": "A page"}])
    await slack.settle()
    assert (world.rows("SELECT count(*) FROM messages"), slack.screen()) == ([(1,)], ["A1"])


async def test_a_typed_stop_stops_its_own_thread(slack, world):
    await slack.start()
    world.model.think = 10
    first, second = (slack.platform.say(text, group=GROUP, mention=True) for text in ("Q1", "Q2"))
    await world.asks(2)
    await slack.exchange("!stop", group=GROUP, thread=first)
    assert [slack.screen(group=GROUP, thread=t) for t in (first, second)] == [["Stopped 1 message."], ["A2"]]


async def test_a_group_dm_is_answered_in_place_and_the_bots_thread_needs_no_mention(slack, world):
    slack.platform.group_dms.add(slack.platform.chat_id(GROUP))
    await slack.start()
    await slack.exchange("Q1", group=GROUP, mention=True, twin_first=True)
    thread = {"id": slack.platform.posts(group=GROUP)[0].id}
    await slack.exchange("Q2", OTHER, group=GROUP, thread=thread)
    assert (slack.screen(group=GROUP), slack.screen(group=GROUP, thread=thread)) == (["A1", "A2"], ["A2"])


async def test_names_and_bad_events_neither_reorder_nor_delay(slack, world):
    await slack.start(busy_mode="queue")
    slack.platform.delays["U7"] = 30
    slack.platform.say("", raw="Q1 <@U7>"), slack.platform.frame("{"), slack.platform.emit({"type": "message"})
    slack.platform.say("Q2")
    for user in range(2000, 2120):
        slack.platform.say("Hello", user, group=GROUP)
    await slack.settle()
    assert (slack.screen(), slack.platform.limited, slack.platform.late) == (["A1", "A2"], 0, 0)


@pytest.mark.parametrize(("method", "fresh_s"), [("chat.update", 600), ("chat.delete", 0)])
async def test_final_edits_and_deletions_keep_to_their_own_rates(slack, world, monkeypatch, method, fresh_s):
    people, call, slow = range(2000, 2060), AsyncWebClient.api_call, iter([5] * 45)

    async def first_ones_arrive_late(client, name, **fields):
        await asyncio.sleep(next(slow, 0) if name == method else 0)
        return await call(client, name, **fields)

    monkeypatch.setattr(AsyncWebClient, "api_call", first_ones_arrive_late)
    monkeypatch.setattr(limits, "PREVIEW_FRESH_S", fresh_s)
    world.model.script = lambda ask: Reply(["Well, ", "well, ", ask.answer], seconds=6)
    await slack.start(SLACK_ALLOWED_USERS=",".join(f"U{user}" for user in [ME, *people]))
    for user in people:
        slack.platform.say(f"Q{user}", user)
    await slack.settle()
    assert len(slack.platform.calls[method]) >= len(people)
    assert slack.platform.limited == 0
    assert [slack.screen(user) for user in people] == [[f"Well, well, A{user}"] for user in people]


async def test_a_final_edit_with_room_for_it_is_decided_once(slack, world, monkeypatch):
    begun, begin = [], sender._begin
    monkeypatch.setattr(sender, "_begin", lambda chat, editing: begun.append(begin(chat, editing)) or begun[-1])
    world.model.script = lambda ask: Reply(["Well, ", "well, ", ask.answer], seconds=6)
    await slack.start()
    await slack.exchange("Q1")
    assert slack.screen() == ["Well, well, A1"]
    assert len([attempt for attempt in begun if getattr(attempt, "target", None)]) == 1


async def test_files_keep_to_their_own_rate_and_are_not_in_flight_while_they_wait(slack, world, monkeypatch):
    people, call, slow = range(2000, 2110), AsyncWebClient.api_call, iter([5] * 100)

    async def first_ones_arrive_late(client, name, **fields):
        await asyncio.sleep(next(slow, 0) if name == "files.getUploadURLExternal" else 0)
        return await call(client, name, **fields)

    monkeypatch.setattr(AsyncWebClient, "api_call", first_ones_arrive_late)
    monkeypatch.setattr(Slack, "render", lambda _, text, markdown: [Chunk(text, file="answer.txt")])
    await slack.start(SLACK_ALLOWED_USERS=",".join(f"U{user}" for user in [ME, *people]))
    for user in people:
        slack.platform.say(f"Q{user}", user)
    await world.until(lambda: len(slack.platform.calls["files.completeUploadExternal"]) >= 100)
    await asyncio.sleep(10)
    assert world.rows("SELECT state FROM deliveries WHERE state != 'sent'") == [("pending",)] * 10
    await slack.settle()
    assert (len(slack.platform.calls["files.completeUploadExternal"]), slack.platform.limited) == (len(people), 0)


async def test_reactions_keep_to_their_rate_however_late_they_arrive(slack, world, monkeypatch):
    call, slow = AsyncWebClient.api_call, iter([25] * 3)

    async def first_ones_arrive_late(client, name, **fields):
        await asyncio.sleep(next(slow, 0) if name == "reactions.remove" else 0)
        return await call(client, name, **fields)

    monkeypatch.setattr(AsyncWebClient, "api_call", first_ones_arrive_late)
    await slack.start()
    said = await slack.exchange("Q1")
    [channel] = world.engine.node.channels.values()
    post = {"channel": f"D{ME}", "timestamp": said["id"], "name": "eyes"}
    await asyncio.gather(*(channel._ensure("reactions.remove", "no_reaction", **post) for _ in range(45)))
    assert (len(slack.platform.calls["reactions.remove"]), slack.platform.limited) == (45, 0)


@pytest.mark.parametrize("code", ["fatal_error", "internal_error", "service_unavailable", "invalid_blocks"])
async def test_an_error_in_a_200_neither_loses_nor_repeats(slack, world, code):
    await slack.start()
    slack.platform.faults["chat.postMessage"] = code
    await slack.exchange("Q1", group=GROUP, mention=True)
    assert (slack.screen(group=GROUP), slack.platform.faults) == (["A1"], {})


async def test_a_file_elsewhere_is_not_fetched(slack, world):
    await slack.start()
    file = {"name": "a.txt", "url_private": f"http://127.0.0.1:{PLATFORM_PORT + 1}/a.txt"}
    slack.platform.emit(
        {"type": "message", "channel": f"D{ME}", "user": f"U{ME}", "ts": "1800000001.5", "files": [file]}
    )
    await slack.settle()
    assert "Slack does not hold it" in slack.screen()[0]


async def test_check_names_what_is_missing(slack, world):
    await slack.start()
    found = await SLACK.guide.check(settings.load())
    assert (found.bot, found.warnings) == ("turnkeeper", ())
    slack.platform.scopes.remove("files:read")
    assert "files:read" in (await SLACK.guide.check(settings.load())).warnings[0]
    slack.platform.scopes.remove("chat:write")
    with pytest.raises(Refused, match="lacks chat:write, files:read"):
        await SLACK.guide.check(settings.load())
    world.configure(SLACK_APP_TOKEN="xapp-wrong")
    with pytest.raises(Refused, match="connections:write"):
        await SLACK.guide.check(settings.load())


def test_markdown_becomes_rich_text():
    (chunk,) = render("# T\n\n3. [a](https://a.test)\n   - `b`\n4. c\n\n|k|v|\n|-|-|\n|long|1|", markdown=True)
    heading, third, nested, fourth, table = chunk.markup
    assert heading["elements"] == [{"type": "text", "text": "T", "style": {"bold": True}}]
    assert (third["offset"], nested["indent"], fourth["offset"]) == (2, 1, 3)
    assert third["elements"][0]["elements"] == [{"type": "link", "url": "https://a.test", "text": "a"}]
    assert (table["type"], shown(table)) == ("rich_text_preformatted", "k    | v\n-----+--\nlong | 1")


def test_every_chunk_is_valid_and_no_word_is_lost():
    random = Random(6)
    forms = [
        "{} ",
        "**{}** ",
        "`<@U1> {}` ",
        "[{}](https://a.test/) ",
        "\n\n# {}\n",
        "\n- {} ",
        "\n  1. {} ",
        "\n> {} ",
    ]
    forms += ["\n```\n<!here> {}\n```\n", "\n\n|{}|b|\n|-|-|\n\n", "{} " + "😀&" * 700, "<b>{}</b> ", "\n\n[{}]: x\n\n"]
    for _ in range(40):
        words, some = [f"w{n}w" for n in range(random.randint(1, 200))], random.sample(forms, random.randint(1, 6))
        text, seen = "".join(random.choice(some).format(word) for word in words), ""
        for chunk in render(text, markdown=random.random() < 0.8):
            sent = fields(replace(chunk, partial=True, buttons=(Button("<!here>" * 20, "/deny", ""),)), repeat=True)
            validate(sent["blocks"])
            assert (len(sent["text"].encode()) <= 4000, pings(sent)) == (True, False)
            seen += "".join(node.get("text", "") for node in walk(list(chunk.markup)))
        assert re.findall(r"w\d+w", seen) == words


def pasted_table(price):
    link = {"type": "link", "url": "https://a.test/?b&c", "text": "Tea"}
    struck = {"type": "text", "text": "<old>", "style": {"strike": True}}
    cell = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [link, struck]}]}
    rows = [[{"type": "raw_text", "text": "Item"}, None], [cell, {"type": "raw_number", "value": price}]]
    return [{"id": 1, "fallback": "[no preview available]", "blocks": [{"type": "table", "rows": rows}]}]


@pytest.mark.parametrize("twin_first", [False, True])
async def test_a_pasted_table_is_read_and_so_is_its_edit(slack, world, twin_first):
    await slack.start()
    table = {"attachments": pasted_table(4)}
    said = await slack.exchange("Q1", group=GROUP, mention=True, fields=table, twin_first=twin_first)
    assert "Q1\n| Item |  |\n| --- | --- |\n| [Tea](https://a.test/?b&c)~<old>~ | 4 |" in world.model.asks[0].text()
    slack.platform.change(said, attachments=pasted_table(5), edited={"ts": "1.5"})
    await slack.exchange("Q2", group=GROUP, thread=said)
    assert "| 5 |" in world.model.asks[1].text()


async def test_a_block_that_cannot_be_read_is_told(slack, world):
    await slack.start()
    await slack.exchange("Q1", fields={"blocks": [{"type": "hologram"}]})
    assert slack.screen() == ["I cannot read some parts of this message, so I go by the rest.", "A1"]


async def test_a_threads_parent_is_read_from_an_apps_blocks_and_in_a_direct_chat(slack, world):
    await slack.start()
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "Disk *full*"}}
    alert = await slack.exchange("Alert", 77, group=GROUP, bot=True, fields={"blocks": [section]})
    await slack.exchange("Q1", group=GROUP, thread=alert, mention=True)
    assert re.search(r"\| an app #\w+: Disk \*full\*", world.model.asks[0].text())
    parent = await slack.exchange("The plan is to wait.")
    await slack.exchange("Q2", thread=parent)
    assert re.search(rf"\| User{ME} #\w+: The plan is to wait.", world.model.asks[-1].text())


async def test_a_receipt_that_was_showing_at_a_restart_is_removed(slack, world):
    await slack.start(busy_mode="queue")
    world.model.think = 20
    slack.platform.say("Q1"), slack.platform.say("Q2")
    await asyncio.sleep(10)
    assert ["eyes"] in slack.platform.receipts.values()
    await world.restart()
    await slack.settle()
    assert (slack.answers(), any(slack.platform.receipts.values())) == (["A1", "A2"], False)
