"""Turns the settings into what examines attachments, and what speaks answers."""

import re
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.patience import Timeouts
from turnkeeper.agents.media import speech
from turnkeeper.agents.media.attachments import Reader, examine
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.settings import Settings, expand, home
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.errors import SetupError
from turnkeeper.core.speech import Speak

_SETTING = "TURNKEEPER_TRANSCRIBER"
_SIZE = re.compile(r"(distil-)?((tiny|base|small|medium)(\.en)?|large(-v[\d.]+)?(-turbo)?)|turbo")


def examiner(settings: Settings) -> Reader:
    return partial(examine, _transcriber(settings) if settings.turnkeeper_transcriber else None)


def _transcriber(settings: Settings) -> Reader:
    provider, _, name = settings.turnkeeper_transcriber.partition(":")
    if provider == "whisper":
        model = name if _SIZE.fullmatch(name) else _folder(name)
        if not find_spec("faster_whisper"):
            raise SetupError(f"{_SETTING} needs faster-whisper. Install Turnkeeper with its voice extra.")
        return partial(speech.locally, model)
    try:
        return partial(speech.remotely, _endpoint(settings, settings.turnkeeper_transcriber), name)
    except ValueError as objection:
        raise SetupError(f"{_SETTING}: {objection} Or use whisper:small, which runs on this machine.") from None


def speaker(settings: Settings) -> Speak | None:
    """Returns what turns answers into speech, if the operator has chosen a model for that. Raises `SetupError`."""
    if not (model := settings.turnkeeper_speech):
        return None
    from turnkeeper.agents import speaking

    try:
        endpoint = _endpoint(settings, model)
    except ValueError as objection:
        raise SetupError(f"TURNKEEPER_SPEECH: {objection}") from None
    return partial(speaking.speak, endpoint, model.partition(":")[2], settings.turnkeeper_speech_voice)


def _endpoint(settings: Settings, model: str) -> Endpoint:
    """Returns the model's endpoint, which must have OpenAI's routes. Raises `ValueError` with the cause and the fix."""
    usable = {key: endpoint for key, endpoint in endpoints(settings).items() if endpoint.is_like_openai}
    if objection := Models(usable, Timeouts(0), time.time).objection(model):
        raise ValueError(objection)
    return usable[model.partition(":")[0]]


def _folder(name: str) -> str:
    """Returns the folder of a Whisper model that is given by its path. Raises `SetupError`."""
    folder = expand(Path(name) if name.startswith("~") else home() / name, _SETTING)
    if not (folder / "model.bin").is_file():
        raise SetupError(
            f'{_SETTING}: "{name}" is no Whisper model. Give a size (tiny, base, small, medium, large-v3, turbo), '
            "or a folder that holds model.bin."
        )
    return str(folder)
