"""An ACP agent's multiple-choice questions. The forms are shaped as the Claude and Codex adapters send them."""

import json

from tests.agents.acp.test_approvals import asked
from tests.support.telegram import ME, OTHER

COLOURS = [{"const": "red", "title": "Red", "description": "Warm"}, {"const": "blue", "title": "Blue"}]
ONE = {"type": "string", "title": "Colour", "oneOf": COLOURS}
SEVERAL = {"type": "array", "items": {"anyOf": COLOURS}}
WORDS = {"type": "string", "title": "Other"}


def form(required=(), own=True, **fields):
    schema = {"type": "object", "properties": fields, "required": required}
    params = {"mode": "form", "message": "Which?", "requestedSchema": schema, "toolCallId": "x" if own else None}
    return f"\nrequest elicitation/create {json.dumps(params)}"


def labels(request):
    return [row[0]["text"] for row in request["buttons"]]


async def test_each_question_gets_buttons_and_several_can_be_picked(world, agent):
    await world.start(agent=agent.setting())
    world.ask("{}" + form(first=ONE, first_custom=WORDS, second=SEVERAL, third={"type": "boolean"}))
    (request,) = await asked(world)
    assert request["text"] == "Request 1: Which?\n\nColour\n• Red: Warm"
    assert labels(request) == ["Red", "Blue", "Skip the rest"]
    world.telegram.press(request, 1)
    world.telegram.press((await asked(world, 2))[-1], 0)
    *_, again = await asked(world, 3)
    assert labels(again) == ["Blue", "Done", "Skip the rest"]
    world.telegram.press(again, 1)
    await asked(world, 4)
    world.say("no")
    await world.answered_once_in_order()
    assert agent.got("reply") == [{"action": "accept", "content": {"first": "blue", "second": ["red"], "third": False}}]


async def test_a_yes_picks_nothing_and_other_words_close_the_form_and_reach_the_agent(world, agent):
    await world.start(agent=agent.setting())
    world.ask("LINGER {}" + form(first=ONE, second=ONE))
    await asked(world)
    assert "Choose one" in await world.command("yes")
    await world.exchange("Green, {}")
    assert (agent.got("reply"), world.answers()) == ([{"action": "decline"}], [["A1", "A2"]])


async def test_a_form_that_needs_words_is_declined_and_shown(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange(form(["name"], first=ONE, name={"type": "string", "title": "Your name?"}))
    assert agent.got("reply") == [{"action": "decline"}]
    assert "Your name?" in world.screen()[0]


async def test_a_guest_answers_the_agents_question_and_an_admin_a_servers(world, agent):
    await world.start(agent=agent.setting(), guest_grants="agent", TELEGRAM_ADMINS=ME)
    await world.exchange()
    world.ask(form(first=ONE) + form(own=False, first=ONE), user=OTHER)
    await asked(world, chat=OTHER)
    world.say("red", OTHER)
    await asked(world, chat=ME)
    assert agent.got("reply") == [{"action": "accept", "content": {"first": "red"}}]
