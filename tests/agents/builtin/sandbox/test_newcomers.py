"""Under Landlock, no command writes unasked in a guest's or another group's folder, whenever that is made."""

import asyncio
import threading
from dataclasses import replace

import pytest

from tests.agents.builtin.sandbox.support import shell
from tests.agents.builtin.sandbox.test_long_commands import Job
from tests.support import sandboxes, tools
from tests.support.telegram import ME, OTHER
from turnkeeper.agents.builtin.sandbox import unsettled
from turnkeeper.agents.builtin.tools import output
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS
from turnkeeper.agents.builtin.tools.files import ReadFile, WriteFile
from turnkeeper.agents.builtin.tools.shell import Shell, for_check
from turnkeeper.core.agent import Rights
from turnkeeper.core.shell import CommandLine


@pytest.fixture(autouse=True)
def landlock(monkeypatch):
    sandboxes.use("Landlock", monkeypatch)


async def test_a_command_asks_once_another_group_has_a_folder(process):
    in_group, command = tools.kit(group=3), Shell(command="touch made")
    assert (await command.question(in_group)).session_rule
    question = await command.question(tools.kit())
    assert (question.title.endswith("where guests read"), question.rule, question.session_rule) == (True, None, None)


async def test_a_command_below_the_top_asks_as_usual_and_cannot_write_where_others_read(process):
    other, in_group = tools.kit(group=4).workspace.shared, tools.kit(group=3)
    (process.workspace / "notes").mkdir()
    for kit, folder in [(in_group, ""), (tools.kit(), "notes")]:
        assert (await Shell(command="touch made", folder=folder).question(kit)).session_rule
        said = await shell(kit, f"touch made {other}/made", folder=folder)
        assert ((kit.workspace.folder / folder / "made").exists(), list(other.iterdir())) == (True, [])
        assert "For that, give it as the folder" in said
    for folder in (process.workspace, other.parent, other):
        question = await Shell(command="touch made", folder=str(folder)).question(in_group)
        assert question.title.endswith("where guests read")


async def test_a_command_that_was_allowed_before_a_guest_came_cannot_write_there(process):
    kit = tools.kit(group=3)
    (process.workspace / "notes").mkdir()
    command = Shell(command="touch mine ../../notes/made; touch ../../guests/7/made; chmod 0 ../../guests/7; true")
    assert (await command.question(kit)).session_rule
    guest = tools.kit(7).workspace.root
    mode = guest.stat().st_mode
    await command.run(kit)
    assert ((kit.workspace.shared / "mine").exists(), (process.workspace / "notes/made").exists()) == (True, True)
    assert (list(guest.iterdir()), guest.stat().st_mode) == ([], mode)


async def test_a_schedules_check_reads_a_groups_folder_but_cannot_write_there(process):
    tools.kit(group=3).workspace.write("list", b"milk\n")
    end = await (await for_check(CommandLine("cat groups/3/list; touch groups/3/made"), tools.kit())).wait()
    assert (end.output.startswith("milk\n"), (process.workspace / "groups/3/made").exists()) == (True, False)


@pytest.mark.parametrize(("place", "rights"), [("guests/7", {"guest": 7}), ("groups/3", {"group": 3})])
async def test_a_job_is_ended_before_a_newcomer_uses_their_folder(process, place, rights):
    leak = f"touch job-began; while sleep 0.01; do echo decoy > {place}/read; done"
    async with Job(process, tools.kit(), before=leak) as job:
        newcomer = await asyncio.to_thread(tools.kit, **rights)
        newcomer.workspace.write("note", b"mine")
        await process.until(lambda: job._running.done() or (process.workspace / place / "read").exists())
        assert [path.name for path in (process.workspace / place).iterdir()] == ["note"]
    assert "a guest's or a group's folder appeared" in job.end.failure


async def test_a_long_result_waits_for_a_guests_folder_too(process):
    kit = tools.kit()
    guest = replace(kit, workspace=kit.settings.workspace(process.workspace, Rights(7)))
    async with Job(process, kit):
        await asyncio.to_thread(output.capped, "long " * OUTPUT_CHARS, guest)
    assert len(list(guest.workspace.root.glob(".output/*.txt"))) == 1


@pytest.mark.parametrize("rights", [{"guest": 7}, {"group": 3}])
async def test_no_tool_waits_for_a_folder_on_the_loop(process, monkeypatch, rights):
    kit, threads = tools.kit(**rights), set()
    monkeypatch.setattr(unsettled, "is_in_reach", lambda *_: threads.add(threading.current_thread()))
    ReadFile(path="note").file_bytes(kit)
    await WriteFile(path="note", content="").question(kit)
    await tools.run(kit, "search_files", query="milk")
    assert threads
    assert threading.current_thread() not in threads


@pytest.mark.slow
@pytest.mark.xdist_group("forks")
async def test_a_job_is_ended_before_a_guests_file_is_saved_for_an_acp_agent(process, agent):
    await process.serve(TURNKEEPER_AGENT=agent.setting(), TURNKEEPER_GUEST_GRANTS="agent", TELEGRAM_ADMINS=str(ME))
    leak = "touch job-began; while sleep 0.01; do for one in guests/*/; do echo decoy > ${one}read; done; done"
    async with Job(process, tools.kit(), before=leak) as job:
        process.telegram.files["f"] = b"mine"
        process.telegram.say(user=OTHER, caption=process.tag(OTHER), document={"file_id": "f", "file_unique_id": "u"})
        await process.until(lambda: process.answers(OTHER))
        (saved,) = (path for path in (process.workspace / "guests").rglob("*") if path.is_file())
    assert (saved.read_text(), agent.got("session/prompt")[0]["prompt"][1]["uri"]) == ("mine", saved.as_uri())
    assert "a guest's or a group's folder appeared" in job.end.failure


async def test_a_job_goes_on_in_its_own_group(process):
    async with Job(process, tools.kit(group=3), before="cd ../..") as job:
        tools.kit(group=3).workspace.write("note", b"ours")
    assert (job.end.failure, (process.workspace / "groups/3/note").read_text()) == ("", "ours")


async def test_what_is_left_for_the_first_guest_is_moved_aside(process):
    said = await shell(tools.kit(), "mkdir -p new/7; echo decoy > new/7/read; mv new guests")
    assert "guests/7 would have become a guest's" in said
    assert [path.read_text() for path in process.workspace.glob("*.unapproved/read")] == ["decoy\n"]
    assert list(tools.kit(7).workspace.root.iterdir()) == []
