"""Declares Matrix's settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, SecretStr
from pydantic_settings import NoDecode

from turnkeeper.config.declarations import ADMINS_DESCRIPTION, NO_SECRET, About, DeclaredSettings
from turnkeeper.config.values import Key, Listed, Url

LABEL = "Matrix"


def _user_id(value: str) -> str:
    if not re.fullmatch(r"@[^:\s]+:\S+", value):
        raise ValueError(f"{value!r} is not a Matrix id, such as @name:example.org")
    return value


UserIds = Annotated[tuple[Annotated[str, AfterValidator(_user_id)], ...], NoDecode, Listed]


class MatrixSettings(DeclaredSettings):
    matrix_homeserver: Annotated[
        Url | None,
        About(
            LABEL,
            "The address of the bot's homeserver, such as https://matrix.org. With MATRIX_ALLOWED_USERS or "
            "MATRIX_ADMINS, it switches Matrix on.",
        ),
    ] = None
    matrix_access_token: Annotated[
        Key, About(LABEL, "The token of a login that no other program uses. It is used before a password.", secret=True)
    ] = NO_SECRET
    matrix_user: Annotated[str, About(LABEL, "The bot's id, such as @bot:example.org, for logging in by password.")] = (
        ""
    )
    matrix_password: Annotated[
        SecretStr, About(LABEL, "The bot's password. It is used once, and can then be removed.", secret=True)
    ] = NO_SECRET
    matrix_recovery_key: Annotated[
        SecretStr,
        About(
            LABEL,
            "The account's recovery key, if another client has set up its encryption. It is used once, to cross-sign "
            "the bot's device.",
            secret=True,
        ),
    ] = NO_SECRET
    matrix_allowed_users: Annotated[
        UserIds, About(LABEL, "The ids of the people who may invite the bot and talk to it, such as @name:example.org.")
    ] = ()
    matrix_admins: Annotated[UserIds, About(LABEL, ADMINS_DESCRIPTION)] = ()
