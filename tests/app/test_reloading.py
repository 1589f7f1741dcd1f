"""A running gateway follows its files of settings, and what is under way finishes on what it had."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import pytest

from tests.engine.runtime.test_nodes import second_node
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER, STRANGER, TOKEN
from tests.support.world import KEY, MODEL_PORT, save
from turnkeeper.agents.builtin.browser import window
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.app import reloading
from turnkeeper.channels.telegram.channel import Telegram
from turnkeeper.core.duties import Duty

NEW_KEY = "sk-test-fedcba9876543210"
NOTICED_S = reloading.LOOK_EVERY_S + 2 * reloading.SETTLE_S
WORK = '[agents.work]\nmodel = "openai:big"\n'
LAB = f'[endpoints.lab]\nbase_url = "http://127.0.0.1:{MODEL_PORT}/v1"\n'


def models(world):
    return [ask.model for ask in world.model.asks]


def closings(monkeypatch, kind):
    """Returns a list that gets each object of that class as it is closed."""
    closed, close = [], kind.close

    async def noted(self):
        closed.append(self)
        await close(self)

    monkeypatch.setattr(kind, "close", noted)
    return closed


async def test_an_edit_is_noticed_and_a_stream_ends_on_its_old_client(world, monkeypatch):
    closed = closings(monkeypatch, Models)
    await world.start_on_files()
    world.model.play(Reply(f"A1 is about {KEY} and {NEW_KEY} and no more", seconds=20))
    world.ask()
    await world.asks(1)
    save(world.folder, model="openai:big", OPENAI_API_KEY=NEW_KEY)
    await asyncio.sleep(NOTICED_S)
    assert reloading.last_outcome() == reloading.Outcome(("TURNKEEPER_MODEL", "OPENAI_API_KEY"))
    await world.exchange(user=OTHER)
    assert world.screen() == ["A1 is about [secret] and [secret] and no more"]
    keys = [ask.header("authorization") for ask in world.model.asks]
    assert (models(world), keys) == (["main", "big"], [f"Bearer {KEY}", f"Bearer {NEW_KEY}"])
    assert len(closed) == 1

    await world.save(busy_mode="queue")
    await world.settle()
    assert len(closed) == 1  # the clients' own settings are as they were


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config.toml", 'busy_mode = "queue"\nshell_timeout = -1', "TURNKEEPER_SHELL_TIMEOUT is wrong"),
        ("config.toml", 'busy_mode = "queue"\n[agents.wo', "Cannot read"),
        ("config.toml", 'busy_mode = "queue"\nfallback_models = "nobody:x"', '"nobody:x" is not a model'),
        ("config.toml", 'busy_mode = "queue"\nslack_bot_token = "xoxb-1234567890"', "needs SLACK_APP_TOKEN"),
        ("mcp.json", '{"mcpServers": {"cut', "mcp.json"),
    ],
)
async def test_a_wrong_file_changes_nothing_and_the_admin_is_told_once(world, name, text, cause):
    await world.start_on_files(TELEGRAM_ADMINS=ME)
    await world.exchange()
    await world.exchange(user=OTHER)
    before = world.engine.node.options
    for _ in range(2):
        (world.folder / name).write_text(text)
        await asyncio.sleep(NOTICED_S)
    await world.exchange()
    (notice,) = world.notices()
    assert notice.startswith("For admins: The settings were not changed")
    assert cause in notice
    assert cause in world.live.fault
    assert (world.engine.node.options is before, world.notices(OTHER)) == (True, [])

    (world.folder / name).unlink()
    await asyncio.sleep(NOTICED_S + reloading.EMPTIED_S)
    assert world.live.fault == ""
    await world.answered_once_in_order()


async def test_a_file_is_not_read_while_it_is_being_written(world):
    await world.start_on_files()
    before, file = world.engine.node.options, world.folder / ".env"
    lines = [*file.read_text().splitlines(), "TURNKEEPER_BUSY_MODE=queue"]
    with file.open("w") as stream:
        await asyncio.sleep(reloading.EMPTIED_S - 1)  # as while a slow program's output is awaited
        for line in lines:  # each beginning of the file is valid, and lacks the model or the bot
            assert world.engine.node.options is before
            print(line, file=stream, flush=True)
            await asyncio.sleep(0.8 * reloading.SETTLE_S)
    await asyncio.sleep(NOTICED_S)
    assert reloading.last_outcome().applied == ("TURNKEEPER_BUSY_MODE",)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
async def test_half_a_file_drops_no_guard_however_long_its_writer_stalls(world):
    file, guard = world.folder / "config.toml", 'disabled_tools = ["shell"]\n'
    file.write_text(guard)
    await world.start_on_files(TELEGRAM_ADMINS=ME)
    await world.exchange()
    before = world.engine.node.options
    with file.open("w") as stream:
        print('busy_mode = "queue"', file=stream, flush=True)
        await asyncio.sleep(60)
        assert (await world.live.reload()).applied == ()
        assert world.engine.node.options is before
        stream.write(guard)
    await asyncio.sleep(2 * NOTICED_S)
    assert reloading.last_outcome() == reloading.Outcome(("TURNKEEPER_BUSY_MODE",))
    (notice,) = world.notices()
    assert "config.toml open for writing" in notice


async def test_where_writers_cannot_be_seen_a_file_that_is_written_in_place_gets_the_longer_wait(world, monkeypatch):
    monkeypatch.setattr(reloading.writers, "is_open", lambda _: None)
    (file := world.folder / "config.toml").write_text('disabled_tools = ["shell"]')
    await world.start_on_files()
    before = world.engine.node.options
    file.write_text('busy_mode = "queue"')
    await asyncio.sleep(reloading.EMPTIED_S - 1)
    assert world.engine.node.options is before
    await asyncio.sleep(2 * NOTICED_S)
    assert world.engine.node.options is not before


async def test_what_needs_a_restart_waits_for_one_and_the_rest_applies(world):
    await world.start_on_files(TELEGRAM_ADMINS=ME)
    await world.exchange()
    token = "token-that-waits-0123456789"
    outcome = await world.save(port=1234, token=token, model="openai:big")
    assert outcome == reloading.Outcome(("TURNKEEPER_MODEL",), ("TURNKEEPER_PORT", "TURNKEEPER_TOKEN"))
    assert (world.live.current.turnkeeper_port, world.live.current.mask(token)) == (8470, "[secret]")
    assert (await world.save(busy_mode="queue")).need_restart == outcome.need_restart
    await world.settle()
    (notice,) = world.notices()
    assert "TURNKEEPER_PORT, TURNKEEPER_TOKEN takes effect when the gateway is restarted" in notice
    assert (await world.save(port="", token="")).need_restart == ()


async def test_a_turn_that_sits_out_an_outage_turns_to_a_new_model_at_once(world):
    await world.start_on_files()
    world.model.play(error(429, Retry_After="300"))
    world.ask()
    await world.until(lambda: world.rows("SELECT 1 FROM turns WHERE phase = 'backing_off'"))
    await world.save(busy_mode="queue")
    await asyncio.sleep(5)
    assert models(world) == ["main"]
    await world.save(model="openai:big")
    await world.until(world.answers, 5)
    assert models(world) == ["main", "big"]


@pytest.mark.parametrize(("config", "second"), [(LAB, "small"), ("", "main")])
async def test_a_turn_keeps_its_model_unless_that_has_gone(world, config, second):
    (world.folder / "config.toml").write_text(LAB)
    await world.start_on_files(model="lab:small")
    world.model.play(Reply(calls=[write("a.txt")], wait=10))
    world.ask()
    await world.asks(1)
    await world.save(config, model="openai:main")
    await world.answered_once_in_order()
    assert (models(world), world.notices()) == (["small", second], [])


async def test_a_step_that_was_decided_just_before_a_change_is_decided_again(world):
    (world.folder / "config.toml").write_text(LAB)
    await world.start_on_files(model="lab:small")
    save(world.folder, model="openai:main")
    (world.folder / "config.toml").write_text("")
    swap = world.live.prepare(reloading.load())
    world.live.prepare = lambda _: lambda: asyncio.sleep(0)

    def once_decided():
        if world.rows("SELECT 1 FROM turns WHERE phase = 'asking'"):
            world.after_commit = lambda: None
            swapping.append(asyncio.create_task(swap()))

    swapping, world.after_commit = [], once_decided
    await world.exchange()
    assert (len(swapping), models(world), world.screen()) == (1, ["main"], ["A1"])


@pytest.mark.parametrize("mode", ["steer", "interrupt"])
async def test_a_turn_is_finished_by_its_own_agent_before_the_chat_moves(world, mode):
    await world.start_on_files(busy_mode=mode)
    world.model.play(Reply(calls=[write("a.txt")], wait=10), Reply("Never", wait=100))
    world.ask("zebra {}")
    await world.asks(1)
    await world.save(f'agent = "work"\n{WORK}')
    await world.asks(2)
    await world.exchange()
    await world.exchange()
    assert (models(world), world.fates()) == (["main", "main", "main", "big"], ["answered"] * 3)
    assert (world.workspace / "a.txt").exists()
    assert "zebra" not in world.model.asks[-1].text()
    assert any("moved this chat from the agent builtin to work" in notice for notice in world.notices())


async def test_a_removed_agent_finishes_its_step_in_a_chat_and_in_a_job(world):
    (world.folder / "config.toml").write_text(f'agent = "work"\n{WORK}')
    await world.start_on_files()
    world.model.script = lambda ask: Reply(ask.answer or "The job's answer", wait=20)
    world.say("/background Look", OTHER)
    world.ask()
    await world.asks(2)
    await world.save("")
    await world.settle()
    assert (world.answers(), world.rows("SELECT state FROM jobs")) == ([["A1"]], [("done",)])


async def test_an_acp_agent_ends_its_prompt_and_is_started_anew_only_for_its_own_settings(world, agent):
    await world.start_on_files(agent=agent.setting(turn_s=10, restore="resume"))
    await world.exchange()
    await world.save(model="openai:big", warm_agents=2)
    world.ask()
    await world.until(lambda: len(agent.prompts) == 2)
    await world.save(agent=agent.setting(restore="resume"))
    await world.settle()
    assert (len(agent.pids), world.screen()) == (1, ["A1", "A2"])
    await world.exchange()
    assert (agent.survivors(), len(agent.got("session/resume"))) == ([agent.pids[1]], 1)
    assert (agent.prompts, world.screen()) == (["Q1", "Q2", "Q3"], ["A1", "A2", "A3"])


async def test_an_acp_prompt_outlives_the_choice_of_its_agent(world, agent):
    await world.start_on_files(agent=agent.setting(turn_s=10))
    world.ask("TOOL {}")
    await world.until(lambda: agent.prompts)
    await world.save(agent="builtin")
    await world.settle()
    await world.exchange()
    assert (world.answers(), len(agent.prompts), models(world)) == ([["A1"], ["A2"]], 1, ["main"])
    assert agent.got("session/cancel") == []


async def test_people_chats_and_tools_follow_without_a_new_connection(world, monkeypatch):
    closed = closings(monkeypatch, Telegram)
    await world.start_on_files(TELEGRAM_ADMINS=ME)
    config = f'disabled_tools = "shell"\n[chats."telegram:{STRANGER}"]\nmodel = "openai:big"'
    await world.save(config, TELEGRAM_ALLOWED_USERS=f"{ME},{STRANGER}", TELEGRAM_ADMINS=f"{ME},{STRANGER}")
    await world.exchange(user=STRANGER)
    await world.exchange(user=OTHER)
    assert (models(world), world.answers(STRANGER), world.answers(OTHER)) == (["big"], [["A1"]], [])
    assert '"shell"' not in json.dumps([tool["function"]["name"] for tool in world.model.asks[0].body["tools"]])
    assert (closed, len(world.telegram.called("getMe"))) == ([], 1)


@pytest.mark.both_databases
async def test_a_bot_is_added_mended_changed_and_removed(world, monkeypatch):
    closed = closings(monkeypatch, Telegram)
    await world.start_on_files(TELEGRAM_BOT_TOKEN="")
    world.ask()
    await world.save(TELEGRAM_BOT_TOKEN=f"{TOKEN}Wrong")
    await world.until(lambda: world.rows("SELECT 1 FROM pollers WHERE fault != ''"))
    await world.save(TELEGRAM_BOT_TOKEN=TOKEN)
    await world.answered_once_in_order()
    assert len(closed) == 1

    world.model.play(Reply(calls=[write("a.txt")], wait=5), Reply("A2 in many more words than one", seconds=10))
    world.ask()
    await world.asks(2)
    await world.save(TELEGRAM_WEBHOOK_SECRET="another-secret-0123456789")
    await asyncio.sleep(1)
    await world.save(TELEGRAM_BOT_TOKEN="")
    await world.settle()
    assert (world.screen(), len(closed)) == (["A1", "A2 in many more words than one"], 3)

    world.ask()
    await asyncio.sleep(60)
    assert world.fates() == ["answered"] * 2
    await world.save(TELEGRAM_BOT_TOKEN=TOKEN)
    await world.answered_once_in_order()


async def test_a_removed_bot_waits_for_no_outage_and_goes_on_when_it_is_back(world, monkeypatch):
    closed = closings(monkeypatch, Telegram)
    await world.start_on_files()
    world.model.play(error(429, Retry_After="100"))
    world.ask()
    await world.asks(1)
    await world.save(TELEGRAM_BOT_TOKEN="")
    await world.until(lambda: closed, 10)
    await world.save(TELEGRAM_BOT_TOKEN=TOKEN)
    await world.until(world.answers)


@pytest.mark.slow
async def test_a_bot_that_one_node_drops_passes_to_the_other_and_comes_back(world, postgres_server, monkeypatch):
    people = list(range(2000, 2016))
    monkeypatch.setenv("TURNKEEPER_DATABASE_URL", postgres_server.emptied())
    await world.start_on_files(TELEGRAM_ALLOWED_USERS=",".join(map(str, people)))
    other = await second_node(world, monkeypatch)  # which keeps the settings that it starts with
    monkeypatch.delenv("TELEGRAM_BOT_TOKEN")

    async def ask_all():
        """Returns how many of the turns the first node runs."""
        asks = len(world.model.asks)
        for person in people:
            world.ask(user=person)
        await world.asks(asks + len(people))
        return sum(duty is Duty.DRIVE for duty, _ in world.engine.node.workers)

    async def answered(count):
        await world.until(lambda: all(len(world.answers(person)) == count for person in people))
        await asyncio.sleep(2)

    try:
        world.model.think = 5
        assert await ask_all() > 0
        await world.save(TELEGRAM_BOT_TOKEN="")
        await answered(1)
        assert await ask_all() == 0
        await world.save(TELEGRAM_BOT_TOKEN=TOKEN)
        await answered(2)
        assert await ask_all() > 0
        await answered(3)
        assert len(world.model.asks) == 3 * len(people)
    finally:
        await other.end()
        await other.http.close()


async def test_a_swap_that_fails_is_a_fault_and_the_next_one_works(world):
    world.may_crash = True
    await world.start_on_files()
    prepare, world.live.prepare = world.live.prepare, lambda _: lambda: 1 / 0
    save(world.folder, model="openai:big")
    await asyncio.sleep(NOTICED_S)
    assert ("ZeroDivisionError" in world.live.fault, world.live.current.turnkeeper_model) == (True, "openai:main")
    world.live.prepare = prepare
    save(world.folder)
    await asyncio.sleep(NOTICED_S)
    assert reloading.last_outcome() == reloading.Outcome(("TURNKEEPER_MODEL",))


async def test_a_browser_that_may_reach_other_addresses_is_closed_after_its_call(world, monkeypatch):
    launched = []

    @asynccontextmanager
    async def opened(launch, _owner):
        launched.append(launch.allow)
        yield "a window"
        launched.remove(launch.allow)

    monkeypatch.setattr(window, "opened", opened)
    await world.start_on_files(browser="true", fetch_allow="wiki.example")
    browsers = world.agents.current._shared.browsers
    async with browsers.use("idle", start=True):
        pass
    await world.save(model="openai:big")
    async with browsers.use("busy", start=True):
        assert len(launched) == 2
        await world.save(fetch_allow="")
        await asyncio.sleep(1)
        assert launched == [("wiki.example",)]
    async with browsers.use("busy", start=True):
        assert launched == [()]
    await world.save(browser="false")
    await world.until(lambda: not launched, 5)


async def test_an_idle_gateway_reads_no_file(world, monkeypatch):
    await world.start_on_files()
    readings = []
    monkeypatch.setattr(reloading, "load", lambda: readings.append(1))
    await asyncio.sleep(30)
    assert readings == []
