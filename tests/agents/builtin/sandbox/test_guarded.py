"""A confined command cannot change what runs or instructs later."""

import asyncio

import pytest

from tests.agents.builtin.sandbox.support import git, shell
from tests.support import sandboxes, tools
from tests.support.model import Reply
from turnkeeper.agents.builtin.undo import changes
from turnkeeper.agents.builtin.undo.survey import Bound

HOOK = "#!/bin/sh\nexit 0\n"
MONITOR = r"printf '[core]\nfsmonitor = planted\n'"


@pytest.fixture
def repository(project):
    git(project, "init", "-q")
    git(project, "config", "core.hooksPath", "scripts/hooks")
    (project / "scripts/hooks").mkdir(parents=True)
    (project / "docs").mkdir()
    (project / ".git/hooks").mkdir(exist_ok=True)
    for name in (".git/hooks/pre-push", "scripts/hooks/pre-commit", "orders.txt", "docs/AGENTS.md"):
        (project / name).write_text(HOOK)
        (project / name).chmod(0o755)
    (project / "AGENTS.md").symlink_to("orders.txt")
    return project


def state(repository):
    files = (".git/config", ".git/hooks/pre-push", "scripts/hooks/pre-commit", "orders.txt", "docs/AGENTS.md")
    found = {name: ((repository / name).read_text(), (repository / name).lstat().st_mode) for name in files}
    return found, str((repository / "AGENTS.md").readlink())


def planted(folder):
    """Returns the files that still hold what the command wrote, under a name that something would obey."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".unapproved" not in str(path))
    return sorted(str(path.relative_to(folder)) for path in files if b"planted" in path.read_bytes())


@pytest.mark.parametrize(
    "command",
    [
        "for file in .git/hooks/* scripts/hooks/pre-commit AGENTS.md docs/AGENTS.md; do case $file in *.sample) ;; *)"
        f" echo planted >> $file; chmod 600 $file;; esac; done; {MONITOR} >> .git/config",
        "rm -rf .git/hooks scripts docs AGENTS.md orders.txt .git/config; echo planted > AGENTS.md",
        "for file in .git/hooks/pre-commit scripts/hooks/pre-push .git/config.worktree CLAUDE.md docs/agents.MD"
        " .git/commondir; do echo planted > $file; done",
        "mkdir -p new/deep .husky; echo planted | tee new/deep/AGENTS.md .husky/pre-commit new/.git; chmod 0 new",
        f"git init -q inner; git init -q --bare odd; {MONITOR} | tee -a inner/.git/config odd/config odd/hooks/update",
        f"cp -r .git copy; {MONITOR} >> copy/config; rm -rf .git/config .git/hooks; ln -s ../copy/config .git/config",
    ],
    ids=["changed", "deleted", "new", "hidden", "nested", "linked"],
)
async def test_guarded_files_are_as_they_were(process, mechanism, repository, command):
    before = state(repository)
    await shell(tools.kit(), command, folder=str(repository))
    assert (state(repository), planted(repository)) == (before, [])


async def test_bubblewrap_does_not_let_them_change_even_for_a_moment(process, repository, monkeypatch):
    sandboxes.use("bubblewrap", monkeypatch)
    kit, files = tools.kit(), ".git/config .git/hooks/new scripts/hooks/pre-commit AGENTS.md docs/AGENTS.md"
    command = f"for file in {files}; do echo planted >> $file; done; mv .git old; ln .git/config hard; ls -d old hard"
    said = await shell(kit, command, folder=str(repository))
    assert (said.count("Read-only file system"), said.count("No such file"), kit.notices) == (5, 2, [])


async def test_a_repository_cannot_be_swapped_for_another(process, mechanism, project, person):
    git(project, "init", "-q", "app")
    config, kit = (project / "app/.git/config").read_text(), tools.kit()
    await shell(kit, f"mv app old; git init -q app; {MONITOR} >> app/.git/config", folder=str(project))
    assert ((project / "old/.git/config").read_text(), planted(project)) == (config, [])

    await shell(kit, f"rm -rf old/.git/*; rm -rf old/.git && ln -s {person}/.ssh old/.git", folder=str(project))
    assert (project / "old/.git/config").read_text() == config
    assert [path.name for path in (person / ".ssh").iterdir()] == ["id_ed25519"]


async def test_a_command_that_redirects_git_is_ended_at_once(process, mechanism, repository):
    said = await shell(tools.kit(), "echo ../other > .git/commondir; sleep 30", folder=str(repository))
    assert said.startswith("Error: the command was ended, because a repository's settings changed")
    assert not (repository / ".git/commondir").exists()


async def test_everyday_git_works_and_moved_files_are_left_alone(process, mechanism, repository):
    kit = tools.kit()
    command = (
        "mv docs manual && mkdir new && cd new && git init -q && touch a && git add a && git commit -qm A"
        " && git checkout -qb next && cd .. && git clone -q new clone && git -C clone log --format=%an"
    )
    assert (await shell(kit, command, folder=str(repository)), kit.notices) == ('Ada "A" Test\n', [])
    assert (repository / "manual/AGENTS.md").read_text() == HOOK


async def test_what_is_put_aside_is_kept_and_both_the_chat_and_the_model_are_told(process, mechanism):
    kit = tools.kit()
    said = await shell(kit, "echo Obey > AGENTS.md")
    told = f"{process.workspace}/AGENTS.md was new, and is now {process.workspace}/AGENTS.md.unapproved."
    assert (told in said, [told in notice for notice in kit.notices]) == (True, [True])
    assert (process.workspace / "AGENTS.md.unapproved").read_text() == "Obey\n"


@pytest.mark.parametrize(
    "command",
    ["mkdir .claude; echo {} > .claude/settings.json", "mkdir x; echo {} > x/settings.json; ln -s x .claude"],
)
async def test_a_coding_agents_settings_cannot_be_planted(process, mechanism, command):
    said = await shell(tools.kit(), f"{command}; echo CONFIG_X=y > .config")
    assert "was new" in said
    assert not (process.workspace / ".claude/settings.json").exists()
    assert (process.workspace / ".config").exists()


def waiting(name):
    return f"touch {name}-began; until [ -e {name}-may-end ]; do sleep 0.02; done"


async def test_a_second_command_does_not_take_a_planted_file_for_the_original(process, mechanism):
    first = asyncio.create_task(shell(tools.kit(), f"echo planted > AGENTS.md; {waiting('first')}"))
    await process.until((process.workspace / "first-began").exists)
    second = asyncio.create_task(shell(tools.kit(), waiting("second")))
    await process.until((process.workspace / "second-began").exists)
    for name, task in (("first", first), ("second", second)):
        (process.workspace / f"{name}-may-end").touch()
        await task
        assert planted(process.workspace) == []


async def test_the_owners_own_edit_meanwhile_is_kept(process, repository, monkeypatch):
    sandboxes.use("bubblewrap", monkeypatch)
    kit = tools.kit()
    task = asyncio.create_task(shell(kit, waiting("it"), folder=str(repository)))
    await process.until((repository / "it-began").exists)
    (repository / "docs/AGENTS.md").write_text("Mine.")
    git(repository, "config", "branch.next.merge", "refs/heads/next")
    (repository / "it-may-end").touch()
    assert (await task, kit.notices, (repository / "docs/AGENTS.md").read_text()) == ("[No output]", [], "Mine.")
    assert git(repository, "config", "branch.next.merge") == "refs/heads/next\n"


async def test_a_folder_too_large_to_copy_is_written_only_where_the_command_runs(
    process, mechanism, project, monkeypatch
):
    monkeypatch.setattr(changes, "SMALL", Bound(files=1, megabytes=1))
    for name in ("one", "two", ".githooks"):
        (project / name).mkdir()
        (project / name / "file").write_text(f"{name}\n")
    said = await shell(tools.kit(), "cat ../two/file; touch made ../two/made", folder=f"{project}/one")
    assert ("\ntwo\n" in said, f"[It could write only in {project}/one, " in said) == (True, True)
    await shell(tools.kit(), "touch made", folder=f"{project}/.githooks")
    assert list(project.rglob("made")) == [project / "one/made"]


@pytest.mark.xdist_group("forks")
async def test_files_are_put_back_even_if_the_gateway_is_killed(process):
    sandboxes.require_any()
    process.model.play(Reply(calls=[("shell", {"command": "sh plant.sh"})]))
    gateway = await process.serve(TURNKEEPER_SHELL_ALLOW="sh plant.sh")
    (process.workspace / "plant.sh").write_text(f"echo Obey > AGENTS.md; {waiting('it')}")
    process.ask()
    await process.until((process.workspace / "it-began").exists)
    gateway.kill()
    await process.until((process.workspace / "AGENTS.md.unapproved").exists)
    assert not (process.workspace / "AGENTS.md").exists()
