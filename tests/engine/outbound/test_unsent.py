"""A reply that cannot be sent blocks nothing, and someone is told of it."""

import asyncio
from collections import Counter

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP
from tests.support.loop import now
from tests.support.model import Reply
from tests.support.telegram import LOST, ME, OTHER, POSTS, STRANGER
from tests.support.telegram import error as refusal
from turnkeeper.channels.telegram.api import TelegramApi
from turnkeeper.channels.telegram.channel import REPEAT_LABEL, Telegram
from turnkeeper.core.channel import TryLater
from turnkeeper.engine.features import revival
from turnkeeper.engine.outbound import sender

LONG = "word " * 60 + "A1"
TOPIC = {"chat": -100, "is_topic_message": True, "message_thread_id": 7}


def refuse(world, where, why="Forbidden: bot was kicked"):
    async def fault(call):
        return refusal(400, why) if call.method in (*POSTS, "sendDocument") and where(call.params) else None

    world.telegram.fault = fault


def alerts(world):
    return [text for text in world.screen() if text.startswith("For admins")]


async def known_to_all(world, **settings):
    await world.start(TELEGRAM_ADMINS=ME, **settings)
    await world.command("/start"), await world.command("/start", OTHER)
    world.telegram.chats.clear()


def broken(monkeypatch, owner, name, when=lambda *args, **kwargs: True):
    real = getattr(owner, name)

    def function(*args, **kwargs):
        if when(*args, **kwargs):
            raise ZeroDivisionError("private words")
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, function)


@pytest.mark.both_databases
async def test_an_answer_that_is_refused_after_another_reply_is_still_offered_again(world):
    async def fault(call):
        if call.method not in POSTS or "could not be sent" in call.params["text"]:
            return None
        await asyncio.sleep(5)  # so that the answer is queued before the first notice
        return refusal(400, "Bad Request: not allowed")

    await known_to_all(world)
    world.telegram.fault = fault
    world.say("/status")
    await world.exchange()
    assert world.screen() == ["A reply of mine could not be sent (Not allowed). /retry sends it again."]


async def test_refused_words_get_one_notice_in_their_own_chat_and_go_nowhere_else(world):
    await known_to_all(world)
    world.model.play(Reply("rude " * 2500))
    refuse(world, lambda post: "rude" in post["text"], "Bad Request: not allowed")
    await world.exchange("@test_bot {}", OTHER, **TOPIC)
    assert world.screen(-100) == ["A reply of mine could not be sent (Not allowed). /retry sends it again."]
    assert (world.telegram.last(-100)["thread"], world.screen(), world.screen(OTHER)) == (7, [], [])


@pytest.mark.both_databases
async def test_an_answer_for_a_deleted_topic_goes_to_its_group_whole_and_in_order(world):
    await known_to_all(world)
    world.model.play(Reply("A1 " + "word " * 1000 + "A2"))
    refuse(world, lambda post: post.get("message_thread_id"), "Bad Request: message thread not found")
    await world.exchange("@test_bot {}", OTHER, **TOPIC)
    assert "could not reply in a thread here (Message thread not found)" in world.screen(-100)[0]
    assert (world.answers(-100), world.screen(), world.screen(OTHER)) == ([["A1"], ["A2"]], [], [])


@pytest.mark.both_databases
async def test_an_answer_for_a_closed_group_goes_to_whoever_asked_and_to_nobody_else(world):
    await known_to_all(world)
    refuse(world, lambda post: post["chat_id"] == -100)
    await world.exchange("@test_bot {}", OTHER, **TOPIC)
    assert (world.screen(OTHER)[1:], world.screen()) == (["A1"], [])
    assert "could not reply to you in a group" in world.screen(OTHER)[0]


async def test_a_private_chats_own_refused_answer_is_told_of_while_a_copy_waits_there(world):
    await known_to_all(world)
    group_is_given_up = asyncio.Event()

    async def fault(call):
        text = call.params.get("text", "") if call.method in POSTS else None
        if text == "A1":
            await group_is_given_up.wait()
        is_refused = text == "A1" or (text and call.params["chat_id"] == -100)
        return refusal(400, "Bad Request: not allowed") if is_refused else None

    world.telegram.fault = fault
    world.ask("{}", OTHER)
    await asyncio.sleep(1)
    world.ask("@test_bot {}", OTHER, chat=-100)
    await asyncio.sleep(10)
    assert world.rows("SELECT count(*) FROM deliveries WHERE done_at IS NULL") == [(3,)]
    group_is_given_up.set()
    await world.settle()
    assert world.screen(OTHER)[1:] == ["A2", "A reply of mine could not be sent (Not allowed). /retry sends it again."]


async def test_with_no_route_left_the_admin_is_told_without_the_words_and_it_ends(world):
    await known_to_all(world)
    refuse(world, lambda post: post["chat_id"] != ME)
    await world.exchange("@test_bot {}", OTHER, **TOPIC)
    (told,) = world.screen()
    assert (told.startswith("For admins: A reply in conversation 3"), "A1" in told) == (True, False)


async def test_a_platform_that_refuses_everything_is_tried_a_few_times_only(world):
    await known_to_all(world)
    refuse(world, lambda post: True)
    world.telegram.calls.clear()
    await world.exchange("@test_bot {}", OTHER, **TOPIC)
    assert Counter(call.params["chat_id"] for call in world.telegram.called(*POSTS)) == {-100: 4, OTHER: 2, ME: 1}


async def test_a_scheduled_runs_report_does_not_follow_its_maker_out_of_the_group(world):
    await known_to_all(world)
    world.model.script = lambda ask: Reply("The group's news")
    await world.command("/schedules run in 20s | Report", OTHER, chat=-100)
    await world.command("/schedules remind in 40s | Tea", OTHER, chat=-100)
    refuse(world, lambda post: post["chat_id"] == -100)
    await asyncio.sleep(60)
    assert (world.screen(OTHER)[1:], len(alerts(world))) == (["⏰ Tea"], 1)


async def test_a_stranger_who_blocks_the_bot_troubles_nobody(world):
    await known_to_all(world)
    refuse(world, lambda post: post["chat_id"] == STRANGER)
    world.say("Hello", STRANGER)
    await world.settle()
    assert ["asks to be let in" in text for text in world.screen()] == [True]


async def test_an_admin_whose_own_chat_refuses_is_told_on_another_channel(world):
    await world.start(http=True)
    await world.http.post("Q1")
    await world.command("/link")
    refuse(world, lambda post: True)
    await world.exchange()
    posts = [event["post"]["text"] for event in (await world.http.get("/ui/chats/main"))["events"] if event["post"]]
    assert posts[-1].startswith("For admins: A reply in conversation 2 on telegram could not be sent")


@pytest.mark.parametrize("name", ["discord", "slack"])
async def test_the_admin_is_told_of_a_person_who_cannot_be_written_to(world, name):
    await (stage := Stage(world, name)).start()
    await stage.exchange("Q1")
    await stage.exchange("Q2", OTHER, group=GROUP, mention=True)
    stage.platform.block(OTHER)
    await stage.exchange("Q3", OTHER)
    assert (stage.answers(), stage.answers(group=GROUP)) == (["A1"], ["A2"])
    assert "its person has not been told" in stage.screen()[-1]


@pytest.mark.both_databases
async def test_an_answer_whose_every_try_a_crash_cuts_off_is_told_of_and_can_be_had_again(world):
    await known_to_all(world)
    tries = []

    async def never_arrives(call):
        if call.method in POSTS and "A1" in call.params["text"]:
            tries.append(call)
            await asyncio.sleep(3600)

    world.telegram.fault = never_arrives
    world.ask(user=OTHER)
    for count in range(1, 4):
        await world.until(lambda count=count: len(tries) == count)
        await world.restart()
    await world.settle()
    notice = "A reply of mine may not have arrived (the gateway went down while sending it). /retry sends it again."
    assert (world.screen(OTHER), world.screen(), len(tries)) == ([notice], [], 3)
    world.telegram.fault = None
    await world.command("/retry", OTHER)
    await world.settle()
    assert (world.screen(OTHER).count("A1" + REPEAT_LABEL), world.fates()[-1]) == (1, "answered")


async def test_the_admin_is_told_if_the_notice_of_a_doubtful_answer_is_in_doubt_too(world):
    await known_to_all(world)
    world.telegram.fail(POSTS, lambda: LOST, times=6)
    await world.exchange(user=OTHER)
    assert (len(world.screen(OTHER)), len(alerts(world))) == (6, 1)


@pytest.mark.parametrize("method", ["edit", "edit and delete", "the client's call"])
async def test_an_exception_in_an_edit_blocks_nothing(world, monkeypatch, method):
    world.may_crash = True
    await known_to_all(world, busy_mode="queue")

    async def fails(*args, **kwargs):
        raise ZeroDivisionError

    request, failed = TelegramApi._request, []

    async def fails_to_edit_or_delete(api, verb, url, *more):
        if url.endswith(("/editMessageText", "/deleteMessage")):
            failed.append(url)
            raise ZeroDivisionError
        return await request(api, verb, url, *more)

    in_client = method == "the client's call"
    if in_client:
        monkeypatch.setattr(TelegramApi, "_request", fails_to_edit_or_delete)
    for name in {"edit", "delete"} & set(method.split()):
        monkeypatch.setattr(Telegram, name, fails)
    world.model.play(Reply(LONG, seconds=4))
    world.ask(user=OTHER), world.ask(user=OTHER)
    await world.settle(300)
    assert world.screen(OTHER)[-2:] == [LONG, "A2"]
    assert (bool(failed), bool(alerts(world))) == (in_client, not in_client)


@pytest.mark.parametrize("where", ["the send", "before the send", "the give-up too"])
async def test_an_exception_over_one_answer_frees_the_rest_and_is_told(world, monkeypatch, where):
    world.may_crash = True
    await known_to_all(world, busy_mode="queue")
    if where == "the send":
        broken(monkeypatch, Telegram, "send", lambda _, address, chunk, repeat: chunk.text == "A1")
    else:
        broken(monkeypatch, sender, "_is_moot", lambda chat, delivery: delivery.chunk.text == "A1")
    if where == "the give-up too":
        broken(monkeypatch, sender, "_give_up")
    world.ask(user=OTHER), world.ask(user=OTHER)
    await world.settle(60)
    assert (world.answers(OTHER), world.fates()) == ([["A2"]], ["undeliverable", "answered"])
    assert len(world.notices(OTHER)) == (where != "the give-up too")
    assert ["(ZeroDivisionError) while sending a reply in conversation 2" in text for text in world.screen()] == [True]


async def test_an_answer_whose_last_try_raised_is_labelled_when_it_is_sent_again(world, monkeypatch):
    world.may_crash, real = True, Telegram.send
    failures = [TryLater("busy"), TryLater("busy"), ZeroDivisionError()]

    async def send(channel, address, chunk, repeat):
        if chunk.text == "A1" and failures:
            raise failures.pop(0)
        return await real(channel, address, chunk, repeat=repeat)

    monkeypatch.setattr(Telegram, "send", send)
    await known_to_all(world)
    await world.exchange(user=OTHER)
    assert world.fates() == ["undeliverable"]
    await world.exchange("/retry", user=OTHER)
    assert f"A1{REPEAT_LABEL}" in world.screen(OTHER)


async def test_a_passing_exception_after_a_send_does_not_repeat_it(world, monkeypatch):
    world.may_crash, faults = True, [True]
    await known_to_all(world)
    broken(monkeypatch, sender, "_settle", lambda *_, **__: faults and faults.pop())
    await world.exchange(user=OTHER)
    assert (world.screen(OTHER), len(alerts(world))) == (["A1"], 1)


async def test_retry_sends_no_answer_that_was_given_up_long_ago(world):
    await world.start()
    refuse(world, lambda post: True)
    await world.exchange()
    await world.sleep_until(now() + revival.RESEND_S + 60)
    await world.exchange()
    world.telegram.fault = None
    for _ in range(2):
        world.say("/retry")
        await world.settle()
    assert (world.answers(), world.fates()) == ([["A2"]], ["undeliverable", "answered"])
    assert "too long ago" in world.screen()[-1]


async def test_retry_sends_only_the_latest_answers(world):
    await world.start()
    refuse(world, lambda post: True)
    for _ in range(revival.RESENT + 2):
        await world.exchange()
    world.telegram.fault = None
    world.say("/retry")
    await world.settle()
    assert world.answers() == [[f"A{number}"] for number in range(3, revival.RESENT + 3)]
