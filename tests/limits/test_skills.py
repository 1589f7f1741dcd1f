"""The bounds on downloading a skill, and on allowing its script for good."""

import asyncio
import json
import os
import shutil

from aiohttp import web

from tests.agents.builtin.sandbox.support import git
from tests.agents.builtin.skills.support import page, save, tea
from tests.agents.builtin.skills.test_installing import skills
from tests.limits.table import bound
from tests.limits.test_tools import SITE, serve
from tests.support import tools
from turnkeeper.agents.builtin.tools import registry, skill_fetching
from turnkeeper.agents.builtin.tools.base import ToolError
from turnkeeper.core.record import Call


@bound("A skill's downloaded archive", "The time to download that archive")
async def test_a_download(world, trial):
    is_slow = "time" in trial.what

    async def handle(_):
        await asyncio.sleep(trial.n if is_slow else 0)
        return web.Response(body=bytes(100 if is_slow else trial.n))

    await serve(world, handle)
    try:
        outcome = f"{len(await skill_fetching.for_operator(skill_fetching.remote(f'{SITE}/tea.zip')))} bytes"
    except ToolError as error:
        outcome = str(error)
    trial.saw(outcome)
    assert (outcome == f"{100 if is_slow else trial.n} bytes") != trial.over


def repository(folder, other_bytes=0):
    save(folder, {"tea/SKILL.md": page()})
    (folder / "noise").write_bytes(os.urandom(other_bytes))
    for words in (["init", "-q"], ["add", "."], ["-c", "user.name=A", "-c", "user.email=a@b", "commit", "-qm", "1"]):
        git(folder, *words)
    return f"file://{folder}#tea"


def install(trial, home, source):
    trial.saw(skills("install", source, "--yes").output)
    assert (home / "skills/tea").exists() != trial.over


@bound("A skill's repository")
def test_a_large_repository(folder, tmp_path, monkeypatch, trial):
    """The bound is lowered, since ten times the real one would fill the disk."""
    monkeypatch.setattr(skill_fetching, "REPOSITORY_BYTES", 2**20)
    install(trial, folder, repository(tmp_path / "repository", int(trial.scaled(2**20))))


@bound("The time to fetch that repository")
def test_a_slow_repository(folder, tmp_path, monkeypatch, trial):
    source = repository(tmp_path / "repository")
    if trial.over:
        monkeypatch.setattr(skill_fetching, "GIT_S", 1)
    wait = f"exec sleep {trial.scaled(1)}" if trial.over else f"sleep {trial.scaled(1)}"
    save(tmp_path, {"bin/git": f'#!/bin/sh\n[ "$1" = fetch ] && {wait}\nexec {shutil.which("git")} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    install(trial, folder, source)


@bound("The files of a skill whose script is always allowed", "The size of a skill whose script is always allowed")
async def test_a_large_skill(world, trial):
    skill = tea(world.folder)
    if "files" in trial.what:
        for number in range(trial.n):
            (skill / str(number)).touch()
    else:
        with (skill / "zeros").open("wb") as zeros:
            zeros.truncate(trial.n)
    kit, call = tools.kit(), Call("1", "shell", json.dumps({"command": f"sh {skill}/scripts/brew.sh"}))
    question = await registry.parse(call, kit).question(kit)
    trial.saw(repr(question))
    assert bool(question.rule) != trial.over
