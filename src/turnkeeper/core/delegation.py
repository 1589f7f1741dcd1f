"""Works out to which agent a task is handed, and in which folder.

The `delegate` tool does so before anyone is asked, and the engine does so again when it starts the job.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from turnkeeper.core.commands import Right
from turnkeeper.core.text import clip
from turnkeeper.core.tool_effects import Delegate
from turnkeeper.core.turn_agent import BUILTIN


def resolved(
    wanted: Delegate, agents: Mapping[str, str], folders: Sequence[str], current: str, may: Callable[[Right], bool]
) -> Delegate:
    """Returns the request with its agent's exact name and, for an ACP agent, its folder's path. Raises `ValueError`.

    `agents` has each ACP agent's own folder, `folders` are the others that /cwd allows, and `current` is the one that
    the chat has chosen, if any.
    """
    names = [BUILTIN, *agents]
    agent = next((name for name in names if name.lower() == (wanted.agent or BUILTIN).lower()), None)
    if agent is None:
        raise ValueError(f"there is no agent called {clip(wanted.agent, 40)!r}; the agents are {', '.join(names)}")
    if agent == BUILTIN:
        if wanted.folder:
            raise ValueError("a folder can be given only with another agent; name it in the task instead")
        return replace(wanted, agent=BUILTIN)
    if not may(Right.AGENT):
        raise ValueError("only an admin can hand a task to another agent")
    if wanted.model and not may(Right.MODEL):
        raise ValueError("only an admin can choose another model")
    usual = max((one for one in folders if f"{current}/".startswith(f"{one}/")), key=len, default=agents[agent])
    if wanted.folder in ("", usual):
        return replace(wanted, agent=agent, folder=usual)
    if not may(Right.FOLDER):
        raise ValueError("only an admin can choose the folder")
    return replace(wanted, agent=agent, folder=_named(wanted.folder, [agents[agent], *folders]))


def _named(name: str, folders: Sequence[str]) -> str:
    """Returns the one folder that has that path or that name."""
    allowed = list(dict.fromkeys(folders))
    matches = [path for path in allowed if name.removesuffix("/") in (path, path.rpartition("/")[2])]
    if len(matches) != 1:
        raise ValueError(f"the folder must be one of these, and TURNKEEPER_FOLDERS allows more: {', '.join(allowed)}")
    return matches[0]
