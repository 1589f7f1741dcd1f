"""Adds a server's table to the text of config.toml, or removes it, and leaves every other line as it is.

tomlkit would remove the comments that follow a table together with it. So whole lines are added or removed, and
tomlkit is only for a file whose servers are not tables of their own.
"""

import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

from turnkeeper.config.settings import PREFIX

_SECTION = "mcpServers"


def servers(text: str) -> dict[str, Any]:
    found: dict[str, Any] = tomllib.loads(text).get(_section(text), {})
    return found


def with_server(text: str, name: str, entry: dict[str, Any]) -> str:
    section, newline = _section(text), "\r\n" if "\r\n" in text else "\n"
    fields = {key: _inline(value) if isinstance(value, dict) else value for key, value in entry.items()}
    table = tomlkit.dumps({section: {name: fields}}).replace("\n", newline)
    before = text if not text or text.endswith("\n") else text + newline
    added = before + (newline if before else "") + table
    if _holds(added, text, servers(text) | {name: entry}):
        return added
    document: Any = tomlkit.parse(text)
    document[section][name] = _inline(fields)
    return str(document.as_string())


def without_server(text: str, name: str) -> str:
    section = _section(text)
    kept: list[str] = []
    after: list[str] = []  # the comments and blank lines since the table's last value, which may be about what follows
    is_inside = False
    for line in [f"{line}\n" for line in text.removesuffix("\n").split("\n")]:
        if (header := _header(line)) is not None:
            was_inside, is_inside = is_inside, name in header.get(section, {})
            if is_inside and not was_inside and kept and not kept[-1].strip():
                kept.pop()
        if not is_inside:
            kept += [*after, line]
            after = []
        elif line.strip() and not line.lstrip().startswith("#"):
            after = []
        else:
            after.append(line)
    removed = "".join(kept + after)
    if _holds(removed, text, {other: entry for other, entry in servers(text).items() if other != name}):
        return removed
    document: Any = tomlkit.parse(text)
    del document[section][name]
    return str(document.as_string())


def _section(text: str) -> str:
    """Returns the name of the servers' section, as this file spells it."""
    return next((key for key in tomllib.loads(text) if key.lower().removeprefix(PREFIX) == _SECTION.lower()), _SECTION)


def _header(line: str) -> dict[str, Any] | None:
    """Returns the empty tables that a line opens, if it is a table's header."""
    if line.lstrip().startswith("["):
        with suppress(ValueError):
            return tomllib.loads(line)
    return None


def _holds(edited: str, original: str, wanted: dict[str, Any]) -> bool:
    """Returns whether the edited text has just those servers, and all the other settings of the original."""
    section = _section(original)
    try:
        return {section: {}} | tomllib.loads(edited) == tomllib.loads(original) | {section: wanted}
    except ValueError:
        return False


def _inline(values: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table
