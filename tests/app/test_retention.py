import asyncio
import base64
import os

import pytest

from tests.support.loop import now
from tests.support.model import Reply, error, write
from tests.support.telegram import OTHER
from turnkeeper.app import retention, settings
from turnkeeper.engine.gateway import Pruning
from turnkeeper.store.maintenance import pruning

DOCUMENT = {"document": {"file_id": "f", "file_unique_id": "u", "file_name": "a.txt"}}


@pytest.fixture
def prune(world, monkeypatch):
    """One round, as of that many days from now."""
    monkeypatch.setattr(pruning, "EVENTS", 7)
    monkeypatch.setattr(pruning, "FILES", 2)
    world.configure(keep_events_days=30, keep_attachments_days=30)

    async def prune(days):
        def later():
            return now() + days * retention.DAY_S

        nodes = [
            asyncio.create_task(retention.keep_pruning(Pruning(world.store), settings.load, later)) for _ in range(2)
        ]
        assert not (await asyncio.wait(nodes, timeout=2))[0]
        for node in nodes:
            node.cancel()

    return prune


def kinds(world, conversation):
    return [
        kind for (kind,) in world.rows(f"SELECT kind FROM events WHERE conversation_id = {conversation} ORDER BY id")
    ]


async def test_the_pictures_and_long_results_that_tools_kept_are_pruned_by_their_age(world, prune):
    await world.start()
    for name, age in {"picture-old.png": 31, "picture-new.png": 29, "1.txt": 31, "own.txt": 31}.items():
        (file := world.workspace / "guests/2/.output" / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file, (now() - age * retention.DAY_S,) * 2)
    await prune(0)
    assert sorted(path.name for path in file.parent.iterdir()) == ["own.txt", "picture-new.png"]


async def test_nothing_is_pruned_if_jobs_are_kept_for_good(monkeypatch):
    monkeypatch.setenv("TURNKEEPER_KEEP_JOBS_DAYS", "0")
    faults = []
    pruning = retention.keep_pruning(None, settings.load, report=lambda *fault: faults.append(fault))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(pruning, 2 * retention.EVERY_S)
    assert faults == []  # as there would be, had it touched the store


@pytest.mark.both_databases
async def test_what_is_settled_goes_and_no_old_update_looks_new(world, prune):
    await world.start(TELEGRAM_ADMINS=1001)
    world.telegram.files["f"] = b"bytes"
    world.model.play(error(401))
    world.say(caption="Q1", user=OTHER, **DOCUMENT)
    await world.settle()
    old = [world.say(caption=f"Q{number}", **DOCUMENT) for number in (2, 3, 4)]
    await world.settle()
    (world.workspace / "received/2.9-own.txt").write_text("The agent's.")
    parked, settled = kinds(world, 1), kinds(world, 2)
    await prune(29)
    assert (kinds(world, 2), len(world.rows("SELECT id FROM attachments"))) == (settled, 4)

    await prune(31)
    assert (kinds(world, 1), set(kinds(world, 2))) == (parked, {"stored", "delivered"})
    assert world.rows("SELECT path FROM attachments") == [("received/1.1-a.txt",)]
    assert sorted(path.name for path in world.workspace.rglob("*.txt")) == ["1.1-a.txt", "2.9-own.txt"]
    asks, screen = len(world.model.asks), world.screen()
    for message in old:
        world.telegram.push(message=message)
    await world.settle()
    assert (len(world.model.asks), world.screen()) == (asks, screen)
    told = await world.command("/why")
    assert told.splitlines()[0].endswith("answered.")
    assert told.count(pruning.PRUNED) == 1

    await world.command("/retry", OTHER)
    await world.settle()
    await prune(31)
    assert set(kinds(world, 1)) <= {"stored", "sent", "applied", "delivered"}
    assert (world.rows("SELECT id FROM attachments"), len(list(world.workspace.rglob("*.txt")))) == ([], 1)


async def test_the_web_chat_keeps_its_history_and_says_that_a_file_is_gone(world, prune, tmp_path):
    await world.start(http=True)
    world.model.play(Reply(calls=[write("out"), ("send_file", {"path": "out"})]))
    file = {"name": "in.txt", "media_type": "text/plain", "data": base64.b64encode(b"hello").decode()}
    await world.http.post("Q1", id="a", files=[file])
    await world.settle()
    (world.workspace / "received").rename(tmp_path / "outside")
    (world.workspace / "received").symlink_to(tmp_path / "outside")
    before = (await world.http.get("/ui/chats/main"))["events"]
    await prune(31)
    after = (await world.http.get("/ui/chats/main"))["events"]
    assert before[1]["details"]["size"] == 5
    before[1]["details"]["size"] = None  # it was read from the file
    assert [event | {"detail": ""} for event in after] == before
    (post,) = (event["post"]["id"] for event in after if event["post"] and event["post"]["file"])
    for path in ("/ui/chats/main/messages/a/files/0", f"/ui/posts/{post}/file"):
        assert "no longer kept" in str(await world.http.get(path, 410))
    assert [path.name for path in (tmp_path / "outside").iterdir()] == ["1.1-in.txt"]
    frames = await world.http.frames("/ui/chats/main/events?after=2", lambda _, data: data.get("kind") == "delivered")
    assert frames[-1][1]["post"]["text"] == "A1"
    timeline = await world.http.get("/ui/conversations/1/timeline")
    assert (timeline["more"], {span["kind"] for span in timeline["spans"]}) == (False, {"delivery"})


async def test_a_file_that_is_still_to_be_sent_is_kept(world, prune):
    await world.start()
    world.model.play(Reply(calls=[write("out"), ("send_file", {"path": "out"})]))
    world.telegram.fail(["sendDocument"], lambda: error(502), times=3)
    world.ask()
    await world.until(lambda: world.fates() == ["answered"])
    await prune(31)
    assert "asked" in kinds(world, 1)
    await world.answered_once_in_order()
    assert world.telegram.called("sendDocument")[-1].params["document"] == b"noted"
