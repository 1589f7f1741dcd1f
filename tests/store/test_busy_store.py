"""A store that is full or busy is not taken for a damaged one, and does not silence the metrics."""

import asyncio
import sqlite3
from contextlib import closing

import httpx2
import pytest

from turnkeeper.app import storage
from turnkeeper.config import home
from turnkeeper.core.errors import StoreError
from turnkeeper.server import app
from turnkeeper.server.guard import Guard
from turnkeeper.server.metrics import Metrics
from turnkeeper.store.queries import people


@pytest.mark.sqlite
async def test_the_metrics_answer_on_a_full_disk(world):
    await world.start(http=True)
    await world.exchange()
    assert "turnkeeper_store_up 1.0" in await world.http.get("/metrics")
    world.sqlite.execute("PRAGMA max_page_count = 1")  # which stops the file at the size that it has
    posting = asyncio.create_task(world.http.post("Q2 " + "pad " * 20_000))
    await asyncio.sleep(5)
    waiting = []
    for _ in range(3):
        report = await asyncio.wait_for(world.http.get("/metrics"), 5)
        assert "turnkeeper_store_up 0.0" in report
        assert 'turnkeeper_turns_total{outcome="answered"} 1.0' in report
        await world.http.get("/readyz", 503)
        waiting.append(len(world.store._queue))
    assert waiting[1] == waiting[2], "each scrape would add to what waits for the store"
    world.sqlite.execute("PRAGMA max_page_count = 1000000")
    await posting
    assert "turnkeeper_store_up 1.0" in await world.http.get("/metrics")


async def test_the_metrics_answer_while_the_database_is_away():
    transport = httpx2.ASGITransport(app.without_store(Guard("token", []), Metrics()))
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
        assert (await client.get("/metrics")).status_code == 401
        client.headers["authorization"] = "Bearer token"
        assert "turnkeeper_store_up 0.0" in (await client.get("/metrics")).text
        assert (await client.get("/readyz")).status_code == 503


def failure_of_a_write(store, pragma):
    store.database.connection.connection.driver_connection.execute(f"PRAGMA {pragma}")
    with pytest.raises(StoreError) as raised:
        store.run_now(lambda tx: people.set_token(tx, "name", "x" * 100_000))
    return str(raised.value)


def test_only_a_damaged_store_gets_the_advice_to_restore_a_backup(folder):
    with storage.open_store() as store:
        with closing(sqlite3.connect(folder / home.STORE)) as another_program:
            another_program.execute("BEGIN IMMEDIATE")
            busy = failure_of_a_write(store, "busy_timeout = 0")
        full = failure_of_a_write(store, "max_page_count = 1")
        read_only = failure_of_a_write(store, "query_only = ON")
    assert "Another program is writing to it" in busy
    assert "Free some space" in full
    assert "permissions" in read_only
    assert "backup" not in (busy + full + read_only).replace(str(folder), "")
    (folder / home.STORE).write_bytes(b"damaged" * 1000)
    with pytest.raises(StoreError, match="restore a backup"), storage.open_store():
        pass
