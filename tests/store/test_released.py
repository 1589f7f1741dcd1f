"""What the released commit 8e25053 stored goes on under this code.

That commit wrote what is in `released/8e25053`: an SQLite store and a PostgreSQL store, which are kept as dumps, and a
backup of the first. The home folder's path in their texts was changed to `OLD_HOME`. In each, this has happened:

- The admin sent Q1 with a picture. The agent saved a note, set a reminder for ten minutes later, scheduled Q9 to run
  every hour, and answered.
- A guest sent Q2 with a picture. The model refused the key, so it was parked.
- The admin sent Q3. The agent asked for approval to write a file, and the gateway was stopped while it waited.
"""

import asyncio
import base64
import json
import sqlite3
import tarfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.support import postgres
from tests.support.loop import EPOCH
from tests.support.telegram import ME, OTHER
from turnkeeper.cli.main import app
from turnkeeper.config.home import STORE
from turnkeeper.store.queries import search

RELEASED = Path(__file__).with_name("released") / "8e25053"
OLD_HOME = "/srv/turnkeeper"
NOTE = "Keeps a giraffe."
ADMINS_PICTURE, GUESTS_PICTURE = (3, 1), (1, 3)
POSTS = 10  # how many the chats had
REQUEST = {  # the last of them, as Telegram has it
    "message_id": POSTS,
    "date": int(EPOCH),
    "chat": {"id": ME, "type": "private"},
    "text": "Request 1",
    "entities": [],
    "buttons": [[{"callback_data": "/approve 1 1", "text": "Allow once"}]],
}


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def dump(name, world):
    return (RELEASED / name).read_text().replace(OLD_HOME, str(world.folder))


def unpack_workspace(world):
    """The model is shown the workspace's copy of a picture, so a store needs the workspace that it had."""
    with tarfile.open(RELEASED / "backup.tar.gz") as backup:
        files = [member for member in backup if member.name.startswith("workspace/")]
        backup.extractall(world.folder, files, filter="data")


def on_sqlite(world, _):
    unpack_workspace(world)
    with closing(sqlite3.connect(world.folder / STORE)) as old:
        old.executescript(dump("sqlite.sql", world))


def on_postgres(world, new_url):
    unpack_workspace(world)
    url = new_url()
    postgres.rows(url, dump("postgres.sql", world))
    world.configure(database_url=url)


def moved_to_postgres(world, new_url):
    on_sqlite(world, new_url)
    url = new_url()
    run("db", "move", url)
    world.configure(database_url=url)


def restored_to_sqlite(world, _):
    run("restore", RELEASED / "backup.tar.gz")


def restored_to_postgres(world, new_url):
    world.configure(database_url=new_url())
    run("restore", RELEASED / "backup.tar.gz")


def picture_sizes(ask):
    contents = [message["content"] for message in ask.body["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    encoded = [block["image_url"]["url"].partition(",")[2] for block in blocks if "image_url" in block]
    return [Image.open(BytesIO(base64.b64decode(text))).size for text in encoded]


@pytest.mark.sqlite  # each case chooses its own database
@pytest.mark.parametrize(
    ("load", "has_another_home"),
    [
        (on_sqlite, False),
        (on_postgres, False),
        (moved_to_postgres, False),
        (restored_to_sqlite, True),
        (restored_to_postgres, True),
    ],
)
async def test_a_released_store_goes_on(world, load, has_another_home, request):
    (world.folder / STORE).unlink()
    load(world, lambda: request.getfixturevalue("postgres_server").new())
    for _ in range(POSTS):  # so that no new message has the id of an old one
        world.say("")
    world.telegram.unconfirmed.clear()
    world.telegram.chats[ME][POSTS] = dict(REQUEST)
    await asyncio.sleep(100)
    await world.start(http=True, TELEGRAM_ADMINS=ME)
    await asyncio.sleep(5)
    assert (world.fates(), world.model.asks) == (["answered", "parked", "taken"], [])

    # Its past can be read.
    assert "does not accept the key" in await world.command("/why", OTHER)
    assert ".git/description" in await world.command("/why")
    timeline = await world.http.get("/ui/conversations/1/timeline")
    assert [(turn["model"], turn["ending"]) for turn in timeline["turns"]] == [
        ("openai:main", "answered"),
        ("openai:main", None),
    ]
    assert {"request", "tool", "approval"} <= {span["kind"] for span in timeline["spans"]}
    found = await world.store.submit(lambda tx: search.find(tx, ["p1"], "q1", 5, None))
    assert [said.text for said in found] == ["Q1"]

    # The approval is answered by its old button, and the picture from before is still in the context.
    world.telegram.press(REQUEST, 0)
    if has_another_home:  # the file is no longer the one that was approved, so it is asked about again
        await world.until(lambda: world.screen()[-1].startswith("Request 2"))
        world.telegram.press(world.telegram.last(), 0)
    await world.until(lambda: world.answers() == [["A3"]])
    assert (world.workspace / ".git/description").read_text() == "Be brief."
    assert picture_sizes(world.model.asks[-1]) == [ADMINS_PICTURE]

    world.say("/retry", OTHER)
    await world.until(lambda: world.answers(OTHER) == [["A2"]])
    assert picture_sizes(world.model.asks[-1]) == [GUESTS_PICTURE]
    assert NOTE not in json.dumps(world.model.asks[-1].body)

    # A new session has no record of saving the note, so it can only have come from the notes themselves.
    await world.command("/new")
    world.say("Q4")
    await world.until(lambda: world.answers()[-1] == ["A4"])
    assert NOTE in world.model.asks[-1].text()

    await world.sleep_until(EPOCH + 610)
    await world.until(lambda: "Water the plants" in world.screen()[-1])
    await world.sleep_until(EPOCH + 3610)
    await world.until(lambda: world.answers()[-1] == ["A9"])
    await world.settle()
    assert world.answers() == [["A3"], ["A4"], ["A9"]]
    assert set(world.fates()) == {"answered"}
