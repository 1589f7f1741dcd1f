"""Reminders and scheduled runs."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from typer.testing import CliRunner

from tests.engine.features.test_memory import GROUP, THIRD
from tests.support import loop
from tests.support.loop import now
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER
from turnkeeper.cli.main import app

PARIS = ZoneInfo("Europe/Paris")


def paris(*parts, fold=0):
    return datetime(*parts, tzinfo=PARIS, fold=fold).timestamp()


def scheduled_runs(world):
    return world.rows("SELECT sent_at, state FROM messages WHERE schedule_id > 0 ORDER BY id")


async def test_a_reminder_is_announced_and_needs_no_model(world):
    await world.start()
    assert "is it Europe/Paris?" in await world.command("/timezone paris")
    await world.command("/timezone europe/paris")
    world.model.play(
        Reply(calls=[("schedule", {"action": "remind", "when": "2027-01-15 9:30", "text": "Call the bank"})])
    )
    await world.exchange()
    assert "09:00 CET" in world.model.asks[0].text("user")
    assert world.screen()[2].startswith("Scheduled 1. Fri 2027-01-15 09:30 CET. Remind: Call the bank")
    await world.sleep_until(paris(2027, 1, 15, 9, 29, 58))
    await asyncio.sleep(10)
    assert (world.screen()[4:], len(world.model.asks)) == (["⏰ Call the bank"], 2)
    await world.exchange()
    assert "you sent this at Fri 2027-01-15 09:30 CET:]\n> ⏰ Call the bank" in world.model.asks[-1].text()
    assert "no schedules" in await world.command("/schedules")


@pytest.mark.both_databases
async def test_a_scheduled_run_holds_nobody_up_has_a_fresh_context_and_can_ask(world):
    await world.start()
    await world.command("/schedules run in 5s | Q9 report")
    world.model.play(Reply("A1", wait=10), Reply("Looking.", [write("AGENTS.md"), ("list_files", {})]))
    world.say("Q1")
    await world.until(lambda: world.answers() == [["A1"]])
    assert world.screen()[1].startswith("Request 1 from schedule 1 (Q9 report)")
    world.say("Q2")
    await world.until(lambda: world.answers() == [["A1"], ["A2"]])
    world.model.play(Reply(["A9 ", "done"], seconds=8))
    world.say("/approve 1")
    await world.settle()
    assert world.screen()[2:] == ["A1", "A2", "Schedule 1:\n\nA9 done"]
    assert [call for call in world.telegram.called("editMessageText") if "A9" in call.params["text"]] == []
    assert world.model.asks[1].questions == ["Q9"]
    world.say("Q3")
    await world.settle()
    later = world.model.asks[-1]
    assert ("A9 done" in later.text(), "Looking" in later.text(), later.questions) == (True, False, ["Q1", "Q2", "Q3"])


@pytest.mark.parametrize(
    "reply",
    [Reply(calls=[write("AGENTS.md")]), Reply("Late", wait=50), error(401)],
    ids=["an unanswered request", "a long turn", "parked messages"],
)
async def test_a_reminder_is_on_time_whatever_the_chat_is_doing(world, reply):
    await world.start()
    await world.command("/schedules remind in 20s | 2*3*4 and __init__.py")
    ((due_at,),) = world.rows("SELECT due_at FROM schedules")
    world.model.play(reply)
    world.ask()
    await asyncio.sleep(due_at + 0.5 - now())
    assert world.screen()[-1] == "⏰ 2*3*4 and __init__.py"
    assert world.fates() in (["taken"], ["parked"])


async def test_the_page_gets_a_reminder_as_text(world):
    await world.start(http=True)
    await world.http.post("/schedules remind in 1s | 2*3*4 and __init__.py <b>")
    await world.settle()
    posts = [event["post"] for event in (await world.http.get("/ui/chats/main"))["events"] if event["post"]]
    assert (posts[-1]["text"], posts[-1]["html"]) == ("⏰ 2*3*4 and __init__.py <b>", None)


async def test_a_run_is_shown_the_last_report_that_was_sent(world):
    await world.start()
    world.model.play(Reply("It costs 40."), Reply("[SILENT]"), Reply("[SILENT]"))
    await world.command("/schedules run every 1m | Watch the price")
    await asyncio.sleep(190)
    assert ["> It costs 40." in ask.text("user") for ask in world.model.asks] == [False, True, True]


REPORT = "One new listing: " + "a flat " * 20 + "by the park."


@pytest.mark.parametrize(
    ("replies", "shown"),
    [
        (
            [Reply("It fell to 40.", [write("seen")]), Reply("Saved, and all done.")],
            ["It fell to 40.\n\nSaved, and all done."],
        ),
        ([Reply("It fell to 40.", [write("seen")]), Reply("")], ["It fell to 40."]),
        ([Reply("It fell to 40.", [write("seen")]), Reply("Note: It fell to 40.")], ["Note: It fell to 40."]),
        ([Reply(REPORT, [("list_files", {})]), Reply("See above.")], [f"{REPORT}\n\nSee above."]),
        ([Reply("Saving.", [write("seen")]), Reply("[SILENT]")], []),
        ([Reply("[SILENT]", [write("seen")]), Reply("")], []),
    ],
)
async def test_a_report_that_comes_before_a_last_call_is_delivered(world, replies, shown):
    await world.start()
    world.model.play(*replies)
    await world.command("/schedules run in 1s | Check")
    await world.settle()
    assert (world.screen()[1:], world.fates()) == ([f"Schedule 1:\n\n{text}" for text in shown], ["answered"])


@pytest.mark.parametrize(
    ("pieces", "shown"),
    [
        (["[SI", "LE", "NT]"], []),
        (["**[silent]**", " No news."], []),
        (["SILENT"], []),
        (["Nothing is new.\n\n", "`[SILENT]`"], []),
        (["News. [SIL", "ENT]"], ["Schedule 1:\n\nNews."]),
    ],
)
async def test_no_piece_of_the_silent_marker_is_shown(world, pieces, shown):
    await world.start()
    world.model.play(Reply(pieces, seconds=6))
    await world.command("/schedules run in 1s | Check")
    await world.settle()
    assert [call.params["text"] for call in world.telegram.called("sendMessage", "editMessageText")][1:] == shown
    assert world.fates() == ["answered"]


@pytest.mark.parametrize("kind", ["remind", "run"])
async def test_a_scheduled_run_happens_once_across_a_kill_at_each_commit(world, kind):
    await world.start()
    for commit in range(1, 12):
        tag = f"{'Q' if kind == 'run' else 'A'}{commit}"
        await world.command(f"/schedules {kind} in 5s | {tag}")
        await asyncio.sleep(3)
        last = world.commits + commit
        world.after_commit = lambda last=last: world.commits == last and world.kill()
        await asyncio.sleep(5)
        world.after_commit, killed = lambda: None, world.running.done()
        await world.restart()
        await world.settle()
        told = [text for text in world.screen() if f"A{commit}" in text and not text.startswith("Scheduled")]
        assert len([text for text in told if "may be a repeat" not in text]) <= 1 <= len(told) <= 2
        if not killed:
            break
    assert not killed
    assert commit > 3
    assert [state for _, state in scheduled_runs(world)] == ["answered"] * commit


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ((2027, 3, 27, 2), [paris(2027, 3, 27, 2, 30), paris(2027, 3, 28, 3), paris(2027, 3, 29, 2, 30)]),
        ((2027, 10, 30, 2), [paris(2027, 10, 30, 2, 30), paris(2027, 10, 31, 2, 30), paris(2027, 11, 1, 2, 30)]),
    ],
    ids=["spring", "autumn"],
)
async def test_a_daily_schedule_fires_once_across_a_change_of_the_clocks(world, monkeypatch, start, expected):
    monkeypatch.setattr(loop, "EPOCH", paris(*start))
    await world.start()
    await world.command("/schedules remind 30 2 * * * Europe/Paris | Pills")
    # It runs round each 02:30, and also in the hour that comes twice.
    for moment in sorted(at + offset for at in expected for offset in (-600, -2, 2400, 3598, 4200)):
        await world.sleep_until(moment)
        await asyncio.sleep(4)
    assert scheduled_runs(world) == [(at, "answered") for at in expected]
    assert world.screen()[1:] == ["⏰ Pills"] * 3


async def test_a_clock_that_goes_back_repeats_no_scheduled_run(world, monkeypatch):
    await world.start()
    await world.command("/schedules remind * * * * * | Tick")
    await asyncio.sleep(70)
    monkeypatch.setattr(loop, "EPOCH", loop.EPOCH - 60)
    await asyncio.sleep(70)
    assert len(scheduled_runs(world)) == 1


@pytest.mark.both_databases
async def test_after_downtime_the_latest_missed_run_happens_once_and_says_so(world):
    await world.start(timezone="UTC")
    await world.command("/schedules remind 0 8 * * 1-5 | Stand-up")
    await world.command("/schedules remind every 90m | Stretch")
    await world.sleep_until(now() + 5 * 86400 + 1800)
    await world.settle()
    assert world.screen()[2:] == [
        "⏰ Stretch\n\n(This is late: it was due Wed 2027-01-20 08:00 UTC.)",
        "⏰ Stand-up\n\n(This is late: it was due Wed 2027-01-20 08:00 UTC.)",
    ]


async def test_failures_are_told_pause_it_and_leave_parked_messages_alone(world):
    await world.start()
    world.model.script = lambda ask: error(401, "Incorrect API key")
    await world.exchange()
    await world.command("/schedules run every 1m | Q9")
    await asyncio.sleep(300)
    assert ["failed" in text and "does not accept" in text for text in world.screen()[2:]] == [True] * 3
    assert "/schedules resume 1" in world.screen()[-1]
    world.model.play()
    await world.command("/schedules resume 1")
    await asyncio.sleep(61)
    assert (world.screen()[-1], world.fates()[0]) == ("Schedule 1:\n\nA9", "parked")
    await world.command("/schedules remove 1")
    await world.command("/retry")
    await world.settle()
    assert world.screen()[-1] == "A1"


async def test_a_scheduled_run_has_its_makers_rights_and_ends_with_their_access(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.command("/schedules run every 1m | Work", OTHER)
    assert "has no schedule 1" in await world.command("/schedules remove 1")
    world.model.play(Reply(calls=[write("a"), ("schedule", {"action": "run", "when": "in 1m", "text": "More"})]))
    await asyncio.sleep(65)
    assert [path.parent.parent.name for path in world.workspace.rglob("a")] == ["guests"]
    assert "cannot make" in world.model.asks[-1].results[1]
    await world.restart(TELEGRAM_ALLOWED_USERS=ME)
    await asyncio.sleep(200)
    assert len(scheduled_runs(world)) == 1


async def test_only_stop_all_ends_a_scheduled_run_under_way(world):
    await world.start()
    world.model.play(Reply("Never", wait=1000))
    await world.command("/schedules run in 1s | Work")
    await world.asks(1)
    assert "Schedule 1 (Work)\n/stop all ends" in await world.command("/stop")
    assert world.fates() == ["taken"]
    await world.command("/stop all")
    await world.exchange()
    assert (world.fates(), world.model.asks[-1].questions) == (["stopped", "answered"], ["Q1"])


async def test_the_command_line_adds_and_changes_schedules(world):
    await world.start()
    await world.exchange()

    def run(*arguments):
        return CliRunner().invoke(app, ["schedules", *arguments]).output

    assert run("add", "1", "0 8 * * 1-5 Asia/Tokyo", "News", "--run").startswith("1. At 08:00 on Monday through Friday")
    assert run("pause", "1") == "1. Paused. Run: News\n"
    assert run("list") == "1. Paused. Run: News [conversation 1]\n"
    assert "is not a time" in run("add", "1", "soon", "News")
    assert "no chat 2" in run("add", "2", "in 1h", "News")
    assert "Removed" in run("remove", "1")
    assert "no schedule 1" in run("pause", "1")
    assert run("resume", "1").startswith("1. At 08:00")
    assert "no schedule 2" in run("resume", "2")


async def test_a_guests_stop_leaves_an_admins_waiting_reminder(world):
    await world.start(TELEGRAM_ADMINS=ME, TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER},{THIRD}")
    await world.command("/schedules remind in 10s | Pills", chat=GROUP)
    world.model.play(Reply("Never", wait=1000))
    world.ask("{} @test_bot", OTHER, GROUP)
    await asyncio.sleep(20)
    await world.command("/stop", OTHER, chat=GROUP)
    await world.settle()
    assert "⏰ Pills" in world.screen(GROUP), (world.screen(GROUP), scheduled_runs(world))


async def test_an_edit_during_a_scheduled_run_reaches_the_chats_own_context(world):
    await world.start()
    message = await world.exchange("{} on Monday")
    world.model.play(Reply(calls=[write("a")], wait=10), Reply("Done"))
    await world.command("/schedules run in 1s | Work")
    await world.asks(2)
    world.telegram.edit(message, "Q1 on Tuesday")
    await world.settle()
    await world.exchange()
    assert "Tuesday" in world.model.asks[-1].text()


async def test_a_schedule_ends_when_its_open_group_is_closed(world):
    config = world.folder / "config.toml"
    config.write_text(f'[chats."telegram:{GROUP}"]\nopen = true\n')
    await world.start()
    await world.command("/schedules run every 1m | Work", THIRD, chat=GROUP)
    config.write_text("")
    await world.restart()
    await asyncio.sleep(200)
    assert scheduled_runs(world) == []


async def test_a_post_in_another_group_does_not_pause_a_guests_schedule(world):
    (world.folder / "config.toml").write_text(f'[chats."telegram:{GROUP}"]\nopen = true\n')
    await world.start()
    await world.command("/schedules remind in 30s | Pills", THIRD, chat=GROUP)
    world.say("Hello all", THIRD, -200)
    await asyncio.sleep(60)
    assert "⏰ Pills" in world.screen(GROUP), world.rows("SELECT paused FROM schedules")
