"""How jobs, results and posts look to the page, the native API and a monitor."""

import asyncio

import pytest

from tests.engine.features.test_jobs import delegate, play, states
from tests.server.test_native import EVENTS, samples
from tests.support.model import Reply, error, write
from tests.support.world import now
from turnkeeper.core.errors import SetupError
from turnkeeper.core.tool_effects import CreateSchedule
from turnkeeper.engine.gateway import OperatorGateway

REMINDER = "2*3*4 and __init__.py"


@pytest.mark.both_databases
async def test_jobs_show_in_the_status_the_overview_the_timeline_and_the_metrics(world):
    await world.start(http=True)
    http = world.http
    play(world, sub_agent=[Reply("Q8", wait=100), Reply(calls=[write("AGENTS.md")]), Reply("Q9")])
    for task in ("Slow", "Asks"):
        await http.post(f"/background {task}")
        await asyncio.sleep(10)

    status = await http.status()
    assert (status["running"], status["jobs"], status["jobs_asking"]) == (False, 2, 1)
    overview = await http.get("/ui/overview")
    assert [(job["task"], job["asks"]) for job in overview["jobs"]] == [("Asks", True), ("Slow", False)]
    listed = (await http.get("/ui/conversations"))["conversations"]
    assert [one["id"] for one in overview["conversations"]] == [one["id"] for one in listed] == [1]
    during = await samples(world)
    assert (during["running_jobs task agent"], during["running_jobs task approval"]) == (1, 1)
    assert round(during["oldest_running_job_seconds"]) == 20

    (request,) = (event["post"] for event in (await http.get(EVENTS))["events"] if (event["post"] or {}).get("buttons"))
    await http.post(request["buttons"][0]["command"])
    await http.post("/jobs stop 1")
    await world.settle()
    after = await samples(world)
    assert (after["jobs_total done"], after["jobs_total stopped"], after["jobs_total failed"]) == (1, 1, 0)
    assert (after["running_jobs task approval"], after["oldest_running_job_seconds"]) == (0, 0)
    assert (await http.get("/ui/overview"))["jobs"] == []

    chats = await http.get("/ui/conversations/1/timeline")
    assert ([job["state"] for job in chats["jobs"]], chats["own_job"]) == (["stopped", "done"], None)
    own = await http.get(f"/ui/conversations/{chats['jobs'][1]['own_conversation']}/timeline")
    assert (own["own_job"]["parent"], own["jobs"], own["conversation"]["title"]) == (1, [], "Job 2 (Asks)")
    assert {"request", "approval", "tool"} <= {span["kind"] for span in own["spans"]}
    assert (await http.get("/ui/jobs/2"))["answer"] == "Q9"
    await http.get("/ui/jobs/3", 404)


async def test_a_result_or_a_post_has_an_origin_and_no_words_and_a_reminder_comes_once_as_written(world):
    await world.start(http=True)
    remind = "schedule", {"action": "remind", "when": "in 1m", "text": REMINDER}
    play(world, [Reply(calls=[delegate("Look"), remind])], [Reply("Q9", wait=20)])
    await world.http.post("Q1")
    await asyncio.sleep(70)
    for path in (EVENTS, "/ui/chats/main"):
        events = (await world.http.get(path))["events"]
        stored = [event["message"] for event in events if event["kind"] == "stored"]
        assert [(one["kind"], one["origin"], one["job"], one["schedule"], one["text"]) for one in stored] == [
            ("text", None, None, None, "Q1"),
            ("result", "job 1", 1, None, ""),
            ("post", "schedule 1", None, 1, ""),
        ]
        (reminder,) = (event["post"] for event in events if f"⏰ {REMINDER}" in str(event))
        assert (reminder["text"], reminder["markdown"], reminder.get("html")) == (f"⏰ {REMINDER}", False, None)


async def test_nothing_can_be_written_to_a_jobs_conversation_or_over_its_result(world):
    await world.start(http=True)
    play(world, [Reply("Slow", wait=100)], [error(429, retry_after="20"), Reply("Q9")])
    await world.http.post("/background Look")
    await world.http.post("Q1")
    await asyncio.sleep(2)
    await world.http.call("POST", "/ui/conversations/2/retry", 409)
    with pytest.raises(SetupError, match="no chat 2"):
        OperatorGateway(world.store, now).add_schedule(2, CreateSchedule("in 1m", "Tea", True), world.options)
    await asyncio.sleep(30)
    ((waiting,),) = world.rows("SELECT platform_id FROM messages WHERE kind = 'result' AND state = 'waiting'")
    await world.http.call("PATCH", f"/ui/chats/main/messages/{waiting}", 409, json={"text": "Forged"})
    await world.http.call("DELETE", f"/ui/chats/main/messages/{waiting}", 409)
    await world.settle()
    assert (states(world), world.model.asks[-1].questions) == (["done"], ["Q1", "Q9"])
