"""`turnkeeper forget`: erases a person, and says what it cannot reach."""

import time
from functools import partial
from pathlib import Path

import typer

from turnkeeper.agents.builtin.undo.copies import Copies
from turnkeeper.app import removal, storage
from turnkeeper.config import home, settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count, printable
from turnkeeper.engine.features import forgetting
from turnkeeper.store.db.store import Store
from turnkeeper.store.maintenance import erasure, traces
from turnkeeper.store.maintenance.erasure import Cut
from turnkeeper.store.maintenance.traces import Subject

_OUT_OF_REACH = """This cannot reach:
  the chat platform's copy, and the model provider's
  backups, exports and logs
  a group's summary and notes, the bot's own words and tool results there, and what others wrote about them
  an ACP agent's own session
  files that the agent made outside their guest folder, and other nodes' own workspaces
  the settings' lists: if one names them, they are still let in"""


def forget(who: str, *, ask: bool) -> None:
    channel, _, platform_id = who.strip().partition(":")
    if not (channel and platform_id and who.strip().isprintable()):
        raise SetupError(f"Name a channel and an id, as in telegram:1001, not {who!r}.")
    workspace = home.workspace(settings.load())
    with storage.open_store() as store:
        find = partial(traces.subject, channel=channel.lower(), platform_id=platform_id)
        if (subject := store.run_now(find)) is None:
            raise SetupError(
                f"Nobody is known as {who}: they never wrote to the bot, or are forgotten already. "
                "Use their id on the platform, not their name."
            )
        _show(subject, store.run_now(partial(traces.tally, who=subject)))
        if ask:
            typer.confirm("Erase it for good?", abort=True)
            subject = store.run_now(find) or subject  # they may have written meanwhile
        _erase(store, subject, workspace)


def _show(who: Subject, tally: dict[str, int]) -> None:
    accounts = ", ".join(map(":".join, who.accounts))
    print(printable(f"For {accounts}" + (f" ({', '.join(sorted(who.names))})" if who.names else "")) + ", this erases:")
    for what, number in tally.items():
        print(f"  {count(number, what)}")
    print("  their names, granted role, pairing, received files and guest folder, with the copies for /undo")
    print("  what was overheard or quoted under a name that nobody else is known by")
    print(_OUT_OF_REACH)


def _erase(store: Store, who: Subject, workspace: Path) -> None:
    cuts = forgetting.halt(store, who, time.time())
    _remove_files(workspace, who, cuts)  # before the rows, by which they are found
    forgetting.erase(store, who, cuts, time.time())
    on_sqlite = not store.shared
    silent = store.run_now(partial(erasure.drop_person, who=who))
    emptied = on_sqlite and erasure.rewrite_file(store.database.connection)
    _remove_files(workspace, who, cuts)  # what a tool wrote while its turn was being ended
    print("Erased. Their messages' ids and times stay, so that an old update is never answered again.")
    if not silent:
        print("They have written since this began, and that is kept. Take them off the lists, and run it again.")
    if not on_sqlite:
        print("PostgreSQL's files keep the old rows until their space is reused, and so does its write-ahead log.")
    elif not emptied:
        print("Another program is reading the store, so the text lingers in its files until every program closes it.")


def _remove_files(workspace: Path, who: Subject, cuts: list[Cut]) -> None:
    messages = {message_id for at in cuts for message_id in at.messages}
    turns = {turn_id for at in cuts for turn_id in at.turns}
    try:
        gone = [workspace / "guests" / str(person_id) for person_id in who.people]
        for person_id in who.people:
            removal.remove(workspace, ("guests",), str(person_id))
        removal.remove_shown_pictures(workspace)  # nothing says whose they are
        for copy in removal.received(workspace):
            if copy.message_id in messages or copy.turn_id in turns or forgetting.was_posted_by(who, copy.name):
                removal.remove(workspace, copy.folder, copy.name)
                gone.append(workspace.joinpath(*copy.folder, copy.name))
        Copies(home.prepare()).erase(who.people, gone)
    except OSError as error:
        raise SetupError(
            f"Cannot remove {error.filename or 'a copy'} in {workspace}: {error.strerror or error}. "
            "Mend that, and run this again."
        ) from None
