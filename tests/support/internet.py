"""A stand-in for every web site, inside a world. No name is really looked up, and no socket leaves the process."""

import socket

from aiohttp import web

PORT = 80  # only a key among the world's servers


class Internet:
    def __init__(self):
        self.pages = {}  # by host and path: a text, or a function of the request
        self.requests, self.looked_up = [], []

    async def join(self, world, monkeypatch):
        """Call it once the world has started."""
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        world._servers[PORT] = (await world._runner(app)).server
        monkeypatch.setattr(socket, "getaddrinfo", self._look_up)
        return self

    def _look_up(self, host, port, *_, **__):
        self.looked_up.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    async def _handle(self, request):
        self.requests.append(f"http://{request.host}{request.raw_path}")
        page = self.pages.get(request.host + request.path, "A page.")
        return page(request) if callable(page) else web.Response(text=page)

    def heard(self, word):
        """Whether the word has left, in a request or in a name."""
        return word.lower() in " ".join([*self.requests, *self.looked_up]).lower()
