"""Reads a phrase that has a time of day, such as "friday 9am" or "every weekday at 7:30".

The whole phrase must fit, so no word is ever ignored. One that people read in two ways, such as "next friday" or
"friday at midnight", does not fit.
"""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {name: day for day, full in enumerate(_WEEK) for name in (full, full[:3])} | {"tues": 1, "thur": 3, "thurs": 3}
_SETS_OF_DAYS = {"day": range(7), "weekday": range(5), "weekend": range(5, 7)}

_CLOCK = r"(?:at )?(?P<clock>noon|midday|midnight|(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))?(?: ?(?P<half>[ap])\.?m\.?)?)"
_ORDERS = (rf"(?:(?P<days>.+?),? )??{_CLOCK}", rf"{_CLOCK},? (?P<days>.+)")


@dataclass(frozen=True)
class Weekly:
    """A time of day on some days of each week."""

    days: frozenset[int]  # Monday is 0
    at: time

    @property
    def cron(self) -> str:
        numbers = sorted(day + 1 for day in self.days)
        days = ",".join(map(str, numbers))
        if len(numbers) == len(_WEEK):
            days = "*"
        elif len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
            days = f"{numbers[0]}-{numbers[-1]}"
        return f"{self.at.minute} {self.at.hour} * * {days}"


def read(text: str, now: datetime) -> Weekly | datetime | None:
    """Returns what the phrase means in the zone of `now`, or None if it is no such phrase."""
    for order in _ORDERS:
        found = re.fullmatch(order, text.lower(), re.ASCII)
        if not found or (at := _time_of_day(found)) is None:
            continue
        days = (found["days"] or "").removeprefix("on ")
        weekly = _repeating_days(days)
        if found["clock"] == "midnight" and days and len(weekly) < len(_WEEK):
            return None  # it may be that day's start or its end
        return Weekly(weekly, at) if weekly else _once(days, at, now)
    return None


def _time_of_day(found: re.Match[str]) -> time | None:
    """Returns the time. An hour without am or pm is on the 24-hour clock."""
    if not found["hour"]:
        return time(0 if found["clock"] == "midnight" else 12)
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    if found["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    elif "." in found["clock"] and found["clock"] == found.string:  # by itself, "9.10" may be a date
        return None
    return time(hour, minute) if hour < 24 and minute < 60 else None


def _repeating_days(words: str) -> frozenset[int]:
    """Returns the days that "every monday and thursday" or "weekdays" names, or none if the words do not repeat."""
    if words in ("daily", "everyday"):
        return frozenset(range(7))
    first, _, rest = words.partition(" ")
    says_every = first in ("every", "each")
    days: set[int] = set()
    for part in re.split(r",? (?:and|&) |, ?", rest if says_every else words):
        if not (says_every or part.endswith(("days", "weekends"))) or not (named := _days_of(part)):
            return frozenset()
        days.update(named)
    return frozenset(days)


def _days_of(part: str) -> list[int]:
    """Returns the days of "friday", "weekdays" or "monday to friday"."""
    if (singular := part.removesuffix("s")) in _SETS_OF_DAYS:
        return list(_SETS_OF_DAYS[singular])
    ends = [_DAYS.get(re.sub("days$", "day", name)) for name in re.split(r" to | through | ?- ?", part, maxsplit=1)]
    first, last = ends[0], ends[-1]
    if first is None or last is None:
        return []
    return [(first + ahead) % 7 for ahead in range((last - first) % 7 + 1)]


def _once(day: str, at: time, now: datetime) -> datetime | None:
    """Returns that time on that day. With no day, or with a day of the week, it is the next such time."""
    today = datetime.combine(now.date(), at, now.tzinfo)
    if day in ("today", "tomorrow"):
        return today + timedelta(days=day == "tomorrow")
    if not day:
        return today if today > now else today + timedelta(days=1)
    if day in _DAYS:
        coming = today + timedelta(days=(_DAYS[day] - now.weekday()) % 7)
        return coming if coming > now else coming + timedelta(weeks=1)
    try:
        return datetime.combine(date.fromisoformat(day), at, now.tzinfo)
    except ValueError:
        return None
