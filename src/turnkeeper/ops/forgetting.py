"""Carries out `turnkeeper forget`, which erases a person, and says what it cannot reach."""

import time
from functools import partial
from pathlib import Path

import typer

from turnkeeper.agents.builtin.browser import profiles
from turnkeeper.agents.builtin.undo import copies
from turnkeeper.app import removal, settings, storage
from turnkeeper.config import home, named_agents
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count, printable
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.engine.views.people import Forgotten, Kept, Lingering, TheirFiles

_OUT_OF_REACH = """This cannot reach:
  the chat platform's copy, and the model provider's
  backups, exports and logs
  a group's notes, the bot's own words and tool results there, and what others wrote about them
  an ACP agent's own session
  a sign-in that they made to an MCP server, which is the gateway's until /signout
  files that the agent made outside their guest folder, and other nodes' own workspaces
  the workspace of an agent that is no longer set up, if that lies outside the home folder
  the settings' lists: if one names them, they are still let in"""


def forget(who: str, *, ask: bool) -> None:
    channel, _, platform_id = who.strip().partition(":")
    if not (channel and platform_id and who.strip().isprintable()):
        raise SetupError(f"Name a channel and an id, as in telegram:1001, not {who!r}.")
    channel = channel.lower()
    workspaces = named_agents.workspaces_on_disk(settings.load())
    with storage.open_store() as store:
        gateway = OperatorGateway(store, time.time)
        _print_plan(gateway.kept_about(channel, platform_id))
        if ask:
            typer.confirm("Erase it for good?", abort=True)
        _print_outcome(gateway.forget(channel, platform_id, partial(_remove_files, workspaces)))


def _print_plan(kept: Kept) -> None:
    who = ", ".join(kept.accounts)
    if kept.names:
        who += f" ({', '.join(kept.names)})"
    print(f"For {printable(who)}, this erases:")
    for what, number in kept.counts.items():
        print(f"  {count(number, what)}")
    print("  their names, granted role, pairing, received files and guest folder, with the copies for /undo")
    print("  their browser's profiles, with its sign-ins")
    print("  what was overheard or quoted under a name that nobody else is known by")
    print(_OUT_OF_REACH)


def _print_outcome(forgotten: Forgotten) -> None:
    print("Erased. Their messages' ids and times stay, so that an old update is never answered again.")
    if forgotten.wrote_meanwhile:
        print("They have written since this began, and that is kept. Take them off the lists, and run it again.")
    if forgotten.lingering is Lingering.IN_POSTGRESQL:
        print("PostgreSQL's files keep the old rows until their space is reused, and so does its write-ahead log.")
    elif forgotten.lingering is Lingering.IN_SQLITE:
        print("Another program is reading the store, so the text lingers in its files until every program closes it.")


def _remove_files(workspaces: list[Path], theirs: TheirFiles) -> None:
    for workspace in workspaces:
        _remove_from(workspace, theirs)


def _remove_from(workspace: Path, theirs: TheirFiles) -> None:
    try:
        removed = []
        for person_id in theirs.person_ids:
            removal.remove(workspace, ("guests",), str(person_id))
            removed.append(workspace / "guests" / str(person_id))
        removal.remove_outputs(workspace)  # nothing says whose they are
        for file in removal.received(workspace):
            sent_by_them = file.message_id in theirs.message_ids or file.turn_id in theirs.turn_ids
            if sent_by_them or theirs.was_posted_by_them(file.name):
                removal.remove(workspace, file.folder, file.name)
                removed.append(workspace.joinpath(*file.folder, file.name))
        profiles.erase(home.prepare(), theirs.person_ids)
        for kept in copies.of_every_agent(home.prepare()):
            kept.erase(theirs.person_ids, removed)
    except OSError as error:
        raise SetupError(
            f"Cannot remove {error.filename or 'a copy'} in {workspace}: {error.strerror or error}. "
            "Mend that, and run this again."
        ) from None
