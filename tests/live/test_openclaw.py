"""The real OpenClaw, talking to the stand-ins, writes a home. That is imported, and our gateway answers from it."""

import asyncio
import json
import re
import socket
import subprocess
from subprocess import PIPE, STDOUT

import pytest
from aiohttp import ClientSession, web

from tests.live.conftest import CACHE
from tests.live.stand_in import StandIn, listen
from tests.support.importing import contents
from tests.support.telegram import ME, OTHER, STRANGER, TOKEN

pytestmark = pytest.mark.live

KEY, UNUSED_KEY, SHOP_KEY = "sk-lab-0123456789abcdef", "sk-ant-api03-0123456789", "shop-0123456789abcdef"
FAMILY, ELSEWHERE = -1005, -1006
SKILL = """---
name: shop
description: Orders groceries.
metadata: {"openclaw": {"requires": {"env": ["SHOP_KEY"]}, "primaryEnv": "SHOP_KEY"}}
---
Run {baseDir}/order.sh.
"""
QUIET = {
    "update": {"checkOnStart": False},
    "models": {"catalogRefresh": {"enabled": False}},
    "discovery": {"mdns": {"mode": "off"}},
    "memory": {"search": {"provider": "none"}},
}
REMINDER = {
    "name": "Bins",
    "schedule": {"kind": "cron", "expr": "0 19 * * 2", "tz": "Europe/Lisbon"},
    "sessionTarget": "isolated",
    "payload": {"kind": "agentTurn", "message": "Remind me of the bins."},
}


def as_forms(api):
    """The stand-in takes only forms with entities, and OpenClaw sends JSON with HTML. Our forms pass unchanged."""

    async def relay(request):
        given = await (request.json() if request.content_type == "application/json" else request.post())
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
        form.pop("parse_mode", None)
        async with ClientSession() as client, client.post(api + request.path, data=form) as reply:
            return web.Response(body=await reply.read(), status=reply.status, content_type=reply.content_type)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", relay)
    return app


def scripted(model, requests):
    """Notes each request, and has the model answer REMIND-ME with a call of OpenClaw's own tool."""

    @web.middleware
    async def script(request, handler):
        requests.append(text := await request.text())
        if "REMIND-ME" not in text or "call_remind" in text or "callremind" in text or '"tools"' not in text:
            return await handler(request)
        name, arguments = "automations", {"action": "add", "job": REMINDER}
        if name not in [tool["function"]["name"] for tool in json.loads(text)["tools"]]:  # it is in the catalogue
            name, arguments = "tool_call", {"id": name, "args": arguments}
        function = {"name": name, "arguments": json.dumps(arguments)}
        delta = {"tool_calls": [{"index": 0, "id": "call_remind", "type": "function", "function": function}]}
        chunk = {"id": "1", "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls"}]}
        return web.Response(text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")

    model.app.middlewares.append(script)
    return model.app


class OpenClaw:
    def __init__(self, process):
        self.process = process
        self.user = process.folder.parent / "user"
        self.home = self.user / ".openclaw"
        self.home.mkdir(parents=True)
        self.env = {
            "PATH": f"{CACHE}/openclaw/node/bin:{CACHE}/openclaw/npm/node_modules/.bin:{process.env['PATH']}",
            "HOME": str(self.user),
            "TMPDIR": str(self.user),
            "AWS_EC2_METADATA_DISABLED": "true",
            "METADATA_SERVER_DETECTION": "none",
            "OPENCLAW_NO_RESPAWN": "1",
            "OPENCLAW_NO_AUTO_UPDATE": "1",
            "OPENCLAW_DISABLE_BONJOUR": "1",
            "DO_NOT_TRACK": "1",
        }

    async def spawn(self, *arguments, **streams):
        child = await asyncio.create_subprocess_exec("openclaw", *arguments, env=self.env, cwd=self.user, **streams)
        self.process.children.append(child)
        return child

    async def run(self, words, *more, stdin=""):
        child = await self.spawn(*words.split(), *more, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
        output, _ = await asyncio.wait_for(child.communicate(stdin.encode()), 300)
        assert child.returncode == 0, output.decode()

    async def set_up(self, model_url, telegram_url):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (self.home / "openclaw.json").write_text(json.dumps(QUIET))
        (self.home / ".env").write_text(f"MY_BOT={TOKEN}\n")
        await self.run(
            "onboard --non-interactive --accept-risk --skip-health --auth-choice custom-api-key --custom-provider-id "
            f"lab --custom-model-id m --custom-base-url {model_url} --custom-api-key {KEY} --gateway-port {port}"
        )
        await self.run("models auth paste-api-key --provider anthropic", stdin=UNUSED_KEY)
        await self.run("secrets store set SHOP_KEY --kind secret", stdin=SHOP_KEY)
        await self.run("agents add family --non-interactive --workspace", str(self.home / "workspace-family"))
        await self.run("agents set-identity --agent main --name Ferrule")
        (self.user / "shop").mkdir()
        (self.user / "shop/SKILL.md").write_text(SKILL)
        await self.run("skills install ./shop --agent main")
        telegram = {
            "botToken": {"source": "env", "provider": "default", "id": "MY_BOT"},
            "apiRoot": telegram_url,
            "groups": {str(FAMILY): {"groupPolicy": "open", "requireMention": False}},
        }
        peer = {"kind": "group", "id": str(FAMILY)}
        patch = {
            "channels": {"telegram": telegram},
            "session": {"dmScope": "per-channel-peer"},
            "skills": {"entries": {"shop": {"apiKey": {"source": "store", "provider": "default", "id": "SHOP_KEY"}}}},
            "bindings": [{"agentId": "family", "match": {"channel": "telegram", "peer": peer}}],
        }
        await self.run("config patch --stdin", stdin=json.dumps(patch))
        (self.home / "workspace/MEMORY.md").write_text("# Memory\n\n- Keeps bees.\n")
        (self.home / "workspace-family/SOUL.md").write_text("Speak like a sailor.\n")


async def test_a_home_that_openclaw_wrote_answers_here(process):
    assert not subprocess.check_output(["ip", "route"]), "OpenClaw calls home: use `make test-live`, which cuts it off"
    await process.prepare()
    model, requests, claw, telegram = StandIn(), [], OpenClaw(process), process.telegram
    model_url = f"{await listen(process, scripted(model, requests))}/v1"
    await claw.set_up(model_url, await listen(process, as_forms(process.env["TELEGRAM_API_URL"])))
    # Everything else must come from OpenClaw.
    process.env = {name: process.env[name] for name in ("PATH", "TURNKEEPER_PORT", "TURNKEEPER_HOME")}

    with (claw.user / "openclaw.log").open("wb") as log:
        gateway = await claw.spawn("gateway", "run", stdout=log, stderr=log)
    await process.until(lambda: telegram.called("getUpdates"), 300)
    for user in (ME, OTHER):  # the first who is paired becomes its owner
        telegram.say("Hello", user)
        await process.until(lambda user=user: telegram.screen(user), 120)
        await claw.run("pairing approve telegram", re.search(r"approve telegram (\w+)", telegram.screen(user)[0])[1])
    telegram.say("Q900001 REMIND-ME")
    await process.until(lambda: "A900001" in telegram.screen(), 300)
    await claw.run(
        f"cron add --name Brief --every 6h --agent main --announce --channel telegram --to {ME} --message Hi"
    )

    async def run_import():
        status, output = await process.run("import", "openclaw", HOME=str(claw.user))
        assert status == 0, output
        assert not any(secret in output for secret in (KEY, UNUSED_KEY, SHOP_KEY, TOKEN))
        return output

    print(f"\n{await run_import()}")
    gateway.terminate()
    await gateway.wait()
    before = contents(claw.home)
    again = await run_import()
    assert "Nothing new." in again
    assert "lab:m answers" in again
    assert contents(claw.home) == before
    saved = (process.folder / ".env").read_text()
    assert f"ANTHROPIC_API_KEY='{UNUSED_KEY}'" in saved
    assert f"SHOP_KEY='{SHOP_KEY}'" in saved
    query = "SELECT text, chat FROM schedules JOIN conversations c ON c.id = conversation_id ORDER BY text"
    assert process.rows(query) == [("Hi", str(ME)), ("Remind me of the bins.", str(ME))]

    await process.serve(TELEGRAM_BOT_TOKEN=TOKEN)

    async def asked(number, user, chat=None):
        telegram.say(f"Q{number}", user, chat)
        await process.until(lambda: f"A{number}" in telegram.screen(chat or user))
        return next(text for text in reversed(requests) if f"Q{number}" in text)

    telegram.say("/status", ME, ELSEWHERE, entities=[{"type": "bot_command", "offset": 0, "length": 7}])
    mine, theirs, group = await asked(900002, ME), await asked(900003, OTHER), await asked(900004, STRANGER, FAMILY)
    assert all(words in mine for words in ("Ferrule", "Keeps bees.", "Orders groceries."))
    assert "Prefer ..." not in mine, "the form in a new USER.md is no memory"
    assert "Keeps bees." not in theirs + group
    assert ("sailor" in group, "sailor" in mine, "Ferrule" in group) == (True, False, False)
    assert not telegram.screen(ELSEWHERE)
