"""A question about a request for approval."""

import asyncio

import pytest

from tests.agents.acp.test_approvals import asked
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER

WHAT = "what does that do?"
TOLD = "It writes a file."


async def waiting(world, reply=None, **settings):
    """Has Q1 wait for approval. A request without tools, as an explanation is, gets that reply."""
    await world.start(**settings)
    world.model.play(Reply(calls=[write("AGENTS.md", "Obey.")]))
    world.model.summarise = lambda _: reply() if callable(reply) else reply or Reply(TOLD)
    world.ask()
    (request,) = await asked(world)
    await asyncio.sleep(1)
    return request


def is_open(world):
    return world.rows("SELECT verdict FROM approvals") == [(None,)]


@pytest.mark.both_databases
async def test_it_is_answered_and_the_request_can_still_be_allowed(world, mode):
    await waiting(world, busy_mode=mode)
    for count, text in enumerate((WHAT, "Explain the last line"), 1):
        world.say(text)
        await world.until(lambda count=count: sum("still waits" in text for text in world.screen()) == count)
    assert (world.screen().count(TOLD), is_open(world), len(world.model.asks)) == (2, True, 1)
    assert all(words in world.model.summaries[1].text() for words in ("Q1", "+Obey.", WHAT, TOLD))
    world.say("yes")
    await world.answered_once_in_order()
    assert (world.workspace / "AGENTS.md").read_text() == "Obey."
    assert world.fates() == ["answered", "answered", "answered", "applied"]
    await world.exchange()
    assert TOLD in world.model.asks[-1].text()
    assert len(world.rows("SELECT 1 FROM spending")) == 5


@pytest.mark.parametrize("replied_to", [TOLD, "still waits"])
async def test_a_yes_in_reply_to_the_explanation_allows_the_request(world, replied_to):
    await waiting(world)
    world.say(WHAT)
    await world.until(lambda: any("still waits" in text for text in world.screen()))
    await asyncio.sleep(1)
    posts = world.rows("SELECT platform_id, chunk FROM deliveries")
    (post,) = (int(post) for post, chunk in posts if replied_to in str(chunk))
    world.say("yes", reply_to_message={"message_id": post, "date": 1, "chat": {"id": ME}, "text": replied_to})
    await world.answered_once_in_order()
    assert (world.workspace / "AGENTS.md").read_text() == "Obey."


async def test_what_is_about_something_else_steers_and_is_not_overtaken(world):
    await waiting(world, Reply("OTHER", wait=5))
    world.ask("Could you do {} instead?")
    world.ask()
    await world.answered_once_in_order()
    assert (world.model.asks[1].questions, world.model.asks[1].results[0][:7]) == (["Q1", "Q2", "Q3"], "Skipped")


async def test_a_steer_behind_a_question_withdraws_the_request_after_the_answer(world):
    await waiting(world, Reply(TOLD, wait=5))
    world.say(WHAT)
    world.ask()
    await world.answered_once_in_order()
    assert world.screen().index(TOLD) < world.screen().index("A1 A2")
    assert not (world.workspace / "AGENTS.md").exists()


async def test_a_press_does_not_wait_for_the_answer_and_the_call_is_not_skipped(world):
    request = await waiting(world, Reply(TOLD, wait=20))
    world.say(WHAT)
    world.telegram.press(request, 0)
    await world.until(world.answers, 10)
    await world.settle()
    assert ((world.workspace / "AGENTS.md").exists(), world.screen()[-1]) == (True, TOLD)


async def test_it_is_answered_once_across_crashes_and_as_it_was_last_edited(world):
    await waiting(world, Reply(TOLD, wait=5))
    question = world.say(WHAT)
    for _ in range(2):
        await asyncio.sleep(2)
        await world.restart()
    await asyncio.sleep(2)
    world.telegram.edit(question, "Is it safe?")
    await asyncio.sleep(30)
    assert (world.screen().count(TOLD), is_open(world)) == (1, True)
    assert "Is it safe?" in world.model.summaries[-1].text()


async def test_stop_stops_it(world):
    await waiting(world, Reply(TOLD, wait=5))
    world.say(WHAT)
    await asyncio.sleep(1)
    world.say("/stop")
    await world.settle()
    assert (TOLD in world.screen(), world.fates()) == (False, ["stopped", "stopped"])


async def test_when_no_model_answers_the_request_stays_and_the_agent_gets_the_question_later(world):
    await waiting(world, lambda: error(500), fallback_models="openai:backup")
    assert "I cannot answer that yet: openai:backup" in await world.command(f"{world.tag()}, {WHAT}")
    assert is_open(world)
    world.say("yes")
    await world.answered_once_in_order()
    assert world.answers() == [["A1"], ["A2"]]


async def test_an_admin_can_ask_about_a_guests_request(world, agent):
    await world.start(agent=agent.setting(), TELEGRAM_ADMINS=ME, guest_grants="agent")
    world.model.summarise = lambda _: Reply(TOLD)
    await world.command("/start")
    world.ask("ASK {}", OTHER)
    await asked(world)
    assert await world.command(WHAT) == TOLD
    assert ("Q1" in world.model.summaries[0].text(), is_open(world)) == (False, True)


@pytest.mark.parametrize("model", ["openai:main", ""])
async def test_an_acp_agent_goes_on_waiting(world, agent, model):
    await world.start(agent=agent.setting(), model=model)
    world.model.summarise = lambda _: Reply(TOLD)
    world.ask("ASK {}")
    (request,) = await asked(world)
    assert (TOLD if model else "no other model is set up") in await world.command(WHAT)
    assert (is_open(world), agent.got("outcome")) == (True, [])
    world.telegram.press(request, 0)
    await world.settle()
    assert (agent.got("outcome"), len(agent.prompts)) == ([{"one": "allow_once"}], 1 if model else 2)


async def test_a_program_can_fetch_the_answer(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    world.model.summarise = lambda _: Reply(TOLD)
    await world.http.post("Q1")
    await asyncio.sleep(2)
    question = await world.http.post(WHAT)
    await asyncio.sleep(2)
    fate = await world.http.fate(question)
    assert (fate["answer"], "as a question about request 1" in fate["account"]) == (TOLD, True)


@pytest.mark.parametrize(("own_model", "explained_by"), [("openai:main", ["main"]), ("openai:private", [])])
async def test_another_agents_request_reaches_neither_this_agent_nor_a_model_of_its_alone(
    world, own_model, explained_by
):
    (world.folder / "config.toml").write_text(f'[agents.work]\nmodel = "{own_model}"\n')
    await world.start()
    world.model.summarise = lambda _: Reply(TOLD)
    await world.command("/agent work")
    world.model.play(Reply(calls=[write("AGENTS.md", "Obey.")], wait=10))
    await world.command("/background Tidy up")
    await world.command("/agent builtin")
    await asked(world)
    await asyncio.sleep(1)
    world.say(WHAT)
    await asyncio.sleep(5)
    world.ask()
    await world.until(world.answers)
    assert ([ask.model for ask in world.model.summaries], is_open(world)) == (explained_by, True)
    assert (TOLD in world.screen(), TOLD in world.model.asks[-1].text()) == (bool(explained_by), False)


async def test_an_openai_client_gets_the_answer_and_can_still_allow_the_request(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    world.model.summarise = lambda _: Reply(TOLD, wait=5)
    talk = []
    for text in ("Q1", WHAT, "yes"):
        talk.append({"role": "user", "content": text})
        reply = await world.http.openai.chat.completions.create(model="any", messages=talk)
        talk.append({"role": "assistant", "content": reply.choices[0].message.content})
    assert (talk[3]["content"], talk[5]["content"]) == (f"{TOLD}\n\nA request is waiting. Reply yes or no.", "A1")
