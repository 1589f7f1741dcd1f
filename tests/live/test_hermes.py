"""A home made by the real Hermes, talking to the stand-ins, is imported while it runs."""

import asyncio
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from aiohttp import ClientSession, web

from tests.live.conftest import CACHE
from tests.live.stand_in import StandIn, listen
from tests.support.hermes import KEY
from tests.support.importing import contents
from tests.support.telegram import ME, TOKEN

pytestmark = pytest.mark.live


def without_parse_mode(api):
    """The stand-in takes only entities, and Hermes sends Markdown."""

    async def relay(request):
        form = {name: value for name, value in (await request.post()).items() if name != "parse_mode"}
        async with ClientSession() as client, client.post(api + request.path, data=form) as reply:
            return web.Response(body=await reply.read(), status=reply.status, content_type=reply.content_type)

    app = web.Application()
    app.router.add_post("/{path:.*}", relay)
    return app


async def start_hermes(process, home, model_url):
    import telegram  # only the `live` extra has it, and `make test` collects this file too

    api = await listen(process, without_parse_mode(process.env["TELEGRAM_API_URL"]))
    config = {
        "model": {"provider": "custom", "default": "m", "base_url": model_url, "api_key": KEY, "context_length": 10**6},
        "platforms": {"telegram": {"enabled": True, "extra": {"base_url": f"{api}/bot"}}},
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    }
    home.mkdir(parents=True)
    (home / "config.yaml").write_text(json.dumps(config))
    (home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\nTELEGRAM_ALLOWED_USERS={ME}\nTELEGRAM_HOME_CHANNEL={ME}\n")
    (libraries := home.parent / "libraries").mkdir()  # Hermes is installed without Telegram's, so it borrows ours
    (libraries / "telegram").symlink_to(Path(telegram.__file__).parent)
    env = {
        "PATH": process.env["PATH"],
        "HOME": str(home.parent),
        "PYTHONPATH": str(libraries),
        "AWS_EC2_METADATA_DISABLED": "true",
        "TELEGRAM_FALLBACK_IPS": "149.154.167.220",  # with one given it looks for none, and the next keeps it unused
        "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
    }
    with (home.parent / "hermes.log").open("wb") as log:
        command = CACHE / "hermes/bin/hermes", "gateway", "run"
        child = await asyncio.create_subprocess_exec(*command, env=env, cwd=home.parent, stdout=log, stderr=log)
    process.children.append(child)
    await process.until(lambda: process.telegram.called("getUpdates"), 120)
    return child


async def test_an_old_chat_goes_on(process):
    assert not subprocess.check_output(["ip", "route"]), "Hermes calls home: use `make test-live`, which cuts it off"
    await process.prepare()
    model, home = StandIn(), process.folder.parent / "user/.hermes"
    hermes = await start_hermes(process, home, f"{await listen(process, model.app)}/v1")
    # Everything else must come from Hermes.
    process.env = {name: process.env[name] for name in ("PATH", "TURNKEEPER_PORT", "TURNKEEPER_HOME")}

    async def exchange(number):
        def is_kept():
            with closing(sqlite3.connect(f"file:{home}/state.db?mode=ro", uri=True)) as state:
                return state.execute("SELECT 1 FROM messages WHERE content = ?", [f"A{number}"]).fetchall()

        process.say(f"Q{number}")
        await process.until(lambda: [f"A{number}"] in process.answers() and is_kept(), 120)

    async def run_import():
        status, output = await process.run("import", "hermes", HOME=str(home.parent))
        assert status == 0, output
        assert KEY not in output
        assert TOKEN not in output
        return output

    await exchange(900001)
    print(f"\n{await run_import()}")
    await exchange(900002)
    hermes.terminate()
    await hermes.wait()
    before = contents(home)
    assert "custom:m answers" in await run_import()
    assert contents(home) == before

    await process.serve(TELEGRAM_BOT_TOKEN=TOKEN)
    asked = len(model.seen)
    process.say("Q900003")
    await process.until(lambda: process.fates() == ["answered"] and len(process.answers()) == 3)
    assert model.seen[asked:] == [["Q900001", "A900001", "Q900002", "A900002", "Q900003"]]
    assert process.answers() == [["A900001"], ["A900002"], ["A900003"]]
    record = [json.loads(body)["text"] for (body,) in process.rows("SELECT body FROM entries ORDER BY id")]
    assert record == [*model.seen[-1], "A900003"], "the model's view leaves repeats out, so the record is asked too"
