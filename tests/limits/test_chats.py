"""The bounds of replies, of people and of groups."""

import asyncio
import re

import pytest

from tests.channels.contract.conftest import Stage
from tests.channels.contract.platform import GROUP
from tests.channels.contract.test_telegram_content import ANONYMOUS, png
from tests.limits.table import bound
from tests.support.loop import now
from tests.support.model import Reply, error, write
from tests.support.telegram import LOST, ME, OTHER, STRANGER
from tests.support.telegram import error as refusal
from turnkeeper.channels.telegram import photos
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Overheard
from turnkeeper.engine.conversation import access
from turnkeeper.store.queries import overheard

with_history = pytest.mark.parametrize("name", ["discord", "slack"])


async def staged(world, name, **settings):
    await (stage := Stage(world, name)).start(**settings)
    return stage


@bound("A formatted answer")
@pytest.mark.parametrize("name", ["telegram", "discord", "slack"])
async def test_a_long_answer(world, trial, name):
    stage = await staged(world, name, sweep_s=60)
    world.model.play(Reply([f"~~~\n§{'x' * 99}\n~~~\n\n" * (trial.n // 110)]))
    await stage.exchange("Q1")
    screen = "".join(stage.screen())
    assert (screen.count("§"), "~~~" in screen) == (trial.n // 110, trial.over)


@bound("A post on Telegram", "A post on Discord", "A post on Slack", "A post on Matrix", "A post on WhatsApp")
async def test_a_post(world, trial):
    stage = await staged(world, trial.what.split()[-1].lower())
    world.model.play(Reply(["x" * trial.n]))
    await stage.exchange("Q1")
    assert stage.screen() == ["x" * trial.kept] * (10 if trial.over else 1)


@bound("Posts to Telegram", "Posts to Discord", "Posts to Slack", "Posts to Matrix", "Posts to WhatsApp")
async def test_many_posts(world, trial):
    stage = await staged(world, trial.what.split()[-1].lower())
    for _ in range(trial.n):
        stage.platform.say("!mode" if stage.name in ("discord", "slack") else "/mode")
    await stage.settle()
    assert (len(stage.screen()), stage.platform.limited) == (trial.n, 0)


@bound("Edits and receipts on Slack")
async def test_many_previews(world, trial):
    stage, people = Stage(world, "slack"), range(2000, 2000 + trial.n)
    await stage.start(**stage.platform.environment(4, people, [ME]))
    world.model.script = lambda ask: Reply("word " * 8 + ask.answer, seconds=4)
    for person in people:
        stage.platform.say("Q1", person)
    await stage.settle()
    assert ({tuple(stage.answers(person)) for person in people}, stage.platform.limited) == ({("A1",)}, 0)


@bound("A platform failing a delivery")
async def test_a_failing_platform(world, trial):
    await world.start()
    world.telegram.fail(["sendMessage"], lambda: refusal(502, "Bad Gateway"), times=10**6)
    world.ask()
    await asyncio.sleep(60)
    await world.end()
    await asyncio.sleep(trial.n - 120)
    await world.start()
    await asyncio.sleep(60)
    world.telegram.fault = None
    await world.settle()
    trial.saw(await world.command("/why"))
    world.say("/retry")
    await world.answered_once_in_order()


@bound("Resends after a lost response")
async def test_lost_responses(world, trial):
    await world.start()
    world.telegram.fail(["sendMessage"], lambda: LOST, times=trial.n)
    await world.exchange()
    world.telegram.fault = None
    await world.exchange()
    answers = [text for text in world.screen() if not text.startswith("A reply of mine")]
    assert answers == ["A1", *["A1\n\n(This may be a repeat.)"] * trial.kept, "A2"]
    trial.saw(*world.screen())


@bound("The same notice of a park or an unreadable kind")
async def test_one_notice_again_and_again(world, trial):
    await world.start()
    world.model.script = lambda _: error(401)
    for _ in range(trial.n):
        world.ask()
        await asyncio.sleep(1)
    await world.settle()
    assert (len(world.screen()), world.fates()) == (trial.kept, ["parked"] * trial.n)


@bound("Lines of `/why`")
async def test_a_long_account(world, trial):
    await world.start()
    world.model.play(*(Reply(calls=[write(f"{number}.txt")]) for number in range(trial.n - 5)))
    await world.exchange()
    trial.saw(account := await world.command("/why"))
    assert trial.limit - 4 <= account.count("\n") - account.count("write_file") <= trial.limit + 1


@bound("Sessions in `/resume`")
async def test_many_sessions(world, trial):
    await world.start()
    for _ in range(trial.n - 1):
        await world.exchange(), await world.command("/new")
    await world.exchange()
    assert len(re.findall(r"\bQ\d+", await world.command("/resume"))) == trial.kept
    await world.command("/resume 1"), await world.exchange()
    assert world.model.asks[-1].questions[0] == "Q1"


@bound("Pending pairing requests on one channel", "Pairing requests told to an admin")
async def test_strangers(world, trial):
    await world.start()
    await world.exchange()
    for person in (people := range(5000, 5000 + trial.n)):
        world.say("Hello", person)
    await world.settle()
    told = world.notices() if "admin" in trial.what else [text for person in people for text in world.screen(person)]
    assert (len(told), len(world.model.asks)) == (trial.kept, 1)


@bound(
    "The wait for the answer to a question about a request",
    "A question about a request",
    "A request, as shown to the model that explains it",
)
async def test_a_question_about_a_request(world, trial):
    is_wait, is_request = trial.what.startswith("The wait"), trial.what.startswith("A request")
    await world.start()
    world.model.play(Reply(calls=[write("AGENTS.md", "x" * (trial.n - 200 if is_request else 1))]))
    world.model.summarise = lambda _: Reply("It writes.", wait=trial.n if is_wait else 0)
    world.ask()
    await world.until(lambda: world.rows("SELECT 1 FROM deliveries WHERE chunk LIKE '%/approve%' AND state = 'sent'"))
    # Telegram splits a text of more than 4,096 characters, so the long question stays below that.
    world.say("Why?" if is_wait or is_request else "Why?".ljust(min(trial.n, 3000), "?"))
    await asyncio.sleep(70)
    trial.saw(*world.screen(), *(ask.text() for ask in world.model.summaries))
    assert ("It writes." in world.screen()) == (is_request or not trial.over)


@bound("Models in one reply to `/model`")
async def test_many_models(world, trial):
    world.model.listed = ["main", *(f"m{number}" for number in range(trial.n - 1))]
    await world.start(ANTHROPIC_API_KEY="", ANTHROPIC_BASE_URL="")
    trial.saw(await world.command("/model"))
    assert len(world.telegram.last()["buttons"]) == trial.kept + trial.over


@bound("The wait for a provider's list of models")
async def test_a_slow_list_of_models(world, trial):
    world.model.listed, world.model.list_wait = ["other"], trial.n
    await world.start()
    trial.saw(await world.command("/model"))
    assert (len(world.telegram.last()["buttons"]) == 1) == trial.over


@bound("A pairing code")
async def test_an_old_pairing_code(world, trial):
    await world.start()
    code = (await world.command("Hello", STRANGER)).split()[-1]
    await world.sleep_until(now() + trial.n)
    try:
        trial.saw((await world.store.submit(lambda tx: access.approve(tx, code, now()))).name)
    except SetupError as refused:
        trial.saw(str(refused))


@bound("A code from `/link`")
async def test_an_old_link_code(world, trial):
    await world.start()
    command = (await world.command("/link")).splitlines()[-1]
    await world.sleep_until(now() + trial.n)
    trial.saw(reply := await world.command(command, OTHER))
    assert reply.startswith("Linked") != trial.over


@bound("Overheard posts in a place", "An overheard post's text", "An overheard post's age")
async def test_overheard_talk(world, trial):
    stage, aged = await staged(world, "telegram"), "age" in trial.what
    for text in ["§"] if aged else ["§" * trial.n] if "text" in trial.what else ["§"] * trial.n:
        stage.platform.say(text, OTHER, group=GROUP)
    await world.sleep_until(now() + 5 + trial.n * aged)
    await stage.exchange("Q1", group=GROUP, mention=True)
    expected = (not trial.over) if aged else trial.kept - (trial.over and "text" in trial.what)
    assert world.model.asks[-1].text().count("§") == expected


@bound("Overheard files with one message", "An overheard file's age")
async def test_overheard_files(world, trial):
    await world.start()
    aged = "file's age" in trial.what
    for number in range(1 if aged else trial.n):
        world.say(chat=-100, document=world.telegram.file(b"\0" + bytes([number])))
    await world.sleep_until(now() + (trial.n if aged else 5))
    await world.exchange("@test_bot {}", chat=-100)
    assert len(list(world.workspace.glob("groups/*/received/*"))) == (int(not trial.over) if aged else trial.kept)


@bound("Notices to an anonymous sender who is not let in")
async def test_an_anonymous_sender(world, trial):
    await world.start()
    for _ in range(trial.n):
        await world.exchange("@test_bot {}", chat=-100, **ANONYMOUS)
    assert len(world.screen(-100)) == trial.kept


@bound("A picture that Telegram shows as a photo")
def test_a_large_picture(trial):
    assert photos.is_photo(png(8).ljust(trial.n, b"\0")) != trial.over


@bound("Overheard posts in all")
async def test_talk_in_many_groups(world, trial):
    def hear(tx):
        for n in range(first, first + 100):
            overheard.add(tx, Overheard(key=str(n), place=str(n // 10), name="Ann", text="Hello", at=n))

    await world.start()
    for first in range(0, trial.n, 100):  # noqa: B007
        await world.store.submit(hear)
    assert world.rows("SELECT count(*), max(at) FROM overheard") == [(trial.kept, trial.n - 1)]


@bound("A thread's earlier posts")
@with_history
async def test_a_long_thread(world, trial, name):
    stage = await staged(world, name)
    root = stage.platform.say("Begin", OTHER, group=GROUP)
    for n in range(trial.n):
        stage.platform.say(f"§{n}", OTHER, group=GROUP, thread=root)
    await stage.exchange("Q1", group=GROUP, thread=root, mention=True)
    heard = re.findall(r"§(\d+)", world.model.asks[-1].text())
    assert list(map(int, heard)) == list(range(trial.n))[-trial.limit + (name == "slack") :]


async def missing(stage, texts, seconds=600, people=(ME,), last="", **where):
    await stage.settle()
    await stage.world.end()
    await asyncio.sleep(5)
    for person in people:
        for text in texts:
            stage.platform.say(text, person, **where)
    if last:
        stage.platform.say(last, **where)
    await asyncio.sleep(seconds)
    await stage.start()
    await asyncio.sleep(600)
    await stage.settle()


@bound("Downtime that is caught up with")
@with_history
async def test_downtime(world, trial, name):
    stage = await staged(world, name, sweep_s=60)
    stage.platform.say("Q1")
    await missing(stage, ["Q2"], trial.n)
    await stage.exchange("Q3")
    trial.saw(*stage.screen())
    assert stage.answers() == (["A1", "A3"] if trial.over else ["A1", "A2", "A3"])


@bound("Missed posts in a place")
@with_history
async def test_many_missed_posts(world, trial, name):
    stage = await staged(world, name, sweep_s=60)
    stage.platform.say("Hello")
    await missing(stage, [f"Q{n}" for n in range(trial.n)])
    trial.saw(*stage.screen())
    fates = world.fates()[1:]
    assert (len(fates), stage.answers()[0]) == (trial.kept, f"A{trial.n - trial.kept}")
    assert "messages are waiting already" in "".join(stage.screen())
    assert len(stage.answers()) == fates.count("answered") == trial.kept - fates.count("refused")


@bound("Conversations that are caught up with")
async def test_many_missed_chats(world, trial):
    stage, people = Stage(world, "discord"), range(10_000, 10_000 + trial.n)
    await stage.start(sweep_s=60, **stage.platform.environment(4, people, [ME]))
    for person in people:
        stage.platform.say("!mode", person)
        await asyncio.sleep(0.1)
    await missing(stage, ["Q1"], people=people)
    assert [person for person in people if stage.answers(person)] == list(people[-trial.limit :])
    trial.saw(*stage.screen(people[-trial.kept - trial.over]))
    await stage.exchange("Q2", people[0])
    assert stage.answers(people[0])[-1] == "A2"


@bound("Slack chats read for new talk")
async def test_many_new_chats(world, trial):
    stage, people = Stage(world, "slack"), range(10_000, 10_000 + trial.n)
    await stage.start(sweep_s=60, **stage.platform.environment(4, people, [ME]))
    await missing(stage, ["Q1"], people=people)
    assert sum(stage.answers(person) == ["A1"] for person in people) == trial.kept
    trial.saw(*(text for person in people for text in stage.screen(person)))


@bound("A Slack thread's missed replies")
async def test_a_busy_thread(world, trial):
    stage = await staged(world, "slack", sweep_s=60)
    root = await stage.exchange("Q1", group=GROUP, mention=True)
    await missing(stage, ["Chatter"] * (trial.n - 1), people=[OTHER], last="Q2", group=GROUP, thread=root)
    assert stage.answers(group=GROUP) == (["A1"] if trial.over else ["A1", "A2"])
    trial.saw(*stage.screen(group=GROUP))


@bound("A look-up of a name on Slack")
async def test_a_slow_name(world, trial):
    stage = await staged(world, "slack")
    stage.platform.delays[f"U{ME}"] = 10 if trial.over else 0.99
    await stage.exchange("Q1")
    assert (stage.answers(), f", U{ME}]" in world.model.asks[0].text()) == (["A1"], trial.over)


@bound("Updates set aside")
async def test_unreadable_updates(world, trial):
    world.may_crash = True
    await world.start()
    for _ in range(trial.n):
        world.telegram.push(message={"text": "No chat"})
    world.ask()
    await world.answered_once_in_order()
    assert world.rows("SELECT count(*) FROM set_aside") == [(trial.kept,)]
