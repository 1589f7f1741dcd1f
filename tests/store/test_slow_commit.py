"""PostgreSQL lets only one transaction with a notification commit at a time, so a node's commit can time out."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from sqlalchemy import text

from tests.support import postgres
from tests.support.loop import StoreThread
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import nodes

STUCK = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@contextmanager
def a_slow_commit(server, url):
    """Keeps a commit that has a notification waiting for a standby. It yields a function that lets it finish."""
    slow = "SET synchronous_commit = on; CREATE TABLE other (); NOTIFY other"

    def finish():
        server.run(f"SELECT pg_cancel_backend(pid) FROM ({STUCK}) AS stuck")

    with ThreadPoolExecutor(1) as thread:
        committing = thread.submit(postgres.rows, url, slow)
        while not server.run(STUCK):
            assert not committing.done(), committing.result()
        try:
            yield finish
        finally:
            finish()


async def test_a_group_is_run_again_when_another_nodes_commit_holds_it_up():
    with closing(postgres.Server()) as server:
        server.run("ALTER SYSTEM SET synchronous_commit = local")
        server.run("ALTER SYSTEM SET synchronous_standby_names = absent")
        server.stop()
        server.start()
        url, tries = server.new(), []
        with closing(Store(url, StoreThread())) as store:
            await store.submit(lambda tx: nodes.join(tx, "a1", [], timeout_s=600))
            await store.submit(lambda tx: tx.execute(text("CREATE TABLE written (word text)")))
            with a_slow_commit(server, url) as finish:

                def write(tx):
                    if tries:
                        finish()
                    tries.append(tx.execute(text("INSERT INTO written VALUES ('once')")))
                    nodes.ring(tx, "wake up")
                    return "written"

                results = await asyncio.gather(store.submit(write), store.submit(lambda _: "read"))
        assert results == ["written", "read"]
        assert len(tries) > 1
        assert postgres.rows(url, "SELECT word FROM written") == [("once",)]
