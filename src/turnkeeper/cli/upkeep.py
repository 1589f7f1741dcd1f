"""Declares the commands that keep a gateway for years: backups, moves and imports."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
db = typer.Typer(help="Move the store.", no_args_is_help=True)
app.add_typer(db, name="db")
importing = typer.Typer(help="Move in from another gateway.", no_args_is_help=True)
app.add_typer(importing, name="import")


@app.command()
def backup(file: Annotated[Path | None, typer.Argument(help="Else a dated one in this folder.")] = None) -> None:
    """Write the store, settings, persona, skills and workspace to one file. It is safe while serving."""
    from turnkeeper.ops.backup import backups

    backups.backup(file)


@app.command()
def restore(
    file: Path, replace: Annotated[bool, typer.Option("--replace", help="Set aside what is there now.")] = False
) -> None:
    """Bring a backup back."""
    from turnkeeper.ops.backup import restoring

    restoring.restore(file, replace=replace)


@db.command()
def move(url: Annotated[str, typer.Argument(help="postgresql://…, an empty database.")]) -> None:
    """Copy the SQLite store to PostgreSQL, and verify the copy."""
    from turnkeeper.ops.backup import moving

    moving.move(url)


_DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")]
_Admins = Annotated[list[str] | None, typer.Option(help="As in telegram:1001; else it asks. The first is the owner.")]


@importing.command()
def hermes(
    home: Annotated[Path | None, typer.Argument(help="Else HERMES_HOME, or ~/.hermes.")] = None,
    dry_run: _DryRun = False,
    admin: _Admins = None,
) -> None:
    """Bring over Hermes's settings, people, persona, memories, skills, jobs and sessions. Its files are only read."""
    from turnkeeper.importers.hermes import command

    command.run(home, dry_run=dry_run, admins=admin or [])


@importing.command()
def openclaw(
    home: Annotated[Path | None, typer.Argument(help="Else OPENCLAW_STATE_DIR, or ~/.openclaw.")] = None,
    dry_run: _DryRun = False,
    admin: _Admins = None,
    account: Annotated[
        str | None, typer.Option(help="Take the bots of this account, and not the default ones.")
    ] = None,
) -> None:
    """Bring over OpenClaw's keys, bots, people, agents, memory, skills and jobs. Its files are only read."""
    from turnkeeper.importers.openclaw import command

    command.run(home, dry_run=dry_run, admins=admin or [], account=account)
