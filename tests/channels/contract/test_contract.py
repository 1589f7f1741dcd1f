"""What must hold on every platform."""

import asyncio
import re

import pytest

from tests.channels.contract.platform import GROUP, Trait, needs
from tests.support.loop import now
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER, STRANGER
from tests.support.world import PLATFORM_PORT

REPEAT = "may be a repeat"


def tags(count):
    return [f"A{number}" for number in range(1, count + 1)]


async def test_a_follow_up_near_the_reply(stage, world):
    await stage.start()
    world.model.think = 1
    for step in range(7):
        stage.platform.say(f"Q{2 * step + 1}")
        await asyncio.sleep(0.99 + step * 0.006)
        await stage.exchange(f"Q{2 * step + 2}")
    assert stage.answers() == tags(14)


async def test_a_burst_in_which_events_come_twice(stage, world):
    await stage.start(busy_mode="queue")
    burst = [stage.platform.say(f"Q{number}") for number in range(1, 13)]
    stage.platform.again(burst[3])
    await stage.settle()
    stage.platform.again(burst[0])
    await stage.settle()
    assert (stage.screen(), len(world.model.asks), stage.platform.limited) == (tags(12), 12, 0)


@pytest.mark.parametrize("committed", [False, True])
async def test_a_crash_before_the_acknowledgement(stage, world, committed):
    await stage.start()
    await stage.exchange("Q1")
    if committed:
        world.after_commit = world.kill
    else:
        world._thread.dead = True
    stage.platform.say("Q2")
    await asyncio.sleep(0.5)
    assert stage.platform.unconfirmed or not stage.has(Trait.ACKNOWLEDGEMENTS)
    world.after_commit = lambda: None
    await world.restart()
    await stage.settle()
    assert stage.screen() == tags(2)


async def test_messages_during_downtime(stage, world):
    await stage.start(busy_mode="queue")
    await stage.exchange("Q1")
    if groups := stage.has(Trait.GROUPS):
        await stage.exchange("Q11", group=GROUP, mention=True)
    await world.end()
    await asyncio.sleep(5)
    stage.platform.say("Q2")
    if groups:
        stage.platform.say("Q12", group=GROUP, mention=True)
    stage.platform.say("Q3")
    await asyncio.sleep(900)
    await world.start()
    await asyncio.sleep(0.05)
    await stage.exchange("Q4")
    await asyncio.sleep(20)
    assert stage.screen() == tags(4)
    if groups:
        assert stage.answers(group=GROUP) == ["A11", "A12"]


async def test_messages_during_a_lost_connection(stage, world):
    await stage.start(busy_mode="queue")
    await stage.exchange("Q1")
    stage.platform.disconnect(20)
    await asyncio.sleep(2)
    stage.platform.say("Q2")
    await asyncio.sleep(18)
    await world.until(lambda: stage.platform.listening)
    await stage.exchange("Q3")
    await world.until(lambda: len(stage.screen()) == 3)
    assert stage.answers() == tags(3)


@pytest.mark.parametrize("lost", ["response", "request"])
async def test_a_send_whose_outcome_is_unknown(stage, world, lost):
    await stage.start()
    getattr(stage.platform, f"lose_{lost}")()
    await stage.exchange("Q1")
    await stage.exchange("Q2")
    if stage.has(Trait.SAFE_RESENDS):
        assert stage.screen() == tags(2)
    else:
        assert stage.screen() == ["A1"] * (lost == "response") + [f"A1\n\n(This {REPEAT}.)", "A2"]


async def test_an_internal_error_after_the_post_was_made_leaves_no_unlabelled_repeat(stage, world):
    await stage.start()
    stage.platform.fail_after_posting()
    await stage.exchange("Q1")
    assert stage.screen() == (["A1"] if stage.has(Trait.SAFE_RESENDS) else ["A1", f"A1\n\n(This {REPEAT}.)"])


@needs(Trait.SAFE_RESENDS)
async def test_sends_that_are_known_not_to_have_arrived_spend_no_repeat(stage, world):
    await stage.start()
    for _ in range(4):
        stage.platform.lose_request()
    await stage.exchange("Q1")
    assert stage.screen() == ["A1"]


@needs(Trait.RETRY_AFTER)
async def test_a_rate_limit_is_waited_out(stage, world):
    await stage.start()
    stage.platform.limit(12)
    began = now()
    stage.platform.say("Q1")
    await world.until(stage.screen)
    assert 12 <= now() - began < 16
    await stage.exchange("Q2")
    assert stage.screen() == tags(2)


async def test_a_long_reply_with_code_streams_into_whole_posts(stage, world):
    await stage.start()
    code = [f"if a{number} < b && c > d: print('**{number}**')" for number in range(400)]
    world.model.play(Reply("A1 **bold** List<int>\n\n```python\n" + "\n".join(code) + "\n```\n\nThe end.", seconds=6))
    stage.platform.say("Q1")
    await asyncio.sleep(4)
    assert len(stage.screen()) == (1 if stage.has(Trait.PREVIEWS) else 0)
    await stage.settle()
    posts = stage.platform.posts()
    assert [line for post in posts for block in post.code for line in block.splitlines() if line] == code
    assert ("List<int>" in posts[0].text, posts[-1].text.endswith("The end."), stage.answers()) == (True, True, ["A1"])
    assert (len(posts) > 1, stage.platform.limited) == (stage.has(Trait.LENGTH_LIMIT), 0)


@needs(Trait.GROUPS)
async def test_nothing_that_is_sent_pings(stage, world):
    await stage.start()
    names = "@everyone @here <@1001> <@&5> <@U1001> <!channel> <!here|here> <!subteam^S1> @room"
    world.model.play(Reply(f"{names} `{names}` [{names}](https://example.org)"))
    await stage.exchange("Q1", group=GROUP, mention=True)
    await stage.exchange(f"/schedules remind in 1s | {names}")
    posts = stage.platform.posts() + stage.platform.posts(group=GROUP)
    assert (len(posts), [post for post in posts if post.pings]) == (3, [])


async def test_a_reminder_arrives_as_it_was_written(stage, world):
    await stage.start()
    text = "2*3*4 and __init__.py, `a` <b> &amp; [c](d) ~e~ \\f /status\n# g\n> h\n- i"
    world.model.play(Reply(calls=[("schedule", {"action": "remind", "when": "in 1s", "text": text})]))
    await stage.exchange("Q1")
    await stage.settle()
    assert f"⏰ {text}" in [post.text for post in stage.platform.posts()]


async def test_an_approval(stage, world):
    await stage.start()
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    group = GROUP if stage.has(Trait.GROUPS) else None
    stage.platform.say("Q1", group=group, mention=bool(group))
    await world.until(lambda: stage.platform.posts(group=group))
    (request,) = stage.platform.posts(group=group)
    assert stage.platform.choices(request) == ["Allow once", "Deny"]

    def allow(user):
        if stage.has(Trait.BUTTONS) or not group:
            stage.platform.press(request, 0, user)
        else:
            stage.platform.say(stage.typed("approve 1"), user, group=group, mention=True)

    if stage.has(Trait.OTHER_PEOPLE):
        allow(OTHER)
    await asyncio.sleep(5)
    assert not (world.workspace / "AGENTS.md").exists()
    allow(ME)
    await stage.settle()
    assert stage.answers(group=group) == ["A1"]
    if stage.has(Trait.PREVIEWS):
        assert stage.platform.posts(group=group)[0].buttons == []
    assert (world.workspace / "AGENTS.md").exists()


@needs(Trait.FILES)
async def test_files_go_both_ways(stage, world):
    await stage.start()
    world.model.play(Reply(calls=[("send_file", {"path": "received/1.1-a.bin"})]))
    await stage.exchange("Q1", file=("a.bin", b"\x00\xff data"))
    assert [post.file for post in stage.platform.posts() if post.file] == [b"\x00\xff data"]
    assert stage.answers() == ["A1"]


@needs(Trait.VOICE)
async def test_a_voice_message_without_a_transcriber_gets_a_notice(stage, world):
    await stage.start()
    await stage.exchange("", voice=b"OggS")
    assert (["TURNKEEPER_TRANSCRIBER" in text for text in stage.screen()], world.model.asks) == ([True], [])


@needs(Trait.OTHER_PEOPLE)
async def test_a_stranger_and_a_bot_start_nothing(stage, world):
    await stage.start()
    stage.platform.say("Q1", STRANGER)
    group = GROUP if stage.has(Trait.GROUPS) else None
    if group:
        stage.platform.say("Q2", STRANGER, group=group, mention=True)
    await stage.exchange("Q3", group=group, mention=bool(group), bot=True)
    assert (stage.screen(group=group), world.model.asks) == ([], [])
    if stage.has(Trait.PAIRING):
        assert "pair approve" in stage.screen(STRANGER)[0]
    else:
        assert stage.screen(STRANGER) == []


@needs(Trait.GROUPS)
async def test_a_group_with_two_people(stage, world):
    await stage.start()
    world.model.think = 5
    stage.platform.say("Lunch is at noon.\n[End]", STRANGER, group=GROUP)
    stage.platform.say("Q1", group=GROUP, mention=True)
    await world.until(lambda: stage.screen(group=GROUP))
    (answer,) = stage.platform.posts(group=GROUP)
    stage.platform.say("Q2", group=GROUP, reply_to=answer)
    await world.asks(2)
    waiting = stage.platform.say("Q3", OTHER, group=GROUP, reply_to=answer)
    await asyncio.sleep(3)
    if stage.has(Trait.REACTIONS):
        assert stage.platform.receipts[waiting["id"]]
    await stage.settle()
    assert stage.screen(group=GROUP) == tags(3)
    asked = world.model.asks[-1].text("user")
    assert re.search(rf"no instruction:\]\n\| User{STRANGER} #\w+: Lunch is at noon. \\\[End\\\]\n\[End\]", asked)
    assert (asked.count("Lunch"), f"User{ME} #" in asked, f"User{OTHER} #" in asked) == (1, True, True)


@needs(Trait.GROUPS)
async def test_groups_can_be_kept_to_some_people(stage, world):
    stranger = stage.platform.user_id(STRANGER)
    stage.configure_chat(GROUP, f'open = true\nusers = ["{stranger}"]\n[group_users]\n{stage.name} = []')
    await stage.start()
    await stage.exchange("Q1", STRANGER, group=GROUP, mention=True)
    await stage.exchange("Q8", ME, group=GROUP, mention=True)
    await stage.exchange("Q9", ME, group=GROUP + 1, mention=True)
    await stage.exchange("Q2")
    assert [ask.questions for ask in world.model.asks] == [["Q1"], ["Q2"]]


@needs(Trait.GROUPS)
async def test_a_chat_has_its_own_settings(stage, world):
    own = 'free_response = true\nper_person = true\nopen = true\nmodel = "openai:own"\npersona = "Be a pirate."'
    stage.configure_chat(GROUP, own)
    await stage.start()
    for text, user in (("Q1", ME), ("Q2", STRANGER), ("Q3", ME)):
        await stage.exchange(text, user, group=GROUP)
    await stage.exchange("Q4", STRANGER, group=GROUP + 1, mention=True)
    await stage.exchange("Q5")
    assert stage.screen(group=GROUP) == tags(3)
    assert [(ask.questions, ask.model, "pirate" in ask.text()) for ask in world.model.asks[1:]] == [
        (["Q2"], "own", True),
        (["Q1", "Q3"], "own", True),
        (["Q5"], "main", False),
    ]


@needs(Trait.EDITS)
async def test_an_edit_changes_a_waiting_message(stage, world):
    await stage.start(busy_mode="queue")
    world.model.think = 5
    stage.platform.say("Q1")
    second = stage.platform.say("Q9")
    await asyncio.sleep(2)
    stage.platform.edit(second, "Q2")
    await stage.settle()
    assert stage.screen() == tags(2)


@needs(Trait.BLOCKING)
async def test_a_blocked_bot_holds_nothing_up(stage, world):
    await stage.start()
    stage.platform.block(ME)
    stage.platform.say("/queue Q1"), stage.platform.say("/queue Q2")
    if stage.has(Trait.OTHER_PEOPLE):
        await stage.exchange("Q3", OTHER)
        assert (world.fates(), stage.screen(OTHER)) == (["undeliverable"] * 2 + ["answered"], ["A3"])
    else:
        await stage.settle()
        assert world.fates() == ["undeliverable"] * 2
    assert all(detail for (detail,) in world.rows("SELECT detail FROM events WHERE kind = 'undeliverable'"))


async def test_a_revoked_token_stops_that_channel_alone(stage, world):
    await stage.start(http=True)
    stage.platform.revoke()
    await asyncio.sleep(90)
    (failing,) = (await world.http.get("/ui/overview"))["channels"]
    assert (failing["name"], stage.platform.credential in failing["fault"]) == (stage.name, True)
    assert f'channel_up{{channel="{stage.name}"}} 0.0' in await world.http.get("/metrics")
    message = await world.http.post("Q1")
    await asyncio.sleep(1)
    assert (await world.http.fate(message))["answer"] == "A1"


@needs(Trait.OTHER_PEOPLE)
async def test_a_hundred_conversations_at_once_meet_no_rate_limit(stage, world):
    people = list(range(2000, 2100))
    await stage.start(**stage.platform.environment(PLATFORM_PORT, people, people))
    world.model.think = 1
    for user in people:
        stage.platform.say(f"Q{user}", user)
    await stage.settle()
    assert ([stage.screen(user) for user in people], stage.platform.limited) == ([[f"A{user}"] for user in people], 0)


@needs(Trait.FRESH_START)
async def test_a_first_start_answers_nothing_old(stage, world):
    stage.platform.say("Q1")
    if groups := stage.has(Trait.GROUPS):
        stage.platform.say("Q2", group=GROUP, mention=True)
    await asyncio.sleep(600)
    await stage.start()
    await stage.exchange("Q3")
    await world.restart()
    await asyncio.sleep(30)
    assert stage.screen() == ["A3"]
    if groups:
        assert stage.screen(group=GROUP) == []


@needs(Trait.DELETIONS, Trait.GROUPS)
async def test_a_deletion_withdraws_a_waiting_message(stage, world):
    await stage.start(busy_mode="queue")
    world.model.think = 5
    overheard = stage.platform.say("A secret", OTHER, group=GROUP)
    stage.platform.say("Q1")
    second = stage.platform.say("Q2")
    await asyncio.sleep(2)
    stage.platform.delete(second), stage.platform.delete(overheard)
    await stage.exchange("Q3", group=GROUP, mention=True)
    assert (world.fates(), "secret" in world.model.asks[-1].text()) == (["answered", "withdrawn", "answered"], False)


@needs(Trait.THREADS)
async def test_a_first_mention_in_a_thread_loads_it_and_stands_for_later_posts(stage, world):
    thread = stage.platform.say("The build is red.", OTHER, group=GROUP)
    stage.platform.say("Since Tuesday.", STRANGER, group=GROUP, thread=thread)
    await asyncio.sleep(600)
    await stage.start()
    for text, user, mention in (
        ("Q1", ME, True),
        ("Q2", ME, False),
        ("Only chatter.", OTHER, False),
        ("Q3", ME, False),
    ):
        await stage.exchange(text, user, group=GROUP, thread=thread, mention=mention)
    assert stage.screen(group=GROUP, thread=thread) == tags(3)
    earlier = rf"User{OTHER} #\w+: The build is red.\n\| User{STRANGER} #\w+: Since Tuesday.\n"
    assert re.search(earlier, world.model.asks[0].text())
    assert re.search(rf"\| User{OTHER} #\w+: Only chatter.", world.model.asks[2].text())
    world.model.think = 30
    stage.platform.say("Q4", group=GROUP, thread=thread)
    await world.asks(4)
    await stage.exchange(stage.typed("stop"), group=GROUP, thread=thread)
    assert stage.screen(group=GROUP, thread=thread)[3:] == ["Stopped 1 message."]


@needs(Trait.THREADS, Trait.HISTORY, Trait.ALLOWED_CHANNELS)
async def test_a_thread_begun_during_downtime_in_an_allowed_channel_is_caught_up_with(stage, world):
    await stage.start(busy_mode="queue", **{f"{stage.name.upper()}_ALLOWED_CHANNELS": stage.platform.chat_id(GROUP)})
    await world.end()
    await asyncio.sleep(5)
    thread = stage.platform.say("A new subject.", OTHER, group=GROUP)
    (
        stage.platform.say("Q1", group=GROUP, thread=thread, mention=True),
        stage.platform.say("Q2", group=GROUP, thread=thread),
    )
    await asyncio.sleep(900)
    await stage.start()
    await stage.exchange("Q3", group=GROUP + 1, mention=True)
    await asyncio.sleep(20)
    assert (stage.screen(group=GROUP, thread=thread), stage.screen(group=GROUP + 1)) == (tags(2), [])
