"""Puts the subcommands together as `turnkeeper`."""

import gc
from typing import Any

import typer
from typer.core import TyperGroup

from turnkeeper.cli import conversations, mcp, people, pushing, running, skills, upkeep
from turnkeeper.core.errors import SetupError


class _OneLineErrors(TyperGroup):
    """Ends any subcommand that raises `SetupError` with that error's text, on one line and with no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            typer.echo(f"turnkeeper: {' '.join(str(error).split())}", err=True)
            raise SystemExit(1) from None


app = typer.Typer(
    cls=_OneLineErrors,
    help="A gateway between chat apps and AI agents that answers every message once and in order.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(running.app)
app.add_typer(conversations.app)
app.add_typer(pushing.app)
app.add_typer(people.app)
app.add_typer(mcp.app, name="mcp")
app.add_typer(upkeep.app)
app.add_typer(skills.app, name="skills")


@app.callback()
def _before_any_command() -> None:
    gc.set_threshold(max(gc.get_threshold()[0], 20_000))  # or the imports set off hundreds of collections
