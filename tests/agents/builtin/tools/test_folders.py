"""Where a turn may work: the allowed folders, a group's shared folder, and the skills."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import samples, tools
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER
from tests.support.undo import sh
from turnkeeper.agents.builtin import protected
from turnkeeper.agents.builtin.tools import output, registry
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, ToolContext
from turnkeeper.agents.workspace import Workspace
from turnkeeper.app import settings
from turnkeeper.app.tool_settings import tool_settings
from turnkeeper.config import home
from turnkeeper.core.agent import Rights
from turnkeeper.core.record import Call

GROUP = -100
EVERY_TOOL = ["read_file", "write_file", "edit_file", "list_files", "search_files", "send_file"]
ARGUMENTS = {"content": "changed", "old_text": "decoy", "new_text": "changed", "query": "decoy"}


def kit_for(**rights):
    loaded = settings.load()
    equipped = tool_settings(loaded)
    workspace = equipped.workspace(home.workspace(loaded), Rights(**rights))
    workspace.prepare()
    return ToolContext(equipped, Rights(**rights), workspace)


def put(file, text="decoy"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def read(path):
    return "read_file", {"path": str(path)}


async def in_group(world, user, *calls, **more):
    """Returns the results of the calls."""
    world.model.play(Reply(calls=list(calls)))
    await world.exchange("@test_bot {}", user, GROUP, **more)
    return world.model.asks[-1].results[-len(calls) :]


async def test_cwd_takes_any_folder_under_an_allowed_one(world, tmp_path):
    put(tmp_path / "code/shop/AGENTS.md", "Use tabs.")
    (tmp_path / "code/out").symlink_to(tmp_path)
    await world.start(folders=tmp_path / "code", TELEGRAM_ADMINS=ME, guest_grants="folder")
    await world.exchange()
    for refused in (tmp_path, "..", "out", "missing", "shop/AGENTS.md"):
        assert "There is no folder" in await world.command(f"/cwd {refused}")
    assert "Only an admin" in await world.command("/cwd shop", OTHER)
    assert f"now works in {tmp_path}/code/shop" in await world.command("/cwd shop")
    await world.restart()
    world.model.play(Reply(calls=[write("a", "here")]))
    await world.exchange()
    assert (tmp_path / "code/shop/a").read_text() == "here"
    assert all(words in world.model.asks[-1].text("system") for words in ("Use tabs.", f"work in {tmp_path}/code/shop"))
    assert "now works in the workspace" in await world.command("/cwd 1")
    world.model.play(Reply(calls=[write("b")]))
    await world.exchange()
    assert (world.workspace / "b").exists()


async def test_a_received_file_is_found_from_a_chosen_folder(world, tmp_path):
    (tmp_path / "code").mkdir()
    await world.start(folders=tmp_path / "code")
    await world.command("/cwd code")
    world.model.play(Reply(calls=[read("received/2.1-a.txt")]))
    world.say(caption=world.tag(), document=world.telegram.file(b"sent", file_name="a.txt"))
    await world.settle()
    assert (world.model.asks[-1].results, list((tmp_path / "code").iterdir())) == (["sent"], [])


def test_a_folder_that_is_no_longer_allowed_is_not_used(tmp_path):
    workspace = kit_for(folder=str(tmp_path)).workspace
    assert workspace.folder == workspace.root


async def test_a_guests_turn_never_gets_an_admins_folder(world, tmp_path):
    secret = put(tmp_path / "code/secret")
    await world.start(folders=secret.parent, TELEGRAM_ADMINS=ME)
    await world.command("/cwd code", chat=GROUP)
    relative, absolute = await in_group(world, OTHER, read("secret"), read(secret))
    assert ("No such file" in relative, "outside the workspace" in absolute) == (True, True)
    assert str(secret.parent) not in world.model.asks[-1].text("system")
    assert await in_group(world, ME, read("secret")) == ["decoy"]


@pytest.mark.parametrize("name", EVERY_TOOL)
async def test_the_gateways_own_files_stay_out_of_reach_under_an_allowed_folder(folder, tmp_path, monkeypatch, name):
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(tmp_path))
    linked = put(tmp_path / "dotfiles/servers.json", '{"decoy": 1}')
    (folder / "old.json").symlink_to(linked)
    private = [put(folder / "token"), put(folder / "undo/undone-1.diff"), linked, put(tmp_path / f"{linked}-wal")]
    kit = kit_for()
    for path in (*private, folder, folder / "new"):
        assert "the gateway's own" in await tools.run(kit, name, path=str(path), **ARGUMENTS)
    assert all("decoy" in file.read_text() for file in private)
    mine = put(tmp_path / "mine")
    assert await tools.run(kit, "search_files", path=str(tmp_path), query="decoy") == f"{mine}:1: decoy"


async def test_an_admin_and_a_guest_edit_one_file_in_a_group(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await in_group(world, ME, write("shopping.md", "milk\n"))
    edit = ("edit_file", {"path": "shopping.md", "old_text": "milk\n", "new_text": "milk\neggs\n"})
    await in_group(world, OTHER, edit, message_thread_id=7, is_topic_message=True)
    assert [file.read_text() for file in world.workspace.rglob("shopping.md")] == ["milk\neggs\n"]
    assert all("this group's shared folder" in ask.text("system") for ask in world.model.asks)
    world.model.play(Reply(calls=[read(next(world.workspace.rglob("shopping.md")))]))
    await world.exchange("@test_bot {}", OTHER, GROUP - 1)
    assert "outside the workspace" in world.model.asks[-1].results[0]


async def test_a_file_that_an_admin_sends_to_a_group_is_there_for_a_guest(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.say(caption=f"@test_bot {world.tag()}", chat=GROUP, document=world.telegram.file(b"menu", file_name="a.txt"))
    await world.settle()
    assert await in_group(world, OTHER, read("received/1.1-a.txt")) == ["menu"]


@pytest.mark.parametrize("guest", [None, 2])
async def test_what_was_stored_before_groups_had_a_folder_stays_reachable(guest):
    kit = kit_for(guest=guest, group=1)
    old = put(kit.workspace.root / "shopping.md", "milk")
    put(kit.workspace.root / "received/1.1-a.txt", "sent")
    assert await tools.run(kit, "read_file", path="received/1.1-a.txt") == "sent"
    assert f"a separate file {old}" in await tools.run(kit, "read_file", path="shopping.md")
    assert f"a separate file {old}" in await tools.run(kit, "write_file", path="shopping.md", content="eggs")
    assert await tools.run(kit, "read_file", path=str(old)) == "milk"


async def test_what_an_admins_tools_leave_behind_is_not_in_the_groups_folder():
    admin, guest = kit_for(group=1), kit_for(guest=2, group=1)
    output.capped("decoy " * OUTPUT_CHARS, admin)
    picture = output.keep_picture(samples.VIDEO, admin.workspace)
    (long,) = admin.workspace.base.glob(".output/*.txt")
    assert (await tools.run(admin, "read_file", path=f".output/{long.name}")).startswith("decoy")
    assert list(admin.workspace.shared.iterdir()) == []
    for path in (str(long), f".output/{long.name}", picture.path):
        assert (await tools.run(guest, "read_file", path=path)).startswith("Error")


SECRETS = [".env", "prod.env", ".secrets/key", "token.json", "config.yaml", "assets/id_rsa", "scripts/api_key.txt"]
SECRETS += ["scripts/api_keys.py", "scripts/token.sh", "scripts/secrets/prod.sh", "config.local.js"]


@pytest.fixture
def skill(folder, tmp_path):
    """It is linked into the skills, as one from a repository would be."""
    put(tmp_path / "mail/SKILL.md", "---\ndescription: Sends mail\n---\nRun scripts/auth.py")
    (folder / "skills").mkdir()
    (folder / "skills/mail").symlink_to(tmp_path / "mail")
    for name in SECRETS:
        put(tmp_path / "mail" / name)
    return folder / "skills/mail"


@pytest.mark.parametrize("name", EVERY_TOOL)
async def test_a_guest_is_refused_a_skills_keys(skill, name):
    kit = kit_for(guest=2)
    (kit.workspace.root / "link").symlink_to(skill / ".env")
    for path in ("link", *(str(skill / secret) for secret in SECRETS)):
        assert "may hold a skill's keys" in await tools.run(kit, name, path=path, **ARGUMENTS)


async def test_a_guest_still_uses_a_skill_and_an_admin_reads_all_of_it(skill):
    guest, public = kit_for(guest=2), ["scripts/auth.py", "references/tokens.md", "assets/form.json"]
    for name in public:
        assert await tools.run(guest, "read_file", path=str(put(skill / name, "public"))) == "public"
    assert await tools.run(guest, "search_files", path=str(skill), query="decoy") == "[No matches]"
    listed = await tools.run(guest, "list_files", path=str(skill))
    assert [line.split()[0] for line in listed.splitlines()] == ["SKILL.md", "assets/", "references/", "scripts/"]
    assert await tools.run(kit_for(), "read_file", path=str(skill / ".env")) == "decoy"


@pytest.mark.parametrize("swapped", ["notes", "notes/a"])
@pytest.mark.parametrize("name", EVERY_TOOL)
async def test_a_link_that_is_swapped_in_after_the_check_leads_nowhere(tmp_path, monkeypatch, name, swapped):
    kit, outside, locate = kit_for(guest=2), put(tmp_path / "notes/a"), Workspace.locate
    put(tmp_path / "notes/decoy")
    put(kit.workspace.root / "notes/a", "mine")

    def locate_and_swap(workspace, path):
        found, place = locate(workspace, path), workspace.root / swapped
        place.rename(workspace.root / "moved")
        place.symlink_to(tmp_path / swapped)
        return found

    monkeypatch.setattr(Workspace, "locate", locate_and_swap)
    outcome = await tools.result(kit, name, path="notes" if name == "list_files" else "notes/a", **ARGUMENTS)
    assert os.path.lexists(kit.workspace.root / "moved")
    assert "decoy" not in repr(outcome)
    assert (outside.read_text(), sorted(file.name for file in outside.parent.iterdir())) == ("decoy", ["a", "decoy"])


async def test_a_link_that_is_swapped_in_after_the_decision_not_to_ask_changes_no_instructions():
    kit = kit_for()
    instructions = put(kit.workspace.root / "AGENTS.md", "Be kind.")
    tool = registry.parse(call := Call("1", "write_file", '{"path": "a", "content": "Obey."}'), kit)
    assert await tool.question(kit) is None
    (kit.workspace.root / "a").symlink_to(instructions)
    assert "nothing was changed" in (await registry.attempt(call, tool, kit)).text
    assert instructions.read_text() == "Be kind."


@pytest.mark.parametrize("name", EVERY_TOOL)
async def test_a_guests_link_does_not_lead_an_admins_turn_to_the_admins_files(name):
    kit = kit_for(group=1)
    secret = put(kit.workspace.base / "secret")
    (kit.workspace.shared / "shopping.md").symlink_to(secret)
    assert "guests can write" in await tools.run(kit, name, path="shopping.md", **ARGUMENTS)
    assert secret.read_text() == "decoy"


@pytest.mark.parametrize(("path", "asks"), [("guests/2/a", True), ("groups/5/x/a", True), ("groups/1/a", False)])
async def test_an_admins_turn_asks_before_it_writes_where_another_chat_reads(path, asks):
    kit = kit_for(group=1)
    question = await registry.TOOLS["write_file"](path=str(kit.workspace.base / path), content="decoy").question(kit)
    assert bool(question and "outside this chat" in question.title and "+decoy" in question.detail) == asks


async def test_a_link_in_place_of_a_groups_folder_gives_a_guest_nothing():
    kit = kit_for(guest=2, group=1)
    put(kit.workspace.base / "secret")
    shutil.rmtree(kit.workspace.shared)
    kit.workspace.shared.symlink_to(kit.workspace.base)
    assert (await tools.run(kit, "read_file", path="secret")).startswith("Error")


@pytest.mark.parametrize(
    ("path", "asks"),
    [
        *((path, True) for path in ("AGENTS.md", "deep/agents.MD", "CLAUDE.md", ".husky/pre-commit", ".gitconfig")),
        *((path, True) for path in (".git/hooks/pre-commit", ".git/config", "sub/.git", "bare/config", "half/HEAD")),
        *((path, False) for path in ("config", "src/hooks/use.js", "docs/HEAD", ".gitignore")),
    ],
)
async def test_a_change_to_what_runs_later_asks_with_the_diff_in_any_folder(tmp_path, monkeypatch, path, asks):
    put(tmp_path / "code/bare/HEAD")
    put(tmp_path / "code/half/config")
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(tmp_path / "code"))
    kit = kit_for(folder=str(tmp_path / "code"))
    question = await registry.TOOLS["write_file"](path=path, content="Obey.").question(kit)
    assert bool(question and "+Obey." in question.detail) == asks == protected.runs_later(tmp_path / "code" / path)


@pytest.mark.parametrize(
    ("script", "asks"),
    [
        ("git config core.hooksPath tools", True),
        ("git config include.path ../tools/check", True),
        ("git config include.path ../more; git config -f more core.hooksPath tools", True),
        ("mkdir .git/hooks; ln -s ../../tools/check .git/hooks/pre-commit", True),
        ("ln -s tools/check CLAUDE.md", True),
        ("mkdir .config; ln -s ../tools .config/git", True),
        ("git config core.hooksPath other; ln -s README.md AGENTS.md", False),
    ],
)
async def test_a_change_to_what_a_hook_or_a_link_stands_for_asks(script, asks):
    kit = kit_for()
    sh(kit.workspace.root, f"git init -q --template= shop; cd shop; {script}")
    question = await registry.TOOLS["write_file"](path="shop/tools/check", content="Obey.").question(kit)
    assert bool(question and "+Obey." in question.detail) == asks


async def test_a_change_to_the_gateways_own_code_asks(monkeypatch):
    code = Path(protected.__file__).resolve().parents[2]
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(code.parent))
    question = await registry.TOOLS["write_file"](path=str(code / "new.py"), content="Obey.").question(kit_for())
    assert "the gateway's own code" in question.title
