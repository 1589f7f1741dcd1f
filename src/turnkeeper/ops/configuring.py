"""Carries out `turnkeeper config get`, `set` and `unset`."""

import sys
from collections.abc import Mapping, Sequence
from getpass import getpass

from turnkeeper.app import reloading
from turnkeeper.app.settings import AllSettings, load
from turnkeeper.app.setup import editing, names, shapes, showing
from turnkeeper.app.setup.showing import Value, Values
from turnkeeper.config.settings import home
from turnkeeper.config.sources import KeyPath, Place
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable

_HIDDEN = "[secret]"


def show(name: str | None, *, every: bool, reveal: bool) -> None:
    """Prints one value by itself, for a script, with its place on standard error. Several get a line each."""
    values = Values()
    path = names.path_of(name) if name else ()
    found = values.within(path)
    if path == ("turnkeeper_home",):
        print(home())
    elif path and not shapes.is_table(path) and all(len(value.path) == len(path) for value in found):
        _show_one(values.at(path), reveal=reveal)
    else:
        if every:
            keys = shapes.keys_of(path) if path else AllSettings.model_fields
            unset = ((*path, key) for key in keys if not values.within((*path, key)))
            found = sorted([*found, *map(values.at, unset)], key=lambda value: value.name.upper())
        for value in found:
            print(_line(value, reveal=reveal))
        if not found:
            print("Nothing is set there." if path else "Nothing is set. --all lists the defaults.", file=sys.stderr)
    try:
        load()
    except SetupError as fault:
        print(values.mask(f"A gateway would refuse these settings. {fault}"), file=sys.stderr)


def set_values(words: Sequence[str]) -> None:
    """Takes names and values in turn. NAME=VALUE is a pair too, and a last name's value is asked for."""
    changes: dict[str, str] = {}
    left = list(words)
    while left:
        name, equals, value = left.pop(0).partition("=")
        if changes and not shapes.of(names.path_of(name)[:1]):  # it is not quoted, since it may be part of a secret
            raise SetupError(f"The word after the value of {[*changes][-1]} is no setting. Quote a value with spaces.")
        changes[name] = value if equals else left.pop(0) if left else _ask(names.path_of(name))
    _change(changes)


def unset(given: Sequence[str]) -> None:
    _change(dict.fromkeys(given))


def _change(changes: Mapping[str, str | None]) -> None:
    try:
        saved = editing.change(changes)
    except SetupError as error:
        raise SetupError(f"{printable(str(error))} Nothing was changed.") from None
    values = Values()
    for path in map(names.path_of, changes):
        if found := values.within(path) or ([] if shapes.is_table(path) or not shapes.of(path) else [values.at(path)]):
            print("\n".join(_line(value, reveal=False) for value in found))
        else:
            print(f"{names.name_of(path)} is not set.")
    if saved.files:
        print(f"Saved in {' and '.join(str(home() / file) for file in saved.files)}.", flush=True)
        print(_what_the_gateway_did(saved.need_restart))
    else:
        print("That was so already.")


def _what_the_gateway_did(need_restart: Sequence[str]) -> str:
    """Waits for a running gateway to read the changed files, and says what came of it."""
    outcome = reloading.wait_for_gateway()
    if outcome and outcome.fault:
        raise SetupError(f"The running gateway has refused that, and keeps its earlier settings. {outcome.fault}")
    said = []
    if outcome and outcome.applied:
        said.append(f"The running gateway has applied {', '.join(outcome.applied)}.")
    elif outcome and not need_restart:
        said.append("Nothing changes for the running gateway: it has that value, or its own environment sets one.")
    if waiting := outcome.need_restart if outcome else need_restart:
        said.append(f"The change of {', '.join(waiting)} takes effect when the gateway is restarted.")
    elif not outcome:
        said.append("No running gateway has answered. It holds from the next start.")
    return " ".join(said) or "The running gateway needs no restart for that."


def _show_one(value: Value, *, reveal: bool) -> None:
    text = _text(value, reveal=reveal)
    print(printable(text) if sys.stdout.isatty() else text)
    how = " --reveal prints it." if text != value.text else ""
    where = "is the default" if value.place is Place.DEFAULT else f"comes from {_place(value)}"
    print(f"That {where}.{how}", file=sys.stderr)


def _line(value: Value, *, reveal: bool) -> str:
    text = _text(value, reveal=reveal).replace("\n", "\\n")
    return printable(f"{value.name} = {text}{'  ' if text else ''}({_place(value)})")


def _text(value: Value, *, reveal: bool) -> str:
    return _HIDDEN if value.secret and value.text and not reveal else value.text


def _place(value: Value) -> str:
    place = "the environment" if value.place is Place.ENVIRONMENT else value.place
    return f"{place}, as {value.variable}" if value.variable else place


def _ask(path: KeyPath) -> str:
    if not shapes.of(path):
        raise names.unknown(path)
    if not sys.stdin.isatty():
        return sys.stdin.read().removeprefix("\ufeff")
    name = names.name_of(path)
    try:
        return getpass(f"{name} (hidden): ") if showing.is_secret(path, "") else input(f"{name}: ")
    except (KeyboardInterrupt, EOFError):
        print()
        raise SetupError("Nothing was changed.") from None
