"""Carries out `turnkeeper db move`, which copies the SQLite store to PostgreSQL."""

from contextlib import ExitStack, suppress

from pydantic import TypeAdapter, ValidationError

from turnkeeper.app import storage
from turnkeeper.config import home
from turnkeeper.config.values import DatabaseUrl
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count
from turnkeeper.ops.backup import disk, quiet
from turnkeeper.store.maintenance import copying, snapshot


def move(url: str) -> None:
    url = _checked(url)
    folder = home.prepare()
    path = folder / home.STORE
    with quiet.stopped(), ExitStack() as stack:
        source = stack.enter_context(snapshot.of(path))
        if source.revision is None:
            raise SetupError(f"There is no SQLite store in {folder}. Is TURNKEEPER_HOME right?")
        quiet.check_no_nodes(url)
        with snapshot.of(url) as target:  # before it is opened, which would migrate it
            if target.has_data:
                raise SetupError("The target already has data, and was left as it is. Use an empty database.")
        if not source.is_current:  # a copy is migrated, so that the file still serves the release that wrote it
            copy = disk.scratch(stack, folder) / home.STORE
            copying.to_file(source, copy)
            with storage.open_store(copy):
                pass
            source = stack.enter_context(snapshot.of(copy))
        with storage.open_store(url) as store:
            rows = copying.to_store(source, store)
            name = store.database.name
    print(f"Copied {count(rows, 'row')} to {name}, and verified them by count and content.")
    print(f"Now set TURNKEEPER_DATABASE_URL to that URL in {folder / '.env'}, and start Turnkeeper.")
    print(f"{path} is unchanged, and is not used while that is set.")


def _checked(url: str) -> str:
    with suppress(ValidationError):
        if checked := TypeAdapter(DatabaseUrl).validate_python(url.strip()).get_secret_value():
            return checked
    raise SetupError("That is not a URL that begins with postgresql://.")
