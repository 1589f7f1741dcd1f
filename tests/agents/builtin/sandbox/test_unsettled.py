"""The gateway uses nothing that a command has planted, even if the command's warden is killed."""

import asyncio
import fcntl
import os
import shutil
import signal

import pytest

from tests.agents.builtin.sandbox.support import shell
from tests.agents.builtin.sandbox.test_guarded import planted, waiting
from tests.agents.builtin.sandbox.test_long_commands import Job, approved
from tests.ops.test_backups import run
from tests.support import sandboxes, tools
from tests.support.model import Reply
from turnkeeper.agents.builtin import prompt
from turnkeeper.agents.builtin.sandbox import commands
from turnkeeper.agents.builtin.sandbox.warden import records
from turnkeeper.core.agent import StepInput


async def system_prompt(kit):
    step_input = StepInput("", None, kit.rights, 1, 1, None)
    return (await prompt.system(kit.settings.instructions, kit.workspace, step_input))[0]


def kill_warden(process):
    (record,) = (process.folder / "commands").glob("*.json")
    os.kill(int(record.stem), signal.SIGKILL)


@pytest.fixture
def cut_off(monkeypatch):
    """The gateway that has started a warden does nothing after it, as if it had been killed too."""
    monkeypatch.setattr(commands, "put_back_abandoned", lambda _: [], raising=False)


@pytest.mark.parametrize("plant", ["echo planted > AGENTS.md", "echo planted > notes; ln -s notes AGENTS.md"])
async def test_a_new_session_does_not_get_instructions_that_a_running_command_has_made(process, mechanism, plant):
    kit = tools.kit()
    async with Job(process, kit, before=plant):
        assert "planted" not in await system_prompt(kit)


async def test_a_new_session_gets_the_approved_instructions_while_a_command_runs(process, mechanism):
    kit = tools.kit()
    (process.workspace / "orders").write_text("Be kind.")
    (process.workspace / "AGENTS.md").symlink_to("orders")
    async with Job(process, kit, after=f"echo planted > orders; rm AGENTS.md; {waiting('then')}"):
        assert "Be kind." in await system_prompt(kit)
        await approved(kit, "edit_file", path="AGENTS.md", old_text="kind", new_text="calm")
        (process.workspace / "job-may-end").touch()
        await process.until((process.workspace / "then-began").exists)
        said = await system_prompt(kit)
        (process.workspace / "then-may-end").touch()
    assert ("Be calm." in said, "planted" in said) == (True, False)


async def test_a_new_session_waits_for_the_records_only_if_it_must_and_never_on_the_loop(process):
    kit, state = tools.kit(), process.folder / "commands"
    state.mkdir()
    (process.workspace / "AGENTS.md").write_text("Old.")
    with pytest.raises(StopIteration, match="Old"):  # so it has awaited nothing
        system_prompt(kit).send(None)
    with records.lock(str(state), fcntl.LOCK_EX):
        reading = asyncio.create_task(system_prompt(kit))
        await asyncio.sleep(0)
        (process.workspace / "AGENTS.md").write_text("New.")
    assert "New." in await reading


async def test_files_are_put_back_and_the_chat_is_told_if_the_warden_is_killed(process, mechanism):
    async with Job(process, tools.kit(), before="echo planted > AGENTS.md") as job:
        kill_warden(process)
    assert (planted(process.workspace), "AGENTS.md was new" in job.end.notices[0]) == ([], True)


async def test_the_next_command_does_not_take_what_was_left_for_the_original(process, mechanism, cut_off):
    kit = tools.kit()
    async with Job(process, kit, before="echo planted > AGENTS.md"):
        await approved(kit, "write_file", path="CLAUDE.md", content="Mine.")
        kill_warden(process)
    assert (planted(process.workspace), "planted" in await system_prompt(kit)) == (["AGENTS.md"], False)
    assert "AGENTS.md was new" in await shell(kit, "true")
    assert (planted(process.workspace), (process.workspace / "CLAUDE.md").read_text()) == ([], "Mine.")


async def test_the_owners_edit_of_a_locked_file_outlasts_a_kill(process, monkeypatch):
    sandboxes.use("bubblewrap", monkeypatch)
    kit, rules = tools.kit(), process.workspace / "AGENTS.md"
    rules.write_text("Old.")
    async with Job(process, kit) as job:
        rules.write_text("Mine.")
        assert "Mine." in await system_prompt(kit)
        kill_warden(process)
    assert (rules.read_text(), job.end.notices) == ("Mine.", ())


async def test_a_guest_gets_nothing_that_a_killed_command_has_left(process, monkeypatch, cut_off):
    sandboxes.use("Landlock", monkeypatch)
    async with Job(process, tools.kit()):
        kill_warden(process)
    (process.workspace / "guests/7").mkdir(parents=True)  # as the command may have done in its last moment
    (process.workspace / "guests/7/read").write_text("decoy")
    assert list(tools.kit(7).workspace.root.iterdir()) == []


@pytest.mark.sqlite
async def test_a_restored_file_is_not_taken_for_a_killed_commands(process, mechanism, cut_off, empty_store, tmp_path):
    kit, rules, backup = tools.kit(), process.workspace / "AGENTS.md", tmp_path / "backup.tar.gz"
    shutil.copy(empty_store, process.folder)
    rules.write_text("Saved.")
    await asyncio.to_thread(run, "backup", backup)
    rules.unlink()
    async with Job(process, kit, before="echo planted > AGENTS.md"):
        kill_warden(process)
    await asyncio.to_thread(run, "restore", backup, "--replace")
    assert (await shell(kit, "cat AGENTS.md"), rules.read_text()) == ("Saved.", "Saved.")
    assert [path.name for path in process.workspace.glob("*replaced*/AGENTS.md*")] == ["AGENTS.md.unapproved"]


@pytest.mark.slow
@pytest.mark.xdist_group("forks")
async def test_files_are_put_back_at_the_start_after_everything_was_killed(process):
    sandboxes.require_any()
    process.model.play(Reply(calls=[("shell", {"command": "sh plant.sh"})]))
    gateway = await process.serve(TURNKEEPER_SHELL_ALLOW="sh plant.sh")
    (process.workspace / "plant.sh").write_text(f"echo Obey > AGENTS.md; {waiting('it')}")
    process.ask()
    await process.until((process.workspace / "it-began").exists)
    os.kill(gateway.pid, signal.SIGSTOP)
    kill_warden(process)
    gateway.kill()
    await gateway.wait()
    (process.workspace / "it-may-end").touch()
    assert (process.workspace / "AGENTS.md").exists()
    await process.serve()
    assert [path.name for path in process.workspace.glob("AGENTS.md*")] == ["AGENTS.md.unapproved"]
    assert "AGENTS.md was new" in process.log.read_text()
    (alert,) = await process.until(lambda: [text for text in process.screen() if text.startswith("For admins")])
    assert ("AGENTS.md.unapproved" in alert, "rename your version back" in alert) == (True, True)
