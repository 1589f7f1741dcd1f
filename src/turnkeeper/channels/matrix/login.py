"""Finds out which user and device we are, and logs in if there is only a password."""

import json
from dataclasses import asdict, dataclass, field

from turnkeeper.channels.matrix.api import BadToken, Declined, MatrixApi, as_bytes, text
from turnkeeper.channels.matrix.vault import Vault
from turnkeeper.core.errors import SetupError

BAD_TOKEN = "The homeserver rejected the access token. Set a new MATRIX_ACCESS_TOKEN, or use MATRIX_PASSWORD instead."
NO_LOGIN = "Matrix needs MATRIX_ACCESS_TOKEN, or else MATRIX_USER and MATRIX_PASSWORD."
DEVICE_NAME = "Turnkeeper"

_LOGIN = "login"


@dataclass(frozen=True)
class Credentials:
    token: str = field(repr=False)
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Identity:
    user: str
    device: str


@dataclass(frozen=True)
class _Login:
    """What a password has brought."""

    homeserver: str
    user: str  # as the settings name it
    token: str = field(repr=False)


async def sign_in(api: MatrixApi, vault: Vault, given: Credentials) -> Identity:
    """Gives the API a token that works. The password is used only if the token from its last use does not."""
    if given.token:
        api.token = given.token
        return await who_am_i(api)
    stored = await vault.get(_LOGIN)
    login = _Login(**json.loads(stored)) if stored else None
    # A token is never shown to another server than the one that made it.
    if login and login.homeserver == api.homeserver and given.user in ("", login.user):
        api.token = login.token
        try:
            return await who_am_i(api)
        except BadToken:
            if not given.password:
                raise
    if not (given.user and given.password):
        raise SetupError(NO_LOGIN)
    await log_in(api, given, DEVICE_NAME)
    vault.put(_LOGIN, as_bytes(asdict(_Login(api.homeserver, given.user, api.token))))
    await vault.commit()
    return await who_am_i(api)


async def log_in(api: MatrixApi, given: Credentials, device_name: str) -> None:
    """Makes a new device, and gives its token to the API."""
    api.token = ""
    request = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": given.user},
        "password": given.password,
        "initial_device_display_name": device_name,
    }
    try:
        api.token = (await api.post("/login", request))["access_token"]
    except Declined as error:
        raise SetupError(f"{given.user} could not log in, as {error}. Check MATRIX_USER and MATRIX_PASSWORD.") from None


async def who_am_i(api: MatrixApi) -> Identity:
    found = await api.get("/account/whoami")
    if not text(found, "device_id"):
        raise SetupError("MATRIX_ACCESS_TOKEN belongs to no device, so it cannot have keys. Use one from a login.")
    return Identity(found["user_id"], found["device_id"])
