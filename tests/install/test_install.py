"""What is built, and the command that `uv tool install` and `pipx install` make of it."""

import re
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import aiohttp
import pytest

# Imported so that it runs here too, with the installed command as its `process`.
from tests.demo.test_demo import test_the_demo_needs_no_key_survives_its_crashes_and_leaves_nothing  # noqa: F401
from tests.install.conftest import PYTHON, ROOT, run
from tests.store.test_released import OLD_HOME, RELEASED
from tests.support import samples
from tests.support.model import Reply, write
from tests.test_dependencies import PROJECT
from turnkeeper.config.home import STORE
from turnkeeper.server import assets
from turnkeeper.store.db import schema

pytestmark = pytest.mark.install

# Prints the packages that a module needs and that were not installed. Only Alembic can run the migrations' `env`.
IMPORT_ALL = """
import importlib, pathlib, turnkeeper
folder = pathlib.Path(turnkeeper.__file__).parent
for file in folder.rglob("*.py"):
    if file.stem not in ("__main__", "env"):
        try:
            importlib.import_module(".".join(file.relative_to(folder.parent).with_suffix("").parts))
        except ModuleNotFoundError as error:
            print(error.name)
"""


def test_the_source_archive_has_the_repositorys_files_and_the_wheel_has_the_packages(built):
    archive, wheel = built
    tracked = set(run("git", "ls-files", "-z", cwd=ROOT).split("\0")) - {""}
    with tarfile.open(archive) as opened:
        assert {name.partition("/")[2] for name in opened.getnames()} == tracked | {"PKG-INFO"}
    with zipfile.ZipFile(wheel) as opened:
        names = {f"src/{name}" for name in opened.namelist() if ".dist-info/" not in name}
    assert names == {name for name in tracked if name.startswith("src/")}


def test_it_has_that_python_this_version_and_every_library_but_the_extras(command):
    python, folder = command.resolve().with_name("python"), command.parent
    assert run(python, "--version", cwd=folder) == run(PYTHON, "--version", cwd=folder)
    assert PROJECT["version"] in run(command, "--version", cwd=folder).split()
    assert set(run(python, "-c", IMPORT_ALL, cwd=folder).split()) == {"psycopg", "vodozemac"}


async def test_it_makes_a_store_and_answers_with_a_file_a_command_and_a_picture(process):
    command = ("shell", {"command": "cat list.md"})
    process.model.play(Reply(calls=[write("list.md", "milk")]), Reply(calls=[command]))
    child = await process.serve(TURNKEEPER_MODEL="anthropic:main", TURNKEEPER_SHELL_ALLOW="cat")
    process.say(caption="Q1", photo=process.telegram.photo(samples.picture("JPEG")))
    await process.until(lambda: process.answers() == [["A1"]], 300)  # uv leaves the SDK to be compiled at first use
    last = process.model.asks[-1]
    assert (last.pictures, "milk" in last.results[-1]) == (1, True)
    assert process.rows("SELECT * FROM alembic_version") == [(schema.CURRENT,)]
    child.terminate()
    assert await child.wait() == 0
    assert not re.search("Traceback|Warning:", process.log.read_text())


async def test_it_migrates_a_released_store_and_serves_the_page(process):
    with closing(sqlite3.connect(process.folder / STORE)) as old:
        old.executescript((RELEASED / "sqlite.sql").read_text().replace(OLD_HOME, str(process.folder)))
    await process.serve(TELEGRAM_BOT_TOKEN="")
    assert process.rows("SELECT * FROM alembic_version") == [(schema.CURRENT,)]
    assert process.fates()[0] == "answered"

    headers = {"authorization": f"Bearer {process.token}"}
    async with aiohttp.ClientSession(process.url, headers=headers, raise_for_status=True) as http:
        async with http.get("/") as page:
            folder = re.search(r"/page/\w{12}/", await page.text())[0]
        for name, content in assets.files().items():
            async with http.get(folder + name) as file:
                assert await file.read() == content, name
