"""/jobs, which lists, shows and stops a chat's jobs, and /background, which starts one."""

import re

from turnkeeper.core.rows import Message
from turnkeeper.core.text import capitalised
from turnkeeper.core.tool_effects import Delegate
from turnkeeper.engine.commands import agents
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.jobs import ending, overseeing, starting

SHOWN_CHARS = 3000

_HOW = """\
/jobs NUMBER shows what one has printed or answered.
/why job NUMBER tells what one has done.
/jobs stop NUMBER stops one.
/background TASK starts one."""


def _jobs(chat: ConversationTx, message: Message, argument: str) -> str:
    if argument.lower() == "stop":
        return f"Say which job to stop, as in /jobs stop NUMBER.\n\n{overseeing.listing(chat, [message])}"
    found = re.fullmatch(r"(stop\s+)?([0-9]{1,18})", argument, re.IGNORECASE)
    if not found:
        return f"{overseeing.listing(chat, [message])}\n\n{_HOW}"
    try:
        job = overseeing.find(chat, [message], int(found[2]))
    except ValueError as error:
        return f"{capitalised(str(error))}. /jobs lists them."
    if not found[1]:
        return overseeing.details(chat, job, SHOWN_CHARS)
    return f"Stopped {job.label}." if ending.stop(chat, job) else f"Job {job.id} has ended already."


JOBS = ChatCommand("jobs", "List or stop the work in the background", _jobs)


def _background(chat: ConversationTx, message: Message, argument: str) -> str:
    agent, task = agents.split_off_agent(argument)
    if chat.settings.missing_agent:
        return f"{chat.settings.missing_agent} Choose another with /agent."
    if not task:
        return "Send /background with a task. I will work on it while we go on talking, and tell you the result."
    if not chat.can_speak_later:
        return "A result that comes later might not reach you here, so send the task as an ordinary message."
    wanted = Delegate(task, agent or chat.settings.agent_for(message.role).name)
    try:
        job = starting.sub_agent(chat, message.key, wanted, [message], outside=False)
    except ValueError as error:
        return f"That did not work: {str(error).removesuffix('.')}."
    return f"Started {job.label}. I will tell you when it has ended, and /jobs stop {job.id} stops it."


BACKGROUND = ChatCommand(
    "background",
    "Have a task done in the background",
    _background,
    grants_power=lambda argument: bool(agents.split_off_agent(argument)[0]),
)
