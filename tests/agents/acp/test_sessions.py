"""An agent's process and its session: starting, restoring, choosing, ending."""

import re

import pytest

from tests.support.model import Reply
from tests.support.telegram import ME, OTHER, TOKEN
from tests.support.world import KEY


def name_agent(world, agent, more="", **options):
    (world.folder / "config.toml").write_text(f"[agents.lab]\ncommand = '''{agent.command(**options)} '''\n{more}")


@pytest.mark.parametrize("restore", ["resume", "load"])
async def test_a_session_is_restored_after_a_restart_with_no_replay(world, agent, restore):
    await world.start(agent=agent.setting(restore=restore))
    await world.exchange()
    await world.restart()
    await world.exchange()
    assert (world.screen(), agent.prompts) == (["A1", "A2"], ["Q1", "Q2"])
    (restored,) = agent.got(f"session/{restore}")
    assert f"Its session: {restored['sessionId']}" in await world.command("/status")


@pytest.mark.parametrize("restore", ["error", "forgets", "none"])
async def test_a_session_that_cannot_be_restored_is_replaced_with_an_account(world, agent, restore):
    await world.start(agent=agent.setting(restore=restore))
    await world.exchange()
    await world.restart()
    world.ask()
    await world.answered_once_in_order()
    (notice,) = world.notices()
    assert "could not restore its session" in notice
    assert re.search(r"earlier in this chat.*Q1.*\[Assistant\]\nA1.*Q2$", agent.prompts[-1], re.DOTALL)


@pytest.mark.parametrize("restore", ["resume", "error"])
async def test_a_crash_after_a_tool_call(world, agent, restore):
    await world.start(agent=agent.setting(restore=restore))
    world.ask("TOOL HANG {}")
    await world.until(world.screen)
    await world.restart()
    await world.settle()
    if restore == "error":
        assert (world.fates(), len(agent.prompts)) == (["parked"], 1)
        assert "had begun to use tools" in world.screen()[-1]
        world.say("/retry")
    await world.answered_once_in_order()
    assert "Check what is done already" in agent.prompts[-1]


async def test_switching_agents_gives_the_new_one_a_bounded_account(world, agent):
    name_agent(world, agent)
    await world.start()
    for _ in range(5):
        await world.exchange("{} " + "filler " * 500)
    assert "builtin, claude, codex, gemini, goose, hermes, lab" in await world.command("/agent nobody")
    await world.command("/agent LAB")
    await world.exchange()
    await world.exchange()
    await world.command("/agent builtin")
    world.ask()
    await world.answered_once_in_order()
    assert 10_000 < len(agent.prompts[0]) < 13_000
    assert agent.prompts[1] == "Q7"


@pytest.mark.real_time
async def test_the_agent_gets_the_users_environment_but_only_the_keys_that_are_named(world, agent):
    name_agent(world, agent, 'keys = ["ANTHROPIC_API_KEY"]\nenv = { EXTRA = "1" }')
    await world.start(agent="lab", MY_SIGN_IN="mine", COPY_OF_TOKEN=f"bot{TOKEN}")
    await world.exchange()
    (env,) = agent.got("start")
    assert (env["MY_SIGN_IN"], env["EXTRA"], env["ANTHROPIC_API_KEY"]) == ("mine", "1", "sk-ant-test-0123456789")
    assert not [name for name, value in env.items() if TOKEN in value or KEY in value or name.startswith("OPENAI")]


async def test_a_guest_gets_the_built_in_agent(world, agent):
    await world.start(agent=agent.setting(), TELEGRAM_ADMINS=ME)
    await world.exchange(user=OTHER)
    assert all(["Only an admin" in await world.command(text, OTHER) for text in ("/agent acp", "/cwd 1", "/model x")])
    assert (world.answers(OTHER), agent.pids) == ([["A1"]], [])

    await world.restart(model="")
    await world.exchange(user=OTHER)
    assert "An admin must set TURNKEEPER_MODEL" in world.screen(OTHER)[-1]


async def test_cwd_picks_among_the_allowed_folders_and_resume_offers_the_agents_own_sessions(world, agent, tmp_path):
    (project := tmp_path / "my project").mkdir()
    (agent.folder / "s-desk").write_text(str(project))
    (agent.folder / "s-elsewhere").write_text("/elsewhere")
    await world.start(agent=agent.setting(), folders=f"{project}, ")
    assert f"2. {project}" in await world.command(f"/cwd {tmp_path}")
    await world.command("/cwd my project")
    await world.exchange()
    assert [params["cwd"] for params in agent.got("session/new")] == [str(project)]
    world.say("/resume")
    await world.settle()
    assert world.screen()[-1].splitlines()[1:-1] == ["a1. About s-desk"]
    await world.command("/resume a1")
    await world.exchange()
    assert (agent.got("session/prompt")[-1]["sessionId"], agent.prompts[-1]) == ("s-desk", "Q2")


async def test_chosen_modes_and_models_and_the_agents_own_change_are_set_again_after_a_restart(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange()
    assert "big, small" in await world.command("/model medium")
    assert "default, plan" in await world.command("/mode")
    await world.command("/model Small")
    await world.command("/mode default")
    assert "for /think: low, max" in await world.command("/think high")
    await world.command("/think max")
    await world.exchange("SWITCH {}")
    await world.restart()
    await world.exchange()
    last = agent.lines()[-4:]
    assert {line["params"].get("modeId") or line["params"]["value"] for line in last[:3]} == {"plan", "small", "max"}
    assert last[3]["method"] == "session/prompt"


async def test_the_agents_own_commands_go_as_they_are(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange()
    assert "/review, /status" in await world.command("/agent")
    for text in ("/review", "//status", "/review this"):
        assert await world.command(text) == "Nothing new."
    assert "no /revue" in await world.command("/revue")
    assert agent.prompts[1:] == ["/review", "/status", "/review this"]


async def test_tools_and_plans_are_one_line_that_is_edited_and_thoughts_are_not_sent(world, agent):
    await world.start(agent=agent.setting(turn_s=3))
    await world.exchange("TOOL PLAN {}")
    assert world.screen() == ["Looking.", "🔧 Read file1 (2 tool calls) · 📋 1 of 2 done: Write", "A1"]


async def test_text_streams_as_a_preview(world, agent):
    await world.start(agent=agent.setting(turn_s=3))
    await world.exchange("SHOW {}")
    assert [call.params["text"] for call in world.telegram.called("sendMessage")] == ["So far so good. …"]
    assert world.screen() == ["So far so good. A1"]


async def test_images_and_files_go_as_the_agent_can_take_them(world, agent):
    await world.start(agent=agent.setting())
    world.telegram.files["f"] = b"data"
    world.say(photo=[{"file_id": "f", "file_unique_id": "u", "width": 1, "height": 1}])
    world.say(caption=world.tag(), document={"file_id": "f", "file_unique_id": "u"})
    await world.answered_once_in_order()
    *blocks, _briefing = agent.got("session/prompt")[0]["prompt"]
    assert [block["type"] for block in blocks] == ["text", "resource_link", "image", "resource_link"]
    assert blocks[3]["uri"] == next(world.workspace.glob("received/*file")).as_uri()


async def test_an_agent_with_a_build_running_outlives_the_idle_limit_and_its_report_arrives_once(world, agent):
    await world.start(agent=agent.setting(), agent_idle_timeout=2)
    world.ask("BUILD {}")
    await world.until(world.answers)
    await world.until(lambda: not agent.survivors())
    assert world.screen()[-2:] == ["A1", "The build passed."]
    assert len(world.rows("SELECT * FROM entries WHERE body LIKE '%build passed%'")) == 1
    world.ask()
    await world.answered_once_in_order()
    assert len(agent.got("session/resume")) == 1


async def test_warm_agents_are_bounded(world, agent):
    await world.start(agent=agent.setting(), warm_agents=1)
    world.ask("HANG {}")
    await world.until(lambda: agent.prompts)
    assert "limit of 1 agent" in await world.command(world.tag(OTHER), OTHER)
    world.say("/stop")
    await world.until(lambda: world.answers(OTHER))
    await world.until(lambda: agent.pids[0] not in agent.survivors())


async def test_a_slow_start_delays_no_other_chat_and_stop_ends_it(world, agent):
    name_agent(world, agent, create_s=100)
    await world.start(agent=agent.setting())
    await world.command("/agent lab")
    world.ask()
    await world.until(lambda: agent.got("session/new"))
    assert await world.command(world.tag(OTHER), OTHER) == "A2"
    assert "Starting the agent" in await world.command("/status")
    await world.command("/stop")
    await world.until(lambda: agent.pids[0] not in agent.survivors())


# The agent's command, or the scripted agent's options; what the person is told; and how often it is tried.
BROKEN = [
    pytest.param("no-such-agent --acp", "the command no-such-agent was not found.*Install it", 1, id="missing"),
    pytest.param(
        "sh -c 'echo Bad flag >&2; exit 2'",
        "exited with status 2; it printed: Bad flag",
        3,
        id="exits",
        marks=pytest.mark.real_time,
    ),
    pytest.param({"banner": True, "boot_s": 1000}, "no answer to initialize.*Welcome!.*ACP mode", 3, id="mute"),
    pytest.param("yes", "prints other text than ACP.*ACP mode", 1, id="floods", marks=pytest.mark.real_time),
    pytest.param({"login": False}, "Authentication required.*needs a login", 1, id="login"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("broken", "cause", "tries"), BROKEN)
async def test_a_broken_agent_gets_bounded_tries_and_the_message_is_kept(world, agent, broken, cause, tries):
    await world.start(agent=f"acp:{broken}" if isinstance(broken, str) else agent.setting(**broken), sweep_s=10)
    await world.exchange()
    assert re.search(cause, world.screen()[-1]), world.screen()
    assert len(world.rows("SELECT * FROM events WHERE kind = 'failed'")) == tries
    await world.restart(agent=agent.setting(banner=True))
    world.say("/retry")
    await world.answered_once_in_order()


@pytest.mark.slow
@pytest.mark.real_time
async def test_an_agent_that_keeps_dying_mid_turn(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange("CHILD DIE {}")
    assert "status 3; it printed: Out of memory" in world.screen()[-1]
    assert (len(agent.prompts), world.fates()) == (3, ["parked"])
    await world.until(lambda: not agent.survivors())


@pytest.mark.real_time
async def test_long_lines_and_loud_stderr(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange("NOISE HUGE {}")
    assert world.answers() == [["A1"]]
    (seat,) = (await world.agents.acp()).pool.seats.values()
    assert 0 < sum(map(len, seat.session.process.log)) < 200_001
    await world.exchange("VAST {}")
    assert "a line of more than 32 MB" in world.screen()[-1]


async def test_a_command_has_its_turn_to_itself_and_is_not_run_again_after_a_crash(world, agent):
    await world.start(agent=agent.setting(create_s=0.3))
    world.say("/review TOOL HANG")
    world.ask()
    await world.until(world.screen)
    await world.restart()
    await world.answered_once_in_order()
    first, again, _ = agent.prompts
    assert first == "/review TOOL HANG"
    assert "Check what is done already" in again


async def test_a_late_update_keeps_no_agent_alive(world, agent):
    await world.start(agent=agent.setting(), agent_idle_timeout=2)
    await world.exchange("STRAY {}")
    await world.until(lambda: not agent.survivors())
    assert world.screen() == ["A1"]


async def test_stop_ends_work_between_turns(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange("BUILD {}")
    world.say("/stop")
    await world.until(lambda: not agent.survivors())
    assert "has ended" in world.screen()[-1]


async def test_a_scheduled_run_keeps_the_permission_mode_that_it_was_made_with(world, agent):
    await world.start(agent=agent.setting())
    await world.command("/mode plan")
    await world.command("/schedules run in 1s | Q9")
    await world.until(lambda: "Schedule 1:\n\nA9" in world.screen(), 15)
    assert [params["modeId"] for params in agent.got("session/set_mode")] == ["plan"]


async def test_a_schedule_made_during_a_scheduled_run_gets_the_chats_agent(world, agent):
    await world.start(agent=agent.setting())
    await world.command("/agent builtin")
    world.model.play(Reply("Done", wait=100))
    await world.command("/schedules run in 1s | Work")
    await world.command("/agent acp")
    await world.asks(1)
    await world.command("/schedules run in 1h | Later")
    assert world.rows("SELECT agent FROM schedules ORDER BY id") == [("builtin",), ("acp",)]
