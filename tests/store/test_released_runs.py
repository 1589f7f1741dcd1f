"""The runs and reminders that the released commit 8e25053 stored become jobs and posts, and go on.

That commit wrote `released/8e25053/runs-*.sql`, on each database. Its schedules each fired once:

- In the admin's chat, a reminder was sent. Q1 sent a file and was answered, one run had nothing to report, one failed,
  and the answer to Q2 could not be delivered. The admin's own Q4 was parked.
- In the web chat, Q3 was answered, a reminder was sent, and an alert came.
- In a group, a guest had a reminder and a run about a zebra, and edited a message to name it.

The gateway was then killed with four runs in mid-turn. Q5 was asking the model, in the admin's chat, where the admin's
Q6, a reminder and the run Q7 waited behind it. Q8 was backing off, Q9 was in a command, and an ACP agent had Q10.
"""

import asyncio
import re
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests.ops.test_forgetting import lingering
from tests.store.test_released import dump, run
from tests.support import postgres
from tests.support.loop import now
from tests.support.telegram import ME, OTHER
from turnkeeper.app import retention
from turnkeeper.config.home import STORE
from turnkeeper.core.rows import Schedule
from turnkeeper.engine.gateway import Pruning
from turnkeeper.ops import forgetting
from turnkeeper.store.queries import search

GROUP, IN_COMMAND, WITH_ACP = -100, 1003, 1004
POSTS = 50  # more than the chats had

pytestmark = pytest.mark.sqlite  # each case chooses its own database


@pytest.fixture(params=["sqlite", "postgres"])
def start(request, world, agent):
    async def start():
        (world.folder / STORE).unlink()
        statements = dump(f"runs-{request.param}.sql", world)
        (acp_session,) = re.findall(r'"id":"(s-[^"]+)"', statements)
        (agent.folder / acp_session).write_text(str(world.workspace))
        if request.param == "sqlite":
            with closing(sqlite3.connect(world.folder / STORE)) as old:
                old.executescript(statements)
        else:
            url = request.getfixturevalue("postgres_server").new()
            postgres.rows(url, statements)
            world.configure(database_url=url)
        for _ in range(POSTS):  # so that no new message has the id of an old one
            world.say("")
        world.telegram.unconfirmed.clear()
        await asyncio.sleep(40)
        admins = f"{ME},{IN_COMMAND},{WITH_ACP}"
        await world.start(
            http=True, agent=agent.setting(), TELEGRAM_ADMINS=admins, TELEGRAM_ALLOWED_USERS=f"{admins},{OTHER}"
        )
        await world.settle()

    return start


def reports(world, chat):
    return sorted(text for text in world.screen(chat) if text.startswith(("Schedule ", "⏰")) and "\n\n" in text)


@pytest.mark.slow
async def test_released_runs_go_on_and_their_past_is_whole(world, start, agent, monkeypatch):
    await start()

    # What was under way or waiting happens once, and nothing else happens again.
    assert reports(world, ME) == ["Schedule 10:\n\nA5", "Schedule 12:\n\nA7"]
    assert sorted(set(world.screen()) - set(reports(world, ME))) == ["A4 A6", "⏰ Call the vet"]
    assert len(world.screen()) == 4
    assert reports(world, GROUP) == ["Schedule 13:\n\nA8"]
    assert reports(world, IN_COMMAND) == ["Schedule 14:\n\nA9"]
    assert reports(world, WITH_ACP) == ["Schedule 15:\n\nA10"]
    asked = {" ".join(ask.questions): ask for ask in world.model.asks}
    assert (sorted(asked), len(world.model.asks)) == (["Q4 Q6", "Q5", "Q7", "Q8", "Q9"], 5)
    assert (len(agent.got("session/resume")), agent.got("session/new")) == (1, [])
    assert ["cut off" in prompt for prompt in agent.prompts] == [True]
    assert asked["Q9"].results[0].startswith("The outcome is unknown")
    assert asked["Q8"].at > asked["Q5"].at + 20, "its back-off went on"
    assert "⏰ Water the plants" in asked["Q4 Q6"].text()

    # The past.
    for place, word, expected in (("p1", "A1", ["A1"]), ("p1", "zebra", []), ("c3", "seen", ["A zebra was seen"])):
        found = await world.store.submit(partial(search.find, places=[place], query=word, limit=5, except_turn=None))
        assert [said.text for said in found] == expected
    assert world.rows("SELECT schedule_id, state, result FROM jobs WHERE id <= 6 ORDER BY id") == [
        (2, "done", "A1"),
        (3, "done", ""),
        (4, "failed", ""),
        (5, "done", "A2"),
        (6, "done", "A3"),
        (9, "done", "A zebra was seen"),
    ]
    assert world.rows("SELECT id FROM sessions WHERE number < 1 UNION SELECT id FROM turns WHERE model = ''") == []
    assert (await world.store.submit(lambda tx: tx.get(Schedule, 2))).last.report == "A1"
    assert "does not accept the key" in await world.command("/jobs 3")
    history = (await world.http.get("/ui/chats/main"))["events"]
    assert [event["post"]["text"] for event in history if event["post"]][-3:-1] == ["A3", "⏰ Stretch"]
    for (conversation,) in world.rows("SELECT id FROM conversations"):
        assert not (await world.http.get(f"/ui/conversations/{conversation}/timeline"))["more"]
    ((platform_id,),) = world.rows("SELECT platform_id FROM deliveries WHERE conversation_id = 1 AND message = 5")
    answer = {"message_id": int(platform_id), "date": 1, "chat": {"id": ME, "type": "private"}, "text": "A1"}
    why = await world.command("/why", reply_to_message=answer)
    assert all(words in why for words in ("The answer was delivered", "/why job 1"))
    assert "write_file" in await world.command("/why job 1")
    world.say("/retry")
    await world.settle()
    assert world.screen().count("A2") == 1
    assert world.rows("SELECT count(*) FROM turns WHERE initiator_id = 1 AND id <= 5") == [(4,)]
    spent = world.rows("SELECT schedule_id FROM spending WHERE person_id = 1 AND turn_id <= 5 AND read > 0")
    assert (len(spent), (None,) in spent) == (3, False), "/usage and the caps count those that got a response"

    # A guest is forgotten, and the old runs are pruned like any others.
    monkeypatch.setattr(forgetting, "time", type("Clock", (), {"time": now}))
    (world.folder / f"{STORE}.0006.bak").unlink(missing_ok=True)
    assert lingering(world, "zebra")
    run("forget", f"telegram:{OTHER}", "--yes")
    assert lingering(world, "zebra") == []
    await Pruning(world.store).jobs(now() + 15 * retention.DAY_S, 14 * retention.DAY_S)
    assert world.rows("SELECT id FROM jobs WHERE id <= 6") == [(1,)], "the first has a file"
    assert "Started job 12" in await world.command("/background Q11")
