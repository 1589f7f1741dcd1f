"""What /why and /status tell of jobs."""

import asyncio

import pytest

from tests.engine.features.test_jobs import delegate, play
from tests.engine.features.test_memory import GROUP
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER


@pytest.mark.both_databases
async def test_why_tells_how_a_messages_jobs_stand_and_what_each_has_done(world):
    await world.start()
    sub_agents = [Reply(calls=[("list_files", {})]), Reply("Q9"), Reply("Never", wait=1000)]
    play(world, [Reply(calls=[delegate("Quick")]), Reply(calls=[delegate("Slow")], wait=5)], sub_agents)
    world.ask()
    await asyncio.sleep(30)
    *_, quick, slow, hint = (await world.command("/why")).splitlines()
    assert (quick.endswith("it is done. Quick"), slow.endswith("(waiting for the model). Slow")) == (True, True)
    assert hint == "/why job 1 tells what that job has done."
    heading, *steps = (await world.command("/why job 1")).splitlines()
    assert heading.startswith("Job 1. Ended")
    assert [step.split(" ", 1)[1].split(",")[0].split(":")[0] for step in steps] == [
        "Started",
        "The model was asked",
        "A tool was started",
        "The model was asked",
        "Job 1 is done",
    ]
    assert "no job 9 of yours" in await world.command("/why job 9")
    assert "with the job's number" in await world.command("/why job one")
    assert "no job 1 of yours" in await world.command("/why job 1", OTHER)


async def test_why_follows_a_reply_to_background_and_to_the_answer_to_a_result(world):
    await world.start()
    play(world, sub_agent=[Reply("Q9", wait=5)])
    command = world.say("/background Look")
    await world.settle()
    told = await world.command("/why", reply_to_message=world.telegram.last())
    assert told.startswith("Message 2 (the result of job 1)")
    assert "\nJob 1. Ended" in told
    assert "\nJob 1. Ended" in await world.command("/why", reply_to_message=command)


async def test_why_follows_a_reply_to_a_jobs_request(world):
    await world.start()
    play(world, sub_agent=[Reply(calls=[write("AGENTS.md")])])
    await world.command("/background Set the rules")
    await world.until(lambda: "Request 1" in world.screen()[-1])
    told = await world.command("/why", reply_to_message=world.telegram.last())
    assert (told.startswith("Job 1. Running"), "The agent asked for approval" in told) == (True, True)


async def test_a_guest_is_told_only_of_their_own_jobs(world):
    await world.start(TELEGRAM_ADMINS=ME)
    play(world, [Reply(calls=[delegate("Private")]), Reply("Slow", wait=20)], [Reply("Never", wait=1000)] * 2)
    world.ask("{} @test_bot", ME, GROUP)
    await asyncio.sleep(5)
    world.ask("{} @test_bot", OTHER, GROUP)
    await asyncio.sleep(60)
    await world.command("/background Mine", OTHER, chat=GROUP)
    for command in ("/why", "/why job 1", "/status"):
        assert "Private" not in await world.command(command, OTHER, chat=GROUP)
    assert "Mine" in await world.command("/why job 2", OTHER, chat=GROUP)
    assert "Private" in await world.command("/why job 1", chat=GROUP)


async def test_status_does_not_count_a_result_as_a_message_and_lists_only_a_few_jobs(world):
    await world.start()
    play(world, [Reply("Slow", wait=200)], [Reply("Q9", wait=60), *[Reply("Never", wait=1000)] * 6])
    for _ in range(7):
        await world.command("/background Look")
    world.ask()
    await asyncio.sleep(70)
    told = await world.command("/status")
    assert ("Waiting: " in told, "yet to be reported: job 1." in told) == (False, True)
    assert (told.count("\nJob "), "/jobs lists all 6." in told) == (5, True)
