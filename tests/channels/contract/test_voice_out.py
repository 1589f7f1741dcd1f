"""A spoken answer on each platform."""

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.contract.discord import VOICE_MESSAGE
from tests.channels.contract.platform import Trait, needs
from tests.support.apis.speech import OPUS, SETTINGS, Speaker


async def spoken_to(stage):
    Speaker(stage.world)
    await stage.start(**SETTINGS)
    await stage.exchange(stage.typed("voice on"))
    await stage.exchange("", voice=b"Q1")
    return stage.platform.posts()[1:]


@needs(Trait.VOICE, Trait.SEPARATE_FILES)
async def test_the_text_comes_first_and_then_the_audio(stage):
    text, audio = await spoken_to(stage)
    assert (text.text, audio.file) == ("A1", OPUS)


@pytest.mark.parametrize("permissions", [8, 0])
async def test_discord_gets_a_voice_message_or_without_that_permission_a_file(world, permissions):
    stage = Stage(world, "discord")
    stage.platform.permissions = permissions
    _, audio = await spoken_to(stage)
    [post] = [post for posts in stage.platform.history.values() for post in posts if post["id"] == audio.id]
    assert (audio.file, post["flags"] == VOICE_MESSAGE) == (OPUS, bool(permissions))
