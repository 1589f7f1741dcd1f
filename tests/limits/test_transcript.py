"""The bounds of a branch, and of a tool call that is unfolded on the page."""

from tests.limits.table import bound
from tests.server.test_branches import branch, events, say
from tests.support.model import Reply, write
from turnkeeper.engine.features import branching


@bound("An argument or a result of a tool call on the page")
async def test_a_long_argument(world, trial):
    await world.start(http=True, context_tokens=1_000_000)
    world.model.play(Reply(calls=[write("a.md", "x" * trial.n)]))
    await say(world, "Q1")
    (call,) = (await world.http.get("/ui/chats/main/turns/1/calls"))["calls"]
    value = call["arguments"][1]["value"]
    assert len(value.partition("\n")[0]) == trial.kept
    trial.saw(value)


@bound("Messages that a branch copies")
async def test_a_branch_of_a_long_chat(world, trial, monkeypatch):
    """At a fortieth of the size, since each message takes a turn."""
    assert trial.limit == branching.MESSAGES
    monkeypatch.setattr(branching, "MESSAGES", trial.limit // 40)
    await world.start(http=True)
    tags = [f"Q{number}" for number in range(1, trial.n // 40 + 2)]
    for tag in tags:
        await say(world, tag)
    await branch(world, tags[-1])
    assert world.rows("SELECT count(*) FROM messages WHERE conversation_id = 2") == [(trial.kept // 40 + 1,)]
    assert world.model.asks[-1].questions == tags
    trial.saw(*(event["post"]["text"] for event in await events(world, "other") if event["post"]))
