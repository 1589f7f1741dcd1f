"""Small things done to text everywhere."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

FORMATTED_CHARS = 64_000  # a longer answer stays plain, since parsing a model's runaway would take seconds

# A parser takes whatever follows an opening fence for its language, even a first line of code such as `print(1)`.
_LETTERED_MARKUP = re.compile(
    r"""&\#?\w{1,32};                                        # an entity
      | \d{1,9}[.)](?!\S)                                    # an item's number
      | \[[xX]\]                                             # a ticked box
      | (?<![`~])(?P<fence>`{3,}+|~{3,}+)[ ]?[\w+\#-]{0,20}  # a fence and its language,
        (?:[ ]?\{[\w .,=-]*\}|[ ](?:title|hl_lines|linenums)=[ -_a-}]*+)?  # with any attributes,
        (?=[ \t]*+[\r\n])                                    # if that is all of its line,
        (?![\s>]*+(?:(?P=fence)\B|\Z))                       # and the block has code in it""",
    re.VERBOSE | re.ASCII,
)

# Unicode counts these fillers and selectors as printable.
BLANK = re.compile(r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

_RENEWED_KEPT = 12  # of one source's secrets, which is a few sets of tokens


class Mask:
    """Makes text fit to store, log or send: well-formed, and without our secrets."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._all: list[str] = []
        self._certain: set[str] = set()
        self._renewed: dict[str, list[str]] = {}  # by their source, the latest last
        self.add(secrets)

    def add(self, secrets: Iterable[str], *, certain: bool = False) -> None:
        """Masks these too from now on. A sign-in gets new tokens while the gateway runs.

        With `certain`, none of them is taken for a placeholder.
        """
        new = {secret for secret in secrets if len(secret) > 6}
        if certain:
            self._certain |= new
        self._all = sorted({*self._all, *new}, key=len, reverse=True)
        # Local servers take placeholders such as "lm-studio" or "anything", which an answer may well contain.
        self._real = [one for one in self._all if one in self._certain or len(one) >= 20 or re.search(r"\d", one)]

    def include(self, other: "Mask") -> None:
        """Masks all that another mask does, from now on."""
        self.add(other._certain, certain=True)
        self.add(other._all)

    def renew(self, source: str, secrets: Iterable[str]) -> None:
        """Masks a source's new secrets, and forgets its oldest. Hourly tokens would otherwise slow every preview."""
        earlier, current = self._renewed.get(source, []), list(secrets)
        if set(current) <= set(earlier):
            return
        known = [secret for secret in earlier if secret not in current] + current
        self._renewed[source] = known[-_RENEWED_KEPT:]
        self._all = [secret for secret in self._all if secret not in known[:-_RENEWED_KEPT]]
        self.add(current)

    def __call__(self, text: str) -> str:
        """Masks the gateway's own text, such as a notice or a line of the log."""
        return _without(self._all, text)

    def content(self, text: str) -> str:
        """Masks an agent's text or a tool's result, in which a key that is only a placeholder stays."""
        return _without(self._real, text)

    def is_in(self, data: bytes) -> bool:
        return any(secret.encode() in data for secret in self._real)

    def streaming(self, text: str) -> str:
        """Masks content that is still arriving, and holds back an end that may be the first half of a secret."""
        text = self.content(text)
        begun = (n for secret in self._real for n in range(4, len(secret)) if text.endswith(secret[:n]))
        return text[: len(text) - max(begun, default=0)]


def _without(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return well_formed(text)


def well_formed(text: str) -> str:
    """Replaces half of an emoji, which JSON can carry but nothing downstream can encode."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_json(value: object) -> str:
    """Returns compact JSON, in which a dataclass is an object."""
    return well_formed(json.dumps(value, default=vars, ensure_ascii=False, separators=(",", ":")))


def in_every_string(value: Any, change: Callable[[str], str]) -> Any:
    """Returns a value that JSON could hold, with each of its strings changed. The keys stay as they are."""
    if isinstance(value, dict):
        return {name: in_every_string(part, change) for name, part in value.items()}
    if isinstance(value, list):
        return [in_every_string(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)] + "…"


def tail(text: str, length: int) -> str:
    """Does as `clip` does, but keeps the end."""
    return text if len(text) <= length else "…" + text[len(text) - length + 1 :]


def one_line(text: str, length: int = 200) -> str:
    return clip(" ".join(text.split()), length)


def capitalised(text: str) -> str:
    """Returns the text with a capital first letter. Unlike `str.capitalize`, it leaves the rest alone."""
    return text[:1].upper() + text[1:]


def duration(seconds: float) -> str:
    """Returns a length of time as in "45 s", "12 min" or "3 h 5 min"."""
    hours, minutes = divmod(int(seconds) // 60, 60)
    if hours > 0:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    return f"{minutes} min" if seconds >= 60 else f"{max(seconds, 0):.0f} s"


def printable(text: str) -> str:
    """Removes control characters, so that someone else's text cannot drive a terminal."""
    return "".join(filter(str.isprintable, text))


def loses_words(markdown: str, shown: str) -> bool:
    """Returns whether rendering dropped a letter or a digit.

    Parsers drop what they have no place for, such as a table's extra cells, a link's title, or whatever is nested too
    deep.
    """
    missing = Counter(unquote(_LETTERED_MARKUP.sub("", markdown))) - Counter(unquote(shown))
    return any(map(str.isalnum, missing))


def file_name(name: str) -> str:
    """Returns a sender's name for a file, made safe as the last part of a path. The end is kept for its extension."""
    return re.sub(r"[^\w.-]+", "_", name)[-50:] or "file"


def dollars(amount: float) -> str:
    """Returns an amount of US dollars, with enough digits that a small one does not read as nothing."""
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == round(amount, 2) else f"${amount:.4f}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def progress_line(latest: str, calls: int) -> str:
    return f"🔧 {one_line(latest, 120)} ({count(calls, 'tool call')})"


def diff(path: str, old: str, new: str) -> str:
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, lineterm=""))


def zone(name: str) -> ZoneInfo:
    """Returns the time zone of that name, in any case and with spaces for underscores. Raises `ValueError`."""
    names, wanted = _zones(), name.strip().lower().replace(" ", "_")
    if wanted not in names:
        near = [key for key in names if key.endswith(f"/{wanted}")] or difflib.get_close_matches(wanted, names, 1, 0.8)
        hint = f"is it {names[near[0]]}?" if near else "use a name such as Europe/Paris"
        raise ValueError(f"{clip(name, 60)!r} is not a time zone; {hint}")
    return ZoneInfo(names[wanted])


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def local(at: float, zone_name: str = "") -> datetime:
    """Returns that time in the named zone, or else in the machine's."""
    return datetime.fromtimestamp(at, UTC).astimezone(ZoneInfo(zone_name) if zone_name else None)


def moment(at: float, zone_name: str = "") -> str:
    """Returns that time as in "Mon 2026-03-02 09:30 CET"."""
    when = local(at, zone_name)
    # A request to a model has one for each message, and `strftime` is slow enough to show there.
    return f"{_WEEKDAYS[when.weekday()]} {when.date().isoformat()} {when.time().isoformat('minutes')} {when.tzname()}"
