"""On every platform, the model gets what the sender would expect it to see, or the sender is told."""

import asyncio
import json
import re
from io import BytesIO

import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.channels.contract.platform import GROUP, Trait, needs
from tests.support.model import Reply
from tests.support.telegram import OTHER, STRANGER
from turnkeeper.cli.main import app


def png(width=8, height=8):
    Image.new("RGB", (width, height)).save(file := BytesIO(), "PNG")
    return file.getvalue()


def pictures(ask):
    return json.dumps(ask.body).count("data:image/")


def received(world):
    return sorted(path.read_bytes() for path in world.workspace.rglob("received/*"))


@needs(Trait.GROUPS, Trait.FILES, Trait.QUOTED_FILES)
async def test_the_picture_that_a_message_replies_to_is_shown_once(stage, world):
    await stage.start()
    posted = await stage.exchange("My fern", OTHER, group=GROUP, picture=png())
    await stage.exchange("Q1", group=GROUP, mention=True, quoting=posted)
    (ask,) = world.model.asks
    # A message that is shared on Slack has a code only if its card gives the author's id.
    assert re.search(rf"\[In reply to User{OTHER}( #\w+)?\]\n> My fern\n> \[Attached: received/", ask.text())
    assert (pictures(ask), received(world), stage.screen(group=GROUP)) == (1, [png()], ["A1"])


@needs(Trait.FILES)
async def test_a_command_that_replies_to_a_file_is_still_a_command(stage, world):
    await stage.start()
    posted = await stage.exchange("Q1", file=("a.bin", b"\0data"))
    await stage.exchange("/help", quoting=posted)
    assert (len(world.model.asks), "stop" in stage.screen()[-1]) == (1, True)


@pytest.mark.slow
@needs(Trait.GROUPS, Trait.FILES)
async def test_recent_pictures_and_the_senders_own_files_come_along(stage, world):
    await stage.start()
    await stage.exchange("Long ago", OTHER, group=GROUP, picture=png(9))
    await asyncio.sleep(700)
    stage.platform.say("", OTHER, group=GROUP, picture=png())
    stage.platform.say("", STRANGER, group=GROUP, file=("theirs.bin", b"\0theirs"))
    await stage.exchange("", group=GROUP, file=("mine.bin", b"\0mine"))
    await stage.exchange("Q1", group=GROUP, mention=True)
    (ask,) = world.model.asks
    assert (pictures(ask), received(world)) == (1, [b"\0mine", png()])
    assert re.search(rf"\| User{STRANGER} #\w+: \[theirs.bin\]\n", ask.text())


@pytest.mark.slow
@needs(Trait.GROUPS, Trait.FILES, Trait.QUOTED_FILES)
async def test_forgetting_someone_erases_their_files_from_other_peoples_messages(stage, world):
    await stage.start()
    await stage.exchange("Q1", OTHER)
    posted = await stage.exchange("", OTHER, group=GROUP, file=("zebra.bin", b"\0zebra"))
    await stage.exchange("", OTHER, group=GROUP, picture=png())
    await stage.exchange("Q2", group=GROUP, mention=True, quoting=posted, file=("mine.bin", b"\0mine"))
    assert len(received(world)) == 3
    who = f"{stage.name}:{stage.platform.user_id(OTHER)}"
    assert CliRunner().invoke(app, ["forget", who, "--yes"]).exit_code == 0
    assert (received(world), world.rows("SELECT data FROM attachments")) == ([b"\0mine"], [(b"\0mine",)])
    for table in ("messages", "entries", "overheard"):
        assert "zebra" not in str(world.rows(f"SELECT * FROM {table}"))


@needs(Trait.THREADS, Trait.FILES)
async def test_a_threads_first_mention_brings_its_files(stage, world):
    thread = stage.platform.say("The log", OTHER, group=GROUP, file=("build.bin", b"\0log"))
    stage.platform.say("", STRANGER, group=GROUP, thread=thread, picture=png())
    await asyncio.sleep(3600)
    await stage.start()
    await stage.exchange("Q1", group=GROUP, thread=thread, mention=True)
    (ask,) = world.model.asks
    assert (pictures(ask), received(world)) == (1, [b"\0log", png()])
    assert re.search(rf"\| User{OTHER} #\w+: The log \[build.bin\] \[Attached: received/", ask.text())


@needs(Trait.VIDEO)
async def test_a_video_is_saved_and_the_model_knows_that_it_has_not_seen_it(stage, world):
    await stage.start()
    await stage.exchange("", video=b"\0moving")
    assert (received(world), "you have not seen" in world.model.asks[0].text()) == ([b"\0moving"], True)


@needs(Trait.NOVEL_KINDS)
async def test_a_kind_that_is_not_known_yet_gets_a_notice(stage, world):
    await stage.start()
    await stage.exchange("", novel=True)
    if stage.has(Trait.GROUPS):
        await stage.exchange("", group=GROUP, novel=True)
        assert stage.screen(group=GROUP) == []
    assert (stage.screen(), world.model.asks) == (
        ["I cannot read this kind of message. Text, photos and files work."],
        [],
    )


@needs(Trait.FILES)
async def test_a_picture_is_sent_as_a_picture(stage, world):
    await stage.start()
    world.workspace.mkdir(exist_ok=True)
    (world.workspace / "chart.png").write_bytes(png())
    world.model.play(Reply(calls=[("send_file", {"path": "chart.png"})]))
    await stage.exchange("Q1")
    assert [(post.file, post.is_picture) for post in stage.platform.posts() if post.file] == [(png(), True)]
