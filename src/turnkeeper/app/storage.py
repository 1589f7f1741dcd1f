"""Opens the store that the settings name."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from turnkeeper.app.settings import load
from turnkeeper.config import home
from turnkeeper.config.settings import Settings
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import nodes


def target(settings: Settings | None = None) -> Path | str:
    """Returns PostgreSQL's URL if those settings, or else the files, set one, and otherwise the SQLite file's path."""
    return (settings or load()).turnkeeper_database_url.get_secret_value() or home.prepare() / home.STORE


@contextmanager
def open_store(where: Path | str | None = None) -> Iterator[Store]:
    """Opens the store there, or else where the settings say, and migrates it if it is from an older release."""
    with ThreadPoolExecutor(1, "store") as thread, closing(Store(where or target(), thread)) as opened:
        yield opened


def is_serving(store: Store) -> bool:
    """Returns whether a gateway is running: any node on PostgreSQL, and on SQLite a `serve` that holds its lock."""
    if store.shared:
        return bool(store.run_now(nodes.others))
    return home.is_locked("serve")
