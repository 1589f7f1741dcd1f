"""Tells where a setting's value comes from, since only a change in that place takes effect."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from io import StringIO
from typing import Any, get_origin

from dotenv import dotenv_values

from turnkeeper.config.drafts import or_draft
from turnkeeper.config.settings import HERMES_NAMES, PREFIX, Settings, home

KeyPath = tuple[str, ...]  # a setting's field, and then the keys within it

_DOTENV = "the home folder's .env"


class Place(StrEnum):
    """Where a value can come from. An earlier place wins over a later one."""

    ENVIRONMENT = "environment"
    DOTENV = ".env"
    TOML = "config.toml"
    DEFAULT = "default"


@dataclass(frozen=True)
class Written:
    """One value, as it stands in one place. Nothing has checked it."""

    path: KeyPath
    value: Any  # it is a table only if that is empty
    place: Place
    variable: str = ""  # that holds it, as it is spelt there
    depth: int = 0  # how much of the path that variable names. The rest lies in its JSON
    keys: KeyPath = ()  # that lead to it in config.toml, as they are spelt there

    def is_within(self, path: KeyPath) -> bool:
        return comparable(self.path)[: len(path)] == comparable(path)


def comparable(path: KeyPath) -> KeyPath:
    """Returns one spelling for paths that mean the same. A hook's name has no case, and - is _ in it."""
    if path[:1] == ("turnkeeper_hooks",) and path[1:]:
        return (path[0], path[1].lower().replace("-", "_"), *path[2:])
    return path


def written(known: type[Settings], dotenv: str, toml: str) -> list[Written]:
    """Returns every value in the environment and in those texts of the two files. One that wins comes first.

    It also works on settings that are wrong, so that they can be shown and corrected.
    """
    variables: dict[Place, Mapping[str, str | None]] = {
        Place.ENVIRONMENT: os.environ,
        Place.DOTENV: dotenv_values(stream=StringIO(dotenv, newline=None)),
    }
    found = [one for place, values in variables.items() for one in _in_variables(known, place, values)]
    for key, value in reversed(tomllib.loads(toml).items()):
        for within, leaf in leaves(value):
            found.append(Written((field_of(known, key), *within), leaf, Place.TOML, keys=(key, *within)))
    ours = {theirs.lower(): name for name, theirs in HERMES_NAMES.items()}
    for place, values in variables.items():
        for variable, value in values.items():
            if value and variable.lower() in ours:
                found.append(Written((ours[variable.lower()],), value, place, variable, depth=1))
    return found


def field_of(known: type[Settings], name: str) -> str:
    """Returns the field that a name stands for, or would. It is in either case, and may leave TURNKEEPER_ off."""
    name = name.lower()
    return name if name in known.model_fields else PREFIX + name.removeprefix(PREFIX)


def leaves(value: Any) -> Iterator[tuple[KeyPath, Any]]:
    """Yields each value in nested tables, with the keys that lead to it. An empty table counts as a value."""
    if not (isinstance(value, dict) and value):
        yield (), value
        return
    for key, inner in value.items():
        for within, leaf in leaves(inner):
            yield (key, *within), leaf


def _in_variables(known: type[Settings], place: Place, variables: Mapping[str, str | None]) -> Iterator[Written]:
    # Of two spellings of one name, the later counts. A variable that names one key wins over a table's JSON.
    last = {name.lower(): name for name, value in variables.items() if value}
    for name in sorted(last, key=lambda name: -name.count("__")):
        path = tuple(name.split("__"))
        field = known.model_fields.get(path[0])
        is_misspelt = place is Place.DOTENV and name.startswith(PREFIX)  # in the environment, that is no fault
        if not (field or is_misspelt):
            continue
        value: Any = variables[last[name]]
        if field and get_origin(field.annotation) is dict and _may_be_table(path):
            with suppress(ValueError):
                value = json.loads(value) if value.lstrip().startswith("{") else value
        for within, leaf in leaves(value):
            yield Written((*path, *within), leaf, place, last[name], len(path))


def _may_be_table(path: KeyPath) -> bool:
    return len(path) < 3 or path[2] in ("env", "headers", "options")


class Sources:
    """Says in words where to change a setting, for a message."""

    def __init__(self) -> None:
        dotenv = dotenv_values(or_draft(home() / ".env"), encoding="utf-8-sig")
        self._variables = {
            place: {name.upper() for name, value in variables.items() if value}
            for place, variables in (("the gateway's environment", os.environ), (_DOTENV, dotenv))
        }

    def of_setting(self, name: str, *, is_set: bool) -> str:
        """Returns a setting's name with the place that holds it, or else with the place where it should go."""
        return self._variable(name) or f"{name} in {'config.toml' if is_set else _DOTENV}"

    def of_endpoint(self, endpoint: str, key: str, *, is_set: bool) -> str:
        """Returns the same for one key of an endpoint. A key that is not set belongs with the endpoint's address."""
        prefix = f"TURNKEEPER_ENDPOINTS__{endpoint.upper()}__"
        if found := self._variable(prefix + key.upper()):
            return found
        if not is_set and (address := self._variable(f"{prefix}BASE_URL")):
            return address.replace("BASE_URL", key.upper())
        if table := self._variable("TURNKEEPER_ENDPOINTS"):
            return f"the {key} of {endpoint} in {table}"
        return f"{key} under [endpoints.{endpoint}] in config.toml"

    def _variable(self, name: str) -> str | None:
        return next((f"{name} in {place}" for place, names in self._variables.items() if name in names), None)
