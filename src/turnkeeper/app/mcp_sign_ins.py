"""Gives the MCP servers their sign-ins, which the store holds."""

from collections.abc import Collection, Mapping

from turnkeeper.agents.builtin.mcp.keyring import Keyring
from turnkeeper.agents.builtin.mcp.server import Server
from turnkeeper.agents.builtin.mcp.sign_ins import SignIns
from turnkeeper.config.mcp_entries import Entry
from turnkeeper.config.settings import Settings


def of(entries: Mapping[str, Entry], settings: Settings, keyring: Keyring, origin: str = "") -> SignIns:
    """Returns those servers' sign-ins. A browser returns to `origin`, or else to the gateway."""
    return SignIns(entries, keyring, origin or _gateways_origin(settings))


def attach(servers: Collection[Server], settings: Settings, keyring: Keyring) -> SignIns:
    """Lets the servers use their sign-ins, and returns those."""
    sign_ins = of({server.name: server.entry for server in servers}, settings, keyring)
    for server in servers:
        server.sign_ins = sign_ins
    return sign_ins


def _gateways_origin(settings: Settings) -> str:
    """Returns where a browser may find the gateway. OAuth allows plain HTTP only to the browser's own machine."""
    if settings.turnkeeper_public_url:
        return settings.turnkeeper_public_url
    host = "[::1]" if ":" in settings.turnkeeper_host else "127.0.0.1"
    return f"http://{host}:{settings.turnkeeper_port or Settings.model_fields['turnkeeper_port'].default}"
