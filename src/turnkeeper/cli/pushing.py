"""Declares the command with which a script sends to a chat."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def send(
    chat: Annotated[str, typer.Argument(help="me, or a chat as in the settings, such as telegram:1001.")],
    text: Annotated[str | None, typer.Argument(help="Without it, and without a file, standard input is sent.")] = None,
    id: Annotated[str | None, typer.Option(help="Sending again with the same id does nothing.")] = None,
    file: Annotated[list[Path] | None, typer.Option(help="A file to send. It may be given several times.")] = None,
    stdin: Annotated[bool, typer.Option("--stdin", help="Send standard input after the text.")] = False,
    run: Annotated[
        bool, typer.Option("--run", help="Have the agent do what the text says, with whatever is piped in.")
    ] = False,
    person: Annotated[str, typer.Option(help="Whom a run is for, such as telegram:1001.")] = "",
) -> None:
    """Send a text or a file to a chat, exactly as it is. It works while the gateway is down."""
    from turnkeeper.ops import pushing

    pushing.send(chat, text, push_id=id, paths=file or [], stdin=stdin, run=run, person=person)
