"""What is asked about a command, and what an answer covers."""

import pytest

from tests.agents.builtin.sandbox.support import PYTHON, git, python_on_path, shell
from tests.support import sandboxes, tools
from tests.support.model import Reply
from tests.support.telegram import ME
from turnkeeper.agents.builtin.tools.shell import Shell
from turnkeeper.agents.builtin.undo import copies
from turnkeeper.agents.builtin.undo.survey import Bound
from turnkeeper.core.rules import Rule

ALWAYS, DENY, SESSION = "Always allow", "Deny", "Allow all for this session"


@pytest.fixture(autouse=True)
def confinable():
    sandboxes.require_any()


def call(command, **more):
    return "shell", {"command": command, **more}


async def turn(world, calls, tap):
    """Has the model make the calls one by one, and taps that button on each request. Returns the requests."""
    answered, requests = len(world.answers()), []
    world.model.play(*(Reply(calls=[one]) for one in calls))
    world.ask()

    def unanswered():
        last = world.telegram.last(ME) if world.screen() else {}
        return last.get("buttons") and last["text"] not in requests

    while True:
        await world.until(lambda: len(world.answers()) > answered or unanswered())
        if len(world.answers()) > answered:
            await world.settle()  # so that the progress line has gone, which would be counted as a reply
            return requests
        request = world.telegram.last(ME)
        requests.append(request["text"])
        world.telegram.press(request, [row[0]["text"] for row in request["buttons"]].index(tap))


@pytest.mark.slow
async def test_fixing_a_line_in_a_repository_takes_one_tap(world, process, mechanism, project, monkeypatch):
    python_on_path(monkeypatch)
    (project / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (project / "check.py").write_text("exec(open('calc.py').read())\nassert add(2, 2) == 4\nprint('passed')\n")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        git(project, *arguments)
    test = f"{PYTHON} check.py"
    before = ["git status", "git log --oneline | head -3", "ls", test, "cat calc.py"]
    after = [test, "git diff", "git add calc.py", "git commit -m 'Fix add'", "git status --short"]
    edit = ("edit_file", {"path": f"{project}/calc.py", "old_text": "a - b", "new_text": "a + b"})
    calls = [call(command, folder=str(project)) for command in before + after]
    await world.start()
    (request,) = await turn(world, [*calls[:5], edit, *calls[5:]], SESSION)
    assert f"Run a confined command\n\ngit status\n\nIn {project}\n" in request
    results = world.model.asks[-1].results
    assert ("AssertionError" in results[3], results[6], results[-1]) == (True, "passed\n", "[No output]")
    assert git(project, "log", "-1", "--format=%an <%ae> %s") == 'Ada "A" Test <ada@example.test> Fix add\n'


async def test_a_change_through_a_hard_link_stays_inside_and_is_undone(world, process, mechanism, project, person):
    (cached := person / "cached.py").write_text("original\n")
    (project / "linked.py").hardlink_to(cached)
    await world.start()
    await turn(world, [call("echo changed and longer > linked.py", folder=str(project))], SESSION)
    assert (cached.read_text(), (project / "linked.py").read_text()) == ("original\n", "changed and longer\n")
    await world.command("/undo")
    assert (project / "linked.py").read_text() == "original\n"


async def test_only_links_to_the_outside_are_parted(process, mechanism, project, person):
    for file in (person / "cached", person / "rules", project / "own"):
        file.write_text("old\n")
    (person / "cached").chmod(0o750)
    links = {"a": person / "cached", "b": person / "cached", "AGENTS.md": person / "rules", "twin": project / "own"}
    for name, target in links.items():
        (project / name).hardlink_to(target)
    cached, own = (person / "cached").stat(), (project / "own").stat()
    kit = tools.kit()
    assert await shell(kit, "cat a", folder=str(project)) == "old\n"
    copy = (project / "a").stat()
    assert (copy.st_mode, copy.st_mtime_ns, copy.st_nlink) == (cached.st_mode, cached.st_mtime_ns, 2)
    assert {path.name for path in project.iterdir()} == {*links, "own"}
    assert (project / "twin").stat().st_ino == own.st_ino
    await shell(kit, "echo new | tee a own AGENTS.md", folder=str(project))
    after = (person / "cached", person / "rules", project / "b", project / "twin")
    assert [file.read_text() for file in after] == ["old\n", "old\n", "new\n", "new\n"]


async def test_a_pattern_covers_only_confined_commands(world, process, person):
    key = f"cat {person}/.ssh/id_ed25519"
    await world.start()
    assert len(await turn(world, [call("cat calc.py"), call(key)], ALWAYS)) == 1
    assert await turn(world, [call("cat /dev/null")], DENY) == []
    (request,) = await turn(world, [call(key, unconfined=True)], DENY)
    assert "Run an unconfined command" in request
    assert "decoy" not in str(world.model.asks[-1].body)


async def test_all_for_a_session_is_neither_for_unconfined_commands_nor_for_the_next(world, process):
    await world.start()
    assert len(await turn(world, [call("echo 1"), call("true")], SESSION)) == 1
    assert len(await turn(world, [call("true", unconfined=True)], DENY)) == 1
    await world.command("/new")
    assert len(await turn(world, [call("true")], DENY)) == 1


async def test_always_covers_one_unconfined_command_in_one_folder(world, process, project):
    await world.start()
    same = call("echo 1", unconfined=True)
    assert len(await turn(world, [same, same], ALWAYS)) == 1
    others = [call("echo 1 2", unconfined=True), call("echo 1", unconfined=True, folder=str(project))]
    assert len(await turn(world, others, DENY)) == 2


async def test_stored_patterns_cover_nothing_once_the_sandbox_is_gone(world, process, monkeypatch):
    await world.start()
    await turn(world, [call("echo 1")], ALWAYS)
    sandboxes.use_none(monkeypatch)
    (request,) = await turn(world, [call("echo 1")], DENY)
    assert "Run an unconfined command" in request


async def test_the_operators_list_covers_both_kinds_unless_no_copy_can_be_kept(process, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_SHELL_ALLOW", "git pull")
    kit = tools.kit()
    for unconfined in (False, True):
        assert await Shell(command="git pull -q", unconfined=unconfined).question(kit) is None
    assert (await Shell(command="cat AGENTS.md").question(kit)).rule == Rule("shell", "cat", prefix=True)
    monkeypatch.setattr(copies, "LARGEST", Bound(files=1, megabytes=1))
    for name in "abc":
        (process.workspace / name).touch()
    question = await Shell(command="git pull").question(tools.kit())
    assert ("cannot be undone" in question.title, question.rule, question.session_rule) == (True, None, None)


async def test_a_request_warns_of_a_file_that_the_agent_can_change(process, monkeypatch):
    (process.workspace / "bin").mkdir(parents=True)
    for name in ("deploy.sh", "bin/publish"):
        (process.workspace / name).touch(0o755)
    monkeypatch.setenv("PATH", f"{process.workspace}/bin:/usr/bin:/bin")
    kit = tools.kit()

    async def warning(command):
        return (await Shell(command=command, unconfined=True).question(kit)).detail.partition("Warning: it runs ")[2]

    for command in ("./deploy.sh", "A=1 sudo bash 'deploy.sh' now", "true && . ./deploy.sh", "sh < deploy.sh"):
        assert (await warning(command)).startswith(f"{process.workspace}/deploy.sh, which the agent can change")
    for command in ("publish", "./not-yet", "make", "npm install", "cat deploy.sh | sh", "python3 -m app"):
        assert await warning(command), command
    for command in ("cat deploy.sh", "git push", "curl https://example.test/deploy.sh", "cp deploy.sh /srv"):
        assert not await warning(command), command


async def test_the_folder_is_any_under_those_allowed_and_follows_cwd(process, project, person, folder):
    (project / "app").mkdir()
    kit = tools.kit(folder=str(project))
    assert [await shell(kit, "pwd", folder=where) for where in ("", "app")] == [f"{project}\n", f"{project}/app\n"]
    (project / "link").symlink_to(person)
    for where in (str(person), "link", "..", f"{folder}/skills"):
        assert "is outside the" in await shell(kit, "pwd", folder=where)
    assert await shell(kit, "pwd", folder="none") == f"Error: there is no folder {project}/none"
