"""The line that says what a turn's tools did, and what `/why` tells of them and to whom."""

import asyncio

import pytest

from tests.engine.features.test_fetch_approval import LOOK, fetch, turn
from tests.engine.features.test_memory import GROUP
from tests.server.test_completions import lines
from tests.support.internet import Internet
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER
from tests.support.world import KEY
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.core.record import Call, Outcome, Result
from turnkeeper.core.text import Mask
from turnkeeper.engine.conversation import trace


@pytest.mark.both_databases
async def test_one_line_says_what_was_changed_and_fetched(world, monkeypatch):
    await world.start()
    await Internet().join(world, monkeypatch)
    failing = "edit_file", {"path": "missing.md", "old_text": "a", "new_text": "b"}
    await turn(world, fetch("http://a.test/x"), [write("*a*.md"), failing, LOOK], write("*a*.md", "again"))
    await world.restart()
    await turn(world, LOOK, ("read_file", {"path": "*a*.md"}))
    assert world.telegram.traces() == ["🔧 Fetched http://a.test/x · changed *a*.md"]
    assert world.screen() == ["A1", "A2"]


def test_the_line_is_short_masked_and_one_line():
    def ran(command, outcome=Outcome.DONE, failed=False):
        return Call("1", "shell", f'{{"command": "{command}"}}'), Result("1", outcome, "", failed)

    calls = [ran(f"{'x' * 70}{KEY}"), ran("a\\n\\u001b[2Jb", failed=True), ran("sleep 9", Outcome.CANCELLED, True)]
    calls += [ran("never", Outcome.DENIED), *(ran(f"echo {number}") for number in range(500))]
    line = trace.line(calls, registry.facts(), Mask([KEY]))
    assert line == f"🔧 Ran {'x' * 70}[secret], a [2Jb (failed), sleep 9 (cut off) and 500 more"


@pytest.mark.parametrize("ending", ["stopped", "parked", "killed"])
async def test_a_turn_that_gives_no_answer_leaves_its_line_too(world, ending):
    await world.start()
    world.model.play(Reply(calls=[write("a.md")]), error(401) if ending == "parked" else Reply(wait=50))
    world.ask()
    await world.asks(2)
    if ending == "killed":
        await world.restart()
    else:
        await asyncio.sleep(5)
        world.say("/stop" if ending == "stopped" else "/retry")
    await world.settle()
    assert world.telegram.traces() == ["🔧 Changed a.md"]


async def test_the_line_takes_the_place_of_the_progress_line(world):
    await world.warm_up()
    world.slow_tools(2)
    await turn(world, write("a.md"))
    await world.settle()
    assert [call for call in world.telegram.called("sendMessage") if "(1 tool call)" in call.params["text"]]
    assert (world.screen(), world.telegram.traces()) == (["A1"], ["🔧 Changed a.md"])


async def test_a_run_with_nothing_to_report_tells_only_of_files_that_it_has_not_changed_before(world, monkeypatch):
    await world.start()
    await Internet().join(world, monkeypatch)
    await world.command("/schedules run every 1m | Look")
    runs = [fetch("http://a.test/"), write("seen"), write("seen"), write("diary")]
    silent = [reply for call in runs for reply in (Reply(calls=[call]), Reply("[SILENT]"))]
    world.model.play(*silent, Reply(calls=[write("seen")]), Reply("News."))
    await asyncio.sleep(330)
    assert world.screen()[1:] == ["Schedule 1:\n\nNews."]
    assert world.telegram.traces() == [
        "🔧 Changed seen (schedule 1)",
        "🔧 Changed diary (schedule 1)",
        "🔧 Changed seen (schedule 1)",
    ]


async def test_an_api_client_gets_the_answer_alone(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[write("a.md")]))
    completion = await world.http.openai.chat.completions.create(model="any", messages=lines("Q1"))
    assert completion.choices[0].message.content == "A1"


async def test_why_and_the_timeline_have_each_calls_arguments(world):
    await world.start(http=True)
    steps = [("write_file", {"content": f"{KEY} " * 500, "path": f"{number}.md"}) for number in range(20)]
    await turn(world, *steps)
    await world.command("/why")
    told = "".join(world.screen())
    assert [number for number in range(20) if f'… path="{number}.md"' not in told] == []
    assert KEY[:10] not in told
    timeline = await world.http.get("/ui/conversations/1/timeline")
    assert 'write_file content="[secret] ' in next(
        span["label"] for span in timeline["spans"] if span["kind"] == "tool"
    )


async def test_a_guests_why_is_about_their_own_messages(world):
    await world.start(TELEGRAM_ADMINS=ME)
    assert "no message yet" in await world.command("/why", OTHER, chat=GROUP)
    await turn(world, ("read_file", {"path": "guests.md"}), user=OTHER, chat=GROUP)
    world.model.play(Reply(calls=[("read_file", {"path": "salaries.md"})]))
    admins = await world.exchange("{} @test_bot", chat=GROUP)
    for post in (admins, world.telegram.last(GROUP)):
        assert "Only an admin" in await world.command("/why", OTHER, chat=GROUP, reply_to_message=post)
    assert 'read_file path="guests.md"' in await world.command("/why", OTHER, chat=GROUP)
    assert "salaries" not in "".join(world.screen(GROUP))
    assert "salaries" in await world.command("/why", chat=GROUP)


async def test_a_guests_why_has_no_detail_of_an_admins_turn_that_took_their_message(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.think = 10
    world.model.play(error(401, "Key of the finance team"))
    world.ask("{} @test_bot", chat=GROUP)
    await world.asks(1)
    await world.exchange("{} @test_bot", OTHER, GROUP)
    told = await world.command("/why", OTHER, chat=GROUP)
    assert ("Kept for another try" in told, "finance" in told) == (True, False)
