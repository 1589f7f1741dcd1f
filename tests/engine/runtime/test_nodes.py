"""Several nodes on PostgreSQL."""

import asyncio
import signal
from contextlib import closing

import pytest

from tests.channels.contract.conftest import Stage
from tests.support import postgres
from tests.support.model import Reply, write
from tests.support.nodes import TIMEOUT_S, Nodes
from tests.support.telegram import ME
from tests.support.world import World
from turnkeeper.core.errors import Lost

CUT_OFF = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()
"""
OVERLAPS = """
SELECT count(*) FROM events a JOIN events b ON a.conversation_id = b.conversation_id AND a.number < b.number
WHERE b.kind = 'ended' AND a.turn_id > b.turn_id
"""


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.xdist_group("postgres")  # whose worker needs a fork server anyway
@pytest.mark.parametrize("count", [2, pytest.param(3, marks=pytest.mark.live)])
async def test_a_kill_a_freeze_a_rolling_restart_and_a_database_restart_under_load(process, count):
    process.model.think = 0.7
    with closing(postgres.Server()) as server:
        nodes = Nodes(process, server.new(), TURNKEEPER_NODE_TIMEOUT=str(TIMEOUT_S))
        await nodes.add(count)
        traffic = asyncio.create_task(nodes.traffic(0.3))

        async def mid_turn():
            await asyncio.sleep(1)
            await nodes.caught_up()
            await process.until(lambda: process.model.at_once >= 2)

        await mid_turn()
        nodes.running.remove(killed := nodes.poller())
        killed.kill()
        await mid_turn()
        await nodes.add()

        await mid_turn()
        (frozen := nodes.poller()).send_signal(signal.SIGSTOP)
        await mid_turn()
        frozen.send_signal(signal.SIGCONT)
        await process.until(lambda: "Nothing is acknowledged" in frozen.log.read_text())
        await nodes.joined()

        for old in list(nodes.running):
            await mid_turn()
            nodes.running.remove(old)
            old.terminate()
            assert await old.wait() == 0
            await nodes.add()

        await mid_turn()
        await asyncio.to_thread(server.stop)
        await asyncio.sleep(1)
        waiting = len(process.telegram.unconfirmed)
        await process.until(lambda: len(process.telegram.unconfirmed) > waiting + 3)
        await asyncio.to_thread(server.start)
        await mid_turn()
        traffic.cancel()
        await nodes.caught_up()
        await process.until(lambda: not nodes.rows("SELECT 1 FROM deliveries WHERE done_at IS NULL"))

        for user in nodes.people:
            assert list(dict.fromkeys(nodes.answers(user, repeats=True))) == nodes.expected(user)
            assert len(set(nodes.answers(user))) == len(nodes.answers(user))
        assert nodes.rows("SELECT DISTINCT state FROM messages") == [("answered",)]
        assert nodes.rows(OVERLAPS) == [(0,)]
        assert nodes.rows("SELECT count(*) FROM events WHERE kind = 'resumed'") != [(0,)]
        assert "Traceback" not in nodes.logs(), nodes.logs()
        repeats = sum("may be a repeat" in text for user in nodes.people for text in process.screen(user))
        print(f"\n{count} nodes: {len(process.asked)} messages answered once and in order; {repeats} labelled repeats")


async def second_node(world, monkeypatch):
    """In this process too, with the same stand-ins."""
    await asyncio.sleep(1)
    other = World(world.folder, monkeypatch)
    other.configure(**world.configured)
    other._servers = world._servers
    await other.start(http=True)
    await asyncio.sleep(2)
    return other


@pytest.mark.slow
async def test_a_node_makes_room_in_the_rates_for_a_new_one_before_its_next_sweep(world, postgres_server, monkeypatch):
    await world.start(database_url=postgres_server.emptied(), sweep_s=100_000)
    other = await second_node(world, monkeypatch)
    try:
        node = world.engine.node
        [telegram] = node.channels.values()
        await world.until(lambda: node.rate_limiter._account(telegram).rate().count == 15)
    finally:
        await other.close()


@pytest.mark.slow
async def test_follow_ups_stops_and_approvals_reach_a_turn_on_any_node(world, postgres_server, monkeypatch):
    people = list(range(2000, 2016))
    await world.start(database_url=postgres_server.emptied(), TELEGRAM_ALLOWED_USERS=",".join(map(str, people)))
    other = await second_node(world, monkeypatch)
    try:
        world.model.think = 3
        for text in ("Q1", "Q2"):
            for user in people:
                world.say(text, user)
            await asyncio.sleep(1.5)
        assert min(len(node.engine.node.workers) for node in (world, other)) > 0
        await asyncio.sleep(6)
        world.model.script = lambda ask: Reply(ask.answer, [] if ask.results else [write("AGENTS.md", "")])
        for user in people:
            world.say("Q3", user)
        await asyncio.sleep(6)
        for user in people:
            world.say("/stop" if user % 2 else "yes", user)
        await asyncio.sleep(8)
        for user in people:
            assert (world.screen(user)[0], world.screen(user)[-1]) == (
                "A1 A2",
                "Stopped 1 message." if user % 2 else "Nothing new.",
            )
        sends = [call.at for call in world.telegram.called("sendMessage", "editMessageText")]
        assert all(later - earlier >= 1 for earlier, later in zip(sends, sends[30:], strict=False))
    finally:
        await other.close()


@pytest.mark.slow
async def test_any_node_streams_a_web_chat_and_a_dead_one_is_replaced(world, postgres_server, monkeypatch):
    await world.start(database_url=postgres_server.emptied(), http=True)
    other = await second_node(world, monkeypatch)  # from here on it gets the requests
    try:
        world.model.script = lambda ask: Reply([f"{number} " for number in range(60)], seconds=6)
        for name in "abcdefgh":
            await world.http.post("Q1", name, id="1")
        ((name, *_), *_) = world.rows(f"SELECT chat FROM conversations WHERE owner = '{world.engine.node.name}'")
        await world.http.frames(f"/ui/chats/{name}/events", lambda kind, data: kind == "live" and " 30" in data["text"])
        await world.restart()
        await asyncio.sleep(15)
        assert world.fates() == ["answered"] * 8
        await world.exchange(user=ME)
        await world.until(world.screen)
    finally:
        await other.close()


async def test_sigterm_ends_a_node_that_loses_the_database_meanwhile(process, postgres_url):
    process.model.think = 30
    nodes = Nodes(process, postgres_url)
    await nodes.add()
    (node,) = nodes.running
    process.say("Q1", nodes.people[0])
    await process.asks(1)
    node.send_signal(signal.SIGSTOP)
    nodes.rows(CUT_OFF)
    node.terminate()
    node.send_signal(signal.SIGCONT)
    await process.until(lambda: node.returncode is not None)


async def test_a_node_whose_channel_has_stopped_leaves_it_to_one_with_a_good_token(world, postgres_server, monkeypatch):
    stage = Stage(world, "slack")
    good = world.configured["SLACK_APP_TOKEN"]
    await world.start(database_url=postgres_server.emptied(), http=True, SLACK_APP_TOKEN="xapp-revoked")
    await world.until(lambda: world.engine.node.stopped)
    world.configure(SLACK_APP_TOKEN=good)
    other = await second_node(world, monkeypatch)
    try:
        await asyncio.sleep(10)
        assert stage.platform.listening
    finally:
        await other.close()


async def test_a_message_that_meets_a_lost_store_is_answered_once(world, postgres_server):
    stage = Stage(world, "discord")
    await stage.start(database_url=postgres_server.emptied(), http=True)
    await stage.exchange("Q1")
    world.rows(CUT_OFF)
    stage.platform.say("Q2")
    await world.until(world.running.done, 20)
    assert isinstance(world.running.exception(), Lost)
    await world.restart()
    await asyncio.sleep(10)
    await stage.settle()
    assert stage.answers() == ["A1", "A2"]
