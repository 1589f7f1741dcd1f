"""The tables of further accounts: how they are checked, changed and shown, and that their secrets stay ours."""

import pytest

from tests.app.test_accounts import AGENT, SHOP_TOKEN
from tests.support.telegram import TOKEN
from turnkeeper.app import platforms, running
from turnkeeper.app.settings import load
from turnkeeper.app.setup import editing, screen
from turnkeeper.config import acp_agents
from turnkeeper.config.skill_variables import SkillVariables
from turnkeeper.core.errors import SetupError

VARIABLE = "TELEGRAM_ACCOUNTS__SHOP__BOT_TOKEN"
TABLE = '[telegram_accounts.shop]\nagent = "clerk"\n'
SHOP = f'{TABLE}bot_token = "{SHOP_TOKEN}"\n'
SLACK = '[slack_accounts.{0}]\nagent = "clerk"\nbot_token = "xoxb-{0}"\napp_token = "xapp-{1}"\n'


@pytest.fixture(autouse=True)
def first_account(folder):
    (folder / ".env").write_text(f"TURNKEEPER_MODEL=ollama:small\nTELEGRAM_BOT_TOKEN={TOKEN}\n")
    (folder / "config.toml").write_text(AGENT)


@pytest.mark.parametrize(
    ("config", "fault"),
    [
        (SHOP.replace("shop", "My-Shop"), "an account's name .* takes up to 24 of a to z"),
        (SHOP.replace('agent = "clerk"', ""), "TELEGRAM_ACCOUNTS__SHOP is wrong: it needs the key agent"),
        (SHOP.replace("clerk", "clark"), r"agent under \[telegram_accounts.shop\] must be one of builtin, clerk"),
        (f'{TABLE}bot_token = "hunter2"', f"{VARIABLE} is wrong: it should be like 123456:ABC-xyz"),
        (f'{SHOP}allowed_users = ["@ann"]', "SHOP__ALLOWED_USERS is wrong: '@ann' is not a numeric id"),
        (f"{SHOP}telegram_admins = [1]", "SHOP__TELEGRAM_ADMINS is wrong: Extra inputs"),
        ('[telegram_accounts]\nagent = "clerk"', "TELEGRAM_ACCOUNTS__AGENT is wrong"),
        (f'{TABLE}bot_token = "{TOKEN}"', "telegram and telegram-shop are the same bot"),
        (SLACK.format("a", 1) + SLACK.format("b", 1), "slack-a and slack-b are the same bot"),
        (
            SLACK.format("a", 1).replace("xapp-1", ""),
            r"\[slack_accounts.a\]: Slack also needs SLACK_ACCOUNTS__A__APP_T",
        ),
        (f'{SHOP}[chats."telegram-shpo:-1"]', "account telegram-shpo, which is not set up.* are telegram-shop"),
        (f"{SHOP}[group_users]\ntelegram-shpo = [1]", r"telegram-shpo under \[group_users\] is for the account"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(folder, config, fault):
    (folder / "config.toml").write_text(AGENT + config)
    with pytest.raises(SetupError, match=fault) as refusal:
        running.check(load())
    assert not any(secret in str(refusal.value) for secret in (TOKEN, SHOP_TOKEN, "hunter2"))


def test_two_webhooks_with_one_path_are_refused(folder, monkeypatch):
    monkeypatch.setenv("TELEGRAM_WEBHOOK_URL", "https://one.example")
    (folder / "config.toml").write_text(f'{AGENT}{SHOP}webhook_url = "https://two.example"')
    with pytest.raises(SetupError, match=r"have the same path, /telegram\. Give each its own, such as /telegram-shop"):
        running.check(load())


def test_further_accounts_need_no_first_one_and_one_without_a_token_is_off(folder):
    (folder / "config.toml").write_text(AGENT + TABLE + SLACK.format("a", 1) + SLACK.format("b", 2))
    assert [channel.name for channel in platforms.channels(load())] == ["telegram", "slack-a", "slack-b"]
    assert VARIABLE in platforms.switched_off(load())["telegram-shop"]


def test_config_set_puts_the_token_in_dotenv_and_unset_removes_the_whole_account(folder):
    before = [(folder / name).read_text().strip() for name in (".env", "config.toml")]
    with pytest.raises(SetupError, match=r"telegram_accounts\.shop is wrong: it needs the key agent"):
        editing.change({"telegram_accounts.shop.bot_token": SHOP_TOKEN})
    values = {"agent": "clerk", "bot_token": SHOP_TOKEN, "allowed_users": "1001, 1002"}
    editing.change({f"telegram_accounts.shop.{key}": value for key, value in values.items()})
    assert f"{VARIABLE}={SHOP_TOKEN}" in (folder / ".env").read_text().replace('"', "").replace("'", "")
    assert SHOP_TOKEN not in (folder / "config.toml").read_text()
    assert platforms.roles(load()) == {("telegram-shop", "1001"): "guest", ("telegram-shop", "1002"): "guest"}
    assert platforms.implied_admins(load()) == []
    editing.change({"telegram_accounts.shop.admins": "1002"})
    assert platforms.roles(load())["telegram-shop", "1002"] == "admin"

    rows = {row["name"]: row for group in screen.groups() for row in group["settings"]}
    fields = {field["key"]: field for field in rows["telegram_accounts"]["entries"][0]["fields"]}
    assert (fields["bot_token"]["secret"], fields["allowed_users"]["value"]) == (True, "1001, 1002")
    assert "group_users.telegram-shop" in rows
    assert SHOP_TOKEN not in str(rows)

    with pytest.raises(SetupError, match="are the same bot"):
        editing.change({"telegram_bot_token": SHOP_TOKEN})
    editing.change({"telegram_accounts.shop": None})
    assert [(folder / name).read_text().strip() for name in (".env", "config.toml")] == before


def test_its_token_is_masked_and_reaches_no_program_skill_or_server(folder, monkeypatch):
    (folder / "config.toml").write_text(AGENT + TABLE)
    monkeypatch.setenv(VARIABLE, SHOP_TOKEN)
    monkeypatch.setenv("A_COPY", SHOP_TOKEN)
    settings = load()
    second_half = SHOP_TOKEN.partition(":")[2]
    assert second_half not in settings.mask(f"/bot7000000002%3A{second_half}/getMe")
    assert second_half not in str(acp_agents.foreign_environment(settings))
    assert SkillVariables(settings, folder).values("greedy", [VARIABLE, "A_COPY"]) == {}
    with pytest.raises(ValueError, match="is for the gateway alone"):
        settings.mcp_entry({"command": "server", "env": {"KEY": f"${{{VARIABLE}}}"}})


@pytest.mark.parametrize("secret", ["123456", "true", "null", "1e5"])
def test_a_variable_that_looks_like_json_stays_text(folder, monkeypatch, secret):
    (folder / "config.toml").write_text(AGENT + SHOP)
    monkeypatch.setenv("TELEGRAM_ACCOUNTS__SHOP__WEBHOOK_SECRET", secret)
    assert secret in load().secrets
