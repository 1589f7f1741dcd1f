"""Pictures and voice notes inside a turn. The children that parse them have tests of their own."""

import asyncio
from base64 import b64encode
from dataclasses import replace

import pytest

from tests.support import samples
from tests.support.model import Reply, error, overflow
from tests.support.telegram import OTHER
from turnkeeper.agents.media import documents, pictures
from turnkeeper.agents.media.parsers import images
from turnkeeper.core.errors import Unreadable

FILE = {"file_id": "f", "file_unique_id": "u"}
PHOTO = {"photo": [{**FILE, "width": 1, "height": 1}]}
VOICE = {"voice": {**FILE, "duration": 1, "mime_type": "audio/ogg"}}


@pytest.fixture
def start(world, monkeypatch):
    async def scaled(file):
        return b"\x89PNG\0\0\0\0\0"  # which ends with AAAA in base64

    async def examine(name, media_type, data):
        if data == b"damaged":
            raise Unreadable("it is damaged")
        return await asyncio.sleep(20, data.decode()) if media_type.startswith("audio/") else ""

    async def start(data=b"Q1", **values):
        await world.start(**values)
        world.telegram.files["f"] = data
        world.engine.node.options = replace(world.options, examine=examine)

    monkeypatch.setattr(pictures, "scaled", scaled)
    return start


def shown(ask):
    return str(ask.body).count("AAAA")


async def test_pictures_reach_the_model_and_earlier_ones_leave_first(world, start, model):
    await start(model=model)
    for tag in ("Q1 " + "pad " * 200, "Q2"):
        world.model.play(*([overflow()] if tag == "Q2" else []))
        world.say(caption=tag, **PHOTO)
        await world.settle()
    assert (list(map(shown, world.model.asks)), world.model.summaries, world.screen()) == ([1, 2, 1], [], ["A1", "A2"])


@pytest.mark.parametrize("media_type", ["image/heic", "application/octet-stream"])
async def test_a_photo_that_is_sent_as_a_file_is_shown(world, start, media_type):
    await start()
    world.say(caption="Q1", document={**FILE, "file_name": "IMG_1.HEIC", "mime_type": media_type})
    await world.settle()
    assert list(map(shown, world.model.asks)) == [1]


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "unknown variant `image_url`"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported"),
    ],
)
async def test_a_model_that_refuses_pictures_still_answers(world, start, status, words):
    await start()
    world.model.script = lambda ask: error(status, words) if shown(ask) else Reply(ask.answer)
    world.say(caption="Q1", **PHOTO)
    await world.settle()
    world.say("Q2")
    await world.settle()
    assert world.screen() == ["A1", "The model would not take the pictures, so it has not seen them.", "A2"]
    assert len(world.model.asks) == 3
    assert "You cannot see received/" in world.model.asks[-1].text()


async def test_a_slow_transcription_keeps_its_place_and_blocks_no_other_chat(world, start):
    await start(transcriber="openai:whisper-1")
    world.say(**VOICE), world.say("Q2"), world.say("Q3", OTHER)
    await asyncio.sleep(5)
    assert (world.screen(), world.screen(OTHER)) == ([], ["A3"])
    await world.settle()
    assert world.screen() == ["A1 A2"]


async def test_a_voice_note_without_a_transcriber_or_a_damaged_file_is_told(world, start):
    await start(b"damaged")
    world.say(**VOICE), world.say(caption="Q1", document={**FILE, "file_name": "a.pdf"})
    await world.settle()
    assert world.screen() == [
        "I cannot read voice messages. An admin can set TURNKEEPER_TRANSCRIBER.",
        "The file a.pdf cannot be read: it is damaged.",
        "A1",
    ]


async def test_a_picture_that_a_tool_read_stays_in_later_requests(world, model, monkeypatch):
    async def here(job, data, *arguments):
        return job(data, *arguments)

    for module in (documents, pictures):
        monkeypatch.setattr(module, "run_in_child", here)
    await world.start(model=model)
    world.workspace.mkdir(exist_ok=True)
    (chart := world.workspace / "chart.png").write_bytes(samples.picture("PNG", color="blue"))
    expected = b64encode(images.draw(chart.read_bytes())).decode()
    world.model.play(Reply(calls=[("read_file", {"path": "chart.png"})]))
    await world.exchange()
    chart.write_bytes(samples.picture("PNG", color="red"))
    await world.exchange()
    assert [str(ask.body).count(expected) for ask in world.model.asks] == [0, 1, 1]
