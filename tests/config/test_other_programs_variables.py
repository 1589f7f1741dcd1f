"""A variable that is named like a setting of e-mail or Matrix may be another program's, and then does no harm."""

import pytest

from turnkeeper.app import platforms, settings
from turnkeeper.core.errors import SetupError

THEIRS = [
    {"MAIL_ADDRESS": "me@example.org"},
    {"MAIL_ADDRESS": "me@example.org", "MAIL_PASSWORD": "their password", "MAIL_SMTP_SERVER": "smtp.example.org"},
    {"MAIL_ADDRESS": "Me <me@example.org>", "MAIL_ADMINS": "root", "MAIL_IMAP_SERVER": "{localhost:993/ssl}INBOX"},
    {"MATRIX_HOMESERVER": "https://matrix.example.org", "MATRIX_ACCESS_TOKEN": "syt_their_token_0123456789"},
    {"MATRIX_HOMESERVER": "matrix dot example"},
]


@pytest.mark.parametrize("variables", THEIRS)
async def test_the_gateway_starts_without_that_platform(world, variables):
    (world.folder / ".env").write_text("".join(f'{name}="{value}"\n' for name, value in variables.items()))
    await world.start()
    await world.exchange()
    assert (world.screen(), platforms.configured(settings.load())) == (["A1"], ["telegram"])


def test_whoever_meant_it_for_the_gateway_is_told_what_is_missing(monkeypatch):
    monkeypatch.setenv("MAIL_ADDRESS", "bot@example.org")
    assert "since MAIL_VERIFIERS is not set" in platforms.switched_off(settings.load())["mail"]


@pytest.mark.parametrize(("name", "value"), [("MAIL_VERIFIERS", "mx.example.org"), ("TURNKEEPER_PORT", "none")])
def test_a_wrong_value_of_the_gateways_own_is_still_refused(monkeypatch, name, value):
    monkeypatch.setenv("MAIL_ADDRESS", "Me <me@example.org>")
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match="MAIL_ADDRESS" if name == "MAIL_VERIFIERS" else name):
        settings.load()
