"""Declares the commands that install, list and remove skills."""

from typing import Annotated

import typer

from turnkeeper.core.turn_agent import BUILTIN

app = typer.Typer(help="Install, list and remove skills.", no_args_is_help=True)

Agent = Annotated[str, typer.Option(help="The named agent whose skills are meant.")]


@app.command()
def install(
    source: Annotated[str, typer.Argument(help="A folder, an archive, or the address of an archive or a repository.")],
    skill: Annotated[list[str] | None, typer.Option(help="Which one, if the source has several.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Install all that the source has.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Set aside a skill of the same name.")] = False,
    keep_keys: Annotated[bool, typer.Option("--keep-keys", help="Let it have the keys granted to its name.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    agent: Agent = BUILTIN,
) -> None:
    """Show what a skill needs, and install it."""
    from turnkeeper.agents.builtin.skills.installing import Choice
    from turnkeeper.ops import skills

    choice = Choice(skill or (), every, replace, keep_keys)
    skills.install(source, agent, choice, lambda: yes or typer.confirm("Install?"))


@app.command("list")
def list_skills(agent: Agent = BUILTIN) -> None:
    """List the skills, and say what any of them lacks."""
    from turnkeeper.ops import skills

    skills.show_all(agent)


@app.command()
def remove(name: str, agent: Agent = BUILTIN) -> None:
    """Take a skill away. Its files are set aside."""
    from turnkeeper.ops import skills

    skills.remove(name, agent)
