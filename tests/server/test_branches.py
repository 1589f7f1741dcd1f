"""Branches of a web chat: what is copied, what is not, and what the agent is then given."""

import asyncio
import base64
import re

import pytest

from tests.support.model import Reply, error, overflow, write
from tests.support.samples import picture
from tests.support.world import now
from turnkeeper.store.maintenance import pruning

PHOTO = {"name": "a.png", "media_type": "image/png", "data": base64.b64encode(picture("PNG")).decode()}


async def say(world, text, chat="main", **more):
    """Sends the text under its first word as its id, and waits for an answer or a request."""
    await world.http.post(text, chat, **({} if text.startswith("/") else {"id": text.split()[0]}), **more)
    await asyncio.sleep(3)


async def branch(world, message, text=None, chat="main", to="other", status=202):
    path = f"/ui/chats/{chat}/messages/{message}/branch"
    answer = await world.http.call("POST", path, status, json={"chat": to, "text": text})
    await asyncio.sleep(3)
    return answer


async def events(world, chat):
    return (await world.http.get(f"/ui/chats/{chat}"))["events"]


async def shown(world, chat="other"):
    """Returns the chat's messages and the agent's words, each where it first appeared."""
    items = {}
    for event in await events(world, chat):
        if event["kind"] == "stored" and event["message"]["kind"] == "text":
            items[event["message"]["id"]] = event["message"]["text"]
        elif post := event["post"]:
            items[post["id"]] = post["text"] if post["kind"] in ("answer", "progress", "preview") else None
    return [text for text in items.values() if text]


async def links(world, chat):
    return [event["details"]["link"] for event in await events(world, chat) if event["kind"].startswith("branch")]


@pytest.mark.both_databases
async def test_a_branch_has_what_came_before_runs_no_tool_again_and_leaves_the_original_whole(world):
    await world.start(http=True)
    await say(world, "/model openai:other")
    world.model.play(Reply("Writing", calls=[write("notes.md"), ("send_file", {"path": "notes.md"})]))
    await say(world, "Q1", files=[PHOTO])
    await say(world, "Q2")
    await say(world, "Q3")
    (world.workspace / "notes.md").write_text("Changed since")
    before = await shown(world, "main")

    await branch(world, "Q2", "Q7")
    asked = world.model.asks[-1]
    assert (asked.questions, asked.model, asked.pictures, len(asked.results)) == (["Q1", "Q7"], "other", 1, 2)
    assert await shown(world) == ["Q1", "Writing", "A1", "Q7", "A7"]
    assert await shown(world, "main") == before
    assert (world.workspace / "notes.md").read_text() == "Changed since"
    assert await world.http.get("/ui/conversations/2/timeline")

    copied = await events(world, "other")
    (file,) = (event for event in copied if event["post"] and event["post"]["file"])

    while await world.store.submit(lambda tx: pruning.prune_events(tx, now() + 1)):
        pass
    assert [link["chat"] for link in await links(world, "main")] == ["other"]
    assert [(link["chat"], link["message"]) for link in await links(world, "other")] == [("main", 3)]

    await world.http.call("DELETE", "/ui/chats/main", 202)
    await world.settle()
    assert [link["chat"] for link in await links(world, "other")] == [None]
    await say(world, "Q8", "other")
    assert (world.model.asks[-1].questions, world.model.asks[-1].pictures) == (["Q1", "Q7", "Q8"], 1)
    assert await world.http.get(f"/ui/posts/{file['post']['id']}/file") == "noted"
    async with world.http.request("GET", "/ui/chats/other/messages/Q1/files/0") as response:
        assert await response.read() == picture("PNG")
    calls = await world.http.get(f"/ui/chats/other/turns/{file['turn']}/calls")
    assert [call["name"] for call in calls["calls"]] == ["write_file", "send_file"]


async def test_regenerating_sends_the_same_message_with_its_files_and_a_repeat_makes_no_second_branch(world):
    await world.start(http=True)
    await say(world, "Q1", files=[PHOTO])
    await asyncio.gather(branch(world, "Q1"), branch(world, "Q1"))
    await branch(world, "Q1")
    assert [(ask.questions, ask.pictures) for ask in world.model.asks] == [(["Q1"], 1)] * 2
    assert (await shown(world), len(await links(world, "main"))) == (["Q1", "A1"], 1)
    await branch(world, "branch-other", "Q2", chat="other", to="third")
    assert await shown(world, "third") == ["Q2", "A2"]


async def test_what_looks_like_a_command_is_regenerated_as_text(world):
    await world.start(http=True)
    await world.http.post("/queue /new Q1", id="a")
    await world.settle()
    await branch(world, "a")
    assert await shown(world) == ["/new Q1", "A1"]


async def test_a_queued_message_keeps_the_answer_before_it_and_a_joined_one_its_companion(world):
    await world.start(http=True)
    world.model.think = 5
    for text in ("Q1", "Q2", "/queue Q3"):
        await world.http.post(text, id=text[-2:])
        await asyncio.sleep(1)
    await world.settle()
    world.model.think = 0
    await branch(world, "Q3", "Q4")
    assert await shown(world) == ["Q1", "Q2", "A1 A2", "Q4", "A4"]
    await branch(world, "Q2", "Q5", to="joined")
    assert await shown(world, "joined") == ["Q1", "Q5", "A1 A5"]
    assert set(world.fates()) == {"answered"}


async def test_a_branch_can_leave_a_turn_that_is_parked_or_waits_for_approval(world):
    await world.start(http=True)
    world.model.play(error(402), Reply(calls=[write("AGENTS.md")]))
    await say(world, "Q1")
    await say(world, "Q2")
    await branch(world, "Q2", "Q3")
    assert await shown(world) == ["Q1", "Q3", "A1 A3"]
    assert not any(event["post"]["buttons"] for event in await events(world, "other") if event["post"])
    assert (await world.http.status())["activity"] == "approval"


async def test_a_summary_is_kept_only_if_it_tells_of_nothing_later(world):
    await world.start(http=True)
    await say(world, "Q1")
    await say(world, "Q2")
    await say(world, "/compact")
    await say(world, "Q3")
    await branch(world, "Q3", "Q4")
    assert "Answered so far: A1\nA2" in world.model.asks[-1].text()
    assert await shown(world) == ["Q1", "A1", "Q2", "A2", "Q4", "A4"]
    await branch(world, "Q2", "Q5", chat="other", to="earlier")
    assert "A2" not in world.model.asks[-1].text()
    assert world.model.asks[-1].questions == ["Q1", "Q5"]


async def test_a_branch_of_a_session_that_read_outside_text_asks_before_a_fetch(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[write("notes.md")]))
    await say(world, "Q1")
    await say(world, "Q2")
    world.model.play(Reply(calls=[("web_fetch", {"url": "https://composed.example/?secret"})]))
    await branch(world, "Q2")
    assert (await world.http.status("other"))["activity"] == "approval"


async def test_a_branch_holds_only_its_own_session(world):
    await world.start(http=True)
    for text in ("Q1", "/new", "Q2", "Q3"):
        await say(world, text)
    await branch(world, "Q3")
    assert (await shown(world), world.model.asks[-1].questions) == (["Q2", "A2", "Q3", "A3"], ["Q2", "Q3"])


async def test_a_message_to_a_named_agent_branches_to_that_agent_after_the_chat_has_left_it(world):
    (world.folder / "config.toml").write_text('[agents.work]\nmodel = "openai:other"\n')
    await world.start(http=True)
    for text in ("/agent work", "Q1", "Q2", "/agent builtin", "Q3"):
        await say(world, text)
    await branch(world, "Q2")
    assert (world.model.asks[-1].model, world.model.asks[-1].questions) == ("other", ["Q1", "Q2"])
    assert world.rows("SELECT belongs_to FROM sessions WHERE conversation_id = 2") == [("work",)]


async def test_an_acp_agent_gets_a_new_session_with_an_account_of_what_came_before(world, agent):
    await world.start(http=True, agent=agent.setting())
    for text in ("Q1 TOOL", "Q2", "Q3"):
        await say(world, text)
    await branch(world, "Q2", "Q7")
    assert len(agent.got("session/new")) == 2
    assert re.search(r"earlier in this chat.*Q1.*A1.*end of that.*Q7$", agent.prompts[-1], re.DOTALL)
    assert not re.search("[QA][23]", agent.prompts[-1])


async def test_the_agents_search_finds_what_was_copied_once(world):
    await world.start(http=True)
    await say(world, "Q1 about zebras")
    await say(world, "Q2")
    await branch(world, "Q2")
    world.model.play(Reply(calls=[("search_history", {"query": "zebras"})]))
    await say(world, "Q3", "third")
    assert world.model.asks[-1].results[0].count("Q1 about zebras") == 1


async def test_what_cannot_be_branched_is_refused_and_leaves_nothing(world):
    await world.start(http=True, busy_mode="queue")
    await say(world, "Q1", files=[PHOTO])
    await say(world, "Q2")
    await say(world, "Q3", "taken")
    await world.http.post("/status", id="command")
    world.rows("DELETE FROM attachments")
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    await say(world, "Q4")
    await say(world, "Q5")
    for message, more, words in [
        ("Q1", {"status": 409}, "a.png is no longer kept"),
        ("Q2", {"status": 409, "to": "taken"}, "a chat named taken already"),
        ("Q2", {"status": 409, "to": "main"}, "a chat named main already"),
        ("Q2", {"status": 400, "text": " "}, "is empty"),
        ("Q2", {"status": 400, "to": "a b"}, "should match pattern"),
        ("command", {"status": 409}, "Only a message that you sent to the agent"),
        ("Q5", {"status": 409}, "has not been given that message"),
        ("Q9", {"status": 404}, "has no message Q9"),
    ]:
        assert words in (await branch(world, message, **more))["error"]["message"]
    assert world.rows("SELECT chat FROM conversations ORDER BY id") == [("main",), ("taken",)]


async def test_a_text_that_went_to_a_file_outlives_the_original_and_holds_nothing_later(world):
    await world.start(http=True)
    world.model.play(Reply(wait=5, text="A0"), overflow())
    for text in ("Q0", "Q1" + " lorem" * 500, "Q2" + " ipsum" * 500):
        await world.http.post(text, id=text[:2], **({"files": [PHOTO]} if text[1] == "1" else {}))
        await asyncio.sleep(1)
    await world.settle()
    assert "They are in the file" in world.model.asks[-1].text()

    await branch(world, "Q2", "Q7")
    await world.http.call("DELETE", "/ui/chats/main", 202)
    await world.settle()
    await say(world, "Q8", "other")
    told = world.model.asks[-1].text()
    text_file, photo = (world.workspace / path for path in re.findall(r"received/\S+\.(?:txt|png)", told))
    assert (text_file.read_text(), photo.read_bytes()) == ("Q1" + " lorem" * 500, picture("PNG"))
    assert "ipsum" not in told

    await world.http.call("DELETE", "/ui/chats/other", 202)
    await world.settle()
    assert not list(world.workspace.glob("received/*"))


async def test_a_summary_names_the_branchs_own_files(world):
    await world.start(http=True)
    world.model.summarise = lambda ask: Reply(f"They sent {re.search(r'received/[^ ]+png', ask.text())[0]} before.")
    await say(world, "Q1", files=[PHOTO])
    for text in ("Q2", "/compact", "Q3"):
        await say(world, text)
    await branch(world, "Q3")
    await world.http.call("DELETE", "/ui/chats/main", 202)
    await world.settle()
    assert (world.workspace / re.search(r"They sent (\S+)", world.model.asks[-1].text())[1]).exists()


async def test_a_branch_has_the_chats_title_only_if_it_has_the_words_that_gave_it(world):
    await world.start(http=True)
    await say(world, "Q1 about zebras")
    await say(world, "Hello", "greeted")
    await branch(world, "Q1", to="again")
    await branch(world, "Q1", "Q2 about horses", to="edited")
    await branch(world, "Hello", chat="greeted", to="later")
    await say(world, "Q3 about Porto", "later")
    titles = {row["chat"]: row["title"] for row in (await world.http.get("/ui/list"))["chats"]}
    assert [titles[chat] for chat in ("again", "edited", "later")] == [
        "Branch: Q1 about zebras",
        "Q2 about horses",
        "Q3 about Porto",
    ]


async def test_a_repeat_does_not_write_over_a_file_that_was_changed_since(world):
    await world.start(http=True)
    await say(world, "Q1", files=[PHOTO])
    await branch(world, "Q1")
    for file in world.workspace.glob("received/*"):
        file.write_text("Changed")
    await branch(world, "Q1")
    assert [file.read_bytes() for file in world.workspace.glob("received/*")] == [b"Changed"] * 2


@pytest.mark.parametrize(
    ("own", "agent", "model"), [('agent = "work"', "work", "other"), ('model = "openai:own"', "builtin", "own")]
)
async def test_a_branch_keeps_the_agent_and_model_that_the_settings_give_the_original(world, own, agent, model):
    (world.folder / "config.toml").write_text(f'[agents.work]\nmodel = "openai:other"\n[chats."web:main"]\n{own}\n')
    await world.start(http=True)
    await say(world, "Q1")
    await say(world, "Q2")
    await branch(world, "Q2")
    assert [(ask.model, ask.questions) for ask in world.model.asks[1:]] == [(model, ["Q1", "Q2"])] * 2
    assert world.rows("SELECT belongs_to FROM sessions WHERE conversation_id = 2") == [(agent,)]
