"""/mode, /steer and /queue, which choose what a follow-up does to a running turn."""

from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.states import Mode
from turnkeeper.engine.commands import acp_choices
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.transaction import ConversationTx

_MEANINGS = {
    Mode.STEER: "what you write while I work is added to that work",
    Mode.QUEUE: "what you write while I work is answered afterwards",
    Mode.INTERRUPT: "what you write while I work makes me stop and start over",
}


def _mode(chat: ConversationTx, message: Message, argument: str) -> str:
    """Sets one of our modes. Any other word is taken for one of the ACP agent's own."""
    if argument.lower() in _MEANINGS:
        chat.conversation.mode = mode = Mode(argument.lower())
        return f"The mode is now {mode}: {_MEANINGS[mode]}."
    choices = [f"/mode {mode}: {meaning}" for mode, meaning in _MEANINGS.items()]
    if chat.settings.uses_acp(message.role):
        if argument:
            return acp_choices.choose(chat, message, "mode", argument)
        choices.append(acp_choices.describe(chat, "mode"))
    return "\n".join([f"The mode is {chat.settings.mode}.", *choices])


MODE = ChatCommand(
    "mode",
    "Choose what happens if you write while I work",
    _mode,
    right_with_argument=Right.WHOLE_CHAT,
    grants_power=lambda argument: argument.lower() not in ("", *_MEANINGS),  # an agent's own mode may never ask
)

STEER = ChatCommand(
    "steer",
    "Add TEXT to what I am working on",
    lambda *_: "Send /steer followed by the text to add to what I am working on.",
    sends_text_as=Mode.STEER,
)

QUEUE = ChatCommand(
    "queue",
    "Have TEXT answered afterwards, by itself",
    lambda *_: "Send /queue followed by the text that I should answer afterwards.",
    sends_text_as=Mode.QUEUE,
)
