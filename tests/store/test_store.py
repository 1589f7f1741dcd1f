import asyncio
import itertools
import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import UniqueConstraint

from tests.support import filling, postgres
from tests.support.loop import StoreThread
from tests.support.model import Reply
from tests.support.telegram import ME, STRANGER
from turnkeeper.config.home import STORE
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Person, Turn
from turnkeeper.core.turn_agent import Builtin
from turnkeeper.store.db import database, schema, tables
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import search

pytestmark = pytest.mark.both_databases


@pytest.fixture(params=["sqlite", "postgres"])
def new_target(request, tmp_path):
    paths = (tmp_path / f"{number}.db" for number in itertools.count())
    return paths.__next__ if request.param == "sqlite" else request.getfixturevalue("postgres_server").new


def test_the_migrations_give_the_schema_of_a_fresh_store(new_target):
    """Alembic does not compare the conditions of partial indexes, nor the search index, so their text is compared."""
    with closing(database.connect(new_target()).connection) as connection:
        texts = "SELECT sql FROM sqlite_master WHERE type = 'index' OR name = 'talk'"
        if connection.dialect.name == "postgresql":
            texts = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"
        fresh = set(connection.exec_driver_sql(texts).scalars())
        tables.metadata.drop_all(connection)
        for table in ("talk", "alembic_version"):
            connection.exec_driver_sql(f"DROP TABLE {table}")
        schema.migrate(connection)
        assert set(connection.exec_driver_sql(texts).scalars()) == fresh
        ours = {"include_name": lambda name, *_: not str(name).startswith("talk")}
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), tables.metadata) == []


def test_the_known_revisions_are_alembics():
    config = Config()
    config.set_main_option("script_location", "turnkeeper.store.db:migrations")
    newest_first = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(newest_first)) == schema.REVISIONS


def test_an_sqlite_store_imports_nothing_of_postgresql(tmp_path):
    program = (
        "import pathlib, sys\n"
        "from turnkeeper.store.db import database\n"
        "from turnkeeper.store.maintenance import copying, erasure, pruning\n"
        "from turnkeeper.store.queries import nodes\n"
        "database.connect(pathlib.Path('new.db'))\n"
        "print([name for name in sys.modules if 'postgres' in name or 'psycopg' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "[]\n"


def test_commits_are_synced(empty_store):
    with closing(database.connect(empty_store).connection) as connection:
        pragmas = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")]
    assert pragmas == ["wal", 2]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            "CREATE TABLE conversations (id); CREATE TABLE alembic_version (version_num); "
            "INSERT INTO alembic_version VALUES ('9999')",
            "newer",
        ),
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


async def test_each_operation_in_a_group_fails_alone(new_target):
    groups = []
    with closing(Store(new_target(), StoreThread(lambda: groups.append(1)))) as store:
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
    second = Turn(conversation_id=1, session_id=1, initiator_id=None, agent=Builtin("m"), opened_at=0)
    with pytest.raises((sqlite3.IntegrityError, psycopg.IntegrityError), match=r"turns\.conversation_id|one_open_turn"):
        await world.store.submit(lambda tx: tx.add(second))


@pytest.mark.sqlite
@pytest.mark.parametrize("fill", [filling.idle_conversations, filling.long_session])
async def test_no_query_reads_through_settled_rows(world, fill):
    """One that read them would take at least a step of SQLite's for each."""
    await world.start()
    first = await world.exchange()
    await world.end()
    with filling.opened(world.folder) as large:
        fill(large, 4000)
        filling.summarise(large)
    await asyncio.sleep(120)  # a start reads what was sent within the platforms' rates, and all these copies were
    await world.start()
    statements, thousands = [""], Counter()
    world.sqlite.set_trace_callback(statements.append)
    world.sqlite.set_progress_handler(lambda: thousands.update([len(statements) - 1]), 1000)
    await world.exchange()
    world.telegram.edit(first, "Q1, or rather")
    world.say("Hello", STRANGER)  # of whom the admins are told
    for command in ("/why", "/status", "/stop", "/new"):
        world.say(command, reply_to_message=first)
    await world.settle()
    assert not [statements[at] for at, count in thousands.items() if count > 2]


@pytest.mark.sqlite
@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("released").glob("*.sql")), ids=lambda path: path.stem)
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
    with closing(sqlite3.connect(world.folder / f"{STORE}.{dump.stem}.bak")) as backup:
        assert backup.execute("SELECT * FROM alembic_version").fetchall() == [(dump.stem,)]
    assert (await world.store.submit(lambda tx: search.find(tx, ["p1"], "q1", 5, None)))[0].text == "Q1"


async def test_a_nul_is_no_error(world):
    await world.start()
    world.model.play(Reply("A1 \0", [("remember", {"text": "\0"}), ("no\0tool", {})]))
    world.say("Q1 \0", **{"from": {"id": ME, "is_bot": False, "first_name": "\0"}})
    world.say("/model \0"), world.say("/schedules remind in 1s | \0")
    await world.settle()
    assert (set(world.fates()), world.rows("SELECT * FROM set_aside")) == ({"answered"}, [])


def test_nodes_that_start_together_migrate_once(postgres_url):
    with ThreadPoolExecutor(3) as threads:
        for opened in list(threads.map(database.connect, [postgres_url] * 3)):
            opened.connection.close()
    assert postgres.rows(postgres_url, "SELECT * FROM alembic_version") == [schema.REVISIONS[-1:]]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://nobody:hush-hush@/postgres?host={}", "password authentication failed"),
        ("postgresql://test@/missing?host={}", "does not exist"),
        ("postgresql://test:hush-hush@/postgres?host={}/none", "No such file"),
        ("postgresql://test:hush%hush@/postgres?host={}", "cannot be read"),
        ("postgresql://test:hush/hush@/postgres?host={}", "cannot be read"),
        ("postgresql://test@/postgres?host={}&speed=fast", "cannot be read"),
    ],
)
def test_a_wrong_url_names_its_cause_and_no_password(postgres_server, url, cause):
    with pytest.raises(SetupError, match=cause) as raised:
        database.connect(url.format(postgres_server.folder))
    assert "hush" not in str(raised.value)


def test_no_pruned_row_makes_the_database_read_a_whole_table():
    """Before it deletes a row, it looks for the rows that refer to it."""
    pruned = {"conversations", "sessions", "turns", "messages", "deliveries"}
    small = {"pairings", "open_requests"}
    for table in (table for table in tables.metadata.sorted_tables if table.name not in small):
        whole = [index for index in table.indexes if index.info.get("where", "NOT NULL").endswith("NOT NULL")]
        unique = [one for one in table.constraints if isinstance(one, UniqueConstraint)]
        indexed = {index.columns[0].name for index in (*whole, *unique)}
        assert {key.parent.name for key in table.foreign_keys if key.column.table.name in pruned} <= indexed, table.name
