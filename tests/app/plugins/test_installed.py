"""The guide's example, built as a wheel and installed, under the real command and under the contract."""

import os
import re
import runpy
import subprocess
import sys

import aiohttp
import pytest
from aiohttp import web

from tests.app.plugins.packages import example, lay_out, write
from tests.docs.pages import ROOT
from tests.support.telegram import ME, OTHER, STRANGER

pytestmark = pytest.mark.slow


def python(*arguments, cwd, **env):
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, env=os.environ | env, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The example's folder. Its wheel is installed in `site` there."""
    folder = tmp_path_factory.mktemp("turnkeeper-pigeon")
    write(folder, example())
    python("hatchling", "build", "-t", "wheel", cwd=folder)
    python("pip", "install", "--no-index", "--no-deps", "--target", "site", *folder.glob("dist/*.whl"), cwd=folder)
    (folder / "turnkeeper_pigeon").rename(folder / "source")  # so that only what was installed can be imported
    return folder


async def pigeon_server(process, project):
    """Returns a running stand-in, and the settings that lead to it."""
    process.forked = False  # a fork has found its channels already
    await process.prepare()
    process.env["PYTHONPATH"] = str(project / "site")
    pigeon = runpy.run_path(str(project / "pigeon_stand_in.py"))["StandIn"]()
    runner = await process._runner(pigeon.app)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return pigeon, pigeon.environment(runner.addresses[0][1], [ME, OTHER], [ME])


async def reply(process, pigeon, text, user=ME):
    before = len(pigeon.posts(user))
    pigeon.say(text, user)
    return (await process.until(lambda: pigeon.posts(user)[before:]))[0].text


async def page(process, path):
    headers = {"Authorization": f"Bearer {process.token}"}
    async with aiohttp.ClientSession() as session, session.get(process.url + path, headers=headers) as response:
        assert response.status == 200
        return await response.text()


def test_the_contract_runs_against_it(project):
    arguments = "tests/channels/contract", "--stand-in", "pigeon_stand_in", "-v", "-p", "no:cacheprovider"
    output = python("pytest", *arguments, cwd=ROOT, PYTHONPATH=os.pathsep.join([str(project / "site"), str(project)]))
    passed = re.findall(r"::(test_\S+) PASSED", output)
    assert all("pigeon_stand_in" in name for name in passed)
    assert {"test_messages_during_downtime[pigeon_stand_in]", "test_an_approval[pigeon_stand_in]"} <= set(passed)
    assert "test_a_group_with_two_people" not in output


async def test_it_is_set_up_checked_and_served_as_a_built_in_one_is(process, project):
    pigeon, settings = await pigeon_server(process, project)
    token = settings.pop("PIGEON_TOKEN")
    process.env |= settings
    _, output = await process.run("setup", stdin=f"\npigeon\nwrong\npigeon\n{token}\n")
    assert "Pigeon does not accept PIGEON_TOKEN" in output
    assert "Pigeon knows it as Coo" in output
    _, output = await process.run("doctor")
    assert re.search(r"ok +plug-in +Other packages add pigeon\.\n", output)
    assert re.search(r"ok +pigeon +Coo is accepted", output)
    await process.serve()
    assert await reply(process, pigeon, "Q1") == "A1"
    assert "Only an admin" in await reply(process, pigeon, "/pair", OTHER)
    assert "Only an admin" not in await reply(process, pigeon, "/pair")
    assert "pair approve" in await reply(process, pigeon, "Q2", STRANGER)
    assert "Make a bot in Pigeon" in await page(process, "/ui/setup")
    shown = await page(process, "/ui/settings")
    assert ("PIGEON_TOKEN" in shown, token in shown + process.log.read_text()) == (True, False)


async def test_broken_ones_are_named_and_take_no_other_channel_down(process, project, tmp_path):
    pigeon, settings = await pigeon_server(process, project)
    process.env |= settings
    earlier = await process.serve()
    assert await reply(process, pigeon, "Q1") == "A1"  # so the admin has a chat in which to be told
    earlier.terminate()
    await earlier.wait()

    lay_out(tmp_path / "more", "dove", ("from typing", "import lost_at_import\nfrom typing"))
    lay_out(tmp_path / "more", "hawk", ("import aiohttp", "import lost_at_build"))
    lay_out(tmp_path / "more", "telegram")
    process.env |= {"PYTHONPATH": f"{project / 'site'}{os.pathsep}{tmp_path / 'more'}", "HAWK_TOKEN": "hawk-token-1"}
    (process.folder / "config.toml").write_text(
        'dove_allowed_users = ["1"]\nmy_chat = "dove:1"\n[chats."dove:1"]\n[chats."dove-work:1"]\n'
        '[group_users]\ndove = []\n[dove_accounts.work]\nagent = "builtin"\n'
    )
    causes = ["turnkeeper_dove 1.0", "lost_at_import", "turnkeeper_hawk 1.0", "lost_at_build", "turnkeeper_telegram"]
    await process.serve()
    await process.until(lambda: len(pigeon.posts()) == 4)
    told = " ".join(post.text for post in pigeon.posts())
    assert await reply(process, pigeon, "Q2") == "A2"
    process.say("Q3")
    await process.until(lambda: "A3" in process.screen())
    assert '"Unknown"' not in await page(process, "/ui/settings")
    status, checked = await process.run("doctor")
    assert (status, bool(re.search(r"ok +pigeon", checked))) == (1, True)
    for text in (told, process.log.read_text(), checked):
        assert [cause for cause in causes if cause not in text] == []
        assert "Traceback" not in text


async def test_it_can_have_a_further_account(process, project):
    pigeon, settings = await pigeon_server(process, project)
    (process.folder / "config.toml").write_text(
        f'[pigeon_accounts.work]\nagent = "builtin"\nurl = "{settings["PIGEON_URL"]}"\nallowed_users = ["{ME}"]\n'
    )
    await process.serve(PIGEON_ACCOUNTS__WORK__TOKEN=settings["PIGEON_TOKEN"])
    assert await reply(process, pigeon, "Q1") == "A1"
    assert process.rows("SELECT channel FROM conversations") == [("pigeon-work",)]
