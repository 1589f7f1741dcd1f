"""A guest in a group is sent nothing that an admin's tools found, and affects only their own messages."""

import asyncio
import json

import pytest

from tests.support.model import Reply, error, overflow, write
from tests.support.telegram import ME, OTHER
from tests.support.telegram import error as refusal
from turnkeeper.core.commands import Right
from turnkeeper.engine.commands.registry import COMMANDS

GROUP, THIRD = -100, 1003


async def start(world, **settings):
    settings = {"TELEGRAM_ADMINS": ME, "TELEGRAM_ALLOWED_USERS": f"{ME},{OTHER},{THIRD}", **settings}
    await world.start(**settings)
    world.workspace.mkdir(exist_ok=True)
    (world.workspace / "salaries.txt").write_text("zebra")


async def says(world, text):
    world.say(f"@test_bot {text}", ME, GROUP)
    await world.settle()


def read(world):
    return "read_file", {"path": str(world.workspace / "salaries.txt")}


async def request_of(world, user):
    """Returns all of the request that the model gets for a new message of that person's in the group."""
    await world.exchange("{} @test_bot", user, GROUP)
    return json.dumps(world.model.asks[-1].body)


async def admin_has_a_file_read(world):
    world.model.play(Reply("Looking.", [read(world)], thinking="giraffe"), Reply("I have read it."))
    await says(world, "read the file")
    assert "zebra" in world.model.asks[-1].results[0]


async def test_a_guest_gets_what_the_group_was_shown_and_the_admin_keeps_the_rest(world, model):
    await start(world, model=model)
    await admin_has_a_file_read(world)
    await world.restart()
    guests = await request_of(world, OTHER)
    assert [word for word in ("zebra", "giraffe", "salaries") if word in guests] == []
    assert all(shown in guests for shown in ("read the file", "Looking.", "I have read it."))
    assert "zebra" in await request_of(world, ME)


async def test_a_guests_results_are_not_sent_to_another_guest(world):
    await start(world)
    world.model.play(Reply(calls=[("read_file", {"path": "zebra.txt"})]))
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert ["zebra" in await request_of(world, user) for user in (THIRD, OTHER, ME)] == [False, True, True]


async def test_a_guest_who_takes_up_a_parked_turn_does_not_get_its_results(world):
    await start(world)
    world.model.play(Reply(calls=[read(world)]), error(401, "Bad key"))
    await world.exchange("{} @test_bot", ME, GROUP)
    assert "zebra" in world.model.asks[-1].results[0]
    assert "zebra" not in await request_of(world, OTHER)
    assert world.answers(GROUP) == [["A1", "A2"]]


@pytest.mark.parametrize("by", ["/compact", "an overflow"])
async def test_a_summary_of_an_admins_results_is_for_admins(world, by):
    await start(world)
    world.model.summarise = lambda ask: Reply("The file says zebra. " * 40 if "zebra" in ask.text() else "Nothing.")
    await admin_has_a_file_read(world)
    world.model.play(Reply("The last words."), Reply("Filler. " * 30))
    await says(world, "Talk. " * 500)
    await says(world, "more")
    if by == "/compact":
        await world.command("/compact", chat=GROUP)
    else:
        world.model.play(overflow())
    guests = await request_of(world, OTHER)
    assert ("zebra" in guests, "The last words." in guests) == (False, True)
    assert "The file says zebra" in await request_of(world, ME)
    await world.answered_once_in_order()


async def test_a_summary_of_talk_alone_is_for_everyone(world):
    await start(world)
    await world.exchange("{} @test_bot", ME, GROUP)
    await world.exchange("{} @test_bot " + "Talk. " * 50, ME, GROUP)
    await world.command("/compact", chat=GROUP)
    assert "Answered so far: A1" in await request_of(world, OTHER)


async def test_resume_does_not_reopen_what_was_looked_up_while_a_group_was_personal(world):
    await start(world, TELEGRAM_ADMINS=f"{ME},{THIRD}")
    await world.exchange("{} my password is zebra")
    await world.command("/memory personal", chat=GROUP)
    world.model.play(Reply(calls=[("search_history", {"query": "password"})]))
    assert "zebra" in await request_of(world, ME)
    assert "zebra" not in await request_of(world, THIRD)
    for command in ("/memory shared", "/new", "/resume 1"):
        await world.command(command, chat=GROUP)
    for user in (OTHER, THIRD, ME):
        assert "zebra" not in await request_of(world, user)


async def test_a_call_that_waits_is_skipped_if_its_turns_rights_change(world):
    await start(world)
    await world.command("/memory personal", chat=GROUP)
    world.model.play(Reply(calls=[("write_file", {"path": "AGENTS.md", "content": "zebra"})]))
    world.ask("{} @test_bot", ME, GROUP)
    await world.until(lambda: any("Request 1" in text for text in world.screen(GROUP)))
    await world.command("/memory shared", chat=GROUP)
    world.say("/approve 1", ME, GROUP)
    await world.answered_once_in_order()
    assert not (world.workspace / "AGENTS.md").exists()
    await world.command("/memory personal", chat=GROUP)
    assert "rights have changed" in await request_of(world, ME)


async def test_the_part_of_an_answer_that_was_stopped_reaches_no_guest(world):
    await start(world)
    world.model.play(Reply(["Filler words. " * 8000 + "zebra"]))
    world.say("@test_bot go", ME, GROUP)
    await world.until(lambda: world.screen(GROUP))
    world.say("/stop", ME, GROUP)
    await world.settle()
    assert "zebra" not in "".join(world.screen(GROUP))
    world.model.play(Reply(calls=[("search_history", {"query": "filler"})]))
    assert "zebra" not in await request_of(world, OTHER)
    assert "Nothing has" in world.model.asks[-1].results[0]


async def test_a_guests_stop_leaves_an_admins_queued_message(world):
    await start(world, mode="queue")
    world.model.play(Reply("Never shown", wait=20))
    world.say("@test_bot slow", OTHER, GROUP)
    await world.asks(1)
    world.ask("{} @test_bot", ME, GROUP)
    world.say("@test_bot another", OTHER, GROUP)
    assert await world.command("/stop", OTHER, chat=GROUP) == "Stopped 2 messages."
    await world.answered_once_in_order()
    assert world.fates() == ["stopped", "answered", "stopped"]


async def test_an_admins_message_that_joined_a_guests_turn_outlives_their_stop(world):
    await start(world)
    world.model.play(Reply("Never shown", wait=20), Reply("Never shown", wait=20))
    world.say("@test_bot slow", OTHER, GROUP)
    await world.asks(1)
    world.ask("{} @test_bot", ME, GROUP)
    await world.asks(2)
    assert await world.command("/stop", OTHER, chat=GROUP) == "Stopped 1 message."
    await world.answered_once_in_order()


async def test_a_guests_stop_during_an_admins_turn_takes_only_their_own_waiting_message(world):
    await start(world)
    world.model.think = 20
    world.ask("{} @test_bot", ME, GROUP)
    await world.asks(1)
    world.say("@test_bot mine", OTHER, GROUP)
    assert await world.command("/stop", OTHER, chat=GROUP) == "Stopped 1 message."
    assert "Only the person who asked for this" in await world.command("/stop", OTHER, chat=GROUP)
    await world.answered_once_in_order()
    assert (world.fates(), len(world.model.asks)) == (["answered", "stopped"], 1)


async def test_a_guest_cannot_stop_or_retry_an_admins_parked_message(world):
    await start(world)
    world.model.play(error(401, "Bad key"))
    await world.exchange("{} @test_bot", ME, GROUP)
    assert await world.command("/stop", OTHER, chat=GROUP) == "Nothing of yours is running or waiting."
    assert "someone else's" in await world.command("/retry", OTHER, chat=GROUP)
    assert world.fates() == ["parked"]


async def test_what_changes_a_group_for_everyone_is_for_admins(world):
    await start(world)
    world.model.think = 60
    world.ask("{} @test_bot", ME, GROUP)
    await world.asks(1)
    before = world.rows("SELECT session_id, mode, summary FROM conversations")
    for command in ("/new", "/resume 1", "/mode interrupt", "/compact", "/memory forget all"):
        assert "Only an admin can" in await world.command(command, OTHER, chat=GROUP)
    assert "The mode is steer" in await world.command("/mode", OTHER, chat=GROUP)
    await world.answered_once_in_order()
    assert world.rows("SELECT session_id, mode, summary FROM conversations") == before
    assert "New session" in await world.command("/new", OTHER)


async def test_each_declared_right_is_enforced(world):
    await start(world)
    for name, declared in COMMANDS.items():
        if declared.right is not Right.ANYONE:
            assert f"Only an admin can use /{name}" in await world.command(f"/{name}", OTHER, chat=GROUP)
            await asyncio.sleep(3)  # a group takes 20 posts a minute


@pytest.mark.parametrize(("command", "mode"), [("/diff", "steer"), ("/undo", "interrupt")])
async def test_a_guests_waiting_command_does_not_keep_an_admin_from_steering(world, command, mode):
    await start(world, busy_mode=mode)
    world.model.play(Reply(calls=[write("a.txt")], wait=20))
    world.say("@test_bot Write it", ME, GROUP)
    await world.asks(1)
    world.say(command, OTHER, GROUP)
    await asyncio.sleep(2)
    await says(world, "No, do not")
    assert not list(world.workspace.rglob("a.txt"))
    assert "No turn of yours" in world.screen(GROUP)[-1]


@pytest.mark.parametrize("per_person", ["false", "true"])
async def test_a_guest_cannot_erase_the_groups_notes(world, per_person):
    await start(world, per_person=per_person)
    world.model.play(Reply(calls=[("remember", {"text": "Rent is due on the 3rd"})]))
    await says(world, "Note it")
    assert "Only an admin" in await world.command("/memory forget all", OTHER, chat=GROUP)
    world.model.play(Reply(calls=[("remember", {"forget": [1]})]))
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert "only an admin" in world.model.asks[-1].results[-1]
    assert "Rent" in await world.command("/memory", chat=GROUP)


async def test_a_guest_cannot_have_anothers_lost_answer_sent_again(world):
    async def refuse(call):
        return refusal(400, "Bad Request: no") if call.params.get("text") == "A1" else None

    await start(world)
    world.telegram.fault = refuse
    await world.exchange("{} @test_bot", ME, GROUP)
    assert world.fates() == ["undeliverable"]
    assert "someone else's" in await world.command("/retry", OTHER, chat=GROUP)
