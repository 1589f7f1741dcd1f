"""Runs the steps of OAuth through the SDK, which also refreshes the tokens."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from mcp.client.oauth import (
    AuthContext,
    AuthorizationFailedError,
    Challenge,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from turnkeeper.agents.builtin.mcp.keyring import Keyring
from turnkeeper.config.mcp_entries import Entry
from turnkeeper.core.sign_in import RETURN_PATH, Finished, SignInError
from turnkeeper.core.text import one_line

# A sign-in is the gateway's and not one admin's, and any browser may end it: only admins are given its link.
_OWNER = "gateway"

_PLAIN_CAUSES = {
    "unknown_state": "its link is too old, or the address is not whole",
    "expired": "its link is too old",
    "access_denied": "access was not granted",
}


@dataclass(frozen=True)
class _Store:
    """The keyring in the form that the SDK expects."""

    keyring: Keyring

    async def get(self, key: StoreKey, /) -> str | None:
        return await self.keyring.get(str(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await self.keyring.swap(str(key), expected, value, ttl)


class OAuth:
    def __init__(self, entries: Mapping[str, Entry], keyring: Keyring, origin: str) -> None:
        self._entries = entries
        self._app = OAuthApp(
            "Turnkeeper",
            store=_Store(keyring),
            redirect_uri=f"{origin}{RETURN_PATH}{{issuer_hash}}",
            server_settings=self._settings,
        )

    def auth(self, name: str) -> UserAuth:
        """Returns what puts a token on the server's requests. Two names for one address are two accounts."""
        return self._app.auth(self._entries[name].url, user_id=_OWNER, account=name)

    async def state(self, name: str) -> str:
        """Returns "not_authorized", "authorized" or "expired". It asks no server."""
        with _in_plain_words(f"The sign-in to {name} could not be read"):
            return (await self.auth(name).status()).state

    async def link(self, name: str, challenge: Challenge | None) -> str:
        with _in_plain_words(f"No sign-in to {name} could be started"):
            return (await self.auth(name).start_authorization(challenge, session_id=_OWNER)).url

    async def finish(self, address: str) -> Finished:
        with _in_plain_words("The sign-in failed"):
            result = await self._app.finish_authorization(address, user_id=_OWNER, session_id=_OWNER)
        return Finished(result.account or "", is_new=not result.repeated)

    async def erase(self, name: str) -> bool:
        """Erases the tokens, and returns whether the server has revoked them too."""
        with _in_plain_words(f"The tokens of {name} could not be erased"):
            return await self.auth(name).delete_tokens()

    async def _settings(self, context: AuthContext) -> ServerSettings | None:
        if (entry := self._entries.get(context.account or "")) is None:
            return None  # it was added since this process started, and another one made its link
        client = None
        if entry.client_id:
            secret = entry.client_secret or None
            client = RegisteredClient(issuer=entry.issuer, client_id=entry.client_id, client_secret=secret)
        return ServerSettings(client=client, scopes=entry.scopes or None)


@contextmanager
def _in_plain_words(what: str) -> Iterator[None]:
    try:
        yield
    except PreRegistrationRequiredError as error:
        raise SignInError(
            f"{what}, since it takes only apps that were registered with it. Register one with the redirect address "
            f"{error.redirect_uri}, and give the server's entry its client_id, its client_secret and issuer = \""
            f'{one_line(error.issuer)}".'
        ) from None
    except OAuthError as error:
        if error.reason == "insecure_server_url":
            cause = "the server's address and TURNKEEPER_PUBLIC_URL must use https, unless they are on this machine"
        else:
            cause = _PLAIN_CAUSES.get(error.reason) or one_line(str(error), 300)
        fix = " Start again with a new link." if isinstance(error, AuthorizationFailedError) else ""
        raise SignInError(f"{what}: {cause}.{fix}") from None
