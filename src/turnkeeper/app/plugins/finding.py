"""Finds the channels that installed packages declare through an entry point."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from turnkeeper.app.plugins import checking
from turnkeeper.app.plugins.guarding import guarded
from turnkeeper.config.channel_declaration import ChannelDeclaration

GROUP = "turnkeeper.channels"


@dataclass
class Plugins:
    working: list[ChannelDeclaration[Any]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # a sentence for each one that is left out
    # The names of those, unless a name is not theirs to have. Settings under these names are passed over.
    left_out: list[str] = field(default_factory=list)


def find(built_in: Sequence[ChannelDeclaration[Any]]) -> Plugins:
    """Imports and checks each declaration, in the order of their names."""
    found = Plugins()
    try:
        entries = sorted(entry_points(group=GROUP), key=lambda entry: (entry.name, _package(entry)))
    except Exception as error:  # one damaged entry_points.txt, of any package, hides them all
        found.faults.append(f"Channels from other packages cannot be listed: {error!r}. Reinstall the damaged package.")
        return found
    for entry in entries:
        title = f"The channel {entry.name} from the package {_package(entry)}"
        try:
            checking.check_name(entry.name, built_in)
        except checking.Unfit as unfit:
            found.faults.append(_left_out(title, unfit))
            continue
        try:
            _check_alone(entry, entries)
            declaration = checking.checked(entry.name, _load(entry), [*built_in, *found.working])
        except checking.Unfit as unfit:
            found.faults.append(_left_out(title, unfit))
            found.left_out.append(entry.name)
        else:
            found.working.append(guarded(declaration, title))
    return found


def _package(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


def _left_out(title: str, unfit: checking.Unfit) -> str:
    return f"{title} is left out, since {str(unfit).rstrip('.')}. Update or uninstall that package, and restart."


def _check_alone(entry: EntryPoint, entries: Sequence[EntryPoint]) -> None:
    """Refuses a name that two packages have, since nothing says which of them its settings and chats are for."""
    if rivals := [_package(other) for other in entries if other.name == entry.name and other is not entry]:
        raise checking.Unfit(f"{rivals[0]} has a channel of the same name")


def _load(entry: EntryPoint) -> object:
    try:
        return entry.load()
    except (Exception, SystemExit) as error:
        raise checking.Unfit(f"importing {entry.value} raised {type(error).__name__}: {error}") from error
