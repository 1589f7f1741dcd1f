"""The browser's proxy, on real sockets. Every name leads to loopback, or to a proxy that the test serves."""

import asyncio
import socket
from contextlib import asynccontextmanager, closing

import pytest

from turnkeeper.agents.builtin.browser.connecting import basic, head
from turnkeeper.agents.builtin.browser.proxy import USER, Proxy

pytestmark = pytest.mark.real_time


@pytest.fixture
def looked_up(monkeypatch):
    names = []

    def look_up(host, port, *_, **__):
        names.append(host)
        address = "93.184.215.14" if host == "public.test" else "127.0.0.1"  # the first is only named to our proxy
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


@asynccontextmanager
async def serving(*allow):
    """Yields a proxy, the port of a server that agrees to everything and never hangs up, and what that was sent."""
    received = bytearray()

    async def agree(reader, writer):
        with closing(writer):
            while data := await reader.read(1000):
                received.extend(data)
                writer.write(head("HTTP/1.1 200 OK", "Content-Length: 0"))

    proxy = Proxy(allow)
    with closing(await asyncio.start_server(agree, "127.0.0.1", 0)) as server:
        async with proxy.listening():
            yield proxy, server.sockets[0].getsockname()[1], received


async def status(proxy, line, *, password=None, then=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", proxy.port)
    with closing(writer):
        writer.write(head(f"{line} HTTP/1.1", f"Proxy-Authorization: {basic(USER, password or proxy.password)}"))
        answer = await reader.readuntil(b"\r\n\r\n")
        if then:
            writer.write(then)
            await reader.read(1)
        return int(answer[9:12])


@pytest.mark.parametrize("line", ["GET http://{}/", "CONNECT {}"])
async def test_a_private_address_is_refused_and_so_is_another_program(looked_up, line):
    async with serving("wiki.test") as (proxy, port, received):
        assert await status(proxy, line.format(f"wiki.test:{port}"), password="a guess") == 407
        assert looked_up == []
        for host in ("127.0.0.1", "inside.test", "[::ffff:127.0.0.1]"):
            assert await status(proxy, line.format(f"{host}:{port}")) == 403
        assert received == b""
        assert "inside.test is not at a public address" in proxy.take_faults()[1]
        assert proxy.take_faults() == []


async def test_a_name_is_looked_up_once_and_a_site_gets_only_its_own_request(looked_up):
    async with serving("127.0.0.1") as (proxy, port, received):
        another = head("GET http://bank.test/ HTTP/1.1", "Cookie: secret")
        assert await status(proxy, f"GET http://wiki.test:{port}/a%2Fb?c=d", then=another) == 200
        assert (received, looked_up) == (head("GET /a%2Fb?c=d HTTP/1.1", "Connection: close"), ["wiki.test"])
        assert await status(proxy, f"CONNECT wiki.test:{port}", then=b"In a tunnel") == 200
        assert received.endswith(b"\r\nIn a tunnel")


@pytest.mark.parametrize(
    ("line", "passed_on"),
    [
        ("CONNECT public.test:443", "CONNECT 93.184.215.14:443"),
        ("GET http://public.test/", "CONNECT 93.184.215.14:80"),
        ("CONNECT wiki.test:443", "CONNECT wiki.test:443"),
        ("GET http://wiki.test/a", "GET http://wiki.test/a"),
    ],
)
async def test_the_operators_proxy_gets_the_checked_address_or_an_allowed_name(looked_up, monkeypatch, line, passed_on):
    monkeypatch.delattr("turnkeeper.agents.builtin.browser.connecting.start_connection")  # nothing may go directly
    async with serving("wiki.test") as (proxy, port, received):
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://me:mine@127.0.0.1:{port}")
        assert await status(proxy, line) == 200
        assert received.decode().startswith(f"{passed_on} HTTP/1.1")
        assert (received.count(b"Proxy-Authorization"), basic("me", "mine") in received.decode()) == (1, True)
        assert await status(proxy, "CONNECT inside.test:443") == 403


async def test_a_socks_proxy_is_used_too(monkeypatch):
    asked = []

    async def socks(reader, writer):
        with closing(writer):
            await reader.read(100)
            writer.write(b"\x05\x00")
            asked.append(await reader.read(100))
            writer.write(b"\x05\x00\x00\x01" + bytes(6))
            await reader.read()

    with closing(await asyncio.start_server(socks, "127.0.0.1", 0)) as server:
        monkeypatch.setenv("https_proxy", f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        async with serving("wiki.test") as (proxy, _, _):
            assert await status(proxy, "CONNECT wiki.test:443") == 200
    assert asked == [b"\x05\x01\x00\x03\x09wiki.test\x01\xbb"]
