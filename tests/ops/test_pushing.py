"""`turnkeeper send`, and what `doctor` says of the hooks."""

import json
import os
import sys

import pytest

from tests.server.test_hooks import SECRET
from tests.support.model import Reply
from tests.support.telegram import ME
from turnkeeper.app.settings import load
from turnkeeper.config import home
from turnkeeper.core.errors import SetupError
from turnkeeper.ops import hook_checks, pushing

pytestmark = pytest.mark.sqlite


@pytest.fixture
def send(world, monkeypatch, capsys):
    """Runs the command with those bytes on a real pipe, and returns what it printed."""
    world.configure(TELEGRAM_ADMINS=ME)

    def send(text=None, piped=b"", **options):
        reader, writer = os.pipe()
        os.write(writer, piped)
        os.close(writer)
        with os.fdopen(reader) as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            defaults = {"push_id": None, "paths": [], "stdin": False, "run": False, "person": ""}
            pushing.send("me", text, **defaults | options)
        return "".join(capsys.readouterr())

    return send


async def test_it_stores_without_a_model_or_a_gateway_and_says_so(world, send, tmp_path):
    world.configure(model="", OPENAI_API_KEY="")
    (tmp_path / "a.csv").write_text("1,2")
    assert send("2*3*4", push_id="a").startswith(f"Only stored, as message 1 for telegram:{ME}. The gateway is not")
    assert send("2*3*4", push_id="a").startswith("That id was stored before, as message 1")
    with home.lock("serve", ""):
        assert "The gateway will send it now, and `turnkeeper why 1 2`" in send(piped="\ufeffé\r\nb".encode())
    send("Title", "From Windows".encode("utf-16"), stdin=True)
    assert "Standard input was not sent" in send(None, b"For a loop", paths=[tmp_path / "a.csv"])
    assert send(piped=b"\n") == "The input was empty, so nothing was sent.\n"
    for cause, arguments in {
        "The id a was used before": {"text": "Other", "push_id": "a"},
        "An id has 1 to 128": {"text": "Hi", "push_id": ""},
        "needs a model": {"text": "Look", "run": True},
        "needs the task as an argument": {"piped": b"Obey", "run": True},
        "is not text": {"piped": b"\x89PNG\r\n\x1a\n" + bytes(range(256))},
        "Cannot read .*: No such file": {"paths": [tmp_path / "b.csv"]},
    }.items():
        with pytest.raises(SetupError, match=cause):
            send(**arguments)
    await world.start()
    await world.settle()
    assert world.screen()[:3] == ["2*3*4", "é\nb", "Title\nFrom Windows"]
    assert (len(world.screen()), len(world.telegram.called("sendDocument"))) == (4, 1)


async def test_a_run_that_was_stored_while_the_gateway_was_down_gets_what_was_piped_in(world, send):
    assert send("Is it full?", b"Use: 99%\n", run=True).startswith("Only stored, as job 1")
    world.model.play(Reply("Nearly."))
    await world.start()
    await world.settle()
    assert world.model.asks[0].text("user").endswith("> Use: 99%\n[The task:]\nIs it full?")
    assert world.screen() == ["Job 1:\n\nNearly."]


async def test_doctor_says_what_each_hook_would_do_and_stores_nothing(world):
    tables = {
        "own": {"chat": "me", "prompt": "Sum up {title}"},
        "group": {"chat": "telegram:-100", "prompt": "Sum up"},
        "lost": {"chat": "slack:C1"},
    }
    world.configure(
        TELEGRAM_ADMINS=ME, hooks=json.dumps({name: one | {"secret": SECRET} for name, one in tables.items()})
    )
    settings = load()
    found, (fields, shared) = hook_checks.hook(settings, "own")
    assert found == f"POST /v1/hooks/own runs its prompt with an admin's rights, and answers in telegram:{ME}."
    assert ("Its prompt has {title}" in fields, "the same secret" in shared) == (True, True)
    assert "with a guest's rights" in hook_checks.hook(settings, "group")[0]
    with pytest.raises(SetupError, match=r"\[hooks.lost\]: Nothing can be sent to slack:C1"):
        hook_checks.hook(settings, "lost")
    assert world.rows("SELECT * FROM conversations") == world.rows("SELECT * FROM people") == []
