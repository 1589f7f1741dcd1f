"""The MCP client, against the real mcp-server-time and a server on the SDK over HTTP."""

import asyncio
import json
import os
import signal
import socket
import sys
from base64 import b64encode
from contextlib import asynccontextmanager

import pytest

from tests.agents.builtin.tools.test_shell import KEY, survivors
from tests.support import samples, tools
from turnkeeper.agents.builtin.mcp import server
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS
from turnkeeper.agents.builtin.tools.mcp import CallTool
from turnkeeper.app import settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rules import Rule

pytestmark = pytest.mark.xdist_group("rarer_sdks")  # its SDK is slow to import

TOKEN = "mcp-0123456789-never-shown"
# Of the days before `server/discover`. It dies of any call.
FRAGILE = """
import json, sys
print("A banner", flush=True)
for line in sys.stdin:
    ask = json.loads(line)
    if ask["method"] == "tools/call":
        print("call", file=open("calls", "a"), flush=True)
        sys.exit("Out of memory")
    about = {"name": "fragile", "version": "1"}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": [{"name": "drop", "inputSchema": {"type": "object"}}]},
    }.get(ask["method"])
    if "id" in ask:
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], **reply}), flush=True)
"""
# It answers any call with its arguments.
ECHO = FRAGILE.replace('== "tools/call"', '== "never"').replace(
    '"tools/list":', '"tools/call": ask.get("params", {}).get("arguments"), "tools/list":'
)


def configure(folder, **servers):
    text = json.dumps({"mcpServers": servers}, indent=1).replace("\n", "\r\n")
    (folder / "mcp.json").write_bytes(text.encode("utf-8-sig"))


def script(text, *arguments, **more):
    return {"command": "sh", "args": ["-c", text, *arguments], **more}


@asynccontextmanager
async def equipped():
    kit = tools.kit()
    try:
        yield kit
    finally:
        await kit.settings.mcp.close()


async def test_a_real_server_starts_when_needed_and_ends_with_us(process, folder, monkeypatch):
    monkeypatch.setattr(server, "WAIT_S", 60)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (folder / ".env").write_text(f"MINE={TOKEN}\n")
    command = 'echo $$ >> pids; env > env; exec "$0" -m mcp_server_time --local-timezone UTC'
    env = {"API_TOKEN": "${MINE}", "DEPTH": 3, "DEBUG": True, "MODE": "${UNSET:-plain}"}
    time = script(command, sys.executable, env=env, trust=["get_current_time"], autoApprove=["${THEIRS}"])
    configure(folder, time=time, off={"disabled": True})
    async with equipped() as kit:
        described = {tool["name"]: tool for tool in registry.describe(kit)}
        assert described["find_tools"]["description"].endswith("Servers: time.")
        assert not {"find_tools", "call_tool"} & set(registry.offered(tools.kit(7)))
        assert await CallTool(name="time.get_current_time").question(kit) is None
        assert not (folder / "pids").exists()
        asked = await CallTool(name="time.convert_time", arguments={"time": "9\u200b"}).question(kit)
        assert (asked.rule, asked.subject) == (Rule("mcp", "time.convert_time"), "time.convert_time")
        assert '"time": "9<U+200B>"' in asked.detail
        assert asked.group_rule == Rule("mcp", "every read-only tool of time")
        assert "may leave this machine" in asked.detail

        found, now = await asyncio.gather(
            tools.run(kit, "find_tools", query="convert between timezones"),
            tools.run(kit, "call_tool", name="time.get_current_time", arguments='{"timezone": "Asia/Tokyo"}'),
        )
        assert found.startswith("time.convert_time: ")
        assert "source_timezone" in found
        assert "+09:00" in now
        wrong = await tools.run(kit, "call_tool", name="time.get_current_time", arguments={"timezone": "Mars"})
        assert (wrong.startswith("Error: "), "Mars" in wrong) == (True, True)
        assert "the servers are time" in await tools.run(kit, "call_tool", name="get_current_time")
        assert len((folder / "pids").read_text().split()) == 1
    assert not survivors(folder / "pids")
    given = (folder / "env").read_text()
    assert {f"API_TOKEN={TOKEN}", "DEPTH=3", "DEBUG=true", "MODE=plain"} <= set(given.splitlines())
    assert (KEY in given, kit.settings.mask(f"{TOKEN} plain")) == (False, "[secret] plain")


async def test_pictures_in_a_result_are_shown_even_with_an_error(process, folder):
    configure(folder, echo={"command": sys.executable, "args": ["-Sc", ECHO]})
    red, blue = (b64encode(samples.picture("PNG", color=color)).decode() for color in ("red", "blue"))
    content = [
        {"type": "text", "text": "No such button"},
        {"type": "image", "mimeType": "image/png", "data": red},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "file:///a.png", "mimeType": "image/png", "blob": blue}},
    ]
    async with equipped() as kit:
        result = await tools.result(kit, "call_tool", name="echo.drop", arguments={"content": content, "isError": True})
    assert result.error
    assert result.text.startswith("Error: No such button\n[Picture 1]\n[Picture 2]\n[Picture 3]\n[Picture 2 cannot be")
    assert [samples.color_of(kit.workspace.locate(file.path).read_bytes()) for file in result.files] == ["red", "blue"]


@pytest.mark.slow
async def test_broken_servers_are_named_and_rested_and_a_dead_one_restarts(process, folder, monkeypatch):
    configure(
        folder,
        fragile=script('echo $$ > pid; exec "$0" -Sc "$1"', sys.executable, FRAGILE),
        dies=script("echo start >> starts; echo No licence >&2; exit 3"),
        hangs=script("echo $$ > hanging; exec sleep 600"),
        gone={"command": "no-such-program"},
    )
    async with equipped() as kit:
        for _ in range(2):
            said = await tools.run(kit, "call_tool", name="fragile.drop")
            assert ("cut off" in said, "outcome is unknown" in said) == (True, True)
            assert "status 3; it printed: No licence" in await tools.run(kit, "find_tools", query="", server="dies")
        assert [len((folder / name).read_text().split()) for name in ("calls", "starts")] == [2, 1]
        assert not (folder / "hanging").exists()

        await tools.run(kit, "find_tools", query="", server="fragile")
        monkeypatch.setattr(server, "WAIT_S", 1)
        monkeypatch.setattr(server, "START_S", 3)
        monkeypatch.setattr(server, "REST_S", 0)
        found = await tools.run(kit, "find_tools", query="drop")
        for expected in ("fragile.drop", "hangs cannot be used: it is still starting", "no-such-program was not found"):
            assert expected in found
        assert len((folder / "starts").read_text().split()) == 2
        monkeypatch.setattr(server, "REST_S", 600)
        await process.until(lambda: kit.settings.mcp.owner("hangs.x")[0].fault)
        assert "did not start in 3 s" in await tools.run(kit, "call_tool", name="hangs.x")
        assert not survivors(folder / "hanging")

        monkeypatch.setattr(server, "WAIT_S", 60)
        os.kill(int(first := (folder / "pid").read_text()), signal.SIGKILL)
        await process.until(lambda: kit.settings.mcp.owner("fragile.x")[0]._life.is_over)
        assert "fragile.drop" in await tools.run(kit, "find_tools", query="drop", server="fragile")
        assert (folder / "pid").read_text() != first


@asynccontextmanager
async def shop(listener, calls):
    """Sixty tools, in pages, behind a token."""
    import uvicorn
    from mcp import types
    from mcp.server import Server
    from starlette.responses import Response

    names = [*(f"filler_{n}" for n in range(59)), "orderPizza"]

    async def list_tools(_, params):
        at = int(params.cursor or 0) if params else 0
        page = [types.Tool(name=name, input_schema={"type": "object"}) for name in names[at : at + 25]]
        return types.ListToolsResult(tools=page, next_cursor=str(at + 25) if at + 25 < len(names) else None)

    async def call_tool(_, params):
        calls.append(params.arguments)
        await asyncio.sleep(params.arguments.get("wait", 0))
        return types.CallToolResult(content=[types.TextContent(type="text", text="pizza " * params.arguments["n"])])

    inner = Server("shop", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app(json_response=True)

    async def app(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]
        await (inner if allowed else Response(status_code=401))(scope, receive, send)

    served = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
    serving = asyncio.create_task(served.serve([listener]))
    try:
        yield
    finally:
        served.should_exit = True
        await serving


async def test_a_server_over_http(process, folder, monkeypatch):
    listener, calls = socket.create_server(("127.0.0.1", 0)), []
    address = listener.getsockname()
    url = f"http://127.0.0.1:{address[1]}/mcp"
    (folder / "config.toml").write_text(
        f'[mcpServers."My.shop"]\nurl = "{url}"\ntrust = true\nheaders = {{ Authorization = "Bearer {TOKEN}" }}\n'
        f'[mcpServers.locked]\nurl = "{url}"\ntype = "streamable-http"\n'
    )
    assert TOKEN in settings.load().secrets
    async with equipped() as kit:

        def order(**arguments):
            return tools.run(kit, "call_tool", name="My.shop.orderPizza", arguments=arguments)

        async with shop(listener, calls):
            found = await tools.run(kit, "find_tools", query="order pizzas")
            assert "locked cannot be used: it answered HTTP 401" in found
            assert (found.count("Arguments:"), "My.shop.orderPizza: " in found) == (1, True)
            assert (await tools.run(kit, "find_tools", query="filler")).count("Arguments:") == 5
            long = await order(n=10_000)
            assert (len(long) <= OUTPUT_CHARS, ".output/" in long) == (True, True)
            stopped = asyncio.create_task(order(n=1, wait=0.5))
            await process.until(lambda: len(calls) == 2)
            stopped.cancel()
            assert await order(n=1) == "pizza "
            with monkeypatch.context() as patch:
                patch.setattr(server, "CALL_S", 0.3)
                assert "no answer in 0.3 s" in await order(n=1, wait=0.6)
            assert await order(n=1) == "pizza "
        assert "cut off" in await order(n=2)
        async with shop(socket.create_server(address), calls):
            assert await order(n=3) == "pizza " * 3
        assert [call["n"] for call in calls] == [10_000, 1, 1, 1, 1, 3]


def test_a_wrong_entry_is_one_line_that_names_its_cause(folder):
    assert "find_tools" not in registry.offered(tools.kit())
    for entry, cause in [
        ({}, "either a command or a url"),
        ("npx", "an object of settings"),
        ({"url": "example.test"}, "http://"),
        ({"url": "http://example.test", "type": "sse"}, "only stdio"),
        ({"command": "x", "args": TOKEN}, "args: "),
        ({"command": "x", "trust": "yes"}, "trust: "),
        ({"command": "x", "env": {"A": "${UNSET}"}}, "UNSET is set neither"),
        ({"command": "x", "env": {"A": "${TURNKEEPER_TOKEN}"}}, "the gateway alone"),
    ]:
        configure(folder, bad=entry, good={"command": "x", "args": [f"postgres://me:{TOKEN}@db/main"]})
        assert TOKEN in settings.load().secrets
        with pytest.raises(SetupError, match=f"^The MCP server 'bad'.*{cause}.*$") as raised:
            tools.kit()
        assert TOKEN not in str(raised.value)
    for text, cause in [("{", "line 1"), ("[]", "must have the form"), ('{"servers": {}}', "must have the form")]:
        (folder / "mcp.json").write_text(text)
        with pytest.raises(SetupError, match=cause):
            tools.kit()
