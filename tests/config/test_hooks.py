"""The tables [hooks.NAME], as people write them."""

import json

import pytest

from turnkeeper.app.settings import load
from turnkeeper.config.acp_agents import foreign_environment
from turnkeeper.core.errors import SetupError

SECRET = "a-secret-of-only-letters"


@pytest.mark.parametrize("secret", [SECRET, "1234567890" * 3, "12345678901234567890e5"])
def test_the_secret_can_come_from_dotenv_and_is_hidden(folder, monkeypatch, secret):
    (folder / "config.toml").write_text('[hooks.My-CI]\nchat = " Telegram:1001"\n')
    (folder / ".env").write_text(f"TURNKEEPER_HOOKS__MY_CI__SECRET={secret}\n")
    monkeypatch.setenv("A_COPY", secret)
    settings = load()
    (hook,) = (table.hook(name) for name, table in settings.turnkeeper_hooks.items())
    assert (hook.name, hook.chat, hook.secret) == ("my-ci", "telegram:1001", secret)
    assert settings.mask.content(secret) == "[secret]"
    assert secret not in f"{hook} {settings} {foreign_environment(settings)}"
    server = {"command": "x", "env": {"KEY": "${TURNKEEPER_HOOKS__MY_CI__SECRET}"}}
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"x": server}}))
    with pytest.raises(SetupError, match="for the gateway alone"):
        settings.mcp_servers()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[hooks.ci]\nchat = "me"', "HOOKS__CI__SECRET is wrong: Field required"),
        ('[hooks.ci]\nchat = "me"\nsecret = "short"', "at least 20 characters"),
        (f'[hooks.ci]\nchat = 1001\nsecret = "{SECRET}"', 'CI__CHAT is wrong: it must be like "telegram:1001"'),
        (f'[hooks.ci]\nchat = "me"\nsecret = "{SECRET}"\nprompt = "a"\ntemplate = "b"', "but not both"),
        (f'[hooks."a/b"]\nchat = "me"\nsecret = "{SECRET}"', "is part of an address"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(folder, table, cause):
    (folder / "config.toml").write_text(table)
    with pytest.raises(SetupError, match=cause):
        load()
