"""Opens the store that the settings name."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from turnkeeper.config import home
from turnkeeper.config.settings import load
from turnkeeper.core.errors import SetupError
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import nodes


def target() -> Path | str:
    """Returns PostgreSQL's URL if one is set, and otherwise the path of the SQLite file."""
    return load().turnkeeper_database_url.get_secret_value() or home.prepare() / home.STORE


@contextmanager
def open_store(where: Path | str | None = None) -> Iterator[Store]:
    with ThreadPoolExecutor(1, "store") as thread, closing(Store(where or target(), thread)) as opened:
        yield opened


def is_serving(opened: Store) -> bool:
    if opened.shared:
        return bool(opened.run_now(nodes.others))
    try:
        with home.lock("serve", "taken"):
            return False
    except SetupError as error:
        return str(error) == "taken"
