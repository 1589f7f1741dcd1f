"""A change of settings in the whole of `serve`: its routes, its MCP servers, and one node or two under load."""

import asyncio
import json
import logging
import os
import re
import sys
from collections import Counter

import aiohttp
import pytest
from aiohttp import web

from tests.agents.builtin.tools.test_mcp import configure
from tests.support.model import Reply
from tests.support.nodes import PEOPLE, Nodes
from tests.support.served import served
from tests.support.site import TOKEN
from tests.support.telegram import ME
from tests.support.world import KEY, save
from turnkeeper.app import reloading

SECRET = "a-secret-of-some-length-0123456789"
SIGNED_IN = {"authorization": f"Bearer {TOKEN}"}
# An MCP server that notes its process id, and answers a call once a file called "go" is there.
SLOW_SERVER = """
import json, os, sys, time
print(os.getpid(), file=open(sys.argv[1] + ".pids", "a"), flush=True)
for line in sys.stdin:
    ask = json.loads(line)
    if ask["method"] == "tools/call":
        open(sys.argv[1] + ".called", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.02)
    about = {"name": "slow", "version": "1"}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": [{"name": "work", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": sys.argv[1] + " has finished"}]},
    }.get(ask["method"])
    if "id" in ask:
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], **reply}), flush=True)
"""


@pytest.fixture
def prompt_watch(monkeypatch):
    monkeypatch.setattr(reloading, "LOOK_EVERY_S", 0.02)
    monkeypatch.setattr(reloading, "SETTLE_S", 0.02)


async def in_force():
    """Waits for the gateway as a command does, and returns the settings that it has changed."""
    outcome = await asyncio.to_thread(reloading.wait_for_gateway)
    assert outcome.fault == ""
    return outcome.applied


@pytest.mark.usefixtures("prompt_watch")
async def test_hosts_hooks_a_bots_webhook_and_the_log_follow_the_files(process, caplog):
    caplog.set_level(logging.INFO, "turnkeeper")
    levels = []
    serving = served(process, lambda settings: levels.append(settings.turnkeeper_log_level), TELEGRAM_ADMINS=ME)
    async with serving as url, aiohttp.ClientSession(url) as session:

        async def statuses():
            asked = (
                session.get("/ui/state", headers={"host": "chat.example", **SIGNED_IN}),
                session.post("/v1/hooks/ci", data="Built", headers={"authorization": f"Bearer {SECRET}"}),
                session.post("/telegram", data="{", headers={"x-telegram-bot-api-secret-token": SECRET}),
            )
            return [(await request).status for request in asked]

        assert await statuses() == [403, 404, 401]
        hook = {"TELEGRAM_WEBHOOK_URL": "https://bot.example/telegram", "TELEGRAM_WEBHOOK_SECRET": SECRET}
        hooks = json.dumps({"ci": {"secret": SECRET, "chat": "me"}})
        save(process.folder, allowed_hosts="chat.example", hooks=hooks, log_level="debug", **hook)
        assert "TURNKEEPER_HOOKS" in await in_force()
        assert (await statuses(), levels) == ([200, 202, 400], ["info", "debug"])

        await process.until(lambda: process.telegram.webhook)
        process.ask()
        update, proof = process.telegram.unconfirmed.pop(), {"x-telegram-bot-api-secret-token": SECRET}
        assert (await session.post("/telegram", json=update, headers=proof)).status == 200
        await process.until(process.answers)

        save(process.folder, allowed_hosts="", hooks="", TELEGRAM_WEBHOOK_URL="", TELEGRAM_WEBHOOK_SECRET="")
        await in_force()
        assert (await statuses(), len(levels)) == ([403, 404, 401], 2)
    assert reloading.wait_for_gateway() is None


@pytest.mark.xdist_group("rarer_sdks")
@pytest.mark.usefixtures("prompt_watch")
async def test_a_removed_mcp_server_ends_after_its_call_and_the_others_stay(process):
    folder = process.folder

    def server(name):
        return {"command": sys.executable, "args": ["-IS", "-c", SLOW_SERVER, name], "trust": True}

    def pids(name):
        return [int(pid) for pid in (folder / f"{name}.pids").read_text().split()]

    def is_running(name):
        try:
            os.kill(*pids(name), 0)
        except ProcessLookupError:
            return False
        return True

    def call(name):
        return "call_tool", {"name": f"{name}.work", "arguments": {}}

    async with served(process):
        configure(folder, old=server("old"), kept=server("kept"))
        assert await in_force() == ("TURNKEEPER_MCPSERVERS",)
        process.model.play(Reply(calls=[("find_tools", {"query": "work"})]), Reply(calls=[call("old")]))
        process.ask()
        await process.until((folder / "old.called").exists)
        configure(folder, kept=server("kept"))
        await in_force()
        assert is_running("old")
        process.model.play(Reply(calls=[call("kept")]))
        (folder / "go").touch()
        await process.until(process.answers)
        assert [re.search(r"\w+ has finished", one)[0] for one in process.model.asks[-1].results[1:]] == [
            "old has finished",
            "kept has finished",
        ]
        await process.until(lambda: not is_running("old"))
        assert is_running("kept")


def held_stream(text, gate):
    """A reply that sends its first words, and the rest when the gate opens."""

    def frame(delta, finish=None):
        return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n".encode()

    async def frames():
        yield frame({"content": "Here it comes: "})
        await gate.wait()
        yield frame({"content": text})
        yield frame({}, "stop")

    return web.Response(body=frames(), content_type="text/event-stream")


async def stream_over_http(session, url, number):
    asked = {
        "model": "turnkeeper",
        "stream": True,
        "messages": [{"role": "user", "content": f"STREAM Q90{number}"}],
    }
    async with session.post(f"{url}/v1/chat/completions", json=asked) as response:
        lines = re.findall(r"^data: (\{.*)", await response.text(), re.MULTILINE)
    return "".join(choice["delta"].get("content") or "" for line in lines for choice in json.loads(line)["choices"])


async def chat(process, people):
    while True:
        for person in people:
            process.ask(user=person)
            await asyncio.sleep(0.25)


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.xdist_group("postgres")
@pytest.mark.parametrize("count", [1, 2])
async def test_changes_under_load_interrupt_no_turn_tool_or_stream(process, request, count):
    """One node is on SQLite. Two are on PostgreSQL, each with a home of its own, so they differ for a while."""
    in_tools, in_streams, chatting = PEOPLE[:3], PEOPLE[3:6], PEOPLE[6:]
    gate, opened = process.folder.parent / "gate", asyncio.Event()
    script = process.folder.parent / "wait.sh"
    script.write_text(f"echo $$ >> {gate}.began; until [ -e {gate} ]; do sleep 0.1; done; echo It ran to its end")

    def answer(ask):
        if "STREAM" in ask.text("user"):
            return held_stream(ask.answer, opened)
        if "TOOL" in ask.text("user") and not ask.results:
            return Reply(calls=[("shell", {"command": f"sh {script}"})])
        return Reply(ask.answer, wait=0.3)

    process.model.script = answer
    env = {"TURNKEEPER_MODEL": "", "OPENAI_API_KEY": "", "TURNKEEPER_TOKEN": TOKEN, "TURNKEEPER_BUSY_MODE": "queue"}
    env |= {"TURNKEEPER_SANDBOX": "off", "TURNKEEPER_SHELL_ALLOW": "sh"}
    nodes = Nodes(process, request.getfixturevalue("postgres_url") if count > 1 else "", **env)
    homes = [process.folder.with_name(f"node{number}") for number in range(count)] if count > 1 else [process.folder]
    for home in homes:
        home.mkdir(exist_ok=True)
        save(home, model="openai:first", OPENAI_API_KEY=KEY)
    if count > 1:
        await nodes.add(count)
    else:
        await process.serve(TELEGRAM_ALLOWED_USERS=",".join(map(str, PEOPLE)), **env)
    logs = [node.log for node in nodes.running] or [process.log]
    urls = [
        (await process.until(lambda log=log: re.search(r"Open (http://[\d.:]+)", log.read_text())))[1] for log in logs
    ]

    async with aiohttp.ClientSession(headers=SIGNED_IN) as session:
        streams = asyncio.gather(*(stream_over_http(session, url, number) for number, url in enumerate(urls)))
        traffic = asyncio.create_task(chat(process, chatting))
        for person in in_tools:
            process.ask("TOOL {}", person)
        for person in in_streams:
            process.ask("STREAM {}", person)
        began = gate.with_suffix(".began")
        await process.until(lambda: began.exists() and len(began.read_text().split()) == len(in_tools))
        await process.until(
            lambda: sum("STREAM" in ask.text() for ask in process.model.asks) == len(in_streams) + count
        )

        changes = [
            {"model": "openai:second", "OPENAI_API_KEY": f"{KEY}2", "shell_timeout": 600},
            {"TELEGRAM_WEBHOOK_SECRET": SECRET, "fallback_models": "openai:spare", "log_level": "debug"},  # a new bot
            {"model": "openai:last", "OPENAI_API_KEY": f"{KEY}3", "agents": '{"work": {"model": "openai:big"}}'},
        ]
        for number, change in enumerate(changes, 1):
            for home, log in zip(homes, logs, strict=True):
                save(home, **change)
                await process.until(lambda log=log, n=number: log.read_text().count("New settings are in force") == n)
        traffic.cancel()
        gate.touch()
        opened.set()
        assert await streams == [f"Here it comes: A90{number}" for number in range(count)]

    await nodes.caught_up()
    for person in chatting:
        process.ask(user=person)
    await nodes.caught_up()
    for person in PEOPLE:
        assert nodes.answers(person, repeats=True) == nodes.expected(person)
    asks = process.model.asks
    assert {(ask.model, ask.header("authorization")) for ask in asks[-len(chatting) :]} == {("last", f"Bearer {KEY}3")}
    assert max(Counter(ask.text() for ask in asks).values()) == 1  # so no request was cut off and made again
    assert ["It ran to its end" in ask.results[0] for ask in asks if ask.results] == [True] * len(in_tools)
    assert len(began.read_text().split()) == len(in_tools)
    kinds = {kind for (kind,) in process.rows("SELECT DISTINCT kind FROM events")}
    assert not kinds & {"paused", "resumed", "failed", "tool_unknown", "tool_cancelled", "unconfirmed", "unsent"}
    assert not re.search("WARNING|ERROR", "".join(log.read_text() for log in logs))
