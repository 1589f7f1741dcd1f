"""Streams server-sent events. Each reader pulls from the rows at its own pace, so nothing queues for a slow one."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from starlette.responses import StreamingResponse
from starlette.types import Send

from turnkeeper.core.text import as_json

log = logging.getLogger(__name__)

SLOW_S = 30  # that a reader may leave its buffers full
KEEP_ALIVE_S = 10


def frame(data: object, event: str = "", number: int | None = None) -> str:
    lines = []
    if number:
        lines.append(f"id: {number}")
    if event:
        lines.append(f"event: {event}")
    lines.append(f"data: {as_json(data)}")
    return "\n".join(lines) + "\n\n"


class CutOff(Exception):
    """Raised by a stream's frames, it ends the connection without ending the response, so the reader sees a failure."""


class Stream(StreamingResponse):
    """Sends frames as they come. An empty string says that there is no news; a long run of those sends a comment."""

    media_type = "text/event-stream"
    sign_of_life = ":\n\n"  # a comment, which readers ignore

    def __init__(self, frames: AsyncGenerator[str, None]) -> None:
        super().__init__(frames, headers={"x-accel-buffering": "no"})
        self._frames = frames

    async def stream_response(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        with suppress(CutOff):
            await self._send_frames(send)

    async def _send_frames(self, send: Send) -> None:
        clock = asyncio.get_running_loop().time
        sent_at = clock()
        async with aclosing(self._frames) as frames:
            async for text in frames:
                if not text and clock() - sent_at < KEEP_ALIVE_S:
                    continue
                data = (text or self.sign_of_life).encode()
                try:
                    async with asyncio.timeout(SLOW_S):
                        await send({"type": "http.response.body", "body": data, "more_body": True})
                except TimeoutError:
                    log.warning("A reader took nothing for %d s and was dropped. It can go on from its cursor.", SLOW_S)
                    return
                sent_at = clock()
        await send({"type": "http.response.body"})


class PaddedJson(Stream):
    """Sends one JSON document that is slow to come. Blank lines go before it, to keep the connection alive."""

    media_type = "application/json"
    sign_of_life = "\n"
