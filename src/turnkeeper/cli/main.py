"""Puts the subcommands together as `turnkeeper`."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from turnkeeper.cli import config, conversations, mcp, people, pushing, running, service, skills, upkeep
from turnkeeper.core.errors import SetupError
from turnkeeper.plumbing import collector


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
app.add_typer(service.app)
app.add_typer(conversations.app)
app.add_typer(pushing.app)
app.add_typer(people.app)
app.add_typer(config.app, name="config")
app.add_typer(mcp.app, name="mcp")
app.add_typer(upkeep.app)
app.add_typer(skills.app, name="skills")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"turnkeeper {version('turnkeeper')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    collector.run_less_often()
