import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine
from sqlalchemy.exc import IntegrityError

from tests.support.loop import StoreThread
from turnkeeper.cli.home import STORE
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Person, Turn
from turnkeeper.store import database, tables
from turnkeeper.store.store import Store


def test_the_migrations_give_the_declared_schema(empty_store):
    with closing(database.connect(empty_store)) as connection:
        assert (
            compare_metadata(
                MigrationContext.configure(
                    connection, opts={"include_name": lambda name, *_: not str(name).startswith("talk")}
                ),
                tables.metadata,
            )
            == []
        )
        migrated = connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE type = 'index'").scalars().all()
    with create_engine("sqlite://").connect() as fresh:
        tables.metadata.create_all(fresh)
        declared = fresh.exec_driver_sql("SELECT sql FROM sqlite_master WHERE type = 'index'").scalars().all()
    assert set(migrated) == set(declared), "Alembic does not compare the conditions of partial indexes"


def test_the_known_revisions_are_alembics():
    config = Config()
    config.set_main_option("script_location", "turnkeeper.store:migrations")
    newest_first = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(newest_first)) == database.REVISIONS


def test_commits_are_synced(empty_store):
    with closing(database.connect(empty_store)) as connection:
        pragmas = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")]
    assert pragmas == ["wal", 2]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('9999')", "newer"),
        ("CREATE TABLE recipes (name)", "another program"),
    ],
)
def test_a_store_that_is_not_ours_to_open_is_refused_untouched(tmp_path, script, cause):
    with closing(sqlite3.connect(path := tmp_path / "store.db")) as other:
        other.executescript(script)
    before = path.read_bytes()
    with pytest.raises(SetupError, match=cause):
        database.connect(path)
    assert path.read_bytes() == before


async def test_each_operation_in_a_group_fails_alone(tmp_path):
    groups = []
    with closing(Store(tmp_path / "store.db", StoreThread(lambda: groups.append(1)))) as store:
        operations = [lambda tx, n=n: tx.add(Person(name=str(n))).id / n for n in (1, 0, 2)]
        results = await asyncio.gather(*map(store.submit, operations), return_exceptions=True)
        assert ([isinstance(result, ZeroDivisionError) for result in results], groups) == ([False, True, False], [1])
        with pytest.raises(ZeroDivisionError):
            await store.submit(operations[1])
        assert store.run_now(lambda tx: [p.name for p in tx.all(Person, tables.people.select())]) == ["1", "2"]


async def test_the_schema_allows_one_open_turn(world):
    await world.start()
    world.model.think = 10
    world.ask()
    await world.asks(1)
    second = Turn(conversation_id=1, session_id=1, initiator_id=None, model="m", opened_at=0)
    with pytest.raises(IntegrityError, match=r"turns\.conversation_id"):
        await world.store.submit(lambda tx: tx.add(second))


async def test_no_query_reads_through_settled_rows(world):
    await world.start()
    statements = set()
    world.sqlite.set_trace_callback(statements.add)
    await world.exchange()
    await world.command("/why")
    await world.command("/status")
    plans = {
        row[3] for sql in statements if sql.startswith("SELECT") for row in world.rows(f"EXPLAIN QUERY PLAN {sql}")
    }
    partial = {index.name for table in tables.metadata.tables.values() for index in table.indexes if index.kwargs}
    scans = [
        plan.split() for plan in plans if plan.startswith("SCAN") and "anon" not in plan and "talk_config" not in plan
    ]
    assert not [scan for scan in scans if scan[-1] not in partial]
    assert not [plan for plan in plans if "deliveries_in_order" in plan or "autoindex_messages_2" in plan][1:], plans


@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("stores").iterdir()), ids=lambda path: path.stem)
async def test_a_store_of_an_earlier_format_goes_on_with_its_work(world, dump):
    """Each holds an answered Q1, another chat's parked Q2, an open turn for Q3, and Q4 queued behind it."""
    (world.folder / STORE).unlink()
    with closing(sqlite3.connect(world.folder / STORE)) as old:
        old.executescript(dump.read_text())
    await asyncio.sleep(100)
    await world.start(http=True)
    await world.settle()
    assert world.screen() == ["A3", "A4"]
    assert world.model.asks[0].results == ["Wrote 5 characters to a."]
    listed = (await world.http.get("/ui/conversations"))["conversations"]
    assert [(one["title"], one["status"]["activity"]) for one in listed] == [("Q1", "idle"), ("Q2", "parked")]
