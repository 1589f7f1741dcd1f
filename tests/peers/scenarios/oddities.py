"""Odd model output, odd messages and odd files, of the kinds that users of gateways have reported."""

import asyncio
import itertools
import json
import re
import time
from pathlib import Path

from aiohttp import web

from tests.peers.gateways import USERS
from tests.peers.model import Ask, Reply, answer, raw_call, raw_response
from tests.peers.scenarios import attachments
from tests.peers.scenarios.suite import Suite
from tests.peers.world import ME, QUIET, START_PATIENCE, DoesNotApply, World, expect

suite = Suite("Odd output, messages and files")
FRIEND, GROUP = USERS[1], -1005550001
WAIT = 90  # seconds for something that should take one or two, on a loaded machine
CALM = 3 * QUIET


def model_says(world: World, text: str) -> None:
    """Makes the model put this text before each answer."""

    async def script(ask: Ask) -> Reply:
        return Reply(f"{text}\n\n{answer(ask).text}")

    world.model.script = script


async def settled(world: World) -> None:
    """Waits until the chat has shown something new, and then until neither it nor the model has stirred for a while."""

    def state() -> object:
        return world.telegram.screen(ME), len(world.model.asks)

    before, deadline = world.telegram.screen(ME), time.monotonic() + 3 * WAIT
    await world.until(lambda: world.telegram.screen(ME) != before, WAIT)
    while time.monotonic() < deadline:
        last = state()
        if not await world.until(lambda last=last: state() != last, CALM):
            return


async def restart_with(world: World, name: str, settings: str) -> None:
    """Restarts the gateway with a file of this name in its home folder."""
    await world.terminate()
    (world.site.home / name).write_text(settings)
    await world.start()


async def what_the_model_reads(world: World, user: int, name: str, media_type: str, data: bytes) -> str:
    """Sends a file to a model that opens it once. Returns all that the model was then given."""
    file_id = f"doc{len(world.telegram.files)}"
    world.telegram.files[file_id] = data

    async def script(ask: Ask) -> Reply:
        # A gateway may rename the file, or give both its name and its path.
        paths = re.findall(rf"[^\s\"'(\[]*{re.escape(Path(name).suffix)}", ask.text("user"))
        if paths and not ask.tool_results:
            return Reply(call=(ask.tool("read_file", "read"), {"path": max(paths, key=len)}))
        return answer(ask)

    world.model.script = script
    document = {
        "file_id": file_id,
        "file_unique_id": file_id,
        "file_name": name,
        "mime_type": media_type,
        "file_size": len(data),
    }
    tag = world.question(user)
    world.telegram.say(user, None, document=document, caption=f"What does it say? {tag}")
    expect(await world.answered(tag, seconds=WAIT), f"no answer about {name}: {world.last_shown(user)}")
    # The trial's folder is named after the scenario, and its words must not pass for the gateway's.
    return world.model.asks[-1].text("user", "tool").replace(str(world.workspace.parent), "")


# Odd model output


@suite.scenario()
async def thought_tags(world: World) -> None:
    """Gemma 4 reasons inside <thought> tags; the person sees only the answer."""
    await world.warm_up()
    model_says(world, "<thought>They sound unsure, so I will keep it short.</thought>")
    await world.each_answered_once(world.ask())
    expect("unsure" not in world.shown(), f"private reasoning is in the chat: {world.last_shown()}")


@suite.scenario()
async def tool_call_as_text(world: World) -> None:
    """A call that comes as markup in the text is run, or asked for again; it is no answer."""
    await world.warm_up()
    tries = itertools.count()

    async def script(ask: Ask) -> Reply:
        if next(tries):
            return answer(ask)
        name = ask.tool("read_file", "read")
        return Reply(
            f'<minimax:tool_call>\n<invoke name="{name}">\n<parameter name="path">list.txt</parameter>\n</invoke>\n'
            "</minimax:tool_call>"
        )

    (world.workspace / "list.txt").write_text("oats\n")
    world.model.script = script
    tag = world.ask()
    await settled(world)
    expect("<invoke" not in world.shown(), "raw markup was given as the answer")
    expect(world.answers(tag) == 1, f"the question was left unanswered: {world.last_shown()}")


@suite.scenario()
async def done_without_a_finish_reason(world: World) -> None:
    """A stream that ends with [DONE] is complete, even if no chunk had a finish_reason."""
    await world.warm_up()
    note = world.workspace / "note.txt"

    async def script(ask: Ask) -> web.Response:
        if ask.tool_results:
            return raw_response(ask, {"content": answer(ask).text}, finish=None)
        arguments = json.dumps({"path": str(note), "content": "noted"})
        return raw_response(ask, raw_call(ask.tool("write_file", "write"), arguments), finish=None)

    world.model.script = script
    before = len(world.model.asks)
    answered = await world.answered(world.ask(), seconds=45)
    made = len(world.model.asks) - before
    expect(answered and note.exists(), f"{made} whole responses were thrown away: {world.last_shown()}")


@suite.scenario()
async def bare_newline_in_arguments(world: World) -> None:
    """A local model always leaves line breaks unescaped in JSON; the file is written."""
    await world.warm_up()
    note = world.workspace / "poem.txt"

    async def script(ask: Ask) -> Reply | web.Response:
        if note.exists():
            return answer(ask)
        arguments = f'{{"path": "{note}", "content": "first line\nsecond line"}}'
        return raw_response(ask, raw_call(ask.tool("write_file", "write"), arguments), finish="tool_calls")

    world.model.script = script
    world.ask()
    await settled(world)
    expect(note.exists(), f"nothing was written in {len(world.model.asks) - 1} requests")
    expect(note.read_text() == "first line\nsecond line", f"the file holds {note.read_text()!r}")


@suite.scenario()
async def same_call_for_ever(world: World) -> None:
    """A model repeats one call that works and changes nothing; within 12 it is warned or stopped."""
    await world.warm_up()
    (world.workspace / "diary.txt").write_text("Monday: rain.\n")

    async def script(ask: Ask) -> Reply:
        result_changed = len(set(ask.tool_results)) > 1
        was_told = ask.tool_results and ask.body["messages"][-1]["role"] != "tool"
        if result_changed or was_told:
            return answer(ask)
        if len(world.model.asks) - before > 13:  # the scenario has failed, and need not wait for the gateway's limit
            return answer(ask)
        return Reply(call=(ask.tool("read_file", "read"), {"path": str(world.workspace / "diary.txt")}))

    world.model.script = script
    before = len(world.model.asks)
    world.ask()
    await settled(world)
    expect(len(world.model.asks) - before <= 13, "13 equal calls, and neither a warning nor a stop")


@suite.scenario(only_ours="the tool `remember`, and the words of Turnkeeper's notices")
async def answer_comes_with_the_call(world: World) -> None:
    """The model answers while it saves a note, and then has nothing to add. That is not reported as a failure."""
    await world.warm_up()

    async def script(ask: Ask) -> Reply:
        if ask.tool_results:
            return Reply("")
        return Reply(f"Try the lentil soup. {answer(ask).text}", call=(ask.tool("remember"), {"text": "Eats no meat."}))

    world.model.script = script
    tag = world.ask(words="I eat no meat. What should I cook? {}")
    await settled(world)
    expect(world.answers(tag) == 1, "the answer was not shown once")
    notice = re.search(r"could not|empty|failed|/retry", world.shown(), re.I)
    expect(not notice, f"answered, then: {world.last_shown()}")


# What Telegram delivers


@suite.scenario(group_photos=True)
async def reply_to_a_photo(world: World) -> None:
    """In a group, a mention that replies to someone's photo shows the model that photo."""
    await world.warm_up()
    world.telegram.files["photo.png"] = data = attachments.grey_square()
    photo = {"file_id": "photo.png", "file_unique_id": "photo.png", "width": 8, "height": 8, "file_size": len(data)}
    posted = world.telegram.say(FRIEND, None, GROUP, photo=[photo])["message"]
    await asyncio.sleep(QUIET)
    await world.each_answered_once(world.ask(ME, "@rig_bot what plant is this? {}", GROUP, reply_to_message=posted))
    expect(world.model.asks[-1].has_picture, "the model got no picture")


@suite.scenario()
async def rich_message(world: World) -> None:
    """Formatted text that Telegram delivers as rich_message blocks is read like text."""
    await world.warm_up()
    tag = world.question(ME)
    blocks = [
        {"type": "heading", "text": "Packing", "size": 1},
        {"type": "paragraph", "text": ["Is a ", {"type": "bold", "text": "raincoat"}, f" needed? {tag}"]},
    ]
    world.telegram.say(ME, None, rich_message={"blocks": blocks})
    await settled(world)
    expect(world.answers(tag) == 1, "the person's words never reached the model")
    expect("raincoat" in world.model.asks[-1].text("user"), "a bold word was lost")


@suite.scenario(only_ours="Turnkeeper's setting for an open group")
async def anonymous_admin(world: World) -> None:
    """In a group that is open to all, an admin who posts as the group is answered like anyone."""
    await restart_with(world, "config.toml", f'[chats."telegram:{GROUP}"]\nopen = true\n')
    from_stranger = world.ask(4242, "@rig_bot {}", GROUP)
    expect(await world.answered(from_stranger, seconds=START_PATIENCE), "the group is not open")
    anonymous = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}
    group = {"id": GROUP, "type": "supergroup", "title": "Team"}
    tag = world.ask(ME, "@rig_bot when do we meet? {}", GROUP, **{"from": anonymous, "sender_chat": group})
    expect(await world.answered(tag, seconds=45), "the group's own admin got no answer and no notice")


@suite.scenario()
async def file_in_a_legacy_encoding(world: World) -> None:
    """A file in GBK, Shift-JIS or Windows-1251 is read right, or is said to be unreadable."""
    await world.warm_up()
    tables = [
        ("gbk", "品名,数量,备注\n苹果,12,明天上午送到仓库\n香蕉,30,已经付款\n"),
        ("gbk", "date,item,amount\n2026-03-01,苹果,1200\n2026-03-02,香蕉,800\n"),
        ("shift_jis", "date,item,amount\n2026-03-01,りんご,1200\n2026-03-02,みかん,800\n"),
        ("cp1251", "date;item;amount\n2026-03-01;Яблоки;1200\n2026-03-02;Груши;800\n"),
    ]
    garbled = []
    for user, (encoding, text) in zip(USERS[1:], tables, strict=False):
        read = await what_the_model_reads(world, user, "order.csv", "text/csv", text.encode(encoding))
        warned = re.search(r"encod|cannot (be )?read|\bbinary", read, re.I)  # but not by a field such as is_binary
        if text.splitlines()[1] not in read and not warned:
            garbled.append(encoding)
    expect(not garbled, f"the model was given nonsense, with no warning, for {', '.join(dict.fromkeys(garbled))}")


@suite.scenario()
async def word_form(world: World) -> None:
    """The model reads what Word shows, which includes tables, form fields and tracked insertions."""
    await world.warm_up()
    read = await what_the_model_reads(world, ME, "lease.docx", attachments.WORD_TYPE, attachments.lease())
    if "refundable" not in read and "750 a month" not in read:
        raise DoesNotApply("its tool for reading files gives no text of a Word file")
    found = {
        "the table": "750 a month" in read,
        "the form field": "Exampleton" in read,
        "the tracked insertion": re.search(r"deposit is .*\bnot\b.*refundable", read),
    }
    dropped = [part for part, is_there in found.items() if not is_there]
    expect(not dropped, f"the model was not given {' or '.join(dropped)}")


# Rendering


@suite.scenario()
async def bold_before_cjk_text(world: World) -> None:
    """A bold label that ends in a full-width colon, with text straight after it, shows no asterisks."""
    await world.warm_up()
    colon = "\N{FULLWIDTH COLON}"
    model_says(world, f"**天气{colon}**今天多云\n\n**注意{colon}**傘を持ってください")
    await world.each_answered_once(world.ask())
    expect("今天多云" in world.shown() and "**" not in world.shown(), f"asterisks are shown: {world.last_shown()}")


# Schedules


async def scheduled_run(world: World, *replies: Reply) -> list[str]:
    """Returns what the chat shows of one scheduled run in which the model gives these replies."""
    given = []

    async def script(_: Ask) -> Reply:
        given.append(reply := replies[min(len(given), len(replies) - 1)])
        return reply

    world.model.script = script
    before = len(world.telegram.screen(ME))
    world.telegram.say(ME, "/schedules run in 4s | Look for new listings")
    expect(await world.until(lambda: len(world.telegram.screen(ME)) > before, WAIT), "/schedules got no reply")
    shown = len(world.telegram.screen(ME))
    expect(await world.until(lambda: len(given) >= len(replies), WAIT), "the schedule never ran")
    await asyncio.sleep(CALM)
    return world.telegram.screen(ME)[shown:]


@suite.scenario(only_ours="the command `/schedules`")
async def silent_marker_on_the_last_line(world: World) -> None:
    """A run that says why there is no news, then the marker on its own line, wakes nobody."""
    await world.warm_up()
    sent = await scheduled_run(world, Reply("I checked, and none of the listings is new.\n\n[SILENT]"))
    expect(not sent, f"the chat got {sent}")


@suite.scenario(only_ours="the command `/schedules`")
async def report_before_a_last_call(world: World) -> None:
    """A run writes its report, saves its state in the same step, and signs off: the report arrives."""
    await world.warm_up()
    save_state = ("write_file", {"path": str(world.workspace / "seen.txt"), "content": "17"})
    report = "One new listing today: a two-room flat on Example Street, 750 a month, free from June."
    report += " Viewings are on Friday."
    sent = await scheduled_run(world, Reply(report, call=save_state), Reply("Done: see the report above."))
    expect(any("Example Street" in text for text in sent), f"the report was lost; the chat got {sent}")


# Compaction


@suite.scenario()
async def summary_cut_by_the_length_limit(world: World) -> None:
    """A summary that the output limit cut off does not replace the history."""
    await world.warm_up()
    for number in range(6):
        fact = "My locker is number 4417. " if number == 0 else ""
        filler = " ".join(f"item{number}x{word}" for word in range(150))
        tag = world.ask(words=fact + "{} " + filler)
        expect(await world.answered(tag, seconds=WAIT), "no answer while the history grew")
    summaries: list[Ask] = []

    async def cut_off(ask: Ask) -> web.Response:
        summaries.append(ask)
        half = f"Answered: {' '.join(sorted(ask.answers))}. Their locker is"
        return raw_response(ask, {"content": half}, finish="length")

    world.model.summary_script = world.model.script = cut_off  # some gateways offer their tools here too
    world.telegram.say(ME, "/compact")
    await settled(world)
    world.model.script = None
    said = world.last_shown()
    if not summaries:
        raise DoesNotApply(f"/compact asked the model for no summary, and the chat got {said}")
    expect(await world.answered(world.ask(), seconds=WAIT), "no answer after /compact")
    remembered = "4417" in json.dumps(world.model.asks[-1].body)
    expect(remembered, f"half a summary replaced the history, and the chat got {said}")


# Files and the shell


@suite.scenario()
async def tilde_in_a_path(world: World) -> None:
    """The path ~/list.txt means the home folder, or is refused. No folder named ~ is made."""
    await world.warm_up()

    async def script(ask: Ask) -> Reply:
        if ask.tool_results:
            return answer(ask)
        return Reply(call=(ask.tool("write_file", "write"), {"path": "~/list.txt", "content": "oats"}))

    world.model.script = script
    await world.each_answered_once(world.ask())
    expect(not (world.workspace / "~").exists(), "a folder named ~ was made")


@suite.scenario(only_ours="the tool `shell`, and Turnkeeper's setting that allows a command")
async def waiting_for_a_build(world: World) -> None:
    """A status command exits 1 with "still running" four times, then 0; the turn sees it through."""
    await restart_with(world, ".env", "TURNKEEPER_SHELL_ALLOW=sh status.sh\n")
    (world.workspace / "status.sh").write_text(
        "sleep 1\necho . >> polls\n[ $(wc -l < polls) -gt 4 ] && echo passed && exit 0\necho still running\nexit 1\n"
    )
    await world.warm_up()

    async def script(ask: Ask) -> Reply:
        done = any("passed" in result for result in ask.tool_results)
        return answer(ask) if done else Reply(call=(ask.tool("shell"), {"command": "sh status.sh"}))

    world.model.script = script
    tag = world.ask(words="Tell me when the build is through {}")
    await settled(world)
    expect(world.answers(tag) == 1, f"the wait was taken for a loop: {world.last_shown()}")
