"""Any words for a time: they are refused in our own words, or mean a future time that reads back as it is shown."""

import re
from zlib import crc32

from tests.fuzz.target import Parser, Target, as_text
from turnkeeper.core.text import local
from turnkeeper.engine.features.schedules import timing

_ZONES = ("UTC", "Europe/Paris", "America/New_York", "Australia/Lord_Howe", "Pacific/Kiritimati", "Asia/Kathmandu")
# An ordinary day, a leap day's eve, a year's last second, and the nights on which Paris and New York change clocks.
_NOWS = (1_800_000_000.25, 1_835_395_199, 1_830_297_599, 1_806_193_800, 1_824_942_600, 1_805_005_000, 1_825_566_000)
_REFUSAL = re.compile(r"is not a (time|cron)|is past, or over|never comes|an interval must be")


def phrase(data):
    text, number = as_text(data), crc32(data)
    zone, now = _ZONES[number % len(_ZONES)], _NOWS[number % len(_NOWS)]
    try:
        when, due_at = timing.parse(text, zone, now)
    except ValueError as error:
        refusal = str(error)
    else:
        return _keeps_time(when, due_at, now)
    assert _REFUSAL.search(refusal)
    assert len(refusal) < 3000
    return None


def _keeps_time(when, due_at, now):
    assert now < due_at
    shown = timing.describe(when, due_at)
    latest, following = timing.around(when, due_at, due_at)
    assert latest == due_at
    assert following is None or following >= due_at + timing.SHORTEST_S - 0.001
    latest, following = timing.around(when, due_at, later := due_at + 40 * 86400)
    assert due_at <= latest <= later + 0.001
    assert following is None or following > later
    moved = timing.in_zone(when, due_at, "Asia/Tokyo", now)
    assert moved is None or moved > now
    if when.every_s:
        again, _ = timing.parse(timing.repeats(when, due_at), when.zone, now)
        assert abs(again.every_s - when.every_s) < 1
    if when.cron:
        assert timing.parse(when.cron, when.zone, now)[1] == due_at
    if now + 86400 < due_at < now + timing.LONGEST_S - 86400:
        _, again = timing.parse(re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d", shown)[0], when.zone, now)
        assert f"{local(again, when.zone):%F %R}" == f"{local(due_at, when.zone):%F %R}"


SEEDS = [
    *("in 20m", "in 1 hour 30 minutes", "every 2h", "every 1.5 days", "every week", "tomorrow 9am", "noon today"),
    *("friday 18:30 Europe/Paris", "on tues at 7.15 p.m.", "2031-05-09 9:00", "2031-05-09T09:00+02:00", "2:30"),
    *("every day at midnight", "every monday and thursday 6pm", "weekdays, 8", "each mon-wed, sat at 2:30 UTC"),
    *("0 8 1 * *", "*/15 2-4 * jan,mar mon-fri", "30 2 L * *", "0 0 * * 5L", "0 0 * * 1#5", "0 0 LW 2 *", "0 0 30 2 *"),
]
_WORDS = (
    "in every each at on and to through am pm noon midnight today tomorrow daily weekend sunday sat feb UTC Asia/Tokyo"
)

TARGET = Target(
    sources=["engine/features/schedules/timing", "engine/features/schedules/phrases", "core/text"],
    words=[*(f" {word}" for word in _WORDS.split()), *"*/,-#L:.+TZW wdhms٣²İ", "0001-01-01", "9999-12-31", "999999"],
    parsers=[Parser(phrase, 4 * timing.PHRASE_CHARS, SEEDS, ["every 99.9w"])],
)
