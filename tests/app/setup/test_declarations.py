"""Each setting and each chat platform is declared once, and the rest follows from that."""

from typing import Annotated

import pytest

from turnkeeper.app.channel_registry import PLATFORMS
from turnkeeper.app.settings import AllSettings, load
from turnkeeper.app.setup.declarations import Setting, all_settings
from turnkeeper.config.declarations import NO_SECRET, About, DeclaredSettings
from turnkeeper.config.values import Key
from turnkeeper.core.errors import SetupError

BY_NAME = {setting.name: setting for setting in all_settings()}


def test_every_setting_is_listed_with_a_sentence():
    assert BY_NAME.keys() == {"TURNKEEPER_HOME", *map(str.upper, AllSettings.model_fields)}
    for setting in BY_NAME.values():
        assert setting.description[0].isupper(), setting.name
        assert setting.description.endswith("."), setting.name
    description = "Whether a mention in a text channel is answered in a new thread."
    assert BY_NAME["DISCORD_AUTO_THREAD"] == Setting("DISCORD_AUTO_THREAD", description, "Discord", "false", False)


def test_a_listed_default_can_be_typed(monkeypatch):
    unset = load().model_dump()
    for setting in all_settings():
        if setting.name != "TURNKEEPER_HOME":
            monkeypatch.setenv(setting.name, setting.default)
    assert load().model_dump() == unset


def test_every_secret_setting_is_masked_and_no_other(monkeypatch):
    forms = {
        "TURNKEEPER_DATABASE_URL": "postgresql://me:{}@host/db",
        "TELEGRAM_BOT_TOKEN": "1:{}",
        "DISCORD_BOT_TOKEN": "a.b.{}",
        "SLACK_BOT_TOKEN": "xoxb-{}",
        "SLACK_APP_TOKEN": "xapp-{}",
    }
    values = {name: forms.get(name, "{}").format(f"of-{name}") for name, setting in BY_NAME.items() if setting.secret}
    for name, value in {**values, "TURNKEEPER_MODEL": "lab:a-long-name"}.items():
        monkeypatch.setenv(name, value)
    parts = ["of-TURNKEEPER_DATABASE_URL", "of-TELEGRAM_BOT_TOKEN"]
    assert sorted(load().secrets) == sorted([*values.values(), *parts])


def test_a_key_that_is_not_declared_secret_is_refused():
    class Careless(DeclaredSettings):
        lab_key: Annotated[Key, About("Lab", "Your key.")] = NO_SECRET

    with pytest.raises(TypeError, match="lab_key"):
        Careless.declarations()


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)
def test_a_platforms_settings_have_its_name_and_its_guide_asks_for_some(platform):
    own = {name.upper() for name in platform.settings.model_fields}
    further = f"{platform.name.upper()}_ACCOUNTS"
    assert {*own, further} == {name for name in BY_NAME if name.startswith(f"{platform.name.upper()}_")}
    assert {BY_NAME[name].group for name in own} == {platform.guide.label}
    assert set(platform.guide.fields) <= own
    assert platform.guide.address_setting in {*own, None}


def test_a_chat_on_no_platform_is_named(folder):
    (folder / "config.toml").write_text('[chats."slack:C1"]\n[chats."irc:1"]')
    with pytest.raises(SetupError, match=r'^TURNKEEPER_CHATS__IRC:1__\[KEY\] is wrong: it must be like "telegram:'):
        load()
