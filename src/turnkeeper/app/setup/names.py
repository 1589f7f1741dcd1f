"""Reads and writes the names of settings. A key in a table has a dotted name, such as agents.helper.model."""

import re
from difflib import get_close_matches

from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup import shapes
from turnkeeper.config import toml_text
from turnkeeper.config.refusal import Refused
from turnkeeper.config.settings import PREFIX
from turnkeeper.config.sources import KeyPath, field_of

_PART = r""""([^"]+)"|'([^']+)'|([^."']+)"""


def path_of(name: str) -> KeyPath:
    """Returns the path that a name stands for, whether or not there is such a setting."""
    name = name.strip()
    if "." not in name:
        parts = name.lower().split("__")  # as a variable names a key
    elif re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", name):
        parts = ["".join(forms).strip() for forms in re.findall(_PART, name)]
    else:
        parts = []
    if not (parts and all(parts) and name.isprintable()):
        raise Refused("That is not a setting's name. Write it like model, or like agents.helper.model in a table.")
    field = field_of(AllSettings, parts[0])
    return (field, *_with_dots_in_the_entry(field, parts[1:]))


def name_of(path: KeyPath) -> str:
    """Returns a setting's name as its variable has it, or the dotted name of a table or of a key in one."""
    if path[1:] or shapes.is_table(path):
        return toml_text.dotted((toml_key(path[0]), *path[1:]))
    return path[0].upper()


def toml_key(field: str) -> str:
    """Returns how a field is usually spelt in config.toml."""
    return "mcpServers" if field == shapes.MCP_SERVERS else field.removeprefix(PREFIX)


def unknown(path: KeyPath) -> Refused:
    """Returns the refusal of a path that names no setting, with what may have been meant."""
    if path[0] == f"{PREFIX}home":
        return Refused("Only the environment can set TURNKEEPER_HOME, since the files of settings are in that folder.")
    if not shapes.of(path[:1]):
        short = {toml_key(field): field for field in AllSettings.model_fields}
        near = get_close_matches(toml_key(path[0]), short, 1, 0.75)
        fix = f"Is it {name_of((short[near[0]],))}?" if near else "`turnkeeper config get --all` lists them."
        return Refused(f"There is no setting {toml_key(path[0])}. {fix}")
    parent = next(path[:length] for length in range(len(path), 0, -1) if shapes.of(path[:length]))
    if keys := shapes.keys_of(parent):
        return Refused(f"{name_of(parent)} has no key {path[len(parent)]}. Its keys are {', '.join(keys)}.")
    return Refused(f"{name_of(parent)} is not a table, so it has no keys.")


def _with_dots_in_the_entry(field: str, parts: list[str]) -> list[str]:
    """Joins the parts of a name such as openai:gpt-4.1, whose quotes a shell has taken off."""
    if not parts or ":" not in parts[0] or not (keys := shapes.keys_of((field, parts[0]))):
        return parts
    end = next((at for at, part in enumerate(parts) if at and part in keys), len(parts))
    return [".".join(parts[:end]), *parts[end:]]
