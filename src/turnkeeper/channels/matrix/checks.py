"""Asks a homeserver about a bot for `setup` and `doctor`, without syncing and without touching its keys."""

from contextlib import suppress

from turnkeeper.channels.matrix import cross_signing, login, recovery
from turnkeeper.channels.matrix.api import BadToken, MatrixApi, TooFast, part
from turnkeeper.channels.matrix.login import Credentials, Identity
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.refusal import Refused
from turnkeeper.core.channel import SendError
from turnkeeper.core.errors import SetupError

_CHECKING_DEVICE = "Turnkeeper's check"


async def ask(homeserver: str, given: Credentials, recovery_key: str) -> Findings:
    api = MatrixApi(homeserver)
    try:
        await api.get("/versions", base="/_matrix/client")
        if given.token:
            return await _with_token(api, given, recovery_key)
        if given.password:
            return await _with_password(api, given, recovery_key)
        unchecked = f"Only a login that the gateway has stored can be used, and it was not checked. {login.NO_LOGIN}"
        return Findings(given.user or homeserver, (unchecked,))
    finally:
        await api.close()


async def _with_token(api: MatrixApi, given: Credentials, recovery_key: str) -> Findings:
    api.token = given.token
    try:
        return await _findings(api, await login.who_am_i(api), recovery_key, is_our_device=True)
    except BadToken:
        raise Refused(login.BAD_TOKEN, "MATRIX_ACCESS_TOKEN") from None
    except SetupError as error:
        raise Refused(str(error), "MATRIX_ACCESS_TOKEN") from None


async def _with_password(api: MatrixApi, given: Credentials, recovery_key: str) -> Findings:
    """Logs in with a device of its own, which it removes again."""
    if not given.user:
        raise Refused(login.NO_LOGIN, "MATRIX_USER")
    try:
        await login.log_in(api, given, _CHECKING_DEVICE)
    except TooFast:
        return Findings(given.user, ("The password was not checked, since the homeserver allows no login just now.",))
    except SetupError as error:
        raise Refused(str(error), "MATRIX_PASSWORD") from None
    try:
        return await _findings(api, await login.who_am_i(api), recovery_key, is_our_device=False)
    finally:
        with suppress(SendError):
            await api.post("/logout", {})


async def _findings(api: MatrixApi, me: Identity, recovery_key: str, *, is_our_device: bool) -> Findings:
    published = await cross_signing.published_keys(api, me.user)
    devices = part(published, "device_keys", me.user)
    named_ours = [one for one in devices if login.DEVICE_NAME in part(devices, one, "unsigned").values()]
    ours = [me.device] if is_our_device else named_ours
    is_signed = any(cross_signing.is_cross_signed(published, Identity(me.user, device)) for device in ours)
    warnings = []
    if part(published, "master_keys", me.user) and not is_signed:
        if not recovery_key:
            warnings.append(cross_signing.NOT_SIGNED)
        else:
            try:
                await recovery.self_signing_key(api, me.user, recovery_key)
            except recovery.WrongKey:
                warnings.append("MATRIX_RECOVERY_KEY does not open this account's signing keys. Copy it again.")
    return Findings(me.user, tuple(warnings), f"https://matrix.to/#/{me.user}")
