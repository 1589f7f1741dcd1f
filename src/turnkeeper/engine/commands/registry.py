"""Lists every chat command, and tells a command from a message."""

import re

from turnkeeper.core.rows import Message
from turnkeeper.engine.commands import (
    agents,
    aside,
    files,
    jobs,
    memory,
    models,
    modes,
    pair,
    profile,
    requests,
    retry,
    schedules,
    sessions,
    sign_ins,
    status,
    stop,
    usage,
    voice,
)
from turnkeeper.engine.commands.declaration import ChatCommand, Invocation


def _help(*_: object) -> str:
    return "\n".join(f"/{command.name} - {command.help}" for command in COMMANDS.values() if command.in_help)


def _start(*_: object) -> str:
    return "Hello. Send me a message, and keep typing while I work if you like. /help lists the commands."


# In the order in which /help and the menus show them.
_ALL = (
    sessions.NEW,
    sessions.RESUME,
    stop.STOP,
    retry.RETRY,
    files.UNDO,
    files.DIFF,
    modes.STEER,
    modes.QUEUE,
    modes.MODE,
    models.MODEL,
    models.THINK,
    voice.VOICE,
    agents.AGENT,
    agents.CWD,
    requests.APPROVE,
    requests.DENY,
    requests.ALLOWED,
    memory.MEMORY,
    profile.LINK,
    agents.SKILLS,
    jobs.JOBS,
    jobs.BACKGROUND,
    schedules.SCHEDULES,
    profile.TIMEZONE,
    usage.USAGE,
    sessions.COMPACT,
    status.STATUS,
    status.WHY,
    pair.PAIR,
    aside.ASIDE,
    sign_ins.SIGN_IN,
    sign_ins.SIGN_OUT,
    ChatCommand("help", "List the commands", _help),
    ChatCommand("start", "Say hello", _start, in_help=False),  # Telegram sends it when a chat is first opened
)
COMMANDS = {command.name: command for command in _ALL}
MENU = {command.name: command.help for command in _ALL}


def parse(text: str) -> Invocation | None:
    """Returns the command that the text is. An unknown word with more after it, as in "/tmp is full", is a message."""
    found = re.fullmatch(r"/([0-9A-Za-z_]+)(?:\s+(.*))?", text.strip(), re.DOTALL)
    if not found:
        return None
    name, argument = found[1].lower(), found[2] or ""
    if name in COMMANDS:
        return Invocation(COMMANDS[name], argument)
    if argument:
        return None
    return Invocation(ChatCommand(name, "", lambda *_: f"There is no /{name}. See /help."), "")


def invoked_by(message: Message) -> Invocation:
    """Returns the command of a message that was stored as one."""
    invocation = parse(message.content.text)
    assert invocation
    return invocation
