"""Declares the tables [PLATFORM_accounts.NAME], each of which is one more account on a chat platform.

A table takes the platform's own settings without their prefix, so it follows from the platform's declaration.
"""

import re
from typing import Annotated, Any, cast

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, create_model

from turnkeeper.config.channel_declaration import ChannelDeclaration
from turnkeeper.config.declarations import About, DeclaredSettings

NAME_CHARS = 24


def field_name(platform: str) -> str:
    """Returns the name of the setting that holds a platform's further accounts."""
    return f"{platform}_accounts"


def setting(platform: ChannelDeclaration[Any]) -> Any:
    """Returns the type of the setting that holds the platform's further accounts, by their names."""
    label = platform.guide.label
    description = (
        f"More accounts on {label}, each with its own people and its own agent. "
        f"In config.toml, each is a table [{field_name(platform.name)}.NAME]."
    )
    table: Any = Annotated[_table(platform), BeforeValidator(_with_agent)]
    tables = dict[Annotated[str, AfterValidator(_account_name)], table]
    return Annotated[tables, About(label, description, gateway_only=True)]


def _table(platform: ChannelDeclaration[Any]) -> type[DeclaredSettings]:
    """Returns the class of a table. It extends the platform's settings, so the declaration takes it in their place."""
    config = ConfigDict(
        alias_generator=lambda name: name.removeprefix(f"{platform.name}_"), extra="forbid", str_strip_whitespace=True
    )
    agent = Annotated[str, Field(min_length=1), About(platform.guide.label, "The agent that answers on this account.")]
    fields: dict[str, Any] = {"agent": agent}
    if admins := platform.settings.model_fields.get(f"{platform.name}_admins"):
        # Only its description differs, since a further account's first allowed user is no admin.
        about = About(platform.guide.label, "The ids of the admins. Everyone else who is allowed is a guest.")
        checks = (item for item in admins.metadata if not isinstance(item, About))
        fields[f"{platform.name}_admins"] = (Annotated[admins.annotation, *checks, about], admins.default)
    base: type[Any] = platform.settings
    return cast("type[DeclaredSettings]", create_model("Account", __base__=base, __config__=config, **fields))


def _with_agent(table: Any) -> Any:
    """Refuses an account that names no agent.

    With a default, a token that is left in `.env` after its table has gone would give its people the usual agent.
    """
    if isinstance(table, dict) and "agent" not in table:
        raise ValueError("it needs the key agent. To remove the account, take its variables out too")
    return table


def _account_name(name: str) -> str:
    if len(name) > NAME_CHARS or not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name):
        raise ValueError(
            f"an account's name is part of its variables' names, so it takes up to {NAME_CHARS} of a to z and 0 to 9, "
            "with single _ between them"
        )
    return name
