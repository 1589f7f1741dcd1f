"""Who may talk to the bot, and how a stranger is paired."""

import asyncio
import re
from random import Random

import pytest

from tests.support.loop import now
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER, STRANGER
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.conversation import access

pytestmark = pytest.mark.both_databases


async def knock(world, user=STRANGER):
    return re.search(r"pair approve (\w+)", await world.command("Secret plans", user))[1]


async def test_a_stranger_gets_one_code_and_never_reaches_a_model(world):
    await world.start(sweep_s=60)
    code = await knock(world)
    for text in ("Hello?", "/help", code):
        world.say(text, STRANGER)
    world.say("@test_bot hello", STRANGER + 1, chat=-5)
    await world.settle()
    assert (len(world.screen(STRANGER)), world.screen(-5), world.model.asks) == (1, [], [])
    assert "Secret plans" not in str(world.rows("SELECT * FROM messages"))

    await asyncio.sleep(limits.PAIRING_S)
    with pytest.raises(SetupError, match="codes last an hour"):
        world.store.run_now(lambda tx: access.approve(tx, code, now()))
    assert await knock(world) != code


async def test_a_crowd_of_strangers_is_bounded(world):
    await world.start()
    for user in range(5000, 5100):
        world.say("Hello", user)
    await world.settle()
    assert (
        len(world.telegram.called("sendMessage")) == len(world.rows("SELECT * FROM conversations")) == limits.PAIRINGS
    )


async def test_a_paired_guest_is_let_in_and_can_be_shut_out(world):
    await world.start(busy_mode="queue")
    code = await knock(world)
    world.store.run_now(lambda tx: access.approve(tx, f" {code.lower()}", now()))
    await asyncio.sleep(1)
    assert "let in" in world.screen(STRANGER)[-1]
    assert "Only an admin" in await world.command("/model other", STRANGER)

    await world.exchange(user=STRANGER)
    world.model.play(Reply(calls=[write("a")], wait=5))
    world.ask(user=STRANGER)
    world.ask(user=STRANGER)
    await world.asks(2)
    world.store.run_now(lambda tx: access.revoke(tx, str(STRANGER), now()))
    await world.exchange(user=STRANGER)
    assert (world.answers(STRANGER), world.fates()) == ([["A1"]], ["answered", "refused", "refused"])
    assert not list(world.workspace.rglob("a"))


async def test_the_one_time_code_makes_the_first_admin(world):
    await world.start(TELEGRAM_ALLOWED_USERS="")

    def code():
        return world.store.run_now(lambda tx: access.first_admin_code(tx, world.options.roles, ["telegram"], Random()))

    first = code()
    assert code() == first, "a restart prints the same one"
    assert "private" in await world.command("ÜBERWRONG234")
    assert "You are now the admin" in await world.command(f"/start {first}")
    assert "private" in await world.command(first, OTHER)
    assert code() is None
    assert "from now on" in await world.command("/model other")
    assert not world.model.asks


async def test_a_guest_is_confined_to_a_subfolder(world):
    await world.start(TELEGRAM_ADMINS=ME)
    (world.workspace / "private").write_text("the admin's")
    reads = [("read_file", {"path": path}) for path in ("../../private", str(world.workspace / "private"))]
    world.model.play(Reply(calls=[write("mine"), *reads]))
    await world.exchange(user=OTHER)
    assert [path.parts[-3] for path in world.workspace.rglob("mine")] == ["guests"]
    assert all("outside the workspace" in result for result in world.model.asks[-1].results[1:])


async def test_a_turn_has_the_least_rights_among_its_senders(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply("Slow", wait=5), Reply(calls=[write(str(world.workspace / "a"))]))
    world.ask("@test_bot {}", OTHER, chat=-5)
    await world.asks(1)
    await world.exchange("@test_bot {}", ME, chat=-5)
    assert world.answers(-5) == [["A1", "A2"]]
    assert "outside the workspace" in world.model.asks[-1].text("tool")
    assert list(world.workspace.rglob("a")) == []


async def test_the_settings_can_grant_guests_the_model_command(world):
    await world.start(TELEGRAM_ADMINS=ME, guest_grants="model")
    assert "from now on" in await world.command("/model other", OTHER)


async def test_taking_someone_off_the_list_shuts_them_out(world):
    await world.start()
    await world.exchange(user=OTHER)
    await world.restart(TELEGRAM_ALLOWED_USERS=ME)
    assert "private" in await world.command("Hello", OTHER)
