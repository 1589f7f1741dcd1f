"""The failure table."""

import asyncio
import io
import itertools
import logging
import traceback

import pytest
from aiohttp import web

from tests.support.loop import now
from tests.support.model import Reply, error, overflow, write
from tests.support.telegram import OTHER
from tests.support.world import KEY, MODEL_PORT
from turnkeeper.app import logs, settings
from turnkeeper.channels.telegram import poller
from turnkeeper.core import limits

PASSING = {
    "429": lambda _: error(429, "Rate limit reached", retry_after="2"),
    "500": lambda _: error(500),
    "timeout": Reply("Late", wait=1000),
    "reset": Reply("Half an", end="reset"),
    "cut stream": Reply("Half an", end="cut"),
    "stalled stream": Reply("Half an", end="stall"),
    "error in a 200": lambda _: web.json_response({"error": {"message": "Upstream error", "code": 502}}),
    "error in a stream": lambda _: web.Response(
        text='event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n',
        content_type="text/event-stream",
    ),
    "garbled stream": lambda _: web.Response(
        text='event: message_start\ndata: {"a\n\n', content_type="text/event-stream"
    ),
    "null event": lambda _: web.Response(text="event: message_start\ndata: null\n\n", content_type="text/event-stream"),
    "empty": Reply(""),
    "only thinking": Reply("<think>Hm.</think>"),
}


@pytest.mark.parametrize("fault", PASSING)
async def test_a_passing_failure_keeps_the_message_once_and_ends_in_an_answer(world, model, fault):
    await world.start(model=model)
    world.model.play(PASSING[fault], PASSING[fault])
    world.ask()
    await world.answered_once_in_order()
    await world.exchange()
    assert [ask.questions for ask in world.model.asks] == [["Q1"]] * 3 + [["Q1", "Q2"]]
    assert world.model.asks[-1].text("assistant") == "A1", "no error text or half answer is the assistant's"
    assert not [text for text in world.screen() if "Half" in text]
    assert len(world.notices()) <= 1


async def test_a_refused_connection_is_transient(world, model):
    await world.start(model=model)
    world.unreachable.add(MODEL_PORT)
    world.ask()
    await asyncio.sleep(60)
    world.unreachable.clear()
    await world.answered_once_in_order()
    (notice,) = world.notices()
    assert "Connection refused" in notice


async def test_an_outage_backs_off_tells_once_and_parks_after_fifteen_minutes(world):
    await world.start(sweep_s=30)
    world.model.script = lambda _: error(502, "Bad gateway")
    await world.exchange()
    times = [ask.at for ask in world.model.asks]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert gaps[0] < 1.1
    assert all(15 <= gap < 30.1 for gap in gaps[5:])
    assert len({round(gap) for gap in gaps[5:]}) > 3, "no jitter"
    assert limits.OUTAGE_S <= times[-1] - times[0] <= limits.OUTAGE_S + 31
    told, parked = world.telegram.called("sendMessage")
    assert told.at - times[0] == pytest.approx(10, abs=0.1)
    assert "Bad gateway" in parked.params["text"]
    assert world.fates() == ["parked"]

    world.model.play()
    world.say("/retry")
    await world.answered_once_in_order()


async def test_one_blip_before_a_slow_answer_gets_no_notice(world):
    await world.start()
    world.model.play(error(502), Reply("A1", wait=30))
    await world.exchange()
    assert world.screen() == ["A1"]


async def test_one_cause_is_told_three_times_a_minute_but_a_new_one_and_a_retry_always(world):
    await world.start()
    world.model.script = lambda _: error(401)
    for _ in range(6):
        await world.exchange()
    assert len(world.screen()) == 3
    world.say("/retry")
    await world.settle()
    world.model.script = lambda _: error(402)
    await world.exchange()
    assert ["key" in world.screen()[4], "quota" in world.screen()[5]] == [True, True]


async def test_the_schedule_survives_a_restart(world):
    await world.start()
    world.model.play(error(429, retry_after="100"))
    world.ask()
    await asyncio.sleep(5)
    await world.restart()
    await world.answered_once_in_order()
    assert world.model.asks[1].at - world.model.asks[0].at >= 100


@pytest.mark.slow
async def test_fifteen_messages_during_an_outage(world, mode):
    await world.start(busy_mode=mode)
    world.model.script = lambda _: error(502)
    for _ in range(15):
        world.ask()
        await asyncio.sleep(4)
    assert len(world.model.asks) <= 8
    world.model.play()
    await world.answered_once_in_order()
    assert len(world.notices()) == 1


@pytest.mark.slow
async def test_fifteen_messages_into_an_outage_that_persists_park_together(world, mode):
    await world.start(busy_mode=mode, sweep_s=30)
    world.model.script = lambda _: error(502)
    for _ in range(15):
        world.ask()
        await asyncio.sleep(4)
    await world.settle()
    assert len(world.model.asks) <= 66
    assert len(world.notices()) == 2
    assert world.fates() == ["parked"] * 15
    world.model.play()
    world.ask()
    await world.answered_once_in_order()


@pytest.mark.slow
async def test_hundreds_of_failing_turns_add_no_log_line_and_no_stack_frame(world, monkeypatch):
    output, depths = io.StringIO(), set()
    monkeypatch.setattr(logging.root, "handlers", [])
    await world.start(sweep_s=30)
    logs.set_up(logging.StreamHandler(output), settings.load().model_copy(update={"turnkeeper_log_level": "warning"}))
    step = world.agent.step
    world.agent.step = lambda *args: depths.add(len(list(traceback.walk_stack(None)))) or step(*args)
    world.model.script = lambda _: error(401, "Bad key")
    for count in range(1, 201):
        world.say("/retry" if count > 1 else "Hello")
        await world.asks(count)
        await asyncio.sleep(0.1)
    await world.settle(3000)
    assert world.rows("SELECT count(*) FROM turns WHERE ending = 'parked'") == [(count,)]
    assert len(world.model.asks) == count
    assert output.getvalue().count("Bad key") == output.getvalue().count("\n") == 1
    assert len(depths) == len(logging.root.handlers) == 1
    assert not world.engine.node.workers


async def test_fallbacks_are_tried_in_order_and_told_once(world):
    await world.start(fallback_models="openai:second, anthropic:third")
    world.model.script = lambda ask: Reply(ask.answer) if ask.model == "third" else error(500)
    await world.exchange()
    await world.exchange()
    assert [ask.model for ask in world.model.asks] == ["main", "second", "third"] * 2
    assert [ask.questions for ask in world.model.asks] == [["Q1"]] * 3 + [["Q1", "Q2"]] * 3
    assert world.rows("SELECT json_extract(body, '$.text') FROM entries") == [("Q1",), ("A1",), ("Q2",), ("A2",)]
    (notice,) = world.notices()
    assert "anthropic:third" in notice

    world.model.play(lambda ask: Reply(ask.answer), error(500))
    await world.exchange()
    await world.exchange()
    assert len(world.notices()) == 2, "a new outage is told anew"


async def test_a_turn_stays_with_the_fallback_that_works(world):
    await world.start(fallback_models="openai:second")
    world.model.play(error(500), Reply(calls=[write("a")]))
    await world.exchange()
    assert [ask.model for ask in world.model.asks] == ["main", "second", "second"]


async def test_a_fallback_with_a_bad_key_does_not_end_the_wait_for_the_primary(world):
    await world.start(fallback_models="openai:second")
    world.model.play(error(503), error(401), error(503), error(503))
    world.ask()
    await world.answered_once_in_order()
    assert [ask.model for ask in world.model.asks] == ["main", "second", "main", "main", "main"]


LASTING = {
    "auth": (lambda _: error(401, f"Incorrect API key provided: {KEY}"), "OPENAI_API_KEY"),
    "quota": (lambda _: error(429, "No more", "insufficient_quota"), "Add credit"),
    "wrong model": (lambda _: error(404, "No such model"), "Check the model's name"),
    "bad request": (lambda _: error(400, "Unknown parameter"), "Unknown parameter"),
    "content filter": (lambda _: Reply("Well", end="filter"), "refused the content"),
}


@pytest.mark.parametrize("fault", LASTING)
async def test_a_lasting_failure_parks_at_once_with_its_fix(world, fault):
    await world.start()
    world.model.script, fix = LASTING[fault]
    message = await world.exchange()
    (notice,) = world.screen()
    assert fix in notice
    assert KEY not in notice + str(world.rows("SELECT * FROM events") + world.rows("SELECT * FROM conversations"))
    assert (len(world.model.asks), world.fates()) == (1, ["parked"])
    assert "Kept for another try" in await world.command("/why", reply_to_message=world.telegram.last())
    world.model.play()
    world.ask()
    await world.answered_once_in_order()
    assert world.telegram.reactions[message["message_id"]] == ["😴", ""]


@pytest.mark.parametrize("fault", ["auth", "content filter"])  # tests/core/test_retry.py has every kind
async def test_a_lasting_failure_goes_to_the_fallback(world, fault):
    await world.start(fallback_models="openai:second")
    world.model.play(LASTING[fault][0])
    world.ask()
    await world.answered_once_in_order()
    assert [ask.model for ask in world.model.asks] == ["main", "second"]


@pytest.mark.parametrize("stopped", [False, True])
async def test_a_quota_that_resets_in_eight_hours(world, monkeypatch, stopped):
    monkeypatch.setattr(poller, "POLL_S", 600)  # or the wait is a thousand empty polls
    monkeypatch.setattr(poller, "DEAD_AFTER_S", 610)
    await world.start(sweep_s=120)
    world.model.play(error(429, "You have reached your usage limit. It resets in 8 hours."))
    began = now()
    await world.exchange()
    assert "I will go on at" in world.screen()[0]
    assert not world.engine.node.workers
    if stopped:
        await world.command("/stop")
    await world.restart(sweep_s=120)
    await asyncio.sleep(8.1 * 3600)
    assert world.answers() == ([] if stopped else [["A1"]])
    assert all(ask.at >= began + 8 * 3600 for ask in world.model.asks[1:])


async def test_an_answer_that_stays_empty_is_said_aloud(world):
    await world.start()
    world.model.script = lambda _: Reply("", end="length", thinking="and on")
    await world.exchange()
    assert "empty answer (it reached its length limit first)" in world.screen()[0]
    assert len(world.model.asks) == 1 + limits.EMPTY_RETRIES


async def test_a_truncation_after_an_empty_answer_hides_nothing_that_follows(world):
    await world.start()
    await world.exchange("{} " + "filler " * 20)
    world.model.play(Reply(""), overflow(), Reply(calls=[write("a")]))
    world.ask()
    await world.answered_once_in_order()
    assert world.model.asks[-1].results


async def test_an_answer_cut_by_the_length_limit_is_delivered_and_marked(world, model):
    await world.start(model=model)
    world.model.play(Reply("A1 and", end="length"))
    await world.exchange()
    assert world.screen()[0] == "A1 and"
    assert "cut off" in world.screen()[1]


@pytest.mark.slow
async def test_a_model_that_never_stops_calling_tools_is_parked(world):
    await world.start()
    world.model.script = lambda ask: Reply(calls=[write(f"{len(ask.results)}.txt")])
    await world.exchange()
    assert len(world.model.asks) == limits.STEPS
    assert "limit of 50 steps" in world.screen()[0]
    world.model.play()
    world.say("/retry")
    await world.answered_once_in_order()


async def test_a_bug_in_the_agent_parks_one_turn_and_no_other(world, caplog):
    world.may_crash = True
    await world.start()
    step = world.agent.step
    world.agent.step = lambda step_input, turn: (
        step(step_input, turn) if "Q1" not in step_input.context.entries[0].body.text else 1 / 0
    )
    world.ask()
    await world.exchange(user=OTHER)
    assert "ZeroDivisionError" in world.screen()[0]
    alert, answer = world.screen(OTHER)
    assert (alert.startswith("For admins:"), "ZeroDivisionError" in alert, answer) == (True, True, "A2")
    assert sum(bool(record.exc_info) for record in caplog.records) == 1


def refusing(word, status=400, message="Invalid input"):
    return lambda ask: error(status, message) if word in ask.text() else Reply(ask.answer)


async def test_a_refused_message_cannot_wedge_the_chat(world, mode):
    await world.start(busy_mode=mode)
    world.model.script = refusing("poison", message="Blocked by the content filter")
    await world.exchange()
    await world.exchange("poison {}")
    await world.exchange()
    await world.exchange()
    assert world.answers() == [["A1"], ["A3"], ["A4"]]
    assert world.fates() == ["answered", "refused", "answered", "answered"]
    assert '"poison Q2", so it no longer sees that' in world.notices()[-1]
    assert world.model.asks[-1].questions == ["Q1", "Q3", "Q4"]
    assert world.rows("SELECT count(*) FROM entries WHERE body LIKE '%poison%'") == [(1,)]


async def test_a_refused_tool_result_cannot_wedge_the_chat(world):
    await world.start()
    (world.workspace / "a").write_text("poison")
    world.model.play(Reply(calls=[("read_file", {"path": "a"})]), *[refusing("poison")] * 9)
    await world.exchange()
    await world.exchange()
    assert world.answers() == [["A2"]]


async def test_refused_earlier_attachments_leave_the_context(world):
    await world.start()
    world.telegram.files["f"] = b"data"
    world.say(caption=world.tag(), document={"file_id": "f", "file_unique_id": "u"})
    await world.settle()
    world.model.script = refusing("Attached file")
    world.ask()
    await world.answered_once_in_order()
    assert world.notices() == ["The model refused the earlier attachments, so it no longer sees them."]
    assert world.model.asks[-1].questions == ["Q1", "Q2"]


async def test_a_400_on_a_long_context_tries_the_summary_in_its_place(world):
    await world.start()
    for _ in range(4):
        await world.exchange("{} " + "filler " * 400)
    world.model.script = refusing("filler")
    world.ask()
    await world.answered_once_in_order()
    assert "a summary in its place" in world.notices()[0]


async def test_even_a_short_history_and_its_summary_cannot_wedge_the_chat(world):
    await world.start()
    await world.exchange("poison {}")
    world.model.script, world.model.summarise = refusing("poison"), lambda _: Reply("They said poison.")
    await world.exchange()
    await world.exchange()
    assert world.answers() == [["A1"], ["A3"]]


@pytest.mark.parametrize("status", [400, 404])
async def test_a_wrong_model_name_evicts_nothing(world, status):
    await world.start()
    for _ in range(4):
        await world.exchange("{} " + "filler " * 400)
    world.model.script = world.model.summarise = lambda _: error(status, "No such model")
    await world.exchange()
    await world.exchange()
    world.model.play()
    world.say("/retry")
    await world.answered_once_in_order()
    assert world.model.asks[-1].questions == list(world.asked)


async def test_a_history_that_empties_every_answer_cannot_wedge_the_chat(world):
    await world.start(busy_mode="queue")
    world.model.script = lambda ask: Reply("" if "poison" in ask.text() else ask.answer)
    world.ask("poison {}")
    await world.exchange()
    assert (world.answers(), world.fates()) == ([["A2"]], ["refused", "answered"])


async def test_a_turn_that_runs_out_of_steps_does_not_hold_up_the_queue(world):
    await world.start(busy_mode="queue")
    world.model.script = lambda ask: Reply(ask.answer) if "Q2" in ask.questions else Reply(calls=[("list_files", {})])
    world.ask()
    world.ask()
    await world.answered_once_in_order()


async def test_when_the_fallback_gives_out_mid_turn_the_primary_is_tried_again(world):
    await world.start(fallback_models="openai:second")
    world.model.play(error(500), Reply(calls=[write("a")]), error(402))
    world.ask()
    await world.answered_once_in_order()
    assert [ask.model for ask in world.model.asks] == ["main", "second", "second", "main"]
