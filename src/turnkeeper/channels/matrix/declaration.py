"""Declares Matrix: how its channel is built, who is let in, and how it is set up."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from turnkeeper.channels.matrix.settings import LABEL, MatrixSettings
from turnkeeper.config.channel_declaration import (
    AllowedPeople,
    ChannelDeclaration,
    Findings,
    Guide,
    Platform,
    import_in_thread,
)
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError

if TYPE_CHECKING:
    from turnkeeper.channels.matrix.login import Credentials

_STEPS = (
    "Register an account for the bot on any homeserver. It must not be your own account.",
    "Give the homeserver's address, such as https://matrix.org, and the bot's id and password.",
    "Give your own id too, such as @name:example.org. The bot joins only when someone who is let in invites it.",
    "Then start a direct chat with the bot. Clients keep a leading slash for themselves, so type !help and !stop.",
)
_FIELDS = {
    "MATRIX_HOMESERVER": "Homeserver's address",
    "MATRIX_USER": "Bot's Matrix id",
    "MATRIX_PASSWORD": "Bot's password",
    "MATRIX_ALLOWED_USERS": "Matrix id of your own account",
}
_NO_EXTRA = "Matrix needs vodozemac. Install Turnkeeper with its matrix extra."
_NOBODY = "Nobody is listed, so the bot may accept no invitation. Put your own id in MATRIX_ALLOWED_USERS."


def _credentials(settings: MatrixSettings) -> "Credentials":
    from turnkeeper.channels.matrix.login import Credentials

    token, password = settings.matrix_access_token, settings.matrix_password
    return Credentials(token.get_secret_value(), settings.matrix_user.strip(), password.get_secret_value())


def _build(name: str, settings: MatrixSettings, commands: Mapping[str, str]) -> Platform:
    if not find_spec("vodozemac"):
        raise SetupError(_NO_EXTRA)
    from turnkeeper.channels.matrix.channel import Matrix

    recovery_key = settings.matrix_recovery_key.get_secret_value()
    return Matrix(name, settings.matrix_homeserver or "", _credentials(settings), recovery_key, commands)


async def _ask(settings: MatrixSettings) -> Findings:
    if not find_spec("vodozemac"):
        raise Refused(_NO_EXTRA)
    if not settings.matrix_homeserver:
        raise Refused("Matrix needs MATRIX_HOMESERVER: the address of the bot's homeserver.", "MATRIX_HOMESERVER")
    await import_in_thread("turnkeeper.channels.matrix.checks")
    from turnkeeper.channels.matrix import checks

    recovery_key = settings.matrix_recovery_key.get_secret_value()
    found = await checks.ask(settings.matrix_homeserver, _credentials(settings), recovery_key)
    people = (*settings.matrix_allowed_users, *settings.matrix_admins)
    if found.bot in people:
        raise Refused(f"{found.bot} is the bot itself, which ignores its own messages. Give it an account of its own.")
    return found if people else replace(found, warnings=(*found.warnings, _NOBODY))


MATRIX = ChannelDeclaration(
    name="matrix",
    settings=MatrixSettings,
    is_configured=lambda settings: bool(settings.matrix_homeserver),
    build=_build,
    allowed_people=lambda settings: AllowedPeople(settings.matrix_allowed_users, settings.matrix_admins),
    guide=Guide(LABEL, _STEPS, _FIELDS, _ask, "MATRIX_HOMESERVER"),
    own_variables=("MATRIX_ALLOWED_USERS", "MATRIX_ADMINS"),
)
