import asyncio
import json
import shutil
import socket
import sys
import threading

import pytest
from aiohttp import web

from tests.agents.builtin.tools.test_mcp import FRAGILE, configure
from tests.support.acp_agent import ScriptedAgent
from tests.support.apis.speech import Speaker
from tests.support.model import error
from tests.support.telegram import TOKEN
from tests.support.world import KEY
from turnkeeper.agents.builtin.sandbox import probe
from turnkeeper.agents.builtin.sandbox.planning import Sandbox
from turnkeeper.app.settings import load
from turnkeeper.config import home
from turnkeeper.ops import doctor


def without_sandbox(monkeypatch, fault):
    def find():
        raise probe.NoSandbox(fault)

    monkeypatch.setattr(probe, "find", find)


@pytest.fixture
def examine(process, monkeypatch, capsys, empty_store):
    shutil.copy(empty_store, process.folder)
    monkeypatch.setattr(probe, "find", lambda: Sandbox("bubblewrap"))  # the sandbox has tests of its own

    async def examine(webhook="", **env):
        """Returns whether it passed, each line's mark and check, and all that it printed."""
        await process.prepare()
        for name, value in (process.env | {"TURNKEEPER_PORT": 0} | env).items():
            monkeypatch.setenv(name, str(value))
        info = {"url": webhook, "has_custom_certificate": False, "pending_update_count": 0}
        process.telegram.fail(["getWebhookInfo"], lambda: web.json_response({"ok": True, "result": info}))
        passed = await asyncio.to_thread(doctor.run)
        said, noise = capsys.readouterr()
        assert (KEY in said, TOKEN in said, noise) == (False, False, "")
        assert {call.method for call in process.telegram.calls} <= {"getMe", "getWebhookInfo"}
        return passed, [" ".join(line.split()[:2]) for line in said.splitlines()], said

    return examine


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield taken.getsockname()[1]


def not_ok(marks):
    return [mark for mark in marks if not mark.startswith("ok")]


@pytest.mark.slow
async def test_a_sound_set_up_passes_beside_serve(process, examine, port, tmp_path):
    agent = ScriptedAgent(tmp_path / "agent")
    with home.lock("serve", ""):
        passed, marks, _ = await examine(
            TURNKEEPER_PORT=port, TURNKEEPER_AGENT=agent.setting(), TURNKEEPER_FALLBACK_MODELS="anthropic:spare"
        )
    names = "settings home store workspace address model fallback agent shell skills telegram admin"
    assert (passed, marks) == (True, [f"ok {name}" for name in names.split()])
    assert [ask.model for ask in process.model.asks] == ["main", "spare"]
    assert len(agent.got("initialize")) == 1
    await process.until(lambda: not agent.survivors())


async def test_an_agent_that_is_not_signed_in_fails_without_a_prompt(process, examine, tmp_path):
    agent = ScriptedAgent(tmp_path / "agent")
    passed, marks, printed = await examine(TURNKEEPER_AGENT=agent.setting(login=False))
    assert (passed, [mark.split()[1] for mark in not_ok(marks)], agent.prompts) == (False, ["agent"], [])
    assert "It needs a login" in " ".join(printed.split())


async def test_an_agent_is_asked_to_delete_the_session_of_the_check(process, examine, tmp_path):
    agent = ScriptedAgent(tmp_path / "agent")
    passed, _, _ = await examine(TURNKEEPER_AGENT=agent.setting(deletes=True))
    assert (passed, len(agent.got("session/new")), list(agent.folder.glob("s-*"))) == (True, 1, [])


async def test_warnings_are_no_failures(process, examine, monkeypatch):
    without_sandbox(monkeypatch, "No namespaces")
    (process.folder / "skills/tea").mkdir(parents=True)
    (process.folder / "skills/tea/SKILL.md").write_text("---\nname: [\n---\n")
    (process.folder / "skills/mail").mkdir()
    (process.folder / "skills/mail/SKILL.md").write_text("---\ndescription: Mails.\nplatforms: [windows]\n---\n")
    passed, marks, said = await examine("https://bot.test/hook-secret", TELEGRAM_ALLOWED_USERS="")
    assert (passed, not_ok(marks)) == (True, [f"warning {name}" for name in ("shell", "skills", "telegram", "admin")])
    assert ("hook-secret" in said, "No namespaces" in said, "tea/SKILL.md" in said) == (False, True, True)
    assert "The skill mail cannot run here: it needs Windows." in said


@pytest.mark.xdist_group("rarer_sdks")
async def test_the_tools_are_checked(process, examine, tmp_path, monkeypatch):
    without_sandbox(monkeypatch, "bubblewrap is not installed")
    configure(process.folder, good={"command": sys.executable, "args": ["-Sc", FRAGILE]}, gone={"command": "no-such"})
    (tmp_path / "sleep").symlink_to(shutil.which("sleep"))  # the watcher's
    bare = {"TELEGRAM_BOT_TOKEN": "", "PATH": tmp_path, "TURNKEEPER_SANDBOX": "workspace"}
    _, marks, said = await examine(**bare, TURNKEEPER_TRANSCRIBER="nobody:x")
    assert not_ok(marks) == ["failed settings", "failed shell", "failed mcp"]
    for expected in ("TURNKEEPER_TRANSCRIBER", "bubblewrap is not installed", "good offers 1 tool.", "no-such was not"):
        assert expected in said
    configure(process.folder, bad={})
    _, marks, said = await examine(**bare)
    assert (not_ok(marks), "server 'bad'" in said) == (["failed settings", "failed shell"], True)


async def test_each_failure_is_given_once_with_its_fix(process, examine, port):
    (process.folder / home.STORE).write_text("Not a database. " * 100)
    dies = json.dumps(["sh", "-c", f"echo Bad {KEY} >&2; exit 3"])
    (process.folder / "config.toml").write_text(f'[agents.gone]\ncommand = "no-such"\n[agents.dies]\ncommand = {dies}')
    process.model.play(error(401, f"Wrong key {KEY}"), error(404))
    passed, marks, said = await examine(
        TURNKEEPER_PORT=port,
        TURNKEEPER_FALLBACK_MODELS="anthropic:old nobody:x openai:spare",
        TELEGRAM_BOT_TOKEN="1:wrong",
    )
    names = "store address model fallback fallback agent agent telegram"
    assert (passed, not_ok(marks)) == (False, [f"failed {name}" for name in names.split()])
    for expected in (
        *(home.STORE, "TURNKEEPER_PORT", "Set it as OPENAI_API_KEY", "Check the model's name", "Write provider:name"),
        *("openai:spare answers", "Install it", "status 3; it printed: Bad [secret]", "@BotFather"),
    ):
        assert expected in said
    assert "broke" not in said


async def test_it_goes_on_without_settings_or_a_model_and_past_a_hang(process, examine, monkeypatch):
    passed, marks, said = await examine(TURNKEEPER_BUSY_MODE="loud")
    assert (passed, marks) == (False, ["failed settings", "ok home"])
    assert "TURNKEEPER_BUSY_MODE is wrong" in said

    passed, marks, said = await examine(TURNKEEPER_BUSY_MODE="", TURNKEEPER_MODEL="", TELEGRAM_BOT_TOKEN="")
    assert (passed, not_ok(marks), marks[-1]) == (False, ["failed model"], "ok admin")
    assert "No model is set. Run `turnkeeper setup`" in said

    released = threading.Event()
    monkeypatch.setattr(doctor, "CHECK_S", 0.01)
    odd = [doctor.Check("disk", released.wait), doctor.Check("bug", lambda: 1 / 0, 60), doctor.Check("last", str, 60)]
    monkeypatch.setattr(doctor, "checks", lambda _: odd)
    passed, marks, _ = await examine()
    released.set()
    assert (passed, marks) == (False, ["failed disk", "failed bug", "ok last"])


async def test_each_named_agent_is_checked_with_its_own_model_and_skills(process, examine):
    (process.folder / "config.toml").write_text('[agents.work]\nmodel = "openai:big"\n[agents.kids]\ntools = []')
    (process.folder / "agents/kids/skills/tea").mkdir(parents=True)
    (process.folder / "agents/kids/skills/tea/SKILL.md").write_text("No head")
    passed, marks, said = await examine()
    assert (passed, not_ok(marks), "work has openai:big" in said) == (True, ["warning agent"], True)
    assert [ask.model for ask in process.model.asks] == ["main", "big"]


async def test_speech_is_tried(process, examine):
    speaker = Speaker(process)
    speech = {"TURNKEEPER_SPEECH": "openai:tts", "TURNKEEPER_TRANSCRIBER": "openai:whisper-1"}
    _, marks, said = await examine(**speech)
    assert ("ok speech" in marks, "speaks as alloy" in said, speaker.inputs) == (True, True, ["Hello."])
    check = next(check for check in doctor.checks(load()) if check.name == "speech")
    speaker.formats = ["wav"]
    assert "not Opus" in (await asyncio.to_thread(doctor._outcome, check)).text
    speaker.fault = lambda: error(404, "No such model")
    mark, text = await asyncio.to_thread(doctor._outcome, check)
    assert (mark, "check TURNKEEPER_SPEECH" in text) == ("failed", True)


async def test_each_further_account_gets_a_line_that_names_its_own_settings(process, examine):
    await process.prepare()
    tables = {"shop": f'bot_token = "2:Wrong"\napi_url = "{process.env["TELEGRAM_API_URL"]}"', "later": ""}
    config = (f'[telegram_accounts.{name}]\nagent = "builtin"\n{keys}\n' for name, keys in tables.items())
    (process.folder / "config.toml").write_text("".join(config))
    passed, marks, said = await examine()
    assert (passed, not_ok(marks)) == (False, ["failed telegram-shop", "warning telegram-later"])
    assert "[telegram_accounts.shop]: Telegram rejected the token" in said
    assert "Set TELEGRAM_ACCOUNTS__LATER__BOT_TOKEN in .env" in said
    assert "Each bot that needs an admin has one" in said  # the first account's will do
