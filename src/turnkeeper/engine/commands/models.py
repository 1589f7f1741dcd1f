"""/model and /think, which choose the model and how long it thinks."""

from dataclasses import replace

from turnkeeper.core.agent import Effort
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.states import Phase
from turnkeeper.engine.commands import acp_choices
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.transaction import ConversationTx


def _model(chat: ConversationTx, message: Message, argument: str) -> str:
    if chat.settings.uses_acp(message.role):
        return acp_choices.choose(chat, message, "model", argument)
    current = chat.settings.model
    if not argument:
        fallbacks = f" Fallbacks: {', '.join(chat.options.fallbacks)}." if chat.options.fallbacks else ""
        return f"The model is {current}.{fallbacks}\nSwitch with /model provider:name, and back with /model default."
    if argument == "default":
        chat.conversation.model = None
    else:
        # A bare name stays with the current provider.
        model = argument if ":" in argument else f"{current.partition(':')[0]}:{argument}"
        if objection := chat.options.objection(model):
            return objection
        chat.conversation.model = model
    chosen = chat.settings.builtin
    turn = chat.rows.turn
    if turn and turn.phase is Phase.BACKING_OFF:  # there is no reason to sit out the old model's outage
        turn.agent = chosen
        chat.conversation.retry = replace(chat.conversation.retry, at=chat.now)
    when = "the next answer" if turn and turn.agent != chosen else "now"
    return f"The model is {chosen.model} from {when} on."


MODEL = ChatCommand("model", "Show or switch the model", _model, right=Right.MODEL)


def _think(chat: ConversationTx, message: Message, argument: str) -> str:
    if chat.settings.uses_acp(message.role):
        return acp_choices.choose(chat, message, "effort", argument)
    word = argument.lower()
    if word not in (*Effort, "default"):
        return f"Thinking is {_effort(chat)}. Send /think with {', '.join(Effort)} or default."
    chat.conversation.effort = None if word == "default" else Effort(word)
    lowest = " A model that always thinks will think as little as it can." if word == Effort.OFF else ""
    return f"Thinking is {_effort(chat)} from the next request on.{lowest}"


THINK = ChatCommand("think", "Show or set how long the model thinks", _think, right=Right.MODEL)


def _effort(chat: ConversationTx) -> str:
    return chat.conversation.effort or "left to the model"
