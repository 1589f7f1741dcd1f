"""Notes, search, the persona and skills."""

import asyncio
import re

import pytest

from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER

GROUP, THIRD = -100, 1003


def remember(text, *forget):
    return "remember", {"text": text, "forget": list(forget)}


def search(query):
    return "search_history", {"query": query}


async def use(world, *calls, words="{}", **where):
    """Returns their results."""
    world.model.play(Reply(calls=list(calls)))
    await world.exchange(f"{words} @test_bot" if where.get("chat") else words, **where)
    return world.model.asks[-1].results[-len(calls) :]


def system(world):
    return world.model.asks[-1].text("system")


async def test_a_note_is_announced_leaves_the_prefix_alone_and_can_be_erased(world):
    await world.start()
    (world.folder / "SOUL.md").write_text("Be terse.")
    await use(world, remember("Likes tea"), remember("Has a cat"))
    assert world.screen()[0] == "Noted: Likes tea\n/memory forget 1 erases it."
    (world.folder / "SOUL.md").write_text("Be florid.")
    await world.restart()
    await use(world, remember("Likes coffee"))
    assert len({ask.text("system") for ask in world.model.asks}) == 1
    await use(world, remember("Likes coffee", 1))
    await world.command("/new")
    await world.exchange()
    assert system(world).endswith("Be florid.\n\nYour notes on this person or group:\n2. Has a cat\n3. Likes coffee")
    assert "2. Has a cat" in await world.command("/memory")
    assert "Erased 1 note" in await world.command("/memory forget 2")
    await world.exchange()
    assert "cat" not in system(world).partition("Your notes")[2]
    assert "300 characters" in (await use(world, remember("x" * 301)))[0]


@pytest.mark.both_databases
async def test_nobody_reaches_anothers_notes_history_or_files(world):
    await world.start(TELEGRAM_ADMINS=ME, TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER},{THIRD}")
    places = {"admin": {"user": ME}, "guest": {"user": OTHER}, "third": {"user": THIRD}, "group": {"chat": GROUP}}
    for name, where in places.items():
        await use(world, remember(f"Note of {name}"), write(f"{name}.txt", name), words=f"{{}} hush {name}", **where)
    for number, (name, where) in enumerate(places.items(), 1):
        await world.command("/new", **where)
        (found, refused) = await use(world, search("hush"), remember("", number % 4 + 1), **where)
        for text, prefix in ((found, "hush"), (refused, "Note of"), (system(world), "Note of")):
            assert [other for other in places if f"{prefix} {other}" in text] == [name]
        assert "Erased" not in await world.command(f"/memory forget {number % 4 + 1}", **where)
    paths = ("../../admin.txt", "../3/third.txt", str(world.folder / "turnkeeper.db"))
    results = await use(
        world, *(("read_file", {"path": path}) for path in paths), ("search_files", {"query": "third"}), user=OTHER
    )
    assert ["outside the workspace" in result for result in results[:3]] == [True] * 3
    assert "third.txt" not in results[3]
    assert "shell" not in [tool["function"]["name"] for tool in world.model.asks[-1].body["tools"]]


async def test_a_personal_group_has_its_admins_notes_only_when_they_ask(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await use(world, remember("Private"))
    assert "Only an admin" in await world.command("/memory personal", OTHER, chat=GROUP)
    await world.command("/memory personal", chat=GROUP)
    for user, words in ((ME, "{} @test_bot"), (OTHER, "{} @test_bot"), (ME, "{} @test_bot")):
        await world.exchange(words, user, GROUP, message_thread_id=5, is_topic_message=True)
        assert ("Private" in system(world)) == (user == ME)
    await world.command("/memory shared", chat=GROUP)
    await world.exchange("{} @test_bot", ME, GROUP, message_thread_id=5, is_topic_message=True)
    assert "Private" not in system(world)


@pytest.mark.both_databases
async def test_linked_accounts_share_notes_and_history_but_not_rights(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await use(world, remember("Likes tea"), words="{} about Lisbon")
    await world.exchange(user=OTHER)
    link = (await world.command("/link")).splitlines()[-1]
    assert "wrong" in await world.command(link + "X", OTHER)
    assert "Linked with" in await world.command(link, OTHER)
    assert "used" in await world.command(link, OTHER)
    assert "about Lisbon" in (await use(world, search("lisbon"), user=OTHER))[0]
    assert "Likes tea" in system(world)
    assert "Only an admin" in await world.command("/model", OTHER)
    await world.command("/link off")
    assert "Nothing has" in (await use(world, search("about Lisbon"), user=OTHER))[0]
    assert "Likes tea" not in system(world)


@pytest.mark.both_databases
async def test_search_finds_words_in_languages_without_spaces(world):
    await world.start()
    said = [
        "我们明天去北京开会",
        "東京の天気はどうですか",
        "วันนี้อากาศดีมาก",
        "서울에서 만나요",
        "The Café was running late",
        "Привет из Москвы",
    ]
    for text in said:
        await world.exchange(text)
    await world.command("/new")
    found = await use(world, *map(search, ("北京", "天気", "อากาศ", "서울", "cafe runs", "москвы")))
    assert [result.partition("] ")[2] for result in found] == said
    odd = await use(world, *map(search, ("京北", '" OR place:p2 *', "NEAR(", "", "\x00")))
    assert all(result.startswith("Nothing has") for result in odd)


@pytest.mark.both_databases
async def test_search_ranks_by_relevance_and_then_by_recency(world, monkeypatch):
    await world.start()
    world.model.script = lambda _: Reply("Fine.")
    said = ["The boiler in the flat", "The boiler leaks", "A flat tyre", "What is the flat like", "Our flat is small"]
    for text in said:
        await world.exchange(text)
    (found,) = await use(world, search("what did I say about the flat's boilers, zebra"))
    assert [line.partition("] ")[2] for line in found.splitlines()] == [said[n] for n in (0, 1, 4, 3, 2)]
    monkeypatch.setattr("turnkeeper.store.queries.search.MATCHES", 1)
    assert (await use(world, search("flat boiler")))[0].splitlines()[0].endswith(said[0]), "however old it is"


@pytest.mark.both_databases
async def test_a_hit_opens_with_the_talk_around_it_for_those_who_may_see_it(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await use(world, write("a.txt", "hush"), words="Before")
    await world.command("/schedules remind in 1s | Water the ferns")
    await asyncio.sleep(5)
    await world.exchange("After " + "word " * 150 + "end")
    await world.command("/new")
    (found,) = await use(world, search("fern"))
    number = int(re.fullmatch(r"\[#(\d+), .*, posted to the chat\] ⏰ Water the ferns", found)[1])
    opening = ("search_history", {"around": number})
    (opened,) = await use(world, opening)
    assert [line.partition("] ")[2].split()[0] for line in opened.splitlines()] == [
        "Before",
        "Nothing",
        "⏰",
        "After",
        "Nothing",
    ]
    assert "word end" in opened
    for where in ({"user": OTHER}, {"chat": GROUP}):
        assert "there is no message" in (await use(world, opening, **where))[0]
    no_talk = (("search_history", {"around": other}) for other in (number - 2, -1, 10**30))  # first, a tool's result
    assert ["there is no message" in result for result in await use(world, *no_talk)] == [True] * 3


@pytest.mark.parametrize(
    "save", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")], ids=["unix", "windows"]
)
async def test_skills_and_orders_are_read_however_they_were_saved(world, save):
    files = {
        "SOUL.md": "Be kind.\nAlways.\n",
        "workspace/AGENTS.md": "Use tabs.\n",
        "skills/trip-plan/SKILL.md": "---\nname: trip-plan\ndescription: >\n  Plans\n  trips.\n---\n"
        "Book early.\nPack light.\n",
        "skills/work/notes/SKILL.md": "---\ndescription: Takes notes.\n---\nWrite.",
        "skills/colon/SKILL.md": "---\nname: colon\nlicense: Use when: ever\n---\n",
        "skills/bare/SKILL.md": "No head.",
    }
    for name, text in files.items():
        (world.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (world.folder / name).write_bytes(save(text))
    await world.start(TELEGRAM_ADMINS=ME)
    (read,) = await use(world, ("read_file", {"path": str(world.folder / "skills/trip-plan/SKILL.md")}), user=OTHER)
    assert "Book early." in read
    assert "Use tabs." not in system(world)
    await world.exchange("/trip_plan {} Lisbon")
    for part in (
        ":\nBe kind.\nAlways.\n\n",
        ":\nUse tabs.\n\n",
        "- trip-plan: Plans trips.\n- notes: Takes notes. (NAME is work/notes)",
    ):
        assert part in system(world)
    assert "Book early" not in system(world)
    assert "]\nBook early.\nPack light.\n/trip_plan Q2 Lisbon" in world.model.asks[-1].text("user")
    answer, bare, colon = world.screen()
    assert (answer, "between two lines of ---" in bare, "not YAML in line 3" in colon) == ("A2", True, True)
    assert (await world.command("/skills")).startswith("/trip-plan - Plans trips.\n/notes")


async def test_a_guest_does_not_get_the_folder_of_one_whose_message_is_parked(world):
    await world.start(TELEGRAM_ADMINS=ME, TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER},{THIRD}")
    await use(world, write("diary.txt", "hush-hush"), user=OTHER)
    world.model.play(error(401, "Incorrect API key"))
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert world.fates()[-1] == "parked"
    world.model.script = lambda ask: (
        Reply(calls=[("read_file", {"path": "diary.txt"})])
        if "Q3" in ask.questions and not ask.results
        else Reply(ask.answer)
    )
    await world.exchange("{} @test_bot", THIRD, GROUP)
    assert "hush-hush" not in world.model.asks[-1].text()


async def test_private_notes_leave_a_group_that_is_made_shared_during_a_request(world):
    await world.start()
    await use(world, remember("Private"))
    await world.command("/memory personal", chat=GROUP)
    world.model.play(Reply("A2", wait=10))
    world.ask("{} @test_bot", ME, GROUP)
    await world.asks(3)
    await world.command("/memory shared", chat=GROUP)
    await world.settle()
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert "Private" not in system(world)


async def test_a_note_erased_during_a_request_stays_erased(world):
    await world.start()
    await use(world, remember("Has a cat"))
    await world.command("/new")
    world.model.play(Reply("A2", wait=10))
    world.ask()
    await world.asks(3)
    assert "Erased" in await world.command("/memory forget all")
    await world.settle()
    await world.exchange()
    assert "Has a cat" not in system(world)
    assert await world.command("/memory forget all") == "There are no notes to erase."


async def test_a_note_that_the_agent_erases_leaves_the_system_prompt_at_once(world):
    await world.start()
    world.model.play(Reply(calls=[("remember", {"text": "Likes zebras"})]))
    await world.exchange()
    await world.command("/new")
    world.model.play(Reply(calls=[("remember", {"forget": [1]})]))
    await world.exchange()
    assert ["Likes zebras" in ask.text("system") for ask in world.model.asks[-2:]] == [True, False]
