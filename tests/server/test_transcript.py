"""What the page is told of a chat beyond its events: tool calls, files, answers to requests, and withdrawals."""

import asyncio
import json

import pytest

from tests.server.test_branches import events, say, shown
from tests.support.model import Reply, write
from tests.support.world import KEY
from turnkeeper.core.record import Call, Outcome, Response, Result
from turnkeeper.core.text import Mask
from turnkeeper.core.tool_facts import ToolFacts, Trace
from turnkeeper.engine.views import tool_calls


@pytest.mark.both_databases
async def test_calls_come_with_their_arguments_results_and_outcomes_and_without_secrets(world):
    await world.start(http=True)
    await say(world, "Q1")
    world.model.play(Reply(calls=[write("a.md", f"Key {KEY}"), ("read_file", {"path": "b.md"}), write("AGENTS.md")]))
    await say(world, "Q2")
    calls = (await world.http.get("/ui/chats/main/turns/2/calls"))["calls"]
    assert [(call["subject"], call["outcome"]) for call in calls] == [
        ("a.md", "done"),
        ("b.md", "failed"),
        ("AGENTS.md", "waiting"),
    ]
    assert calls[0]["arguments"][1]["value"].startswith("Key ")
    assert KEY not in json.dumps(calls)
    assert calls[1]["result"].startswith("Error")

    for _ in range(2):
        await say(world, "/approve 1 2")
    assert (await world.http.get("/ui/chats/main/turns/2/calls"))["calls"][2]["outcome"] == "denied"
    found = [(event["kind"], event["details"]) for event in await events(world, "main") if event["details"]]
    assert [details["choice"] for kind, details in found if kind == "stored"] == [
        {"label": "Deny", "outcome": "denied"},
        {"label": "Deny", "outcome": "too late"},
    ]
    answers = [(details["answers"], details["has_calls"]) for kind, details in found if kind == "delivered"]
    assert answers == [("Q1", False), ("Q2", True)]
    await say(world, "Q3", "other")
    await world.http.get("/ui/chats/other/turns/2/calls", 404)


def test_a_private_argument_is_hidden_in_the_result_too_and_when_it_cannot_be_read():
    tools = {"browser": ToolFacts(trace=Trace("used", "action", private=("fields",)))}
    typed = Call("1", "browser", json.dumps({"action": "fill", "fields": [{"ref": "e1", "text": "hunter22"}]}))
    record = [
        Response("", (typed, Call("2", "browser", '{"fields": "hunter22'))),
        Result("1", Outcome.DONE, "hunter22"),
    ]
    calls = tool_calls.shown(tool_calls.Stored(record, [], ()), tools, Mask()).calls
    assert "hunter22" not in repr(calls)
    assert [argument.value for argument in calls[0].arguments] == ["fill", "[hidden]"]


async def test_of_an_acp_agents_calls_the_titles_are_known(world, agent):
    await world.start(http=True, agent=agent.setting())
    await say(world, "Q1 TOOL")
    assert [event["details"]["has_calls"] for event in await events(world, "main") if event["post"]][-1]
    found = await world.http.get("/ui/chats/main/turns/1/calls")
    assert found == {"calls": [], "titles": ["Read file0", "Read file1"]}


async def test_a_file_has_its_size_and_caption_until_it_is_pruned(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[write("a.md", "é" * 1500), ("send_file", {"path": "a.md", "caption": "Here"})]))
    await say(world, "Q1")
    for size in (3000, None):
        (file,) = (event["details"] for event in await events(world, "main") if (event["post"] or {}).get("file"))
        assert (file["size"], file["caption"]) == (size, "Here")
        world.rows("DELETE FROM attachments")


@pytest.mark.parametrize("cause", ["interrupt", "crash", "cut"])
async def test_an_answer_comes_below_the_follow_up_that_it_took_in(world, cause):
    await world.start(http=True, busy_mode="interrupt" if cause == "interrupt" else "steer")
    world.model.play(Reply("word " * 100, seconds=10, end="cut"))
    await world.http.post("Q1")
    await asyncio.sleep(3)
    await world.http.post("Q2")
    if cause == "crash":
        await world.restart(http=True)
    await world.settle()
    assert await shown(world, "main") == ["Q1", "Q2", "A1 A2"]


async def test_an_acp_agents_text_moves_below_a_follow_up_that_steers_it(world, agent):
    await world.start(http=True, agent=agent.setting(turn_s=10))
    for text in ("SHOW Q1", "Q2"):
        await world.http.post(text)
        await asyncio.sleep(3)
    assert await shown(world, "main") == ["SHOW Q1", "Q2", "So far so good."]
    await world.settle()
    assert await shown(world, "main") == ["SHOW Q1", "Q2", "So far so good. A1 A2"]


async def test_withdrawing_twice_is_the_same_as_once(world):
    await world.start(http=True, busy_mode="queue")
    world.model.think = 10
    await world.http.post("Q1")
    await world.http.post("Q2", id="b")
    await asyncio.gather(*(world.http.call("DELETE", "/ui/chats/main/messages/b", 202) for _ in range(2)))
    await world.settle()
    await world.http.call("DELETE", "/ui/chats/main/messages/b", 202)
    assert world.rows("SELECT kind FROM events WHERE message = 2 ORDER BY number")[-1] == ("withdrawn",)
