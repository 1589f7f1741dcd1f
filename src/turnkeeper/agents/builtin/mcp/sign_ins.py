"""Signs in to the MCP servers that need an account, and decides what the admins and the model are told of that."""

import asyncio
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.agents.builtin.mcp.keyring import Keyring
from turnkeeper.agents.builtin.mcp.results import SignInNeeded
from turnkeeper.config.mcp_entries import Entry
from turnkeeper.core.sign_in import LINK_S, Finished, SignInError

if TYPE_CHECKING:  # these import the SDK, so they are loaded only when they are used
    from httpx2 import Auth
    from mcp.client.oauth import Challenge

    from turnkeeper.agents.builtin.mcp.oauth import OAuth

_STATES = {"not_authorized": "not signed in", "authorized": "signed in", "expired": "its sign-in has expired"}

_INVITATION = """\
Open this link within {minutes} minutes, and approve the access. Do not pass it on.

{link}

If the browser ends on a page that cannot load, copy that page's whole address and send it here. \
The agent will not see it. /signin {name} gives a new link."""


class SignIns:
    """`core.sign_in.McpSignIns` says what the methods that the engine uses do."""

    def __init__(self, entries: Mapping[str, Entry], keyring: Keyring, origin: str) -> None:
        """`origin` is where a browser finds the route that ends a sign-in."""
        self._entries = {name: entry for name, entry in entries.items() if entry.may_sign_in}
        self._keyring = keyring
        self._origin = origin
        self._oauth: OAuth | None = None
        self._challenges: dict[str, Challenge | None] = {}  # each server's last refusal, which may name more scopes

    async def auth(self, name: str) -> "Auth | None":
        """Returns what puts a token on the server's requests once there is one, unless it has other credentials."""
        return (await self._steps()).auth(name) if name in self._entries else None

    async def ask_admins(self, name: str, challenge: "Challenge | None") -> SignInNeeded:
        """Sends the admins a link, unless they have had one since the last sign-in. Returns the error for the model."""
        self._challenges[name] = challenge
        if not await self.has_tokens(name):
            need = "needs a sign-in"
        elif challenge and challenge.insufficient_scope:
            need = "needs a new sign-in, with more access"
        else:
            need = "needs a new sign-in, since the last one has expired"
        if not await self._keyring.get(_told(name)):
            await self._keyring.tell_once(_told(name), f"The MCP server {name} {need}. {await self.invitation(name)}")
        return SignInNeeded(name, need)

    async def state(self, name: str) -> str:
        """Returns in words whether the server is signed in, or nothing if it has no use for a sign-in."""
        return _STATES[await (await self._steps()).state(name)] if name in self._entries else ""

    def has_refused(self, name: str) -> bool:
        """Returns whether the server has asked for a sign-in, and none has been made here since."""
        return name in self._challenges

    async def has_tokens(self, name: str) -> bool:
        return name in self._entries and await (await self._steps()).state(name) != "not_authorized"

    async def report(self) -> str:
        lines = [f"{name}: {await self.state(name)}" for name in self._entries]
        return "\n".join(lines) or "None of the MCP servers uses a sign-in."

    async def link(self, name: str) -> str:
        self._check(name)
        return await (await self._steps()).link(name, self._challenges.get(name))

    async def invitation(self, server: str) -> str:
        return _INVITATION.format(minutes=LINK_S // 60, link=await self.link(server), name=server)

    async def finish(self, address: str) -> Finished:
        finished = await (await self._steps()).finish(address)
        if finished.is_new:
            await self._start_afresh(finished.server)
        return finished

    async def sign_out(self, server: str) -> str:
        self._check(server)
        had_tokens = await self.has_tokens(server)
        revoked = await (await self._steps()).erase(server)
        await self._start_afresh(server)
        if not had_tokens:
            return f"Nobody is signed in to {server}."
        if revoked:
            return f"You are signed out of {server}, and its tokens are revoked."
        return f"You are signed out of {server}. To withdraw the approval too, remove Turnkeeper in your account there."

    def _check(self, name: str) -> None:
        if name not in self._entries:
            others = f"Those that can are {', '.join(self._entries)}." if self._entries else "None can."
            raise SignInError(f"No MCP server named {name} can be signed in to. {others}")

    async def _start_afresh(self, name: str) -> None:
        """Lets the admins be told again, when the server next needs a sign-in."""
        self._challenges.pop(name, None)
        if told := await self._keyring.get(_told(name)):
            await self._keyring.swap(_told(name), told, None, None)

    async def _steps(self) -> "OAuth":
        if self._oauth is None:
            await asyncio.to_thread(import_module, f"{__package__}.oauth")
            from turnkeeper.agents.builtin.mcp.oauth import OAuth

            self._oauth = self._oauth or OAuth(self._entries, self._keyring, self._origin)
        return self._oauth


def _told(name: str) -> str:
    return f"told of {name}"
