"""The bounds of ACP agents."""

import asyncio
import shlex

import pytest
from acp import RequestError

from tests.agents.acp.test_approvals import asked
from tests.agents.acp.test_forms import form, labels
from tests.channels.test_editor import Editor
from tests.limits.table import bound
from tests.support.model import Reply
from tests.support.telegram import ME
from turnkeeper.agents.acp.prompt import _file
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.agent import Rights
from turnkeeper.core.record import File, Response
from turnkeeper.engine.inbound.reception import Reception
from turnkeeper.store.queries import conversations, records


def after(shell, agent):
    return "acp:" + shlex.join(["sh", "-c", f"{shell}; exec {agent.command()}"])


@bound("Agents running at once")
async def test_many_agents(world, agent, trial):
    people = range(2000, 2000 + trial.n)
    await world.start(agent=agent.setting(turn_s=1), TELEGRAM_ALLOWED_USERS=",".join(map(str, people)))
    for person in people:
        world.ask(user=person)
    while not all(map(world.answers, people)):
        assert len(world.rows("SELECT id FROM turns WHERE ended_at IS NULL AND phase = 'prompting'")) <= trial.limit
        await asyncio.sleep(0.2)
    await world.answered_once_in_order()
    await world.until(lambda: len(set(agent.survivors()) & set(agent.pids)) == trial.kept)
    trial.saw(*(text for person in people for text in world.screen(person)))


@bound("An agent's idle time", "An agent's silence with work under way")
async def test_an_idle_agent(world, agent, trial):
    working = "work" in trial.what
    await world.start(agent=agent.setting(build_s=10**9), sweep_s=3600)
    await world.exchange("BUILD {}" if working else "{}")
    await asyncio.sleep(trial.n)
    world.ask()
    await world.answered_once_in_order()
    assert len(agent.pids) == 1 + len(agent.got("session/resume")) == 1 + trial.over


@bound("Each request of an agent's start")
async def test_a_slow_start(world, agent, trial):
    await world.start(agent=agent.setting(create_s=trial.n), sweep_s=60)
    await world.exchange()
    trial.saw(*world.screen())
    assert world.fates() == ["parked" if trial.over else "answered"]


STARTS = {
    "Retries of an agent that fails": "echo Died >> {0}/n; [ $(wc -l < {0}/n) -gt {1} ] || exec ls /nowhere",
    "Other text on an agent's or MCP server's stdout": "yes | head -n {1}",
    "A line from an agent or MCP server": "head -c {1} /dev/zero; echo",
}


@pytest.mark.real_time
@bound(*STARTS)
async def test_a_bad_start(world, agent, trial):
    await world.start(agent=after(STARTS[trial.what].format(agent.folder, trial.n), agent))
    await world.exchange()
    trial.saw(*world.screen())
    assert world.fates() == ["parked" if trial.over else "answered"]


@bound("A wait for an agent to obey a cancel")
async def test_a_slow_cancel(world, agent, trial):
    await world.start(agent=agent.setting(obey_s=trial.n))
    world.ask("HANG {}")
    await world.until(lambda: agent.prompts)
    await world.command("/stop"), await world.exchange()
    assert (world.fates(), len(agent.pids)) == (["stopped", "answered"], 1 + trial.over)


@bound("A wait for the reply to a steer")
async def test_a_slow_reply_to_a_steer(world, agent, trial):
    await world.start(agent=agent.setting(dialect="lazurio", reply_s=trial.n, turn_s=50))
    world.ask()
    await world.until(lambda: agent.prompts)
    await world.exchange()
    trial.saw(*world.screen())
    assert len(agent.got("_lazurio/steer")) == 1 + trial.over * trial.figures[1]
    assert world.fates() == ["answered", "parked" if trial.over else "answered"]


@bound("An agent's answer")
async def test_an_endless_answer(world, agent, trial):
    await world.start(agent=agent.setting(talk=trial.n))
    await world.exchange("TALK {}")
    trial.saw(*world.screen())
    assert "".join(world.screen()).count("z") == trial.kept


@bound("Options of a request for permission")
async def test_many_options(world, agent, trial):
    await world.start(agent=agent.setting(kinds=["allow_once"] * trial.n))
    world.ask("ASK {}")
    await world.until(lambda: "Request" in str(world.screen()))
    assert sum(len(row) for post in world.telegram.chats[ME].values() for row in post["buttons"]) == trial.kept


@bound("Choices of an agent's question")
async def test_many_choices(world, agent, trial):
    await world.start(agent=agent.setting())
    world.ask(form(size={"type": "string", "enum": [f"size {number}" for number in range(trial.n)]}))
    (request,) = await asked(world)
    assert (len(labels(request)[:-1]), request["text"].count("size ")) == (trial.kept, trial.n - trial.kept)


@bound("Pictures that an agent links in one turn")
async def test_many_linked_pictures(world, agent, trial):
    await world.start(agent=agent.setting())
    for number in range(trial.n):
        (world.workspace / f"{number}.svg").write_text("<svg/>")
    await world.exchange("\nsay " + " ".join(f"![]({number}.svg)" for number in range(trial.n)))
    trial.saw(*world.screen())
    assert len(world.telegram.called("sendDocument")) == trial.kept


@bound("The account of a session for a new agent")
async def test_a_long_account(world, agent, trial):
    (world.folder / "config.toml").write_text(f"[agents.lab]\ncommand = '''{agent.command()} '''")
    await world.start()
    world.model.play(Reply(["z" * (trial.n - 100)]))
    await world.exchange(), await world.command("/agent lab"), await world.exchange()
    assert agent.prompts[0].count("z") == (trial.limit if trial.over else trial.n - 100)


@bound("A picture inline in a prompt", "A text file inline in a prompt")
async def test_a_large_file_in_a_prompt(trial, tmp_path):
    (tmp_path / "a").write_bytes(b"x" * trial.n)
    takes = {"promptCapabilities": {"image": True, "embeddedContext": True}}
    file = File("a", "image/png" if "picture" in trial.what else "text/plain")
    link, *inline = [block async for block in _file(file, takes, Workspace(tmp_path, Rights()))]
    assert (link["type"], len(inline)) == ("resource_link", not trial.over)


@bound("Entries replayed to an editor")
async def test_a_long_replay(world, trial):
    def talk(tx):
        chat = node.open(tx, conversations.find_or_add(tx, address))
        for n in range(trial.n):
            records.append(chat.rows, Response(str(n)))

    await world.start(http=True)
    node, address = world.engine.node, world.http.web.address("main")
    await node.store.submit(talk)
    replayed = await Reception(node, world.http.web, 1).history(address)
    assert [int(text) for _, text in replayed] == list(range(trial.n))[-trial.limit :]


@bound("An editor's prompt")
async def test_a_long_prompt_from_an_editor(process, trial):
    await (editor := await Editor().start(process)).new()
    try:
        trial.saw(await editor.prompt("x" * trial.n))
    except RequestError as refused:
        trial.saw(str(refused))
    assert await editor.prompt("Q1") == "end_turn"
    await editor.quit()
