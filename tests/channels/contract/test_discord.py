"""What is particular to Discord: threads, roles, interactions, the nonce, the identify limit, and its Markdown."""

import asyncio
import re
from random import Random

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.contract.discord import BOT, BOT_ROLE, FENCED, GUILD, PRIVATE_THREAD, shown
from tests.channels.contract.platform import GROUP
from tests.channels.contract.test_what_people_send import pictures, png
from tests.support.loop import now
from tests.support.model import Reply, write
from tests.support.telegram import OTHER, STRANGER
from turnkeeper.app import settings
from turnkeeper.channels.discord.declaration import DISCORD
from turnkeeper.config.refusal import Refused
from turnkeeper.core.channel import Address, Attachment, Chunk, OutcomeUnknown, Rejected
from turnkeeper.engine.commands.registry import MENU


@pytest.fixture
def stage(world):
    return Stage(world, "discord")


async def test_a_mention_opens_a_thread_which_outlasts_a_restart(stage, world, caplog):
    await stage.start(DISCORD_AUTO_THREAD=True)
    stage.platform.lose_response()
    first = await stage.exchange(f"<@&{BOT_ROLE}> Q1", group=GROUP)
    await world.restart()
    await stage.settle()
    await stage.exchange("Q2", group=GROUP, thread=first)
    assert (stage.screen(group=GROUP, thread=first), world.model.asks[-1].questions) == (["A1", "A2"], ["Q1", "Q2"])
    assert (stage.platform.channels[first["id"]]["name"], "voice" in caplog.text) == ("Q1", False)
    world.model.think = 5
    stage.platform.say("Q3", group=GROUP, thread=first)
    await world.asks(3)
    del stage.platform.channels[first["id"]]
    await stage.settle()
    assert world.fates()[-1] == "undeliverable"


async def test_a_thread_that_is_said_to_exist_but_is_gone_is_not_asked_for_without_end(stage, world):
    stage.platform.refused["POST .*/threads"] = 400, 160004
    await stage.start(DISCORD_AUTO_THREAD=True)
    await stage.exchange("Q1", group=GROUP, mention=True)
    assert world.fates() == ["undeliverable"]


async def test_where_no_thread_may_be_made_buttons_and_replies_still_reach_the_conversation(stage, world):
    stage.platform.refused["POST .*/threads"] = 403, 50013
    await stage.start(DISCORD_AUTO_THREAD=True)
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    stage.platform.say("Q1", group=GROUP, mention=True)
    await world.until(lambda: stage.screen(group=GROUP))
    press = stage.platform.press(stage.platform.posts(group=GROUP)[0], 0)
    await stage.settle()
    await stage.exchange("Q2", group=GROUP, reply_to=stage.platform.posts(group=GROUP)[-1])
    assert (stage.answers(group=GROUP), world.model.asks[-1].questions) == (["A1", "A2"], ["Q1", "Q2"])
    assert stage.platform.callbacks[press] == {"type": 6}


async def test_a_role_admits_live_and_from_an_archived_thread_and_a_private_thread_stands_alone(stage, world):
    platform = stage.platform
    platform.roles[str(STRANGER)] = ["31"]
    platform.channel(60, PRIVATE_THREAD, GROUP), platform.channel(GROUP + 1)
    await stage.start(DISCORD_ALLOWED_ROLES=31, DISCORD_ALLOWED_CHANNELS=f"{GROUP},{GROUP + 1}")
    thread = platform.say("A subject.", group=GROUP)
    await stage.exchange("Q1", STRANGER, group=GROUP, thread=thread, mention=True)
    await stage.exchange("Q3", group=60, mention=True)
    await world.end()
    await asyncio.sleep(5)
    platform.say("Q2", STRANGER, group=GROUP, thread=thread), platform.say("Q4", 77, group=GROUP, mention=True)
    platform.channels[thread["id"]]["archived"] = True
    await stage.start()
    await stage.settle()
    assert (stage.screen(group=GROUP), "A subject" in world.model.asks[1].text()) == (["A1", "A3", "A2"], False)
    assert f"GET channels/{GROUP + 1}/messages" not in platform.requests  # it was quiet


async def test_slash_commands_are_answered_in_time_and_an_odd_event_is_set_aside(stage, world):
    platform = stage.platform
    await stage.start(DISCORD_ALLOWED_CHANNELS=GROUP)
    platform.emit("MESSAGE_CREATE", {"id": "1", "channel_id": str(GROUP), "guild_id": GUILD})
    asked, elsewhere = platform.slash("queue", "Q1", group=GROUP), platform.slash("status", group=GROUP + 1)
    await stage.settle()
    world._thread.dead = True
    unstored = platform.slash("stop")
    await asyncio.sleep(3)
    texts = [platform.callbacks[key]["data"]["content"] for key in (asked, elsewhere, unstored)]
    assert (texts[0], "not listen" in texts[1], "not stored" in texts[2]) == ("/queue Q1", True, True)
    assert (stage.screen(group=GROUP), [command["name"] for command in platform.commands]) == (["A1"], list(MENU))
    assert len(platform.identified) == 1


async def test_a_resume_replays_without_reading_the_history(stage, world):
    await stage.start()
    await stage.exchange("Q1")
    stage.platform.requests.clear()
    stage.platform.hang_up(4000)
    await stage.exchange("Q2", OTHER)
    assert (stage.screen(OTHER), len(stage.platform.identified)) == (["A2"], 1)
    assert not [call for call in stage.platform.requests if re.fullmatch("GET .*/messages", call)]


async def test_a_send_is_tried_once_and_is_found_when_its_nonce_has_lapsed(stage, world):
    await stage.start()
    said = await stage.exchange("Q1")
    (channel,), address = world._channels, Address("discord", BOT, said["channel_id"])
    chunk, since = Chunk("Once", key="k" * 24), now()
    stage.platform.faults.append(502)
    with pytest.raises(OutcomeUnknown):
        await channel.send(address, chunk, repeat=False)
    assert await channel.find(address, chunk, since) is None
    await asyncio.sleep(200)
    assert await channel.find(address, chunk, since) == stage.platform.posts()[-1].id
    assert (await channel.find(address, Chunk("Never", key="n"), since), stage.screen()) == (None, ["A1", "Once"])
    stage.platform.history.clear()  # as it reads without the permission
    with pytest.raises(OutcomeUnknown):
        await channel.find(address, chunk, since)
    with pytest.raises(Rejected, match="own servers"):
        await channel.download(Attachment(f"http://127.0.0.1:{2}/file", "a", "text/plain"))  # the stand-in model's


async def test_a_crash_loop_stays_within_the_identify_limit(stage, world):
    stage.platform.identifies_left, stage.platform.identifies_reset = 13, now() + 120
    await world.start()
    for _ in range(4):
        await asyncio.sleep(2)
        await world.restart()
    assert stage.platform.identified == []
    stage.platform.identifies_left = 10
    await world.restart()
    await world.until(lambda: stage.platform.listening, 130)
    assert stage.platform.identifies_left == 999


async def test_a_missing_intent_ends_the_channel_and_the_check_names_the_traps(stage, world):
    stage.platform.close_code, stage.platform.permissions = 4014, 3072
    await world.start(http=True, DISCORD_ALLOWED_CHANNELS=5)
    await asyncio.sleep(40)
    (failing,) = (await world.http.get("/ui/overview"))["channels"]
    assert ("Message Content Intent" in failing["fault"], len(stage.platform.identified)) == (True, 1)
    findings = await DISCORD.guide.check(settings.load())
    lacking, unseen = findings.warnings
    assert ("Read Message History" in lacking, "channel 5" in unseen, BOT in findings.link) == (True, True, True)
    assert int(findings.link.partition("permissions=")[2].partition("&")[0]) & 1 << 46  # Send Voice Messages
    stage.platform.flags = 0
    with pytest.raises(Refused, match="Message Content Intent"):
        await DISCORD.guide.check(settings.load())
    stage.platform.revoke()
    with pytest.raises(Refused, match="rejected DISCORD_BOT_TOKEN"):
        await DISCORD.guide.check(settings.load())


def test_every_chunk_fits_keeps_its_code_and_loses_nothing():
    from turnkeeper.channels.discord.render import content, render

    random = Random(6)
    marks = ["\n", "\n\n", " ", "\n```py\n", "\n```\n", "\n~~~\n", "\n````\n", "```", "\\", "*", "_", "\n# ", "\n1. "]
    words = ["word", "é", "😀" * 700, "x" * 2100, "\\" * 999, "\n|a|b|\n|-|-|\n|c|d|\n", "<@1>", "\r\n"]
    for _ in range(150):
        text = "".join(random.choices(marks + words, k=random.randint(1, 40)))
        for markdown in (True, False):
            chunks = render(text, markdown=markdown)
            for chunk in chunks:
                assert 0 < len(content(Chunk(chunk.text, partial=True), repeat=True).encode("utf-16-le")) <= 4000
                assert "```" not in "".join(FENCED.split(chunk.text))
            posts = ({"id": "", "content": c.text, "components": [], "pings": False, "file": None} for c in chunks)
            lost = r"py|[^a-zé😀]" if markdown else r"\s"  # a fence's language is repeated, and not shown
            assert re.sub(lost, "", "".join(shown(post).text for post in posts)) == re.sub(lost, "", text)


async def test_embeds_forwards_polls_and_stickers_are_read(stage, world):
    platform = stage.platform
    await stage.start()
    platform.files["chart.png"] = png()
    embed = {
        "title": "Build failed",
        "url": "https://ci.test/1",
        "fields": [{"name": "Step", "value": "lint"}],
        "image": {"url": "https://ci.test/chart.png", "proxy_url": f"{platform.url}/files/chart.png"},
    }
    layout = [{"type": 17, "components": [{"type": 10, "content": "Run 7"}]}]
    alert = await stage.exchange("", 77, group=GROUP, bot=True, embeds=[embed], components=layout)
    await stage.exchange(f"Q1 in <#{GROUP}> at <t:43200:t>", group=GROUP, mention=True, quoting=alert)
    ask = world.model.asks[0]
    assert "> [Embed]\n> > [Build failed](https://ci.test/1)\n> > Step: lint\n> Run 7\n" in ask.text()
    assert (f"Q1 in #room{GROUP} at 1970-01-01 12:00 UTC" in ask.text(), pictures(ask)) == (True, 1)

    snapshot = {"message": {"content": "", "embeds": [{"description": "Closed on Monday"}], "attachments": []}}
    await stage.exchange("", message_reference={"type": 1}, message_snapshots=[snapshot])
    poll = {"question": {"text": "When?"}, "answers": [{"answer_id": 1, "poll_media": {"text": "Now"}}]}
    await stage.exchange("", poll=poll)
    await stage.exchange("", sticker_items=[{"id": "1", "name": "Wave", "format_type": 1}])
    for read in ("[Forwarded from someone]\n[Embed]\n> Closed on Monday", "[Poll: When?]\n- Now", "[Sticker: Wave]"):
        assert read in world.model.asks[-1].text()
