"""The words for a schedule's time, and what a change of time zone does to it."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.engine.features.test_memory import GROUP
from tests.engine.features.test_schedules import paris
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER
from turnkeeper.engine.features.schedules import timing

SATURDAY_NOON = paris(2027, 3, 27, 12)  # the clocks change that night


def parse(text):
    return timing.parse(text, "Europe/Paris", SATURDAY_NOON)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tomorrow at 9", paris(2027, 3, 28, 9)),
        ("tomorrow 9am", paris(2027, 3, 28, 9)),
        ("9 a.m. tomorrow", paris(2027, 3, 28, 9)),
        ("9:30", paris(2027, 3, 28, 9, 30)),
        ("18:00", paris(2027, 3, 27, 18)),
        ("9.30pm", paris(2027, 3, 27, 21, 30)),
        ("at 21.30", paris(2027, 3, 27, 21, 30)),
        ("12:15 PM", paris(2027, 3, 27, 12, 15)),
        ("12:15am", paris(2027, 3, 28, 0, 15)),
        ("at noon", paris(2027, 3, 28, 12)),
        ("midnight", paris(2027, 3, 28)),
        ("Friday 9am", paris(2027, 4, 2, 9)),
        ("at 9 on fri", paris(2027, 4, 2, 9)),
        ("saturday 1pm", paris(2027, 3, 27, 13)),
        ("on saturday, 11am", paris(2027, 4, 3, 11)),
        ("friday 9am Asia/Tokyo", paris(2027, 4, 2, 2)),
        ("2027-04-01 at 6pm", paris(2027, 4, 1, 18)),
        ("2027-04-01 9:00:30", paris(2027, 4, 1, 9, 0, 30)),
        ("2027-04-01T09:00Z", paris(2027, 4, 1, 11)),
        ("2027-04-01 09:00 America/New_York", paris(2027, 4, 1, 15)),
        ("in 1h 30 minutes", paris(2027, 3, 27, 13, 30)),
        ("Every hour", paris(2027, 3, 27, 13)),
        ("every day at 8", paris(2027, 3, 28, 8)),
        ("0 8 * * mon-fri", paris(2027, 3, 29, 8)),
        ("*/15 * * * */2", paris(2027, 3, 27, 12, 15)),
    ],
)
def test_the_first_time_that_the_words_mean(text, expected):
    assert parse(text)[1] == expected


@pytest.mark.parametrize(
    ("text", "cron"),
    [
        ("every day at 8", "0 8 * * *"),
        ("daily at midnight", "0 0 * * *"),
        ("at 8pm every day", "0 20 * * *"),
        ("every weekday at 7:30", "30 7 * * 1-5"),
        ("on weekends at noon", "0 12 * * 6,7"),
        ("every monday and thursday 6pm", "0 18 * * 1,4"),
        ("every Tues, Thurs, and Sun at 9", "0 9 * * 2,4,7"),
        ("every friday to monday at 9", "0 9 * * 1,5,6,7"),
        ("every fri-sun 9am", "0 9 * * 5-7"),
        ("sundays 9.30am", "30 9 * * 7"),
    ],
)
def test_a_phrase_that_repeats(text, cron):
    when, due_at = parse(text)
    assert when.cron == cron
    assert " next " in timing.describe(when, due_at)


@pytest.mark.parametrize(
    "text",
    [
        *("next friday 9am", "friday at midnight", "every friday at midnight", "monday and thursday 6pm", "9.10"),
        *(
            "friday",
            "every monday",
            "every other day at 8",
            "every 2 days at 8",
            "tonight at 8",
            "tues and 9",
            "3/4 9am",
        ),
        *("every day at 8 and 20", "every day at 8 except sunday", "13pm", "0am", "25:00", "9:60", "2027-02-30 9am"),
        *("* * * * * *", "in " + "s " * 90 + "x", "in 1h" + " " * 200 + "30m", "٩", ""),
    ],
)
def test_words_that_are_unclear_are_refused_with_the_forms_that_work(text):
    with pytest.raises(ValueError, match=r'is not a time.*"every day at 8"'):
        parse(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("61 8 * * *", r"not a cron expression \(bad minute"),
        ("0 0 31 2 *", "not a cron expression"),
        ("0 8 * * * Europe/Pariss", "is it Europe/Paris"),
        ("2020-01-01", "is past"),
        ("0001-01-01 9am", "is past"),
        ("today 9am", "is past"),
        ("every 5s", "from a minute"),
        ("in 999999999w", "20 years"),
    ],
)
def test_a_time_that_cannot_be_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text)


def test_each_form_that_a_refusal_offers_works():
    assert [parse(form)[1] > SATURDAY_NOON for form in timing.FORMS.split('"')[1::2]] == [True] * 8


# The world begins on Friday 2027-01-15 at 08:00 UTC, which is 17:00 in Tokyo.


def tokyo(*parts):
    return datetime(*parts, tzinfo=ZoneInfo("Asia/Tokyo")).timestamp()


def due_times(world):
    return [due_at for (due_at,) in world.rows("SELECT due_at FROM schedules ORDER BY id")]


async def add(world, *times, **where):
    return [await world.command(f"/schedules remind {when} | Tea", **where) for when in times]


@pytest.mark.both_databases
async def test_schedules_for_a_time_of_day_follow_their_makers_zone(world):
    await world.start(timezone="UTC")
    moving, passed = ["every day at 7", "tomorrow 9am"], ["at noon"]
    fixed = ["every day at 7 UTC", "2027-02-01T09:00Z", "in 2h", "every 3h"]
    told = await add(world, *moving, *passed, *fixed)
    assert ["no time zone, so I used UTC. Set it as in /timezone" in one for one in told] == [True] * 3 + [False] * 4
    await add(world, "every day at 7", user=OTHER)
    before = due_times(world)
    assert (await world.command("/timezone asia/tokyo")).splitlines() == [
        "Your time zone is Asia/Tokyo, where it is Fri 2027-01-15 17:00 JST.",
        "These schedules have moved to the same time of day there:",
        "1. At 07:00 every day (Asia/Tokyo), next Sat 2027-01-16 07:00 JST. Remind: Tea",
        "2. Sat 2027-01-16 09:00 JST. Remind: Tea",
        "These schedules stay as they were, since their time has passed there:",
        "3. Fri 2027-01-15 12:00 UTC. Remind: Tea",
    ]
    assert due_times(world) == [tokyo(2027, 1, 16, 7), tokyo(2027, 1, 16, 9), *before[2:]]
    assert "time zone" not in (await add(world, "9am"))[0]


async def test_a_schedule_of_an_earlier_release_follows_if_it_was_for_a_time_of_day_in_its_makers_zone(world):
    await world.start(timezone="UTC")
    await add(world, "0 7 * * *", "tomorrow 9:00", "0 7 * * * Europe/Paris", "in 20h")
    world.rows("""UPDATE schedules SET "when" = json_remove("when", '$.zone_source', '$.after_delay')""")
    before = due_times(world)
    await world.command("/timezone Asia/Tokyo")
    assert due_times(world) == [tokyo(2027, 1, 16, 7), tokyo(2027, 1, 16, 9), *before[2:]]


async def test_linked_accounts_schedules_follow_and_a_group_is_not_shown_them(world):
    await world.start(timezone="UTC")
    await add(world, "every day at 7", user=OTHER)
    await world.command("/timezone Europe/Paris")
    code = (await world.command("/link")).splitlines()[-1]
    assert "1. At 07:00 every day (Europe/Paris)" in await world.command(code, OTHER)
    told = await world.command("/timezone Asia/Tokyo", chat=GROUP)
    assert (told.splitlines()[-1], "Tea" in told) == ("1 schedule in other chats.", False)
    assert due_times(world) == [tokyo(2027, 1, 16, 7)]


async def test_the_agent_sets_the_zone_and_uses_it_in_the_same_turn(world):
    await world.start(timezone="UTC", TELEGRAM_ADMINS=ME)
    steps = [{"action": "zone", "text": name} for name in ("Tokyo", "Asia/Tokyo")]
    steps.append({"action": "remind", "when": "17:01", "text": "Tea"})
    world.model.play(Reply(calls=[("schedule", step) for step in steps]))
    await world.exchange(user=OTHER)
    assert "is it Asia/Tokyo?" in world.model.asks[-1].results[0]
    assert world.screen(OTHER)[0].endswith("17:00 JST.\n/timezone UTC changes it back.")
    await asyncio.sleep(60)
    assert world.screen(OTHER)[-1] == "⏰ Tea"
    assert "You have set no time zone, so I use UTC" in await world.command("/timezone")
