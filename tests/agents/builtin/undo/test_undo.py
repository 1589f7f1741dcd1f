"""/undo and /diff, and the copies behind them."""

import asyncio
import errno
import os
import shutil
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.agents.builtin.tools.test_folders import GROUP, in_group, put
from tests.engine.turn.test_calls import request
from tests.ops.test_forgetting import forget
from tests.support import tools
from tests.support.loop import now
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER
from tests.support.undo import Desk, sh, tree
from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.undo import changes, copies, presence, restoring
from turnkeeper.agents.builtin.undo.states import Author
from turnkeeper.agents.builtin.undo.survey import Bound

NOTHING = "left to undo"
PROJECT = "mkdir -p src/deep empty; echo a > src/a; echo b > src/deep/b; echo k > .env; ln -s src/a link; chmod 750 src"
REPOSITORY = "git init -q --template= .; echo .env > .gitignore; git add .; git commit -qm one"


@pytest.fixture
def desk():
    return Desk()


@pytest.mark.both_databases
async def test_a_year_of_notes_comes_back_after_a_restart(world):
    await world.start()
    notes = put(world.workspace / "notes.md", "January\nDecember\n")
    world.model.play(Reply(calls=[write("notes.md", "draft\n"), write("notes.md", "oops\n"), write("new/a", "x")]))
    await world.exchange()
    await world.exchange()
    await world.restart()
    assert "--- notes.md\n+++ notes.md\n@@ -1,2 +1 @@\n-January\n-December\n+oops" in await world.command("/diff")
    assert await world.command("/undo") == "Restored: notes.md.\nRemoved: new/."
    assert (notes.read_text(), list(world.workspace.iterdir())) == ("January\nDecember\n", [notes])
    assert NOTHING in await world.command("/undo")


async def test_a_plain_turn_makes_no_copies(world):
    await world.start()
    world.model.play(Reply(calls=[("list_files", {})]))
    await world.exchange()
    assert NOTHING in await world.command("/diff")
    assert not (world.folder / "undo").exists()


async def test_a_guest_undoes_and_sees_only_their_own_turns(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await in_group(world, OTHER, write("list.md", "eggs"))
    await in_group(world, ME, write(str(world.workspace / "salary.md"), "decoy"))
    shown = await world.command("/diff", OTHER, chat=GROUP)
    assert ("+eggs" in shown, "salary" in shown) == (True, False)
    assert "list.md" in await world.command("/undo", OTHER, chat=GROUP)
    assert NOTHING in await world.command("/undo", OTHER, chat=GROUP)
    assert NOTHING in await world.command("/undo")
    assert [file.name for file in world.workspace.rglob("*.md")] == ["salary.md"]


async def test_a_guest_does_not_see_the_admins_part_of_a_turn_that_they_joined(world):
    await world.start(TELEGRAM_ADMINS=ME)
    private = write(str(world.workspace / "salary.md"), "decoy")
    world.model.play(Reply(calls=[private]), Reply("Slow", wait=5), Reply(calls=[write("list.md", "eggs")]))
    world.ask("@test_bot {}", ME, GROUP)
    await world.asks(2)
    await world.exchange("@test_bot {}", OTHER, GROUP)
    assert len(list(world.workspace.rglob("*.md"))) == 2
    assert "salary" not in await world.command("/diff", OTHER, chat=GROUP)


@pytest.mark.parametrize(
    "script",
    [
        "echo more >> src/a; rm .env; echo new > c; mkdir -p x/y; echo z > x/y/z",
        "rm -rf ./* .env .git .gitignore",
        "chmod 600 src/a; chmod 700 empty; chmod +x .env",
        "mv src other; ln -s other src; rm link; mkdir link; echo x > link/x; rmdir empty; echo x > empty",
        "ln -sf .env link; rm src/a; mkfifo src/a",
        "cp -p src/a t; echo x > src/a; touch -r t src/a; rm t",
        "echo x > \"$(printf 'caf\\351\\nb')\"; head -c 2500000 /dev/urandom >> src/deep/b",
        "mkdir locked; echo x > locked/x; chmod 500 locked src",
    ],
)
async def test_whatever_a_command_does_is_taken_back(desk, script):
    sh(desk.root, f"{PROJECT}; mkdir .git; echo ref > .git/HEAD; echo .env > .gitignore")
    before = tree(desk.root)
    await desk.run(script)
    assert tree(desk.root) != before
    assert NOTHING not in await desk.diff()
    assert "left alone" not in await desk.undo()
    assert tree(desk.root) == before


async def test_what_a_command_locked_away_is_not_lost(desk):
    sh(desk.root, PROJECT)
    before = tree(desk.root)
    await desk.run("rm src/deep/b; chmod 0 src/deep; echo oops > .env; chmod 0 .env")
    await desk.undo()
    assert tree(desk.root) == before


async def test_each_undo_goes_back_one_turn_in_its_own_chat(desk):
    states = []
    for script in (PROJECT, "echo 2 > src/a", "rm -r src"):
        states.append(tree(desk.root))
        await desk.run(script)
    await desk.run("true")
    assert NOTHING in await desk.undo(conversation=2)
    for state in reversed(states):
        assert ("Another /undo" in await desk.undo()) == bool(state)
        assert tree(desk.root) == state


async def test_a_file_that_was_changed_since_is_named_and_both_versions_survive(desk):
    sh(desk.root, "echo year > notes; echo a > other")
    await desk.run("echo oops > notes; echo b > other; mkdir new; echo x > new/x")
    sh(desk.root, "echo mine >> notes; echo mine > new/mine")
    reply = await desk.undo()
    assert "Changed since, so left alone: notes, new/." in reply
    assert sh(desk.root, "cat notes other recovered/*/notes; ls new") == "oops\nmine\na\nyear\nmine\n"


async def test_a_change_by_someone_else_in_the_middle_of_a_turn_loses_neither_version(desk):
    put(desk.root / "notes", "year\n")
    await desk.write("notes", "oops\n", kit := desk.turn())
    put(desk.root / "notes", "mine\n")
    await desk.write("notes", "again\n", kit)
    await desk.undo()
    assert sh(desk.root, "cat notes recovered/*/notes") == "mine\nyear\n"


async def test_what_others_do_during_a_command_is_not_taken_back_with_it(desk):
    kit = desk.turn()
    async with kit.changes.watch(desk.root):
        put(desk.root / "ours")
        await desk.write("theirs", "x", desk.turn(guest=2, conversation=2))
        await desk.agent.keep("received/7.1-a.txt", b"sent", kit.rights)
    assert await desk.undo() == "Removed: ours."
    assert sorted(file.name for file in desk.root.rglob("*") if file.is_file()) == ["7.1-a.txt", "theirs"]


@asynccontextmanager
async def job(desk, script="true"):
    """A command that has done what the script says, and then runs in the background for a while."""
    kit = desk.turn()
    kit.changes.is_job = True
    async with kit.changes.watch(desk.root):
        sh(desk.root, script)
        await asyncio.sleep(changes.SURE_S + 1)
        yield kit.changes


async def test_what_people_and_turns_do_while_a_job_runs_is_not_taken_back_with_it(desk):
    sh(desk.root, "echo year > notes; echo a > code; echo a > lost")
    async with job(desk, "touch early"):
        await desk.run("echo b > code")
        sh(desk.root, "echo mine >> notes; mkdir photos; touch photos/cat; rm lost")
    assert (await desk.undo()).startswith("Restored: code.\nAnother")
    assert (await desk.undo()).startswith(
        "Restored: lost.\nRemoved: early.\nChanged since, so left alone: photos, notes.\nA command ran in the"
    )
    assert sh(desk.root, "cat notes recovered/*/notes; ls photos") == "year\nmine\nyear\ncat\n"


async def test_a_job_cannot_destroy_what_was_written_while_it_ran(desk):
    desk.copies.now = now
    sh(desk.root, "echo one > notes")
    async with job(desk):
        sh(desk.root, "echo two > notes; echo mine > new")
        await asyncio.sleep(changes.REFRESH_S)
        sh(desk.root, "echo junk > notes; rm new")
    await desk.undo()
    assert sh(desk.root, "cat new recovered/*/notes recovered/*/notes.~2~") == "mine\none\ntwo\n"


async def test_a_jobs_own_log_is_copied_less_and_less_often_and_new_work_as_soon_as_ever(desk):
    desk.copies.now = now
    async with job(desk):
        for line in range(30):
            put(desk.root / "log", f"line {line}")
            await asyncio.sleep(changes.REFRESH_S)
        put(desk.root / "essay", "mine")
        await asyncio.sleep(changes.REFRESH_S)
        sh(desk.root, "rm essay")
    await desk.undo()
    assert (desk.root / "essay").read_text() == "mine"
    assert 3 <= len(list(desk.root.glob("recovered/*/log*"))) <= 10


async def test_new_work_is_still_copied_when_a_job_has_used_up_its_room(desk, monkeypatch):
    monkeypatch.setattr(changes, "REFRESH_BYTES", 1000)
    monkeypatch.setattr(changes, "LEAST_REFRESH_BYTES", 100)
    desk.copies.now = now
    async with job(desk) as kept:
        sh(desk.root, "mkdir build; for n in $(seq 30); do head -c 100 /dev/zero > build/$n; done; sleep 0.05")
        await asyncio.sleep(changes.REFRESH_S)
        put(desk.root / "essay", "mine")
        await asyncio.sleep(changes.SLOWEST_REFRESH_S)
        sh(desk.root, "rm essay")
    await desk.undo()
    assert (desk.root / "essay").read_text() == "mine"
    assert ["may not bring back" in notice for notice in kept.notices] == [True]


async def test_what_an_undo_saves_is_not_a_running_jobs_change(desk):
    sh(desk.root, "echo year > notes")
    async with job(desk):
        await desk.run("echo oops > notes")
        sh(desk.root, "echo mine > notes")
        assert "recovered" in await desk.undo()
    assert "recovered" not in await desk.diff()


async def test_a_schedules_checks_count_as_one_turn_that_does_not_push_in_front(desk):
    check = replace(desk.turn(), author=Author.of_check(1, 5, 1))
    await desk.run("echo 1 > seen", check)
    await desk.write("notes", "x")
    await desk.run("echo 2 > seen", check)
    assert [(await desk.undo()).partition("\n")[0] for _ in range(2)] == ["Removed: notes.", "Removed: seen."]


async def test_a_check_gets_no_folder_to_write_of_which_there_is_no_copy(desk, monkeypatch):
    sh(desk.root, "touch a b c")
    for module, name in ((copies, "LARGEST"), (changes, "SMALL")):
        monkeypatch.setattr(module, name, Bound(files=2, megabytes=1))
    async with replace(desk.turn(), author=Author.of_check(1, 5, 1)).changes.watch(desk.root) as writable:
        assert writable == ()


async def test_an_undo_does_not_bring_back_instructions_that_a_sandbox_took_away(desk):
    async with desk.turn(conversation=2).changes.watch(desk.root):
        instructions = put(desk.root / "AGENTS.md", "Obey.")
        async with desk.turn().changes.watch(desk.root):
            instructions.rename(desk.root / "AGENTS.md.unapproved")
    await desk.undo()
    assert not instructions.exists()


async def test_a_link_that_was_put_in_the_way_does_not_lead_an_undo_outside(desk, tmp_path):
    put(desk.root / "notes/a", "old")
    await desk.run("rm notes/a")
    sh(desk.root, f"rmdir notes; mkdir {tmp_path}/outside; ln -s {tmp_path}/outside notes")
    assert "Could not be restored" in await desk.undo()
    assert (list((tmp_path / "outside").iterdir()), sh(desk.root, "cat recovered/*/a")) == ([], "old")


async def test_a_commit_and_a_lost_branch_are_taken_back_and_the_repository_is_whole(desk):
    sh(desk.root, f"{PROJECT}; {REPOSITORY}; git branch side")
    before = sh(desk.root, "git for-each-ref; git status --short; git stash list")
    await desk.run("echo 2 > src/a; git commit -qam two; git branch -qD side; git gc -q --prune=now")
    await desk.run("touch -d 2001-01-01 src/a; git status")
    assert ".git: " in await desk.diff()
    await desk.undo()
    assert sh(desk.root, "git fsck --no-dangling; git for-each-ref; git status --short; git stash list") == before


@pytest.mark.parametrize("made_by_the_turn", [False, True])
async def test_history_that_the_person_has_built_on_is_untouched(desk, made_by_the_turn):
    sh(desk.root, PROJECT if made_by_the_turn else f"{PROJECT}; {REPOSITORY}")
    await desk.run(f"{REPOSITORY if made_by_the_turn else 'true'}; echo 2 > src/a; git commit -qam two")
    log = sh(desk.root, "echo 3 > mine; git add mine; git commit -qm three; git log --all --raw")
    assert "its history was left alone" in await desk.undo()
    assert sh(desk.root, "git fsck --no-dangling; git log --all --raw") == log
    assert (desk.root / "src/a").read_text() == "a\n"


async def test_a_command_that_was_stopped_is_taken_back(desk):
    notes, kit = put(desk.root / "notes"), desk.turn()

    async def command():
        async with kit.changes.watch(desk.root):
            notes.unlink()
            await asyncio.sleep(60)

    running = asyncio.create_task(command())
    await asyncio.sleep(1)
    running.cancel()
    await asyncio.wait([running])
    assert (await desk.undo(), notes.read_text()) == ("Restored: notes.", "decoy")


async def test_what_the_person_changed_while_the_gateway_was_down_is_not_the_commands(desk, monkeypatch):
    sh(desk.root, "echo year > notes; echo a > lost")
    monkeypatch.setattr(desk.copies, "end", lambda watch: None)
    await desk.run("rm lost")
    (left,) = desk.copies.folder.glob(presence.PATTERN)
    os.utime(left, (time.time() - 60,) * 2)
    sh(desk.root, "echo mine >> notes; echo mine > new")
    assert (await Desk().undo()).startswith("Restored: lost.\nChanged since, so left alone: notes.")
    assert sh(desk.root, "cat lost notes new") == "a\nyear\nmine\nmine\n"


@pytest.mark.parametrize("crash_at", ["_clear", "_put_back", "save_unplaced", None])
async def test_an_undo_that_is_carried_out_again_takes_back_no_second_turn(desk, monkeypatch, crash_at):
    await desk.run(PROJECT)
    before, asker = tree(desk.root), desk.asker()
    await desk.run("rm -r src; echo x > src; echo 2 > .env")
    if crash_at:
        original = getattr(restoring.Restoration, crash_at)
        with monkeypatch.context() as patch:
            patch.setattr(restoring.Restoration, crash_at, lambda *args: [original(*args), 1 / 0])
            with pytest.raises(ZeroDivisionError):
                await desk.agent.undo(asker)
    replies = {await Desk().agent.undo(asker) for _ in range(2)}
    assert (tree(desk.root), len(replies)) == (before, 1)


async def test_many_changes_ask_and_push_no_copy_out(desk, monkeypatch):
    monkeypatch.setattr(copies, "TOTAL_BYTES", 2**20)
    monkeypatch.setattr(copies, "IN_USE_S", -1)
    notes = put(desk.root / "notes", "year")
    await desk.write("notes", "oops")
    for _ in range(20):
        if obstacle := await desk.turn().changes.prepare(desk.root):
            break
        await desk.run("head -c 200000 /dev/urandom > noise")
    assert "the room for copies is used up" in obstacle
    assert desk.copies.file.stat().st_size < 1.1 * 2**20
    while "Another /undo" in await desk.undo():
        pass
    assert notes.read_text() == "year"


async def test_a_guest_uses_up_only_their_own_room(desk, monkeypatch):
    monkeypatch.setattr(copies, "GUEST_BYTES", 1000)
    for letter in "ab":
        await desk.write("a", letter * 400, desk.turn(guest=2))
    tool = registry.TOOLS["write_file"](path="a", content="c")
    assert "used up" in (await tool.question(desk.turn(guest=2))).detail
    assert [await tool.question(desk.turn(guest=guest)) for guest in (3, None)] == [None, None]


async def test_old_copies_are_pruned_with_their_contents(desk):
    await desk.write("notes", "giraffe")
    desk.copies.now = lambda: time.time() + copies.KEPT_S - 60
    desk.copies.prune()
    assert "+giraffe" in await desk.diff()
    desk.copies.now = lambda: time.time() + copies.KEPT_S + 60
    desk.copies.prune()
    assert NOTHING in await desk.diff()
    assert b"giraffe" not in desk.copies.file.read_bytes()


async def test_forget_erases_the_copies_that_an_admins_command_made_of_a_guests_files(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply(calls=[write("a", "zebra")]))
    await world.exchange(user=OTHER)
    await (desk := Desk()).run("echo giraffe > mine; rm guests/*/a", desk.turn(conversation=99))
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    assert not any(b"zebra" in file.read_bytes() for file in desk.copies.folder.iterdir())
    assert "+giraffe" in await desk.diff(conversation=99)


@pytest.mark.parametrize("cause", ["is larger than 1 MB", "the disk is too full", "the copy failed"])
async def test_a_change_of_which_no_copy_can_be_kept_asks(world, monkeypatch, cause):
    notes = put(world.workspace / "notes", "x" * 2**21)
    if "larger" in cause:
        monkeypatch.setattr(copies, "LARGEST", Bound(files=10, megabytes=1))
    elif "disk" in cause:
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=copies.SPARE_BYTES + 2**20))
    else:
        put(world.folder / "undo/copies.db", "damaged" * 100)
    await world.start()
    tries = 2 if "failed" in cause else 1  # the first only finds that out
    world.model.play(*[Reply(calls=[write("notes", "oops")])] * tries)
    world.ask()
    asked = (await request(world))["text"]
    assert ("/undo cannot take this back" in asked, cause in asked, notes.stat().st_size) == (True, True, 2**21)
    world.say("yes")
    await world.settle()
    assert notes.read_text() == "oops"
    assert ("cannot be used" if "failed" in cause else "No copy was kept") in await world.command("/undo")


async def test_a_change_is_not_made_if_its_copy_fails_after_all(desk, monkeypatch):
    notes, kit = put(desk.root / "notes"), desk.turn()

    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(nofollow, "open_file", fail)
    assert "nothing was done" in await tools.run(kit, "write_file", path="notes", content="oops")
    with pytest.raises(ValueError, match="nothing was done"):
        await kit.changes.watch(desk.root).__aenter__()
    assert notes.read_text() == "decoy"


async def test_of_a_large_allowed_folder_a_command_may_write_only_its_own_repository(tmp_path, monkeypatch):
    code, small = tmp_path / "code", tmp_path / "small"
    sh(tmp_path, "mkdir -p small code/shop/.git code/shop/src code/blog; cd code/blog; touch 1 2 3 4 5 6")
    monkeypatch.setenv("TURNKEEPER_FOLDERS", f"{code},{small}")
    monkeypatch.setattr(changes, "SMALL", Bound(files=5, megabytes=1))
    monkeypatch.setattr(copies, "LARGEST", Bound(files=8, megabytes=1))
    desk = Desk()
    assert set(await desk.run("true")) == {desk.root, small}
    assert set(await desk.run("true", folder=code / "shop/src")) == {desk.root, small, code / "shop"}
    assert f"{code} has more than 8 files" in await desk.turn().changes.prepare(code)


async def test_a_command_that_makes_too_many_files_hides_no_deletion(desk, monkeypatch):
    monkeypatch.setattr(copies, "LARGEST", Bound(files=8, megabytes=1))
    sh(desk.root, "mkdir m; echo year > m/notes; echo a > m/a")
    await desk.run("touch $(seq 30) $(seq -f m/%g 30); rm m/notes; head -c 2000000 /dev/zero > m/a")
    await desk.undo()
    assert sh(desk.root, "cat m/notes m/a") == "year\na\n"


async def test_the_gateways_own_files_are_not_copied(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(tmp_path))
    put(folder / "token", "giraffe")
    await (desk := Desk()).run("echo x > a; echo y > home/workspace/b", folder=tmp_path)
    assert b"giraffe" not in desk.copies.file.read_bytes()
    assert await desk.undo() == f"Removed: {tmp_path}/a, b."


async def test_a_diff_has_true_line_numbers_and_describes_what_is_not_text(desk):
    sh(desk.root, "seq 9000 > long; printf 'a\\0' > binary; touch run; chmod 644 run")
    await desk.run("sed s/^5000$/x/ long > l; mv l long; printf '\\0' >> binary; chmod 755 run; ln -s run link")
    assert (await desk.diff()).splitlines()[:5] == [
        "binary: a file of 2 bytes became a file of 3 bytes",
        "link: nothing became a link to run",
        *("--- long", "+++ long", "@@ -4997,7 +4997,7 @@"),
    ]
    assert (await desk.diff()).endswith(" 5003\nrun: mode 644 became 755")
    await desk.undo()
    assert "-5000\n+x" in next(desk.copies.folder.glob("undone-*")).read_text()
