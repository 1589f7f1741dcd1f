"""The chat commands that choose the agent and its folder, and a hosted agent's mode, model and sessions."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from turnkeeper.core.acp import BUILTIN, COMMANDS, PREFIX, AcpSession
from turnkeeper.core.channel import Role
from turnkeeper.core.failure import Failed
from turnkeeper.core.rows import Message
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import approvals
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Lease

LISTED = 10


def agent(chat: ConversationTx, message: Message, argument: str) -> str:
    names = [*([BUILTIN] if chat.options.model else []), *chat.options.agents]
    name = next((name for name in names if name.lower() == argument.lower()), None)
    if name is None:
        unknown = f"There is no agent called {argument}. " if argument else ""
        commands = ", ".join(f"/{command}" for command in chat.link.commands) if chat.agent != BUILTIN else ""
        own = f"\nIts own commands (double the slash if the name is one of mine): {commands}" if commands else ""
        return f"{unknown}The agent is {chat.agent}. Switch with /agent and one of: {', '.join(names)}.{own}"
    approvals.withdraw(chat, "the agent was switched", turn_only=False)
    chat.conversation.agent = name
    return f"The agent is now {name}." + (" It will be told of this session so far." if chat.session.last_entry else "")


def cwd(chat: ConversationTx, message: Message, argument: str) -> str:
    if not chat.hosted_for(message.role):
        return _builtin_cwd(chat, message, argument)
    folders = list(dict.fromkeys((chat.options.agents[chat.agent], *chat.options.folders)))
    matches = [path for n, path in enumerate(folders, 1) if argument in (str(n), path, PurePath(path).name)]
    if len(matches) != 1:
        lines = (f"{n}. {path}{' - current' * (path == chat.link.folder)}" for n, path in enumerate(folders, 1))
        return "\n".join([*lines, "Send /cwd with a number or a name. TURNKEEPER_FOLDERS allows more."])
    approvals.withdraw(chat, "the folder was switched", turn_only=False)
    chat.conversation.folder = matches[0]
    return f"{chat.agent} now works in {matches[0]}."


def _builtin_cwd(chat: ConversationTx, message: Message, argument: str) -> str:
    if message.role is not Role.ADMIN:
        return "Only an admin can choose the built-in agent's folder. A guest's turn works in the guest's own."
    allowed, current = chat.options.folders, chat.conversation.folder
    usual = "the workspace" if chat.conversation.private else "this group's shared folder"
    back = argument in ("1", "workspace")
    found = None if back or not argument else _find_folder(argument, chat.options.workspace, allowed, current)
    if not (back or found):
        listed = dict.fromkeys((None, *allowed))
        lines = [f"{n}. {path or usual}{' - current' * (path == current)}" for n, path in enumerate(listed, 1)]
        unknown = [f"There is no folder {one_line(argument, 200)} under these:"] if argument else []
        now = [f"Current: {current}"] if current not in listed else []
        how = "Send /cwd with a number, a name, or the path of a folder under one. TURNKEEPER_FOLDERS allows more."
        return "\n".join([*unknown, *lines, *now, how])
    approvals.withdraw(chat, "the folder was switched", turn_only=False)
    chat.conversation.folder = found
    return f"The agent now works in {found or usual}."


def _find_folder(argument: str, workspace: str, allowed: Sequence[str], current: str | None) -> str | None:
    """Returns the real path that a number, a name or a path stands for, if it is a folder that may be chosen."""
    named = [path for n, path in enumerate(dict.fromkeys(allowed), 2) if argument in (str(n), PurePath(path).name)]
    if named or "\0" in argument:
        return named[0] if len(named) == 1 else None
    tops = (*allowed, workspace)
    for start in filter(None, (current, *tops)):
        path = Path(os.path.realpath(Path(start, os.path.expanduser(argument))))  # noqa: PTH111 (Path's raises)
        if any(map(path.is_relative_to, tops)) and os.path.isdir(path):  # noqa: PTH112 (Path's raises)
            return str(path)
    return None


def describe(chat: ConversationTx, what: str) -> str:
    link = chat.link
    if not link.choices.get(what):
        return f"{link.agent} offers no {what}s." if link.id else f"{link.agent} tells its {what}s once it has started."
    chosen = f" Chosen: {link.chosen[what]}." if what in link.chosen else ""
    return f"{link.agent}'s {what}s, for /{COMMANDS[what]}: {', '.join(link.choices[what])}.{chosen}"


def choose(chat: ConversationTx, message: Message, what: str, argument: str) -> str:
    """Before the agent has started any name is taken, and the agent is the judge."""
    if not chat.grants(message.role, "mode" if what == "mode" else "model"):
        return f"Only an admin can change the agent's {what}."
    known = chat.link.choices.get(what, ()) if chat.link.choices or chat.link.id else (argument,)
    value = next((value for value in known if argument and value.lower() == argument.lower()), None)
    if value is None:
        return describe(chat, what)
    chat.relink({"chosen": {what: value}})
    return f"{chat.agent}'s {what} is {value} from its next prompt on."


def listed_session(chat: ConversationTx, argument: str) -> AcpSession | None:
    """The agent's own sessions are a1, a2 and so on, or their ids."""
    link = chat.link
    ids = [found for number, found in enumerate(link.listed, 1) if argument in (f"a{number}", found)]
    return replace(link, id=ids[0], told=0, sent=0, acted=False) if ids else None


async def halt(lease: Lease) -> None:
    await (await lease.node.agent(PREFIX)).halt(lease.id)


async def list_sessions(lease: Lease) -> None:
    """The second half of /resume's reply, which takes as long as the agent does to start."""
    link = await lease.transact(lambda chat: chat.link)
    try:
        found = await (await lease.node.agent(PREFIX + link.agent)).sessions(link)
    except Failed as failed:
        await lease.transact(
            ConversationTx.say, f"Its own sessions cannot be listed: {failed.failure.describe(link.agent)}."
        )
        return
    others = [(session_id, title) for session_id, title in found if session_id != link.id][:LISTED]

    def show(chat: ConversationTx) -> None:
        if others and (chat.link.agent, chat.link.folder) == (link.agent, link.folder):
            chat.relink({"listed": tuple(session_id for session_id, _ in others)})
            lines = (f"a{n}. {one_line(title or session_id, 60)}" for n, (session_id, title) in enumerate(others, 1))
            chat.say(
                "\n".join([f"{link.agent}'s own sessions in {link.folder}:", *lines, "Reopen one with /resume a1."])
            )

    await lease.transact(show)
