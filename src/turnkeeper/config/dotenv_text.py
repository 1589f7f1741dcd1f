"""Sets and removes variables in the text of a `.env`, and leaves every other character as it is."""

import re
from collections.abc import Collection, Mapping
from io import StringIO

from dotenv.parser import parse_stream

BOM = "\ufeff"

_ASSIGNMENT = re.compile(
    r"""(?P<before> (?P<blank>(?:[^\S\r\n]*[\r\n])*) [^=]*= (?:[^\S\r\n]+(?=[^\s#]))? )
        (?: '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" | .*? )
        (?P<after> (?:(?:[^\S\r\n]+|(?<=['"]))(?P<comment>\#[^\r\n]*))? [^\S\r\n]* (?P<end>[\r\n]*) )
    """,
    re.DOTALL | re.VERBOSE,
)


def with_values(text: str, values: Mapping[str, str]) -> str:
    """Returns the text with these values set. Their names are in upper case, and match a line in either case.

    `dotenv.set_key` would drop the BOM, the line ends and what is round a value, and it minds a name's case.
    """
    edited = ""
    missing = dict(values)
    for line in parse_stream(StringIO(text.removeprefix(BOM))):
        name = (line.key or "").upper()
        original = line.original.string
        if name in values and (parts := _ASSIGNMENT.fullmatch(original)):
            original = parts["before"] + _quoted(values[name]) + parts["after"]
            missing.pop(name, None)
        edited += original
    newline = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
    added = "".join(f"{name}={_quoted(value)}{newline}" for name, value in missing.items() if value)
    if added and edited and not edited.endswith(("\n", "\r")):
        edited += newline
    return (BOM if text.startswith(BOM) else "") + edited + added


def without(text: str, names: Collection[str]) -> str:
    """Returns the text without the lines that set these names. A comment at the end of such a line stays."""
    unwanted = {name.upper() for name in names}
    edited = BOM if text.startswith(BOM) else ""
    for line in parse_stream(StringIO(text.removeprefix(BOM))):
        original = line.original.string
        if (line.key or "").upper() in unwanted and (parts := _ASSIGNMENT.fullmatch(original)):
            original = parts["blank"] + (parts["comment"] + parts["end"] if parts["comment"] else "")
        edited += original
    return edited


def _quoted(value: str) -> str:
    # The reader expands ${NAME} even inside single quotes, and has no escape. ${:-$} expands to a plain $.
    return "'" + re.sub(r"['\\]", r"\\\g<0>", value).replace("${", "${:-$}{") + "'"
