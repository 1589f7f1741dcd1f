"""The page's list of chats, below the browser: titles, pins, read marks, search and deletion."""

import asyncio
import base64
import os
from contextlib import suppress
from pathlib import Path

import pytest

from tests.engine.features.test_jobs import delegate, play, states
from tests.ops.test_forgetting import forget
from tests.support import samples
from tests.support.model import Reply, error, write
from turnkeeper.core.rows import Deletion
from turnkeeper.store.db import tables
from turnkeeper.store.maintenance import erasure, outputs

FILE = {"name": "zebra.txt", "media_type": "text/plain", "data": base64.b64encode(b"zebra bytes").decode()}


def remind(text, when="2030-01-15 9:30"):
    return "schedule", {"action": "remind", "when": when, "text": text}


async def say(world, chat, *texts, **fields):
    for text in texts:
        await world.http.post(text, chat, **fields)
        await world.settle()


async def rows(world, **wanted):
    return {row["chat"]: row for row in (await world.http.get("/ui/list", params=wanted))["chats"]}


async def unread(world):
    names = [name for name, row in (await rows(world)).items() if row["unread"]]
    assert await world.http.get("/ui/list/unread") == {"unread": len(names)}
    return names


async def read(world, chat, through=None):
    through = (await world.http.get(f"/ui/chats/{chat}"))["cursor"] if through is None else through
    await world.http.call("POST", f"/ui/chats/{chat}/read", json={"through": through})


async def found(world, words):
    """Each hit as its chat, the text that it leads to there, and the words that are marked in it."""
    hits = []
    for hit in (await world.http.get("/ui/list/search", params={"q": words}))["hits"]:
        shown = None
        for event in (await world.http.get(f"/ui/chats/{hit['chat']}"))["events"]:
            if event["post"] and event["post"]["id"] == hit["post"]:
                shown = event["post"]["text"]
            elif event["kind"] == "stored" and event["message"]["number"] == hit["message"]:
                shown = event["message"]["text"]
        hits.append((hit["chat"], shown, hit["excerpt"][1::2]))
    return hits


def rows_with(world, word):
    """The tables in which the word stands. The free space of the store's file is not looked at."""
    contents = {name: world.rows(f"SELECT * FROM {name}") for name in (*tables.metadata.tables, "talk")}
    return [name for name, content in contents.items() if word in str(content).lower()]


async def test_a_title_is_the_first_message_that_says_something_and_costs_no_request(world):
    await world.start(http=True)
    await say(world, "a", "/help")
    assert (await rows(world))["a"]["title"] == ""
    await say(world, "a", "Hi there!")
    assert (await rows(world))["a"]["title"] == "Hi there!"
    await say(world, "a", "how are you?", "Hello, Plan a trip\nto Porto", "And to Faro")
    await say(world, "b", "```python\nimport os\n```")
    await say(world, "c", "", files=[FILE])
    assert len(world.model.asks) == 6
    await say(world, "d", "/background Count the files")
    titles = {"a": "Plan a trip to Porto", "b": "import os", "c": "zebra.txt", "d": "Count the files"}
    assert {name: row["title"] for name, row in (await rows(world)).items()} == titles

    world.rows("UPDATE conversations SET title = ''")  # as an earlier release left them
    await say(world, "a", "And then home")
    assert {name: row["title"] for name, row in (await rows(world)).items()} == titles


@pytest.mark.both_databases
async def test_a_chat_is_renamed_and_a_pinned_an_unread_and_the_open_one_are_listed_however_old(world):
    await world.start(http=True)
    for name in ("pinned", "unread", "opened", "old", "new"):
        await say(world, name, f"About {name}")
    await world.http.call("POST", "/ui/list/read")
    world.rows("UPDATE conversations SET last_read = 0 WHERE chat = 'unread' RETURNING id")
    await world.http.call("PATCH", "/ui/chats/pinned", json={"pinned": True, "title": " <b>Mine</b>\n now "})
    listed = await rows(world, limit=1, opened="opened")
    assert list(listed) == ["new", "opened", "unread", "pinned"]
    assert (listed["pinned"]["title"], listed["pinned"]["pinned"]) == ("<b>Mine</b> now", True)

    await say(world, "pinned", "Something else")
    assert (await rows(world))["pinned"]["title"] == "<b>Mine</b> now"
    await world.http.call("PATCH", "/ui/chats/pinned", json={"title": ""})
    assert (await rows(world))["pinned"].items() >= {"title": "About pinned", "pinned": True}.items()
    refusal = await world.http.call("PATCH", "/ui/chats/nowhere", 404, json={"pinned": True})
    assert "There is no chat nowhere" in refusal["error"]["message"]


@pytest.mark.both_databases
async def test_an_answer_a_reminder_a_request_and_a_jobs_end_are_unread_until_they_are_seen(world):
    await world.start(http=True)
    await world.exchange()  # a chat app keeps its own marks
    play(world, [Reply(calls=[remind("Tea", "in 1m")])], [Reply(calls=[write("AGENTS.md")], wait=100), Reply("Q9")])
    await world.http.post("Q2", "a")
    await world.until(lambda: world.rows("SELECT 1 FROM conversations WHERE last_news > 0"))
    await asyncio.sleep(5)
    await world.http.post("/background Set the rules", "b")
    await asyncio.sleep(5)
    assert await unread(world) == ["b", "a"]
    await read(world, "a", 1)  # a device that has seen only the start
    await read(world, "b", 10**6)
    assert await unread(world) == ["a"]
    await read(world, "a")
    await read(world, "a", 1)
    assert await unread(world) == []

    await asyncio.sleep(60)
    assert await unread(world) == ["a"]
    await asyncio.sleep(45)
    await world.restart(http=True)
    assert await unread(world) == ["b", "a"]
    assert (await rows(world))["b"]["status"]["jobs_asking"] == 1
    await world.http.call("POST", "/ui/list/read")
    assert await unread(world) == []
    await say(world, "b", "/approve 1")
    assert (await unread(world), states(world)) == (["b"], ["done"])


async def test_an_excerpt_of_an_answer_has_no_markup(world):
    await world.start(http=True)
    table = "| Port | Time |\n|---|---|\n| Dover | *six* |"
    code = "```\nimport this\n\nrun(__sails__, 2 * 3 * 4)\n```"
    world.model.play(Reply(f"## The **ferry**\n- [leaves](https://a.test) at `6*7`\n\n{table}\n\n{code}"))
    await say(world, "trip", "Hi", "I typed **stars**")

    async def excerpt(word):
        hits = (await world.http.get("/ui/list/search", params={"q": word}))["hits"]
        return "".join(hits[-1]["excerpt"])

    assert (await excerpt("ferry")).startswith("The ferry leaves at 6*7 Port Time Dover six import this run(")
    assert await excerpt("run") == "…run(__sails__, 2 * 3 * 4)"
    assert await excerpt("stars") == "I typed **stars**"


@pytest.mark.both_databases
async def test_a_search_leads_to_the_message_the_answer_or_the_reminder_that_has_the_words(world):
    await world.start(http=True)
    await world.exchange("{} The ferry is on Telegram")
    world.model.play(
        Reply("Noted"), Reply("Looking up ferries", [remind("Buy tickets", "in 1m")]), Reply("It is booked")
    )
    await say(world, "trip", "Plan the Café tour", "Book the ferry, 東京へ")
    await asyncio.sleep(70)
    world.model.play(error(401, "Key revoked", "invalid_api_key"))
    await say(world, "other", "/new", "Hi", "Is the harbour open?")
    await world.http.call("PATCH", "/ui/chats/other", json={"title": "Ferry times"})

    asked = "Book the ferry, 東京へ"
    assert await found(world, "ferry") == [
        ("other", None, []),
        ("trip", "Looking up ferries", ["ferries"]),
        ("trip", asked, ["ferry"]),
    ]
    assert await found(world, "booking") == [("trip", "It is booked", ["booked"]), ("trip", asked, ["Book"])]
    assert await found(world, "FERRY book") == [("trip", asked, ["Book", "ferry"])]
    assert await found(world, "東京") == [("trip", asked, ["東", "京"])]
    assert await found(world, "tickets") == [("trip", "⏰ Buy tickets", ["tickets"])]
    assert await found(world, "cafe") == [("trip", None, []), ("trip", "Plan the Café tour", ["Café"])]
    assert await found(world, "harb") == [("other", "Is the harbour open?", ["harbour"])]
    assert await found(world, "hi") == [("other", "Hi", ["Hi"])]  # its turn was parked, and a later one answered it
    for nothing in ("telegram", "ferry harbour", "", '" * OR (', "zz'z\\:* & !", "\0%_"):
        assert await found(world, nothing) == []


@pytest.mark.both_databases
async def test_deleting_a_chat_ends_its_work_and_erases_it_and_leaves_the_others_alone(world, monkeypatch):
    monkeypatch.setattr(erasure, "BATCH", 3)
    await world.start(http=True)
    play(world, [Reply(calls=[remind("giraffe")])])
    await say(world, "kept", "Q1 giraffe", files=[FILE | {"name": "giraffe.txt", "data": "Z2lyYWZmZQ=="}])
    calls = [remind("zebra"), delegate("zebra one"), delegate("zebra two")]
    jobs = [Reply("zebra", [write("AGENTS.md", "zebra")]), Reply("zebra", wait=100)]
    play(world, [Reply("zebra", calls), Reply("zebra"), Reply("zebra", wait=100)], jobs)
    await world.http.post("Q2 zebra", "gone", files=[FILE], id="first")
    await asyncio.sleep(10)
    await world.http.post("Q3 zebra", "gone")
    await asyncio.sleep(10)
    await world.http.call("PATCH", "/ui/chats/gone", json={"title": "Zebra", "pinned": True})

    at_stake = await world.http.get("/ui/chats/gone/at-stake")
    assert [(one["id"], one["text"], one["repeats"]) for one in at_stake["schedules"]] == [(2, "zebra", False)]
    assert (at_stake["jobs"], at_stake["unanswered"]) == (["Job 1 (zebra one)", "Job 2 (zebra two)"], 1)
    asks = len(world.model.asks)
    await world.http.call("DELETE", "/ui/chats/gone", 202)
    assert (list(await rows(world)), await found(world, "zebra")) == (["kept"], [])
    await world.settle()
    await asyncio.sleep(200)

    assert rows_with(world, "zebra") == []
    assert [file.name.partition("-")[2] for file in world.workspace.rglob("*.txt")] == ["giraffe.txt"]
    assert world.rows("SELECT count(*) FROM attachments") == [(1,)]
    assert (states(world), len(world.model.asks)) == (["stopped", "stopped"], asks)
    assert world.rows("SELECT text FROM schedules WHERE ended_at IS NULL") == [("giraffe",)]
    assert world.rows("SELECT id FROM approvals WHERE closed_at IS NULL") == []
    assert [one["chat"] for one in (await world.http.get("/ui/conversations"))["conversations"]] == ["kept"]
    assert (await unread(world), len(await found(world, "giraffe"))) == (["kept"], 2)
    await world.http.get("/ui/conversations/2/timeline", 404)
    assert (await world.http.get("/ui/jobs"))["jobs"] == []
    await world.http.call("DELETE", "/ui/chats/gone", 404)

    repeat = await world.http.post("Q2 zebra", "gone", 409, id="first")
    assert "has been deleted" in repeat["error"]["message"]
    await say(world, "gone", "Q4")
    shown = (await world.http.get("/ui/chats/gone"))["events"]
    assert [(event["post"] or event["message"])["text"] for event in shown] == ["Q4", "A4"]
    assert "Q2" not in world.model.asks[-1].text("user")


async def test_a_branch_is_told_apart_by_its_title_and_outlives_its_chat(world):
    await world.start(http=True)
    await say(world, "a", "Q1 Porto", id="first")
    await say(world, "a", "Q2 zebra", id="second")
    await world.http.call("POST", "/ui/chats/a/messages/second/branch", 202, json={"chat": "b", "text": "Q3"})
    await world.settle()
    await world.http.call("DELETE", "/ui/chats/a", 202)
    await say(world, "b", "Q4")
    assert [row["title"] for row in (await rows(world)).values()] == ["Branch: Q1 Porto"]
    assert await found(world, "porto") == [("b", None, []), ("b", "Q1 Porto", ["Porto"])]
    assert ("Porto" in world.model.asks[-1].text("user"), rows_with(world, "zebra")) == (True, [])


@pytest.mark.real_time
async def test_what_a_chats_tools_kept_goes_with_the_last_chat_that_names_it(world, monkeypatch):
    def kept():
        return sorted(file.suffix for file in world.workspace.glob(".output/[!.]*"))

    async def delete(chat):
        await world.http.call("DELETE", f"/ui/chats/{chat}", 202)
        await world.until(lambda: (Deletion.UNDER_WAY,) not in world.rows("SELECT deletion FROM conversations"))

    monkeypatch.setattr(outputs, "BATCH", 2)
    await world.start(http=True, shell_allow="seq *")
    (world.workspace / "zebra.png").write_bytes(samples.picture("PNG"))
    world.model.play(Reply(calls=[("read_file", {"path": "zebra.png"})]))
    await say(world, "a", "Q1", id="first")
    world.model.play(Reply(calls=[("shell", {"command": "seq 20000"})]))
    await say(world, "a", "Q2", id="second")
    await world.http.call("POST", "/ui/chats/a/messages/second/branch", 202, json={"chat": "b", "text": "Q3"})
    await world.settle()
    assert kept() == [".png", ".txt"]

    await delete("a")
    assert kept() == [".png"]
    await delete("b")
    assert kept() == []


@pytest.mark.real_time
@pytest.mark.skipif(not Path("/proc").is_dir(), reason="it looks for processes in /proc")
async def test_deleting_a_chat_ends_the_commands_of_its_turn_and_of_its_jobs(world):
    seconds = f"300.{os.getpid()}"

    def sleepers():
        found = 0
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                found += path.read_text(errors="replace") == f"sleep\0{seconds}\0"
        return found

    await world.start(http=True, shell_allow="sleep *")
    command = {"command": f"sleep {seconds}"}
    world.model.play(Reply(calls=[("shell", command | {"background": True}), ("shell", command)]))
    await world.http.post("Q1", "gone")
    await world.until(lambda: sleepers() == 2)
    await world.http.call("DELETE", "/ui/chats/gone", 202)
    await world.until(lambda: not sleepers())
    await world.settle()
    assert (rows_with(world, "sleep"), states(world)) == ([], ["stopped"])


@pytest.mark.sqlite
async def test_a_deletion_that_a_crash_cuts_short_is_finished_after_the_start(world, monkeypatch):
    monkeypatch.setattr(erasure, "BATCH", 2)
    await world.start(http=True)
    await say(world, "gone", "Q1 zebra", "Q2 zebra", files=[FILE])

    def crash_halfway():
        if world.sqlite.execute("SELECT count(*) FROM entries").fetchone() == (2,):
            world.kill()

    world.after_commit = crash_halfway
    await world.http.call("DELETE", "/ui/chats/gone", 202)
    await world.until(world.running.done)
    assert rows_with(world, "zebra")
    world.after_commit = lambda: None
    await world.restart(http=True)
    await world.settle()
    assert (rows_with(world, "zebra"), list(world.workspace.rglob("*.txt"))) == ([], [])
    assert world.rows("SELECT deletion FROM conversations") == [("done",)]


async def test_forgetting_the_pages_user_erases_the_titles_too(world):
    await world.start(http=True)
    await say(world, "a", "Q1 zebra")
    assert forget("web:owner", "--yes").exit_code == 0
    assert (rows_with(world, "zebra"), await unread(world)) == ([], [])


async def test_a_deletion_loads_no_acp_agent_and_frees_the_chats_number(world):
    await world.start(http=True)
    await say(world, "gone", "Q1")
    await world.http.call("DELETE", "/ui/chats/gone", 202)
    await world.settle()
    assert (world.rows("SELECT deletion FROM conversations"), world.agents._acp) == ([("done",)], None)
    await say(world, "1", "Q2")
    assert list(await rows(world)) == ["1"]
