"""A channel from another package has further accounts too, under the real commands."""

import re

import pytest

from tests.app.plugins.packages import example, lay_out, write
from tests.app.plugins.test_installed import pigeon_server, reply
from tests.support.telegram import ME


@pytest.mark.slow
async def test_an_account_is_added_to_a_running_gateway_sent_to_and_removed(process, tmp_path):
    project = tmp_path / "project"
    write(project, example())
    lay_out(project / "site", "pigeon")
    pigeon, settings = await pigeon_server(process, project)
    await process.serve()
    keys = {"agent": "builtin"} | {name.removeprefix("PIGEON_").lower(): value for name, value in settings.items()}
    words = [word for key, value in keys.items() for word in (f"pigeon_accounts.loft.{key}", value)]
    assert "has applied PIGEON_ACCOUNTS" in (await process.run("config", "set", *words))[1]
    assert await reply(process, pigeon, "Q1") == "A1"
    assert re.search(r"ok +pigeon-loft +Coo is accepted", (await process.run("doctor"))[1])

    await process.run("send", f"pigeon-loft:{ME}", "The seed has come.")
    await process.until(lambda: "The seed has come." in pigeon.posts()[-1].text)
    assert "has applied PIGEON_ACCOUNTS" in (await process.run("config", "unset", "pigeon_accounts.loft"))[1]
    assert keys["token"] not in process.log.read_text() + (process.folder / ".env").read_text()
    process.ask()
    await process.until(process.answers)
