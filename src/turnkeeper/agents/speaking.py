"""Turns an answer into speech, at an OpenAI-compatible endpoint."""

import asyncio
import re
import time
from dataclasses import replace

from turnkeeper.agents.builtin.models.wire import Wire
from turnkeeper.agents.media import spoken_text
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.speech import Speech
from turnkeeper.core.text import as_json

SPEECH_S = 120
SPEECH_BYTES = 20 * 2**20

_FORMATS = ("opus", "mp3", "wav")  # voice messages are Opus, but not every server makes that
_ABOUT_FORMAT = re.compile("format|opus|mp3|wav", re.IGNORECASE)
# How each kind of file begins. Some servers send their own format whatever is asked for.
_BEGINNINGS = {"ogg": rb"OggS", "mp3": rb"ID3|\xff[\xe0-\xff]", "wav": rb"RIFF", "flac": rb"fLaC"}


async def speak(endpoint: Endpoint, model: str, voice: str, markdown: str) -> Speech | None:
    """Returns the answer as speech, or None if it has no words. Raises `Failed`, with the fix."""
    text, is_whole = await asyncio.to_thread(spoken_text.words, markdown)
    if not text:
        return None
    wire = Wire(endpoint, time.time)
    try:
        async with asyncio.timeout(SPEECH_S):
            data = await _in_best_format(wire, {"model": model, "voice": voice, "input": text})
        return Speech(f"answer.{_ending(data)}", data, is_whole)
    except TimeoutError as error:
        raise Failed(Failure(Kind.SETUP, f"it made no speech within {SPEECH_S} s")) from error
    except Failed as failed:
        raise Failed(replace(failed.failure, fix=_fix(failed.failure, endpoint))) from failed
    finally:
        await wire.close()


async def _in_best_format(wire: Wire, fields: dict[str, str]) -> bytes:
    for audio_format in _FORMATS[:-1]:
        try:
            return await _request(wire, fields, audio_format)
        except Failed as failed:
            if not _ABOUT_FORMAT.search(failed.failure.cause):
                raise
    return await _request(wire, fields, _FORMATS[-1])


async def _request(wire: Wire, fields: dict[str, str], audio_format: str) -> bytes:
    body = as_json({**fields, "response_format": audio_format}).encode()
    data = bytearray()
    async with wire.request("POST", "audio/speech", data=body) as response:
        async for piece in response.content.iter_any():
            data += piece
            if len(data) > SPEECH_BYTES:
                raise Failed(Failure(Kind.SETUP, f"its audio is larger than {SPEECH_BYTES >> 20} MB"))
    return bytes(data)


def _ending(data: bytes) -> str:
    for ending, beginning in _BEGINNINGS.items():
        if re.match(beginning, data):
            return ending
    raise Failed(Failure(Kind.BAD_REQUEST, "what it sent is not audio"))


def _fix(failure: Failure, endpoint: Endpoint) -> str:
    if failure.kind is Kind.AUTH:
        return f"An admin must check {endpoint.key_setting}."
    if failure.kind is Kind.BAD_REQUEST or failure.status == 404:
        return "An admin must check TURNKEEPER_SPEECH and TURNKEEPER_SPEECH_VOICE."
    return ""
