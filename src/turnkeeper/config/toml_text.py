"""Sets and removes values in the text of config.toml, and keeps its comments, its order and its line ends.

On a whole file, tomlkit would drop the comments in and after what it removes, and put a new key between a table and
the comment above it. So the text is cut into statements, and tomlkit is given only the one that changes.
"""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import tomlkit

from turnkeeper.config.sources import KeyPath, leaves

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(#[^\r\n]*)", re.DOTALL)
_KEY = re.compile(rf"(?:{_STRING}|[^=\"'])+")


@dataclass(frozen=True)
class _Statement:
    kind: Literal["header", "value", "other"]  # "other" is a comment or a blank line
    text: str  # whole lines
    table: KeyPath  # that it opens, or stands in
    key: KeyPath = ()  # within that table

    @property
    def path(self) -> KeyPath:
        return self.table + self.key


def with_value(text: str, path: KeyPath, value: Any) -> str:
    """Returns the text with that value set. A new key goes beside its siblings, and a new table goes last."""
    newline = _newline(text)
    statements = _statements(text)
    texts = [one.text for one in statements]
    for at, one in enumerate(statements):
        if one.kind == "value" and _begins(path, one.path):
            texts[at] = _changed(one, path[len(one.table) :], value, newline)
            return "".join(texts)
    if text and not text.endswith("\n"):
        texts[-1] += newline
    parent = path[:-1]
    siblings = [at for at, one in enumerate(statements) if _may_be_followed_by(one, parent)]
    if siblings:
        before = statements[siblings[-1]]
        indent = before.text.removesuffix(before.text.lstrip(" \t"))
        texts.insert(siblings[-1] + 1, indent + _assignment(path[len(before.table) :], value) + newline)
    elif parent:
        gap = newline if texts and texts[-1].strip() else ""
        texts.append(f"{gap}[{dotted(parent)}]{newline}{_assignment(path[-1:], value)}{newline}")
    else:
        at = _start_of_tables(statements)
        texts.insert(at, _assignment(path, value) + newline * (2 if statements[at:] else 1))
    return "".join(texts)


def without(text: str, path: KeyPath) -> str:
    """Returns the text without that value or table, and without a table that this leaves empty. Comments stay."""
    newline = _newline(text)
    path = _with_emptied_tables(text, path)
    kept: list[str] = []
    for one in _statements(text):
        if one.kind != "other" and _begins(one.path, path):
            if one.kind == "header" and kept and not kept[-1].strip():
                kept.pop()
            kept += [comment + newline for comment in _comments(one.text)]
        elif one.kind == "value" and _begins(path, one.path):
            kept.append(_changed(one, path[len(one.table) :], None, newline))
        else:
            kept.append(one.text)
    return "".join(kept)


def dotted(path: KeyPath) -> str:
    """Returns the keys as TOML joins them, with quotes where it needs them."""
    return ".".join(tomlkit.key(key).as_string() for key in path)


def literal(value: Any) -> str:
    """Returns a value as TOML writes it on one line."""
    return str(_item(value).as_string())


def _statements(text: str) -> list[_Statement]:
    """Cuts a valid file into its statements. A value has as many lines as it takes to be valid by itself."""
    found = []
    table: KeyPath = ()
    lines = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        lines += line
        try:
            parsed = tomllib.loads(lines)
        except ValueError:
            continue
        if not parsed:
            found.append(_Statement("other", lines, table))
        elif lines.lstrip().startswith("["):
            table = _only_path(parsed)
            found.append(_Statement("header", lines, table))
        else:
            key = _only_path(tomllib.loads(f"{_KEY.findall(lines)[0]} = 0"))
            found.append(_Statement("value", lines, table, key))
        lines = ""
    return found


def _only_path(parsed: dict[str, Any]) -> KeyPath:
    return next(leaves(parsed))[0]


def _may_be_followed_by(statement: _Statement, parent: KeyPath) -> bool:
    """Returns whether a new key of that table belongs after this statement."""
    if statement.kind == "other":
        return False
    is_dotted_sibling = _begins(parent, statement.table) and _begins(statement.path[:-1], parent)
    return statement.table == parent or (statement.kind == "value" and is_dotted_sibling)


def _start_of_tables(statements: list[_Statement]) -> int:
    """Returns where the first table begins, with the comment that stands right above it."""
    at = next((at for at, one in enumerate(statements) if one.kind == "header"), None)
    if at is None:
        return len(statements)
    while at and statements[at - 1].text.strip():
        at -= 1
    return at


def _changed(statement: _Statement, key: KeyPath, value: Any, newline: str) -> str:
    """Returns the statement with that key set, or removed for None. A comment that loses its place goes above it."""
    document = tomlkit.parse(statement.text)
    table: Any = document
    for part in key[:-1]:
        if part not in table:
            table[part] = tomlkit.inline_table()
        table = table[part]
    if value is None:
        table.pop(key[-1], None)
    elif not _change_list(table.get(key[-1]), value):
        table[key[-1]] = _item(value)
    text = re.sub(r"\r?\n", newline, document.as_string())
    if not statement.text.endswith("\n"):
        text = text.removesuffix(newline)
    lost = _comments(statement.text)
    for comment in _comments(text):
        with suppress(ValueError):
            lost.remove(comment)
    return "".join(comment + newline for comment in lost) + text


def _change_list(old: Any, new: Any) -> bool:
    """Makes a list into the new one item by item, so that each keeps its line. Returns False if the order differs."""
    if not (isinstance(old, list) and isinstance(new, list)):
        return False
    wanted = list(map(str, new))  # an id may be written as a number
    staying = [str(item) for item in old if str(item) in wanted]
    if not staying or staying != wanted[: len(staying)]:
        return False
    for at in reversed(range(len(old))):
        if str(old[at]) not in wanted:
            del old[at]
    for item in new[len(staying) :]:
        old.append(item)
    return True


def _with_emptied_tables(text: str, path: KeyPath) -> KeyPath:
    """Returns the path of the outermost table that holds nothing but this path, or else the path itself."""
    paths = [found for found, _ in leaves(tomllib.loads(text))]
    if not any(_begins(found, path) for found in paths):
        return path
    while path[1:] and all(_begins(found, path) for found in paths if _begins(found, path[:-1])):
        path = path[:-1]
    return path


def _assignment(key: KeyPath, value: Any) -> str:
    return f"{dotted(key)} = {literal(value)}"


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(inner) for key, inner in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    return tomlkit.item(value)


def _comments(text: str) -> list[str]:
    return [comment for comment in _STRING_OR_COMMENT.findall(text) if comment]


def _begins(path: KeyPath, start: KeyPath) -> bool:
    return path[: len(start)] == start


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
