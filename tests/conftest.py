import asyncio
import gc
import inspect
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.loop import VirtualLoop  # noqa: E402
from tests.support.process import Process  # noqa: E402
from tests.support.world import Scene, World  # noqa: E402
from turnkeeper.cli.home import STORE  # noqa: E402
from turnkeeper.store.store import Store  # noqa: E402

gc.set_threshold(100_000)  # each full collection would walk both SDKs' thousands of classes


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

    with asyncio.Runner(loop_factory=None if arguments.keys() & {"process", "agent"} else VirtualLoop) as runner:
        runner.run(run())
    return True


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The home folder. No test sees the settings of the person who runs it."""
    for name in os.environ:
        if name.startswith(("TURNKEEPER", "TELEGRAM", "OPEN", "ANTHROPIC")) or name.lower().endswith("_proxy"):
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


@pytest.fixture
def world(folder, empty_store, monkeypatch, caplog):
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
def process(folder):
    return Process(folder)


@pytest.fixture(params=["steer", "queue", "interrupt"])
def mode(request):
    return request.param


@pytest.fixture(params=["openai:main", "anthropic:main"])
def model(request):
    return request.param
