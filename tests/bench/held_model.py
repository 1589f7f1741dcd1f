"""A stand-in model that keeps every answer streaming until it is told to end it."""

import asyncio
from contextlib import suppress

from aiohttp import web

from tests.support.model import Model, Reply, _encode

WORD_EVERY_S = 10


class HeldModel(Model):
    """Only a chat's first request is held. Its follow-ups are answered at once."""

    def __init__(self):
        super().__init__()
        self.held = {}  # what ends each open stream, by the tag of its question

    def release(self, tag):
        self.held[tag].set()

    async def _stream(self, request, ask, reply):
        self.asks.clear()
        if len(ask.questions) > 1:
            return await super()._stream(request, ask, reply)
        tag, stream = ask.questions[0], web.StreamResponse(headers={"content-type": "text/event-stream"})
        opening, (word, answer), closing = ask.api.events(ask, Reply(["Well, ", ask.answer]), [], ask.size // 4)
        word, released = _encode(word), asyncio.Event()
        await stream.prepare(request)
        await stream.write(b"".join(map(_encode, opening)))
        self.held[tag] = released
        try:
            while not released.is_set():
                await stream.write(word)
                with suppress(TimeoutError):
                    async with asyncio.timeout(WORD_EVERY_S):
                        await released.wait()
        finally:
            del self.held[tag]
        await stream.write(b"".join(map(_encode, [answer, *closing])))
        return stream
