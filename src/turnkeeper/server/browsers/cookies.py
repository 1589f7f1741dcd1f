"""Makes and reads the cookie by which a browser is known."""

import hmac
import secrets

from starlette.requests import Request
from starlette.responses import Response


class Cookies:
    """A cookie is a random secret. The store has only its key, which is a digest of it and of the gateway's token."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self.token_mark = hmac.new(self._token, b"mark", "sha256").hexdigest()[:8]
        # Cookies ignore the port, so each gateway on a machine needs a name of its own.
        self._name = f"turnkeeper_{self.token_mark}"

    def new_secret(self) -> str:
        return secrets.token_urlsafe(32)

    def secret_in(self, request: Request) -> str:
        """Returns the request's cookie, which is empty if it has none."""
        return request.cookies.get(self._name, "")

    def key_of(self, secret: str) -> str:
        return hmac.new(self._token, f"cookie {secret}".encode(), "sha256").hexdigest()

    def key_in(self, request: Request) -> str:
        return self.key_of(self.secret_in(request))

    def give(self, request: Request, response: Response, secret: str, life_s: int) -> None:
        secure = request.scope["scheme"] == "https"
        response.set_cookie(self._name, secret, life_s, httponly=True, samesite="lax", secure=secure)
