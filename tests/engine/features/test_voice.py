"""Spoken answers: after the text, once, and never in the way."""

import asyncio

import pytest
from aiohttp import web

from tests.engine.features.test_memory import GROUP, remember
from tests.ops.test_forgetting import forget, lingering
from tests.support import telegram
from tests.support.apis.speech import SETTINGS, Speaker
from tests.support.model import Reply, error
from tests.support.telegram import LOST, ME, OTHER


@pytest.fixture
def speaker(world):
    return Speaker(world)


async def start(world, user=ME, **values):
    await world.start(**SETTINGS | values)
    assert "Voice is on" in await world.command("/voice on", user)
    world.telegram.chats.clear()


def record(world, user=ME):
    world.say(user=user, voice=world.telegram.file(world.tag().encode(), duration=1))


async def talk(world):
    record(world)
    await world.settle()


async def test_only_a_voice_note_is_answered_aloud_and_only_while_voice_is_on(world, speaker):
    await start(world)
    await talk(world)
    await world.exchange()
    assert (world.screen(), speaker.inputs) == (["A1", "[voice]", "A2"], ["A1."])
    assert world.telegram.called("sendVoice")[0].params["duration"] == 3
    speaker.seconds = 20
    record(world)
    await world.until(lambda: speaker.inputs[1:])
    await world.command("/voice off")
    await talk(world)
    assert (world.screen().count("[voice]"), len(speaker.inputs)) == (1, 2)


async def test_voice_says_what_to_set_and_a_guest_cannot_turn_it_on_for_a_group(world, speaker):
    await world.start(TELEGRAM_ADMINS=ME, transcriber="openai:whisper-1")
    assert "TURNKEEPER_SPEECH" in await world.command("/voice on")
    await world.restart(**SETTINGS)
    assert "Voice is on" not in await world.command("/voice on", OTHER, chat=GROUP)
    await talk(world)
    assert speaker.inputs == []


@pytest.mark.both_databases
async def test_slow_speech_holds_nothing_up_and_is_sent_once_across_a_crash(world, speaker):
    await start(world)
    speaker.seconds = 60
    record(world)
    await world.until(lambda: speaker.inputs)
    world.ask()
    await world.until(lambda: world.screen() == ["A1", "A2"], 10)
    speaker.seconds = 0
    await world.restart()
    await world.settle()
    await world.restart()
    await world.settle()
    assert world.screen() == ["A1", "A2", "[voice]"]


async def test_a_voice_message_that_may_have_arrived_is_not_sent_again(world, speaker):
    async def crash(call):
        if call.method == "sendVoice":
            world.kill()

    await start(world)
    world.telegram.fail(["sendVoice"], lambda: LOST)
    await talk(world)
    world.telegram.fault = crash
    await talk(world)
    world.telegram.fault = None
    await world.restart()
    await world.settle()
    assert len(world.telegram.called("sendVoice")) == 2
    assert world.screen()[:3] == ["A1", "[voice]", "A2"]


@pytest.mark.parametrize(
    ("fault", "said", "tries"),
    [
        (lambda: error(503), "is not responding", 3),
        (lambda: error(401, "Incorrect API key"), "check OPENAI_API_KEY", 1),
        (lambda: web.Response(text="<html>"), "is not audio", 1),
    ],
)
async def test_a_failure_loses_nothing_and_is_told_once(world, speaker, fault, said, tries):
    await start(world)
    speaker.fault = fault
    await talk(world)
    await talk(world)
    first, notice, second = world.screen()
    assert (first, said in notice, second, len(speaker.inputs)) == ("A1", True, "A2", 2 * tries)
    assert world.fates() == ["answered"] * 2


async def test_a_voice_message_that_the_platform_delays_gives_way(world, speaker):
    await start(world)
    world.telegram.fail(["sendVoice"], lambda: telegram.error(408, "Request Timeout"), times=1000)
    record(world)
    await asyncio.sleep(30)
    world.ask()
    await world.until(lambda: "A2" in world.screen(), 10)
    await world.settle()
    assert ["only in text" in text for text in world.notices()] == [True]


async def test_a_file_takes_the_place_of_a_voice_message_that_cannot_be(world, speaker):
    await start(world)
    for formats in (["mp3"], ["wav"]):
        speaker.formats = formats
        await talk(world)
    speaker.formats, world.telegram.no_voice = ["opus"], {ME}
    await talk(world)
    assert world.screen() == ["A1", "[voice]", "A2", "[file]", "A3", "[file]"]


async def test_an_answer_given_before_the_last_call_is_spoken_without_secrets(world, speaker):
    await start(world)
    world.model.play(Reply("A1 sk-test-0123456789abcdef", [remember("Likes tea")]), Reply())
    await talk(world)
    assert speaker.inputs == ["A1 secret."]


async def test_an_answer_that_waits_to_be_spoken_is_forgotten_with_its_person(world, speaker):
    await start(world, OTHER, TELEGRAM_ADMINS=ME)
    speaker.seconds = 60
    world.model.play(Reply("zebra"))
    record(world, OTHER)
    await world.until(lambda: speaker.inputs)
    await world.end()
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await world.start()
    await world.settle()
    assert (lingering(world, "zebra"), world.telegram.called("sendVoice")) == ([], [])
