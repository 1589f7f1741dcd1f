"""What is WhatsApp's own: its offset, its three rates, its key and its files."""

import asyncio
from io import BytesIO

import pytest
from aiohttp import web
from PIL import Image

from tests.channels.contract.conftest import Stage
from tests.channels.contract.whatsapp import BASE, KEY, MB, RefusalError
from tests.support.apis.speech import OPUS
from tests.support.loop import now
from tests.support.model import Reply
from tests.support.world import PLATFORM_PORT, load_settings
from turnkeeper.channels.whatsapp.declaration import WHATSAPP
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.inbound.reception import Reception

SECOND_HOST = f"127.0.0.2:{PLATFORM_PORT}"  # a world connects by the port alone, and never through the network


@pytest.fixture
def stage(world):
    return Stage(world, "whatsapp")


def picture(mode="RGB", kind="PNG"):
    Image.new(mode, (8, 8)).save(file := BytesIO(), kind)
    return file.getvalue()


def received(world):
    return sorted(path.read_bytes() for path in world.workspace.rglob("received/*"))


@pytest.mark.parametrize("clock_ahead_s", [-3600, 0, 3600])
async def test_a_first_start_passes_over_a_long_backlog_whatever_our_clock_says(stage, world, clock_ahead_s):
    stage.platform.clock_ahead_s = clock_ahead_s
    for _ in range(350):
        stage.platform.say("Q9")
    await asyncio.sleep(5)
    await stage.start()
    stage.platform.say("Q1")
    await world.restart()  # in the middle of the backlog
    await stage.settle()
    assert (stage.screen(), stage.platform.limited) == (["A1"], 0)


async def test_a_message_during_an_outage_at_the_first_start_is_not_old(stage, world):
    stage.platform.disconnect(100)
    await world.start()
    await asyncio.sleep(5)
    await stage.exchange("Q1")
    assert stage.screen() == ["A1"]


async def test_nothing_is_marked_as_read_before_the_offset_is_saved(stage, world, monkeypatch):
    await stage.start()
    with monkeypatch.context() as patch:
        patch.setattr(Reception, "save", lambda *_: asyncio.Event().wait())
        stage.platform.say("Q1")
        await world.until(stage.screen)
        assert (stage.platform.statuses, len(stage.platform.unconfirmed)) == ([], 1)
    await world.restart()
    await stage.settle()
    assert (stage.screen(), len(world.model.asks), len(stage.platform.statuses)) == (["A1"], 1, 1)


async def test_a_new_key_for_the_same_agent_goes_on_where_the_old_one_stopped(stage, world):
    await stage.start(http=True)
    await stage.exchange("Q1")
    stage.platform.revoke()
    await asyncio.sleep(10)
    stage.platform.say("Q2")
    await asyncio.sleep(600)
    await world.restart(WHATSAPP_AGENT_KEY=stage.platform.key)
    await stage.settle()
    assert (stage.screen(), world.model.asks[-1].questions) == (["A1", "A2"], ["Q1", "Q2"])


async def test_another_agents_key_does_not_use_the_old_offset(stage, world):
    await stage.start()
    await stage.exchange("Q1"), await stage.exchange("Q2")
    await world.end()
    stage.platform.key, stage.platform.agent, stage.platform.entries = "another", "7002", []
    stage.platform.say("Q9")
    await asyncio.sleep(600)
    await stage.start(WHATSAPP_AGENT_KEY="another")
    await stage.exchange("Q3")
    assert stage.screen() == ["A1", "A2", "A3"]


@pytest.mark.parametrize("mode", ["steer", pytest.param("queue", marks=pytest.mark.slow)])
async def test_a_burst_of_a_hundred_is_answered_once_with_no_notice_and_no_429(stage, world, mode):
    await stage.start(busy_mode=mode)
    world.model.think = 1
    for number in range(1, 101):
        stage.platform.say(f"Q{number}")
    await stage.settle()
    assert stage.answers() == [f"A{number}" for number in range(1, 101)]
    assert ([text for text in stage.screen() if not text.startswith("A")], stage.platform.limited) == ([], 0)


async def test_steady_talk_meets_no_limit_and_typing_takes_no_post_its_place(stage, world):
    await stage.start(busy_mode="queue")
    world.model.think = 1
    began = now()
    for number in range(1, 31):
        stage.platform.say(f"Q{number}")
        await asyncio.sleep(2)
    await stage.settle()
    assert (len(stage.answers()), stage.platform.limited) == (30, 0)
    assert sum(at < began + 60 for at in stage.platform.calls["messages"]) == 12


async def test_typing_is_renewed_before_it_fades(stage, world):
    await stage.start()
    world.model.think = 100
    said = await stage.exchange("Q1")
    statuses = zip(stage.platform.calls["statuses"], stage.platform.statuses, strict=True)
    times = [at for at, status in statuses if status.get("typing_indicator") and status["message_id"] == said["id"]]
    ends = [*times[1:], stage.platform.calls["messages"][0]]
    assert 4 <= len(times) <= 8
    assert all(end - at < 25 for at, end in zip(times, ends, strict=True))


async def test_a_post_that_was_turned_down_is_sent_again_without_a_label(stage, world):
    await stage.start()
    stage.platform.turn_down()
    stage.platform.next_posts.append(RefusalError(429, 130429, "Rate limit hit"))
    await stage.exchange("Q1")
    assert stage.screen() == ["A1"]


async def test_another_poller_is_reported_and_nothing_is_lost(stage, world, caplog):
    await stage.start()
    await asyncio.sleep(10)
    stage.platform.poll_elsewhere()
    await asyncio.sleep(0.1)
    await stage.exchange("Q1")
    assert ("another program is polling" in caplog.text, stage.screen()) == (True, ["A1"])


async def test_odd_updates_hold_nothing_up(stage, world):
    await stage.start()
    said = stage.platform.say("Q1")
    stage.platform.receive("reaction", {"message_id": said["id"], "emoji": "👍"})
    stage.platform.receive("text", {"words": "no body"})
    stage.platform.receive("text", {"body": "Q9"}, timestamp="soon")
    await stage.exchange("Q2")
    assert (stage.answers(), len(world.rows("SELECT 1 FROM set_aside"))) == (["A1", "A2"], 2)


async def test_a_creator_with_a_new_id_is_told_it(stage, world):
    await stage.start()
    stage.platform.creator = "user:77"
    await stage.exchange("Q1", 77)
    assert ("Your id is 77." in stage.screen(77)[0], world.model.asks) == (True, [])
    await world.restart(WHATSAPP_ALLOWED_USERS="user:77")
    await stage.exchange("Q2", 77)
    assert stage.screen(77)[1:] == ["A2"]


def test_a_phone_number_is_no_id(stage, world):
    world.configure(WHATSAPP_ALLOWED_USERS="+15550100")
    with pytest.raises(SetupError, match="no phone number"):
        load_settings()


async def test_a_reply_brings_the_post_that_it_answers(stage, world):
    await stage.start()
    mine = await stage.exchange("Q1 my fern", file=("a.bin", b"\0data"))
    await stage.exchange("Q2", reply_to=stage.platform.posts()[0])
    assert "[In reply to you]\n> A1" in world.model.asks[-1].text()
    await stage.exchange("Q3", quoting=mine)
    assert "[In reply to User1001]\n> Q1 my fern\n> [Attached: received/" in world.model.asks[-1].text()
    await stage.exchange("Q4", quoting={"id": "wamid.old"})
    assert "> [An earlier message, which" in world.model.asks[-1].text()


async def test_more_files_than_a_minute_allows_all_arrive(stage, world):
    await stage.start()
    files = sorted(b"\0%d" % number for number in range(14))
    for data in files:
        stage.platform.say("", file=("a.bin", data))
    await stage.settle()
    assert (received(world), stage.platform.limited) == (files, 0)


@pytest.mark.parametrize("named", [False, True])
async def test_the_key_goes_to_a_second_host_only_if_the_settings_name_it(stage, world, named):
    stage.platform.files_url = f"http://{SECOND_HOST}"
    await stage.start(**{"WHATSAPP_MEDIA_URL": f"http://{SECOND_HOST}"} if named else {})
    await stage.exchange("Q1", file=("a.bin", b"\0data"))
    assert any(host == SECOND_HOST for host, _, _ in stage.platform.requests) == named
    assert (received(world), "WHATSAPP_MEDIA_URL" in stage.screen()[0]) == ([b"\0data"] * named, not named)


async def test_no_redirect_is_followed(stage, world):
    @web.middleware
    async def redirect(request, handler):
        if request.match_info.route.name == "content":
            raise web.HTTPFound(f"http://{SECOND_HOST}{request.path}")
        return await handler(request)

    stage.platform.app.middlewares.append(redirect)
    await stage.start()
    await stage.exchange("Q1", file=("a.bin", b"\0data"))
    assert all(host != SECOND_HOST for host, _, _ in stage.platform.requests)
    assert "could not be fetched" in stage.screen()[0]


async def test_a_file_that_has_expired_is_not_taken_for_a_wrong_key(stage, world):
    await stage.start()
    stage.platform.say("Q1", file=("a.bin", b"\0data"))
    stage.platform.files.clear()
    await stage.settle()
    assert ("WhatsApp no longer has it" in stage.screen()[0], stage.answers()) == (True, ["A1"])


async def send_file(stage, name, data, caption=""):
    stage.world.workspace.mkdir(exist_ok=True)
    (stage.world.workspace / name).write_bytes(data)
    stage.world.model.play(Reply(calls=[("send_file", {"path": name, "caption": caption})]))
    await stage.exchange("Q1")


@pytest.mark.parametrize(
    ("name", "data", "caption", "kind", "media_type"),
    [
        ("a.jpg", picture(kind="JPEG"), "A fern", "image", "image/jpeg"),
        ("a.png", picture("P"), "", "document", "application/octet-stream"),
        ("a.png", picture() + bytes(5 * MB), "", "document", "application/octet-stream"),
        ("a.pdf", b"%PDF", "The report", "document", "application/pdf"),
        ("a.zip", b"PK", "", "document", "application/octet-stream"),
        ("a.ogg", OPUS, "", "audio", "audio/ogg"),
        ("a.ogg", OPUS, "The song", "document", "application/octet-stream"),
    ],
    ids=["picture", "palette", "large picture", "pdf", "zip", "audio", "audio with a caption"],
)
async def test_a_file_goes_in_a_form_that_whatsapp_takes(stage, name, data, caption, kind, media_type):
    await stage.start()
    await send_file(stage, name, data, caption)
    message, post = stage.platform.sent[0], stage.platform.posts()[0]
    assert (message["type"], post.text, post.file == data) == (kind, caption, True)
    assert [file.media_type for file in stage.platform.files.values()] == [media_type]


async def test_the_chat_is_told_of_a_file_that_is_too_large(stage):
    await stage.start()
    await send_file(stage, "a.bin", bytes(16 * MB + 1))
    assert ("above 16 MB" in " ".join(stage.screen()), stage.answers(), stage.platform.files) == (True, ["A1"], {})


async def test_a_picture_that_is_refused_goes_as_a_document(stage):
    await stage.start()
    stage.platform.next_posts.append(RefusalError(400, 131009, "Unsupported image"))
    await send_file(stage, "a.png", picture())
    assert (stage.platform.sent[0]["document"]["filename"], stage.platform.posts()[0].file) == ("a.png", picture())


async def test_the_check_takes_no_messages_and_names_a_wrong_key(stage, world):
    await stage.start()
    await asyncio.sleep(10)
    polls = len(stage.platform.calls["updates"])
    found = await WHATSAPP.guide.check(load_settings())
    assert (found.warnings, len(stage.platform.calls["updates"])) == ((), polls)
    world.configure(WHATSAPP_AGENT_KEY=f"{KEY}x")
    with pytest.raises(Refused, match="rejected the key"):
        await WHATSAPP.guide.check(load_settings())
    world.configure(WHATSAPP_AGENT_KEY=KEY, WHATSAPP_API_URL=f"http://127.0.0.1:{PLATFORM_PORT}{BASE}/wrong")
    with pytest.raises(Refused, match="WHATSAPP_API_URL"):
        await WHATSAPP.guide.check(load_settings())
