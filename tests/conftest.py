import asyncio
import gc
import inspect
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import create_engine

gc.set_threshold(100_000)  # each full collection would walk the libraries' thousands of classes
pytest.register_assert_rewrite("tests.support")

from tests.support import memory, postgres  # noqa: E402
from tests.support.acp_agent import ScriptedAgent  # noqa: E402
from tests.support.dovecot import Server as Dovecot  # noqa: E402
from tests.support.loop import VirtualLoop  # noqa: E402
from tests.support.process import Process  # noqa: E402
from tests.support.synapse import Server as Synapse  # noqa: E402
from tests.support.world import Scene, World  # noqa: E402
from turnkeeper.app.settings import AllSettings  # noqa: E402
from turnkeeper.config.home import STORE  # noqa: E402
from turnkeeper.store.db import sqlite  # noqa: E402
from turnkeeper.store.db.store import Store  # noqa: E402

_DIALECTS, _COMPILED = {}, {}


def engine_with_shared_statements(*args, **kwargs):
    """Or each of a thousand starts would compile every statement again. The dialect is part of the cache's key."""
    engine = create_engine(*args, **kwargs)
    engine.dialect = _DIALECTS.setdefault(engine.name, engine.dialect)
    engine.update_execution_options(compiled_cache=_COMPILED)
    return engine


def real_server(item):
    """Names the real server of a platform that the test uses, if any."""
    return next((name for name in ("synapse", "dovecot") if name in item.fixturenames), None)


def on_real_time(item):
    if real_server(item):
        return True
    return "process" in inspect.signature(item.obj).parameters or bool(item.get_closest_marker("real_time"))


def pytest_configure(config):
    config.addinivalue_line("markers", "real_time: its world starts a real process, and must keep pace with it")
    config.addinivalue_line("markers", "needs(*traits): the contract runs it only on platforms that have them")


def costly_need(item):
    """Names what the test needs that takes a worker seconds to get ready, if anything."""
    if server := real_server(item):
        return server
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "postgres_server" in item.fixturenames or parameters.get("kind_of_store") == "postgres":
        return "postgres"
    if "world" in item.fixturenames and "anthropic" in f"{item.name} {item.obj.__code__.co_consts}":
        return "rarer_sdks"  # the group of the other providers' libraries, with which it shares most of its imports
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Gives the tests that share a costly need to one worker, and orders all of them.

    Long tests and groups start first, so that the run ends on short ones. Tests on real time mostly wait, so they are
    spread among those that compute.
    """
    if choice := config.getoption("slow"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        quick = [item for item in items if not item.get_closest_marker("slow")]
        items[:], left_out = (slow, quick) if choice == "only" else (quick, slow)
        config.hook.pytest_deselected(items=left_out)
    for item in items:
        need = costly_need(item)
        if need and not item.get_closest_marker("xdist_group") and not item.config.getoption("postgres"):
            item.add_marker(pytest.mark.xdist_group(need))
    waiting = [item for item in items if on_real_time(item)]
    computing = [item for item in items if not on_real_time(item)]
    place = {item: 0.5 * at / len(waiting) for at, item in enumerate(waiting)}
    place |= {item: at / len(computing) for at, item in enumerate(computing)}
    place |= {item: -1 for item in items if item.get_closest_marker("xdist_group")}
    place |= {item: -2 for item in items if item.get_closest_marker("long")}
    items.sort(key=place.get)


def pytest_collection_finish():
    gc.freeze()  # what is imported stays, so no collection need walk it


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Freezes a large library that a test has imported, too."""
    modules = len(sys.modules)
    result = yield
    if len(sys.modules) > modules + 50:
        gc.collect()
        gc.freeze()
    return result


def pytest_sessionfinish():
    gc.freeze()  # pytest and then Python collect several times as they end


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test on virtual time, unless it has a real process to keep pace with."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}

    async def run():
        try:
            await pyfuncitem.obj(**arguments)
        finally:
            for scene in arguments.values():
                if isinstance(scene, Scene):
                    await scene.close()

    if shared := pyfuncitem.funcargs.get("browser_runner"):
        shared.run(run())
        return True
    with asyncio.Runner(loop_factory=None if on_real_time(pyfuncitem) else VirtualLoop) as runner:
        runner.run(run())
    return True


@pytest.fixture
def tmp_path(request):
    """In memory for a world on virtual time. A sandbox has its own /dev/shm, so other tests stay on the disk."""
    if memory.FOLDER and "world" in request.fixturenames and not on_real_time(request.node):
        with tempfile.TemporaryDirectory(prefix="test-", dir=memory.FOLDER) as path:
            yield Path(path)
    else:
        yield request.getfixturevalue("tmp_path")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The home folder. No test sees the settings of the person who runs it."""
    settings = AllSettings.model_fields
    for name in os.environ:
        is_ours = name.lower() in settings or name.startswith(("TURNKEEPER", "OPEN", "ANTHROPIC", "AWS"))
        if is_ours or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TURNKEEPER_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # no stand-in has TLS, and loading the system's roots is slow
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / STORE
    with ThreadPoolExecutor(1) as thread:
        Store(path, thread).close()
    return path


@pytest.fixture(scope="session")
def postgres_server():
    with closing(postgres.Server()) as server:
        yield server


@pytest.fixture(scope="session")
def synapse():
    """A test that asks for it by `getfixturevalue` must itself be marked `real_time` and `xdist_group("synapse")`."""
    with closing(Synapse()) as server:
        yield server


@pytest.fixture(scope="session")
def dovecot():
    """A test that asks for it by `getfixturevalue` must itself be marked `real_time` and `xdist_group("dovecot")`."""
    with closing(Dovecot()) as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """Of a new, empty database."""
    return postgres_server.new()


def pytest_generate_tests(metafunc):
    """A module marked `both_databases` runs on each. `--postgres` runs every test of a world on PostgreSQL."""
    if "world" in metafunc.fixturenames and not metafunc.definition.get_closest_marker("sqlite"):
        if metafunc.config.getoption("postgres"):
            metafunc.parametrize("kind_of_store", ["postgres"], indirect=True)
        elif metafunc.definition.get_closest_marker("both_databases"):
            stores = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
            metafunc.parametrize("kind_of_store", stores, indirect=True)


def pytest_addoption(parser):
    parser.addoption("--slow", choices=("skip", "only"), help="leave out the tests marked slow, or all the others")
    parser.addoption("--postgres", action="store_true", help="run every test of a world on PostgreSQL")
    parser.addoption(
        "--stand-in",
        action="append",
        metavar="MODULE",
        help="run the channels' contract on this module's StandIn alone",
    )


@pytest.fixture
def kind_of_store(request):
    return getattr(request, "param", "sqlite")


@pytest.fixture
def world(folder, empty_store, monkeypatch, caplog, kind_of_store, request):
    if kind_of_store == "postgres":
        monkeypatch.setenv("TURNKEEPER_DATABASE_URL", request.getfixturevalue("postgres_server").emptied())
        monkeypatch.setattr("turnkeeper.store.db.postgres.create_engine", engine_with_shared_statements)
    monkeypatch.setattr(sqlite, "create_engine", engine_with_shared_statements)
    shutil.copy(empty_store, folder)
    world = World(folder, monkeypatch)
    world.may_crash = False
    yield world
    crashes = [
        record
        for record in caplog.get_records("call")
        if record.exc_info and record.name.startswith(("turnkeeper", "asyncio"))
    ]
    assert world.may_crash or not crashes, crashes[0].exc_info


@pytest.fixture
def process(folder, request):
    """Benchmarks and live tests are about the command as it is installed."""
    return Process(folder, forked=not any(map(request.node.get_closest_marker, ("bench", "live"))))


@pytest.fixture
def agent(tmp_path):
    """An ACP agent: a real process on real time, and otherwise a task."""
    return ScriptedAgent(tmp_path / "agent")


@pytest.fixture(params=["steer", "queue", "interrupt"])
def mode(request):
    return request.param


@pytest.fixture(params=["openai:main", "anthropic:main"])
def model(request):
    return request.param
