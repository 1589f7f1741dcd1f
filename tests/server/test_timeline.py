"""What the timeline tells of a crash, a failed tool and a parked turn."""

import asyncio
import time

import pytest

from tests.support.model import Reply, error, write

pytestmark = pytest.mark.both_databases


async def timeline(world):
    return await world.http.get("/ui/conversations/1/timeline")


def spans(found, kind):
    return [span for span in found["spans"] if span["kind"] == kind]


def length(span):
    return span["end"] - span["start"]


async def go_down_for(world, seconds):
    await world.end()
    world.slow_tools(0)
    await asyncio.sleep(seconds)
    await world.start(http=True)
    await world.settle()


async def test_a_tool_that_a_crash_cut_off_is_short_and_the_downtime_follows_it(world):
    await world.start(http=True)

    def slow_write(_):
        world.slow_tools(100)
        return Reply(calls=[write("a")])

    world.model.play(slow_write)
    await world.http.post("Q1")
    await world.until(lambda: world.rows("SELECT 1 FROM events WHERE kind = 'tool'"))
    await asyncio.sleep(3)
    await go_down_for(world, 33)

    found = await timeline(world)
    (tool,), (down,) = spans(found, "tool"), spans(found, "down")
    assert tool["outcome"] == "unknown"
    assert 1 <= length(tool) <= 3
    assert down["start"] == tool["end"]
    assert 33 <= length(down) <= 35


@pytest.mark.parametrize("crashes", [True, False])
async def test_a_request_does_not_last_through_the_downtime(world, crashes):
    await world.start(http=True)
    world.model.play(Reply("Never", wait=100))
    await world.http.post("Q1")
    await asyncio.sleep(10)
    if not crashes:
        await world.terminate()
    await go_down_for(world, 600)

    found = await timeline(world)
    (lost, answered), (down,) = spans(found, "request"), spans(found, "down")
    assert (lost["outcome"], answered["outcome"]) == ("dropped", "ok")
    assert 8 <= length(lost) <= 10.1
    assert (down["start"], down["end"]) == (lost["end"], answered["start"])


async def test_a_gateway_that_only_waits_writes_nothing(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    await world.http.post("Q1")
    await asyncio.sleep(10)
    assert (await world.http.status())["activity"] == "approval"
    before = world.rows("SELECT alive_at FROM conversations"), world.commits
    await asyncio.sleep(60)
    assert world.rows("SELECT alive_at FROM conversations") == before[0]
    assert world.store.shared or world.commits == before[1]  # on PostgreSQL, other tests' commits are counted too


async def test_each_of_two_calls_side_by_side_has_its_own_outcome(world):
    await world.start(http=True)

    def slow_read_and_wrong_one(_):
        world.slow_tools(5)
        return Reply(calls=[("list_files", {}), ("read_file", {"wrong": "argument"})])

    world.model.play(slow_read_and_wrong_one)
    await world.http.post("Q1")
    await world.settle()

    listing, reading = sorted(spans(await timeline(world), "tool"), key=lambda span: span["label"])
    assert (listing["outcome"], listing["detail"], reading["outcome"]) == ("ok", "", "failed")
    assert reading["label"] == 'read_file wrong="argument"'
    assert reading["detail"] in world.model.asks[-1].results
    assert reading["end"] < listing["end"]


async def test_a_parked_turn_keeps_its_cause_and_its_message_after_a_retry(world):
    await world.start(http=True)
    world.model.play(error(401, "Incorrect API key provided", "invalid_api_key"))
    await world.http.post("Q1")
    await world.settle()
    await world.http.call("POST", "/ui/conversations/1/retry")
    await world.settle()

    found = await timeline(world)
    (parked, answered), (message,) = found["turns"], found["messages"]
    assert "Incorrect API key" in parked["cause"]
    assert (answered["cause"], message["turn"]) == ("", answered["id"])
    assert [one["turn"] for one in message["earlier_tries"]] == [parked["id"]]


@pytest.mark.real_time
async def test_a_background_command_that_a_crash_cut_off_ends_where_it_was_last_seen(world, monkeypatch):
    ahead = [0]
    monkeypatch.setattr("tests.support.world.now", lambda: time.time() + ahead[0])
    monkeypatch.setattr("turnkeeper.engine.runtime.signs_of_life.SHORTEST_PAUSE_S", 0)
    await world.start(http=True, sweep_s=0.05, sandbox="off", shell_allow="sleep *")
    world.model.play(Reply(calls=[("shell", {"command": "sleep 600", "background": True})]))
    await world.http.post("Q1")
    await world.until(lambda: world.fates() == ["answered"])
    await world.until(lambda: world.rows("SELECT 1 FROM conversations WHERE job_id = 1 AND alive_at > 0"))
    await world.end()
    ahead[0] += 3600
    await world.start(http=True, sweep_s=0.05)
    await world.until(lambda: world.rows("SELECT 1 FROM jobs WHERE state = 'cut_off'"))

    found = await timeline(world)
    (job,), (down,) = found["jobs"], spans(found, "down")
    assert job["started_at"] < job["ended_at"] == down["start"]
    assert length(down) >= 3600
