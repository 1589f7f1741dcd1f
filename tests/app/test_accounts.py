"""Several accounts on one platform, each with its own people and its own agent."""

import asyncio
import re

import pytest

from tests.channels.contract.conftest import PLATFORMS, Stage
from tests.channels.contract.platform import GROUP
from tests.support.model import Reply
from tests.support.telegram import BOT, ME, OTHER, STRANGER, Telegram
from tests.support.world import TELEGRAM_PORT
from turnkeeper.app import platforms, pushing
from turnkeeper.app.settings import load
from turnkeeper.core import limits
from turnkeeper.core.channel import Rejected
from turnkeeper.core.errors import SetupError
from turnkeeper.core.push import Push
from turnkeeper.engine.gateway import Gateway, OperatorGateway
from turnkeeper.ops import forgetting, pairing

SHOP_TOKEN = "7000000002:AAShopShopShopShopShopShopShop"
SHOP_BOT = {**BOT, "id": 7000000002, "username": "shop_bot"}
AGENT = '[agents.clerk]\npersona = "You mind the shop."\n'
TABLE = f"""{AGENT}
[telegram_accounts.shop]
agent = "clerk"
api_url = "http://127.0.0.1:{TELEGRAM_PORT}/shop"
"""
CONFIG = f"{TABLE}allowed_users = [{ME}]\nadmins = [{ME}]\n"
SECRET = {"TELEGRAM_ACCOUNTS__SHOP__BOT_TOKEN": SHOP_TOKEN}


@pytest.fixture
def shop(world):
    """A second bot's stand-in, beside the world's own."""
    stand_in = Telegram(SHOP_TOKEN, SHOP_BOT)
    world.telegram.app.add_subapp("/shop", stand_in.app)
    return stand_in


async def start(world, config=CONFIG, **values):
    (world.folder / "config.toml").write_text(config)
    await world.start(**SECRET, **values)


async def exchange(world, bot, *args, **where):
    bot.say(*args, **where)
    await asyncio.sleep(1)
    await world.settle()


def sent_to_model(world):
    return str(world.model.asks[-1].body)


@pytest.mark.parametrize(("admins", "has_code"), [(ME, False), ("", True)])
async def test_a_further_account_brings_a_one_time_code_only_if_nobody_is_admin(world, shop, admins, has_code):
    await start(world, f"{TABLE}allowed_users = [{OTHER}]\n", TELEGRAM_ALLOWED_USERS="", TELEGRAM_ADMINS=admins)
    assert bool(await Gateway(world.engine.node).first_admin_code(["telegram", "telegram-shop"])) == has_code


async def test_one_person_has_each_accounts_agent_and_neither_learns_of_the_other(world, shop):
    await start(world)
    world.model.play(Reply(calls=[("remember", {"text": "The safe's code is walnut."})]), Reply("A1"))
    await exchange(world, shop, "Q1 about pelicans")
    assert "You mind the shop." in sent_to_model(world)
    await exchange(world, shop, "/link")
    code = re.search(r"/link (\d\S+)", shop.screen()[-1])[1]
    await world.command(f"/link {code}")
    assert len(world.rows("SELECT 1 FROM people WHERE same_as IS NOT NULL")) == 1

    await exchange(world, world.telegram, "Q2 about herons")
    assert not re.search("walnut|pelicans|mind the shop", sent_to_model(world))
    await exchange(world, shop, "/new")
    await exchange(world, shop, "Q3")
    assert "walnut" in sent_to_model(world)
    assert "herons" not in sent_to_model(world)
    assert world.answers() == [["A2"]]
    assert re.findall(r"\bA\d\b", str(shop.screen())) == ["A1", "A3"]
    assert world.rows("SELECT channel, account FROM pollers ORDER BY 1") == [
        ("telegram", "7000000001"),
        ("telegram-shop", "7000000002"),
    ]


async def test_each_account_lets_in_its_own_people(world, shop, capsys):
    await start(world)
    await exchange(world, shop, "Q1", OTHER)  # who is an admin on the first account
    assert shop.screen(OTHER)[0].startswith("This bot is private")
    assert not world.model.asks

    for bot in (shop, world.telegram):
        await exchange(world, bot, "Hello", STRANGER)
    pairing.approve(shop.screen(STRANGER)[0].split()[-1])
    assert f"(telegram-shop:{STRANGER}) is now a guest" in capsys.readouterr().out
    for bot in (shop, world.telegram):
        await exchange(world, bot, "Q2", STRANGER)
    assert ("A2" in shop.screen(STRANGER), world.answers(STRANGER)) == (True, [])

    with pytest.raises(SetupError, match=f"could be any of telegram-shop:{STRANGER}, telegram:{STRANGER}"):
        pairing.revoke(str(STRANGER))
    pairing.revoke(f"telegram:{STRANGER}")
    await exchange(world, shop, "Q3", STRANGER)
    assert shop.screen(STRANGER)[-1] == "A3"
    assert world.rows("SELECT channel, platform_id FROM pairings") == [("telegram-shop", str(OTHER))]


async def test_the_strangers_of_one_account_keep_nobody_from_asking_on_another(world, shop, monkeypatch):
    monkeypatch.setattr(limits, "PAIRINGS", 1)
    await start(world)
    for bot, user in ((shop, 5000), (shop, 5001), (world.telegram, 5002)):
        await exchange(world, bot, "Hello", user)
    assert world.rows("SELECT platform_id FROM pairings ORDER BY id") == [("5000",), ("5002",)]


async def test_two_bots_in_one_group_answer_their_own_mentions_under_their_own_rules(world, shop):
    rules = f'[group_users]\ntelegram-shop = [{ME}]\n[chats."telegram-shop:-7"]\npersona = "Rhyme."\n'
    await start(world, f"{TABLE}allowed_users = [{ME}, {OTHER}]\n{rules}")
    posts = [("@shop_bot Q1", ME), ("Q2", ME), ("@shop_bot Q3", OTHER), ("@test_bot Q4", OTHER)]
    for text, user in posts:
        world.say(text, user, -7)
        await exchange(world, shop, text, user, -7)
    assert ["Rhyme." in str(ask.body) for ask in world.model.asks] == [True, False]
    assert (len(shop.screen(-7)), len(world.screen(-7))) == (1, 1)
    answered = "SELECT c.channel, m.platform_id FROM messages m JOIN conversations c ON c.id = m.conversation_id"
    assert world.rows(f"{answered} ORDER BY m.id") == [("telegram-shop", "1"), ("telegram", "4")]


async def test_names_tell_the_accounts_apart_and_me_stays_the_first(world, shop, capsys):
    await start(world, TELEGRAM_ADMINS=ME)
    await exchange(world, world.telegram, "Q1 about herons")
    await exchange(world, shop, "Q2 about pelicans")
    settings, gateway = load(), OperatorGateway(world.store)
    known = pushing.options(settings), pushing.channels(settings)
    for name, chat in (("me", f"telegram:{ME}"), (f"Telegram-Shop:{ME}", f"telegram-shop:{ME}")):
        assert (await asyncio.to_thread(lambda name=name: gateway.rehearse(Push(name, ("",), "Hi"), *known)))[0] == chat

    forgetting.forget(f"telegram-shop:{ME}", ask=False)
    assert f"For telegram-shop:{ME} " in capsys.readouterr().out
    kept = str(world.rows("SELECT * FROM messages"))
    assert ("herons" in kept, "pelicans" in kept) == (True, False)


async def test_a_hook_runs_with_the_agent_of_the_account_that_it_names(world, shop):
    secret = "hook-0123456789abcdefghij"
    hook = f'[hooks.orders]\nsecret = "{secret}"\nchat = "telegram-shop:{ME}"\nprompt = "Q1"\n'
    await start(world, CONFIG + hook, http=True)
    await world.http.call("POST", "/v1/hooks/orders", 202, headers={"authorization": f"Bearer {secret}"}, data="Tea")
    await world.until(shop.screen)
    assert "You mind the shop." in sent_to_model(world)
    assert ("A1" in shop.screen()[0], world.screen()) == (True, [])


async def test_each_accounts_webhook_takes_only_its_own_secret(world, shop):
    config = f'{CONFIG}webhook_url = "https://chat.example/shop"\n'
    await start(world, config, http=True, TELEGRAM_WEBHOOK_URL="https://chat.example/telegram")
    await world.until(lambda: shop.webhook and world.telegram.webhook)
    assert platforms.webhook_urls(load()) == ["https://chat.example/telegram", "https://chat.example/shop"]
    shop.say("Q1")
    for bot, status in ((world.telegram, 401), (shop, 200)):
        headers = {"x-telegram-bot-api-secret-token": bot.webhook["secret_token"]}
        await world.http.call("POST", "/shop", status, headers=headers, json=shop.unconfirmed[0])
    await world.settle()
    assert (shop.screen(), world.screen()) == (["A1"], [])


async def test_adding_changing_and_removing_an_account_interrupts_no_other(world, shop):
    await world.start_on_files()
    node = world.engine.node
    first = node.channels["telegram", "7000000001"]
    world.model.play(Reply("A1 in many more words than one", seconds=120))
    world.ask()
    await world.asks(1)

    wrong = {name: f"{token}Wrong" for name, token in SECRET.items()}
    assert (await world.save(CONFIG, **wrong)).fault == ""
    ((channel, fault),) = await world.until(lambda: world.rows("SELECT channel, fault FROM pollers WHERE fault != ''"))
    assert channel == "telegram-shop"
    assert "rejected TELEGRAM_ACCOUNTS__SHOP__BOT_TOKEN" in fault
    assert (await world.save(**SECRET)).applied == ("TELEGRAM_ACCOUNTS",)
    shop.say("Q2")
    await world.until(lambda: shop.screen() == ["A2"])

    second = node.channels["telegram-shop", "7000000002"]
    await world.save(f"{TABLE}allowed_users = [{ME}, {OTHER}]\n")
    assert node.channels["telegram-shop", "7000000002"] is second
    shop.say("Q3", OTHER)
    await world.until(lambda: shop.screen(OTHER) == ["A3"])

    # Its token is still in .env, and must not give its people the usual agent.
    assert "To remove the account, take its variables out too" in (await world.save(AGENT)).fault
    assert (await world.save(**dict.fromkeys(SECRET, ""))).fault == ""
    assert not world.model.asks[0].completed
    shop.say("Q4")
    await world.settle()
    assert "A4" not in shop.screen()
    assert node.channels["telegram", "7000000001"] is first
    assert "A1 in many more words than one" in world.screen()
    assert world.rows("SELECT epoch FROM pollers WHERE channel = 'telegram'") == [(1,)]


async def test_a_failed_send_names_the_accounts_own_variable(world, shop, monkeypatch, caplog):
    async def refuse(*_, **__):
        raise Rejected("Check TELEGRAM_BOT_TOKEN")

    await start(world)
    monkeypatch.setattr("turnkeeper.channels.telegram.channel.Telegram.send", refuse)
    await exchange(world, shop, "Q1")
    assert "A delivery failed: Check TELEGRAM_ACCOUNTS__SHOP__BOT_TOKEN" in caplog.text


def as_further_account(stage):
    """Moves the stage's account from its platform's own settings to a table, whose agent is the clerk."""
    world, prefix = stage.world, f"{stage.name.upper()}_"
    for name in [name for name in world.configured if name.startswith(prefix)]:
        world.configure(**{f"{prefix}ACCOUNTS__SHOP__{name.removeprefix(prefix)}": world.configured.pop(name)})
        world._monkeypatch.delenv(name)
    world.configure(**{f"{prefix}ACCOUNTS__SHOP__AGENT": "clerk"})
    (world.folder / "config.toml").write_text(AGENT)


@pytest.mark.parametrize("name", PLATFORMS)
async def test_every_platform_serves_a_further_account_across_a_restart(world, name):
    stage = Stage(world, name)
    as_further_account(stage)
    await stage.start()
    said = await stage.exchange("Q1")
    await world.end()
    stage.platform.say("Q2")
    await stage.start()
    await world.until(lambda: len(stage.answers()) > 1, 600)
    stage.platform.again(said)
    await stage.settle()
    assert stage.answers() == ["A1", "A2"]
    assert "You mind the shop." in sent_to_model(world)
    for table in ("conversations", "identities", "pollers"):
        assert world.rows(f"SELECT DISTINCT channel FROM {table}") == [(f"{name}-shop",)]


@pytest.mark.parametrize("name", PLATFORMS)
async def test_every_platform_refuses_the_same_bot_twice(world, name):
    stage = Stage(world, name)
    first = {key: value for key, value in world.configured.items() if key.startswith(f"{name.upper()}_")}
    as_further_account(stage)
    world.configure(**first)
    with pytest.raises(SetupError, match=rf"^{name} and {name}-shop are the same bot. Give \[{name}_accounts.shop\]"):
        platforms.channels(load())


@pytest.mark.parametrize("name", ["discord", "slack"])
async def test_a_post_that_begins_by_mentioning_another_bot_is_no_follow_up_in_a_thread(world, name, monkeypatch):
    stage = Stage(world, name)
    if name == "slack":
        monkeypatch.setattr(stage.platform, "_users_info", lambda fields: {"user": {"is_bot": fields["user"] == "U77"}})

    async def post(text):
        mentions = [{"id": "77", "username": "Shop", "bot": True}, {"id": "88", "username": "Ann"}]
        fields = {"raw": text.replace("<@", "<@U")} if name == "slack" else {"mentions": mentions}
        await stage.exchange(text, group=GROUP, thread=thread, **fields)

    await stage.start()
    thread = await stage.exchange("A topic", group=GROUP)
    await stage.exchange("Q1", group=GROUP, thread=thread, mention=True)
    await post("<@77> have you any tea?")
    assert world.fates() == ["answered"]
    await post("Q2, as <@77> said")
    await post("<@88> asks Q3")
    assert stage.answers(group=GROUP) == ["A1", "A2", "A3"]
