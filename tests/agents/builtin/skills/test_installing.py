"""Installing skills, in a terminal and from a chat."""

import gzip
import os
import socket

import pytest
from aiohttp import web
from typer.testing import CliRunner

from tests.agents.builtin.sandbox.support import git
from tests.agents.builtin.sandbox.test_asking import DENY, call, turn
from tests.agents.builtin.skills.support import KEY, NEEDS_KEY, page, save, tarred, zipped
from tests.support import tools
from tests.support.internet import Internet
from tests.support.model import Reply
from tests.support.telegram import ME
from turnkeeper.agents.builtin.skills import bundles
from turnkeeper.agents.builtin.tools.skill_fetching import Remote, remote
from turnkeeper.cli.main import app

TEA = {"SKILL.md": page(head=NEEDS_KEY), "scripts/brew.sh": "#!/bin/sh\necho brewed\n"}


def skills(*words, typed=None):
    return CliRunner().invoke(app, ["skills", *map(str, words)], input=typed)


def within(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def installed(home):
    files = (path for path in (home / "skills").rglob("*") if not path.is_dir())
    return {str(path.relative_to(home / "skills")): path.read_text() for path in files}


def test_a_skill_is_shown_installed_replaced_and_removed(process, tmp_path):
    source = save(tmp_path / "download", TEA | {".git/config": ""})
    (source / "key").symlink_to(save(tmp_path, {"private": KEY}) / "private")
    refused = skills("install", source, typed="n\n")
    assert ("It needs TEA_KEY." in refused.output, "Links are left out: key." in refused.output) == (True, True)
    assert (refused.exit_code, installed(process.folder)) == (1, {})
    assert skills("install", source, typed="y\n").exit_code == 0
    assert installed(process.folder) == within("tea", TEA)
    assert os.access(process.folder / "skills/tea/scripts/brew.sh", os.X_OK)
    assert "it needs TEA_KEY in" in skills("list").output

    save(process.folder, {"skills/tea/token.json": "signed in"})
    assert "add --replace" in skills("install", source, "--yes").output
    assert skills("install", source, "--yes", "--replace").exit_code == 0
    assert installed(process.folder) == within("tea", TEA)
    assert [file.read_text() for file in process.folder.glob("removed-skills/*/tea/token.json")] == ["signed in"]
    assert "there is no skill" in skills("remove", "../workspace").output
    assert (skills("remove", "tea").exit_code, installed(process.folder)) == (0, {})


def test_a_named_agent_has_skills_of_its_own(process, tmp_path):
    save(process.folder, {"config.toml": '[agents.work]\nmodel = "openai:main"', ".env": f"TEA_KEY={KEY}"})
    assert "no built-in agent" in skills("install", source := save(tmp_path / "tea", TEA), "--agent", "..").output
    assert "agents/work/.env" in skills("install", source, "--agent", "work", "--yes").output
    save(process.folder, {"agents/work/.env": "TEA_KEY=another"})
    assert skills("list", "--agent", "work").output == "/tea - Brews tea.\n"
    assert (installed(process.folder / "agents/work"), installed(process.folder)) == (within("tea", TEA), {})


@pytest.mark.parametrize(
    "data",
    [
        zipped(TEA),
        zipped({name.replace("/", "\\"): text for name, text in within("tea-main", TEA).items()}),
        zipped(within("tea", TEA) | {"__MACOSX/tea/SKILL.md": "", "tea/.DS_Store": ""}),
        tarred(within("./package/skills/tea", TEA), links={"./package/skills/tea/scripts": "../../.."}),
    ],
    ids=["flat", "windows", "macos", "tar with a link on the way"],
)
def test_an_archive_is_installed_however_it_was_packed(process, tmp_path, data):
    (archive := tmp_path / "download").write_bytes(data)
    assert skills("install", archive, "--yes").exit_code == 0
    assert installed(process.folder) == within("tea", TEA)


BAD = {
    "a path that is not allowed, '../x'": zipped(TEA | {"../x": ""}),
    "a path that is not allowed, '/x'": tarred(TEA | {"/x": ""}),
    "differ only in case": zipped(TEA | {"skill.md": ""}),
    "it holds more than": zipped(TEA | {"zeros": "\0" * 30_000}),
    "5,000 files or": gzip.compress(bytes(200_000)),
    "cannot be read": tarred(TEA)[:-40],
    "it has no SKILL.md": zipped({"README.md": ""}),
    "its name must be": zipped({"SKILL.md": page("../../x")}),
    "between two lines of ---": b"<html>Sign in</html>",
    "They are a, b": zipped({"a/SKILL.md": page("a"), ".claude/skills/b/SKILL.md": page("b")}),
    "is in the way": zipped({"SKILL.md": page("drinks")}),
    "Cannot install": zipped(TEA | {"SKILL.md/x": ""}),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_source_is_refused_with_its_cause(process, tmp_path, monkeypatch, cause):
    monkeypatch.setattr(bundles, "BYTES", 20_000)
    monkeypatch.setattr(bundles, "TAR_BYTES", 100_000)
    save(process.folder / "skills", before := {"drinks/milk/SKILL.md": page("milk")})
    (archive := tmp_path / "download").write_bytes(BAD[cause])
    result = skills("install", archive, "--yes", "--replace")
    assert (result.exit_code, cause in result.output, installed(process.folder)) == (1, True, before), result.output


def test_skills_come_from_a_repository_or_one_of_its_folders(process, tmp_path):
    files = within("skills/tea", TEA) | {"skills/a/SKILL.md": page("a"), "skills/b/SKILL.md": page("b")}
    repository = save(tmp_path / "repository", files)
    for words in (["init", "-q"], ["add", "."], ["-c", "user.name=A", "-c", "user.email=a@b", "commit", "-qm", "1"]):
        git(repository, *words)
    assert skills("install", f"file://{repository}#skills/tea", "--yes").exit_code == 0
    assert skills("install", f"file://{repository}", "--skill", "b", "--yes").exit_code == 0
    assert installed(process.folder) == within("tea", TEA) | {"b/SKILL.md": page("b")}
    assert "git failed" in skills("install", f"file://{repository}#nowhere").output


@pytest.mark.parametrize(
    ("address", "meant"),
    [
        ("https://a.test/o/r/tree/v1/skills/tea/", Remote("https://a.test/o/r", True, "v1", "skills/tea")),
        ("https://a.test/o/r/blob/v1/a%20b/SKILL.md?plain=1", Remote("https://a.test/o/r", True, "v1", "a b")),
        ("https://a.test/g/o/r/-/tree/v1/tea?ref_type=tags", Remote("https://a.test/g/o/r.git", True, "v1", "tea")),
        ("https://a.test/o/r/src/branch/v1/tea", Remote("https://a.test/o/r", True, "v1", "tea")),
        ("https://a.test/o/r?tab=readme-ov-file#tea", Remote("https://a.test/o/r", True)),
        ("git@a.test:o/r.git#tea", Remote("git@a.test:o/r.git", True, "HEAD", "tea")),
        ("https://a.test/o/r/archive/v1.tar.gz", Remote("https://a.test/o/r/archive/v1.tar.gz", False)),
        ("https://a.test/download?slug=tea", Remote("https://a.test/download?slug=tea", False)),
        ("--upload-pack=x", None),
    ],
)
def test_an_address_is_understood(address, meant):
    assert remote(address) == meant


async def test_a_chat_installs_from_an_address_with_one_approval(world, monkeypatch):
    save(world.folder, {".env": f"TEA_KEY={KEY}"})
    await world.start(fetch_allow="skills.test")
    internet = await Internet().join(world, monkeypatch)
    internet.pages["skills.test/tea.zip"] = lambda _: web.Response(body=zipped(TEA))
    await world.exchange("{} Install this skill: http://skills.test/tea.zip")
    command = "turnkeeper skills install http://skills.test/tea.zip"
    (request,) = await turn(world, [("list_files", {}), call(command), call(f"{command} --yes")], "Allow once")
    assert ("Install the skill tea, with access to TEA_KEY" in request, "echo brewed" in request) == (True, True)
    assert (installed(world.folder), len(internet.requests)) == (within("tea", TEA), 1)


async def test_what_changes_while_the_request_waits_is_asked_about_again(world):
    source = save(world.workspace / "tea", TEA)
    await world.start()
    world.model.play(Reply(calls=[call("turnkeeper skills install tea")]))
    world.ask()
    await world.until(lambda: world.screen() and world.telegram.last(ME).get("buttons"))
    save(source, {"picture.png": "\0"})
    world.telegram.press(world.telegram.last(ME), 0)
    await world.until(lambda: "picture.png" in world.telegram.last(ME)["text"])
    await world.command("/deny")
    await world.settle()
    assert installed(world.folder) == {}
    assert len(await turn(world, [call("turnkeeper skills install tea --yes")], DENY)) == 1


async def test_the_agent_installs_nothing_from_where_it_may_not_reach(process, tmp_path, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_GUEST_GRANTS", "shell")
    monkeypatch.setattr(socket, "getaddrinfo", Internet()._look_up)
    outside = save(tmp_path / "outside", TEA)
    refusals = {
        str(outside): "outside the workspace",
        f"file://{outside}": "begins with http",
        "http://inner.test/r.git": "not at a public address",
        "http://a@inner.test/r.git": "a plain host",
        "tea; env": "write it by itself",
    }
    for source, cause in refusals.items():
        assert cause in await tools.run(tools.kit(), "shell", command=f"turnkeeper skills install {source}")
    assert "only an admin" in await tools.run(tools.kit(7), "shell", command="turnkeeper skills install tea")


def test_a_new_skill_does_not_fall_heir_to_the_keys_of_its_name(process, tmp_path):
    save(process.folder, {"config.toml": '[skills.tea]\nkeys = ["GROQ_API_KEY"]'})
    source = save(tmp_path / "tea", TEA)
    assert "would give it GROQ_API_KEY" in skills("install", source, "--yes").output
    assert installed(process.folder) == {}
    skills("install", source, "--yes", "--keep-keys")
    assert installed(process.folder) == within("tea", TEA)
