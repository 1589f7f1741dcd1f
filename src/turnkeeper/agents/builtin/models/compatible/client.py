"""Sends a request, and reads the response as it streams."""

import json
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable

import aiohttp
from pydantic_core import to_json

from turnkeeper.agents.builtin.models import wire
from turnkeeper.agents.builtin.models.compatible import request as requests
from turnkeeper.agents.builtin.models.compatible.assembly import Assembly
from turnkeeper.agents.builtin.models.patience import Patience, Timeouts, patiently
from turnkeeper.agents.builtin.models.provider import RESPONSE_CHARS, Request, cut_off, reading
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.record import Response


class CompatibleClient:
    def __init__(self, endpoint: Endpoint, timeouts: Timeouts, now: Callable[[], float]) -> None:
        self._endpoint = endpoint
        self._timeouts = timeouts
        self._wire = wire.Wire(endpoint, now)

    async def load(self, name: str) -> None:
        """Knows no window, since a model's name does not tell with which one its server was started."""

    async def close(self) -> None:
        await self._wire.close()

    async def complete(
        self, request: Request, on_text: Callable[[str], None], on_begin: Callable[[], None] = lambda: None
    ) -> Response:
        assembly = Assembly(on_text)
        body = to_json(requests.body(request, self._endpoint))  # faster than `as_json`, which counts in a long history
        async with (
            patiently(self._timeouts) as patience,
            self._wire.request("POST", "chat/completions", data=body) as response,
        ):
            if wire.is_stream(response):
                on_begin()
                await self._read_stream(response, assembly, patience)
            else:
                await self._read_whole(response, assembly)
        with reading():
            return assembly.response()

    async def _read_stream(self, response: aiohttp.ClientResponse, assembly: Assembly, patience: Patience) -> None:
        async for name, data in _events(response.content, patience):
            if data.startswith(b"[DONE]"):
                assembly.end()
                await wire.drain(response)
                return
            if name == b"error":
                raise self._wire.failed(200, data.decode(errors="replace"))
            if name == b"ping":
                continue
            size = assembly.size
            self._add(assembly, data)
            if assembly.size > size:
                patience.wrote()
            if assembly.size > RESPONSE_CHARS:
                assembly.finish = "length"
                return

    async def _read_whole(self, response: aiohttp.ClientResponse, assembly: Assembly) -> None:
        """Reads what came in place of a stream: the whole answer at once, or an error."""
        text = await wire.text_of(response)
        if '"choices"' not in text:
            raise self._wire.failed(200, text)
        self._add(assembly, text.encode())
        assembly.end()

    def _add(self, assembly: Assembly, data: bytes) -> None:
        try:
            chunk = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise cut_off() from error
        with reading():
            choice = (chunk.get("choices") or [{}])[0]
            if (fault := chunk.get("error") or choice.get("error")) or choice.get("finish_reason") == "error":
                raise self._wire.failed(200, fault or "the stream reported an error")
            assembly.usage = chunk.get("usage") or assembly.usage
            assembly.finish = choice.get("finish_reason") or assembly.finish
            assembly.add(choice.get("delta") or choice.get("message") or {})


async def _events(stream: aiohttp.StreamReader, patience: Patience) -> AsyncIterator[tuple[bytes, bytes]]:
    """Yields the name and the data of each server-sent event. The last one need not be followed by an empty line."""
    name = b""
    data = bytearray()
    rest = bytearray()  # a line whose end has not come yet
    after_cr = ended = False
    while not ended:
        chunk = await stream.readany()
        patience.received(chunk)
        if not chunk:
            chunk = b"\n\n\n"  # ends the last line and the last event, even after a CR
            ended = True
        # A line ends with CR, LF or both, and the two may arrive apart.
        text = chunk.removeprefix(b"\n") if after_cr else chunk
        *lines, begun = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if lines:
            lines[0] = bytes(rest + lines[0])
            rest.clear()
        rest += begun
        after_cr = chunk.endswith(b"\r")
        for line in lines:
            field, _, value = line.removeprefix(BOM_UTF8).partition(b":")  # a stream may begin with that mark
            if field == b"data":
                data += value + b"\n"
            elif field == b"event":
                name = value.strip()
            elif not line.strip():
                if whole := bytes(data).strip():
                    yield name, whole
                name = b""
                data.clear()
        if len(data) + len(rest) > wire.PIECE_BYTES:
            raise cut_off()
