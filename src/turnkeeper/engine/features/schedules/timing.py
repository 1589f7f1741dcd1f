"""Reads the words that say when a schedule is due, and works out the times that they mean."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from tzlocal import get_localzone_name

from turnkeeper.core.rows import When
from turnkeeper.core.text import clip, local, moment, zone

SHORTEST_S = 60
LONGEST_S = 20 * 365 * 86400
FORMS = 'write "2031-05-09 09:00", "tomorrow 9:00", "in 20m", "every 2h" or a cron expression such as "0 8 * * 1-5"'

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(?:(\d{1,9}(?:\.\d+)?) ?)?"
_SPAN += r"(w(?:eeks?)?|d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z]) ?"


def parse(text: str, zone_name: str, now: float) -> tuple[When, float]:
    """Returns the times that the text means, and the first of them. Raises `ValueError`, in words for a person."""
    words = text[:200].split()
    if words[1:] and re.fullmatch(r"[A-Za-z_]{3,}/[A-Za-z][\w/+-]*|UTC|GMT", words[-1], re.IGNORECASE):
        zone_name = zone(words.pop()).key
    zone_name, text = zone_name or get_localzone_name() or "UTC", " ".join(words)
    if found := re.fullmatch(rf"(in|every) ((?:{_SPAN})+)", text.lower()):
        seconds = sum(float(n or 1) * _UNITS[unit[0]] for n, unit in re.findall(_SPAN, found[2]))
        if not (SHORTEST_S if found[1] == "every" else 1) <= seconds <= LONGEST_S:
            raise ValueError("an interval must be from a minute to 20 years")
        times = When(zone_name, every_s=seconds) if found[1] == "every" else When(zone_name, after_delay=True)
        return times, now + seconds
    if len(words) == 5:
        try:
            when = When(zone_name, cron=text)
            return when, next(_cron(when, now))
        except CronSimError as error:
            raise ValueError(f"{text!r} is not a cron expression ({str(error).lower()}); {FORMS}") from None
        except StopIteration:
            raise ValueError(f"{text!r} never comes") from None
    at = _once(text, local(now, zone_name))
    if not now < at <= now + LONGEST_S:
        raise ValueError(f"{text!r} is past, or over 20 years away. It is now {moment(now, zone_name)}")
    return When(zone_name), at


def _once(text: str, now: datetime) -> float:
    """Returns the time that a date or a time of day means."""
    try:
        if found := re.fullmatch(r"(?:(today|tomorrow) )?(?:at )?(\d\d?)(?::(\d\d))?", text.lower()):
            at = now.replace(hour=int(found[2]), minute=int(found[3] or 0), second=0, microsecond=0, fold=0)
            if found[1] == "tomorrow" or (not found[1] and at <= now):
                at += timedelta(days=1)
            return at.timestamp()
        at = datetime.fromisoformat(re.sub(r" (\d:)", r" 0\1", text))
        return at.replace(tzinfo=at.tzinfo or now.tzinfo).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(f"{clip(text, 60)!r} is not a time; {FORMS}") from None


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
        return f"{CronSim(when.cron, local(due_at)).explain()} ({when.zone}), next {at}"
    unit = next(unit for unit, seconds in _UNITS.items() if when.every_s % seconds == 0 or unit == "s")
    return f"Every {when.every_s / _UNITS[unit]:g}{unit}, next {at}" if when.every_s else at
