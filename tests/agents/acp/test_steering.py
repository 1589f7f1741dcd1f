"""A follow-up and a cold agent, in each dialect."""

import asyncio

import pytest

from tests.support.telegram import ME, OTHER

STEERS = ("_session/steering", "_lazurio/steer")


@pytest.mark.slow
async def test_the_reported_timeline_with_a_follow_up_at_each_moment(world, agent, dialect):
    """The agent takes 5 s to create the session, refuses steers for 1 s and works for 9 s. Each moment has a chat."""
    script = agent.setting(dialect=dialect, boot_s=1.2, create_s=5, refuse_s=1, turn_s=9)
    moments = [("sent", seconds) for seconds in (0, 0.4, 2.4, 4.8)]
    moments += [("prompted", seconds) for seconds in (0, 0.4, 1, 4, 7.2)] + [("ending", 0), ("answered", 0)]
    users = range(2000, 2000 + len(moments))
    await world.start(agent=script, warm_agents=20, TELEGRAM_ALLOWED_USERS=",".join(map(str, users)))

    async def follow_up(user, since, seconds):
        tag = world.ask("{}" if since == "answered" else "LINGER {}", user)["text"]
        reached = {
            "sent": lambda: True,
            "prompted": lambda: tag in agent.prompts,
            "ending": lambda: tag in agent.got("ending"),
            "answered": lambda: world.answers(user),
        }
        await world.until(reached[since])
        await asyncio.sleep(seconds)
        world.ask(user=user)

    await asyncio.gather(*(follow_up(user, *moment) for user, moment in zip(users, moments, strict=True)))
    await world.answered_once_in_order()
    expected = [1] * (len(moments) - 1) + [2]
    assert [len(world.screen(user)) for user in users] == expected
    turns = "SELECT count(*) FROM turns JOIN conversations c ON c.id = conversation_id GROUP BY chat ORDER BY chat"
    assert [count for (count,) in world.rows(turns)] == expected
    assert bool(agent.got("session/cancel")) == (dialect == "none")
    assert bool(agent.got(*STEERS)) == (dialect != "none")


@pytest.mark.slow
async def test_a_follow_up_round_the_very_end_is_answered_once(world, agent, dialect):
    users = range(2000, 2009)
    script = agent.setting(dialect=dialect, turn_s=0.6)
    await world.start(agent=script, warm_agents=20, TELEGRAM_ALLOWED_USERS=",".join(map(str, users)))

    async def follow_up(user):
        tag = world.ask(user=user)["text"]
        await world.until(lambda: tag in agent.prompts)
        await asyncio.sleep(0.4 + (user - users[0]) * 0.025)
        world.ask(user=user)

    await asyncio.gather(*map(follow_up, users))
    await world.answered_once_in_order()


@pytest.mark.parametrize("dialect", ["steering", "lazurio"])
async def test_why_tells_not_begun_from_ended_and_joined_is_shown_only_when_true(world, agent, dialect):
    await world.start(agent=agent.setting(dialect=dialect, refuse_s=2))
    world.ask("LINGER {}")
    await world.until(lambda: agent.prompts)
    early = await world.exchange()
    assert "refusals: the agent had not begun" in await world.command("/why")
    assert world.telegram.reactions[early["message_id"]] == ["👀", "👍"]
    assert world.telegram.called("setMessageReaction")[-1].at >= agent.lines("taken")[0]["at"]
    assert len(world.rows("SELECT * FROM events WHERE kind = 'offer_refused'")) == 1

    await world.restart(agent=agent.setting(dialect=dialect, refuse_s=100))
    world.ask("LINGER {}")
    await world.until(lambda: len(agent.prompts) == 2)
    late = await world.exchange()
    assert "the agent finished after" in await world.command("/why")
    assert "👍" not in world.telegram.reactions[late["message_id"]]
    assert world.answers() == [["A1", "A2"], ["A3"], ["A4"]]


@pytest.mark.parametrize("word", ["TOOL", "SHOW"])
async def test_with_no_dialect_work_is_never_cancelled_and_the_person_is_told(world, agent, word):
    await world.start(agent=agent.setting(dialect="none", turn_s=3))
    world.ask(f"{word} {{}}")
    await world.until(world.screen)
    world.ask()
    world.ask()
    await world.answered_once_in_order()
    assert world.answers() == [["A1"], ["A2", "A3"]]
    assert sum("will get it next" in text for text in world.screen()) == 1
    assert not agent.got("session/cancel")


async def test_an_unconfirmed_steer_is_told_and_not_sent_again_unasked(world, agent):
    await world.start(agent=agent.setting(steer="mute"))
    world.ask("LINGER {}")
    await world.until(lambda: agent.prompts)
    await world.exchange()
    assert 'cannot tell whether the agent got "Q2"' in world.notices()[0]
    assert (len(agent.got(*STEERS)), len(agent.prompts), world.fates()) == (1, 1, ["answered", "parked"])
    world.say("/retry")
    await world.answered_once_in_order()


async def test_an_unconfirmed_steer_is_resent_where_the_dialect_deduplicates(world, agent):
    await world.start(agent=agent.setting(dialect="lazurio", steer="mute"))
    world.ask("LINGER {}")
    await world.until(lambda: agent.prompts)
    await world.exchange()
    first, again = agent.got(*STEERS)
    assert (first, world.screen()) == (again, ["A1 A2"])


async def test_a_steer_that_starts_a_turn_of_its_own_is_delivered_once(world, agent):
    await world.start(agent=agent.setting(steer="own_turn"))
    world.ask("LINGER {}")
    await world.until(lambda: agent.prompts)
    world.ask()
    await world.until(lambda: world.fates() == ["answered"] * 2)
    assert world.rows("SELECT * FROM entries WHERE body LIKE '%A2%'"), "it was called answered before it was"
    await world.answered_once_in_order()
    assert len(agent.prompts) == 1


async def test_queue_and_interrupt(world, agent):
    await world.start(agent=agent.setting(turn_s=2))
    await world.command("/mode queue")
    await world.command("/mode interrupt", OTHER)
    for user in (ME, OTHER):
        world.ask(user=user)
    await world.until(lambda: len(agent.prompts) == 2)
    for user in (ME, OTHER):
        world.ask(user=user)
    await world.settle()
    assert (world.answers(ME), world.answers(OTHER)) == ([["A1"], ["A3"]], [["A2", "A4"]])
    assert (len(agent.got("session/cancel")), agent.got(*STEERS)) == (1, [])


@pytest.mark.parametrize("obeys", [True, False])
async def test_stop_cancels_the_prompt_and_ends_an_agent_that_does_not_obey(world, agent, obeys):
    await world.start(agent=agent.setting(obey_s=0 if obeys else 1000))
    world.ask("HANG {}")
    await world.until(lambda: agent.prompts)
    assert await world.command("/stop") == "Stopped 1 message."
    await world.exchange()
    assert "Stopped by the person" in agent.prompts[-1]
    assert (len(agent.got("session/cancel")), len(agent.pids)) == (1, 1 if obeys else 2)
    assert world.fates() == ["stopped", "answered"]
    await world.until(lambda: (agent.pids[0] in agent.survivors()) == obeys)


async def test_a_held_part_during_a_cold_start_spins_nothing(world, agent):
    await world.start(agent=agent.setting(create_s=0.6))
    world.ask()
    await world.until(lambda: agent.got("session/new"))
    world.ask()
    await world.until(lambda: world.fates() == ["taken", "waiting"])
    world.ask(forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "Source"})
    await world.answered_once_in_order()
    assert world.rows("SELECT max(step) FROM turns")[0][0] <= 3


async def test_an_interrupt_while_a_cancel_settles_is_not_queued(world, agent):
    await world.start(agent=agent.setting(obey_s=1000), busy_mode="interrupt")
    world.ask("HANG {}")
    await world.until(lambda: agent.prompts)
    world.ask()
    await world.until(lambda: agent.got("session/cancel"))
    await world.exchange()
    assert world.answers() == [["A1", "A2", "A3"]]
