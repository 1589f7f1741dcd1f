import asyncio

import pytest
from typer.testing import CliRunner

from tests.engine.features.test_jobs import play, states
from tests.support.loop import now
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER, STRANGER
from turnkeeper.agents.builtin.sandbox import probe
from turnkeeper.cli.main import app
from turnkeeper.core.rows import LastRun, Schedule
from turnkeeper.core.shell import CommandLine
from turnkeeper.engine.outbound import sender
from turnkeeper.ops import forgetting
from turnkeeper.plumbing.pools import Pool
from turnkeeper.store.db import tables
from turnkeeper.store.maintenance import erasure, traces

GROUP, LINKED = -100, 1003
DOCUMENT = {"document": {"file_id": "f", "file_unique_id": "u", "file_name": "zebra.txt"}}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(erasure, "BATCH", 3)
    monkeypatch.setattr(erasure, "JOBS", 2)
    monkeypatch.setattr(forgetting, "time", type("Clock", (), {"time": now}))


def forget(who, *flags, typed=None):
    return CliRunner().invoke(app, ["forget", who, *flags], input=typed)


def lingering(world, *words):
    """In any file's bytes, and on PostgreSQL in any row."""
    places = {path.name: path.read_bytes() for path in world.folder.rglob("*") if path.is_file()}
    if world.store.shared:
        names = (*tables.metadata.tables, "talk")
        rows = " UNION ALL ".join(f"SELECT '{name}', string_agg(t::text, '') FROM {name} t" for name in names)
        places |= {name: str(text).encode() for name, text in world.rows(rows)}
    forms = [form.encode() for word in words for form in (word, word.encode().hex())]
    return [(name, form) for name, data in places.items() for form in forms if form in data.lower()]


@pytest.mark.both_databases
async def test_nothing_of_theirs_is_left_in_any_file_and_the_rest_goes_on(world):
    await world.start(TELEGRAM_ADMINS=ME, TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER},{LINKED}", guest_grants="shell")
    world.telegram.files["f"] = b"zebra bytes"
    await world.exchange("{} giraffe")
    assert "Linked" in await world.command((await world.command("/link", OTHER)).splitlines()[-1], LINKED)
    await world.exchange("{} zebra", LINKED)
    remind = {"action": "remind", "when": "2030-01-15 9:30", "text": "zebra"}
    calls = [("remember", {"text": "zebra"}), ("schedule", remind), write("z", "zebra"), ("send_file", {"path": "z"})]
    world.model.play(Reply("zebra", calls))
    old = [world.say(caption="Q90 zebra", user=OTHER, **DOCUMENT)]
    await world.settle()
    old.append(world.say("zebra, overheard", OTHER, GROUP))
    await world.exchange("{} @test_bot giraffe", ME, GROUP, reply_to_message=old[-1])
    old.append(await world.exchange("{} @test_bot zebra", OTHER, GROUP))
    world.telegram.edit(old[-1], "@test_bot zebra again")
    await world.command("/compact", OTHER)
    await world.settle()
    assert world.rows("SELECT count(*) FROM memories UNION ALL SELECT count(*) FROM schedules") == [(1,), (1,)]

    refused = forget(f"telegram:{OTHER}", typed="n\n")
    assert (refused.exit_code, bool(lingering(world, "zebra"))) == (1, True)
    assert all(words in refused.output for words in (f"telegram:{LINKED}", "1 note", "2 group messages", "backups"))
    for _ in range(2):
        assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
        assert lingering(world, "zebra", f"user{OTHER}", f"user{LINKED}") == []
    assert list((world.workspace / "guests").iterdir()) == []

    asks = len(world.model.asks)
    for message in old:
        world.telegram.push(message=message)
    world.telegram.edit(old[0], "zebra")
    await world.settle()
    assert (len(world.model.asks), lingering(world, "zebra")) == (asks, [])
    for user, chat, kept in ((ME, None, "giraffe"), (ME, GROUP, "giraffe"), (OTHER, None, "")):
        await world.exchange("{} @test_bot", user, chat)
        assert kept in world.model.asks[-1].text()
        assert "zebra" not in world.model.asks[-1].text()
    assert len(world.model.asks) == asks + 3


@pytest.mark.parametrize("chat", [None, GROUP])
async def test_an_open_turn_ends_and_nothing_late_is_kept_or_sent(world, chat):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply("zebra", [write("late", "zebra")], wait=20))
    world.say("@test_bot zebra", OTHER, chat)
    await world.asks(1)
    world.say("Q1 @test_bot", ME, chat)
    await asyncio.sleep(0.1)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await world.settle()
    assert (lingering(world, "zebra"), world.screen(OTHER), world.answers(chat or ME)) == ([], [], [["A1"]])
    assert world.rows("SELECT id FROM turns WHERE ended_at IS NULL") == []


@pytest.mark.parametrize("chat", [None, GROUP])
async def test_a_file_that_waits_for_memory_is_not_sent(world, monkeypatch, chat):
    memory = Pool(1)
    monkeypatch.setattr(sender, "FILE_MEMORY", memory)
    await world.start()
    world.model.play(Reply(calls=[write("z", "zebra"), ("send_file", {"path": "z"})]))
    async with memory.hold():
        world.say("@test_bot Go on", OTHER, chat)
        await world.until(lambda: world.rows("SELECT 1 FROM deliveries WHERE kind = 'answer'"))
        assert world.rows("SELECT state FROM deliveries WHERE kind = 'file'") == [("in_flight",)]
        assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await world.settle()
    assert world.telegram.called("sendDocument") == []


async def test_a_preview_stops_growing(world):
    await world.start()
    world.model.play(Reply("zebra " * 200, seconds=30))
    world.say("Go on", OTHER)
    await world.until(lambda: world.telegram.called("editMessageText"))
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    shown = world.screen(OTHER)
    await world.settle()
    assert (lingering(world, "zebra"), world.screen(OTHER)) == ([], shown)


@pytest.mark.parametrize("writing_s", [0, 30])
async def test_a_groups_summary_of_their_words_goes_even_while_it_is_being_written(world, writing_s):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.summarise = lambda ask: Reply("They like the zebra" if "zebra" in ask.text() else "So", wait=writing_s)
    await world.exchange("{} @test_bot zebra", OTHER, GROUP)
    for _ in range(4):
        await world.exchange("{} @test_bot giraffe", ME, GROUP)
    world.say("/compact", ME, GROUP)
    await world.until(lambda: world.model.summaries)
    await asyncio.sleep(10)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await asyncio.sleep(100)
    await world.exchange("{} @test_bot", ME, GROUP)
    assert ("zebra" in world.model.asks[-1].text(), world.model.asks[-1].text().count("giraffe")) == (False, 4)


async def test_a_group_is_summarised_again_when_the_talk_in_place_of_its_summary_had_a_call(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange("{} @test_bot zebra", OTHER, GROUP)
    world.model.play(Reply("I will write it.", [write("z", "giraffe")]))
    for _ in range(4):
        await world.exchange("{} @test_bot giraffe", ME, GROUP)
    world.say("/compact", ME, GROUP)
    await world.settle()
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    for _ in range(20):
        await world.exchange("{} @test_bot okapi", ME, GROUP)
    assert "I will write it." in world.model.asks[-1].text()
    world.say("/compact", ME, GROUP)
    await world.settle()
    await world.exchange("{} @test_bot", ME, GROUP)
    messages = world.model.asks[-1].body["messages"]
    assert not any(message.get("tool_calls") for message in messages)
    assert "giraffe" not in world.model.asks[-1].text()


@pytest.mark.parametrize("writing_s", [0, 30])
async def test_a_context_on_trial_does_not_bring_the_summary_back(world, writing_s):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.summarise = lambda ask: Reply("They like the zebra" if "zebra" in ask.text() else "So", wait=writing_s)
    for user, word in ((OTHER, "zebra"), (ME, "giraffe")):
        await world.exchange(f"{{}} @test_bot {word}" + " and more" * 400, user, GROUP)

    def script(ask):  # it takes only the summary that is tried in place of the history
        return Reply("So", wait=30) if "They like" in ask.text() else error(400, "No.")

    usual, world.model.script = world.model.script, script
    world.say("@test_bot more", ME, GROUP)
    await asyncio.sleep(5)
    world.say("/retry", ME, GROUP)
    await world.until(lambda: world.model.summaries)
    await asyncio.sleep(10)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    world.model.script = usual
    await asyncio.sleep(100)
    await world.exchange("{} @test_bot", ME, GROUP)
    assert "zebra" not in world.model.asks[-1].text()


async def test_what_someone_of_the_same_name_said_stays(world):
    await world.start()
    for user, word in ((ME, "giraffe"), (OTHER, "zebra")):
        sender = {"from": {"id": user, "is_bot": False, "first_name": "Twin"}}
        await world.exchange(f"{{}} @test_bot {word}", user, GROUP, **sender)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await world.exchange("{} @test_bot", ME, GROUP)
    assert ("giraffe" in world.model.asks[-1].text(), lingering(world, "zebra")) == (True, [])


async def test_a_request_put_to_an_admin_is_withdrawn_and_erased(world, monkeypatch):
    monkeypatch.setattr(probe, "fault", lambda sandbox: "")  # nothing is run, so no sandbox need work
    await world.start(TELEGRAM_ADMINS=ME, guest_grants="shell")
    await world.exchange()
    world.model.play(Reply(calls=[("shell", {"command": "touch " + "zebra" * 400})]))
    world.say("zebra", OTHER)
    await world.until(lambda: any("Request 1" in text for text in world.screen()))
    await asyncio.sleep(2)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await world.until(lambda: world.screen()[-1] == traces.ERASED)
    assert lingering(world, "zebra", f"user{OTHER}") == []
    assert "no longer open" in await world.command("/approve 1")


async def test_an_api_client_is_forgotten_with_its_branches(world):
    await world.start(http=True)
    first = [{"role": "user", "content": "Q1 zebra"}, {"role": "assistant", "content": "A1"}]
    for messages in (first[:1], *([*first, {"role": "user", "content": f"{tag} zebra"}] for tag in ("Q2", "Q3"))):
        await world.http.openai.chat.completions.create(model="turnkeeper", messages=messages)
    assert world.rows("SELECT count(base_id) FROM sessions") == [(1,)]
    ((who,),) = world.rows("SELECT channel || ':' || platform_id FROM identities")
    assert forget(who, "--yes").exit_code == 0
    assert (lingering(world, "zebra"), world.rows("SELECT id FROM marks")) == ([], [])


async def test_a_stranger_is_forgotten_and_an_unknown_one_is_an_error(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange()
    await world.command("Hello", STRANGER)
    await world.settle()
    for who, cause in (("telegram:7", "Nobody is known as telegram:7"), ("1001", "as in telegram:1001")):
        result = forget(who, "--yes")
        assert (result.exit_code, cause in result.output) == (1, True)
    assert forget(f"telegram:{STRANGER}", "--yes").exit_code == 0
    assert (lingering(world, f"user{STRANGER}"), world.rows("SELECT id FROM pairings")) == ([], [])


async def test_posts_under_an_earlier_name_go_and_a_strangers_under_theirs_stay(world):
    await world.start(TELEGRAM_ADMINS=ME)
    earlier = {"from": {"id": OTHER, "is_bot": False, "first_name": "Earlier"}}
    post = world.say("zebra, overheard", OTHER, GROUP, **earlier)
    world.say("giraffe", STRANGER, GROUP, **{"from": {"id": STRANGER, "is_bot": False, "first_name": f"User{OTHER}"}})
    await world.exchange("{} @test_bot", ME, GROUP, reply_to_message=post)
    world.say("zebra, not yet taken along", OTHER, GROUP, **earlier)
    await world.exchange(user=OTHER)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    assert lingering(world, "zebra") == []
    await world.exchange("{} @test_bot", ME, GROUP)
    assert "giraffe" in world.model.asks[-1].text()


async def test_what_their_reminders_announced_and_sent_in_a_group_goes(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply(calls=[("schedule", {"action": "remind", "when": "in 2h", "text": "zebra by a tool"})]))
    await world.exchange("{} @test_bot", OTHER, GROUP)
    await world.command("/schedules remind in 1m | zebra by a command", OTHER, chat=GROUP)
    await world.command("/schedules", ME, chat=GROUP)
    await world.until(lambda: "⏰ zebra by a command" in world.screen(GROUP))
    await world.settle()
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    assert lingering(world, "zebra") == []
    await world.exchange("{} @test_bot", ME, GROUP)
    assert world.answers(GROUP)[-1] == ["A2"]


async def test_what_their_undo_named_in_a_group_goes(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange("{} @test_bot", ME, GROUP)
    world.model.play(Reply(calls=[write("zebra.md")]))
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert "zebra.md" in await world.command("/undo", OTHER, chat=GROUP)
    await world.settle()
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    assert not lingering(world, "zebra")


@pytest.mark.both_databases
@pytest.mark.parametrize("chat", [None, GROUP])
async def test_their_jobs_are_stopped_and_erased_and_other_peoples_go_on(world, chat, monkeypatch):
    monkeypatch.setattr(probe, "fault", lambda sandbox: "")  # nothing is run, so no sandbox need work
    await world.start(TELEGRAM_ADMINS=ME, guest_grants="shell")
    await world.exchange()
    content = "shared" if chat else "zebra"  # a file in a group's folder is everyone's, and stays
    sends_a_file = Reply("zebra", [write("a", content), ("send_file", {"path": "a"})])
    asks = Reply(calls=[("shell", {"command": "touch zebra"})])
    play(world, [Reply("Done."), Reply("A zebra")], [sends_a_file, Reply("zebra"), asks, Reply("zebra", wait=60)])
    await world.command("/background zebra, done", OTHER, chat=chat)
    await world.settle()
    await world.command("/schedules run in 1s | zebra, scheduled", OTHER, chat=chat)
    await world.until(lambda: "Schedule 1:\n\nA zebra" in world.screen(chat or OTHER))
    await world.command("/background zebra, asking", OTHER, chat=chat)
    await world.until(lambda: any("Request 1" in text for text in world.screen()))
    await world.command("/background zebra, working", OTHER, chat=chat)
    await world.asks(7)
    play(world, sub_agent=[Reply("giraffe Q9", wait=60)])
    await world.command("/background giraffe", ME, chat=GROUP)
    await world.command("/jobs", ME, chat=GROUP)
    await world.command("/jobs 1", ME, chat=GROUP)

    def give_check(tx):
        schedule = tx.get(Schedule, 1)
        schedule.check, schedule.last = CommandLine("cat zebra"), LastRun("zebra")

    await world.store.submit(give_check)
    told = forget(f"telegram:{OTHER}", "--yes").output
    assert all(f"  {words}\n" in told for words in ("4 jobs", "2 job results", "0 other posts"))
    assert ("4 group messages" if chat else "4 private messages") in told
    await world.settle()
    assert lingering(world, "zebra", f"user{OTHER}") == []
    assert states(world) == ["done", "done", "stopped", "stopped", "done"]
    assert world.answers(GROUP) == [["A9"]]
    assert "no longer open" in await world.command("/approve 1")
    assert world.rows(f"SELECT id FROM identities WHERE platform_id = '{OTHER}'") == []


async def test_a_post_that_has_yet_to_enter_a_groups_record_never_does(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.command("/schedules remind in 10s | zebra", OTHER, chat=GROUP)
    world.model.play(Reply("A1", wait=30))
    world.ask("{} @test_bot", ME, GROUP)
    await world.until(lambda: "⏰ zebra" in world.screen(GROUP))
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await world.answered_once_in_order()
    assert lingering(world, "zebra") == []
    assert len(world.rows("SELECT id FROM entries")) == 2


@pytest.mark.real_time
@pytest.mark.parametrize("command", [("forget", "--yes"), ("pair", "revoke")], ids=["forget", "revoke"])
async def test_their_running_command_is_ended(world, command):
    await world.start(TELEGRAM_ADMINS=ME, sandbox="off", guest_grants="shell", shell_allow="sleep *", sweep_s=0.05)
    await world.command("Hello", STRANGER)
    ((code,),) = world.rows("SELECT code FROM pairings")
    assert CliRunner().invoke(app, ["pair", "approve", code]).exit_code == 0
    world.model.play(Reply(calls=[("shell", {"command": "sleep 600", "background": True})]))
    world.ask(user=STRANGER)
    await world.until(lambda: world.answers(STRANGER) and world.engine.node.commands)
    (running,) = world.engine.node.commands.values()
    assert CliRunner().invoke(app, [*command, f"telegram:{STRANGER}"]).exit_code == 0
    await world.until(lambda: not world.engine.node.commands)
    assert (await running.wait()).failure
    await world.settle()
    assert (states(world), len(world.model.asks)) == (["stopped"], 2)


async def test_what_a_named_agent_has_of_theirs_goes_too_even_once_it_is_removed(world):
    (world.folder / "config.toml").write_text('agent = "work"\n[agents.work]\npersona = "Be formal."')
    await world.start(TELEGRAM_ADMINS=ME)
    world.telegram.files["f"] = b"zebra bytes"
    world.model.play(Reply(calls=[("remember", {"text": "zebra"}), write("z", "zebra")]))
    world.say(caption="zebra", user=OTHER, **DOCUMENT)
    await world.settle()
    assert len(list(world.folder.glob("agents/work/workspace/guests/*/z"))) == 1
    (world.folder / "config.toml").unlink()
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    assert lingering(world, "zebra") == []


async def test_what_they_spent_is_no_longer_tied_to_them(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange(), await world.exchange(user=OTHER)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    assert world.rows("SELECT person_id FROM spending ORDER BY id") == [(1,), (None,)]
