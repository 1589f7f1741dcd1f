"""The routes behind the screens for schedules, jobs, notes, people and cost."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.engine.features.test_jobs import play, states
from tests.engine.features.test_memory import GROUP
from tests.support.loop import now
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from turnkeeper.core import limits
from turnkeeper.core.rows import AllowRule, Spending
from turnkeeper.core.rules import Rule

pytestmark = pytest.mark.both_databases

NEW_YORK = "America/New_York"
IN_NEW_YORK = {"time-zone": NEW_YORK}
STRANGER = 4242
PRICES = '[prices."openai:main"]\ninput = 2\noutput = 8\n'


async def refusal(http, method, path, status=409, **fields):
    return (await http.call(method, path, status, json=fields))["error"]["message"]


async def store(world, *rows):
    await world.store.submit(lambda tx: [tx.add(row) for row in rows])


def spent(at, model, read=1_000_000, cost=None):
    about = {"person_id": None, "session_id": 1, "turn_id": None, "job_id": None, "schedule_id": None, "server": ""}
    return Spending(
        at=at, model=model, read=read, cost=cost, shared_by=1, cached=0, written=0, cache_written=0, **about
    )


async def test_a_schedule_for_a_chat_app_is_read_in_the_browsers_zone_and_is_changed_and_run(world):
    await world.start(http=True, timezone="UTC", TELEGRAM_ADMINS=ME)
    http = world.http
    await world.exchange()
    await world.command("/timezone Europe/Paris")
    await world.exchange(user=OTHER)  # a guest, in whose chat nothing can be scheduled
    (chat,) = (await http.get("/ui/schedules/choices"))["chats"]
    new = {"conversation": chat["id"], "reminder": True, "text": "Tea", "when": "every day at 9"}
    assert "where an admin has written" in await refusal(
        http, "POST", "/ui/schedules", 404, **new | {"conversation": 2}
    )
    assert "not a time" in await refusal(http, "POST", "/ui/schedules", **new | {"when": "soonish"})

    async def only():
        (schedule,) = (await http.get("/ui/schedules"))["schedules"]
        return schedule

    await http.call("POST", "/ui/schedules", json=new, headers=IN_NEW_YORK)
    made = await only()
    assert datetime.fromtimestamp(made["due_at"], ZoneInfo(NEW_YORK)).hour == 9
    path = f"/ui/schedules/{made['id']}"
    await http.call("PATCH", path, json={"when": "every day at 8 Asia/Tokyo"}, headers=IN_NEW_YORK)
    assert "reminder cannot have a check" in await refusal(http, "PATCH", path, text="Lost", check={"text": "ls"})
    assert [(await only())[key] for key in ("text", "zone")] == ["Tea", "Asia/Tokyo"]

    await http.call("POST", f"{path}/run")
    await world.until(lambda: "⏰ Tea" in world.screen())
    await http.call("POST", f"{path}/pause")
    assert "Paused. Remind: Tea" in await world.command("/schedules")
    await http.call("DELETE", path)
    assert "no schedule" in await refusal(http, "POST", f"{path}/run", 404)

    task = new | {"reminder": False, "check": {"text": "date", "unconfined": True}}
    assert "read and change all your files" in (await http.call("POST", "/ui/schedules", json=task))["said"]
    await http.call("PATCH", f"/ui/schedules/{(await only())['id']}", json={"check": {"text": ""}})
    assert [(await only())[key] for key in ("agent", "check")] == ["builtin", None]


async def test_a_job_of_any_chat_is_listed_and_stopped(world):
    await world.start(http=True)
    http = world.http
    play(world, sub_agent=[Reply("Q8", wait=1000), Reply("Q9", wait=1000)])
    await world.command("/background Slow")
    await http.post("/background Slower")
    await world.until(lambda: len(states(world)) == 2)
    assert [(job["channel"], job["task"]) for job in (await http.get("/ui/jobs"))["jobs"]] == [
        ("telegram", "Slow"),
        ("web", "Slower"),
    ]
    assert (await http.get("/ui/jobs?limit=1"))["more"]
    await http.call("POST", "/ui/jobs/1/stop")
    await world.until(lambda: states(world) == ["stopped", "agent"])
    assert await http.call("POST", "/ui/jobs/1/stop") == {"said": "Job 1 has ended already."}
    await http.call("POST", "/ui/jobs/9/stop", 404)


async def test_a_change_to_a_note_reaches_the_next_turn_of_its_owner_alone(world, monkeypatch):
    await world.start(http=True)
    http = world.http

    async def told(**where):
        await world.exchange("/queue {}" if where.get("chat") else "{}", **where)
        return [word for word in ("likes tea", "likes mate", "meets on Friday") if word in world.model.asks[-1].text()]

    assert await told() == await told(user=OTHER) == await told(chat=GROUP) == []
    me, _, group = (
        {"kind": one["owner"]["kind"], "owner": one["owner"]["id"]} for one in (await http.get("/ui/notes"))["owners"]
    )
    await http.call("POST", "/ui/notes", json=me | {"text": "likes\ntea"})
    await http.call("POST", "/ui/notes", json=group | {"text": "meets on Friday"})
    assert (await told(), await told(user=OTHER), await told(chat=GROUP)) == (["likes tea"], [], ["meets on Friday"])

    book = await http.get("/ui/notes", params=me)
    assert [one["notes"] for one in book["owners"]] == [1, 1, 0]
    path = f"/ui/notes/{book['notes'][0]['id']}"
    assert "noted already" in await refusal(http, "POST", "/ui/notes", **me, text="likes tea")
    assert "at most" in await refusal(http, "PATCH", path, text="x" * (limits.NOTE_CHARS + 1))
    assert "no built-in agent" in await refusal(http, "POST", "/ui/notes", 404, **me, text="x", agent="other")
    assert "no person 99" in await refusal(http, "POST", "/ui/notes", 404, owner=99, text="x")
    monkeypatch.setattr(limits, "NOTES", 1)
    assert "Delete one first" in await refusal(http, "POST", "/ui/notes", **me, text="x")

    await http.call("PATCH", path, json={"text": "likes mate"})
    assert await told() == ["likes mate"]
    await http.call("DELETE", path)
    assert world.rows("SELECT noted = last_entry FROM sessions WHERE conversation_id = 1") == [(True,)]
    assert await told() == []
    await http.call("DELETE", path, 404)


async def test_a_stranger_is_refused_let_in_made_an_admin_and_shut_out(world):
    await world.start(http=True, TELEGRAM_ADMINS=ME)
    http = world.http

    async def knock():
        world.say("Hello", STRANGER)
        await world.settle()
        (request,) = (await http.get("/ui/people"))["requests"]
        return f"/ui/pairings/{request['code']}"

    async def members():
        return {int(one["platform_id"]): one for one in (await http.get("/ui/people"))["members"]}

    await world.exchange()
    await http.call("POST", f"{(first := await knock())}/refuse")
    assert "no longer open" in await refusal(http, "POST", f"{first}/let-in")
    await http.call("POST", f"{await knock()}/let-in")
    await world.until(lambda: any("You have been let in" in text for text in world.screen(STRANGER)))
    found = await members()
    assert {who: (one["role"], one["source"]) for who, one in found.items()} == {
        ME: ("admin", "settings"),
        OTHER: ("guest", "settings"),
        STRANGER: ("guest", "code"),
    }
    assert "Change it there" in await refusal(http, "POST", f"/ui/people/{found[ME]['id']}/shut-out")

    path = f"/ui/people/{found[STRANGER]['id']}"
    await http.call("PATCH", path, json={"role": "admin"})
    play(world, sub_agent=[Reply("Q8", wait=1000)])
    await world.command("/background Slow", STRANGER)
    assert world.rows("SELECT role FROM jobs") == [("admin",)]
    await http.call("PATCH", path, json={"role": "guest"})
    await world.settle()
    assert "no longer has the rights" in world.rows("SELECT outcome FROM jobs")[0][0]
    await http.call("POST", f"{path}/shut-out")
    assert STRANGER not in await members()
    assert "shut out" in await refusal(http, "PATCH", path, role="admin")

    await store(world, AllowRule(person_id=found[ME]["id"], rule=Rule("shell", "ls", prefix=True)))
    (rule,) = (await http.get("/ui/people"))["allowed"]
    assert await http.call("DELETE", f"/ui/allowed/{rule['id']}") == {"said": "Revoked: ls …"}
    assert await world.command("/allowed") == "Nothing is always allowed."


async def test_costs_are_priced_and_added_up_by_the_browsers_days_and_an_unknown_one_is_not_zero(world):
    (world.folder / "config.toml").write_text(PRICES)
    await world.start(http=True)
    today = datetime.fromtimestamp(now(), ZoneInfo(NEW_YORK)).replace(hour=0, minute=0, second=0, microsecond=0)
    start = today.timestamp()
    await store(
        world,
        *(spent(at, "openai:main") for at in (start, start, start - 1, (today - timedelta(7)).timestamp())),
        spent(start, "openai:unpriced"),
        spent(start - 1, "openai:main", read=0),
        spent((today - timedelta(2)).timestamp(), "openai:unpriced"),
    )
    report = await world.http.get("/ui/costs", params={"days": 7}, headers=IN_NEW_YORK)
    assert [day["total"] and (day["total"]["cost"], day["total"]["in_words"]) for day in report["days"]] == [
        *[None] * 4,
        (None, "cost unknown"),
        (2, "$2.00 plus an unknown cost"),
        (4, "$4.00 plus an unknown cost"),
    ]
    assert report["days"][-1]["date"] == f"{today:%Y-%m-%d}"
    assert [(model, amount["cost"], amount["tokens"]) for model, amount in report["models"]] == [
        ("openai:main", 6, 3_000_000),
        ("openai:unpriced", None, 2_000_000),
    ]
    await world.http.get("/ui/costs?days=100000", 400)
