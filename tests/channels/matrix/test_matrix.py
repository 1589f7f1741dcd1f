"""What is Matrix's own, against the stand-in and on virtual time."""

import asyncio
import sys

import pytest
from typer.testing import CliRunner

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP
from tests.engine.runtime.test_nodes import second_node
from tests.support.loop import now
from tests.support.telegram import ME, OTHER
from tests.support.world import PLATFORM_PORT, load_settings
from turnkeeper.app import platforms
from turnkeeper.channels.matrix.declaration import MATRIX
from turnkeeper.cli.main import app
from turnkeeper.config.refusal import Refused
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError


@pytest.fixture
def stage(world):
    return Stage(world, "matrix")


async def test_without_the_extra_the_error_says_how_to_install_it(stage, monkeypatch):
    monkeypatch.setitem(sys.modules, "vodozemac", None)
    with pytest.raises(SetupError, match="with its matrix extra"):
        platforms.channels(load_settings())
    with pytest.raises(Refused, match="with its matrix extra"):
        await MATRIX.guide.check(load_settings())


async def test_nobody_can_edit_anothers_message(stage, world):
    await stage.start(busy_mode="queue")
    world.model.think = 5
    stage.platform.say("Q1", group=GROUP, mention=True)
    waiting = stage.platform.say("Q2", group=GROUP, mention=True)
    await asyncio.sleep(2)
    stage.platform.edit(waiting, "Q9", sender=stage.platform.user_id(OTHER))
    await stage.settle()
    assert stage.screen(group=GROUP) == ["A1", "A2"]


async def test_a_room_that_cannot_be_read_holds_up_no_other_and_loses_nothing(stage, world):
    await stage.start(busy_mode="queue")
    stage.platform.broken_rooms.add(stage.platform.room(ME))
    stage.platform.say("Q1")
    await stage.exchange("Q2", OTHER)
    assert (stage.screen(OTHER), world.rows("SELECT fault LIKE '%cannot be read%' FROM pollers")) == (["A2"], [(1,)])
    await world.restart()
    stage.platform.broken_rooms.clear()
    await stage.exchange("Q3")
    assert (stage.screen(), stage.screen(OTHER)) == (["A1", "A3"], ["A2"])


async def test_a_newcomer_to_a_private_room_gets_nothing_of_the_private_chat(stage, world):
    await stage.start()
    await stage.exchange("Q1 is my secret")
    await stage.exchange("!schedules remind in 1m | Another secret")
    server, other = stage.platform, stage.platform.user_id(OTHER)
    server.add(server.room(ME), other, "m.room.member", {"membership": "join"}, state_key=other)
    await stage.exchange("Q2", mention=True)
    await asyncio.sleep(90)
    assert (stage.screen()[2:], "secret" in world.model.asks[-1].text("user")) == (["A2"], False)


async def test_what_was_said_in_private_during_downtime_stays_private_when_someone_comes(stage, world):
    await stage.start()
    await stage.exchange("Q1")
    await world.end()
    server, other = stage.platform, stage.platform.user_id(OTHER)
    server.say("Q2 is my secret")
    server.members[server.room(ME)].append(OTHER)
    server.add(server.room(ME), other, "m.room.member", {"membership": "join"}, state_key=other)
    await stage.start()
    await stage.exchange("Q3", mention=True)
    in_group = next(ask for ask in world.model.asks if "Q3" in ask.questions)
    assert (stage.screen(), "secret" in in_group.text("user")) == (["A1", "A3"], False)
    assert sorted(world.fates()) == ["answered", "answered", "undeliverable"]


@pytest.mark.parametrize(
    "content",
    [
        {"msgtype": 5, "body": ["Q9"], "m.mentions": 7, "m.relates_to": "x"},
        {"msgtype": "m.text", "body": "\ud800", "m.relates_to": {"rel_type": "m.thread", "event_id": "\0"}},
        {"msgtype": "m.file", "url": "https://example.org/a", "info": {"size": "big"}},
        {"msgtype": "m.text", "body": "a", "m.relates_to": {"m.in_reply_to": {"event_id": "../../sync"}}},
    ],
)
async def test_a_malformed_message_gets_a_reply_and_blocks_nothing(stage, world, content):
    await stage.start(busy_mode="queue")
    stage.platform.add(stage.platform.room(), stage.platform.user_id(ME), "m.room.message", content)
    await stage.exchange("Q1")
    assert (len(stage.screen()) > 1, stage.screen()[-1], world.rows("SELECT * FROM set_aside")) == (True, "A1", [])


async def test_a_reply_outlasts_several_crashes_during_its_send(stage, world):
    await stage.start()
    stage.platform.stalls = True
    stage.platform.say("Q1")
    for _ in range(limits.REPEATS + 2):
        await asyncio.sleep(10)
        assert world.rows("SELECT state FROM deliveries") == [("in_flight",)]
        await world.restart()
    stage.platform.stalls = False
    await world.restart()
    await stage.settle()
    assert stage.screen() == ["A1"]


async def test_a_post_whose_transaction_id_the_server_has_forgotten_is_found(stage, world):
    await stage.start()
    stage.platform.fail_after_posting()
    stage.platform.say("Q1")
    await world.until(stage.screen)
    await world.end()
    assert world.rows("SELECT state FROM deliveries") != [("sent",)]
    stage.platform.transactions.clear()
    await stage.start()
    await stage.settle()
    assert (stage.screen(), world.rows("SELECT state FROM deliveries")) == (["A1"], [("sent",)])


@pytest.mark.parametrize("every_s", [0.5, pytest.param(5, marks=pytest.mark.slow)])
async def test_a_servers_rate_limit_is_learnt_and_spent_on_answers(stage, world, every_s):
    people = list(range(2000, 2030))
    await stage.start(**stage.platform.environment(PLATFORM_PORT, people, people))
    stage.platform.post_every_s, began = every_s, now()
    for user in people:
        stage.platform.say(f"Q{user}", user)
    await world.until(lambda: world.fates() == ["answered"] * 30 and all(map(stage.screen, people)), 600)
    assert now() - began < 2 * stage.platform.least_seconds(len(people))
    assert [stage.screen(user) for user in people] == [[f"A{user}"] for user in people]
    assert stage.platform.limited < 3 * len(people)


async def test_a_refusal_that_names_no_wait_at_all_does_not_slow_the_bot(stage, world):
    await stage.start(busy_mode="queue")
    stage.platform.limit(0.0004)
    await stage.exchange("Q1")
    began = now()
    for number in range(2, 7):
        stage.platform.say(f"Q{number}")
    await world.until(lambda: len(stage.screen()) == 6)
    assert now() - began < 2  # on virtual time


async def test_chats_and_people_are_named_by_ids_that_hold_colons(stage, world):
    await stage.start()
    root = await stage.exchange("Q1", group=GROUP, mention=True)
    await stage.exchange("Q2")
    thread = f"matrix:{stage.platform.chat_id(GROUP)}:{root['id']}"
    for chat in ("me", thread):
        assert (await asyncio.to_thread(CliRunner().invoke, app, ["send", chat, "Hello"])).exit_code == 0
    await stage.settle()
    assert (stage.screen(), stage.screen(group=GROUP, thread=root)) == (["A2", "Hello"], ["Hello"])


@pytest.mark.slow
async def test_only_the_listening_node_has_the_conversations(stage, world, postgres_server, monkeypatch):
    people = list(range(2000, 2012))
    await stage.start(
        database_url=postgres_server.emptied(), **stage.platform.environment(PLATFORM_PORT, people, people)
    )
    other = await second_node(world, monkeypatch)
    try:
        world.model.think = 3
        for user in people:
            stage.platform.say("Q1", user)
        await asyncio.sleep(8)
        for user in people:
            push = {"chat": f"matrix:{stage.platform.user_id(user)}", "text": "Pushed"}
            await other.http.call("POST", "/v1/send", 202, json=push)
        await asyncio.sleep(2)
        for user in people:
            stage.platform.say("Q2", user)
        await asyncio.sleep(2)
        owners = "SELECT DISTINCT owner FROM conversations WHERE channel = 'matrix'"
        assert world.rows(owners) == [(world.engine.node.name,)]
        await world.end()  # in the middle of the turns
        await asyncio.sleep(15)
        assert [stage.screen(user) for user in people] == [["A1", "Pushed", "A2"]] * len(people)
        assert world.rows(owners) == [(other.engine.node.name,)]
    finally:
        await other.close()
