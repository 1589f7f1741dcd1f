import asyncio
import gzip
import socket
from types import SimpleNamespace

import pytest
from aiohttp import web

from tests.support import samples, tools
from turnkeeper.agents.builtin.tools import download, registry
from turnkeeper.agents.builtin.tools import web as web_tools
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS
from turnkeeper.agents.media.parsers import html
from turnkeeper.agents.media.parsers.sections import unpack
from turnkeeper.plumbing.addresses import Guard

PROSE = "The café by the harbour opens at nine and serves breakfast until noon. " * 6
PAGE = f"<html><body><nav>Menu</nav><script>track()</script><article><p>{PROSE}</p></article></body></html>"


@pytest.fixture
def serve(process, monkeypatch):
    """Every name leads to the one server, and no socket can connect anywhere else, whatever the guard does."""

    async def start(**replies):
        site = SimpleNamespace(seen=[], replies=replies)

        async def handle(request):
            site.seen.append(request)
            if request.path == "/slow":
                await asyncio.Event().wait()
            if request.path == "/go":
                return web.Response(status=302, headers={"Location": request.query.get("to", "/go")})
            return site.replies[request.path[1:]]() if request.path[1:] in site.replies else web.Response(status=404)

        app = web.Application()
        app.router.add_get("/{path:.*}", handle)
        await web.TCPSite(runner := await process._runner(app), "127.0.0.1", 0).start()
        ours, connect = runner.addresses[0], socket.socket.connect

        def fenced(self, address):
            assert address == ours
            return connect(self, address)

        monkeypatch.setattr(socket.socket, "connect", fenced)
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ours)])
        site.at = lambda path, host="site.test": f"http://{host}:{ours[1]}/{path}"
        return site

    return start


@pytest.fixture
def fetch(monkeypatch):
    async def fetch(url, allow="site.test", **more):
        monkeypatch.setenv("TURNKEEPER_FETCH_ALLOW", allow)
        return await tools.run(tools.kit(), "web_fetch", url=url, **more)

    return fetch


def reply(body, kind="text/plain", status=200, **headers):
    return lambda: web.Response(body=body, status=status, headers={"Content-Type": kind, **headers})


def test_only_public_addresses_pass_unless_allowed():
    inner = "0.0.0.0 10.1.2.3 127.9.9.9 169.254.7.7 100.64.0.1 172.16.0.1 192.168.1.1 192.0.0.99 224.0.0.1 240.0.0.1"
    inner += " :: ::1 fe80::1%1 fd00::1 fec0::1 ff0e::1 ::10.1.2.3 ::ffff:10.1.2.3 ::ffff:0:10.1.2.3 ::ffff:100.64.0.1"
    inner += " 64:ff9b::10.1.2.3 64:ff9b:1::1 2002:a01:203::1 2001::1"
    assert list(filter(Guard([]).permits, inner.split())) == []
    assert all(map(Guard([]).permits, ["11.1.2.3", "2a00::1", "64:ff9b::11.1.2.3"]))
    assert list(filter(Guard(["10.0.0.0/8 [::1]"]).permits, inner.split())) == [
        *("10.1.2.3", "::1", "::ffff:10.1.2.3", "64:ff9b::10.1.2.3")
    ]


async def test_the_guard_holds_for_every_spelling_and_redirect(serve, fetch, process):
    site = await serve(a=reply(b"inside"))
    for host in ("inner.test", "site.test.inner.test", "site.test@inner.test", "127.0.0.1", "0x7f000001"):
        assert "is not at a public address" in await fetch(site.at("a", host)), host
    for host in ("2130706433", "127.1", "0177.0.0.1"):
        assert "not valid" in await fetch(site.at("a", host)), host
    assert not site.seen
    for host in ("inner.test", "127.0.0.1"):
        site.replies["moved"] = reply(b"", status=302, Location=site.at("a", host))
        assert f"{host} is not at a public address" in await fetch(site.at("moved"))
    assert "begins with http://" in await fetch(site.at("go?to=file:///nothing"))
    assert {request.path for request in site.seen} == {"/go", "/moved"}
    for allow in ("SITE.test", "*.test", "127.0.0.1", "other.test, 127.0.0.0/8"):
        assert await fetch(site.at("go?to=/a"), allow) == "inside"


async def test_a_proxy_carries_only_hosts_that_are_allowed_by_name(serve, fetch, process, monkeypatch):
    site = await serve(a=reply(b"fine"))
    monkeypatch.setenv("HTTP_PROXY", site.at("", "proxy.test"))
    assert "not at a public address" in await fetch(site.at("a", "inner.test"))
    assert await fetch(site.at("a")) == "fine"
    assert [request.raw_path for request in site.seen] == [site.at("a")]  # the whole address, as a proxy is asked


async def test_pages_are_read_in_parts_or_say_why_not(serve, fetch, process, monkeypatch):
    site = await serve(
        page=reply(PAGE.encode("latin-1"), "text/html; charset=iso-8859-1"),
        json=reply('{"a": "é"}'.encode(), "application/json; charset=nonsense"),
        pdf=reply(samples.pdf("Timetable"), "application/octet-stream"),
        long=reply(b"x" * OUTPUT_CHARS + b"rest", "text/plain; charset=utf-8"),
        video=reply(samples.VIDEO, "video/mp4"),
        euro=reply("5 €".encode("cp1252"), "text/plain; charset=ISO-8859-1"),
        polish=reply("miasto;ilość\nŁódź;12\n".encode("cp1250"), "text/csv"),
        word=reply(samples.word(), "text/html; charset=utf-8"),
        bomb=reply(gzip.compress(bytes(download.BODY_BYTES + 1)), **{"Content-Encoding": "gzip"}),
    )
    assert await fetch(site.at("page")) == PROSE.strip()
    assert await fetch(site.at("long"), offset=OUTPUT_CHARS) == "rest"
    for path, expected in {
        "json": '{"a": "é"}',
        "pdf": "Timetable",
        "long": f"read on with offset={OUTPUT_CHARS}]",
        "video": "it is a video",
        "euro": "5 €",
        "polish": "Łódź;12\n\n[The encoding was guessed to be Windows-1250]",
        "word": "Before\nTea | 3 €\nAfter",
        "bomb": "larger than 10 MB",
        "go": "redirects more than 5 times",
        "missing": "site.test answered HTTP 404",
    }.items():
        assert expected in await fetch(site.at(path))
    monkeypatch.setattr(download, "TOTAL_S", 0.05)
    assert "did not arrive within" in await fetch(site.at("slow"))


async def test_a_fetched_picture_is_shown(serve, process, monkeypatch):
    site = await serve(chart=reply(samples.picture("PNG", color="blue"), "application/octet-stream"))
    monkeypatch.setenv("TURNKEEPER_FETCH_ALLOW", "site.test")
    result = await tools.result(kit := tools.kit(), "web_fetch", url=site.at("chart"))
    assert [samples.color_of(kit.workspace.locate(file.path).read_bytes()) for file in result.files] == ["blue"]


def page_text(content):
    menus = "".join(f'<a href="/menu/{n}">Section number {n}</a>' for n in range(9))
    source = f"<html><body><header>{menus}</header>{content}<footer>{menus}</footer></body></html>"
    return unpack(html.read(source.encode(), "http://site.test/news/"))[0].text


STORY = '<a href="{n}.html">Story {n}</a>'


@pytest.mark.parametrize(
    ("around", "item"),
    [
        ("<h1>News</h1><ul>{}</ul>", f"<li>{STORY} May {{n}}</li>"),
        ("<table>{}</table>", f"<tr><td>{STORY}</td><td>May {{n}}</td></tr>"),
        ("<pre>{}</pre>", f"{STORY}  May {{n}}\n"),
        ("<main>{}</main>", f"<article><header><h2>{STORY}</h2></header><p>May {{n}}. {PROSE}</p></article>"),
    ],
    ids=["list", "table", "folder", "teasers"],
)
def test_an_index_keeps_its_links(around, item):
    text = page_text(around.format("".join(item.format(n=n) for n in range(40))))
    assert [n for n in range(40) if f"[Story {n}](http://site.test/news/{n}.html)" not in text] == []
    assert "May 39" in text


def test_an_article_has_its_own_links_and_no_menus():
    paragraphs = "".join(f"<p>Day {n}. {PROSE}</p>" for n in range(3))
    text = page_text(f'<article>{paragraphs}<p>See <a href="/map">the map</a> for the way.</p></article>')
    assert text.endswith("See [the map](http://site.test/map) for the way.")
    assert "/menu/" not in text


@pytest.mark.parametrize("service", ["searxng", "brave"])
async def test_a_search_gives_results_or_the_fix(serve, process, monkeypatch, service):
    assert "web_search" not in registry.offered(tools.kit())
    hit = b'{"results": [{"title": "A &amp; B", "url": "http://a.test/", "content": "Hi", "description": "Hi"}]}'
    site, query = await serve(), "c++ & tea #1 100%25 é"
    cases = [(reply(b"", status=429), "rate limit"), (reply(b"<html>"), "not a list of results")]
    if service == "searxng":
        monkeypatch.setenv("SEARXNG_URL", site.at(""))
        cases += [
            (reply(b"", status=403), "search.formats"),
            (reply(b'{"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}'), "one: CAPTCHA"),
        ]
    else:
        monkeypatch.setenv("BRAVE_API_KEY", "brave-key-1")
        monkeypatch.setattr(web_tools, "BRAVE_URL", site.at("search"))
        hit = b'{"web": %s}' % hit
        cases += [
            (reply(b'{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}', status=422), "check BRAVE_API_KEY"),
            (reply(b"", status=302, Location="/elsewhere"), "HTTP 302"),
            (reply(b'{"type": "search"}'), "[No results]"),
        ]
    for site.replies["search"], expected in [*cases, (reply(hit), "A & B\nhttp://a.test/\nHi")]:
        assert expected in await tools.run(tools.kit(), "web_search", query=query)
    asked = site.seen[-1]
    assert asked.query["q"] == query
    assert (asked.query.get("format"), asked.headers.get("X-Subscription-Token")) == (
        ("json", None) if service == "searxng" else (None, "brave-key-1")
    )
