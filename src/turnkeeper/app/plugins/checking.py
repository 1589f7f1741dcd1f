"""Checks that a declaration from another package can be joined with the gateway's own, without harm to them."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from turnkeeper.config import accounts
from turnkeeper.config.channel_declaration import ChannelDeclaration
from turnkeeper.config.declarations import DeclaredSettings, Group
from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import LOCAL_CHANNELS


class Unfit(Exception):
    """A declaration cannot be used. Its text is a clause that says why."""


def check_name(name: str, built_in: Sequence[ChannelDeclaration[Any]]) -> None:
    # In a setting's name, _ ends the channel's. In a chat's name, - and : do.
    if not re.fullmatch(r"[a-z][a-z0-9]{1,14}", name):
        raise Unfit("a name takes 2 to 15 of a to z and 0 to 9, and begins with a letter")
    if name in ("turnkeeper", *LOCAL_CHANNELS, *(platform.name for platform in built_in)):
        raise Unfit("the gateway uses that name itself")


def checked(name: str, declared: object, others: Sequence[ChannelDeclaration[Any]]) -> ChannelDeclaration[Any]:
    """Returns what the entry point of that name points to, or raises `Unfit`."""
    if not isinstance(declared, ChannelDeclaration):
        raise Unfit(f"its entry point leads to a {type(declared).__name__}, and not to a ChannelDeclaration")
    if declared.name != name:
        raise Unfit(f"its declaration has another name, {declared.name!r}")
    try:
        _check_settings(declared)
        _check_defaults(declared)
        _check_guide(declared)
        _check_apart(declared, others)
    except Unfit:
        raise
    except Exception as error:
        raise Unfit(f"reading its declaration raised {type(error).__name__}: {error}") from error
    return declared


def _check_settings(declared: ChannelDeclaration[Any]) -> None:
    name, settings = declared.name, declared.settings
    if not (isinstance(settings, type) and issubclass(settings, DeclaredSettings)):
        raise Unfit("its settings are no subclass of DeclaredSettings")
    if settings.model_config != DeclaredSettings.model_config:
        raise Unfit("its settings have a model_config, which would apply to all of the gateway's")
    for field, about in settings.declarations().items():
        if not re.fullmatch(rf"{name}(_[a-z0-9]+)+", field):
            raise Unfit(f"its setting {field} is not named like {name}_token, in lower case")
        if field in Settings.model_fields or field == accounts.field_name(name):
            raise Unfit(f"the gateway has a setting {field.upper()} itself")
        if about.group != declared.guide.label:
            raise Unfit(f"the group of its setting {field} is not its guide's label, {declared.guide.label!r}")
    for field in (f"{name}_allowed_users", f"{name}_admins"):
        if field not in settings.model_fields:
            raise Unfit(f"it has no setting {field}")


def _check_defaults(declared: ChannelDeclaration[Any]) -> None:
    """The defaults are read at each start, also by people who do not use the channel."""
    for name, field in declared.settings.model_fields.items():
        if field.is_required() or field.default_factory:
            raise Unfit(f"its setting {name} has no plain default")
    try:
        declared.settings(**{name: field.default for name, field in declared.settings.model_fields.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        raise Unfit(
            f"the default of {fault['loc'][0] if fault['loc'] else 'a setting'} is wrong: {fault['msg']}"
        ) from error


def _check_guide(declared: ChannelDeclaration[Any]) -> None:
    guide = declared.guide
    if not all(isinstance(text, str) for text in (guide.label, guide.paste, *guide.steps, *guide.fields.values())):
        raise Unfit("its guide has a label or a step that is no text")
    own = {field.upper() for field in declared.settings.model_fields}
    if unknown := [variable for variable in guide.fields if variable not in own]:
        raise Unfit(f"its guide asks for {unknown[0]}, which is none of its settings in upper case")


def _check_apart(declared: ChannelDeclaration[Any], others: Sequence[ChannelDeclaration[Any]]) -> None:
    if declared.guide.label in (*Group, *(other.guide.label for other in others)):
        raise Unfit(f"its label, {declared.guide.label!r}, is taken")
    # All settings are joined in one class, where a method or a validator would hide another of the same name.
    taken = _members(Settings).union(*(_members(other.settings) for other in others))
    if shared := _members(declared.settings) & taken:
        raise Unfit(f"its settings have a member {min(shared)}, and so have the gateway's or another channel's")


def _members(settings: type[DeclaredSettings]) -> set[str]:
    """Returns the names of the methods and the constants that a class of settings adds."""
    return {name for name in set(dir(settings)) - set(dir(DeclaredSettings)) if not name.startswith("__")}
