"""The real adapters, Claude Code, Gemini CLI, Hermes and acpx. Only their model servers are stand-ins."""

import asyncio
import itertools
import json
import os
import re
import shlex
import subprocess
from functools import partial
from subprocess import PIPE

import pytest
from aiohttp import web
from PIL import Image

from tests.live.conftest import CACHE
from tests.live.stand_in import StandIn
from tests.support.process import COMMAND
from tests.support.telegram import ME

pytestmark = pytest.mark.live

GEMINI_KEY = "made-up-for-gemini-0123456789"
PATH = os.pathsep.join([*(str(CACHE / part) for part in ("node/bin", "npm/node_modules/.bin")), os.environ["PATH"]])


@pytest.fixture(autouse=True)
def _offline():
    assert not subprocess.check_output(["ip", "route"]), (
        "these agents call home: use `make test-live`, which cuts them off"
    )


def configure(name, home, url):
    """Writes the agent's own settings, and returns ours for it."""
    match name:
        case "claude":
            env = f'ANTHROPIC_BASE_URL = "{url}", ANTHROPIC_API_KEY = "made-up"'
            return f'command = "claude-agent-acp"\nenv = {{ {env} }}'
        case "codex":
            (home / ".codex").mkdir()
            provider = f'name = "local"\nbase_url = "{url}/v1"\nwire_api = "responses"'
            (home / ".codex/config.toml").write_text(f'model_provider = "local"\n[model_providers.local]\n{provider}')
            return 'command = "codex-acp"'
        case "gemini":
            (home / ".gemini").mkdir()
            # It starts no MCP server in a folder that it does not trust.
            security = {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}}
            own = {"security": security, "model": {"name": "gemini-2.5-flash"}}
            (home / ".gemini/settings.json").write_text(json.dumps(own))
            return f'env = {{ GOOGLE_GEMINI_BASE_URL = "{url}" }}'
        case _:
            (home / ".hermes").mkdir()
            model = {
                "provider": "custom",
                "default": "m",
                "base_url": f"{url}/v1",
                "api_key": "x",
                "context_length": 10**5,
            }
            offline = {
                "model_catalog": {"enabled": False},
                "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            }
            (home / ".hermes/config.yaml").write_text(json.dumps({"model": model, **offline}))
            return f'command = ["{CACHE}/hermes/bin/hermes", "acp"]\nenv = {{ AWS_EC2_METADATA_DISABLED = "true" }}'


async def set_up(process, name):
    """Returns the model, and a function that starts the gateway."""
    model, home = StandIn(), process.folder.parent / "user"
    home.mkdir()
    runner = await process._runner(model.app)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    ours = configure(name, home, f"http://127.0.0.1:{runner.addresses[0][1]}")
    (process.folder / "config.toml").write_text(f'agent = "{name}"\nlog_level = "debug"\n[agents.{name}]\n{ours}')
    process._tags = itertools.count(900_001)
    return model, partial(process.serve, PATH=PATH, HOME=str(home), GEMINI_API_KEY=GEMINI_KEY)


def left_in(folder):
    """Processes that are working in that folder."""
    links = subprocess.run(
        ["find", "/proc", "-maxdepth", "2", "-name", "cwd", "-lname", f"{folder}*"], capture_output=True
    )
    return links.stdout.split()


def events(process, kind):
    return [detail for (detail,) in process.rows(f"SELECT detail FROM events WHERE kind = '{kind}'")]


async def settled(process, count):
    def done():
        fates = process.fates()
        return len(fates) == count and set(fates) <= {"answered", "stopped", "parked"}

    await process.until(done, 240)
    await process.until(lambda: not process.rows("SELECT id FROM deliveries WHERE done_at IS NULL"))


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "hermes"])
async def test_a_cold_follow_up_a_steer_a_stop_and_a_restart(process, name):
    model, serve = await set_up(process, name)
    gateway = await serve()
    process.ask()
    await asyncio.sleep(0.5)
    process.ask()
    await settled(process, 2)
    assert process.answers() == [["A900001", "A900002"]], process.screen()

    model.think = 4
    process.ask()
    await process.until(lambda: "Q900003" in model.seen[-1])
    process.ask()
    await settled(process, 4)
    assert process.answers()[1:] == [["A900003", "A900004"]], process.screen()
    assert process.rows("SELECT count(*) FROM turns") == [(2,)]
    assert bool(events(process, "restarted")) == (name in ("gemini", "hermes"))

    model.think = 100
    process.ask()
    await process.until(lambda: "Q900005" in model.seen[-1])
    process.say("/stop")
    await settled(process, 5)
    assert process.screen()[-1] == "Stopped 1 message."
    model.think = 0
    process.ask()
    await settled(process, 6)
    assert "A900006" in process.answers()[-1]
    starts = len(events(process, "agent_ready"))

    assert left_in(process.workspace)
    gateway.kill()
    await process.until(lambda: not left_in(process.workspace))
    await serve()
    process.ask()
    await settled(process, 7)
    assert process.answers()[3:] == [["A900007"]], process.screen()
    assert "A900001" in model.seen[-1]
    assert events(process, "agent_ready")[-1] == "its session was restored"
    print(f"\n{name}: started {starts} time(s) before the restart; the chat shows {process.screen()}")


async def test_claude_asks_before_it_runs_a_command(process):
    model, serve = await set_up(process, "claude")
    await serve()
    process.say("/mode default")
    model.calls = [("Bash", {"command": "touch made-by-the-agent"})]
    process.ask()
    await process.until(lambda: any("Request" in text for text in process.screen()), 240)
    assert not (process.workspace / "made-by-the-agent").exists()
    assert any(text.endswith("\n\ntouch made-by-the-agent") for text in process.screen())
    process.say("yes")
    await process.until(process.answers)
    assert (process.workspace / "made-by-the-agent").exists()
    process.say("/new")
    process.say("/resume")
    await process.until(lambda: "a1." in process.screen()[-1])
    print(f"\nclaude: the chat shows {process.screen()}")


async def reply_to(process, command, words):
    process.say(command)
    return await process.until(lambda: next((text for text in process.screen() if words in text), None))


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
async def test_it_sends_a_file_and_makes_a_reminder_with_no_tap(process, name):
    model, serve = await set_up(process, name)
    (process.folder / "SOUL.md").write_text("Speak like a lighthouse keeper.")
    gateway = await serve()
    (process.workspace / "report.txt").write_text("All is well.")
    model.calls = [("send_file", {"path": "report.txt"}), ("remember", {"text": "Drinks oolong"})]
    process.ask()
    await settled(process, 1)
    assert process.answers() == [["A900001"]], process.screen()
    assert process.rows("SELECT data FROM attachments") == [(b"All is well.",)], process.screen()
    assert len(process.telegram.called("sendDocument")) == 1
    assert all(words in model.talk for words in ("private chat on Telegram", "lighthouse keeper", "on its way"))

    gateway.kill()
    await process.until(lambda: not left_in(process.workspace))
    await serve()
    process.say(f"/mode {'read-only' if name == 'codex' else 'default'}")  # in which it asks before it uses a tool
    Image.new("RGB", (40, 30)).save(process.workspace / "chart.png")
    model.calls = [("schedule", {"action": "remind", "when": "in 5s", "text": "Water the ferns"})]
    process.ask("LINK-IT {}")
    await settled(process, 2)
    assert events(process, "agent_ready")[-1] == "its session was restored"
    assert "1. Drinks oolong" in model.talk
    assert len(process.telegram.called("sendPhoto")) == 1
    await process.until(lambda: sum("Water the ferns" in text for text in process.screen()) == 2)
    assert not process.rows("SELECT id FROM approvals")

    assert "5,000 read, 0 cached, 50 written" in await reply_to(process, "/usage", "Session 1"), process.screen()
    assert ", mode " in await reply_to(process, "/status", f"Agent: {name}")
    print(f"\n{name}: the chat shows {process.screen()}; costs: {process.rows('SELECT cost FROM spending')}")


@pytest.mark.parametrize("channel", ["terminal", "editor"])
async def test_claude_has_the_tools_where_no_http_server_runs(process, channel):
    model, _ = await set_up(process, "claude")
    await process.prepare()
    model.calls = [("schedule", {"action": "remind", "when": "in 2h", "text": "Water the ferns"})]
    env = {"PATH": PATH, "HOME": str(process.folder.parent / "user")}
    if channel == "terminal":
        await process.run("chat", stdin="Q900001\n", **env)
    else:
        arguments = ["--agent", f"{shlex.quote(COMMAND)} acp", "--cwd", str(process.folder.parent), "exec", "Q900001"]
        await process.run(*arguments, program="acpx", **env)
    assert process.rows("SELECT text FROM schedules") == [("Water the ferns",)]


@pytest.mark.parametrize(("name", "tool"), [("claude", "AskUserQuestion"), ("codex", "request_user_input")])
async def test_its_multiple_choice_question_becomes_buttons(process, name, tool):
    model, serve = await set_up(process, name)
    if name == "codex":  # which otherwise asks only while it plans
        with (process.folder.parent / "user/.codex/config.toml").open("a") as file:
            file.write("\n[features]\ndefault_mode_request_user_input = true")
    await serve()
    options = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]
    own = {"multiSelect": False} if name == "claude" else {"id": "colour"}
    model.calls = [
        (tool, {"questions": [{"question": "Which colour?", "header": "Colour", "options": options, **own}]})
    ]
    process.ask()
    (asked,) = await process.until(lambda: [one for one in process.telegram.talk(ME) if one.get("buttons")], 60)
    assert "Which colour?" in asked["text"]
    assert [row[0]["text"] for row in asked["buttons"]][:2] == ["Red", "Blue"]
    process.telegram.press(asked, 1)
    await settled(process, 1)
    assert re.search(r'(Which colour\?\W+|"answers\W+)Blue', model.talk), model.talk[-1000:]
    print(f"\n{name}: the chat shows {process.screen()}")


@pytest.mark.parametrize(
    ("variables", "version"), [({}, "2.1.358"), ({"CLAUDE_CODE_EXECUTABLE": ""}, "2.1.341")], ids=["own", "bundled"]
)
async def test_which_claude_code_runs(process, variables, version):
    model, serve = await set_up(process, "claude")
    await serve(**variables)
    process.ask()
    await settled(process, 1)
    assert process.answers() == [["A900001"]], process.screen()
    assert f"claude-cli/{version}" in model.headers["user-agent"]


async def test_gemini_asks_for_its_key_and_then_gets_it(process):
    model, serve = await set_up(process, "gemini")
    gateway = await serve(GEMINI_API_KEY="")
    process.ask()
    await settled(process, 1)
    assert "set GEMINI_API_KEY" in process.screen()[-1]
    gateway.terminate()
    await gateway.wait()
    await serve()
    process.say("/retry")
    await process.until(process.answers, 240)
    assert model.headers["x-goog-api-key"] == GEMINI_KEY


async def test_acpx_drives_turnkeeper(process):
    await process.prepare()
    env = process.env | {"PATH": PATH, "HOME": str(process.folder.parent)}

    async def acpx(*arguments):
        command = ["acpx", "--agent", f"{shlex.quote(COMMAND)} acp", "--format", "quiet", "--ttl", "1", *arguments]
        child = await asyncio.create_subprocess_exec(*command, env=env, cwd=process.folder.parent, stdout=PIPE)
        output, _ = await child.communicate()
        assert child.returncode == 0
        return output.decode().strip()

    assert await acpx("exec", "Q1") == "A1"
    await acpx("sessions", "new")
    assert await acpx("prompt", "Q2") == "A2"
    await process.until(lambda: not left_in(process.folder.parent))
    assert await acpx("prompt", "Q3") == "A3"
    assert process.model.asks[-1].questions == ["Q2", "Q3"], "the session was loaded again, in a new process"
    await process.until(lambda: not left_in(process.folder.parent))
