"""The bounds on a change of the settings."""

import itertools
from contextlib import ExitStack
from types import SimpleNamespace

from typer.testing import CliRunner

from tests.limits.table import bound
from turnkeeper.cli.main import app
from turnkeeper.config import files


@bound("A setting's value")
def test_a_long_value(folder, trial):
    trial.saw(CliRunner().invoke(app, ["config", "set", "chats.web:a.persona"], input="x" * trial.n).output)
    assert (folder / "config.toml").exists() != trial.over


@bound("The wait for another change of the settings")
def test_a_writer_that_takes_long(folder, trial, monkeypatch):
    seconds = itertools.count()
    with ExitStack() as other_writer:
        other_writer.enter_context(files.lock())

        def monotonic():
            if (now := next(seconds)) >= trial.n:
                other_writer.close()
            return now

        monkeypatch.setattr(files, "time", SimpleNamespace(monotonic=monotonic, sleep=lambda _: None))
        trial.saw(CliRunner().invoke(app, ["config", "set", "sandbox", "off"]).output)
    assert (folder / "config.toml").exists() != trial.over
