"""Declares the commands that add, list and remove MCP servers, and sign in to them."""

from typing import Annotated

import typer

app = typer.Typer(help="Give the agent the tools of MCP servers.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    target: Annotated[list[str], typer.Argument(help="Its address, or -- and then the command that starts it.")],
    env: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE for the command. With a name alone, it asks for the value.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(help='"NAME: VALUE" for the address. With a name alone, it asks for the value.')
    ] = None,
) -> None:
    """Add a server to config.toml. Values that may be secret go to .env."""
    from turnkeeper.ops.mcp import servers

    servers.add(name, target, env or [], header or [])


@app.command("list")
def list_servers() -> None:
    """List the servers and their sign-ins. It starts none; `turnkeeper doctor` does."""
    from turnkeeper.ops.mcp import servers

    servers.show()


@app.command()
def remove(name: str) -> None:
    """Remove a server from config.toml, with its secrets and its sign-in."""
    from turnkeeper.ops.mcp import servers

    servers.remove(name)


@app.command()
def login(name: str) -> None:
    """Sign in to a server, with a browser on any machine."""
    from turnkeeper.ops.mcp import signing_in

    signing_in.login(name)


@app.command()
def logout(name: str) -> None:
    """Erase a server's tokens, and have it revoke them."""
    from turnkeeper.ops.mcp import signing_in

    signing_in.logout(name)
