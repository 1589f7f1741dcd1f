"""Declares the commands that let people in, shut them out and forget them."""

from typing import Annotated

import typer

app = typer.Typer()
pair = typer.Typer(help="Let people in, or shut them out.", no_args_is_help=True)
app.add_typer(pair, name="pair")


@pair.command("list")
def list_people() -> None:
    """Show the pending requests, and who was let in by a code."""
    from turnkeeper.ops import pairing

    pairing.show()


@pair.command()
def approve(code: Annotated[str, typer.Argument(help="The code that the bot gave them.")]) -> None:
    """Let someone in as a guest."""
    from turnkeeper.ops import pairing

    pairing.approve(code)


@pair.command()
def revoke(who: Annotated[str, typer.Argument(help="An id or a pending code from `pair list`.")]) -> None:
    """Shut out someone who was let in by a code."""
    from turnkeeper.ops import pairing

    pairing.revoke(who)


@app.command()
def forget(
    who: Annotated[str, typer.Argument(help="As in telegram:1001.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Erase what a person has said, and what is kept about them."""
    from turnkeeper.ops import forgetting

    forgetting.forget(who, ask=not yes)
