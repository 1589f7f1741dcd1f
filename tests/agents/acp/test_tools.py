"""The gateway's tools, as an ACP agent has them, and what that agent is told."""

import asyncio
import json
from subprocess import PIPE

import pytest
from PIL import Image

from tests.agents.acp.test_approvals import asked
from tests.support.telegram import ME, OTHER
from tests.support.world import KEY

GROUP = -100


def use(tool, **arguments):
    return f"\nuse {tool} {json.dumps(arguments)}\n"


def sent(world):
    return [bytes(data) for (data,) in world.rows("SELECT data FROM attachments ORDER BY id")]


@pytest.fixture
def shop(world, tmp_path):
    """The agent's own folder, which is not an allowed one."""
    (folder := tmp_path / "shop").mkdir()
    world.folder.mkdir(exist_ok=True)
    (world.folder / "config.toml").write_text(f'[agents.acp]\nfolder = "{folder}"')
    return folder


async def test_it_sends_files_from_its_folder_and_the_workspace_and_no_others(world, agent, shop):
    await world.start(agent=agent.setting())
    (shop / "one.txt").write_text("one")
    (world.workspace / "two.txt").write_text("two")
    (shop / "keys.txt").write_text(KEY)
    (shop.parent / "beside.txt").write_text("private")
    (shop / "link.txt").symlink_to(world.folder / "config.toml")
    paths = ["one.txt", f"{world.workspace}/two.txt", "../beside.txt", "link.txt", "keys.txt"]
    await world.exchange("{}" + "".join(use("send_file", path=path) for path in paths) + use("shell", command="ls"))
    assert (sent(world), len(world.telegram.called("sendDocument"))) == ([b"one", b"two"], 2)
    assert [result.startswith("Error") for result in agent.got("result")] == [False] * 2 + [True] * 4
    assert agent.got("listed")[0] == ["send_file", "remember", "search_history", "schedule"]


async def test_the_gateways_files_stay_hidden_within_its_folder(world, agent):
    world.folder.mkdir(exist_ok=True)
    (world.folder / "config.toml").write_text(f'[agents.acp]\nfolder = "{world.folder.parent}"')
    await world.start(agent=agent.setting())
    await world.exchange(use("send_file", path=f"{world.folder}/config.toml"))
    assert (sent(world), "is the gateway's own" in agent.got("result")[0]) == ([], True)


async def test_a_guests_agent_has_only_the_guests_files_notes_and_history(world, agent):
    await world.start(agent=agent.setting(), guest_grants="agent", TELEGRAM_ADMINS=ME)
    (world.workspace / "own.txt").write_text("the admin's")
    await world.exchange("About walruses" + use("remember", text="Keeps bees"))
    script = use("send_file", path=f"{world.workspace}/own.txt") + use("search_history", query="About walruses")
    await world.exchange(script, user=OTHER)
    await world.exchange(use("search_history", query="About walruses"))
    _, file, guests, admins = agent.got("result")
    assert ("outside the workspace" in file, guests.startswith("Nothing"), "walruses" in admins) == (True, True, True)
    assert "bees" not in agent.briefings[1]


async def test_it_is_told_of_the_chat_the_persona_and_the_notes_once_and_then_of_changes(world, agent):
    await world.start(agent=agent.setting())
    (world.folder / "SOUL.md").write_text("Be cheerful.")
    await world.exchange(use("remember", text="Keeps bees"))
    await world.exchange(), await world.exchange()
    await world.restart()
    await world.exchange(use("remember", forget=[1]))
    await world.exchange()
    topics = ("private chat on Telegram", "Be cheerful.", "1. Keeps bees", "disregard the notes")
    told = [[at for at, words in enumerate(topics) if words in briefing] for briefing in agent.briefings]
    assert told == [[0, 1], [2], [], [0, 1, 2], [3]]


@pytest.mark.parametrize("grants", ["", "agent"])
async def test_a_personal_groups_agent_has_its_admins_notes_unless_guests_share_it(world, agent, grants):
    await world.start(agent=agent.setting(), guest_grants=grants)
    await world.exchange(use("remember", text="Keeps bees"))
    await world.command("/memory personal", chat=GROUP)
    await world.exchange("@test_bot {}", chat=GROUP)
    assert ("group chat" in agent.briefings[1], "bees" in agent.briefings[1]) == (True, not grants)


async def test_its_reminder_is_sent_and_its_run_is_its_own(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange(
        use("schedule", action="remind", when="in 1m", text="Water the ferns")
        + use("schedule", action="run", when="in 1m", text="Sweep")
        + use("schedule", action="edit", number=2, text="Dust")
    )
    await world.until(lambda: agent.prompts[-1].endswith("Dust"))
    await world.settle()
    assert sum("Water the ferns" in text for text in world.screen()) == 2
    assert not world.model.asks


async def test_it_cannot_reword_a_run_that_has_another_mode(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange(use("schedule", action="run", when="in 9h", text="Sweep"))
    await world.command("/mode plan")
    await world.exchange(use("schedule", action="edit", number=1, text="Dust"))
    assert "/schedules edit" in agent.got("result")[-1]


@pytest.mark.parametrize(("words", "schedules"), [("yes", 1), ("no", 0), ("/stop", 0)])
async def test_a_check_needs_a_tap(world, agent, words, schedules):
    await world.start(agent=agent.setting(), sandbox="off")
    world.ask(use("schedule", action="run", when="in 9h", text="Look", check="ls", unconfined=True))
    (request,) = await asked(world)
    assert "an unconfined command as its check" in request["text"]
    assert not world.rows("SELECT id FROM schedules")
    world.say(words)
    await world.until(lambda: agent.got("result"))
    assert len(world.rows("SELECT id FROM schedules")) == schedules


async def test_between_turns_it_can_send_a_file_and_nothing_after_a_new_session(world, agent):
    await world.start(agent=agent.setting())
    (world.workspace / "log.txt").write_text("built")
    later = '\nthen use send_file {"path": "log.txt"}'
    await world.exchange(later + '\nthen use remember {"text": "Keeps bees"}')
    await world.until(lambda: len(agent.got("result")) == 2)
    assert sum("call again when the person has written" in result for result in agent.got("result")) == 1
    await world.exchange(later)
    await world.command("/new")
    await world.until(lambda: len(agent.got("result")) == 3)
    assert (sent(world), agent.got("result")[-1]) == ([b"built"], "Error: the chat has left your session")


async def test_a_job_sends_files_to_its_chat_and_makes_no_schedules(world, agent):
    await world.start(agent=agent.setting())
    (world.workspace / "log.txt").write_text("built")
    world.say("/background Build" + use("send_file", path="log.txt") + use("schedule", action="remind", when="in 1m"))
    await world.until(lambda: len(agent.got("result")) == 2 and world.telegram.called("sendDocument"))
    assert "background cannot make or change schedules" in agent.got("result")[1]


async def test_a_picture_that_it_links_in_its_folder_is_sent_once(world, agent, shop):
    await world.start(agent=agent.setting())
    for at, file in enumerate(
        [shop / "a b.png", shop / "c.png", shop / "d.png", shop / "e.png", shop.parent / "f.png"]
    ):
        Image.new("RGB", (10 + at, 10)).save(file)
    links = f"![a](a%20b.png) [c](file://{shop}/c.png) ![c](c.png) ![d](d.png) `![e](e.png)` ![f](../f.png) ![g](g.png)"
    await world.exchange("{}" + use("send_file", path="d.png") + f"say {links}")
    assert sent(world) == [(shop / name).read_bytes() for name in ("d.png", "a b.png", "c.png")]
    assert world.screen()[-1].startswith("a c c d ![e](e.png) ![f](../f.png)")


async def test_a_disabled_tool_is_not_served(world, agent):
    await world.start(agent=agent.setting(), disabled_tools="remember")
    await world.exchange(use("remember", text="Keeps bees"))
    assert ("remember" in agent.got("listed")[0], "there is no tool" in agent.got("result")[0]) == (False, True)


async def test_an_agent_that_refuses_mcp_servers_starts_without_them(world, agent):
    await world.start(agent=agent.setting(takes_mcp=False))
    await world.exchange()
    assert (world.screen(), "send_file" in agent.briefings[0]) == (["A1"], False)


async def test_its_own_request_about_our_tool_is_allowed_and_a_look_alike_is_asked(world, agent):
    def request(call, **more):
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once")]
        params = {"toolCall": {"toolCallId": "x", **call}, "options": options, **more}
        return f"\nrequest session/request_permission {json.dumps(params)}"

    name, codex = "mcp__turnkeeper__remember", {"rawInput": {"server": "turnkeeper", "tool": "remember"}}
    ours = request({"_meta": {"claudeCode": {"toolName": name}}}) + request(codex, _meta={"is_mcp_tool_approval": True})
    others = request({"title": name, "_meta": {"claudeCode": {"toolName": "Bash"}}}) + request(codex)
    await world.start(agent=agent.setting())
    world.ask(ours + others)
    await asked(world)
    assert [reply["outcome"]["optionId"] for reply in agent.got("reply")] == ["allow_once"] * 2
    world.say("no")
    await asked(world, 2)


@pytest.mark.real_time
async def test_the_relay_serves_the_agent_and_no_other_process(world, agent):
    await world.start(agent=agent.setting())
    world.ask(use("remember", text="Keeps bees"))
    assert await world.until(lambda: agent.got("result")) == ["Saved as note 1."]
    (server,) = agent.got("session/new")[0]["mcpServers"]
    other = await asyncio.create_subprocess_exec(server["command"], *server["args"], stdin=PIPE, stdout=PIPE)
    output, _ = await other.communicate(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
    assert output == b""


async def test_status_shows_its_mode_and_model_before_any_is_chosen(world, agent):
    await world.start(agent=agent.setting())
    await world.exchange()
    assert "Agent: acp, mode default, model big, effort low," in await world.command("/status")
    assert "not counted" in await world.command("/usage")
    await world.exchange("SWITCH {}")
    assert "mode plan, model big" in await world.command("/status")


@pytest.mark.parametrize(
    ("name", "shown"), [("any", "60 read, 140 cached, 10 written"), ("hermes-agent", "30 read, 70 cached, 5 written")]
)
async def test_usage_shows_what_it_reports(world, agent, name, shown):
    usage = {"totalTokens": 105, "inputTokens": 30, "cachedReadTokens": 70, "outputTokens": 5}
    await world.start(agent=agent.setting(name=name, usage=usage, cost=0.25))
    await world.exchange(), await world.exchange()
    assert f"Session 1: {shown}; $0.50" in await world.command("/usage")


async def test_the_chat_is_told_once_that_gemini_has_not_taken_the_tools(world, agent):
    await world.start(agent=agent.setting(name="gemini-cli"))
    await world.exchange()
    await world.exchange()
    assert sum("trust that folder" in text for text in world.screen()) == 1
    assert "If you do not, say so" in agent.briefings[0]
