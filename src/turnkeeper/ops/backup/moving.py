"""`turnkeeper db move`: from SQLite to PostgreSQL."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter, ValidationError

from turnkeeper.app import storage
from turnkeeper.config import home
from turnkeeper.config.values import DatabaseUrl
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count
from turnkeeper.ops.backup import quiet
from turnkeeper.ops.backup.backups import PARTIAL
from turnkeeper.store.maintenance import copying, snapshot


def move(url: str) -> None:
    try:
        url = TypeAdapter(DatabaseUrl).validate_python(url.strip() or "none").get_secret_value()
    except ValidationError:
        raise SetupError("That is not a URL that begins with postgresql://.") from None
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
            copy = Path(stack.enter_context(TemporaryDirectory(prefix=PARTIAL, dir=folder))) / home.STORE
            copying.to_file(source, copy)
            with storage.open_store(copy):
                pass
            source = stack.enter_context(snapshot.of(copy))
        with storage.open_store(url) as store:
            rows, name = copying.to_store(source, store), store.database.name
    print(f"Copied {count(rows, 'row')} to {name}, and verified them by count and content.")
    print(f"Now set TURNKEEPER_DATABASE_URL to that URL in {folder / '.env'}, and start Turnkeeper.")
    print(f"{path} is unchanged, and is not used while that is set.")
