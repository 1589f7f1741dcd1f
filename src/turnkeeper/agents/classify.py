"""Tells what kind of failure a provider's error is, from its status, codes and words together.

No one of them can be trusted: billing errors come as 400, 403, 429 and 500, and overflows as 200, 413 and 500.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from turnkeeper.core.failure import Failure, Kind
from turnkeeper.core.text import one_line

BODY_CHARS = 8000
DEPTH = 20


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# Matched against lower case, with underscores as spaces and without links.
_PER_MINUTE = _any(r"per[ -]?(min|sec)", r"\b[tr]pm\b")
_PER_DAY = _any(r"per[ -]?(day|week|month)", r"\b(daily|weekly|monthly)\b")
_BILLING = _any(
    r"insufficient (\w+ )?(quota|balance|credit|fund)",
    r"(credit|account) balance",
    r"(more|available|enough|out of|no) credits",
    r"(spend(ing)?|billing)( hard)? (limit|cap)",
    r"payment required|budget (has been )?exceeded",
)
_ALLOWANCE = _any(r"exceeded (your )?current quota", r"usage (limit|cap)")
_RATE = _any(r"rate[ -]?limit", r"too many requests", r"throttl", r"resource exhausted")
_BUSY = _any(r"overloaded", r"unavailable")
_OVERFLOW = _any(
    r"context (length|window|size|limit)",
    r"\bn ctx\b",
    r"(prompt|input|request|messages?|payload|entity|body)( is| was| are)? too (long|large)",
    r"max(imum)? (prompt|input|model|sequence) len|\bmaxlength\b",
    r"input (token|length)[^.]{0,60}exceed",
    r"exceed[^.]{0,30}token limit",
    r"reduce the length",
    r"max tokens[^.]{0,40}got -\d",  # what the prompt left of the window
)
_FILTER = _any(
    r"content[ -](filter|policy|management|moderation)",
    r"content[^.]{0,20}\brisk\b",
    r"(unsafe|sensitive|inappropriate|prohibited) content",
    r"\bflagged\b|safety (system|filter|reasons)|usage polic",
)
_KEY = _any(r"(invalid|incorrect|missing|expired)[^.]{0,12}api[ -]key", r"api key (is )?(not valid|invalid|expired)")
_WORKSPACE = "anthropic-workspace-id"  # the key alone does not say where it acts
_TAKES_NO_PICTURES = _any(r"image input|multimodal")  # local servers say so with a 500
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = (
    r"(\d+(?:\.\d+)?) ?(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z])"
)


def classify(status: int, headers: Mapping[str, str], body: object, now: float) -> Failure:
    """Returns the failure. Status 200 stands for an error inside a body or a stream. Header names are in lower case."""
    fields = list(_fields(body))
    words = re.sub(r"https?://\S+", " ", " . ".join(str(value) for _, value in fields)[:BODY_CHARS].lower())
    words = words.replace("_", " ")
    if status == 200:
        codes = (str(value) for name, value in fields if name in ("code", "status", "status_code"))
        status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 200)
    wait = _wait(headers, dict(fields), words, now)
    kind = _kind(status, words, wait)
    if kind is Kind.QUOTA and wait is not None and wait < 60:
        wait = None  # the pause between requests, not the quota's reset
    return Failure(kind, _cause(fields), 0 if status == 200 else status, wait)


def _kind(status: int, words: str, wait: float | None) -> Kind:
    sizes = re.search(r"limit:? (\d{1,18}), requested:? (\d{1,18})", words)
    if sizes and 0 < int(sizes[1]) < int(sizes[2]):
        return Kind.OVERFLOW  # this one request is above the cap, so no wait would help
    if status == 402 or _BILLING.search(words) or (_ALLOWANCE.search(words) and not _PER_MINUTE.search(words)):
        return Kind.QUOTA
    limited = status == 429 or bool(_RATE.search(words))
    # A daily limit that will clear in minutes is a rolling one. Seconds are a stock answer, and say nothing.
    if limited and _PER_DAY.search(words) and not (wait and 60 <= wait <= 900):
        return Kind.QUOTA
    if limited:
        return Kind.TRANSIENT if _BUSY.search(words) else Kind.RATE_LIMIT
    if status == 413 or _OVERFLOW.search(words):
        return Kind.OVERFLOW
    if _FILTER.search(words):
        return Kind.CONTENT_FILTER
    if status in (401, 403) or _KEY.search(words) or "authentication error" in words or _WORKSPACE in words:
        return Kind.AUTH
    may_pass = status >= 500 or status in (408, 409, 425, 499) or (status == 200 and "invalid request" not in words)
    return Kind.TRANSIENT if may_pass and not _TAKES_NO_PICTURES.search(words) else Kind.BAD_REQUEST


def _fields(value: object, name: str = "message", depth: int = DEPTH) -> Iterator[tuple[str, object]]:
    """Yields every leaf of an error's body, with its name. A proxy passes an error on as JSON in a string."""
    if not depth:
        return
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, key.lower(), depth - 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name, depth - 1)
    elif value is not None:
        yield name, value


def _cause(fields: list[tuple[str, object]]) -> str:
    said = [
        str(value) for name, value in fields if name in ("message", "error", "detail", "raw", "title", "status_msg")
    ]
    text = ": ".join(dict.fromkeys(said))[:BODY_CHARS]
    if title := re.search(r"<title>([^<]*)", text):
        text = title[1]
    return one_line(re.sub(r"\bsk-[\w*.-]{4,}", "[secret]", text), 400)  # some echo part of the key


def _wait(headers: Mapping[str, str], fields: Mapping[str, object], words: str, now: float) -> float | None:
    for wait in _waits(headers, fields, words, now):
        if 0 < wait < 40 * 86400:
            return wait
    return None


def _waits(headers: Mapping[str, str], fields: Mapping[str, object], words: str, now: float) -> Iterator[float]:
    """Yields the seconds to wait, in each of the ways that providers state them, the most exact first."""
    for source, name, unit in (
        (headers, "retry-after-ms", 0.001),
        (headers, "retry-after", 1),
        (fields, "resets_in_seconds", 1),
    ):
        with suppress(KeyError, ValueError):
            yield float(str(source[name])) * unit
    with suppress(KeyError, ValueError, OverflowError):
        yield parsedate_to_datetime(headers["retry-after"]).timestamp() - now
    if phrase := re.search(
        rf"(?:again|retry|resets?|available) (?:in|after) (?:about )?((?:{_SPAN}[ ,]*(?:and )?)+)", words
    ):
        spans = re.findall(_SPAN, phrase[1])
        yield sum(float(n) * _UNITS["ms" if unit.startswith(("ms", "milli")) else unit[0]] for n, unit in spans)
    for name in ("resets_at", "x-ratelimit-reset"):
        with suppress(KeyError, ValueError):
            at = float(str(fields[name]))
            yield (at / 1000 if at > 1e11 else at) - now
    if date := re.search(r"(\d{4}-\d\d-\d\d)(?: at |t| )(\d\d:\d\d(?::\d\d)?)(?: ?utc|z)", words):
        with suppress(ValueError):
            yield datetime.fromisoformat(f"{date[1]}T{date[2]}").replace(tzinfo=UTC).timestamp() - now
