"""/schedules, which lists, adds and changes a chat's schedules."""

from turnkeeper.core.rows import Message
from turnkeeper.core.tool_effects import CreateSchedule
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import editing

_HOW = """\
/schedules remind WHEN | TEXT sends the text then.
/schedules run WHEN | TASK has the agent do it then.
/schedules pause, resume or remove NUMBER changes one."""


def _schedules(chat: ConversationTx, message: Message, argument: str) -> str:
    if not argument:
        return f"{editing.listing(chat)}\n\n{_HOW}"
    word, _, rest = argument.partition(" ")
    word = word.lower()
    try:
        if word in editing.CHANGES:
            return editing.change(chat.rows, rest.strip(), word, message)
        if word in ("remind", "run") and "|" in rest:
            when, _, text = rest.partition("|")
            wanted = CreateSchedule(when, text, reminder=word == "remind")
            return editing.create(chat, wanted, message, chat.settings.agent_for(message.role))
    except ValueError as error:
        sentence = str(error) if str(error).endswith((".", "?")) else f"{error}."
        return f"That did not work: {sentence}"
    return _HOW


SCHEDULES = ChatCommand("schedules", "List, add or change schedules", _schedules)
