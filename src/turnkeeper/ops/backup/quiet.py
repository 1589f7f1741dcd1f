"""Keeps the gateway's processes away from a store that is about to be replaced or left."""

from collections.abc import Iterator
from contextlib import contextmanager

from turnkeeper.config import home
from turnkeeper.core.errors import SetupError
from turnkeeper.store.maintenance import snapshot


@contextmanager
def stopped() -> Iterator[None]:
    """Fails if a gateway is running in this home, and keeps any `serve` from starting during its block."""
    folder = home.prepare()
    with home.lock("serve", "`turnkeeper serve` is running. Stop it first."):
        for command, pattern in (("chat", "chat-*.lock"), ("acp", "acp/*.lock")):
            for file in folder.glob(pattern):
                name = str(file.relative_to(folder).with_suffix(""))
                with home.lock(name, f"`turnkeeper {command}` is running. Close it first."):
                    pass
        yield


def check_no_nodes(url: str) -> None:
    with snapshot.of(url) as store:
        if store.has_nodes:
            raise SetupError("A node is running on that database. Stop them all first.")
