import asyncio
import re

import aiohttp
import pytest

from tests.support.model import Reply
from tests.support.site import TOKEN
from turnkeeper.server.http import BODY_BYTES
from turnkeeper.server.markdown import html

NOBODY = {"authorization": ""}
POST = "/v1/conversations/main/messages"


async def test_only_health_sign_in_and_hooks_need_no_token(world):
    await world.start(http=True)
    http, documented = world.http, (await world.http.get("/v1/openapi.json"))["paths"]
    for path in ("/healthz", "/readyz", "/signin", "/page/public/signin.css", "/page/public/app.webmanifest"):
        await http.get(path, headers=NOBODY)
    del documented["/v1/hooks/{name}"]  # each has a secret of its own, which test_hooks.py tries
    await http.get("/page/public/%2e%2e%2fmain.js", 404, headers=NOBODY)
    private = [
        "/",
        "/v1/hooks",
        "/page/any/main.js",
        "/metrics",
        "/ui/state",
        "/ui/overview",
        "/v1/openapi.json",
        "/nothing",
    ]
    for path in [*private, *(re.sub(r"{\w+}", "x", path) for path in documented)]:
        for method in ("GET", "POST"):
            await http.call(method, path, 401, headers=NOBODY)
    await http.get("/ui/state", 401, headers={"authorization": f"Bearer {TOKEN}x"})
    await http.get("/ui/state", 401, headers={"authorization": "Bearer é"})
    assert world.rows("SELECT * FROM messages") == []


async def test_the_link_and_the_form_sign_in(world):
    await world.start(http=True)
    assert "not this gateway" in await world.http.get("/signin?token=wrong", 401, headers=NOBODY)
    for method, path, data in (("GET", f"/signin?token={TOKEN}", None), ("POST", "/signin", {"token": f" {TOKEN} "})):
        async with world.http.request(method, path, NOBODY, data=data) as response:
            cookie = response.headers["set-cookie"]
        assert (response.status, response.headers["location"]) == (303, "/")
        assert re.search("HttpOnly.*SameSite=lax", cookie)
        assert TOKEN not in cookie
    async with world.http.request("GET", "/", NOBODY | {"cookie": cookie.partition(";")[0]}) as page:
        assert page.status == 200
        assert re.match("default-src 'none'; script-src 'self';", page.headers["content-security-policy"])


async def test_host_and_origin_are_checked(world):
    await world.start(http=True)
    for host in ("localhost:3", "[::1]:3", "10.0.0.5", "Chat.Example"):
        await world.http.get("/ui/state", headers={"host": host, "origin": f"https://{host}"})
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example:3", ""):
        assert "ALLOWED_HOSTS" in (await world.http.get("/ui/state", 403, headers={"host": host}))["error"]["message"]
    for origin in ("http://evil.example", "null", "http://127.0.0.1:4"):
        await world.http.call("POST", POST, 403, headers={"origin": origin}, json={"text": "Hello"})
    assert world.rows("SELECT * FROM messages") == []


async def test_a_malformed_request_names_its_field(world):
    await world.start(http=True)
    user = {"role": "user", "content": "Hello"}
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "http://127.0.0.1:2/a.png"}}]}
    for path, body, field in [
        (POST, {"text": 5}, "text"),
        (POST, {"text": " "}, "text"),
        (POST, {"text": "x" * 500_001}, "text"),
        (POST, {"txet": "Hello"}, "txet"),
        (POST, {"text": "Hello", "id": "a/b"}, "id"),
        (POST, {"files": [{"name": "a", "data": "*"}]}, "files.0.data"),
        ("/v1/conversations/a%20b/messages", {"text": "Hello"}, "name"),
        ("/v1/chat/completions", {}, "messages"),
        ("/v1/chat/completions", {"messages": [{"role": "boss"}]}, "messages.0.role"),
        ("/v1/chat/completions", {"messages": [user, {"role": "assistant", "content": "Hi"}]}, "messages"),
        ("/v1/chat/completions", {"messages": [picture]}, "messages"),
        ("/v1/chat/completions", {"messages": [user], "n": 2}, "n"),
    ]:
        error = (await world.http.call("POST", path, 400, json=body))["error"]
        assert (error["param"], error["message"].partition(":")[0]) == (field, field)
    for raw in (b"", b"{", b"\xff", b"[" * 10_000, b'{"text": "\\ud83d"}'):
        assert "JSON" in (await world.http.call("POST", POST, 400, data=raw))["error"]["message"]
    for cursor in ("x", "-1", "9" * 30):
        assert (await world.http.get(f"/v1/conversations/main/events?after={cursor}", 400))["error"]["param"] == "after"
    assert world.rows("SELECT * FROM messages") == []


async def test_a_body_over_the_limit_is_refused_unread(world):
    await world.start(http=True)

    async def endless():
        while True:
            yield b" " * 2**20
            await asyncio.sleep(0.01)

    for headers in ({"content-length": str(10 * BODY_BYTES)}, {}):
        await world.http.call("POST", POST, 413, headers=headers, data=endless())


async def test_a_slow_reader_is_dropped_and_catches_up(world):
    await world.start(http=True)
    world.model.script = lambda ask: Reply([f"{ask.answer} " + "x" * 300_000])
    path = "/v1/conversations/main/events"
    async with world.http.request("GET", path, {"accept": "text/event-stream"}) as stuck:
        for _ in range(6):
            await world.http.post(world.tag())
            await world.settle()
        await asyncio.sleep(31)
        assert not world.http.web._bells
        with pytest.raises(aiohttp.ClientPayloadError):
            await stuck.read()
    answers = [event["post"]["text"][:2] for event in (await world.http.get(path))["events"] if event["post"]]
    assert answers == ["A1", "A2", "A3", "A4", "A5", "A6"]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("<script>x</script> List<int>", "&lt;script&gt;x&lt;/script&gt; List&lt;int&gt;"),
        ("[a](javascript:alert(1))", "[a](javascript:alert(1))"),
        ("[a](/ui/state)", "<a target"),
        ('![<b>"](https://example.org/p.png?q=1)', '<a href="https://example.org/p.png?q=1"'),
        ("```python\nif x < 1: pass\n```", '<span class="k">if</span>'),
        ('a\n\n```"><img src=x>\n<b>\n```', "&lt;img src=x&gt;\n&lt;b&gt;"),
        ("| a |\n|---|\n| b |", "<td>b</td>"),
    ],
)
def test_markdown_gives_only_inert_html(markdown, expected):
    assert expected in html(markdown)
    assert not re.search(r"<(img|script|b)\b", re.sub(r'"[^"]*"', "", html(markdown)))
