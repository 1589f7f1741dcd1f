"""OpenAI's speech API, with the rules of `openai.types.audio.SpeechCreateParams`, and its transcriptions."""

import asyncio
import struct

from aiohttp import web

from tests.support.model import error

_REQUIRED = {"input", "model", "voice"}
_FIELDS = {*_REQUIRED, "instructions", "response_format", "speed", "stream_format"}
_VOICES = [
    "alloy",
    "ash",
    "ballad",
    "coral",
    "echo",
    "fable",
    "onyx",
    "nova",
    "sage",
    "shimmer",
    "verse",
    "marin",
    "cedar",
]


def _page(position, body):
    return struct.pack("<4s2xq12xBB", b"OggS", position, 1, len(body)) + body


# The framing of 2.5 s of Ogg Opus, by RFC 7845. It has no checksums, and no sound.
OPUS = _page(0, b"OpusHead" + struct.pack("<BBHIhB", 1, 1, 312, 48000, 0, 0)) + _page(120_312, b"OggS")
AUDIO = {"opus": OPUS, "mp3": b"ID3\x04", "aac": b"\xff\xf1", "flac": b"fLaC", "wav": b"RIFF....WAVE", "pcm": b"\0"}
SETTINGS = {"speech": "openai:gpt-4o-mini-tts", "transcriber": "openai:whisper-1"}


class Speaker:
    """Add it before the scene starts. It takes a recording's bytes for the words in it."""

    def __init__(self, scene):
        self.inputs, self.formats = [], list(AUDIO)
        self.seconds, self.fault = 0, None
        scene.model.app.router.add_post("/v1/audio/speech", self._speak)
        scene.model.app.router.add_post("/v1/audio/transcriptions", self._transcribe)

    async def _transcribe(self, request):
        with (await request.post())["file"].file as file:
            return web.json_response({"text": file.read().decode()})

    async def _speak(self, request):
        body = await request.json()
        audio_format = body.get("response_format", "mp3")
        if not request.headers.get("Authorization", "").startswith("Bearer sk-"):
            return error(401, "Incorrect API key provided")
        if wrong := (body.keys() - _FIELDS) | (_REQUIRED - body.keys()):
            return error(400, f"Unknown or missing parameter: '{min(wrong)}'.")
        if not 0 < len(body["input"]) <= 4096:
            return error(400, "input: String should have 1 to 4096 characters")
        if body["voice"] not in _VOICES:
            return error(400, f"Invalid value: '{body['voice']}'.")
        if audio_format not in self.formats:
            return error(400, f"response_format must be one of {self.formats}")
        self.inputs.append(body["input"])
        await asyncio.sleep(self.seconds)
        return self.fault() if self.fault else web.Response(body=AUDIO[audio_format])
