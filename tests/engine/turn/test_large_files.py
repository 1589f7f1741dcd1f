"""Many large files at once take little memory, and one that does not fit on the disk fails alone."""

import asyncio
import errno
import gc
import shutil
import tracemalloc
from base64 import b64encode
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.support.loop import now
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from turnkeeper.store.db import room
from turnkeeper.store.queries import conversations, stored_files

MB = 2**20
LARGE = 3 * MB
SEND = ("send_file", {"path": "big.bin"})
NO_ROOM = "The file big.bin could not be fetched: there is no room for it on the gateway's disk."


def send(world, data, user=ME, name="big.bin", **more):
    """The stand-in can say that a few bytes are a large file, which is all that the bounds go by."""
    world.say(user=user, caption=world.tag(user), document=world.telegram.file(data, file_name=name) | more)


def count_files_in_memory(world):
    """Makes each file take 10 s to examine. Returns the list of how many were held as each began."""
    held, counts = [], []

    async def examine(name, media_type, data):
        if name.startswith("big"):
            held.append(name)
            counts.append(len(held))
            await asyncio.sleep(10)
            held.pop()
        return ""

    world.engine.node.options = replace(world.options, examine=examine)
    return counts


@pytest.mark.slow
@pytest.mark.parametrize("size", [19 * MB, 0], ids=["19 MB", "a size that is not given"])
async def test_large_files_wait_their_turn_and_a_small_one_does_not(world, size):
    people = range(2000, 2012)
    await world.start(TELEGRAM_ALLOWED_USERS=",".join(map(str, [ME, OTHER, *people])))
    counts = count_files_in_memory(world)
    for person in people:
        send(world, b"large", person, file_size=size)
    await asyncio.sleep(1)
    send(world, b"small", OTHER, "note.txt")
    await asyncio.sleep(2)
    assert world.answers(OTHER) == [["A13"]]
    await world.answered_once_in_order()
    assert (len(counts), max(counts)) == (12, 3)


async def test_long_recordings_do_not_hold_up_other_large_files(world):
    people = range(2000, 2004)
    await world.start(TELEGRAM_ALLOWED_USERS=",".join(map(str, [ME, OTHER, *people])))
    count_files_in_memory(world)
    for person in people:
        send(world, b"speech", person, "big.mp3", file_size=19 * MB, mime_type="audio/mpeg")
    await asyncio.sleep(1)
    send(world, b"large", OTHER, "archive.zip", file_size=19 * MB)
    await asyncio.sleep(2)
    assert world.answers(OTHER) == [["A5"]]


def leave_room_for_messages_only(world):
    """Makes the database itself refuse a large file, with the error of a full disk."""
    if world.store.shared:
        driver = world.store.database.connection.connection.driver_connection
        with driver.transaction():  # both go with the connection, since the function is a temporary one
            driver.execute(
                "CREATE FUNCTION pg_temp.refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
                "CREATE TRIGGER no_room BEFORE INSERT ON attachments EXECUTE FUNCTION pg_temp.refuse()"
            )
    else:
        ((pages,),) = world.sqlite.execute("PRAGMA page_count")
        world.sqlite.execute(f"PRAGMA max_page_count = {pages + 100}")


@pytest.mark.both_databases
async def test_a_file_that_the_store_cannot_write_fails_alone(world):
    await world.start()
    leave_room_for_messages_only(world)
    send(world, bytes(MB))
    world.ask(user=OTHER)
    await world.answered_once_in_order()
    assert world.notices() == [NO_ROOM]
    assert "There is no received/" in next(ask.text() for ask in world.model.asks if "Q1" in ask.text())
    assert not list(world.workspace.rglob("*big.bin"))
    assert await world.command("/stop")


@pytest.mark.sqlite
async def test_a_file_may_not_take_the_last_of_the_disk(world, monkeypatch):
    await world.start()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=room.RESERVE_BYTES + 2 * MB))
    send(world, bytes(MB))
    send(world, b"small", OTHER, "note.txt")
    await world.answered_once_in_order()
    assert (world.notices(), world.notices(OTHER)) == ([NO_ROOM], [])


async def test_a_full_workspace_is_told_in_the_same_words(world, monkeypatch):
    async def keep(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "/a/private/path")

    await world.start()
    monkeypatch.setattr(world.agent, "keep", keep)
    send(world, b"data")
    await world.answered_once_in_order()
    assert world.notices() == [NO_ROOM]


@pytest.mark.sqlite
async def test_a_file_that_the_agent_sends_and_that_does_not_fit_is_the_tools_error(world):
    world.workspace.mkdir()
    (world.workspace / "big.bin").write_bytes(bytes(MB))
    await world.start()
    leave_room_for_messages_only(world)
    world.model.play(Reply(calls=[("send_file", {"path": "big.bin"})]))
    world.ask()
    await world.answered_once_in_order()
    assert "there is no room for it" in world.model.asks[-1].results[0]


@pytest.fixture
def still_held():
    """Returns where the large buffers that are still held were made. The collector is off, since it seldom runs."""

    def count():
        large = (trace for trace in tracemalloc.take_snapshot().traces if trace.size >= LARGE)
        return [str(trace.traceback) for trace in large if "tempfile" not in str(trace.traceback)]  # the stand-in's

    gc.disable()
    yield count
    tracemalloc.stop()
    gc.enable()


@pytest.mark.slow
@pytest.mark.both_databases
@pytest.mark.parametrize("way", ["download", "no room", "failed write", "upload", "read_file", "send_file"])
async def test_a_file_leaves_memory_once_it_is_dealt_with(world, still_held, way, monkeypatch):
    await world.warm_up(http=True)
    world.workspace.mkdir(exist_ok=True)
    (world.workspace / "big.txt").write_bytes(data := b"A line.\n" * (LARGE // 8))
    world.telegram.app._client_max_size = 2 * LARGE
    upload = {"name": "big.txt", "data": b64encode(data).decode()}
    tracemalloc.start()
    if way == "no room":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    elif way == "failed write":
        leave_room_for_messages_only(world)
    if way in ("download", "no room", "failed write"):
        send(world, data)
    elif way == "upload":
        await world.http.post("Q1", files=[upload])
    else:
        world.model.play(Reply(calls=[(way, {"path": "big.txt"})]))
        world.ask()
    await world.settle()
    assert still_held() == []


async def test_a_large_file_is_followed_by_a_pause_in_which_only_other_work_is_stored(world):
    await world.warm_up()
    ((message_id, conversation_id),), done = world.rows("SELECT id, conversation_id FROM messages"), []

    def store(name, size):
        def operation(tx):
            conversations.lock(tx, conversation_id)
            stored_files.put(tx, message_id, name, bytes(size))

        stored = world.store.submit(operation)
        stored.add_done_callback(lambda _: done.append(name))
        return stored

    large = [store(f"large {n}", LARGE) for n in range(3)]
    await large[0]
    await asyncio.gather(store("small", 10), *large)
    assert done == ["large 0", "small", "large 1", "large 2"]


async def test_large_files_are_sent_to_chats_a_few_at_a_time(world, monkeypatch):
    people, sending, counts = range(2000, 2006), [], []

    async def slow(call):
        if call.method == "sendDocument":
            sending.append(call)
            counts.append(len(sending))
            await asyncio.sleep(10)
            sending.pop()

    monkeypatch.setattr(stored_files, "size", lambda *_: 19 * MB)
    world.workspace.mkdir()
    (world.workspace / "big.bin").write_bytes(b"large")
    await world.start(TELEGRAM_ALLOWED_USERS=(ids := ",".join(map(str, people))), TELEGRAM_ADMINS=ids)
    world.telegram.fault = slow
    world.model.script = lambda ask: Reply(ask.answer) if ask.results else Reply(calls=[SEND])
    for person in people:
        world.ask(user=person)
    await world.answered_once_in_order()
    assert (len(counts), max(counts)) == (6, 3)


async def test_uploads_wait_their_turn_and_one_that_stops_arriving_is_given_up(world):
    async def stalls():
        yield b"{"
        await asyncio.sleep(3600)

    async def upload():
        await world.http.call("POST", "/v1/conversations/slow/messages", 408, data=stalls())
        return round(now() - began)

    await world.start(http=True)
    began = now()
    uploads = [asyncio.create_task(upload()) for _ in range(4)]
    await asyncio.sleep(1)
    await world.http.post("Q1")
    assert now() - began < 2
    assert sorted(await asyncio.gather(*uploads)) == [30, 30, 60, 60]


@pytest.mark.both_databases
async def test_an_upload_that_does_not_fit_is_refused_whole_and_can_be_sent_again_without_it(world):
    await world.start(http=True)
    leave_room_for_messages_only(world)
    upload = {"name": "big.bin", "data": b64encode(bytes(MB)).decode()}
    refusal = await world.http.post("Q1", status=507, id="a", files=[upload])
    assert "there is no room for it" in refusal["error"]["message"]
    await world.http.post("Q1", id="a")
