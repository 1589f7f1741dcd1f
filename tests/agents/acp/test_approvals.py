"""An ACP agent's requests for permission."""

import asyncio

import pytest

from tests.support.telegram import ME, OTHER, error
from turnkeeper.engine.runtime import indicators


async def asked(world, count=1, chat=ME):
    def requests():
        return [message for message in world.telegram.chats[chat].values() if message["text"].startswith("Request")]

    await world.until(lambda: len(requests()) >= count)
    return requests()


async def test_a_request_shows_the_exact_command_and_a_button_answers_it(world, agent):
    await world.start(agent=agent.setting())
    world.ask("ASK {}")
    (request,) = await asked(world)
    assert request["text"] == "Request 1: Run one\n\nrm -rf *build*"
    assert [row[0]["text"] for row in request["buttons"]] == ["Allow Once", "Allow Always", "Reject Once"]
    world.telegram.press(request, 1)
    await world.answered_once_in_order()
    closed = world.telegram.chats[ME][request["message_id"]]
    assert (closed["text"].splitlines()[-1], closed["buttons"]) == ("→ Allow Always (User1001)", [])
    assert agent.got("outcome") == [{"one": "allow_always"}]
    assert len(world.telegram.called("answerCallbackQuery")) == 1


async def test_words_answer_it_once_and_are_no_steer(world, agent, mode):
    await world.start(agent=agent.setting(), busy_mode=mode)
    for count, words in enumerate(["Yes!", "no", "/approve", "/deny"], 1):
        world.ask("ASK {}")
        await asked(world, count)
        world.say(words)
        await world.until(lambda count=count: len(world.answers()) == count)
    assert [outcome["one"] for outcome in agent.got("outcome")] == ["allow_once", "reject_once"] * 2
    assert (len(agent.prompts), agent.got("_session/steering", "session/cancel")) == (4, [])
    assert await world.command("/approve") == "No request is waiting."


async def test_while_a_request_waits_the_bot_is_not_typing_and_why_tells_of_it(world, agent):
    await world.start(agent=agent.setting())
    world.ask("ASK {}")
    await asked(world)
    await world.command("/status")
    typed = len(world.telegram.called("sendChatAction"))
    await asyncio.sleep(3 * indicators.TYPING_EVERY_S)
    assert len(world.telegram.called("sendChatAction")) == typed
    world.say("yes")
    await world.until(world.answers)
    assert "The request was closed: Allow Once" in await world.command("/why")


async def test_anything_else_withdraws_it_and_joins(world, agent):
    await world.start(agent=agent.setting())
    world.ask("ASK LINGER {}")
    await asked(world)
    await world.exchange("yes, but {}")
    assert (world.answers(), agent.got("outcome")) == ([["A1", "A2"]], [{"one": "reject_once"}])


async def test_a_yes_sent_before_the_request_approves_nothing(world, agent):
    await world.start(agent=agent.setting(create_s=0.5), busy_mode="queue")
    world.ask("ASK {}")
    world.say("yes")
    await asked(world)
    assert "Request 1 waits" in await world.command("/status")
    assert not agent.got("outcome")


async def test_of_two_requests_only_the_one_pressed_is_resolved_and_a_stale_button_resolves_nothing(world, agent):
    await world.start(agent=agent.setting(), approval_timeout=5)
    world.ask("ASK {}")
    (expired,) = await asked(world)
    await world.settle()
    assert agent.got("outcome") == [{"one": "reject_once"}]
    assert "expired" in world.telegram.chats[ME][expired["message_id"]]["text"]

    await world.restart(approval_timeout=100)
    world.ask("BOTH {}")
    *_, second = await asked(world, 3)
    assert "Several requests" in await world.command("yes")
    world.telegram.press(second, 0)
    world.telegram.press(expired, 0)
    await world.until(lambda: "That request is no longer open." in world.screen())
    await world.until(lambda: len(agent.got("outcome")) == 2)
    assert agent.got("outcome")[1:] == [{"two": "allow_once"}]
    assert world.rows("SELECT verdict FROM approvals") == [("expired",), (None,), ("answered",)]

    await world.command("/stop")
    await world.until(lambda: len(agent.got("outcome")) == 3)
    assert agent.got("outcome")[2]["one"] in ("cancelled", "reject_once")


async def test_a_request_that_the_agent_gives_up_is_withdrawn(world, agent):
    await world.start(agent=agent.setting(turn_s=1))
    world.ask("GIVEUP {}")
    await world.answered_once_in_order()
    assert "no longer waits" in (await asked(world))[0]["text"]


async def test_a_long_change_is_attached_whole(world, agent):
    await world.start(agent=agent.setting())
    world.ask("DIFF {}")
    await asked(world)
    (call,) = world.telegram.called("sendDocument")
    assert call.params["document"].decode().endswith("-old" + "\n+new" * 900)


async def test_an_admin_answers_a_guests_request(world, agent):
    await world.start(agent=agent.setting(), TELEGRAM_ADMINS=ME, guest_grants="agent")
    await world.exchange()
    world.ask("ASK {}", OTHER)
    (request,) = await asked(world)
    assert "for User1002" in request["text"]
    assert "Only an admin" in await world.command("/approve 1", OTHER)
    await world.command("yes")  # to the admin's own agent
    await asyncio.sleep(10)
    assert not agent.got("outcome")
    world.telegram.press(request, 0)
    await world.answered_once_in_order()
    assert agent.got("outcome") == [{"one": "allow_once"}]


async def test_every_field_of_the_input_is_shown(world, agent):
    await world.start(agent=agent.setting())
    world.ask("ARGS {}")
    assert (await asked(world))[0]["text"].endswith('bash\n\nargs: ["-c", "rm -r data"]')


async def test_a_yes_that_was_sent_before_the_request_but_arrives_after_it_approves_nothing(world, agent):
    await world.start(agent=agent.setting(), busy_mode="queue")
    world.ask("ASK {}")
    (request,) = await asked(world)
    world.say("yes", message_id=0)
    world.say("yes", reply_to_message={**request, "message_id": 999})
    assert "Request 1 waits" in await world.command("/status")
    assert not agent.got("outcome")


@pytest.mark.parametrize("part", ["reply_markup", "document"])
async def test_a_request_that_cannot_be_shown_whole_is_denied(world, agent, part):
    async def fault(call):
        return error(400, "Bad Request: no") if part in call.params else None

    world.telegram.fault = fault
    await world.start(agent=agent.setting())
    world.ask("DIFF {}")
    await world.answered_once_in_order()
    assert agent.got("outcome") == [{"one": "reject_once"}]
    assert any("could not be shown" in text for text in world.screen())


@pytest.mark.parametrize("ending", ["/stop", "/new", "/agent builtin", "death"])
async def test_a_request_between_turns_closes_with_its_session(world, agent, ending):
    await world.start(agent=agent.setting())
    world.ask("LATER {}")
    await asked(world)
    if ending == "death":
        agent.kill(agent.pids[0])
        await world.until(lambda: any("has ended" in text for text in world.screen()))
    else:
        world.say(ending)
    await world.until(lambda: world.rows("SELECT verdict FROM approvals") == [("withdrawn",)])


async def test_a_guests_request_stays_out_of_groups_and_their_steer_withdraws_it(world, agent):
    await world.start(agent=agent.setting(turn_s=0.7), TELEGRAM_ADMINS=ME, guest_grants="agent")
    await world.command("/help")
    await world.command("/help", chat=-5)
    world.ask("ASK {}", OTHER)
    await asked(world)
    await world.exchange(user=OTHER)
    assert (agent.got("outcome"), len(world.screen(-5))) == ([{"one": "reject_once"}], 1)
    assert any("one has been asked" in text for text in world.screen(OTHER))


@pytest.mark.parametrize("chat", [None, -5], ids=["private", "group"])
async def test_a_guests_request_is_denied_at_once_when_no_admin_can_be_asked(world, agent, chat):
    await world.start(agent=agent.setting(), TELEGRAM_ADMINS=ME, guest_grants="agent")
    world.ask("ASK {} @test_bot", OTHER, chat)
    await world.until(lambda: world.answers(chat or OTHER))
    assert agent.got("outcome") == [{"one": "reject_once"}]
    assert "no admin has written" in world.screen(chat or OTHER)[0]
