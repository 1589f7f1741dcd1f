"""The outbox: order, previews, flood limits, and the one exception to "once"."""

import asyncio
import re

import pytest

from tests.support.model import Reply, error, write
from tests.support.telegram import LOST, ME, POSTS
from tests.support.telegram import error as telegram_error
from tests.support.world import KEY, TELEGRAM_PORT
from turnkeeper.channels.telegram.channel import REPEAT_LABEL
from turnkeeper.engine.outbound import sender
from turnkeeper.engine.runtime.node import Lease

LONG = "word " * 60 + "A1"


def flood(seconds):
    return lambda: telegram_error(429, "Too Many Requests", retry_after=seconds)


async def test_a_quick_answer_has_no_preview_and_no_typing(world):
    await world.warm_up()
    world.telegram.calls.clear()
    await world.exchange()
    assert [call.method for call in world.telegram.calls if call.method != "getUpdates"] == ["sendMessage"]


async def test_typing_shows_for_as_long_as_the_model_thinks(world):
    await world.start()
    world.model.think = 12
    await world.exchange()
    assert len(world.telegram.called("sendChatAction")) == 3


async def test_a_preview_starts_after_a_second_and_is_finalised_in_place(world, model):
    await world.start(model=model)
    world.model.play(Reply(LONG, wait=3, seconds=10))
    await world.exchange()
    (first,) = world.telegram.called("sendMessage")
    assert first.at - world.model.asks[0].at == pytest.approx(4, abs=0.1)
    texts = [call.params["text"] for call in world.telegram.called(*POSTS)]
    assert len(set(texts)) == len(texts) > 4
    assert world.screen() == [LONG]


async def test_a_preview_that_has_stood_for_minutes_is_replaced_by_a_new_message(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=130))
    await world.exchange()
    assert world.screen() == [LONG]
    assert [call.method for call in world.telegram.called("sendMessage", "deleteMessage")][1:] == [
        "sendMessage",
        "deleteMessage",
    ]


async def test_an_answer_comes_after_what_was_said_under_its_preview(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=10))
    world.ask()
    await world.until(world.screen)
    status = await world.command("/status")
    await world.settle()
    assert world.screen() == [status, LONG]


async def test_a_retry_overwrites_the_preview(world):
    await world.start()
    world.model.play(Reply("first try " * 20, seconds=4, end="reset"), Reply(LONG, seconds=3))
    await world.exchange()
    assert world.screen() == [LONG]
    assert len(world.telegram.called("sendMessage")) == 1


@pytest.mark.parametrize("cause", ["retry", "interrupt", "crash"])
async def test_an_answer_is_not_edited_in_above_a_follow_up_that_it_took_in(world, cause):
    await world.start(busy_mode="interrupt" if cause == "interrupt" else "steer")
    world.model.play(Reply("word " * 100, seconds=5, end="cut"))
    world.ask()
    await asyncio.sleep(3)
    assert world.screen()[0].startswith("word")
    world.ask()
    if cause == "crash":
        await asyncio.sleep(1)
        await world.restart()
    await world.settle()
    assert world.screen() == ["A1 A2"]
    assert world.telegram.called("sendMessage")[-1].params["text"] == "A1 A2"


async def test_a_park_keeps_the_partial_text(world):
    await world.start()
    world.model.play(Reply("first try " * 20, seconds=4, end="reset"), error(401))
    await world.exchange()
    await world.exchange()
    assert [text.split()[0] for text in world.screen()] == ["first", "I", "A1"]


async def test_a_429_on_the_last_edit_is_honoured(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=3))
    refused = []

    async def fault(call):
        if call.method == "editMessageText" and call.params["text"] == LONG and not refused:
            refused.append(call)
            return flood(20)()
        return None

    world.telegram.fault = fault
    await world.exchange()
    assert world.screen() == [LONG]
    assert world.telegram.called(*POSTS)[-2] is refused[0]
    assert world.telegram.called(*POSTS)[-1].at >= refused[0].at + 20


async def test_a_429_on_an_interim_edit_holds_the_reply_too(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=6))
    world.telegram.fail(["editMessageText"], flood(20))
    await world.exchange()
    _, refused, final = world.telegram.called(*POSTS)
    assert final.at >= refused.at + 20
    assert world.screen() == [LONG]


async def test_hints_that_hang_neither_delay_the_reply_nor_overwrite_it(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=6))

    async def fault(call):
        if call.method in ("editMessageText", "sendChatAction", "setMessageReaction"):
            await asyncio.sleep(20)

    world.telegram.fault = fault
    world.ask()
    await asyncio.sleep(3)
    world.ask()
    await asyncio.sleep(4)
    assert LONG in world.screen()
    await asyncio.sleep(40)
    assert world.screen() == [LONG, "A2"]


async def test_a_deleted_preview_does_not_lose_the_answer(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=6))
    world.ask()
    await world.until(world.screen)
    world.telegram.chats[ME].clear()
    await world.settle()
    assert world.screen() == [LONG]


async def test_a_preview_that_never_left_is_dropped(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=4))
    world.telegram.fail(POSTS, flood(10))
    await world.exchange()
    assert world.screen() == [LONG]
    assert len(world.telegram.called(*POSTS)) == 2


async def test_text_a_tool_and_more_text_stay_in_order_behind_a_slow_send(world):
    await world.start()
    world.model.play(Reply("First.", [write("a")]), Reply("Second.", [write("b")]))

    async def fault(call):
        if call.params.get("text") == "First.":
            await asyncio.sleep(8)

    world.telegram.fault = fault
    await world.exchange()
    assert world.screen() == ["First.", "Second.", "A1"]


ENDS_OF_AN_EDIT = {
    "success": lambda: None,
    "lost response": lambda: LOST,
    "flood limit": flood(1),
    "server error": lambda: telegram_error(500, "Internal Server Error"),
    "refusal": lambda: telegram_error(400, "Bad Request: message to edit not found"),
}


@pytest.mark.parametrize("end", ENDS_OF_AN_EDIT)
async def test_an_edit_that_stop_drops_on_its_way_is_not_tried_again_and_holds_nothing_up(world, end):
    def last_edits():
        return [call for call in world.telegram.called(*POSTS) if call.params["text"] == LONG]

    async def fault(call):
        if call in last_edits():
            await asyncio.sleep(5)
            return ENDS_OF_AN_EDIT[end]()
        return None

    await world.start()
    world.telegram.fault = fault
    world.model.play(Reply(LONG, [write("a")], seconds=4), Reply("Never", wait=100))
    world.ask()
    await world.until(lambda: last_edits() and len(world.model.asks) == 2)
    assert await world.command("/stop") == "Stopped 1 message. Dropped 1 unsent part of the reply."
    await world.exchange()
    assert [call.method for call in last_edits()] == ["editMessageText"]
    state = "sent" if end == "success" else "dropped"
    assert world.rows("SELECT state FROM deliveries WHERE kind = 'progress'") == [(state,)]
    assert "A2" in world.screen()[-1]


@pytest.mark.parametrize("end", ENDS_OF_AN_EDIT)
async def test_a_part_that_is_stopped_on_its_way_is_not_tried_again(world, end):
    async def fault(call):
        if call.method in POSTS and "last" in call.params["text"]:
            await asyncio.sleep(5)
            return ENDS_OF_AN_EDIT[end]()
        return None

    await world.start()
    world.telegram.fault = fault
    world.model.play(Reply(["word " * 1000 + "last"]))
    world.ask()
    await world.until(lambda: len(world.telegram.called(*POSTS)) == 2)
    world.say("/stop")
    await world.settle()
    assert len(world.telegram.called(*POSTS)) == 3
    assert world.screen()[-1] == "Dropped 1 unsent part of the reply. One was on its way, and may have arrived."
    state = "sent" if end == "success" else "dropped"
    assert world.rows("SELECT state FROM deliveries WHERE kind = 'answer' ORDER BY id") == [("sent",), (state,)]


async def test_think_tags_in_pieces_are_never_shown(world):
    await world.start()
    world.model.play(Reply(list("<think>secret</think>Well, <think>secret</think>A1"), seconds=80))
    await world.exchange()
    assert world.screen() == ["Well, A1"]
    assert not [call for call in world.telegram.called(*POSTS) if re.search("[<>sck]", call.params["text"])]


async def test_a_secret_never_reaches_the_chat_even_in_pieces(world):
    await world.start()
    world.model.play(Reply(list(f"It is {KEY}."), seconds=50))
    await world.exchange()
    assert world.screen() == ["It is [secret]."]
    assert not [call for call in world.telegram.called(*POSTS) if KEY[:6] in call.params["text"]]


@pytest.mark.parametrize("fault", ["502", "no connection"])
async def test_an_outage_of_telegram_loses_no_answer(world, fault):
    await world.start()
    world.model.think = 20  # the idle connections have closed by then
    world.ask()
    await world.asks(1)
    if fault == "502":
        world.telegram.fail(POSTS, lambda: telegram_error(502, "Bad Gateway"), times=8)
    else:
        world.unreachable.add(TELEGRAM_PORT)
        for connection in world._servers[TELEGRAM_PORT].connections:
            connection.force_close()
    await asyncio.sleep(90)
    assert not world.screen()
    world.unreachable.clear()
    await world.settle()
    assert world.screen() == ["A1" + REPEAT_LABEL if fault == "502" else "A1"]


async def test_a_lost_response_is_resent_with_a_label(world):
    await world.start()
    world.telegram.fail(POSTS, lambda: LOST)
    await world.exchange()
    assert world.screen() == ["A1", "A1" + REPEAT_LABEL]
    assert world.rows("SELECT state FROM deliveries") == [("unconfirmed",)]


async def test_a_lost_response_is_resent_at_most_twice_and_frees_the_rest(world):
    await world.start()
    world.telegram.fail(POSTS, lambda: LOST, times=3)
    await world.exchange()
    assert "unknown whether the answer arrived" in await world.command("/why")
    *copies, notice, _why = world.screen()
    assert (copies, "may not have arrived" in notice) == (["A1", "A1" + REPEAT_LABEL, "A1" + REPEAT_LABEL], True)


async def test_a_lost_response_to_an_edit_needs_no_label(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=2))
    world.telegram.fail(["editMessageText"], lambda: LOST, times=4)
    await world.exchange()
    assert world.screen() == [LONG]


@pytest.mark.parametrize("status", [400, 403, 413])
async def test_a_permanent_refusal_is_undeliverable_and_frees_the_rest(world, status):
    await world.start(busy_mode="queue")
    world.telegram.fail(POSTS, lambda: telegram_error(status, "Forbidden: bot was blocked by the user"))
    first = world.ask()
    await world.exchange()
    assert (world.answers(), world.fates()) == ([["A2"]], ["undeliverable", "answered"])
    assert ["could not be sent" in notice for notice in world.notices()] == [True]
    assert "blocked by the user" in await world.command("/why", reply_to_message=first)


async def test_refused_formatting_falls_back_to_plain_text(world):
    await world.start()
    world.model.play(Reply("**A1**"))
    world.telegram.fail(POSTS, lambda: telegram_error(400, "Bad Request: ENTITIES_TOO_LONG"))
    await world.exchange()
    assert (world.screen(), world.telegram.last()["entities"]) == (["A1"], [])


@pytest.mark.slow
async def test_flood_limits_hold_for_each_chat_and_overall(world):
    users = range(2000, 2100)
    await world.start(TELEGRAM_ALLOWED_USERS=",".join(map(str, users)))
    world.model.think = 1
    world.model.script = lambda ask: Reply(ask.answer + " long" * (6000 if ask.questions == ["Q1"] else 0))
    for user in users:
        world.ask(user=user)
    await world.answered_once_in_order()
    everyone = [call.at for call in world.telegram.called(*POSTS, "sendChatAction")]
    one = [call.at for call in world.telegram.called(*POSTS) if call.params["chat_id"] == users[0]]
    assert len(one) == 8
    assert min(later - earlier for earlier, later in zip(everyone, everyone[30:], strict=False)) >= 1
    assert min(later - earlier for earlier, later in zip(one, one[3:], strict=False)) >= 3


async def test_replies_that_a_slow_commit_has_held_up_do_not_leave_in_a_bunch(world, monkeypatch):
    users, transact, held = range(2000, 2070), Lease.transact, asyncio.Event()

    async def slow(lease, operation, *args, **more):
        if getattr(operation, "func", None) is sender._begin:
            await held.wait()
        return await transact(lease, operation, *args, **more)

    monkeypatch.setattr(Lease, "transact", slow)
    await world.start(TELEGRAM_ALLOWED_USERS=",".join(map(str, users)))
    for user in users[10:]:
        world.ask(user=user)
    await asyncio.sleep(4)
    held.set()
    world.model.think = 5  # so these are owed "typing" meanwhile
    for user in users[:10]:
        world.ask(user=user)
    await world.answered_once_in_order()
    sent = [call.at for call in world.telegram.called(*POSTS, "sendChatAction")]
    assert min(later - earlier for earlier, later in zip(sent, sent[30:], strict=False)) >= 1


async def test_a_crowds_previews_leave_room_for_a_reply(world):
    users = range(2000, 2100)
    await world.start(TELEGRAM_ALLOWED_USERS=",".join(map(str, users)))
    world.model.script = lambda ask: Reply(["Well, "] * 5 + [ask.answer], seconds=6)
    for user in users:
        world.ask(user=user)
    await asyncio.sleep(1.5)
    world.say("/stop", users[-1])
    await asyncio.sleep(0.2)
    assert world.screen(users[-1])[-1:] == ["Stopped 1 message."]
    assert any(world.screen(user) for user in users[:-1])


async def test_an_idle_conversation_holds_nothing(world):
    await world.warm_up()
    tasks = len(asyncio.all_tasks())
    world.model.play(Reply(LONG, seconds=5))
    world.ask()
    await asyncio.sleep(2)
    await world.exchange()
    await asyncio.sleep(5)
    node = world.engine.node
    assert (node.workers, node.indicators.tasks, node.rate_limiter._windows) == ({}, [], {})
    assert len(asyncio.all_tasks()) <= tasks + 2  # the stand-ins' own, for connections that are kept alive
