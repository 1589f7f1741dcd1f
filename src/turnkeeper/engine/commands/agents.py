"""/agent, /cwd and /skills, which choose the agent and its folder, and list what it has been taught."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from turnkeeper.core.channel import Role
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.text import one_line
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.commands.declaration import ChatCommand, Ordering
from turnkeeper.engine.conversation import acp_sessions, approvals
from turnkeeper.engine.conversation.transaction import ConversationTx


def _agent(chat: ConversationTx, _: Message, argument: str) -> str:
    names = [BUILTIN, *chat.options.agents] if chat.options.model else list(chat.options.agents)
    name = next((name for name in names if name.lower() == argument.lower()), None)
    if name is None:
        unknown = f"There is no agent called {argument}. " if argument else ""
        current = f"The agent is {chat.settings.agent.name}. Switch with /agent and one of: {', '.join(names)}."
        return unknown + current + _own_commands(chat)
    approvals.withdraw(chat, "the agent was switched", turn_only=False)
    chat.conversation.agent = name
    catches_up = " It will be told of this session so far." if chat.rows.session.last_entry else ""
    return f"The agent is now {name}.{catches_up}"


AGENT = ChatCommand(
    "agent", "Show or switch the agent", _agent, right=Right.AGENT, ordering_with_argument=Ordering.IN_ORDER
)


def _cwd(chat: ConversationTx, message: Message, argument: str) -> str:
    if chat.settings.uses_acp(message.role):
        return _acp_cwd(chat, argument)
    if message.role is not Role.ADMIN:
        return "Only an admin can choose the built-in agent's folder. A guest's turn works in the guest's own."
    return _builtin_cwd(chat, argument)


CWD = ChatCommand(
    "cwd", "Show or switch the agent's folder", _cwd, right=Right.FOLDER, ordering_with_argument=Ordering.IN_ORDER
)

SKILLS = ChatCommand("skills", "List the skills", lambda chat, *_: chat.options.skills())


def _own_commands(chat: ConversationTx) -> str:
    commands = acp_sessions.of_conversation(chat).commands
    if not commands:
        return ""
    listed = ", ".join(f"/{command}" for command in commands)
    return f"\nIts own commands (double the slash if the name is one of mine): {listed}"


def _acp_cwd(chat: ConversationTx, argument: str) -> str:
    link = acp_sessions.of_conversation(chat)
    folders = list(dict.fromkeys((chat.options.agents[link.agent], *chat.options.folders)))
    matches = [path for number, path in enumerate(folders, 1) if argument in (str(number), path, PurePath(path).name)]
    if len(matches) != 1:
        how = "Send /cwd with a number or a name. TURNKEEPER_FOLDERS allows more."
        return "\n".join([*_numbered(folders, link.folder), how])
    _switch_folder(chat, matches[0])
    return f"{link.agent} now works in {matches[0]}."


def _builtin_cwd(chat: ConversationTx, argument: str) -> str:
    allowed, current = chat.options.folders, chat.conversation.folder
    usual = "the workspace" if chat.conversation.private else "this group's shared folder"
    if argument in ("1", "workspace"):
        _switch_folder(chat, None)
        return f"The agent now works in {usual}."
    if argument and (found := _find_folder(argument, chat.options.workspace, allowed, current)):
        _switch_folder(chat, found)
        return f"The agent now works in {found}."
    lines = _numbered([usual, *dict.fromkeys(allowed)], current or usual)
    if argument:
        lines.insert(0, f"There is no folder {one_line(argument, 200)} under these:")
    if current and current not in allowed:
        lines.append(f"Current: {current}")
    how = "Send /cwd with a number, a name, or the path of a folder under one. TURNKEEPER_FOLDERS allows more."
    return "\n".join([*lines, how])


def _numbered(folders: Sequence[str], current: str) -> list[str]:
    return [f"{number}. {path}{' - current' if path == current else ''}" for number, path in enumerate(folders, 1)]


def _switch_folder(chat: ConversationTx, folder: str | None) -> None:
    approvals.withdraw(chat, "the folder was switched", turn_only=False)
    chat.conversation.folder = folder


def _find_folder(argument: str, workspace: str, allowed: Sequence[str], current: str | None) -> str | None:
    """Returns the real path that a number, a name or a path stands for, if it is a folder that may be chosen."""
    numbered = enumerate(dict.fromkeys(allowed), 2)  # the workspace is number 1
    named = [path for number, path in numbered if argument in (str(number), PurePath(path).name)]
    if named or "\0" in argument:
        return named[0] if len(named) == 1 else None
    tops = (*allowed, workspace)
    for start in filter(None, (current, *tops)):
        path = Path(os.path.realpath(Path(start, os.path.expanduser(argument))))  # noqa: PTH111 (Path's raises)
        if any(map(path.is_relative_to, tops)) and os.path.isdir(path):  # noqa: PTH112 (Path's raises)
            return str(path)
    return None
