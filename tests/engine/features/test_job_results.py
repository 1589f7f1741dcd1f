"""A job's result where it meets a stop, a park, an outage or someone else's message."""

import asyncio

from tests.engine.features.test_jobs import delegate, is_sub_agents, last_of_parent, play, states
from tests.engine.features.test_memory import GROUP
from tests.support.model import Reply, error
from tests.support.telegram import ME, OTHER
from turnkeeper.engine.conversation import turns


async def test_a_busy_sub_agent_hears_that_its_own_was_stopped(world):
    await world.start()

    def script(ask):
        if not is_sub_agents(ask):
            return Reply(ask.answer)
        if "Deeper" in ask.messages[1][1]:
            return Reply("Never", wait=1000)
        return Reply("Done", wait=20) if ask.results else Reply(calls=[delegate("Deeper")])

    world.model.script = script
    await world.command("/background Top")
    await world.asks(3)
    await world.command("/jobs stop 2")
    await world.settle()
    assert states(world) == ["done", "stopped"]
    assert list(filter(is_sub_agents, world.model.asks))[-1].text().endswith("> The task: Deeper\n> It was stopped.")


async def test_the_group_is_told_of_an_admins_result_that_a_guests_turn_takes_over(world):
    await world.start(TELEGRAM_ADMINS=ME)
    play(world, [error(401, "Incorrect API key")], [Reply("The code is 4711.")])
    await world.command("/background Look", chat=GROUP)
    await world.settle()
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert "4711" not in last_of_parent(world).text()
    assert world.screen(GROUP)[-2:] == [
        "A1",
        "Job 1 has ended, and /jobs 1 shows its result. I left it out of my answer, which was for someone else too.",
    ]


async def test_the_group_is_told_of_a_result_that_became_private_while_its_turn_waited(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.command("/memory personal", chat=GROUP)
    play(world, [error(401, "Incorrect API key")], [Reply("The code is 4711.")])
    await world.command("/background Look", chat=GROUP)
    await world.settle()
    await world.command("/memory shared", chat=GROUP)
    await world.exchange("{} @test_bot", ME, GROUP)
    assert "4711" not in last_of_parent(world).text()
    assert "/jobs 1 shows its result. I left it out of my answer" in world.screen(GROUP)[-1]


async def test_whoever_waits_behind_a_result_is_told_of_an_outage(world):
    await world.start()
    world.model.script = lambda ask: Reply("Done") if is_sub_agents(ask) else error(500)
    await world.command("/background Look")
    await asyncio.sleep(60)
    assert len(world.screen()) == 1
    world.ask("/queue {}")
    await asyncio.sleep(2)
    assert "I will keep trying" in world.screen()[-1]


async def test_whoever_is_parked_behind_a_result_is_told_that_their_message_is_kept(world):
    await world.start()

    def script(ask):
        world.model.think = 10
        return Reply("Done") if is_sub_agents(ask) else error(401, "Incorrect API key")

    world.model.script = script
    await world.command("/background Look")
    await world.asks(2)
    world.ask("/queue {}")
    await world.settle()
    assert world.rows("SELECT state FROM messages WHERE conversation_id = 1 AND kind = 'text'") == [("parked",)]
    assert any("What you sent is kept" in text for text in world.screen())


async def test_the_chat_is_told_once_of_a_result_that_is_parked_with_a_message(world):
    await world.start()
    world.model.script = lambda ask: Reply("Done", wait=20) if is_sub_agents(ask) else error(401, "Incorrect API key")
    await world.command("/background Look")
    world.ask()
    await world.until(lambda: states(world) == ["done"])
    await world.settle()
    await world.command("/retry")
    await world.settle()
    assert world.rows("SELECT kind FROM messages WHERE state = 'parked' ORDER BY id") == [("text",), ("result",)]
    assert world.screen().count("Job 1 has ended, and /jobs 1 shows its result.") == 1


async def test_a_fault_in_a_sub_agent_is_told_whatever_its_parent_says(world, monkeypatch):
    await world.start()
    world.may_crash, take = True, turns.take
    monkeypatch.setattr(turns, "take", lambda chat, *more: 1 / 0 if chat.rows.job else take(chat, *more))
    await world.command("/background Look")
    await world.settle()
    assert states(world) == ["failed"]
    assert "Job 1 (Look) met a fault in the gateway (ZeroDivisionError). The log has the details." in world.screen()


async def test_a_session_is_named_after_the_persons_words_and_not_a_result(world):
    await world.start()
    await world.command("/background Look")
    await world.settle()
    await world.exchange()
    assert world.rows("SELECT title FROM sessions WHERE conversation_id = 1") == [("Q1",)]
