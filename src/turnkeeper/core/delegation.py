"""Works out to which agent a task is handed, and in which folder.

The `delegate` tool does so before anyone is asked, and the engine does so again when it starts the job.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from turnkeeper.core.commands import Right
from turnkeeper.core.text import clip
from turnkeeper.core.tool_effects import Delegate


@dataclass(frozen=True)
class Choices:
    """What one built-in agent can choose from."""

    own_name: str
    builtins: Sequence[str]  # the names of all built-in agents
    acp_agents: Mapping[str, str]  # each one's own folder, by its name
    folders: Sequence[str]  # the others that /cwd allows
    current_folder: str  # the one that the chat has chosen, if any


def resolved(wanted: Delegate, choices: Choices, may: Callable[[Right], bool]) -> Delegate:
    """Returns the request with its agent's exact name and, for an ACP agent, its folder's path. Raises `ValueError`."""
    agent = exact_name(wanted.agent or choices.own_name, [*choices.builtins, *choices.acp_agents])
    if agent != choices.own_name and not may(Right.AGENT):
        raise ValueError("only an admin can hand a task to another agent")
    if agent in choices.builtins:
        if wanted.folder:
            raise ValueError("a folder can be given only with another agent that is not built in; name it in the task")
        return replace(wanted, agent=agent)
    if wanted.model and not may(Right.MODEL):
        raise ValueError("only an admin can choose another model")
    allowed = [choices.acp_agents[agent], *choices.folders]
    usual = choices.current_folder if is_within(choices.current_folder, allowed) else allowed[0]
    if wanted.folder in ("", usual):
        return replace(wanted, agent=agent, folder=usual)
    if not may(Right.FOLDER):
        raise ValueError("only an admin can choose the folder")
    return replace(wanted, agent=agent, folder=_named(wanted.folder, [*allowed, usual]))


def exact_name(given: str, names: Sequence[str]) -> str:
    """Returns the name that was meant, whatever its case. Raises `ValueError` if there is no such agent."""
    for name in names:
        if name.lower() == given.lower():
            return name
    raise ValueError(f"there is no agent called {clip(given, 40)!r}; the agents are {', '.join(names)}")


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Returns whether a real path is one of those folders, or lies under one."""
    return bool(path) and any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders if folder)


def _named(name: str, folders: Sequence[str]) -> str:
    """Returns the one folder that has that path or that name."""
    allowed = list(dict.fromkeys(folders))
    matches = [path for path in allowed if name.removesuffix("/") in (path, path.rpartition("/")[2])]
    if len(matches) != 1:
        raise ValueError(f"the folder must be one of these, and TURNKEEPER_FOLDERS allows more: {', '.join(allowed)}")
    return matches[0]
