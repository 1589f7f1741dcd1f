import asyncio
import gzip
import io
import json
import os
import shutil
import socket
import sqlite3
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.support import postgres, telegram
from tests.support.loop import now
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER
from turnkeeper.app import settings, storage
from turnkeeper.cli.main import app
from turnkeeper.config import home
from turnkeeper.ops.backup import archive
from turnkeeper.store.db import tables
from turnkeeper.store.db.schema import REVISIONS
from turnkeeper.store.maintenance import copying, snapshot
from turnkeeper.store.queries import search

THIRD = 77


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def every_row(target):
    with snapshot.of(target) as store:
        kept = (table for table in tables.metadata.sorted_tables if table.name != "nodes")
        return {table.name: store.connection.execute(table.select().order_by(table.c.id)).all() for table in kept}


def tree(folder):
    def content(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    return {str(path.relative_to(folder)): content(path) for path in folder.rglob("*") if path.suffix != ".lock"}


def sql(folder, statement, *values):
    with closing(sqlite3.connect(folder / home.STORE)) as database, database:
        return database.execute(statement, values).fetchall()


@pytest.fixture
def small(folder, empty_store):
    shutil.copy(empty_store, folder)
    sql(folder, "INSERT INTO people (name) VALUES (?)", "a\0b")
    (folder / "workspace").mkdir()
    (folder / "workspace/notes").write_text("first")
    (folder / "SOUL.md").write_text("Be brief.")
    return folder


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.tar.gz"


@pytest.mark.slow
@pytest.mark.sqlite
async def test_jobs_results_and_posts_go_on_once_after_a_restore_into_the_other_database(world, postgres_server, file):
    await world.start()
    await world.command("/background Q1")
    await world.settle()
    world.model.think = 1000
    await world.command("/background Q2")
    await world.asks(3)
    await world.end()
    run("send", f"telegram:{ME}", "Deployed", "--id", "7")
    run("backup", file)
    before = every_row(storage.target())

    world.configure(database_url=postgres_server.emptied())
    run("restore", file, "--replace")
    assert every_row(storage.target()) == before
    run("send", f"telegram:{ME}", "Deployed", "--id", "7")
    world.model.think = 0
    await world.start()
    await world.settle()
    assert "Started job 3" in await world.command("/background Q3")
    await world.settle()
    assert world.screen().count("Deployed") == 1
    results = world.rows("SELECT job_id, state FROM messages WHERE kind = 'result' ORDER BY id")
    assert results == [(job, "answered") for job in (1, 2, 3)]


@pytest.mark.slow
@pytest.mark.sqlite
async def test_pending_work_goes_on_after_a_move_and_backups_between_both_databases(world, postgres_server, file):
    await world.start(busy_mode="queue", TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER},{THIRD}")
    world.model.play(Reply(calls=[("schedule", {"action": "remind", "when": "in 10m", "text": "Water"})]))
    await world.exchange("{} giraffe")
    due = now() + 600
    world.model.play(Reply(calls=[write("AGENTS.md", "Obey.")]))
    world.ask(user=OTHER)
    await world.until(lambda: world.screen(OTHER) and world.telegram.last(OTHER)["buttons"])
    world.telegram.fail(["sendMessage"], lambda: telegram.error(502, "Bad Gateway"), times=10**6)
    world.ask(user=THIRD)
    await world.until(lambda: world.fates()[-1] == "answered")
    world.model.play(Reply(wait=1000))
    world.ask()
    world.ask()
    await world.until(lambda: world.fates()[-2:] == ["taken", "waiting"] and not world.model.asks[-1].completed)
    sql(world.folder, "INSERT INTO attachments (message_id, path, data) VALUES (1, 'a', ?)", bytes(range(256)))
    run("backup", file)  # while it serves
    before = every_row(storage.target())
    await world.end()

    moved, restored = postgres_server.new(), postgres_server.emptied()
    said = run("db", "move", f"{moved}&password=hunter22")
    assert "TURNKEEPER_DATABASE_URL" in said
    assert "hunter22" not in said
    assert every_row(moved) == every_row(storage.target())
    assert "already has data" in run("db", "move", moved, code=1)
    world.configure(database_url=restored)
    run("restore", file, "--replace")
    assert every_row(restored) == before
    run("backup", file)
    world.configure(home=world.folder.with_name("new"), database_url="")
    run("restore", file)
    assert every_row(storage.target()) == before
    for target in (moved, storage.target()):
        with storage.open_store(target) as store:
            assert store.run_now(lambda tx: search.find(tx, ["p1"], "giraffe", 5, None))

    world.telegram.fault = None
    await world.start(home=world.folder, database_url=restored)
    await world.until(lambda: world.answers(THIRD) and len(world.answers()) == 3)
    assert "node is running" in run("restore", file, "--replace", code=1)
    world.say("yes", OTHER)
    await world.answered_once_in_order()
    assert (world.workspace / "AGENTS.md").read_text() == "Obey."
    await world.sleep_until(due)
    await asyncio.sleep(5)
    assert world.screen()[-1] == "⏰ Water"


def test_files_of_every_kind_come_back_and_the_settings_keep_to_this_place(small, tmp_path, monkeypatch):
    work = tmp_path / "elsewhere"
    (work / "empty").mkdir(parents=True)
    (small / "skills/a").mkdir(parents=True)
    (small / "skills/a/SKILL.md").write_text("A skill.")
    (small / "mcp.json").symlink_to(tmp_path / "dotfile")
    (tmp_path / "dotfile").write_text("{}")
    (small / "config.toml").write_text(f"workspace = '{work}'\r\ndatabase_url = 'postgresql:///a?host={tmp_path}'\r\n")
    (small / ".env").write_text("\ufeffTURNKEEPER_MODEL=ollama:a\r\n")
    monkeypatch.setattr(storage, "target", lambda: home.prepare() / home.STORE)
    for name in ("new\nline", os.fsdecode(b"\xff"), "é" * 120, "run"):
        (work / name).write_bytes(b"\0x")
    (work / "run").chmod(0o755)
    (work / "out").symlink_to(small)
    (work / "dangling").symlink_to("../nowhere")
    expected = tree(work)
    os.mkfifo(work / "pipe")
    monkeypatch.chdir(work)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    with monkeypatch.context() as patch:
        patch.setattr(
            os, "listdir", lambda where, real=os.listdir: [*real(where), *["vanished"] * (type(where) is int)]
        )
        assert "agent can read it" in run("backup")
    shutil.copy(next(work.glob("turnkeeper-*.tar.gz")), "mine")
    run("backup", "mine")
    assert (work / "mine").stat().st_mode & 0o777 == 0o600
    assert "is not a backup" in run("backup", "run", code=1)

    monkeypatch.setenv("TURNKEEPER_HOME", str(new := tmp_path / "new"))
    assert "another TURNKEEPER_DATABASE_URL" in run("restore", "mine")
    assert tree(new / "workspace") == expected
    assert os.access(new / "workspace/run", os.X_OK)
    assert [tree(new)[name] for name in ("mcp.json", "SOUL.md", "skills/a/SKILL.md")] == [
        b"{}",
        b"Be brief.",
        b"A skill.",
    ]
    loaded = settings.load()
    assert (loaded.turnkeeper_model, loaded.turnkeeper_workspace) == ("ollama:a", None)
    assert not loaded.turnkeeper_database_url.get_secret_value()


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(small, file, monkeypatch):
    def write_meanwhile(connection, table, real=copying._batches):
        sql(small, "INSERT INTO people (name) VALUES ('late')")
        return real(connection, table)

    monkeypatch.setattr(copying, "_batches", write_meanwhile)
    assert "1 row and" in run("backup", file)


def test_a_bad_file_names_its_cause_and_changes_nothing(small, file, tmp_path):
    def made(*members, revision=REVISIONS[-1]):
        manifest = json.dumps({"layout": 1, "revision": revision}).encode()
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
            for name, content in ((archive.MANIFEST, manifest), ("workspace", None), *members):
                member = tarfile.TarInfo(name)
                if isinstance(content, bytes):
                    member.size = len(content)
                else:
                    member.type, member.linkname = (tarfile.SYMTYPE, str(content)) if content else (tarfile.DIRTYPE, "")
                tar.addfile(member, io.BytesIO(content) if member.size else None)
        return packed.getvalue()

    run("backup", file)
    good = file.read_bytes()
    for content, cause in (
        (good[: len(good) // 2], "cut short"),
        (good[:-1], "cut short"),
        (good[:-6] + bytes([good[-6] ^ 1]) + good[-5:], "damaged"),
        (b"", "not a Turnkeeper backup"),
        (b"Dear diary", "not a Turnkeeper backup"),
        (gzip.compress(b"x" * 2000), "not a Turnkeeper backup"),
        (made(revision="9999"), "newer Turnkeeper"),
        (made(), "no store"),
        (made((home.STORE, b"")), "no store"),
        (made((home.STORE, b"x" * 2000)), "not a database"),
        (made(("workspace/../../../stray", b"x")), "no place"),
        (made((str(tmp_path / "stray"), b"x")), "no place"),
        (made(("workspace/a", tmp_path), ("workspace/a/stray", b"x")), "not in a folder"),
        (made(("workspace/a", tmp_path / "stray"), ("workspace/a", b"x")), "damaged"),
        (made((".env", tmp_path / "stray")), "wrong kind"),
    ):
        file.write_bytes(content)
        before = tree(tmp_path)
        assert cause in run("restore", file, "--replace", code=1)
        assert tree(tmp_path) == before


def test_what_is_there_is_kept_unless_replaced_and_then_set_aside(small, file):
    run("backup", file)
    assert "already has data" in run("restore", file, code=1)
    for name in ("serve", "chat-main"):
        with home.lock(name, ""):
            assert "is running" in run("restore", file, "--replace", code=1)
            assert "is running" in run("db", "move", f"postgresql:///none?host={small}", code=1)
    for name in (home.STORE, "SOUL.md", "workspace/notes"):
        (small / name).write_text("later" * 200)
    assert "--replace" in run("restore", file, code=1)
    run("restore", file, "--replace")
    assert (sql(small, "SELECT name FROM people"), (small / "workspace/notes").read_text()) == ([("a\0b",)], "first")
    assert [path.read_text() for path in small.rglob("turnkeeper-replaced-*/*")] == ["later" * 200] * 3


@pytest.mark.slow
def test_a_copy_that_differs_is_not_committed(small, file, postgres_server, monkeypatch):
    @contextmanager
    def changing_names():
        body = "BEGIN NEW.name = 'other'; RETURN NEW; END"
        postgres.rows(url, f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
        postgres.rows(url, "CREATE TRIGGER t BEFORE INSERT ON people FOR EACH ROW EXECUTE FUNCTION f()")
        yield
        postgres.rows(url, "DROP FUNCTION f CASCADE")

    url = postgres_server.emptied()
    run("backup", file)
    assert "begins with postgresql://" in run("db", "move", "mysql://a", code=1)
    with changing_names():
        assert "people differs" in run("db", "move", url, code=1)
    run("db", "move", url)
    assert postgres.rows(url, "INSERT INTO people (name) VALUES ('next') RETURNING id") == [(2,)]

    monkeypatch.setenv("TURNKEEPER_DATABASE_URL", url)
    (small / "SOUL.md").write_text("later")
    before = tree(small)
    with changing_names():
        assert "people differs" in run("restore", file, "--replace", code=1)
    assert tree(small) == before
    run("restore", file, "--replace")
    assert postgres.rows(url, "SELECT name FROM people") == [("a\ufffdb",)]
    assert sql(next(small.glob("turnkeeper-replaced-*")), "SELECT count(*) FROM people") == [(2,)]


@pytest.mark.slow
def test_an_older_store_is_not_migrated_but_its_copies_are(folder, file, postgres_server, tmp_path, monkeypatch):
    with closing(sqlite3.connect(folder / home.STORE)) as old:
        old.executescript((Path(__file__).parents[1] / "store/released/0001.sql").read_text())
    before, keys = (folder / home.STORE).read_bytes(), sql(folder, "SELECT key FROM messages ORDER BY id")
    run("backup", file)
    run("db", "move", url := postgres_server.emptied())
    assert (folder / home.STORE).read_bytes() == before
    monkeypatch.setenv("TURNKEEPER_HOME", str(tmp_path / "new"))
    run("restore", file)
    assert sql(tmp_path / "new", "SELECT key FROM messages ORDER BY id") == keys
    assert every_row(storage.target()) == every_row(url)


def test_the_named_agents_files_come_back_wherever_their_workspaces_are(small, file, tmp_path):
    away = tmp_path / "away"
    (small / "config.toml").write_text(f'[agents.kids]\ntools = []\n[agents.work]\nworkspace = "{away}"')
    paths = [small / "agents/kids/SOUL.md", small / "agents/kids/workspace/plan", away / "plan"]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("kept")
    run("backup", file)
    for path in paths:
        path.unlink()
    run("restore", file, "--replace")
    assert [path.read_text() for path in paths] == ["kept"] * 3
    paths[2].write_text("newer")
    assert "already has files" in run("restore", file, "--replace")
    (waiting,) = small.glob("agents/work/restored-*/plan")
    assert (paths[2].read_text(), waiting.read_text()) == ("newer", "kept")
