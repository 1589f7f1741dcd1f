"""The list of models, the doubt about a name, /pair, and the routes of the page's picker."""

import pytest

from tests.support.loop import now
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from turnkeeper.engine.conversation import access

STRANGER = 5000


def labels(world, chat=ME):
    return [row[0]["text"] for row in world.telegram.last(chat)["buttons"] or ()]


async def test_a_name_that_is_not_listed_is_taken_and_doubted(world):
    world.model.listed = ["main", "llama3:latest", "gpt-5-mini"]
    await world.start()
    for name in ("gpt-5-mini", "llama3", "openai:gpt-5-mini:online", "anthropic:claude-5", "default"):
        world.say(f"/model {name}")
        await world.settle()
        assert world.screen()[-1].endswith("from now on."), name
    world.say("/model gtp-5-mini")
    await world.settle()
    assert world.screen()[-2] == "The model is openai:gtp-5-mini from now on."
    assert "openai does not list a model called gtp-5-mini" in world.screen()[-1]
    assert labels(world) == ["openai:gpt-5-mini", "Back to the default"]
    world.telegram.press(world.telegram.last(), 0)
    await world.exchange()
    assert world.model.asks[0].model == "gpt-5-mini"


async def test_a_provider_that_fails_leaves_the_configured_models_and_raises_no_doubt(world):
    await world.start(fallback_models="anthropic:backup")
    assert "No list of models came: openai" in await world.command("/model")
    assert labels(world) == ["✓ openai:main", "anthropic:backup"]
    world.say("/model other")
    await world.settle()
    assert world.screen()[-1] == "The model is openai:other from now on."
    await world.command("/model find MAI")
    assert labels(world) == ["openai:main"]


async def test_a_provider_that_hangs_holds_up_nothing(world):
    world.model.listed, world.model.list_wait = ["main"], 1000
    await world.start()
    world.say("/model")
    world.say("/model other")
    world.ask()
    await world.until(world.answers, 3)
    assert world.model.asks[0].model == "other"
    await world.settle()
    assert "within 5 s" in world.screen()[-1]


async def test_a_guest_needs_the_grant_for_the_list_and_for_a_press(world):
    world.model.listed = ["main", "other"]
    await world.start(TELEGRAM_ADMINS=ME, guest_grants="model")
    await world.command("/model", OTHER)
    menu = world.telegram.last(OTHER)
    await world.restart(guest_grants="mode")
    world.telegram.press(menu, 1, OTHER)
    await world.settle()
    assert "Only an admin" in world.screen(OTHER)[-1]
    assert "Only an admin" in await world.command("/model", OTHER)


async def test_a_client_without_buttons_gets_the_commands_as_text(world):
    world.model.listed = ["main", "other"]
    await world.start(http=True)
    reply = await world.http.openai.chat.completions.create(model="x", messages=[{"role": "user", "content": "/model"}])
    assert "\n/model openai:main\n/model openai:other\n" in reply.choices[0].message.content


@pytest.mark.both_databases
async def test_a_pairing_request_loses_its_buttons_in_each_admins_chat_however_it_is_decided(world):
    await world.start()
    await world.exchange()
    await world.exchange(user=OTHER)
    code = (await world.command("Hello", STRANGER)).split()[-1]
    await world.settle()
    assert code in await world.command("/pair")
    assert labels(world) == labels(world, OTHER) == ["Let in as a guest", "Turn away"]
    await world.store.submit(lambda tx: access.approve(tx, code, now()))
    posts = lambda: [*world.telegram.talk(ME)[1:], *world.telegram.talk(OTHER)[1:]]  # noqa: E731
    await world.until(lambda: not any(post["buttons"] for post in posts()))
    assert [post["text"].splitlines()[-1] for post in posts()] == ["→ Let in as a guest"] * 3
    assert await world.command("/pair") == "Nobody is waiting to be let in."
    assert "with a code" in await world.command("/pair approve")


@pytest.mark.both_databases
async def test_the_picker_sets_up_a_new_chat_without_a_message(world):
    (world.folder / "config.toml").write_text('[agents.work]\nmodel = "openai:worker"\n')
    await world.start(http=True)

    async def choose(what, value, status=200):
        return await world.http.call("POST", "/ui/chats/main/choices", status, json={"what": what, "value": value})

    shown = await world.http.get("/ui/chats/main/choices")
    assert (shown["agents"][:2], shown["model"], shown["effort"]) == (
        [shown["agent"], "work"],
        "openai:main",
        "default",
    )
    assert not world.rows("SELECT 1 FROM conversations")
    assert (await choose("agent", "work"))["choices"]["model"] == "openai:worker"
    await choose("model", "openai:other")
    await choose("effort", "high")
    for what, value, cause in (("agent", "x", "no agent"), ("model", "x:y", "not a model"), ("effort", "x", "must be")):
        assert cause in (await choose(what, value, 409))["error"]["message"]
    await choose("model", "a\0", 400)
    assert (await world.http.get("/ui/conversations"))["conversations"] == []

    world.model.play(Reply(wait=1000))
    await world.http.post("Q1")
    await world.asks(1)
    assert (world.model.asks[0].model, world.model.asks[0].body["reasoning_effort"]) == ("other", "high")
    assert "at work" in (await choose("agent", shown["agent"], 409))["error"]["message"]
    assert "from the next answer" in (await choose("model", "default"))["said"]
