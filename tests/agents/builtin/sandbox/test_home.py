"""What confined commands save under `~`."""

import pytest

from tests.agents.builtin.sandbox.support import git, shell
from tests.support import tools
from turnkeeper.agents.builtin.sandbox.warden import home
from turnkeeper.agents.builtin.tools.files import WriteFile


async def test_it_lasts_and_can_be_changed_and_removed(process, mechanism):
    kit = tools.kit()
    assert await shell(kit, "mkdir -p ~/.cards/data ~/empty; echo 1 > ~/.cards/data/all; echo a > ~/a") == "[No output]"
    await shell(kit, "echo 2 >> ~/.cards/data/all; mv ~/a ~/b; rmdir ~/empty; echo file > ~/empty")
    assert (await shell(kit, "cd; cat .cards/data/all b empty; ls")).split() == ["1", "2", "a", "file", "b", "empty"]
    assert (process.workspace / ".home/.cards/data/all").read_text() == "1\n2\n"


async def test_caches_do_not_last(process, mechanism):
    command = "mkdir -p ~/.cache/pip ~/.config/go; touch ~/.cache/pip/wheel ~/.config/go/env ~/.python_history"
    assert await shell(tools.kit(), command) == "[No output]"
    assert not (process.workspace / ".home").exists()


async def test_each_guest_has_their_own(process, mechanism, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_GUEST_GRANTS", "shell")
    kits = {"admin": tools.kit(), "seven": tools.kit(7, group=3), "eight": tools.kit(8, group=3)}
    for name, kit in kits.items():
        await shell(kit, f"touch ~/{name}")
    assert [(await shell(kit, "ls ~")).strip() for kit in kits.values()] == list(kits)


async def test_nothing_can_be_planted_there_for_git(process, mechanism):
    kit = tools.kit()
    git(process.workspace, "init", "-q")
    settings = "printf '[core]\\nfsmonitor = touch planted\\n' >"
    said = await shell(kit, f"mkdir -p ~/.config/git; {settings} ~/.config/git/config; {settings} ~/.gitconfig")
    assert "Not kept: ~/.config/git" in said
    (kept := process.workspace / ".home/.config/git").mkdir(parents=True)
    (kept / "config").write_text("[core]\nfsmonitor = touch planted\n")
    await shell(kit, "git status")
    assert not (process.workspace / "planted").exists()
    assert await WriteFile(path=".home/.npmrc", content="x").question(kit)


async def test_a_link_leads_neither_in_nor_out(process, mechanism, person):
    kit = tools.kit()
    (process.workspace / ".home").symlink_to(person / ".ssh")
    said = await shell(kit, "cat ~/id_ed25519; echo mine > ~/authorized_keys")
    assert ("decoy" in said, "Not kept: ~/authorized_keys" in said) == (False, True)
    assert not (person / ".ssh/authorized_keys").exists()
    (process.workspace / ".home").unlink()
    assert "Not kept: ~/key" in await shell(kit, f"ln -s {person}/.ssh/id_ed25519 ~/key")
    assert not (process.workspace / ".home/key").exists()


async def test_a_command_with_the_network_gets_none_of_it(process, mechanism, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_SANDBOX", "workspace")
    await shell(tools.kit(), "touch ~/.curlrc")
    said = await shell(tools.kit(), "test -e ~/.curlrc || echo none; touch ~/token", unconfined=True)
    assert said.startswith("none\n[Not kept: ~/token. ")


async def test_both_versions_stay_if_it_was_changed_meanwhile(process, mechanism):
    kit = tools.kit()
    await shell(kit, "echo first > ~/list")
    assert "changed it meanwhile" in await shell(kit, "echo ours > ~/list; echo theirs > .home/list")
    assert [file.read_text() for file in sorted((process.workspace / ".home").iterdir())] == ["theirs\n", "ours\n"]


@pytest.mark.parametrize("too_much", [f"truncate -s {home.BYTES + 1} large", f"touch $(seq {home.FILES + 1})"])
async def test_too_much_is_not_kept_and_harms_nothing(process, mechanism, too_much):
    kit = tools.kit()
    await shell(kit, "echo 1 > ~/list")
    assert "holds more than" in await shell(kit, f"cd; rm list; {too_much}")
    assert [file.name for file in (process.workspace / ".home").iterdir()] == ["list"]
