"""Changes settings, for the page and for `turnkeeper config`: all of a change or none of it.

A value is changed in the file where it stands. A new one goes to config.toml, and a new secret to `.env`.
"""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup import checking, names, shapes, showing
from turnkeeper.app.setup.showing import Values
from turnkeeper.config import dotenv_text, files, toml_text
from turnkeeper.config.files import Files
from turnkeeper.config.refusal import Refused, WrongValue
from turnkeeper.config.sources import KeyPath, Place, Written, comparable, leaves
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import well_formed

VALUE_CHARS = 100_000


@dataclass(frozen=True)
class Saved:
    files: tuple[str, ...]  # the names of those that were written. It is empty if all was so already
    need_restart: tuple[str, ...]  # the changed settings that a running gateway takes only at its next start


def change(changes: Mapping[str, str | None]) -> Saved:
    """Sets each name to a value as a person types it, or unsets it for None.

    It raises `SetupError` and changes nothing if a gateway would refuse the result, or if it would have no effect.
    """
    wanted = {names.path_of(name): text for name, text in changes.items()}
    with files.locked() as both:
        before = Values(both)
        # Values are set first, so that a table whose last key is replaced is not removed on the way.
        for path, text in sorted(wanted.items(), key=lambda item: item[1] is None):
            if text is None:
                _unset(both, path)
            else:
                _set_typed(both, path, text)
        changed = tuple(file.path.name for file in both.changed)
        if not changed:
            return Saved((), ())
        fields = list(dict.fromkeys(path[0] for path in wanted))
        _check(both, before, fields)
        both.save()
    declared = AllSettings.declarations()
    return Saved(changed, tuple(name.upper() for name in fields if name in declared and declared[name].needs_restart))


def _set_typed(both: Files, path: KeyPath, text: str) -> None:
    name = names.name_of(path)
    if not (shape := shapes.of(path)):
        raise names.unknown(path)
    if not text.strip():
        raise Refused(f"The value of {name} is empty. To go back to its default, unset it.", name)
    if len(text) > VALUE_CHARS:
        raise Refused(f"The value of {name} is longer than {VALUE_CHARS:,} characters.", name)
    if "\0" in text or well_formed(text) != text or (shape.kind == "text" and "\n" in text.strip()):
        raise Refused(f"The value of {name} must be one line of plain text.", name)
    values = dict(_single_values(path, shapes.parsed(shape, text)))
    for inner, value in values.items():
        _set(both, inner, value)
    staying = set(map(comparable, values))
    for value in Values(both).within(path):  # a table is replaced as a whole
        if comparable(value.path) not in staying:
            _unset(both, value.path)


def _single_values(path: KeyPath, value: Any) -> Iterator[tuple[KeyPath, Any]]:
    """Yields the value with its path, or each value in it if it is a table."""
    for within, leaf in leaves(value):
        inner = path + within
        if not (shape := shapes.of(inner)):
            raise names.unknown(inner)
        if leaf == {} and shape.kind == "table":
            continue
        if shape.kind == "table":
            name = names.name_of(inner)
            keys = shapes.keys_of(inner)
            example = f"{name}.{keys[0] if keys else 'NAME'}"
            others = f" Its keys are {', '.join(keys)}." if keys else ""
            raise Refused(f"{name} is a table, so set one of its keys, such as {example}.{others}", name)
        yield inner, leaf


def _set(both: Files, path: KeyPath, value: Any) -> None:
    written = Values(both).written
    ours = [one for one in _changeable(written, path) if not _is_hermes_name(one)]
    winner = next((one for one in ours if len(one.path) == len(path)), None)
    if winner and winner.value == value and type(winner.value) is type(value):
        return
    shape = shapes.of(path)
    variable = winner.variable if winner else _variable_for_secret(path)
    if variable and value != []:  # a variable cannot say that a list is empty
        file = both.dotenv
        text = value if isinstance(value, str) else shapes.as_typed(shape, value)
        file.text = dotenv_text.with_values(file.text, {variable.upper(): text})
    else:
        file = both.toml
        both.dotenv.text = dotenv_text.without(both.dotenv.text, [one.variable for one in ours if one.variable])
        _set_in_toml(both, _as_spelt(written, path), value)
    file.gets_secret |= showing.is_secret(path, value)


def _set_in_toml(both: Files, keys: KeyPath, value: Any) -> None:
    """Sets a value, in place of whatever else stands at its path or in its way."""
    text = both.toml.text
    for found, old in leaves(tomllib.loads(text)):
        is_in_the_way = found and found != keys and old != {} and found[: len(keys)] == keys[: len(found)]
        if is_in_the_way:
            text = toml_text.without(text, found)
    both.toml.text = toml_text.with_value(text, keys, value)


def _unset(both: Files, path: KeyPath) -> None:
    found = _changeable(Values(both).written, path)
    if not found and not shapes.of(path):
        raise names.unknown(path)
    if found and path[0] == shapes.MCP_SERVERS and len(path) < 3:
        raise Refused("Remove an MCP server on its screen or with `turnkeeper mcp remove`, which also signs out of it.")
    variables = [one.variable for one in found if one.place is Place.DOTENV]
    both.dotenv.text = dotenv_text.without(both.dotenv.text, variables)
    for keys in {one.keys[: len(path)] for one in found if one.keys}:
        both.toml.text = toml_text.without(both.toml.text, keys)


def _changeable(written: list[Written], path: KeyPath) -> list[Written]:
    """Returns what is written at that path or below it, and refuses if some of that is out of our reach."""
    name = names.name_of(path)
    found = [one for one in written if one.is_within(path)]
    for one in found:
        if one.place is Place.ENVIRONMENT and not _is_hermes_name(one):
            raise Refused(
                f"The environment sets {one.variable}, and wins over the files, so this would have no effect. "
                "Change it there, and start Turnkeeper again.",
                name,
            )
        if one.place is Place.DOTENV and one.depth < len(path):
            raise Refused(f"{name} is part of the JSON of {one.variable} in .env. Change it there.", name)
    return found


def _is_hermes_name(written: Written) -> bool:
    return bool(written.variable) and written.variable.lower().partition("__")[0] != written.path[0]


def _variable_for_secret(path: KeyPath) -> str:
    """Returns the variable for a new secret. It is empty for another value, and where no variable has that name."""
    shape = shapes.of(path)
    parts = comparable(path)
    can_be_named = all(part == part.lower() and part.isascii() and "__" not in f"_{part}_" for part in parts)
    return "__".join(parts) if shape and shape.secret and can_be_named else ""


def _as_spelt(written: list[Written], path: KeyPath) -> KeyPath:
    """Returns a path with the spelling that config.toml has for as much of it as is there."""
    for length in range(len(path), 0, -1):
        for one in written:
            if one.keys and one.is_within(path[:length]):
                return one.keys[:length] + path[length:]
    return (names.toml_key(path[0]), *path[1:])


def _check(both: Files, before: Values, fields: list[str]) -> None:
    """Refuses the changed files if a gateway would, and says so if they are not to blame."""
    after = Values(both)
    with both.trial():
        fault = _fault(fields)
    if fault is None:
        return
    message = after.mask(before.mask(_in_words(fault)))
    earlier = _fault(fields)
    is_about_the_change = isinstance(fault, WrongValue) and fault.path[0] in fields
    if str(earlier) == str(fault) and not is_about_the_change:
        raise Refused(f"The settings have another fault, which must be corrected first or with this. {message}")
    raise Refused(message, names.name_of(_blamed(fault)) if isinstance(fault, WrongValue) else None)


def _fault(fields: list[str]) -> SetupError | None:
    try:
        checking.check(fields)
    except SetupError as error:
        return error
    return None


def _in_words(fault: SetupError) -> str:
    if not isinstance(fault, WrongValue):
        return str(fault)
    name = names.name_of(_blamed(fault))
    if fault.cause == "Field required":
        return f"{name} is needed too. Set it in the same change."
    return f"{name} is wrong: {fault.cause.replace('Input should', 'it should')}."


def _blamed(fault: WrongValue) -> KeyPath:
    """Returns the fault's path without what the checker adds to it, such as the member of a union."""
    path = fault.path
    while path[1:] and (path[-1] == "[key]" or not shapes.is_table(path[:-1])):
        path = path[:-1]
    return path
