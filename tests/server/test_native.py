import asyncio
import base64
import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import telegram
from tests.support.model import Reply, error, write
from tests.support.telegram import ME
from turnkeeper.ops import reports

EVENTS = "/v1/conversations/main/events"


def delivered(kind, data):
    return data.get("kind") == "delivered"


async def test_a_message_is_stored_once_and_its_fate_can_be_read(world):
    await world.start(http=True)
    first = await world.http.post("Q1", id="a")
    assert (first["number"], first["state"], first["answer"]) == (1, "stored", None)
    await asyncio.gather(*(world.http.post("Q1", status=200, id="a") for _ in range(3)))
    await world.http.post("Q2", chat="other", id="a")
    await world.settle()
    fate = await world.http.fate(first)
    assert (fate["state"], fate["answer"], len(world.model.asks)) == ("answered", "A1", 2)
    assert "The answer was delivered" in fate["account"]
    await world.http.get("/v1/conversations/main/messages/b", 404)


async def test_a_cursor_has_no_gap_and_no_repeat_across_a_crash(world):
    await world.start(http=True)
    world.model.play(Reply("Slowly " * 40, seconds=20))
    await world.http.post("Q1")
    seen = [data for _, data in await world.http.frames(EVENTS, lambda _, data: data["post"])]
    await world.restart(http=True)
    rest = await world.http.frames(EVENTS + "?after=1", delivered, **{"last-event-id": str(seen[-1]["number"])})
    seen += [data for _, data in rest]
    assert [event["number"] for event in seen] == list(range(1, len(seen) + 1))
    preview, answer = (event["post"] for event in seen if event["post"])
    assert (preview["partial"], answer["id"], answer["text"]) == (True, preview["id"], "A1")


async def test_history_and_events_come_in_pages(world):
    await world.start(http=True)
    for _ in range(40):
        await world.http.post(f"/queue {world.tag()}")
    await world.settle()
    numbers, page = [], {"more": True}
    while page["more"]:
        page = await world.http.get(f"{EVENTS}?after={len(numbers)}")
        numbers += [event["number"] for event in page["events"]]
    latest = await world.http.get("/ui/chats/main")
    earlier = await world.http.get(f"/ui/chats/main?before={latest['events'][0]['number']}")
    assert numbers == list(range(1, latest["cursor"] + 1))
    assert (latest["more"], earlier["more"]) == (True, False)
    posts = [event["post"]["html"] for event in earlier["events"] + latest["events"] if event["post"]]
    assert posts == [f"<p>A{number}</p>\n" for number in range(1, 41)]


async def test_a_reader_who_comes_mid_stream_gets_the_text_so_far(world):
    await world.start(http=True)
    world.model.play(Reply([f"{number} " for number in range(4000)], seconds=40))
    await world.http.post("Q1")
    await asyncio.sleep(30)
    cursor = (await world.http.get("/ui/chats/main"))["cursor"]
    frames = await world.http.frames(f"/ui/chats/main/events?after={cursor}", lambda kind, _: kind == "status")
    assert [kind for kind, _ in frames] == ["live", "status"]
    assert " 2900 " in frames[0][1]["html"]
    assert frames[1][1]["activity"] == "writing"


async def test_a_waiting_message_can_be_edited_or_withdrawn(world):
    await world.start(http=True, busy_mode="queue")
    world.model.think = 10
    for name, text in (("a", "Q1"), ("b", "Q2"), ("c", "Q3")):
        await world.http.post(text, id=name)
    status = await world.http.status()
    assert (status["waiting"], status["sending"]) == (2, "Sending waits for an answer of its own")
    await world.http.call("PATCH", "/ui/chats/main/messages/b", 202, json={"text": "Q7"})
    await world.http.call("DELETE", "/ui/chats/main/messages/c", 202)
    await world.http.call("DELETE", "/ui/chats/main/messages/a", 409)
    await world.settle()
    assert world.fates() == ["answered", "answered", "withdrawn"]
    assert world.model.asks[-1].questions == ["Q1", "Q7"]


@pytest.mark.both_databases
async def test_an_upload_is_stored_with_its_message_and_served_inert(world):
    await world.start(http=True)
    await world.settle()
    page, world.after_commit = b"<script>1</script>\xff\xfe", world.kill
    file = {"name": '../"é".html', "media_type": "text/html", "data": base64.b64encode(page).decode()}
    posting = asyncio.create_task(world.http.post("Q1", id="a", files=[file]))
    await asyncio.wait([world.running])
    posting.cancel()
    world.after_commit = lambda: None
    await world.restart(http=True)
    await world.http.post("Q1", status=200, id="a", files=[file])
    await world.settle()
    assert [path.read_bytes() for path in (world.workspace / "received").iterdir()] == [page]
    async with world.http.request("GET", "/ui/chats/main/messages/a/files/0") as response:
        assert (await response.read(), response.content_type) == (page, "application/octet-stream")
        assert response.content_disposition.type == "attachment"
        assert "sandbox" in response.headers["content-security-policy"]
    await world.http.get("/ui/chats/main/messages/a/files/1", 404)


@pytest.mark.both_databases
async def test_the_timeline_and_the_metrics_tell_of_any_channel(world):
    await world.start(http=True)
    world.model.play(error(429, retry_after="8"), Reply(calls=[write("a")]))
    world.ask()
    await asyncio.sleep(2)
    world.ask()
    await asyncio.sleep(1)
    (running,) = (await world.http.get("/ui/overview"))["conversations"]
    status = running["status"]
    assert (running["channel"], status["activity"], status["waiting"]) == ("telegram", "retrying", 1)
    assert round(status["until"] - status["now"]) == 5
    before = await samples(world)
    assert (before["waiting_messages"], round(before["oldest_waiting_message_seconds"])) == (1, 1)
    await world.settle()
    timeline = await world.http.get(f"/ui/conversations/{running['id']}/timeline")
    spans = [(span["kind"], span["outcome"]) for span in timeline["spans"] if span["label"] != "status"]
    steps = ("backoff", "request", "tool", "request", "delivery", "delivery")  # the answer, and the tools' line
    assert spans == [("request", "failed"), *((kind, "ok") for kind in steps)]
    assert round(timeline["spans"][1]["end"] - timeline["spans"][1]["start"]) == 8
    assert [message["turn"] for message in timeline["messages"]] == [timeline["turns"][0]["id"]] * 2
    assert (await world.http.get(f"/ui/conversations/{running['id']}/why/2"))["text"] == await world.command("/why")
    after = await samples(world)
    assert [after[name] for name in ("turns_total answered", "retries_total rate_limit", "steers_total telegram")] == [
        1
    ] * 3
    assert after["tokens_total read"] > after["tokens_total written"] == 2
    assert after["delivery_delay_seconds_count telegram"] == 3


async def samples(world):
    families = text_string_to_metric_families(await world.http.get("/metrics"))
    every = (sample for family in families for sample in family.samples)
    return {" ".join([s.name.removeprefix("turnkeeper_"), *s.labels.values()]): s.value for s in every}


@pytest.mark.both_databases
async def test_the_overview_retries_what_is_parked_or_undeliverable(world, capsys):
    await world.start(http=True)
    world.model.play(error(401, "Incorrect API key"))
    await world.exchange("{} \x1b[2J")
    reports.sessions(30, json=False)
    reports.account(None, None, json=False)
    printed = capsys.readouterr().out
    assert f"telegram:{ME}" in printed
    assert printed.count("does not accept the key") == 3
    assert "\x1b" not in printed

    world.telegram.fail(["sendMessage"], lambda: telegram.error(403, "Forbidden: bot was blocked by the user"))
    assert await world.http.call("POST", "/ui/conversations/1/retry") == {"said": "Trying 1 message again."}
    await world.settle()
    reports.sessions(30, json=True)
    assert json.loads(capsys.readouterr().out)[0]["status"]["undeliverable"] == 1
    await world.http.call("POST", "/ui/conversations/1/retry")
    await world.answered_once_in_order()
    reports.account(1, 1, json=True)
    assert json.loads(capsys.readouterr().out)["state"] == "answered"
    assert await world.http.get("/ui/overview") == {"channels": [], "conversations": [], "jobs": []}
    await world.http.call("POST", "/ui/conversations/1/retry", 409)
    await world.http.call("POST", "/ui/conversations/9/retry", 404)
