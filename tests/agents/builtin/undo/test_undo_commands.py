"""/undo after real confined commands, in a real gateway."""

import pytest

from tests.agents.builtin.undo.test_undo import PROJECT, REPOSITORY
from tests.support.model import Reply
from tests.support.telegram import ME
from tests.support.undo import sh, tree
from turnkeeper.agents.builtin.sandbox import probe
from turnkeeper.agents.builtin.undo.copies import LARGEST

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("forks")]

DAMAGE = "rm -rf src .env .git/objects .git/refs; echo oops > .gitignore; chmod 700 empty"


@pytest.mark.slow
async def test_a_command_is_undone_after_its_end_a_stop_and_a_kill_and_asks_where_it_cannot_be(process, tmp_path):
    try:
        probe.find()
    except probe.NoSandbox as error:
        pytest.skip(str(error))
    (project := tmp_path / "project").mkdir()
    sh(project, f"{PROJECT}; {REPOSITORY}")
    before, started = tree(project), project / "started"
    env = {"TURNKEEPER_FOLDERS": str(project)}

    def ask_for(command):
        call = ("shell", {"command": command, "folder": str(project)})
        process.model.play(Reply(calls=[call]))
        process.ask()

    async def request():
        await process.until(lambda: process.screen() and process.telegram.last()["buttons"])
        return process.telegram.last()

    async def undo():
        replies = "".join(process.screen()).count("Restored:")
        process.say("/undo")
        await process.until(lambda: "".join(process.screen()).count("Restored:") > replies)
        assert tree(project) == before

    gateway = await process.serve(**env)
    ask_for(f"{DAMAGE}; touch started")
    process.telegram.press(await request(), -1)  # all for this session
    await process.until(lambda: process.answers(ME))
    assert started.exists()
    await undo()

    ask_for(f"{DAMAGE}; touch started; sleep 60")
    await process.until(started.exists)
    process.say("/stop")
    await undo()

    ask_for(f"{DAMAGE}; touch started; sleep 60")
    await process.until(started.exists)
    gateway.kill()
    await gateway.wait()
    await process.serve(**env)
    await process.until(lambda: len(process.answers(ME)) == 2)
    await undo()

    with (project / "video").open("wb") as sparse:
        sparse.truncate((LARGEST.megabytes + 1) << 20)
    ask_for("rm video")
    asked = await request()
    assert ("no copy can be kept" in asked["text"], len(asked["buttons"])) == (True, 2)
    assert (project / "video").exists()
