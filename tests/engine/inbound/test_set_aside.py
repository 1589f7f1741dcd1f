"""A message that cannot be translated or admitted is told of, kept, and answered once when it is replayed."""

import asyncio

import pytest
from typer.testing import CliRunner

from tests.channels.contract.conftest import Stage, platforms_with
from tests.channels.contract.platform import GROUP, Trait
from tests.engine.outbound.test_unsent import alerts, broken, known_to_all
from tests.support.loop import now
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER, STRANGER
from turnkeeper.app import retention, settings
from turnkeeper.channels.telegram import translate as telegram
from turnkeeper.cli.main import app
from turnkeeper.engine.gateway import Pruning
from turnkeeper.engine.inbound import admission, owed

TOLD = "I could not take in your message"


def cli(*words):
    return CliRunner().invoke(app, list(words))


def kept(world):
    return len(world.rows("SELECT id FROM set_aside"))


async def fail_to_admit(world, text="Q1", user=OTHER, **more):
    with pytest.MonkeyPatch.context() as patch:
        broken(patch, admission, "admit")
        said = world.say(text, user, **more)
        await world.settle()
    return said


@pytest.mark.parametrize("failing", ["translation", "admission"])
@pytest.mark.parametrize("name", platforms_with(Trait.REPLAY, Trait.GROUPS))
async def test_the_sender_and_the_admin_are_told_and_a_replay_is_answered_once(world, monkeypatch, name, failing):
    await (stage := Stage(world, name)).start()
    await stage.exchange("Hello")
    with monkeypatch.context() as patch:
        broken(patch, *(stage.platform.translator if failing == "translation" else (admission, "admit")))
        said = await stage.exchange("Q1", OTHER)
        stage.platform.again(said)
        await stage.exchange("Q2", OTHER, group=GROUP, mention=True)
        await stage.exchange("Only overheard", OTHER, group=GROUP)
        await stage.exchange("Q3", STRANGER, group=GROUP, mention=True)
        await stage.exchange("Q4", STRANGER)
    assert [TOLD in text for text in stage.screen(OTHER) + stage.screen(group=GROUP)] == [True, True]
    assert "is set aside as number 1" in stage.screen()[1]
    assert (stage.screen(STRANGER), kept(world)) == ([], 4)
    for _ in range(2):
        await stage.exchange("/aside replay all")
    stage.platform.again(said)
    await stage.settle()
    assert (stage.answers(OTHER), stage.answers(group=GROUP), stage.screen(STRANGER)) == (["A1"], ["A2"], [])
    assert kept(world) == 0


@pytest.mark.both_databases
async def test_the_command_line_lists_it_and_replays_it_across_a_restart(world):
    await known_to_all(world)
    await fail_to_admit(world, "Q1 \x1b[2J"), await fail_to_admit(world, "Q2")
    await world.end()
    assert f"from telegram:{OTHER}: ZeroDivisionError" in cli("aside", "list").output
    shown = cli("aside", "show", "1").output
    assert ("Q1" in shown, "\x1b" in shown) == (True, False)
    assert [cli("aside", "replay", which).exit_code != 0 for which in ("9", "first", "1")] == [True, True, False]
    assert cli("aside", "drop", "2").output == "Dropped 1 update.\n"
    await world.start()
    await world.settle()
    assert (world.answers(OTHER), cli("aside", "list").output) == ([["A1"]], "Nothing is set aside.\n")


async def test_only_an_admin_in_private_gets_the_list_and_it_quotes_nothing(world):
    await known_to_all(world)
    await fail_to_admit(world)
    assert "Only an admin" in await world.command("/aside replay all", OTHER)
    assert "in a private chat" in await world.command("/aside", chat=-100)
    assert "with a number" in await world.command("/aside replay 1e99")
    listed = await world.command("/aside")
    assert (f"from telegram:{OTHER}: ZeroDivisionError\n" in listed, kept(world)) == (True, 1)
    assert "private words" not in "".join(world.screen() + world.screen(OTHER))


async def test_a_replay_that_fails_again_stays_and_is_told_once(world, monkeypatch):
    await known_to_all(world)
    await fail_to_admit(world)
    broken(monkeypatch, admission, "admit", lambda node, tx, incoming: incoming.content.text == "Q1")
    await world.command("/aside replay 1")
    await asyncio.sleep(30)
    assert ["could not be replayed" in text for text in alerts(world)] == [False, True]
    assert (kept(world), len(world.screen(OTHER))) == (1, 1)


async def test_it_is_kept_and_the_admin_is_told_when_its_sender_cannot_be(world, monkeypatch):
    world.may_crash = True
    await known_to_all(world)
    broken(monkeypatch, owed, "chat_of")
    await fail_to_admit(world)
    assert (kept(world), ["/aside" in text for text in alerts(world)]) == (1, [True])


async def test_a_replay_takes_the_edited_text_and_nothing_that_was_deleted(world, monkeypatch):
    await (stage := Stage(world, "discord")).start()
    with monkeypatch.context() as patch:
        broken(patch, admission, "admit")
        edited, deleted = await stage.exchange("Q1", OTHER), await stage.exchange("Q2", OTHER)
    stage.platform.edit(edited, "Q3"), stage.platform.delete(deleted)
    await stage.exchange("/aside replay all")
    assert stage.answers(OTHER) == ["A3"]


async def test_an_old_yes_is_not_replayed_into_a_request(world):
    await known_to_all(world)
    await fail_to_admit(world, "/approve", ME)
    world.model.play(Reply(calls=[("shell", {"command": "true"})]))
    world.ask()
    await world.until(lambda: world.rows("SELECT id FROM approvals"))
    await world.command("/aside replay 1")
    await asyncio.sleep(5)
    assert (world.rows("SELECT verdict FROM approvals"), kept(world)) == ([(None,)], 1)


async def test_a_replay_lets_in_nobody_who_has_been_shut_out_since(world):
    await known_to_all(world)
    await fail_to_admit(world)
    await world.restart(TELEGRAM_ALLOWED_USERS=ME)
    await world.command("/aside replay 1")
    await world.settle()
    assert (world.model.asks, kept(world)) == ([], 0)


@pytest.mark.parametrize("where", [{}, {"chat": -100}])
async def test_forget_erases_it_even_if_it_is_all_that_they_ever_sent(world, where):
    await world.start()
    await fail_to_admit(world, **where), await fail_to_admit(world, user=ME)
    await world.end()
    assert cli("forget", f"telegram:{OTHER}", "--yes").exit_code == 0
    assert world.rows("SELECT sender FROM set_aside") == [(str(ME),)]
    await world.start()


async def test_it_is_pruned_with_the_events(world):
    await world.start(keep_events_days=1)
    await fail_to_admit(world)
    await world.sleep_until(now() + retention.DAY_S + 60)
    await fail_to_admit(world, "Q2")
    pruning = asyncio.create_task(retention.keep_pruning(Pruning(world.store), settings.load, now))
    await asyncio.sleep(1)
    pruning.cancel()
    assert world.rows("SELECT id FROM set_aside") == [(2,)]


@pytest.mark.parametrize("failing", [(telegram, "read"), (admission, "admit")])
async def test_a_pasted_sign_in_address_is_not_kept(world, monkeypatch, failing):
    await known_to_all(world)
    with monkeypatch.context() as patch:
        broken(patch, *failing)
        world.say(f"Q1 http://127.0.0.1/mcp-sign-in/{'a' * 32}?code=the-code&state=1")
        await world.settle()
    ((data,),) = world.rows("SELECT data FROM set_aside")
    assert b"the-code" not in bytes(data)
    await world.exchange("/aside replay all")
    assert "Q1 [sign-in address removed]" in world.model.asks[-1].text("user")
