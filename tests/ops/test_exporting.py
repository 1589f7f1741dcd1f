import json

import pytest
from markdown_it import MarkdownIt

from tests.ops.test_backups import run
from tests.support.model import Reply, write
from tests.support.telegram import OTHER
from tests.support.world import KEY
from turnkeeper.store.queries import transcripts

pytestmark = pytest.mark.both_databases

UNRULY = "a\n```\n# Agent\n````\n<b>\x1b[2J\u2028b"


def lines(*arguments):
    return [json.loads(line) for line in run("export", *arguments, "--format", "jsonl").splitlines()]


async def test_a_session_is_exported_whole_and_its_text_stays_text(world, monkeypatch):
    monkeypatch.setattr(transcripts, "PAGE", 2)
    await world.start()
    world.model.play(Reply(calls=[write("a", UNRULY)]))
    await world.exchange(f"{{}} {KEY} {UNRULY}")
    await world.command("/new")
    await world.exchange()
    await world.exchange(user=OTHER)
    world.rows("UPDATE sessions SET title = '<i>*a*</i>\n# b'")

    head, said, calling, result, answer = lines(1, 1)
    assert list(head) == ["kind", "conversation", "session", "channel", "title", "at", "job", "agent"]
    assert list(said) == ["kind", "number", "turn", "at", "text", "sender", "sent_at", "files"]
    assert list(result)[5:] == ["call_id", "outcome", "error"]
    assert list(answer)[5:] == ["model", "calls", "tokens", "cut_short"]
    assert (said["text"], answer["text"]) == (f"Q1 [secret] {UNRULY}", "A1")
    assert calling["calls"][0]["id"] == result["call_id"]
    assert [line.get("text") for line in lines(1)] == [None, "Q2", "A2"]

    markdown = run("export", 1, 1)
    tokens = MarkdownIt().parse(markdown)
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", "h2", "h2", "h3", "h2", "h2"]
    assert {child.type for token in tokens for child in token.children or ()} == {"text"}
    assert KEY not in markdown
    assert "\x1b" not in markdown

    world.rows("UPDATE entries SET number = number + 3 WHERE session_id = 3")
    world.rows("UPDATE sessions SET base_id = 1, base_entry = 3, last_entry = 5 WHERE id = 3")
    branch = lines(2)[1:]
    assert (branch[:3], [line["text"] for line in branch[3:]]) == ([said, calling, result], ["Q3", "A3"])
    assert "no such conversation" in run("export", 9, code=1)
    assert "Conversation 1 has 2" in run("export", 1, 9, code=1)


async def test_no_result_post_or_task_is_exported_as_a_persons_words(world):
    await world.start()
    world.model.play(Reply("It is in May."), Reply("May."))
    await world.command("/background Find the date")
    await world.settle()
    await world.command("/schedules remind in 1s | Stretch")
    await world.until(lambda: world.screen()[-1] == "⏰ Stretch")

    head, result, answer, reminder = lines(1)
    assert [line["kind"] for line in (result, answer, reminder)] == ["note", "response", "note"]
    assert (head["job"], "It is in May." in result["text"], "⏰ Stretch" in reminder["text"]) == (None, True, True)
    head, task, _ = lines(2)
    assert (head["job"], task["kind"], "sender" in task) == (1, "task", False)
    assert "Message from" not in run("export", 1) + run("export", 2)
