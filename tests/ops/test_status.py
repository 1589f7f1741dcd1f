"""`turnkeeper --version`, `status` and `logs`."""

import json
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from tests.agents.acp.test_approvals import asked
from tests.ops.test_backups import run
from tests.support.model import Reply, error, write
from tests.support.telegram import STRANGER
from tests.support.world import KEY
from turnkeeper.config import home
from turnkeeper.ops import log_reading
from turnkeeper.ops.service import commands


@pytest.fixture(autouse=True)
def no_service(monkeypatch):
    """Whoever runs the tests may have one."""
    monkeypatch.setattr(commands, "standing", lambda: None)


def test_the_version():
    assert run("--version") == f"turnkeeper {version('turnkeeper')}\n"


def test_status_makes_no_store(folder):
    assert "is not running" in run("status", code=1)
    assert not (folder / home.STORE).exists()


@pytest.mark.both_databases
async def test_status_counts_what_waits(world):
    await world.start()
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    world.ask()
    await asked(world)
    world.say("/queue Later")
    await world.command("Hello", STRANGER)
    with home.lock("serve", ""):
        said = "1 turn open, 1 message waiting, 1 request waiting for approval, 1 stranger asking to be let in"
        assert f"Work: {said}\n" in run("status")
        assert json.loads(run("status", "--json"))["work"]["approvals"] == 1


async def test_status_migrates_nothing_under_an_older_gateway(world):
    await world.start()
    world.rows("UPDATE alembic_version SET version_num = '0006'")
    assert "from an earlier release" in run("status", code=1)
    assert world.rows("SELECT version_num FROM alembic_version") == [("0006",)]


@pytest.mark.slow
async def test_logs_has_what_serve_wrote_and_why_it_could_not_start(process):
    code, printed = await process.run("serve", TURNKEEPER_PORT="nine")
    assert (code, len(printed.splitlines())) == (1, 1)
    assert "The gateway cannot run: " + printed.removeprefix("turnkeeper: ") in run("logs")
    await process.serve()
    assert f"is running at {process.url}." in run("status")
    process.model.play(error(401, f"Wrong key {KEY}"))
    process.ask()
    await process.until(process.screen)
    (line,) = [line for line in run("logs").splitlines() if "Wrong key" in line]
    assert (KEY in line, process.log.read_text().count(line)) == (False, 1)
    assert (process.folder / home.LOG).stat().st_mode & 0o077 == 0


def test_following_gives_each_whole_line_once_across_a_new_file(folder, monkeypatch):
    log = folder / home.LOG
    assert "Nothing has been logged" in run("logs")
    (folder / "serve.log.1").write_text("one\ntwo\n")
    log.write_text("three\nfo")

    def append(text):
        with log.open("a") as file:
            file.write(text)

    def steps():
        yield append("ur\n")
        append("five\n")
        log.replace(folder / "serve.log.1")
        yield append("six \x1b[2J\n")
        raise KeyboardInterrupt

    step = steps()
    monkeypatch.setattr(log_reading, "time", SimpleNamespace(sleep=lambda _: next(step)))
    printed = run("logs", "-n", "2", "--follow")
    assert ([line.split()[0] for line in printed.splitlines()], "\x1b" in printed) == (
        ["two", "three", "four", "five", "six"],
        False,
    )


@pytest.mark.sqlite
async def test_why_tells_of_the_latest_message_even_after_a_stranger_has_knocked(world):
    await world.start()
    world.ask()
    await world.settle()
    world.say("Hello", STRANGER)
    await world.settle()
    assert len(world.rows("SELECT id FROM conversations")) == 2
    assert run("why") == run("why", "1", "1")
