"""The commands that keep a gateway for years. As in `main`, each imports what it needs."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from turnkeeper.cli.errors import one_line_errors

app = typer.Typer()
db = typer.Typer(help="Move the store.", no_args_is_help=True)
service = typer.Typer(help="Run it under systemd.", no_args_is_help=True)
importing = typer.Typer(help="Move in from another gateway.", no_args_is_help=True)
aside = typer.Typer(help="List or replay the updates that could not be processed.", no_args_is_help=True)
app.add_typer(aside, name="aside")
app.add_typer(db, name="db")
app.add_typer(service, name="service")
app.add_typer(importing, name="import")


class Form(StrEnum):
    MARKDOWN = auto()
    JSONL = auto()


@app.command()
def backup(file: Annotated[Path | None, typer.Argument(help="Else a dated one in this folder.")] = None) -> None:
    """Write the store, settings, persona, skills and workspace to one file. It is safe while serving."""
    from turnkeeper.ops.backup import backups

    with one_line_errors():
        backups.backup(file)


@app.command()
def restore(
    file: Path, replace: Annotated[bool, typer.Option("--replace", help="Set aside what is there now.")] = False
) -> None:
    """Bring a backup back."""
    from turnkeeper.ops.backup import backups

    with one_line_errors():
        backups.restore(file, replace=replace)


@db.command()
def move(url: Annotated[str, typer.Argument(help="postgresql://…, an empty database.")]) -> None:
    """Copy the SQLite store to PostgreSQL, and verify the copy."""
    from turnkeeper.ops.backup import moving

    with one_line_errors():
        moving.move(url)


@app.command()
def export(
    conversation: Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="From `turnkeeper sessions`.")],
    session: Annotated[int | None, typer.Argument(min=1, max=2**31 - 1, help="Its number; else the current.")] = None,
    form: Annotated[Form, typer.Option("--format")] = Form.MARKDOWN,
) -> None:
    """Print a session."""
    from turnkeeper.ops import exporting

    with one_line_errors():
        exporting.export(conversation, session, jsonl=form is Form.JSONL)


@app.command()
def forget(
    who: Annotated[str, typer.Argument(help="As in telegram:1001.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Erase what a person has said, and what is kept about them."""
    from turnkeeper.ops import forgetting

    with one_line_errors():
        forgetting.forget(who, ask=not yes)


@aside.command("list")
def list_aside() -> None:
    """Show what was set aside, and why."""
    from turnkeeper.ops import aside

    with one_line_errors():
        aside.list_all()


@aside.command("show")
def show_aside(number: Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="From `aside list`.")]) -> None:
    """Print one update as it is stored."""
    from turnkeeper.ops import aside

    with one_line_errors():
        aside.show(number)


@aside.command("replay", help="Have the gateway try again. A message is answered once at most.")
@aside.command("drop", help="Delete without a replay.")
def change_aside(
    context: typer.Context, which: Annotated[str, typer.Argument(help="A number from `aside list`, or all.")]
) -> None:
    from turnkeeper.ops import aside

    with one_line_errors():
        aside.change(which, replay=context.info_name == "replay")


@service.command()
def install(show: Annotated[bool, typer.Option("--print", help="Only print the unit.")] = False) -> None:
    """Write a systemd unit, and start it."""
    from turnkeeper.ops import systemd

    with one_line_errors():
        systemd.install(only_print=show)


@service.command()
def restart(
    when_idle: Annotated[bool, typer.Option("--when-idle", help="Wait until no turn is running.")] = False,
) -> None:
    """Restart it."""
    from turnkeeper.ops import systemd

    with one_line_errors():
        systemd.restart(when_idle=when_idle)


@importing.command()
def hermes(
    home: Annotated[Path | None, typer.Argument(help="Else HERMES_HOME, or ~/.hermes.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    admin: Annotated[
        list[str] | None, typer.Option(help="As in telegram:1001; else it asks. The first is the owner.")
    ] = None,
) -> None:
    """Bring over Hermes's settings, people, persona, memories, skills, jobs and sessions. Its files are only read."""
    from turnkeeper.importers.hermes import command

    with one_line_errors():
        command.run(home, dry_run=dry_run, admins=admin or [])
