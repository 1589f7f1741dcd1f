"""Named agents: who gets which, and that nothing of one shows in another."""

import json

import pytest

from tests.agents.acp.test_jobs import folders, name_agent, request
from tests.engine.features.test_jobs import delegate, is_sub_agents, play, states
from tests.engine.features.test_memory import GROUP, remember, search, system, use
from tests.ops.test_forgetting import DOCUMENT
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER
from turnkeeper.core.push import Push
from turnkeeper.core.turn_agent import Acp, Builtin, from_label, stored_label
from turnkeeper.engine.gateway import Gateway
from turnkeeper.store.queries import search as index

WORK = '[agents.work]\nmodel = "openai:big"\npersona = "Be formal."\n'


def configure(world, text):
    (world.folder / "config.toml").write_text(text)


def own(world, name="work"):
    return world.folder / "agents" / name


def add_skill(folder, name, body):
    (folder / "skills" / name).mkdir(parents=True)
    (folder / "skills" / name / "SKILL.md").write_text(f"---\ndescription: About {body}\n---\nUse {body}.")


def sent(world, model):
    """Returns all that was ever sent to that model."""
    return json.dumps([ask.body for ask in (*world.model.asks, *world.model.summaries) if ask.model == model])


def read(path):
    return "read_file", {"path": str(path)}


@pytest.mark.parametrize("agent", [Builtin("openai:a:b"), Builtin("openai:a:b", "work"), Builtin("", "w"), Acp("x")])
def test_a_turns_agent_is_read_back_as_it_was_stored(agent):
    assert from_label(stored_label(agent)) == agent


@pytest.mark.both_databases
async def test_nothing_of_one_agent_is_sent_to_another_and_each_goes_on_where_it_was(world):
    configure(world, WORK)
    (world.folder / "SOUL.md").write_text("Love the giraffe.")
    add_skill(world.folder, "feed", "giraffe")
    add_skill(own(world), "stripe", "zebra")
    await world.start()
    remind = "schedule", {"action": "remind", "when": "2030-01-15 9:30", "text": "giraffe"}
    await use(world, remember("giraffe"), write("pet", "giraffe"), remind, words="{} giraffe secret")
    await world.command("/model other")

    assert "It starts a new session" in await world.command("/agent WORK")
    world.telegram.files["f"] = b"zebra"
    world.say(caption="/stripe secret", **DOCUMENT)
    await world.settle()
    await world.store.submit(index.rebuild)
    found = await use(
        world,
        search("secret"),
        read("pet"),
        read(world.workspace / "pet"),
        read(world.folder / "SOUL.md"),
        ("schedule", {"action": "list"}),
        ("schedule", {"action": "remove", "number": 1}),
        ("schedule", {"action": "zone", "text": "Asia/Tokyo"}),
        remember("", 1),
        remember("zebra"),
        ("search_history", {"around": 1}),
    )
    assert [at for at, text in enumerate(found) if text.startswith("Error")] == [1, 2, 3, 5, 7, 9]
    assert "there is no message #1" in found[9]
    assert ("Be formal." in system(world), "Use zebra." in sent(world, "big")) == (True, True)
    assert "giraffe" not in await world.command("/memory") + await world.command("/resume")
    assert "belongs to the agent builtin" in await world.command("/resume 1")
    assert "left to undo" in await world.command("/undo")
    assert "Agent: work\nModel: openai:big" in await world.command("/status")
    await world.command("/compact")
    (received,) = own(world).glob("workspace/received/*")

    assert "It goes on with its session 1" in await world.command("/agent builtin")
    found = await use(world, search("secret"), read(received), read(own(world) / "skills/stripe/SKILL.md"))
    assert ("giraffe secret" in found[0], found[1][:5], found[2][:5]) == (True, "Error", "Error")
    assert "Removed: pet" in await world.command("/undo")
    assert "giraffe" not in sent(world, "big")
    assert "zebra" not in sent(world, "main").replace(received.name, "")
    assert {label for (label,) in world.rows("SELECT model FROM turns")} == {"openai:main", "@work:openai:big"}


async def test_a_workspace_within_an_allowed_folder_stays_hidden(world, tmp_path):
    (code := tmp_path / "code").mkdir()
    configure(world, f'{WORK}workspace = "{code}/work"\ntools = ["read_file", "write_file"]')
    await world.start(folders=code)
    await world.command("/agent work")
    await use(world, write("plan", "zebra"))
    assert [tool["function"]["name"] for tool in world.model.asks[-1].body["tools"]] == ["read_file", "write_file"]
    assert (await use(world, write(f"{code}/more")))[0].startswith("Error")
    await world.command("/agent builtin")
    (code / "open").write_text("zebu")
    found = await use(world, read(code / "work/plan"), ("search_files", {"query": "zeb", "path": str(code)}))
    assert "zebu" in found[1]
    assert ((code / "work/plan").read_text(), "zebra" in sent(world, "main")) == ("zebra", False)
    assert "another agent's workspace" in await world.command("/cwd work")


async def test_a_topic_has_its_agent_and_guests_get_it_with_their_own_rights(world):
    configure(world, f'{WORK}[chats."telegram:{GROUP}:7"]\nagent = "work"')
    await world.start(TELEGRAM_ADMINS=ME)
    topic = {"user": OTHER, "chat": GROUP, "message_thread_id": 7, "is_topic_message": True}
    refused = await use(world, write("list"), ("shell", {"command": "ls"}), delegate("Go", agent="builtin"), **topic)
    assert ("no tool 'shell'" in refused[1], "only an admin" in refused[2]) == (True, True)
    assert (world.model.asks[-1].model, len(list(own(world).glob("workspace/groups/*/list")))) == ("big", 1)
    for command in ("/agent builtin", "/background agent=builtin Go", "/schedules run agent=builtin in 1h | Go"):
        assert "only an admin" in (await world.command(command, **topic)).lower()
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert world.model.asks[-1].model == "main"


async def test_a_guest_keeps_no_agent_that_they_may_no_longer_choose(world):
    configure(world, WORK)
    await world.start(TELEGRAM_ADMINS=ME, guest_grants="agent")
    await world.command("/agent work", OTHER)
    await world.exchange(user=OTHER)
    await world.restart(guest_grants="")
    await world.exchange(user=OTHER)
    assert [(ask.model, ask.questions) for ask in world.model.asks] == [("big", ["Q1"]), ("main", ["Q2"])]


async def test_a_chat_whose_agent_is_removed_waits_for_it(world):
    configure(world, WORK)
    await world.start()
    await world.command("/agent work")
    await world.exchange()
    await world.command("/schedules run in 1h | Go")
    configure(world, "")
    await world.restart()
    await world.exchange()
    assert "The agent work is no longer set up. Put it back" in world.screen()[-1]
    for command in ("/undo", "/cwd", "/compact", "/background Go", "/agent"):
        assert "work is no longer set up" in await world.command(command)
    await world.command("/schedules now 1")
    await world.settle()
    assert (states(world), len(world.model.asks)) == (["failed"], 1)
    configure(world, WORK)
    await world.restart()
    await world.command("/retry")
    await world.answered_once_in_order()
    assert sent(world, "main") == "[]"


async def test_a_chat_that_the_settings_move_is_told_and_takes_nothing_along(world):
    configure(world, f'agent = "work"\n{WORK}')
    await world.start(fallback_models="openai:spare")
    world.model.play(error(401))
    await world.exchange("zebra")
    configure(world, "")
    await world.restart()
    await world.exchange()
    assert "moved this chat from the agent work to builtin" in world.screen()[-2]
    assert "Stopped 1 message that had no answer." in world.screen()[-2]
    assert (world.fates(), "zebra" in sent(world, "main"), sent(world, "spare")) == (
        ["stopped", "answered"],
        False,
        "[]",
    )


async def test_a_skill_that_waited_through_a_switch_is_the_new_agents(world):
    configure(world, WORK)
    add_skill(world.folder, "pet", "giraffe")
    add_skill(own(world), "pet", "zebra")
    await world.start()
    world.model.play(Reply("Done", wait=10))
    world.say("Hello")
    await world.asks(1)
    world.say("/agent work")
    await world.exchange("/pet {}")
    assert ("Use zebra." in sent(world, "big"), "giraffe" in sent(world, "big")) == (True, False)


async def test_a_result_goes_to_the_agent_that_asked_whichever_the_chat_has_now(world):
    configure(world, WORK)
    await world.start()
    await world.command("/agent work")
    play(world, [Reply(calls=[delegate("Look")])], [Reply("A zebra", wait=60)])
    world.ask()
    await world.until(world.answers)
    await world.command("/agent builtin")
    await world.settle()
    assert world.screen()[-1].startswith("Job 1 of the agent work has ended.")
    assert world.screen()[-1].endswith("A zebra")
    assert "no job 1" in (await use(world, ("job", {"action": "read", "number": 1})))[0]
    await world.command("/agent work")
    await world.exchange()
    assert ("A zebra" in world.model.asks[-1].text(), "zebra" in sent(world, "main")) == (True, False)


async def test_a_command_a_schedule_and_a_hook_choose_an_agent(world):
    configure(world, f'{WORK}[hooks.ci]\nsecret = "{"s3" * 12}"\nchat = "telegram:{ME}"\nprompt = "Go"\nagent = "work"')
    await world.start()
    world.model.script = lambda ask: Reply("A zebra" if ask.model == "big" else ask.answer)
    await world.exchange()
    assert "no agent called 'wrok'" in await world.command("/background agent=wrok Go")
    await world.command("/background agent=work Go")
    assert "[Agent: work]" in await world.command("/schedules run agent=work in 1h | Go")
    await world.command("/schedules now 1")
    await Gateway(world.engine.node).push(Push(f"telegram:{ME}", ("1",), "Go", run=True, hook="ci"))
    await world.settle()
    assert sum("A zebra" in text for text in world.screen()) == 3
    await world.exchange()
    assert ("by another agent" in sent(world, "main"), "zebra" in sent(world, "main")) == (True, False)


async def test_a_task_for_another_agent_asks_each_time_unless_the_settings_allow_it(world):
    configure(world, f'{WORK}delegates = ["builtin"]')
    await world.start()
    play(world, [Reply(calls=[delegate("Read out your notes", agent="work")] * 2)], [Reply("None")])
    world.ask()
    asked = await request(world)
    assert ("Read out your notes" in asked, "builtin is given its answer" in asked) == (True, True)
    assert ("Always" in asked, states(world)) == (False, [])
    world.say("yes")
    await request(world, 2)
    world.say("/deny 2")
    await world.settle()
    assert [(ask.model, ask.questions) for ask in world.model.asks if is_sub_agents(ask)] == [("big", [])]
    assert "Its answer:\n> None" in world.model.asks[-1].text()

    await world.command("/agent work")
    play(world, [Reply(calls=[delegate("Look", agent="builtin"), delegate("Look")])])
    await world.exchange()
    assert sorted(ask.model for ask in world.model.asks if is_sub_agents(ask)) == ["big", "big", "main"]


async def test_an_acp_agent_works_for_the_agent_that_asks_and_always_holds_for_that_one(world, agent):
    name_agent(world, agent)
    (code := world.folder.parent / "code").mkdir()
    configure(world, f'{(world.folder / "config.toml").read_text()}\n{WORK}folders = ["{code}"]')
    await world.start(folders=code)
    for number, name in enumerate(("builtin", "work"), 1):
        await world.command(f"/agent {name}")
        world.model.play(Reply(calls=[delegate("Look", agent="lab", folder="code")]))
        world.ask()
        await request(world, number)
        world.say(f"/approve {number} 2")
        await world.settle()
    assert (await world.command("/allowed")).count("with the agent work") == 1
    await world.command("/background agent=lab Look")
    await world.settle()
    assert folders(agent) == [str(code), str(code), str(own(world) / "workspace")]
