"""Reads the words that say when a schedule is due, and works out the times that they mean."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from tzlocal import get_localzone_name

from turnkeeper.core.rows import When, ZoneSource
from turnkeeper.core.text import clip, local, moment, zone
from turnkeeper.engine.features.schedules import phrases

SHORTEST_S = 60
LONGEST_S = 20 * 365 * 86400
PHRASE_CHARS = 200
FORMS = (
    'write "in 20m", "tomorrow 9am", "friday 18:30", "2031-05-09 09:00", "every 2h", "every day at 8", '
    '"every monday and thursday 6pm" or a cron expression such as "0 8 1 * *"'
)

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(?:(\d{1,9}(?:\.\d+)?) ?)?"
_SPAN += r"(w(?:eeks?)?|d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z]) ?"


def parse(text: str, zone_name: str, now: float) -> tuple[When, float]:
    """Returns the times that the text means, and the first of them. Raises `ValueError`, in words for a person."""
    if len(text.strip()) > PHRASE_CHARS:
        raise _not_a_time(text)
    words, when = text.split(), When(or_machines(zone_name), zone_source=ZoneSource.PERSON)
    if _names_a_zone(words):
        when = When(zone(words.pop()).key, zone_source=ZoneSource.NAMED)
    text = " ".join(words)
    if found := re.fullmatch(rf"(in|every) ((?:{_SPAN})+)", text.lower()):
        seconds = sum(float(n or 1) * _UNITS[unit[0]] for n, unit in re.findall(_SPAN, found[2]))
        if not (SHORTEST_S if found[1] == "every" else 1) <= seconds <= LONGEST_S:
            raise ValueError("an interval must be from a minute to 20 years")
        return replace(when, every_s=seconds) if found[1] == "every" else replace(when, after_delay=True), now + seconds
    meant = phrases.read(text, local(now, when.zone))
    if isinstance(meant, phrases.Weekly):
        return _first_of(replace(when, cron=meant.cron), now)
    if meant is None and len(words) == 5 and re.fullmatch(r"[\d*,/-]+", words[0]):
        return _first_of(replace(when, cron=text), now)
    if meant is None:
        meant = _iso_time(text)
        if meant.tzinfo:
            when = replace(when, zone_source=ZoneSource.NAMED)
    at = meant.replace(tzinfo=meant.tzinfo or ZoneInfo(when.zone)).timestamp()
    if not now < at <= now + LONGEST_S:
        raise ValueError(f"{text!r} is past, or over 20 years away. It is now {moment(now, when.zone)}")
    return when, at


def with_zone(text: str, zone_name: str) -> str:
    """Returns the text with that zone named, unless it is empty or names one. Raises `ValueError`."""
    words = text.split()
    return f"{text} {zone(zone_name).key}" if words and not _names_a_zone(words) else text


def _names_a_zone(words: list[str]) -> bool:
    return bool(words[1:] and re.fullmatch(r"[A-Za-z_]{3,}/[A-Za-z][\w/+-]*|UTC|GMT", words[-1], re.IGNORECASE))


def or_machines(zone_name: str) -> str:
    """Returns the zone's name, or that of the machine's zone if it is empty."""
    return zone_name or get_localzone_name() or "UTC"


def _first_of(when: When, now: float) -> tuple[When, float]:
    try:
        return when, next(_cron(when, now))
    except CronSimError as error:
        raise ValueError(f"{when.cron!r} is not a cron expression ({str(error).lower()}); {FORMS}") from None
    except StopIteration:
        raise ValueError(f"{when.cron!r} never comes") from None


def _iso_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(re.sub(r" (\d:)", r" 0\1", text))
    except ValueError:
        raise _not_a_time(text) from None


def _not_a_time(text: str) -> ValueError:
    return ValueError(f"{clip(text, 60)!r} is not a time that I can be sure of; {FORMS}")


def in_zone(when: When, due_at: float, zone_name: str, now: float) -> float | None:
    """Returns when a schedule is next due if its time of day is read in that zone, or None if that has passed."""
    if when.cron:  # a time that has come already is still owed
        return due_at if due_at <= now else next(_cron(replace(when, zone=zone_name), now), None)
    at = local(due_at, when.zone).replace(tzinfo=ZoneInfo(zone_name)).timestamp()
    return at if at > now else None


def around(when: When, due_at: float, now: float) -> tuple[float, float | None]:
    """Returns the latest due time up to now, and the next one if there is one."""
    if when.every_s:
        latest = due_at + (now - due_at) // when.every_s * when.every_s
        return latest, latest + when.every_s
    if when.cron:
        earlier = CronSim(when.cron, local(int(now) + 1, when.zone), reverse=True)
        latest = next((at for time in earlier if (at := time.timestamp()) <= now), 0)
        return max(due_at, latest), next(_cron(when, now), None)
    return due_at, None


def _cron(when: When, after: float) -> Iterator[float]:
    """Yields the times after that one. In the hour that comes twice, the library may name one in its first pass."""
    times = CronSim(when.cron, datetime.fromtimestamp(after, ZoneInfo(when.zone)))
    return (at for time in times if (at := time.timestamp()) > after)


def describe(when: When, due_at: float) -> str:
    at = moment(due_at, when.zone)
    if when.cron:
        return f"{repeats(when, due_at)} ({when.zone}), next {at}"
    return f"{repeats(when, due_at)}, next {at}" if when.every_s else at


def repeats(when: When, due_at: float) -> str:
    """Returns in words how a schedule repeats, or nothing if it fires once."""
    if when.cron:
        return CronSim(when.cron, local(due_at)).explain()
    unit = next(unit for unit, seconds in _UNITS.items() if when.every_s % seconds == 0 or unit == "s")
    return f"Every {when.every_s / _UNITS[unit]:.12g}{unit}" if when.every_s else ""
