"""A platform's set-up may ask for more than tokens."""

import pytest

from turnkeeper.app.settings import load
from turnkeeper.app.setup import bots, saving
from turnkeeper.config.refusal import Refused


@pytest.mark.parametrize(
    ("name", "typed", "read"),
    [
        ("MAIL_VERIFIERS", "mx.example.org", ("mx.example.org",)),
        ("MAIL_ADDRESS", "Bot@Example.org", "bot@example.org"),
        ("MAIL_THREAD_LIMIT", "5", 5),
        ("SLACK_API_URL", "https://example.org/", "https://example.org"),
    ],
)
def test_an_answer_that_is_read_in_another_form_is_saved(name, typed, read):
    saving.save({name: typed})
    assert getattr(load(), name.lower()) == read


@pytest.mark.parametrize("typed", ["6", "many"])
def test_one_that_the_environment_overrides_is_refused(monkeypatch, typed):
    monkeypatch.setenv("MAIL_THREAD_LIMIT", "5")
    with pytest.raises(Refused, match="The environment sets MAIL_THREAD_LIMIT"):
        saving.save({"MAIL_THREAD_LIMIT": typed})


def test_only_secrets_are_hidden_as_they_are_typed():
    assert list(filter(bots.is_secret, bots.GUIDES["mail"].fields)) == ["MAIL_PASSWORD"]


def test_a_wrong_answer_is_refused_under_its_settings_name():
    with pytest.raises(Refused, match="That value for MATRIX_ALLOWED_USERS cannot be used: 'me' is not a Matrix id"):
        saving.save({"MATRIX_ALLOWED_USERS": "me"})
