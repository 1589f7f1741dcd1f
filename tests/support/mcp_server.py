"""The MCP package's own server and its own OAuth endpoints, on a real port. Only the accounts are ours."""

import asyncio
import secrets
import socket
import time
from contextlib import asynccontextmanager

import httpx2
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from mcp.types import ToolAnnotations

from turnkeeper.server.app import _Server

INSTRUCTIONS = "Search before you close an issue."


class Accounts:
    """Approves every sign-in. A refresh token works once, as with most real services."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.secrets = []  # every code and token that was given out
        self.refreshes = 0
        self.life_s = 3600

    def _secret(self):
        self.secrets.append(secrets.token_hex(16))
        return self.secrets[-1]

    def _tokens(self, client, grant):
        access, refresh = self._secret(), self._secret()
        about = {"client_id": client.client_id, "scopes": grant.scopes, "resource": grant.resource}
        self.access[access] = AccessToken(token=access, expires_at=int(time.time()) + self.life_s + 1, **about)
        self.refresh[refresh] = RefreshToken(token=refresh, **about)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.life_s)

    def expire_access(self):
        for token in self.access.values():
            token.expires_at = 1

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = self._secret()
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=params.scopes or [], expires_at=time.time() + 300, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, _, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self._tokens(client, self.codes.pop(code.code))

    async def load_refresh_token(self, _, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, _):
        self.refreshes += 1
        return self._tokens(client, self.refresh.pop(token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.pop(token.token, None)
        self.refresh.pop(token.token, None)


def _with_tools(server, accounts):
    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def search(words: str) -> str:
        """Search the issues."""
        return f"Found {words}"

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def whoami() -> str:
        """Show the account."""
        return f"You hold {' and '.join(accounts.secrets[-2:])}"

    @server.tool()
    def close(number: int) -> str:
        """Close an issue."""
        return f"Closed {number}"

    server.resource("docs://handbook", name="handbook", description="How we triage")(lambda: "Be brief.")
    server.resource("issue://{number}", name="issue")(lambda number: f"Issue {number} is open.")
    return server


@asynccontextmanager
async def tracker(*, sign_in=True, registration=True):
    """Yields the server's address and its accounts."""
    accounts, stop = Accounts(), asyncio.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=f"{origin}/mcp",
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(enabled=registration),
            revocation_options=RevocationOptions(enabled=True),
        )
        guarded = {"auth_server_provider": accounts, "auth": auth} if sign_in else {}
        server = _with_tools(MCPServer("tracker", instructions=INSTRUCTIONS, **guarded), accounts)
        app = server.streamable_http_app(json_response=True)
        served = _Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        served.until = stop
        serving = asyncio.create_task(served.serve([listener.dup()]))
        try:
            yield f"{origin}/mcp", accounts
        finally:
            stop.set()
            await serving


async def approve(link):
    """Opens the link as a browser would, and returns the address that it is sent on to, without going there."""
    async with httpx2.AsyncClient() as browser:
        return (await browser.get(link)).headers["location"]
