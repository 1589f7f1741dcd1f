"""ACP agents in jobs: as a sub-agent, for /background and for a schedule."""

import asyncio

import pytest

from tests.agents.acp.test_sessions import name_agent
from tests.engine.features.test_jobs import delegate, results, states
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER


@pytest.fixture
def shop(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "src").mkdir()
    return folder


async def request(world, number=1):
    return await world.until(lambda: next((text for text in world.screen() if f"Request {number}" in text), None))


def folders(agent):
    return [params["cwd"] for params in agent.got("session/new")]


async def test_the_built_in_agent_hands_a_folder_over_and_goes_on_chatting(world, agent, shop):
    name_agent(world, agent, turn_s=60)
    await world.start(folders=shop)
    world.model.play(Reply(calls=[delegate("Q9", agent="LAB", folder="shop", model="small")]))
    world.ask()
    assert f"It works in {shop}, on the model small, with its own tools" in await request(world)
    assert agent.pids == []
    world.say("yes")
    await world.until(world.answers)
    world.ask()
    await world.until(lambda: ["A2"] in world.answers())
    assert states(world) == ["agent"]
    await world.settle()
    assert world.model.asks[-1].text().endswith("> Its answer:\n> A9")
    assert (folders(agent), agent.got("session/set_config_option")[0]["value"]) == ([str(shop)], "small")
    assert (states(world), agent.survivors()) == (["done"], [])


async def test_always_covers_one_agent_in_one_folder_and_the_chats_folder_is_the_usual_one(world, agent, shop):
    name_agent(world, agent)
    await world.start(folders=shop)
    await world.command("/cwd src")
    world.model.play(
        Reply(calls=[delegate("Look", agent="lab", folder=name) for name in ("", f"{shop}/src/", "workspace")])
    )
    world.ask()
    assert f"Always allow covers: lab in {shop}/src" in await request(world)
    world.say("/approve 1 2")
    assert f"Hand a task to lab in {world.workspace}" in await request(world, 2)
    world.say("/deny")
    await world.settle()
    assert folders(agent) == [str(shop / "src")] * 2


@pytest.mark.parametrize(
    ("user", "grants", "wanted", "cause"),
    [
        (ME, "", {"agent": "nobody"}, "no agent called 'nobody'; the agents are builtin, claude"),
        (ME, "", {"agent": "lab", "folder": "/"}, "the folder must be one of these"),
        (ME, "", {"agent": "lab", "folder": "shop/.."}, "the folder must be one of these"),
        (ME, "", {"folder": "shop"}, "only with another agent"),
        (OTHER, "", {"agent": "lab"}, "only an admin can hand a task"),
        (OTHER, "agent", {"agent": "lab", "folder": "shop"}, "only an admin can choose the folder"),
        (OTHER, "agent", {"agent": "lab", "model": "big"}, "only an admin can choose another model"),
    ],
)
async def test_what_would_be_refused_is_put_to_nobody(world, agent, shop, user, grants, wanted, cause):
    name_agent(world, agent)
    await world.start(folders=shop, TELEGRAM_ADMINS=ME, guest_grants=grants)
    world.model.play(Reply(calls=[delegate("Look", **wanted)]))
    await world.exchange(user=user)
    assert cause in world.model.asks[-1].results[0]
    assert (world.rows("SELECT * FROM approvals"), states(world)) == ([], [])


async def test_a_job_has_a_process_of_its_own_and_the_chats_agent_gets_its_result_as_a_note(world, agent, shop):
    await world.start(agent=agent.setting(), folders=shop)
    await world.command("/cwd shop")
    await world.exchange()
    await world.command("/mode plan")
    await world.command("/background Q9")
    await world.settle()
    chats, _ = agent.pids
    assert (agent.survivors(), folders(agent)) == ([chats], [str(shop)] * 2)
    assert {line["pid"] for line in agent.lines("session/set_mode")} == set(agent.pids)
    _, task, result = agent.prompts
    assert ("Q1" in task, "your process ends when you answer" in task) == (False, True)
    assert result.startswith("[Gateway: Job 1 has ended after")
    assert result.endswith("> Its answer:\n> A9")


async def test_jobs_wait_for_each_other_and_leave_a_chat_its_seat_and_its_build(world, agent):
    await world.start(agent=agent.setting(build_s=40), warm_agents=1)
    await world.command("/background HANG")
    await world.until(lambda: agent.prompts)
    assert await world.command(f"BUILD {world.tag()}") in ("A1", "🔧 Build")
    await world.command("/schedules run in 1s | Q9")
    await world.until(lambda: any("limit of 1 agent in the background" in text for text in world.screen()))
    await world.command("/jobs stop 1")
    await world.until(lambda: "The build passed." in world.screen())
    assert "Schedule 1:\n\nA9" in world.screen()
    assert agent.survivors() == [agent.pids[1]]
    await world.exchange()
    assert "[Gateway: For schedule 1, you sent this at" in agent.prompts[-1]
    assert "> Job 1 (HANG) was stopped." in agent.prompts[-1]


async def test_work_that_a_job_leaves_running_ends_with_it_and_the_chat_is_told(world, agent):
    await world.start(agent=agent.setting())
    await world.command("/schedules run in 1s | BUILD Q9")
    await asyncio.sleep(20)
    assert (states(world), agent.survivors()) == (["done"], [])
    assert world.screen()[-1] == "Schedule 1 (BUILD Q9): acp has ended, and the work that it had under way with it."


@pytest.mark.parametrize(("answer", "state"), [("/approve", "done"), ("/jobs stop 1", "stopped")])
async def test_a_jobs_request_goes_to_the_chat_and_is_withdrawn_when_it_ends(world, agent, answer, state):
    await world.start(agent=agent.setting())
    await world.command("/background ASK")
    assert (await request(world)).startswith("Request 1 from job 1 (ASK): Run one")
    world.ask()
    await world.until(world.answers)
    world.say(answer)
    await world.settle()
    assert (states(world), agent.pids[0] in agent.survivors()) == ([state], False)
    assert ("→ Allow Once" if state == "done" else "→ withdrawn") in await request(world)
    assert ({"one": "allow_once"} in agent.got("outcome")) == (state == "done")


async def test_a_job_that_is_stopped_while_its_agent_starts_leaves_no_process(world, agent):
    await world.start(agent=agent.setting(create_s=100))
    await world.command("/background Look")
    await world.until(lambda: agent.got("session/new"))
    await world.command("/stop all")
    await world.settle()
    assert agent.survivors() == []


@pytest.mark.both_databases
async def test_a_job_resumes_in_its_own_session_after_a_crash_and_reports_once(world, agent):
    await world.start(agent=agent.setting())
    await world.command("/background TOOL HANG Q9")
    await world.until(lambda: world.rows("SELECT * FROM events WHERE kind = 'tool'"))
    await world.restart()
    await world.settle()
    first, again, _ = agent.got("session/prompt")
    assert first["sessionId"] == again["sessionId"]
    assert "Check what is done already" in agent.prompts[1]
    assert (states(world), results(world)) == (["done"], [(1, 1, "result", "answered")])


async def test_a_job_is_not_resumed_in_another_folder(world, agent, shop):
    await world.start(agent=agent.setting(), folders=shop)
    await world.command("/cwd shop")
    await world.command("/background HANG")
    await world.until(lambda: agent.prompts)
    await world.restart(folders="")
    await world.settle()
    assert (states(world), len(agent.prompts)) == (["failed"], 2)
    assert f"The folder {shop} is no longer allowed." in agent.prompts[-1]


async def test_a_task_does_not_follow_a_link_that_has_taken_its_folders_place(world, agent, shop, tmp_path):
    name_agent(world, agent)
    await world.start(folders=shop)
    await world.command("/cwd src")
    (shop / "src").rmdir()
    (shop / "src").symlink_to(tmp_path)
    await world.command("/background agent=lab Look")
    await world.settle()
    assert (states(world), agent.pids) == (["failed"], [])
    assert "has become a link" in world.model.asks[-1].text()
