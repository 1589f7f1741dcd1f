"""Under each load, another chat's plain turn takes under a second, and the gateway stays under 400 MB."""

import asyncio
import base64
import json
import random
import re
import shutil
import subprocess

import aiohttp
import pytest

from tests.limits.loaded import CROWD, Loaded
from tests.support import samples
from tests.support.loop import now
from tests.support.model import Reply, error
from tests.support.process import COMMAND
from tests.support.telegram import ME
from turnkeeper.core.limits import INBOX

pytestmark = pytest.mark.limits

GUEST = CROWD[-1]
LARGE = 19 * 2**20
TABLE = "|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "b\n" * 300 + "\n"
FLOOD_PER_S = 30  # a bot gets all chats' messages in one stream, so a faster flood is simply ahead in it
TOKEN = "token-0123456789abcdef"


@pytest.fixture
def process(folder):
    return Loaded(folder)


@pytest.fixture(autouse=True)
def shown_figures(capsys):
    yield
    figures = capsys.readouterr().out
    with capsys.disabled():
        print(figures, end="")


def script(process, **calls):
    """Makes the model answer a message that holds one of these words with those tool calls, and then as usual."""

    def reply(ask):
        role, text, _ = ask.messages[-1]
        wanted = [call for word, some in calls.items() if role == "user" and word in text for call in some]
        return Reply(calls=wanted) if wanted else Reply(ask.answer)

    process.model.script = reply


async def answered(process, *people):
    await process.until(lambda: all(map(process.answers, people)), 600)


async def test_costly_answers(process):
    """The last is about the dearest that is still formatted."""
    answers = dict(zip(CROWD, (TABLE * 20, "*a " * 10_000 + "b" + " c*" * 10_000, "|-\n" * 21_000), strict=False))

    def reply(ask):
        return Reply([answers[int(asker)] if (asker := ask.text("user").partition("Tables for ")[2]) else ask.answer])

    async def answers_that_are_costly_to_format():
        for person in answers:
            process.say(f"Tables for {person}", person)
        process.say(f"/schedules remind in 1s | {TABLE * 2}", GUEST)
        await process.until(lambda: all(len(process.screen(person)) > 3 for person in answers), 600)
        await process.until(lambda: len(process.screen(GUEST)) > 1)

    process.model.script = reply
    await process.start()
    await process.bear(answers_that_are_costly_to_format())


async def bear_beside_a_photo_and_a_listing(process, load):
    """Each of those starts a child or takes a thread, and so has longer than a plain turn."""
    photo, waits = process.telegram.photo(samples.picture("JPEG", (1280, 960))), []

    async def ask():
        await asyncio.sleep(2)
        waits.extend([await process.turn(photo=photo), await process.turn("{} listing")])
        print(f"\nA photo took {waits[0]:.2f} s, and list_files {waits[1]:.2f} s", end="")
        assert not process.answers(ME), "the load was over too soon to show anything"

    await asyncio.gather(process.bear(load), ask())
    assert waits[0] < 3
    assert waits[1] < 1


async def test_four_long_pdfs(process):
    process.workspace.mkdir()
    page = ") Tj (".join(["Some words on a page."] * 400)
    for n in range(4):
        (process.workspace / f"{n}.pdf").write_bytes(samples.pdf(*[f"{n} {page}"] * 400))
    script(process, reading=[("read_file", {"path": f"{n}.pdf"}) for n in range(4)], listing=[("list_files", {})])

    async def four_long_pdfs():
        process.ask("{} reading")
        await answered(process, ME)

    await process.start()
    await bear_beside_a_photo_and_a_listing(process, four_long_pdfs())
    assert sum("Some words" in result for ask in process.model.asks for result in ask.results) == 4


async def test_eight_searches(process):
    process.workspace.mkdir()
    (process.workspace / "0.txt").write_bytes("Un café très serré.\n".encode("latin-1") * 50_000)
    for n in range(1, 300):
        (process.workspace / f"{n}.txt").hardlink_to(process.workspace / "0.txt")
    searches = [("search_files", {"query": f"tea {n}"}) for n in range(8)]
    script(process, searching=searches, listing=[("list_files", {})])

    async def eight_searches():
        process.ask("{} searching")
        await answered(process, ME)

    await process.start()
    await bear_beside_a_photo_and_a_listing(process, eight_searches())
    results = [result for ask in process.model.asks for result in ask.results]
    assert sum(result.startswith(("[No matches]", "[Stopped after")) for result in results) == 8


@pytest.fixture
def spare_disk(folder):
    """These loads write more than a gigabyte, which should not outlast even a test that fails."""
    yield
    shutil.rmtree(folder)


async def test_thirty_large_files(process, spare_disk):
    """Each is then read by the model, too."""
    file = process.telegram.file(b"A line of a long log.\n" * (LARGE // 22), file_name="big.txt")

    def reply(ask):
        path = re.search(r"received/\S+big.txt", ask.text("user"))
        return Reply(calls=[("read_file", {"path": path[0]})]) if path and not ask.results else Reply(ask.answer)

    async def thirty_files_of_19_megabytes():
        for person in CROWD:
            process.say(user=person, caption=process.tag(person), document=file)
        await answered(process, *CROWD)

    process.model.script = reply
    await process.start()
    await process.bear(thirty_files_of_19_megabytes())
    assert process.rows("SELECT count(*), min(length(data)) FROM attachments") == [(30, file["file_size"])]
    assert sum("long log" in result for ask in process.model.asks for result in ask.results) == 30


async def test_thirty_large_uploads(process, spare_disk):
    data = base64.b64encode(random.Random(0).randbytes(LARGE)).decode()
    body = json.dumps({"files": [{"name": "big.bin", "data": data}]}).encode()

    async def in_pieces():
        # aiohttp would copy a whole body for each post, and stall the loop on which the bystanders are timed.
        for start in range(0, len(body), 2**16):
            yield body[start : start + 2**16]

    async def thirty_uploads_of_19_megabytes():
        headers = {
            "authorization": f"Bearer {TOKEN}",
            "content-type": "application/json",
            "content-length": str(len(body)),
        }
        async with aiohttp.ClientSession(process.url, headers=headers) as session:
            posts = (session.post(f"/v1/conversations/c{n}/messages", data=in_pieces()) for n in range(30))
            assert {response.status for response in await asyncio.gather(*posts)} == {202}
        await process.until(lambda: sum("big.bin" in ask.text() for ask in process.model.asks) == 30, 600)

    await process.start(TURNKEEPER_TOKEN=TOKEN)
    await process.bear(thirty_uploads_of_19_megabytes())


class OnASmallDisk(Loaded):
    """Its home folder is a file system of 100 MB that only it can see."""

    async def spawn(self, *arguments, **more):
        mounted = 'mount -t tmpfs -o size=100m tmpfs "$TURNKEEPER_HOME" && exec "$@"'
        unshare = shutil.which("unshare")
        return await super().spawn("-Urm", "sh", "-c", mounted, "sh", COMMAND, *arguments, program=unshare, **more)


class TestASmallDisk:
    @pytest.fixture
    def process(self, folder):
        trial = ["unshare", "-Urm", "mount", "-t", "tmpfs", "tmpfs", folder]
        if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
            pytest.skip("this system lets nobody mount a file system of their own")
        return OnASmallDisk(folder)

    async def test_files_that_do_not_fit(self, process):
        file, people = process.telegram.file(bytes(LARGE), file_name="big.bin"), CROWD[:8]

        async def more_files_than_the_disk_takes():
            for person in people:
                process.say(user=person, caption=process.tag(person), document=file)
            await answered(process, *people)
            process.say("/stop")
            await process.until(process.screen)

        await process.start()
        await process.bear(more_files_than_the_disk_takes())
        refused = [person for person in people if "there is no room for it" in "".join(process.notices(person))]
        assert 0 < len(refused) < len(people)
        assert "Work waits" not in process.log.read_text()


async def test_a_flood_of_commands(process):
    async def help_300_times():
        for _ in range(300):
            process.say("/help", GUEST)
            await asyncio.sleep(1 / FLOOD_PER_S)
        process.ask(user=GUEST)
        await process.until(lambda: process.answers(GUEST), 30)

    await process.start()
    await process.bear(help_300_times())


async def test_a_flood_of_messages_in_an_outage(process):
    async def a_thousand_messages_in_an_outage():
        for _ in range(1000):
            process.say("Is it still down?")
            await asyncio.sleep(1 / FLOOD_PER_S)
        await process.until(lambda: not process.telegram.unconfirmed, 600)

    process.model.script = lambda ask: error(503) if "still down" in ask.text() else Reply(ask.answer)
    await process.start()
    await process.bear(a_thousand_messages_in_an_outage())
    assert process.fates().count("refused") >= 1000 - INBOX - 1  # the first began the turn


async def test_frequent_reminders(process):
    """The schedules are made due at once, so that no minute need pass."""

    def fired():
        return process.rows("SELECT count(*) FROM messages WHERE schedule_id IS NOT NULL AND state = 'answered'")[0][0]

    async def five_reminders_a_minute_for_twenty_minutes():
        for minute in range(1, 21):
            process.rows(f"UPDATE schedules SET due_at = {now()}")
            await process.until(lambda minute=minute: fired() >= 5 * minute, 30)

    await process.start(TURNKEEPER_CONTEXT_TOKENS="4000")
    for _ in range(5):
        process.say("/schedules remind every 1m | " + "Drink some water. " * 30)
    await process.until(lambda: len(process.rows("SELECT id FROM schedules")) == 5)
    await process.bear(five_reminders_a_minute_for_twenty_minutes())
    assert any("Drink some water" in ask.text() for ask in process.model.summaries)
