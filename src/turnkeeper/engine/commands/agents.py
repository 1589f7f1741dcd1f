"""/agent, /cwd and /skills, which choose the agent and its folder, and list what it has been taught."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from turnkeeper.core import delegation
from turnkeeper.core.channel import Role
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.text import one_line
from turnkeeper.engine.commands import sessions
from turnkeeper.engine.commands.declaration import ChatCommand, Ordering
from turnkeeper.engine.conversation import acp_sessions, approvals
from turnkeeper.engine.conversation.transaction import ConversationTx


def _agent(chat: ConversationTx, message: Message, argument: str) -> str:
    names = chat.settings.agent_names
    name = next((name for name in names if name.lower() == argument.lower()), None)
    if name is None:
        unknown = f"There is no agent called {argument}. " if argument else ""
        current = chat.settings.missing_agent or f"The agent is {chat.settings.agent.name}."
        return f"{unknown}{current} Switch with /agent and one of: {', '.join(names)}.{_own_commands(chat)}"
    return switch(chat, name, message.number)


def switch(chat: ConversationTx, name: str, before: int) -> str:
    """Gives the conversation that agent, from the message numbered `before` on. No turn may be open."""
    approvals.withdraw(chat, "the agent was switched", turn_only=False)
    chat.settings.choose_agent(name)
    if chat.settings.belongs_to != chat.rows.session.belongs_to:
        guests = "" if chat.conversation.private or name not in chat.options.builtins else " It answers guests too."
        return f"The agent is now {name}. {sessions.go_to_agents_session(chat, before)}{guests}"
    catches_up = " It will be told of this session so far." if chat.rows.session.last_entry else ""
    return f"The agent is now {name}.{catches_up}"


AGENT = ChatCommand(
    "agent",
    "Show or switch the agent",
    _agent,
    right=Right.AGENT,
    ordering_with_argument=Ordering.IN_ORDER,
    grants_power=bool,
)


def _cwd(chat: ConversationTx, message: Message, argument: str) -> str:
    if chat.settings.missing_agent:
        return chat.settings.missing_agent
    if chat.settings.uses_acp(message.role):
        return _acp_cwd(chat, argument)
    if message.role is not Role.ADMIN:
        return "Only an admin can choose the built-in agent's folder. A guest's turn works in the guest's own."
    return _builtin_cwd(chat, argument)


CWD = ChatCommand(
    "cwd",
    "Show or switch the agent's folder",
    _cwd,
    right=Right.FOLDER,
    ordering_with_argument=Ordering.IN_ORDER,
    grants_power=bool,
)

SKILLS = ChatCommand("skills", "List the skills", lambda chat, *_: chat.options.skills())


def split_off_agent(argument: str) -> tuple[str, str]:
    """Splits a command's text that may begin as in "agent=work" into that name, or nothing, and the rest."""
    found = re.match(r"\s*agent=(\S+)\s*", argument, re.IGNORECASE)
    return (found[1], argument[found.end() :]) if found else ("", argument)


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
        how = f"Send /cwd with a number or a name. {_how_to_allow_more(chat)}"
        return "\n".join([*_numbered(folders, link.folder), how])
    _switch_folder(chat, matches[0])
    return f"{link.agent} now works in {matches[0]}."


def _builtin_cwd(chat: ConversationTx, argument: str) -> str:
    allowed, current = chat.options.folders, chat.conversation.folder
    usual = "the workspace" if chat.conversation.private else "this group's shared folder"
    if argument in ("1", "workspace"):
        _switch_folder(chat, None)
        return f"The agent now works in {usual}."
    found = _find_folder(argument, chat.options.workspace, allowed, current) if argument else None
    if found and _is_another_agents(chat, found):
        return f"{found} is in another agent's workspace."
    if found:
        _switch_folder(chat, found)
        return f"The agent now works in {found}."
    lines = _numbered([usual, *dict.fromkeys(allowed)], current or usual)
    if argument:
        lines.insert(0, f"There is no folder {one_line(argument, 200)} under these:")
    if current and current not in allowed:
        lines.append(f"Current: {current}")
    how = f"Send /cwd with a number, a name, or the path of a folder under one. {_how_to_allow_more(chat)}"
    return "\n".join([*lines, how])


def _how_to_allow_more(chat: ConversationTx) -> str:
    name = chat.settings.belongs_to
    setting = f"The key folders under [agents.{name}]" if name in chat.options.named else "TURNKEEPER_FOLDERS"
    return f"{setting} allows more."


def _is_another_agents(chat: ConversationTx, folder: str) -> bool:
    options = chat.host.options
    others = (options.of(name).workspace for name in options.builtins if name != chat.settings.belongs_to)
    return delegation.is_within(folder, others)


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
