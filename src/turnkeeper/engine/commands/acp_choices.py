"""Shows and sets an ACP agent's own mode, model and effort, for /mode, /model and /think."""

from turnkeeper.core.acp import CHOICE_COMMANDS
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.engine.conversation import acp_sessions
from turnkeeper.engine.conversation.transaction import ConversationTx


def describe(chat: ConversationTx, what: str) -> str:
    """Lists what the agent offers. `what` is a key of `CHOICE_COMMANDS`."""
    link = acp_sessions.of_conversation(chat)
    if not link.choices.get(what):
        return f"{link.agent} offers no {what}s." if link.id else f"{link.agent} tells its {what}s once it has started."
    chosen = f" Chosen: {link.chosen[what]}." if what in link.chosen else ""
    return f"{link.agent}'s {what}s, for /{CHOICE_COMMANDS[what]}: {', '.join(link.choices[what])}.{chosen}"


def choose(chat: ConversationTx, message: Message, what: str, argument: str) -> str:
    """Stores the choice for the agent's next prompt, or lists the choices if the argument is none of them."""
    if not chat.settings.grants(message.role, Right.MODE if what == "mode" else Right.MODEL):
        return f"Only an admin can change the agent's {what}."
    return take(chat, what, argument) or describe(chat, what)


def take(chat: ConversationTx, what: str, argument: str) -> str:
    """Stores the choice and returns what to say, or returns "" if the agent offers no such thing."""
    link = acp_sessions.of_conversation(chat)
    # Before the agent has started any name is taken, and the agent is the judge.
    known = link.choices.get(what, ()) if link.choices or link.id else (argument,)
    value = next((value for value in known if argument and value.lower() == argument.lower()), None)
    if value is None:
        return ""
    chat.rows.session.link = link.updated(chosen={what: value})
    return f"{link.agent}'s {what} is {value} from its next prompt on."
