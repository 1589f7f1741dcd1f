"""'Allow all for this session', on each channel."""

import asyncio

import pytest

from tests.channels.contract.platform import Trait
from tests.server.test_completions import lines
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from turnkeeper.agents.builtin.tools.files import ListFiles
from turnkeeper.core.approval import plain_question
from turnkeeper.core.rules import Rule

ALL = "Allow all for this session"


@pytest.fixture(autouse=True)
def asking_tool(monkeypatch):
    """Makes `list_files` ask as a confined command does. A real command cannot run on virtual time."""

    async def question(self, kit):
        everything = Rule("list", "every folder", everything=True)
        return plain_question("List", self.path, Rule("list", self.path), self.path, everything)

    monkeypatch.setattr(ListFiles, "question", question)


def list_folders(world):
    world.model.play(*(Reply(calls=[("list_files", {"path": path})]) for path in ("a", "b")))


def requests(world):
    return len(world.rows("SELECT 1 FROM approvals"))


@pytest.mark.parametrize("answer", ["button", "command", "name"])
async def test_one_answer_allows_all_until_the_session_is_left(stage, world, answer):
    await stage.start()
    list_folders(world)
    stage.platform.say("Q1")
    await world.until(stage.platform.posts)
    (request,) = stage.platform.posts()
    assert stage.platform.choices(request) == ["Allow once", "Always allow", "Deny", ALL]
    await asyncio.sleep(2)
    if answer == "button":
        stage.platform.press(request, 3)
    else:
        stage.platform.say("/approve 1 4" if answer == "command" else ALL.lower())
        if not stage.has(Trait.TRUSTED_SENDERS):
            await asyncio.sleep(5)
            assert world.rows("SELECT verdict FROM approvals") == [(None,)]
            stage.platform.press(request, 3)
    await stage.settle()
    list_folders(world)
    await stage.exchange("Q2")
    assert (stage.answers(), requests(world)) == (["A1", "A2"], 1)
    await stage.exchange("/new")
    await stage.exchange("/resume 1")
    list_folders(world)
    stage.platform.say("Q3")
    await world.until(lambda: requests(world) == 2)


@pytest.mark.both_databases
async def test_it_outlasts_a_restart_and_covers_no_other_person_chat_or_schedule(world):
    await world.start(TELEGRAM_ADMINS=f"{ME},{OTHER}")

    async def asks(user, chat):
        before = requests(world)
        list_folders(world)
        world.ask("{} @test_bot", user, chat)
        await asyncio.sleep(20)
        return requests(world) > before

    assert await asks(ME, -5)
    world.telegram.press(world.telegram.last(-5), 3)
    await world.settle()
    await world.restart()
    assert "every folder (for User1001, in one session)" in await world.command("/allowed")
    await world.command("/schedules run in 1m | Look", chat=-5)
    list_folders(world)
    await asyncio.sleep(90)
    for number in (2, 3):
        assert world.screen(-5)[-1].startswith(f"Request {number} from schedule 1")
        world.telegram.press(world.telegram.last(-5), 2)
        await asyncio.sleep(20)
    assert world.model.asks[-1].results[0].startswith("Denied")
    assert [await asks(ME, -5), await asks(ME, -6), await asks(OTHER, -5)] == [False, True, True]


async def test_the_page_and_an_api_client_can_choose_it(world):
    await world.start(http=True)
    list_folders(world)
    await world.http.post("Q1")
    await world.until(lambda: requests(world))
    message = await world.http.post("/approve 1 4")
    await world.settle()
    assert (await world.http.fate(message))["state"] == "applied"

    async def say(*talk):
        completion = await world.http.openai.chat.completions.create(model="any", messages=lines(*talk))
        return completion.choices[0].message.content

    list_folders(world)
    assert ALL in (asked := await say("Q2"))
    assert await say("Q2", asked, ALL) == "A2"
    assert (requests(world), world.fates().count("answered")) == (2, 2)
