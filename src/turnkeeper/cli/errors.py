"""How a command fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from turnkeeper.core.errors import SetupError


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        typer.echo(f"turnkeeper: {' '.join(str(error).split())}", err=True)
        raise SystemExit(1) from None
