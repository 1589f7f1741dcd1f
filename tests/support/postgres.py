"""A real throwaway PostgreSQL, on a socket in a folder of its own."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import memory
from turnkeeper.store.db import database, tables

AS_ROOT = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}  # it refuses root
UNPACKED = Path(__file__).parents[2] / ".venv/postgres"
AS_IT_RUNS = AS_ROOT | {"env": {"LD_LIBRARY_PATH": ":".join(map(str, UNPACKED.glob("usr/lib/*-linux-gnu")))}}
FOR_SPEED = ("-F", "--jit=off")  # no syncs, and no compiling of queries

# Connections that stay open, by URL. Each new one is a new server process, which costs far more than a query.
_kept = {}


def programs():
    roots = (UNPACKED, Path("/"))
    found = [initdb for root in roots for initdb in root.glob("usr/lib/postgresql/*/bin/initdb")]
    initdb = found[-1] if found else shutil.which("initdb")
    assert initdb, "PostgreSQL is not installed; `make postgres` installs it"
    return Path(initdb).parent


class Server:
    def __init__(self, *, synced=False):
        self.folder = Path(tempfile.mkdtemp(prefix="pg-", dir=None if synced else memory.FOLDER))
        self._synced, self._numbers = synced, itertools.count()
        if AS_ROOT:
            shutil.chown(self.folder, AS_ROOT["user"])
        arguments = ["-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run(
            [programs() / "initdb", *arguments], cwd=self.folder, check=True, capture_output=True, **AS_IT_RUNS
        )
        (self.folder / "data/pg_hba.conf").write_text("local all test trust\nlocal all all scram-sha-256\n")
        self.start()
        self.run("CREATE DATABASE migrated")
        database.connect(self.url("migrated")).connection.close()

    def start(self):
        command = [
            programs() / "postgres",
            "-D",
            "data",
            "-k",
            self.folder,
            "-h",
            "",
            *([] if self._synced else FOR_SPEED),
        ]
        self.process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL, **AS_IT_RUNS)
        while subprocess.run(
            [programs() / "pg_isready", "-q", "-U", "test", "-h", self.folder],
            cwd=self.folder,
            check=False,
            **AS_IT_RUNS,
        ).returncode:
            assert self.process.poll() is None, "PostgreSQL did not start"
            time.sleep(0.05)

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)  # at once, as a crash
        self.process.wait()

    def close(self):
        if kept := _kept.pop(self.url("migrated"), None):
            kept.close()
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://test@/{name}?host={self.folder}"

    def run(self, sql):
        return rows(self.url("postgres"), sql)

    def new(self):
        self.run(f"CREATE DATABASE {(name := f'test{next(self._numbers)}')}")
        return self.url(name)

    def emptied(self):
        """One that is migrated already. Emptying it is far quicker than making another."""
        import psycopg

        names = [table.name for table in reversed(tables.metadata.sorted_tables)]
        wipe = "".join(f"DELETE FROM {name}; SELECT setval('{name}_id_seq', 1, false);" for name in names)
        url = self.url("migrated")
        if url not in _kept:
            _kept[url] = psycopg.connect(url, autocommit=True, prepare_threshold=None)
        rows(url, f"{wipe} DELETE FROM talk")
        return url


def rows(url, sql):
    import psycopg

    if url in _kept:
        return _fetch(_kept[url], sql)
    with psycopg.connect(url, autocommit=True) as connection:
        return _fetch(connection, sql)


def _fetch(connection, sql):
    cursor = connection.execute(sql)
    return cursor.fetchall() if cursor.description else []
