"""Keeps the admin token, and makes the links that sign in without it, for `turnkeeper token` and `turnkeeper open`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from turnkeeper.app import settings, storage
from turnkeeper.config import home
from turnkeeper.config.settings import home as home_folder
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.gateway import OperatorGateway

_FILE = "serve.json"


@dataclass(frozen=True)
class Served:
    """What a running `serve` tells the other commands. Its port and its environment may differ from theirs."""

    url: str
    token_is_set: bool  # by TURNKEEPER_TOKEN, so that the stored one does not work


@contextmanager
def published(served: Served) -> Iterator[None]:
    """Keeps that in a file of the home folder while the gateway runs."""
    path = home.prepare() / _FILE
    with suppress(OSError):  # a full disk must not stop a start, and `open` can be given the address
        path.write_text(json.dumps(asdict(served)))
    try:
        yield
    finally:
        with suppress(OSError):
            if _served() == served:  # or else it is that of another node with the same home
                path.unlink()


def is_published() -> bool:
    """Returns whether a `serve` seems to be running on this home folder. One that was killed leaves its file behind."""
    return _served() is not None and (home.is_locked("serve") or not home.was_locked("serve"))


def print_token(*, new: bool) -> None:
    if given := settings.load().turnkeeper_token.get_secret_value():
        if new:
            raise SetupError("TURNKEEPER_TOKEN sets the token. Change it there, and restart.")
        print(given)
        return
    with storage.open_store() as store:
        serving = storage.is_serving(store)
        served = _served()
        if serving and served and served.token_is_set:
            raise SetupError(
                "The running `serve` has its token from TURNKEEPER_TOKEN, which is not set here. "
                "Use that one, or `turnkeeper open` for a link."
            )
        print(OperatorGateway(store).admin_token(new=new), flush=True)
    if new and serving:
        print("The old token works until you restart `turnkeeper serve`, on every node.", file=sys.stderr)


def print_link(url: str | None) -> None:
    """Prints a new link. `url` is where the browser reaches the gateway, if that is not where it listens."""
    origin = _origin(url) if url else None
    with storage.open_store() as store:
        if not storage.is_serving(store):
            raise SetupError(f"`turnkeeper serve` is not running for {home_folder()}. Start it, and it prints a link.")
        if origin is None and (served := _served()):
            origin = served.url
        if origin is None:
            raise SetupError("The gateway's address is not known here. Give it: turnkeeper open http://127.0.0.1:8470")
        print(OperatorGateway(store).sign_in_link(origin))


def served_url() -> str | None:
    """Returns the address at which a `serve` with this home folder listens, if it has said so."""
    served = _served()
    return served.url if served else None


def _origin(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}"
    raise SetupError(f"{url!r} is not an address such as https://chat.example.org or http://127.0.0.1:8470.")


def _served() -> Served | None:
    """Returns what `serve` has published, or None if that cannot be read."""
    try:
        return Served(**json.loads((home_folder() / _FILE).read_text()))
    except (OSError, ValueError, TypeError):
        return None
