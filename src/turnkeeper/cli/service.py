"""Declares `turnkeeper service`, and the commands that show how a gateway is doing."""

from typing import Annotated

import typer

app = typer.Typer()
service = typer.Typer(help="Run it under systemd, or under launchd on macOS.", no_args_is_help=True)
app.add_typer(service, name="service")

_WhenIdle = Annotated[bool, typer.Option("--when-idle", help="Wait until no turn is running.")]


@app.command()
def status(json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False) -> None:
    """Show whether the gateway is running, and what is waiting. It exits with 1 if it is not running."""
    from turnkeeper.ops import status

    raise SystemExit(0 if status.show(json=json) else 1)


@app.command()
def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, max=10**9, help="How many of the last lines.")] = 50,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new lines, until Ctrl-C.")] = False,
) -> None:
    """Print the end of the gateway's log."""
    from turnkeeper.ops import log_reading

    log_reading.show(lines, follow=follow)


@service.command()
def install(show: Annotated[bool, typer.Option("--print", help="Only print its file.")] = False) -> None:
    """Write a systemd unit or a launchd job, and start it."""
    from turnkeeper.ops.service import commands

    commands.install(only_print=show)


@service.command()
def start() -> None:
    """Start it after a stop."""
    from turnkeeper.ops.service import commands

    commands.start()


@service.command()
def restart(when_idle: _WhenIdle = False) -> None:
    """Restart it."""
    from turnkeeper.ops.service import commands

    commands.restart(when_idle=when_idle)


@service.command()
def stop(when_idle: _WhenIdle = False) -> None:
    """Stop it until the next boot or login."""
    from turnkeeper.ops.service import commands

    commands.stop(when_idle=when_idle)


@service.command("status")
def service_status() -> None:
    """Show whether it is installed and running. It exits with 1 if it is not running."""
    from turnkeeper.ops.service import commands

    raise SystemExit(0 if commands.status() else 1)


@service.command()
def uninstall() -> None:
    """Stop it, and delete its unit or job. Chats and settings are kept."""
    from turnkeeper.ops.service import commands

    commands.uninstall()
