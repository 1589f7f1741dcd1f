"""/schedules, which lists, adds and changes a chat's schedules."""

import re

from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.tool_effects import CreateSchedule, EditSchedule
from turnkeeper.engine.commands import agents
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import due, editing

_HOW = """\
/schedules remind WHEN | TEXT sends the text then.
/schedules run WHEN | TASK has the agent do it then.
/schedules edit NUMBER WHEN | TEXT changes its time, its text or both.
/schedules now NUMBER runs one now.
/schedules check NUMBER | COMMAND skips a run unless the command prints something new.
/schedules pause, resume or remove NUMBER changes one."""

_HOW_TO_CHECK = """\
/schedules check NUMBER | COMMAND skips a run unless the command prints something new.
/schedules check NUMBER unconfined | COMMAND gives the command the network and all your files.
/schedules check NUMBER off removes the check."""


def _schedules(chat: ConversationTx, message: Message, argument: str) -> str:
    try:
        return _carry_out(chat, message, argument)
    except ValueError as error:
        sentence = str(error) if str(error).endswith((".", "?")) else f"{error}."
        return f"That did not work: {sentence}"


def _grants_power(argument: str) -> bool:
    """Tells whether it sets a check, which is a command that runs unasked, or chooses a run's agent."""
    action, *words = argument.partition("|")[0].split() or ["list"]
    return action.lower() == "check" or bool(agents.split_off_agent(" ".join(words))[0])


SCHEDULES = ChatCommand("schedules", "List, add or change schedules", _schedules, grants_power=_grants_power)


def _carry_out(chat: ConversationTx, message: Message, argument: str) -> str:
    head, bar, text = argument.partition("|")
    action, *words = head.split() or ["list"]
    match action.lower(), words:
        case "list", []:
            return f"{editing.listing(chat)}\n\n{_HOW}"
        case "remind" | "run" as kind, _ if bar:
            agent, times = agents.split_off_agent(" ".join(words))
            wanted = CreateSchedule(times, text, reminder=kind == "remind")
            return editing.create(chat, wanted, message, _settings_with(chat, message, agent))
        case "edit", [number, *when]:
            schedule = editing.find(chat.rows, number, message)
            edit = EditSchedule(schedule.id, " ".join(when), text)
            return editing.edit(chat.rows, schedule, edit, message, chat.options.zone)
        case "now", [number] if not bar:
            return due.run_now(chat, editing.find(chat.rows, number, message), message.key, message)
        case "check", _:
            return _check(chat, message, " ".join(words).lower(), text)
        case how, [number] if how in editing.CHANGES and not bar:
            return editing.change(chat.rows, number, how, message)
    return _HOW


def _settings_with(chat: ConversationTx, message: Message, agent: str) -> ConversationSettings:
    """Returns the chat's settings with the agent that was named, if one was. Raises `ValueError`."""
    if not agent or agent.lower() == chat.settings.agent_for(message.role).name.lower():
        return chat.settings
    if not chat.settings.grants(message.role, Right.AGENT):
        raise ValueError("only an admin can choose another agent")
    return chat.settings.with_agent(agent)


def _check(chat: ConversationTx, message: Message, words: str, command: str) -> str:
    found = re.fullmatch(r"(\S+)(?: (unconfined|off))?", words)
    if not found or (found[2] == "off") == bool(command.strip()):
        return _HOW_TO_CHECK
    schedule = editing.find(chat.rows, found[1], message)
    if found[2] == "off":
        return editing.remove_check(schedule, message)
    editing.set_check(schedule, CommandLine(command, unconfined=found[2] == "unconfined"), message)
    warning = chat.host.options.of(schedule.belongs_to).warning_about(command, schedule.link.folder)
    told = editing.announce_check(schedule, warning)
    return f"{told}\n/schedules now {schedule.id} tries it, and /schedules check {schedule.id} off removes it."
