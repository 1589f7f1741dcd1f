"""The `turnkeeper` command. Each subcommand imports what it needs, so that `--help` is instant."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from turnkeeper.core.errors import SetupError

app = typer.Typer(
    help="A gateway between chat apps and AI agents that answers every message once and in order.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
pair = typer.Typer(help="Let people in, or shut them out.", no_args_is_help=True)
app.add_typer(pair, name="pair")


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        typer.echo(f"turnkeeper: {' '.join(str(error).split())}", err=True)
        raise SystemExit(1) from None


@app.command()
def serve() -> None:
    """Answer messages on Telegram."""
    from turnkeeper.cli import serving, settings

    with one_line_errors():
        serving.serve(settings.load())


@app.command()
def chat(name: Annotated[str, typer.Argument(help="Each name is a conversation of its own.")] = "main") -> None:
    """Talk to the agent in this terminal."""
    from turnkeeper.cli import serving, settings

    with one_line_errors():
        if not re.fullmatch(r"[\w-]{1,40}", name):
            raise SetupError(f"{name!r} cannot name a chat. Use up to 40 letters, digits and dashes.")
        serving.chat(settings.load(), name)


@app.command()
def acp() -> None:
    """Be an ACP agent for an editor, on standard input and output."""
    from turnkeeper.cli import serving, settings

    with one_line_errors():
        serving.acp(settings.load())


@pair.command("list")
def list_() -> None:
    """Show the pending requests, and who was let in by a code."""
    from turnkeeper.cli import pairing

    with one_line_errors():
        pairing.show()


@pair.command()
def approve(code: Annotated[str, typer.Argument(help="The code that the bot gave them.")]) -> None:
    """Let someone in as a guest."""
    from turnkeeper.cli import pairing

    with one_line_errors():
        pairing.approve(code)


@pair.command()
def revoke(who: Annotated[str, typer.Argument(help="An id or a pending code from `pair list`.")]) -> None:
    """Shut out someone who was let in by a code."""
    from turnkeeper.cli import pairing

    with one_line_errors():
        pairing.revoke(who)


def run() -> None:
    """What `make run` starts: the bot if a token is set, or else the terminal."""
    from turnkeeper.cli import settings

    with one_line_errors():
        app(["serve" if settings.load().telegram_bot_token else "chat"])
