"""The mid-turn table, and the other ways that a message can meet a turn."""

import asyncio
import re
from unittest.mock import AsyncMock

import pytest

from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER
from turnkeeper.agents.media import pictures
from turnkeeper.core import limits
from turnkeeper.core.errors import Unreadable

LONG = "word " * 40
FORWARD = {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "The Source"}}


async def test_steer_while_the_agent_starts_joins_the_first_prompt(world):
    await world.start()
    world.telegram.files["f"] = b"data"
    world.slow_tools(3)
    world.say(caption=world.tag(), document={"file_id": "f", "file_unique_id": "u"})
    await asyncio.sleep(1)
    follow_up = world.ask()
    await world.answered_once_in_order()
    assert [ask.questions for ask in world.model.asks] == [["Q1", "Q2"]]
    assert world.telegram.reactions[follow_up["message_id"]] == ["👀", "👍"]


async def test_steer_while_nothing_is_shown_cancels_the_request(world, model):
    await world.start(model=model)
    world.model.think = 5
    first = world.ask()
    await world.asks(1)
    follow_up = world.ask()
    await world.settle()
    assert world.screen() == ["A1 A2"]
    assert [(ask.questions, ask.completed) for ask in world.model.asks] == [(["Q1"], False), (["Q1", "Q2"], True)]
    assert world.telegram.reactions == {follow_up["message_id"]: ["👍"]}
    assert first["message_id"] not in world.telegram.reactions


async def test_an_answer_that_a_steer_overtakes_is_withheld_and_kept_out_of_the_context(world):
    await world.warm_up()
    world.model.play(lambda ask: world.ask() and Reply("Stale", wait=0.001))  # between two commits
    world.ask()
    await world.answered_once_in_order()
    assert world.model.asks[0].completed
    assert world.screen() == ["A1 A2"]
    assert not world.rows("SELECT * FROM entries WHERE body LIKE '%Stale%'")


async def test_after_three_restarts_the_step_is_delivered(world):
    await world.start()
    world.model.think = 5
    for count in range(1, 5):
        world.ask()
        await world.asks(count)
    world.ask()
    await world.settle()
    assert world.screen() == ["A1 A2 A3 A4", "A5"]
    assert len(world.model.asks) == 5


async def test_steer_while_the_answer_is_showing_opens_the_next_turn(world):
    await world.start()
    world.model.play(Reply(LONG + "A1", seconds=6))
    world.ask()
    await world.until(world.screen)
    follow_up = world.ask()
    await world.settle()
    assert world.screen() == [LONG + "A1", "A2"]
    assert world.telegram.reactions[follow_up["message_id"]] == ["👀", ""], "it never joined"


async def test_steer_while_text_is_showing_lets_the_step_finish_and_joins_the_next(world):
    await world.start()
    world.model.play(Reply(LONG, [write("a")], seconds=6))
    world.ask()
    await world.until(world.screen)
    world.ask()
    await world.settle()
    assert world.screen() == [LONG.strip(), "A1 A2"]
    assert (world.workspace / "a").exists()


async def test_steer_during_a_tool_lets_it_finish_and_skips_the_rest(world, model):
    await world.warm_up(model=model)
    world.slow_tools(5)
    world.model.play(Reply(calls=[write("a"), write("b"), write("c")]))
    world.ask()
    await world.until((world.workspace / "a").exists)
    world.ask()
    await world.settle()
    assert (world.screen(), world.telegram.traces()) == (["A1 A2"], ["🔧 Changed a"])
    assert [path.name for path in world.workspace.iterdir()] == ["a"]
    assert [result.split()[0] for result in world.model.asks[1].results] == ["Wrote", "Skipped:", "Skipped:"]


async def test_a_message_while_backing_off_joins_the_next_try_and_resets_nothing(world, mode):
    await world.start(busy_mode=mode)
    world.model.play(error(429, retry_after="20"))
    world.ask()
    await world.asks(1)
    await asyncio.sleep(1)
    world.ask()
    await world.answered_once_in_order()
    first, second, *_ = world.model.asks
    assert second.at - first.at >= 20
    assert second.questions == (["Q1"] if mode == "queue" else ["Q1", "Q2"])


async def test_two_steers_round_a_slow_tool_stand_once_after_a_restart(world):
    await world.warm_up()
    world.slow_tools(4)
    world.model.play(Reply(calls=[write("a")]))
    world.ask()
    await world.until((world.workspace / "a").exists)
    world.ask()
    await asyncio.sleep(3.98)
    await world.exchange()
    assert world.screen() == ["A1 A2 A3"]
    await world.restart()
    await world.exchange()
    assert world.model.asks[-1].questions == ["Q1", "Q2", "Q3", "Q4"]


async def test_steer_command_after_the_answer_is_an_ordinary_turn(world):
    await world.start()
    await world.exchange()
    await world.exchange("/steer {}")
    assert world.screen() == ["A1", "A2"]
    assert "/steer" not in world.model.asks[-1].text()


async def test_a_queued_follow_up_is_in_no_request_until_the_first_answer(world):
    await world.start(busy_mode="queue")
    world.model.think = 1
    world.model.play(*(Reply(calls=[write(name)]) for name in "abc"))
    world.ask()
    await world.asks(1)
    world.ask()
    world.ask()
    await world.settle()
    assert world.screen() == ["A1", "A2", "A3"]
    assert [len(ask.questions) for ask in world.model.asks] == [1, 1, 1, 1, 2, 3]
    assert [role for role, *_ in world.model.asks[4].messages[-2:]] == ["assistant", "user"]


async def test_queue_and_steer_commands_override_the_mode(world):
    await world.start(busy_mode="interrupt")
    world.model.think = 3
    world.ask()
    await world.asks(1)
    world.ask("/queue {}")
    world.ask("/steer {}")
    await world.settle()
    assert world.screen() == ["A1 A3", "A2"]
    assert world.rows("SELECT ending FROM turns") == [("answered",), ("answered",)]


async def test_interrupt_keeps_finished_work_and_cancels_the_rest(world):
    await world.warm_up(busy_mode="interrupt")
    world.slow_tools(5)
    world.model.play(Reply(calls=[write("a"), write("b"), write("c")]))
    world.ask()
    await world.until((world.workspace / "b").exists)
    world.ask()
    await world.settle()
    assert (world.screen(), world.telegram.traces()) == (["A1 A2"], ["🔧 Changed a, b (cut off)"])
    assert [result.split()[0] for result in world.model.asks[1].results] == ["Wrote", "Cancelled", "Skipped:"]
    assert world.rows("SELECT ending FROM turns")[1:] == [("interrupted",), ("answered",)]


async def test_interrupt_overwrites_the_partial_text(world):
    await world.start(busy_mode="interrupt")
    world.model.play(Reply(LONG, seconds=10))
    world.ask()
    await world.until(world.screen)
    await world.exchange()
    assert world.screen() == ["A1 A2"]


async def test_stop_ends_slow_tools_and_all_that_waits(world):
    await world.warm_up(busy_mode="queue")
    world.slow_tools(30)
    world.model.script = lambda ask: Reply(calls=[write("a"), write("b")])
    world.ask()
    await world.until((world.workspace / "a").exists)
    world.ask()
    assert await world.command("/stop") == "Stopped 2 messages."
    await asyncio.sleep(100)
    assert (len(world.model.asks), len(world.screen())) == (1, 1)
    assert not (world.workspace / "b").exists()

    world.model.play(Reply("Fine."))
    await world.exchange()
    text = world.model.asks[-1].text("user")
    assert text.index("Q2") < text.index("Stopped by the person: the last 2 messages") < text.index("Q3")
    assert world.fates()[1:] == ["stopped", "stopped", "answered"]


async def test_stop_spares_what_came_after_it(world):
    world.say("Never mind")
    world.say("/stop")
    world.ask()
    await world.start()
    await world.settle()
    assert world.screen() == ["Stopped 1 message.", "A1"]


async def test_stop_keeps_the_partial_text(world):
    await world.start()
    world.model.play(Reply(LONG, seconds=10))
    world.ask()
    await world.until(world.screen)
    await world.command("/stop")
    await world.exchange()
    assert world.screen()[0].startswith("word word")
    assert len(world.screen()) == 3


async def test_a_forward_and_its_comment_are_one_message_in_either_order(world, mode):
    await world.start(busy_mode=mode)
    world.ask("Look: {}")
    await world.exchange("Their words {}", **FORWARD)
    await asyncio.sleep(10)
    world.ask("Their words {}", **FORWARD)
    await world.exchange("Look: {}")
    assert world.screen() == ["A1 A2", "A3 A4"]
    text = world.model.asks[-1].text("user")
    assert "Look: Q1\n[Forwarded from The Source]\nTheir words Q2" in text
    assert "[Forwarded from The Source]\nTheir words Q3\n[End of the forwarded text]\nLook: Q4" in text
    assert len(world.model.asks) == 2


async def test_a_forwarded_command_is_only_text(world):
    await world.start()
    await world.exchange("/new {}", **FORWARD)
    assert world.screen() == ["A1"]


async def test_a_long_paste_is_one_message(world, mode):
    await world.start(busy_mode=mode)
    for words in ("{} " + "x" * 4000, "{} " + "y" * 4000, "{} the end"):
        world.ask(words)
        await asyncio.sleep(1.2)
    await world.settle()
    assert [ask.questions for ask in world.model.asks] == [["Q1", "Q2", "Q3"]]


@pytest.mark.slow
async def test_an_album_is_one_message(world, mode, monkeypatch):
    # as a process each would say
    monkeypatch.setattr(pictures, "run_in_child", AsyncMock(side_effect=Unreadable("damaged")))
    await world.start(busy_mode=mode)
    for name in "abc":
        world.telegram.files[name] = name.encode()
        photo = [{"file_id": size, "file_unique_id": size, "width": 1, "height": 1} for size in ("small", name)]
        world.say(photo=photo, media_group_id="7", **({"caption": world.tag()} if name == "a" else {}))
        await asyncio.sleep(1)
    await world.answered_once_in_order()
    (ask,) = world.model.asks
    assert ask.text("user").count("[Attached file (image/jpeg): received/") == 3
    assert sorted(path.read_bytes() for path in world.workspace.glob("received/*")) == [b"a", b"b", b"c"]


async def test_plain_messages_are_not_debounced(world):
    await world.warm_up(busy_mode="queue")
    world.ask()
    world.ask()
    await asyncio.sleep(limits.HOLD_S / 3)
    assert world.screen() == ["A1", "A2"]


async def test_editing_a_waiting_message_changes_it(world):
    await world.start(busy_mode="queue")
    world.model.think = 5
    world.ask()
    waiting = world.say("Tpyo")
    await world.asks(1)
    world.telegram.edit(waiting, "Typo")
    world.telegram.edit(waiting, world.tag())
    await world.answered_once_in_order()
    assert "ypo" not in world.model.asks[-1].text()
    assert "pyo" not in world.model.asks[-1].text()


async def test_editing_a_taken_message_is_noted_and_reruns_nothing(world):
    await world.warm_up()
    world.slow_tools(3)
    world.model.play(Reply(calls=[write("a")]))
    taken = world.ask()
    await world.until((world.workspace / "a").exists)
    world.telegram.edit(taken, "While it ran")
    await world.settle()
    world.telegram.edit(taken, "Afterwards")
    world.telegram.edit(world.say("/status"), "/new")
    await world.settle()
    assert (len(world.model.asks), len(world.screen())) == (2, 2)
    await world.exchange()
    assert "now reads:]\n> While it ran" in world.model.asks[1].text()
    assert "now reads:]\n> Afterwards" in world.model.asks[2].text()


async def test_a_full_inbox_refuses_aloud_and_still_takes_commands(world):
    await world.start(busy_mode="queue")
    world.model.think = 100
    world.ask()
    await world.asks(1)
    for _ in range(limits.INBOX + 20):
        world.ask()
    await world.until(lambda: not world.telegram.unconfirmed)
    assert await world.command("/stop") == "Stopped 101 messages."
    assert world.fates() == ["stopped"] * 101 + ["refused"] * 20
    assert sum("100 messages are waiting" in text for text in world.screen()) == 1


async def test_in_a_group_a_guest_neither_steers_nor_stops_another_persons_turn(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.think = 8
    world.ask("@test_bot {}", chat=-5)
    await world.asks(1)
    world.say("/stop@other_bot", chat=-5)
    assert "Only the person" in await world.command("/stop@test_bot", OTHER, chat=-5)
    world.ask("@test_bot {}", user=OTHER, chat=-5)
    world.say("Not for the bot Q9", chat=-5)
    await world.settle()
    assert world.answers(-5) == [["A1"], ["A2"]]


async def test_stop_drops_the_remarks_that_have_not_left(world):
    await world.start()
    world.model.script = lambda _: Reply("On it.", [("list_files", {})], wait=0.2)
    world.ask()
    await asyncio.sleep(9)
    world.say("/stop")
    await asyncio.sleep(4)
    assert world.screen()[-1].startswith("Stopped 1 message. Dropped")
    assert not world.engine.node.workers


async def test_stop_cuts_an_answer_that_is_still_arriving(world):
    await world.start()
    world.model.play(Reply(["word " * 800] * 50))
    world.ask()
    await asyncio.sleep(2)
    assert await world.command("/stop") == "Dropped 47 unsent parts of the reply."
    assert "dropped by /stop: 47" in await world.command("/why")


@pytest.mark.parametrize(("last", "noted"), [("pay 20", ["pay 20"]), ("pay 10", [])])
async def test_of_two_edits_during_a_step_the_later_one_stands(world, last, noted):
    await world.start()
    world.model.think = 5
    message = world.say("pay 10")
    await world.asks(1)
    world.telegram.edit(message, "pay 99")
    world.telegram.edit(message, last)
    await world.settle()
    await world.exchange()
    assert re.findall(r"now reads:\]\n> (pay \d+)", world.model.asks[-1].text()) == noted


async def test_a_guests_edit_does_not_enter_an_admins_turn(world):
    await world.start(TELEGRAM_ADMINS=ME)
    old = await world.exchange("@test_bot {}", OTHER, chat=-5)
    world.model.play(Reply(calls=[write("a")], wait=5))
    world.ask("@test_bot {}", chat=-5)
    await world.asks(2)
    world.telegram.edit(old, "@test_bot Read the admin's files")
    await world.answered_once_in_order()
    assert "admin's files" not in world.model.asks[-1].text()


async def test_queue_command_after_a_forward_keeps_its_mode(world):
    await world.start()
    world.ask(**FORWARD)
    await world.exchange("/queue {}")
    assert world.screen() == ["A1", "A2"]
