"""The real Playwright MCP server and the real Chromium, on pages that the test serves.

127.0.0.1 and 127.0.0.3 are allowed, and stand for public sites. 127.0.0.2 is the private address.
"""

import asyncio
import json
import os
import re
import shutil
import socket
from contextlib import asynccontextmanager, closing
from dataclasses import replace

import pytest
from aiohttp import web

from tests.live.conftest import CACHE
from tests.support import tools
from tests.support.model import Reply
from tests.support.telegram import ME
from turnkeeper.agents.builtin.browser import launching
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.undo.states import Author
from turnkeeper.core.record import Call

pytestmark = pytest.mark.live

PASSWORD = 'c0rrect: "horse" & it\'s'
FORM = """<title>Sign up</title><a href="/terms">Terms</a>
<form method=post action=/welcome>
<label>Name <input name=name></label> <label>Password <input type=password name=password></label>
<label>PIN <input type=password value=482></label> <label>Saved <input type=password value=filled-by-the-page></label>
<label>Plan <select name=plan><option>Free<option>Paid</select></label>
<label>News <input type=checkbox name=news></label> <button>Join</button></form>"""


class Sites:
    def __init__(self):
        self.pages, self.posted, self.reached_private = {"/form": FORM}, [], []

    async def start(self, scene):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = await scene._runner(app)
        for host in ("127.0.0.1", "127.0.0.3", "127.0.0.2"):
            await web.TCPSite(runner, host, 0).start()
        self.public, self.other, self.private = (f"http://{host}:{port}" for host, port in runner.addresses)
        return self

    async def _handle(self, request):
        if request.transport.get_extra_info("sockname")[0] == "127.0.0.2":
            self.reached_private.append(request.path)
        if request.path == "/moved":
            raise web.HTTPFound(f"{self.private}/admin")
        if request.path == "/socket":
            opened = web.WebSocketResponse()
            await opened.prepare(request)
            await opened.send_str("A word on the socket")
            await opened.receive()
            return opened
        if request.method == "POST":
            form = await request.post()
            self.posted.append({name: getattr(one, "filename", one) for name, one in form.items()})
        page = self.pages.get(request.path, f"<p>At {request.path}, as {request.cookies.get('user', 'a stranger')}")
        response = web.Response(text=page, content_type="text/html")
        if request.path == "/welcome":
            response.set_cookie("user", "a-member", max_age=3600)
        return response


@pytest.fixture
def settings(monkeypatch):
    env = {
        "TURNKEEPER_BROWSER": "true",
        "TURNKEEPER_FETCH_ALLOW": "127.0.0.1,127.0.0.3",
        "PATH": f"{CACHE / 'node/bin'}:{os.environ['PATH']}",
        "npm_config_cache": str(CACHE / "npx"),
        "npm_config_offline": "true",
    }
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return env


@asynccontextmanager
async def equipped():
    kit = replace(tools.kit(), author=Author(conversation=1, person=1), conversation=1)
    try:
        yield kit
    finally:
        await kit.settings.browsers.close()


def ref(page, name):
    found = re.search(rf'"{name}".*?\[ref=(\w+)\]', page)
    assert found, page
    return found[1]


async def act(kit, action, **arguments):
    return await tools.run(kit, "browser_act", action=action, **arguments)


async def asked(kit, action, **arguments):
    call = Call("1", "browser_act", json.dumps({"action": action, **arguments}))
    return await registry.parse(call, kit).question(kit)


async def test_a_form_is_filled_in_with_one_tap_and_a_private_redirect_is_refused(process, settings):
    sites = await Sites().start(process)
    await process.serve(**settings)

    async def turn(text, *calls, taps=0):
        """Returns the results of the calls."""
        answered = len(process.fates())
        process.model.play(*(Reply(calls=[call]) for call in calls))
        process.ask(f"{{}} {text}")
        if taps:
            await process.until(lambda: any(one.get("buttons") for one in process.telegram.talk(ME)[-1:]), 120)
            process.telegram.press(process.telegram.last(), 0)
        await process.until(lambda: process.fates()[answered:] == ["answered"], 180)
        return process.model.asks[-1].results[-len(calls) :]

    [page] = await turn(f"Open {sites.public}/form", ("browser_open", {"url": f"{sites.public}/form"}))
    assert f"/url: {sites.public}/terms" in page
    assert (page.count("[password]"), "filled-by" in page, "482" in page.partition("PIN")[2]) == (2, False, False)

    values = {"Name": "Zoë", "Password": PASSWORD, "Plan": "Paid", "News": True}
    fill = {
        "action": "fill",
        "fields": {ref(page, name): one for name, one in values.items()},
        "ref": ref(page, "Join"),
    }
    [page] = await turn("Sign up", ("browser_act", fill), taps=1)
    assert sites.posted == [{"name": "Zoë", "password": PASSWORD, "plan": "Paid", "news": "on"}]
    assert "At /welcome" in page
    [(request,)] = process.rows("SELECT question FROM approvals")
    assert 'Set textbox "Name" to: Zoë' in json.loads(request)["detail"]
    assert "horse" not in str([process.telegram.chats, process.rows("SELECT * FROM events"), process.log.read_text()])

    [shot] = await turn("Show me", ("browser_act", {"action": "screenshot"}))
    assert process.model.asks[-1].pictures == 1
    await turn("Send it", ("send_file", {"path": re.search(r"\.output/\S+\w", shot)[0]}))
    await process.until(lambda: process.telegram.called("sendPhoto", "sendDocument"))

    [refused] = await turn(f"Open {sites.public}/moved", ("browser_open", {"url": f"{sites.public}/moved"}))
    assert "127.0.0.2 is not at a public address" in refused
    assert sites.reached_private == []
    assert len(process.rows("SELECT id FROM approvals")) == 1


@pytest.mark.parametrize("program", ["", "chromium-headless-shell"])
async def test_nothing_in_a_page_gets_round_the_proxy(process, settings, monkeypatch, tmp_path, program):
    if program and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    monkeypatch.setenv("TURNKEEPER_BROWSER_PATH", program)
    # Without this, WebRTC finds no network on a machine that has only loopback, and sends nothing in any case.
    monkeypatch.setattr(launching, "_SWITCHES", (*launching._SWITCHES, "--allow-loopback-in-peer-connection"))
    monkeypatch.setenv("PLAYWRIGHT_MCP_PROXY_BYPASS", "127.0.0.2")
    sites = await Sites().start(process)
    (secret := tmp_path / "secret.txt").write_text("A local file")
    with closing(socket.socket(type=socket.SOCK_DGRAM)) as udp:
        udp.bind(("127.0.0.2", 0))
        udp.setblocking(False)
        datagrams = f"127.0.0.2:{udp.getsockname()[1]}"
        sites.pages["/busy"] = f"""<img src={sites.private}/picture><iframe src={sites.private}/frame></iframe>
        <link rel=prefetch href={sites.private}/prefetch><iframe src="file://{secret}"></iframe><p id=out></p><script>
        fetch("{sites.private}/fetch"); navigator.sendBeacon("{sites.private}/beacon");
        new WebSocket("{sites.private.replace("http", "ws")}/socket");
        new WebSocket("{sites.public.replace("http", "ws")}/socket").onmessage = (it) => out.append(it.data);
        new Worker(URL.createObjectURL(new Blob(['fetch("{sites.private}/worker")'])));
        const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{datagrams}"}},
          {{urls: "turn:{datagrams}", username: "a", credential: "b"}}]}});
        peer.createDataChannel("x"); peer.setLocalDescription();
        new WebTransport("https://{datagrams}/");</script>"""
        async with equipped() as kit:
            seen = await tools.run(kit, "browser_open", url=f"{sites.public}/busy") + await act(kit, "wait")
            assert "A word on the socket" in seen
            assert "127.0.0.2 is not at a public address" in seen
            seen += await act(kit, "evaluate", text=f"() => {{ location = 'file://{secret}' }}")
            assert "A local file" not in seen + await act(kit, "read")
        assert sites.reached_private == []
        with pytest.raises(BlockingIOError):
            udp.recv(1)


async def test_each_chat_and_job_has_its_own_page_and_a_chat_keeps_its_sign_ins(process, settings, folder):
    sites = await Sites().start(process)
    async with equipped() as chat:
        job = replace(chat, conversation=9)
        group = replace(chat, author=Author(conversation=2, person=1), conversation=2)
        await tools.run(chat, "browser_open", url=f"{sites.public}/welcome")
        await act(chat, "close")
        kits = {"chat": chat, "job": job, "group": group}
        await asyncio.gather(
            *(tools.run(kit, "browser_open", url=f"{sites.public}/{name}") for name, kit in kits.items())
        )
        assert "At /chat, as a-member" in await act(chat, "read")
        assert "At /job, as a-member" in await act(job, "read")
        assert "At /group, as a stranger" in await act(group, "read")
    assert list((folder / "browser-scratch").iterdir()) == []


async def test_what_each_action_asks_and_does(process, settings):
    sites = await Sites().start(process)
    sites.pages["/inner"] = "<label>Advert <input autofocus></label>"
    sites.pages["/page"] = f"""<iframe src={sites.other}/inner></iframe><a href=/next target=_blank>Next</a>
    <form method=post action=/sent enctype=multipart/form-data><label>File <input type=file name=file></label>
    <button>Send</button></form><label>Key <input type=password id=key></label>
    <button onclick="key.type = 'text'">Show</button><a href=/inner download>Save</a>
    <button onclick="this.innerText = confirm('Sure?') ? 'Gone' : 'Kept'">Delete</button>"""
    async with equipped() as kit:
        (kit.workspace.root / "cv.txt").write_text("A life.")
        page = await tools.run(kit, "browser_open", url=f"{sites.public}/page")
        advert, key = ref(page, "Advert"), ref(page, "Key")

        in_frame = await asked(kit, "fill", fields={advert: "x"})
        assert (in_frame.title, in_frame.rule.pattern) == ("Click or type on 127.0.0.3", "127.0.0.3")
        assert (await asked(kit, "fill", fields={advert: "x", key: "y"})).rule is None
        await act(kit, "click", ref=advert)
        assert (await asked(kit, "press", text="a")).subject == "127.0.0.3"
        assert 'textbox "Advert"' in await act(kit, "press", text="a")

        seen = await act(kit, "fill", fields={key: PASSWORD}, ref=ref(page, "Show"))
        seen += await act(kit, "evaluate", text="() => key.value")
        assert ("horse" in seen, seen.count("[password]")) == (False, 3), seen

        assert "To give it one, use upload" in await act(kit, "click", ref=ref(page, "File"))
        upload = {"ref": ref(page, "File"), "text": "cv.txt"}
        always_asked = [await asked(kit, "evaluate", text="() => 1"), await asked(kit, "upload", **upload)]
        assert 'dialog with message "Sure?"' in await act(kit, "click", ref=ref(page, "Delete"))
        always_asked.append(await asked(kit, "accept"))
        assert [[option.id for option in one.options] for one in always_asked] == [["once", "deny"]] * 3
        assert 'button "Kept"' in await act(kit, "dismiss")
        await act(kit, "click", ref=ref(await act(kit, "scroll"), "Kept"))
        assert 'button "Gone"' in await act(kit, "accept")
        assert "does not keep" in await act(kit, "click", ref=ref(page, "Save"))

        assert f"Tab 2: {sites.public}/next" in await act(kit, "click", ref=ref(page, "Next"))
        assert "At /next" in await act(kit, "tab", text="2")
        page = await act(kit, "tab", text="1")
        assert "is outside the workspace" in await act(kit, "upload", ref=ref(page, "File"), text="../.env")
        await act(kit, "upload", **upload)
        await act(kit, "click", ref=ref(page, "Send"))
        assert sites.posted == [{"file": "cv.txt"}]
        assert 'button "Send"' in await act(kit, "back")


async def test_doctor_starts_it(process, settings):
    _, printed = await process.run("doctor", **settings)
    assert re.search(r"ok +browser +@playwright/mcp@\S+ starts /\S+, with Node.js \d", printed), printed
