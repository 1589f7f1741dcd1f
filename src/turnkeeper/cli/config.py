"""Declares the commands that show and change settings."""

from typing import Annotated

import typer

app = typer.Typer(help="Show and change settings. A running gateway follows a change.", no_args_is_help=True)


@app.command()
def get(
    name: Annotated[str | None, typer.Argument(help="A setting, or a table such as agents.helper.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Also list the settings that have their default.")] = False,
    reveal: Annotated[bool, typer.Option("--reveal", help="Print secrets too.")] = False,
) -> None:
    """Print a setting's value, or all that are set, with where each comes from."""
    from turnkeeper.ops import configuring

    configuring.show(name, every=every, reveal=reveal)


@app.command("set", context_settings={"ignore_unknown_options": True})  # a group's id begins with a hyphen
def set_(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME [VALUE] [NAME VALUE]...",
            help="A key in a table has a dotted name, such as agents.helper.model. Leave the last value out to type "
            "it unseen or to pipe it in, which keeps a secret out of the shell's history.",
        ),
    ],
) -> None:
    """Check and save settings. If one is wrong, none is changed."""
    from turnkeeper.ops import configuring

    configuring.set_values(words)


@app.command()
def unset(names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Settings, keys or tables.")]) -> None:
    """Remove settings from the files, so that their defaults hold."""
    from turnkeeper.ops import configuring

    configuring.unset(names)
