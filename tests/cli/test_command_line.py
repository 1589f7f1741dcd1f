"""The installed command, in real processes."""

import asyncio
import os
import pty
import re
import signal
import socket

import pytest
from typer.testing import CliRunner

from tests.support.model import Reply, error, write
from tests.support.telegram import STRANGER, TOKEN
from tests.support.world import KEY
from turnkeeper.app.settings import load
from turnkeeper.cli.main import app
from turnkeeper.config import address
from turnkeeper.config.home import STORE
from turnkeeper.core.errors import SetupError

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("forks")]  # one worker, so one fork server


def assert_one_line(result, cause):
    status, output = result
    assert status == 1
    assert re.fullmatch(f"(Open http.*\n)?turnkeeper: .*{cause}.*\n", output), output


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
async def test_a_turn_goes_on_after_a_signal(process, number):
    process.model.play(Reply(calls=[write("a")]), Reply("Never", wait=1000))
    process.forked = number == signal.SIGKILL  # only a start from nothing has the interpreter's own shutdown
    child = await process.serve()
    process.ask()
    await process.asks(2)
    child.send_signal(number)
    assert await child.wait() == (0 if number == signal.SIGTERM else -number)
    (process.workspace / "a").unlink()
    process.forked = not process.forked  # and only it lists its imports
    await process.serve(PYTHONPROFILEIMPORTTIME="1")
    await process.until(process.screen)
    assert process.screen() == ["A1"]
    assert not (process.workspace / "a").exists()
    assert process.forked or re.search(r"\| +sqlalchemy$", process.log.read_text(), re.M)
    assert not re.search(r"Traceback|\| +(alembic|anthropic|prompt_toolkit|nh3)$", process.log.read_text(), re.M)


@pytest.mark.slow
async def test_a_first_run_with_pairing_beside_serve(process):
    process.model.play(error(500, f"Bad {KEY} and {TOKEN}"))
    await process.serve(TELEGRAM_ALLOWED_USERS="", TURNKEEPER_LOG_LEVEL="debug")
    process.say(re.search(r"one-time code: (\w+)", process.log.read_text())[1])
    process.say("Hello", STRANGER)
    await process.until(lambda: process.screen(STRANGER))
    code = process.screen(STRANGER)[0].split()[-1]
    assert re.match(f"{code} +telegram:4242.*\nadmin +telegram:1001", (await process.run("pair", "list"))[1])
    assert_one_line(await process.run("pair", "approve", "WRONG"), "No request has the code")
    assert (await process.run("pair", "approve", code))[0] == 0
    await process.until(lambda: len(process.screen(STRANGER)) == 2)
    process.ask(user=STRANGER)
    await process.until(lambda: process.answers(STRANGER))
    assert await process.run("pair", "revoke", str(STRANGER)) == (0, "User4242 is shut out.\n")
    assert "Bad [secret] and [secret]" in process.log.read_text()

    assert_one_line(await process.run("serve"), "Another `turnkeeper serve`")
    other = str(process.folder.with_name("other"))
    assert_one_line(await process.run("serve", TURNKEEPER_HOME=other), r"Port \d+ is in use.*TURNKEEPER_PORT")
    assert await process.run("chat", stdin="\ufeffQ7\r\n\n") == (0, "A7\n")
    assert await process.run("chat", stdin="Q8") == (0, "A8\n")
    assert process.model.asks[-1].questions == ["Q7", "Q8"]


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"TURNKEEPER_HOST": "192.0.2.1"}, "Check TURNKEEPER_HOST"),
        ({"TURNKEEPER_BUSY_MODE": "fast"}, "TURNKEEPER_BUSY_MODE is wrong"),
        ({"TURNKEEPER_WORKSPACE": "~no-such-user"}, "Set TURNKEEPER_WORKSPACE"),
        ({"TURNKEEPER_HOME": os.devnull}, "Set TURNKEEPER_HOME"),
    ],
)
async def test_bad_settings_give_one_line(process, env, cause):
    assert_one_line(await process.run("serve", **env), cause)


def test_the_terminal_needs_a_model():
    result = CliRunner().invoke(app, ["chat"])
    assert_one_line((result.exit_code, result.output), "No model is set.*turnkeeper setup")


@pytest.mark.parametrize("kept", [0, 4096])
async def test_a_damaged_store_gives_one_line(process, empty_store, kept):
    data = empty_store.read_bytes()
    (process.folder / STORE).write_bytes(data[:kept] + b"x" * (len(data) - kept))
    assert_one_line(await process.run("serve"), "Cannot use the store")


async def test_one_can_type_in_the_terminal_while_the_agent_works(process):
    process.model.play(Reply("Never", wait=1000), lambda ask: Reply(f"{ask.answer} List<int> \x1b]0;title\x07"))
    ours, theirs = pty.openpty()
    shown = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: shown.extend(os.read(ours, 65536)))
    env = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    child = await process.spawn("chat", env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    await process.until(lambda: b"Ctrl-D" in shown)
    os.write(ours, b"Q1\r")
    await process.asks(1)
    os.write(ours, b"Q2\r")
    await process.until(lambda: b"A1 A2 List<int>" in shown and b"joined" in shown)
    assert b"\x1b]0;title" not in shown
    assert_one_line(await process.run("chat"), "open in another terminal")
    os.write(ours, b"\x04")
    assert await child.wait() == 0
    asyncio.get_running_loop().remove_reader(ours)
    os.close(ours)
    os.close(theirs)


def test_the_default_port_gives_way_to_a_free_one(monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        unset = load()
        vars(unset)["turnkeeper_port"] = taken  # as if that were the default
        with address.bind(unset) as ours:
            assert ours.getsockname()[1] != taken
        assert f"Port {taken} is in use" in caplog.text
        monkeypatch.setenv("TURNKEEPER_PORT", str(taken))
        with pytest.raises(SetupError, match="is in use"):
            address.bind(load())
