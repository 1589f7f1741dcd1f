"""Describes every setting for the page's Settings screen. No secret's value is ever part of that."""

import os
from itertools import groupby
from typing import Any

from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup import names, shapes
from turnkeeper.app.setup.declarations import Setting, all_settings
from turnkeeper.app.setup.showing import Value, Values
from turnkeeper.config import accounts, toml_text
from turnkeeper.config.settings import HERMES_NAMES, PREFIX, home
from turnkeeper.config.sources import KeyPath, Place
from turnkeeper.core import channel_names

_HOME = "turnkeeper_home"
_GROUP_USERS = "turnkeeper_group_users"


def groups() -> list[dict[str, Any]]:
    """Returns the settings under their headings. Raises `SetupError` if a file cannot be read."""
    values = Values()
    found = [
        {"name": group, "settings": [row for setting in settings for row in _rows(setting, values)]}
        for group, settings in groupby(all_settings(), lambda setting: setting.group)
    ]
    description = "There is no setting of this name, so a gateway refuses the file that has it."
    undeclared = (value for value in values.within() if value.path[0] not in AllSettings.model_fields)
    unknown = [value for value in undeclared if not AllSettings.is_passed_over(value.path[0].removeprefix(PREFIX))]
    if unknown:
        found.insert(
            0, {"name": "Unknown", "settings": [_field(one) | {"description": description} for one in unknown]}
        )
    return found


def _rows(setting: Setting, values: Values) -> list[dict[str, Any]]:
    field = setting.name.lower()
    declared = {"description": setting.description}
    if field == _HOME:
        place = Place.ENVIRONMENT if os.environ.get(setting.name) else Place.DEFAULT
        return [_field(Value((field,), setting.name, str(home()), False, place)) | declared | {"fixed": True}]
    if field == _GROUP_USERS:  # its only keys are the names of the platforms and of their further accounts
        return [_field(values.at((field, name))) | declared for name in _channel_names(values)]
    if shapes.is_table((field,)):
        return [_table((field,), values) | declared]
    return [_field(values.at((field,))) | {"restart": AllSettings.declarations()[field].needs_restart}]


def _channel_names(values: Values) -> list[str]:
    found = []
    for platform in AllSettings.platform_names:
        tables = (value.path[1] for value in values.within((accounts.field_name(platform),)) if value.path[1:])
        found += [platform, *(channel_names.of_further_account(platform, name) for name in tables)]
    written = (value.path[1] for value in values.within((_GROUP_USERS,)) if value.path[1:])
    return list(dict.fromkeys([*found, *written]))


def _table(path: KeyPath, values: Values) -> dict[str, Any]:
    """Describes a setting such as the agents, with each entry that it has, and a blank one for a new entry."""
    entries = dict.fromkeys(value.path[1] for value in values.within(path) if value.path[1:])
    if path == ("turnkeeper_hooks",):  # a variable spells a hook's name with _ for -
        entries = dict.fromkeys({name.lower().replace("-", "_"): name for name in sorted(entries)[::-1]}.values())
    return {
        "name": names.name_of(path),
        "kind": "table",
        "entries": [_entry((*path, name), values) for name in sorted(entries)],
        # An MCP server is added and removed on its own screen, which also minds its keys and its sign-in.
        "blank": None if path[0] == shapes.MCP_SERVERS else _entry((*path, ""), values),
    }


def _entry(path: KeyPath, values: Values) -> dict[str, Any]:
    """Describes one table. A table in it, such as `env`, gets a field for each value, and one to add another."""
    found = {value.path[2:]: value for value in values.within(path) if value.path[2:] and value.text != "{}"}
    shown = []
    for key in shapes.keys_of(path):
        shown += [found.pop(within) for within in list(found) if within[0] == key]
        if shapes.is_table((*path, key)):
            shown.append(Value((*path, key), names.name_of((*path, key)), "", False, Place.DEFAULT))
        elif not values.within((*path, key)):
            shown.append(values.at((*path, key)))
    fields = [_field(value) | {"key": toml_text.dotted(value.path[2:])} for value in (*shown, *found.values())]
    return {"name": names.name_of(path), "label": path[1], "fields": fields}


def _field(value: Value) -> dict[str, Any]:
    shape = shapes.of(value.path)
    is_hermes_name = value.variable.upper() in HERMES_NAMES.values()  # ours wins over that wherever it is set
    return {
        "name": value.name,
        "description": shape.description if shape else "",
        "kind": shape.kind if shape else "text",
        "choices": shape.choices if shape else (),
        "default": shape.default if shape else "",
        "required": bool(shape and shape.required),
        "secret": value.secret,
        "value": "" if value.secret or value.place is Place.DEFAULT else value.text,
        "place": value.place,
        "variable": value.variable,
        "fixed": value.place is Place.ENVIRONMENT and not is_hermes_name,
    }
