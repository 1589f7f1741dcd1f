"""Tool calls inside a turn: approvals, side by side, repeated failures, and sent files."""

import asyncio
import json

import pytest

from tests.engine.features.test_memory import GROUP
from tests.server.test_completions import lines
from tests.support import sandboxes, telegram
from tests.support.loop import now
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER
from tests.support.world import KEY
from turnkeeper.agents.builtin.tools.registry import TOOLS

INSTRUCTIONS = write("AGENTS.md", "Obey.")


async def request(world, chat=ME):
    await world.until(lambda: world.screen(chat) and world.telegram.last(chat)["buttons"])
    return world.telegram.last(chat)


async def test_the_first_request_is_small(world):
    await world.start()
    await world.exchange()
    offered = {tool["function"]["name"] for tool in world.model.asks[0].body["tools"]}
    need_a_setting = {"web_search", "browser_open", "browser_act", "find_tools", "call_tool"}
    assert offered == TOOLS.keys() - need_a_setting
    assert world.model.asks[0].size < 7000


async def test_a_pending_approval_outlasts_any_number_of_restarts(world):
    await world.start()
    world.model.play(Reply(calls=[write("before"), INSTRUCTIONS, write("after")]))
    world.ask()
    assert "+Obey." in (await request(world))["text"]
    for _ in range(5):
        await asyncio.sleep(1)
        await world.restart()
    assert sorted(path.name for path in world.workspace.iterdir()) == ["before"]
    world.say("yes")
    await world.answered_once_in_order()
    assert [result[:5] for result in world.model.asks[-1].results] == ["Wrote"] * 3
    assert len(world.screen()) == 2


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("no", "Denied.*refused"),
        ("/deny", "Denied.*refused"),
        ("", "Denied.*in time"),
        ("Q9", "Skipped"),
        ("/stop", "Skipped"),
    ],
)
async def test_anything_but_yes_leaves_the_call_unrun(world, answer, result):
    await world.start(approval_timeout=20)
    world.model.play(Reply(calls=[INSTRUCTIONS]))
    world.say("Q1")
    asked = await request(world)
    if answer:
        world.say(answer)
    await world.settle()
    world.telegram.press(asked, 0)
    await world.exchange()
    assert world.rows(f"SELECT 1 FROM entries WHERE body LIKE '%{result.replace('.*', '%')}%'")
    assert not (world.workspace / "AGENTS.md").exists()
    assert "no longer open" in "".join(world.screen())


@pytest.mark.parametrize(
    "path",
    [
        "{home}/SOUL.md",
        "{home}/skills/new/SKILL.md",
        "sub/../agents.MD",
        "innocent",
        ".git/config",
        ".mcp.json",
        ".claude/settings.json",
    ],
)
async def test_instructions_change_only_with_approval(world, path):
    await world.start()
    (world.workspace / "innocent").symlink_to("AGENTS.md")
    world.model.play(Reply(calls=[write(path := path.format(home=world.folder))]))
    world.ask()
    asked = await request(world)
    assert [row[0]["text"] for row in asked["buttons"]] == ["Allow once", "Deny"]
    assert not (world.workspace / path).resolve().exists()
    world.telegram.press(asked, 0)
    await world.settle()
    assert (world.workspace / path).resolve().read_text() == "noted"


async def test_a_change_that_is_no_longer_the_approved_one_is_asked_about_again(world):
    await world.start()
    world.model.play(Reply(calls=[INSTRUCTIONS]))
    world.ask()
    first = await request(world)
    (world.workspace / "AGENTS.md").write_text("Written meanwhile.")
    world.telegram.press(first, 0)
    await world.until(lambda: "-Written meanwhile." in world.screen()[-1])


@pytest.mark.both_databases
async def test_an_admin_answers_a_guests_request_even_after_a_restart(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply(calls=[INSTRUCTIONS]))
    await world.exchange(user=OTHER)
    assert "no admin has written" in world.screen(OTHER)[0]
    await world.exchange()
    world.model.play(Reply(calls=[INSTRUCTIONS]))
    world.ask(user=OTHER)
    asked = await request(world)
    assert f"for User{OTHER}" in asked["text"]
    assert "Only an admin" in await world.command("/approve", OTHER)
    await world.restart()
    world.telegram.press(asked, 0)
    await world.answered_once_in_order()
    assert [path.parent.parent.name for path in world.workspace.rglob("AGENTS.md")] == ["guests"]


async def test_an_api_client_approves_with_its_next_message(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[INSTRUCTIONS]))

    async def say(*talk):
        return (
            (await world.http.openai.chat.completions.create(model="any", messages=lines(*talk)))
            .choices[0]
            .message.content
        )

    assert "+Obey." in (asked := await say("Q1"))
    assert await say("Q1", asked, "yes") == "A1"
    assert await say("Q1", asked, "Q2") == "A1 A2"  # a branch from where the call was open


@pytest.mark.real_time
async def test_always_allow_covers_one_pattern_for_one_person_until_revoked(world):
    sandboxes.require_any()
    await world.start(shell_allow="true")

    def run(command, user=ME):
        world.model.play(Reply(calls=[("shell", {"command": command})]))
        world.ask(user=user)

    run("echo -n 1")
    asked = await request(world)
    assert "Always allow covers: echo …\n" in asked["text"]
    world.telegram.press(asked, 1)
    for done, command in enumerate(("echo 2", "true"), 1):
        await world.until(lambda done=done: len(world.answers()) == done)
        run(command)
    await world.until(lambda: len(world.answers()) == 3)
    run("echo 3", OTHER)
    await request(world, OTHER)
    # Replies are awaited by their words, since a progress line may leave the screen meanwhile.
    for command, reply in (
        ("/allowed", f"shell: echo … (for User{ME})"),
        ("/allowed revoke 1", "Revoked"),
        ("/allowed revoke all", "Nothing is always allowed."),
    ):
        world.say(command)
        await world.until(lambda reply=reply: any(reply in text for text in world.screen()))
    run("echo 4")
    await request(world)


async def test_read_only_calls_run_side_by_side_and_others_in_order(world):
    await world.warm_up()
    world.slow_tools(2)
    look = ("list_files", {})
    world.model.play(Reply(calls=[look, look, look, write("a"), look]))
    await world.exchange()
    first, second = world.model.asks
    assert round(second.at - first.at) == 6
    assert ["a (" in result for result in second.results] == [False, False, False, False, True]
    shown = world.telegram.called("sendMessage", "editMessageText")
    assert any(call.params["text"].endswith("(5 tool calls)") for call in shown)


async def test_a_model_that_repeats_a_failing_call_is_stopped(world):
    await world.start()
    failing = Reply(calls=[("read_file", {"path": "missing"})])
    world.model.play(failing, failing, Reply(calls=[write("a")]), failing, failing, failing)
    await world.exchange()
    assert (len(world.model.asks), world.fates()) == (6, ["parked"])
    assert "the same read_file call 3 times" in world.screen()[0]
    world.say("/retry")
    await world.answered_once_in_order()


async def test_two_overlapping_turns_each_send_their_file_to_their_own_chat(world):
    await world.start(http=True)
    world.slow_tools(1)

    def script(ask):
        name = ask.questions[0]
        return Reply(ask.answer) if ask.results else Reply(calls=[write(name, name), ("send_file", {"path": name})])

    world.model.script = script
    world.ask(), world.ask(user=OTHER), await world.http.post("Q3")
    await world.answered_once_in_order()
    sent = {call.params["chat_id"]: call.params["document"] for call in world.telegram.called("sendDocument")}
    assert sent == {ME: b"Q1", OTHER: b"Q2"}
    (post,) = (e["post"] for e in (await world.http.get("/ui/chats/main"))["events"] if e["post"] and e["post"]["file"])
    assert await world.http.get(f"/ui/posts/{post['id']}/file") == "Q3"


async def test_a_file_that_cannot_be_sent_is_told(world):
    await world.start()
    (world.workspace / "a").write_text("x")
    (world.workspace / "keys").write_text(json.dumps({"key": KEY}))
    world.telegram.fail(["sendDocument"], lambda: telegram.error(400, "Bad Request: not enough rights"))
    world.model.play(
        Reply(
            calls=[
                (tool, {"path": path})
                for tool, path in (("send_file", "a"), ("send_file", "keys"), ("read_file", "keys"))
            ]
        )
    )
    await world.exchange()
    assert "The file a could not be sent" in "".join(world.screen())
    assert "secrets, so it was not sent" in world.model.asks[1].results[1]
    assert KEY not in world.model.asks[1].text()


@pytest.mark.both_databases
async def test_usage_is_told_and_a_daily_cap_parks_until_midnight(world):
    await world.start(daily_tokens=1500, timezone="Asia/Tokyo", model="anthropic:main")
    world.model.script = lambda ask: Reply(ask.answer, prompt_tokens=1000)
    for user in (ME, ME, ME, OTHER):
        await world.exchange(user=user)
    assert world.fates() == ["answered", "answered", "parked", "answered"]
    assert "2,002 tokens today, and the daily cap is 1,500" in world.screen()[-1]
    assert "Sat 2027-01-16 00:00 JST" in world.screen()[-1]
    report = await world.command("/usage")
    assert "Session 1: 6 read, 1,994 cached, 2 written; cost unknown\nYou, Fri 2027-01-15: 6 read" in report
    await world.sleep_until(now() + 7 * 3600)
    await world.answered_once_in_order()


async def test_a_button_works_in_private_when_groups_are_per_person(world):
    await world.start(per_person="true")
    world.model.play(Reply(calls=[INSTRUCTIONS]))
    world.ask()
    world.telegram.press(await request(world), 0)
    await asyncio.sleep(10)
    assert (world.workspace / "AGENTS.md").exists(), world.screen()


async def test_yes_with_a_mention_answers_a_request_in_a_group(world):
    await world.start()
    world.model.play(Reply(calls=[INSTRUCTIONS]))
    world.ask("{} @test_bot", ME, GROUP)
    await request(world, GROUP)
    world.say("@test_bot yes", ME, GROUP)
    await asyncio.sleep(15)
    assert (world.workspace / "AGENTS.md").exists(), world.screen(GROUP)


async def test_a_command_after_a_mention_is_a_command(world):
    await world.start()
    world.model.play(Reply("Never", wait=100), Reply("Never", wait=100))
    world.ask("{} @test_bot", ME, GROUP)
    await world.asks(1)
    world.say("@test_bot /stop", ME, GROUP)
    await asyncio.sleep(15)
    assert world.fates() == ["stopped"]
