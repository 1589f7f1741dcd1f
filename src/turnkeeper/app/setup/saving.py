"""Saves the guided set-up's answers in `.env`: all or none, and only if the next start would read them back."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import SecretStr, TypeAdapter, ValidationError

from turnkeeper.app import wiring
from turnkeeper.app.settings import AllSettings, load
from turnkeeper.config import files
from turnkeeper.config.dotenv_text import with_values
from turnkeeper.config.refusal import Refused, WrongValue
from turnkeeper.config.settings import Settings, home

_NO_SECRETS = ("_MODEL", "_AGENT")  # the endings of the names that are saved without a key beside them


def file() -> Path:
    return home() / ".env"


def preview(values: Mapping[str, str]) -> Settings:
    """Returns the settings as they would be with these values saved. An empty value unsets its name."""
    return _tried(files.Files(), values)


def save(values: Mapping[str, str]) -> None:
    with files.locked() as both:
        wiring.models(_tried(both, values))  # it raises for the other faults that would stop a start
        both.dotenv.gets_secret = not all(name.endswith(_NO_SECRETS) for name in values)
        both.save()


def _tried(both: files.Files, values: Mapping[str, str]) -> Settings:
    """Puts the values into the text of `.env`, and refuses one that is invalid or would not take effect."""
    load()  # so that a fault which is there already is not blamed on these values
    both.dotenv.text = with_values(both.dotenv.text, values)
    try:
        with both.trial():
            settings = load()
    except WrongValue as wrong:
        field = wrong.path[-1].rpartition("_")[2]
        what = field if field in ("key", "token", "url") else f"value for {wrong.path[-1].upper()}"
        raise Refused(f"That {what} cannot be used: {wrong.cause}.", field) from None
    for name, value in values.items():
        is_setting = name.partition("__")[0].lower() in AllSettings.model_fields  # and not a skill's variable
        if is_setting and not _has_value(settings, name, value):
            names = (name, name.partition("__")[0])
            if any(variable.upper() in names and set_to for variable, set_to in os.environ.items()):
                raise Refused(
                    f"The environment sets {name} to something else, so saving it would have no effect. "
                    "Unset it there, and start Turnkeeper again."
                )
            raise Refused(f"{name} is also set in {home() / 'config.toml'}, and would stay. Remove it there.")
    return settings


def _has_value(settings: Settings, name: str, typed: str) -> bool:
    """Tells whether a setting is what that text stands for. It may be read as a list, or be given another spelling."""
    if _value(settings, name) == typed:
        return True
    if not (field := AllSettings.model_fields.get(name.lower())):  # it is a key of a table
        return False
    try:
        return bool(TypeAdapter(field.rebuild_annotation()).validate_python(typed) == getattr(settings, name.lower()))
    except ValidationError:  # so the valid value comes from elsewhere
        return False


def _value(settings: Settings, name: str) -> str:
    found: Any = settings
    for part in name.lower().split("__"):
        found = found.get(part) if isinstance(found, dict) else getattr(found, part, None)
    return found.get_secret_value() if isinstance(found, SecretStr) else found or ""
