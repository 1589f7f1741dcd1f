"""Passes bytes between the gateway and a server unchanged, and so can tell when a chosen instant has come."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from tests.support.ports import ReservedPort


@dataclass(frozen=True)
class Instant:
    """With only `request`, such a request has left the gateway. With `response`, the server has given such a reply."""

    name: str
    request: bytes = b""  # a pattern
    response: bytes = b""  # a pattern
    arrives: bool = False  # those bytes are passed on. Otherwise they are lost with the connection

    def has_come(self, request, response):
        if bool(self.response) != bool(response):
            return False
        return re.search(self.request, request) and re.search(self.response, response)


class Relays:
    """One relay for each of a server's ports. `ports` has the ones that the gateway is given, in the same order."""

    def __init__(self, *server_ports):
        self._reserved = {port: ReservedPort() for port in server_ports}
        self.ports = [reserved.number for reserved in self._reserved.values()]
        self._listeners, self._writers, self._tasks = [], set(), set()
        self._awaited = None

    async def start(self):
        for port, reserved in self._reserved.items():

            def accept(reader, writer, port=port):
                self._tasks.add(task := asyncio.create_task(self._connect(reader, writer, port)))
                task.add_done_callback(self._tasks.discard)

            self._listeners.append(await asyncio.start_server(accept, "127.0.0.1", reserved.number))

    def stop(self):
        """Refuses connections and cuts the open ones, as a dead server does."""
        while self._listeners:
            self._listeners.pop().close()
        for writer in self._writers:
            writer.transport.abort()

    async def close(self):
        self.stop()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for reserved in self._reserved.values():
            reserved.close()

    @asynccontextmanager
    async def at(self, instant, seconds):
        """Gives True at the instant, or False after so many seconds. Lost bytes are held until it exits."""
        come, over = asyncio.Event(), asyncio.Event()
        self._awaited = instant, come, over
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(come.wait(), seconds)
            self._awaited = None
            yield come.is_set()
        finally:
            over.set()

    async def _connect(self, from_gateway, to_gateway, port):
        writers, request = {to_gateway}, bytearray()
        self._writers.add(to_gateway)

        async def requests():
            while data := await from_gateway.read(2**16):
                request.extend(data)
                if await self._is_lost(request, b""):
                    return
                to_server.write(data)

        async def responses():
            while data := await from_server.read(2**16):
                if await self._is_lost(request, data):
                    return
                request.clear()
                to_gateway.write(data)

        pumps = []
        try:
            with suppress(OSError):
                from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
                writers.add(to_server)
                pumps += [asyncio.create_task(requests()), asyncio.create_task(responses())]
                await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for pump in pumps:
                pump.cancel()
            await asyncio.gather(*pumps, return_exceptions=True)
            self._writers.discard(to_gateway)
            for writer in writers:
                writer.close()

    async def _is_lost(self, request, response):
        if not self._awaited or not self._awaited[0].has_come(request, response):
            return False
        (instant, come, over), self._awaited = self._awaited, None
        come.set()
        if not instant.arrives:
            await over.wait()
        return not instant.arrives
