"""/voice, which chooses whether a voice note is answered with one."""

from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import voice

_ON = "I answer a voice note in text, and then with a voice message."
_OFF = "I answer in text only."
_NO_SPEECH = (
    "I cannot speak yet. An admin must set TURNKEEPER_SPEECH to a model at an OpenAI-compatible speech endpoint, "
    "written as provider:name."
)
_NO_TRANSCRIBER = "But I cannot understand a voice note until an admin sets TURNKEEPER_TRANSCRIBER."


def _voice(chat: ConversationTx, _: Message, argument: str) -> str:
    word = argument.lower()
    if word == "off":
        voice.turn_off(chat)
        return f"Voice is off: {_OFF}"
    if not chat.options.speak:
        return _NO_SPEECH
    if word == "on":
        chat.conversation.voice = True
        return f"Voice is on: {_ON}" if chat.options.hears else f"Voice is on. {_NO_TRANSCRIBER}"
    if chat.conversation.voice:
        return f"Voice is on: {_ON} /voice off ends that."
    return f"Voice is off: {_OFF} After /voice on, a voice note also gets a voice message."


VOICE = ChatCommand("voice", "Answer voice notes aloud: on or off", _voice, right_with_argument=Right.WHOLE_CHAT)
