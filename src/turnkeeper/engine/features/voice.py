"""Answers a voice note with one, after the answer's text.

The commit that queues the text also leaves it on the message, as `unspoken`. A worker of its own turns that into
speech, so neither the turn loop nor the sender waits for it. One commit then queues the audio and clears the message.
"""

import asyncio
from collections.abc import Sequence

from turnkeeper.core.channel import Chunk
from turnkeeper.core.duties import Duty
from turnkeeper.core.errors import NoRoom
from turnkeeper.core.failure import PASSING, Failed, Failure, Kind
from turnkeeper.core.record import Response
from turnkeeper.core.rows import DeliveryKind, Message
from turnkeeper.core.speech import Speak, Speech
from turnkeeper.core.states import State
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.store.queries import lookups, stored_files

WAITS_S = (2, 10)  # before each further try of a failure that may pass
TELL_EVERY_S = 3600

_ONLY_THE_BEGINNING = "That answer is too long to speak, so the voice message has only its beginning."


def call_for(chat: ConversationTx, answered: Sequence[Message], answer: str) -> None:
    """Has the open turn's answer spoken, if the chat wants that and one of those messages is a recording."""
    if not (chat.conversation.voice and chat.options.speak and chat.can_speak_later):
        return
    recordings = [message for message in answered if _is_recording(message)]
    if recordings and (answer := answer or _last_words(chat)):
        recordings[-1].unspoken = answer
        chat.effects.wake(Duty.SPEAK)


def _is_recording(message: Message) -> bool:
    return any(file.media_type.startswith("audio/") for file in message.content.attachments)


def _last_words(chat: ConversationTx) -> str:
    """Returns what the agent said before its last calls, which is the answer if it says no more."""
    assert chat.rows.turn
    said = [body.text for body in lookups.entries_of(chat.tx, chat.rows.turn) if isinstance(body, Response)]
    return chat.options.mask.content(next(filter(None, reversed(said)), ""))


def turn_off(chat: ConversationTx) -> None:
    """Turns spoken answers off, those that are being made included."""
    chat.conversation.voice = False
    for message in chat.rows.past.unspoken():
        message.unspoken = None


def tell_of_failure(chat: ConversationTx, cause: str) -> None:
    notice = f"I could not send my answer as a voice message, so it is only in text. {cause}"
    chat.say_sparingly("voice", notice, times=1, seconds=TELL_EVERY_S)


async def speak(lease: Lease) -> None:
    """Turns the conversation's waiting answers into voice messages, oldest first."""
    node = lease.node
    while not node.stopping.is_set() and (waiting := await lease.transact(_next)):
        number, answer = waiting
        outcome: Speech | Failure | None = Failure(Kind.INTERNAL, "a fault in the gateway")
        with node.reporting("speaking an answer", lease.id):
            outcome = await _attempt(node.options.speak, answer) if node.options.speak else None
        try:
            await lease.transact(_finish, number, outcome)
        except NoRoom as error:
            await lease.transact(_finish, number, Failure(Kind.INTERNAL, str(error)))


def _next(chat: ConversationTx) -> tuple[int, str] | None:
    """Returns the number of the first message whose answer waits, and that answer."""
    waiting = chat.rows.past.unspoken()
    return (waiting[0].number, waiting[0].unspoken or "") if waiting else None


async def _attempt(to_speech: Speak, answer: str) -> Speech | Failure | None:
    waits = list(WAITS_S)
    while True:
        try:
            return await to_speech(answer)
        except Failed as failed:
            if failed.failure.kind not in PASSING or not waits:
                return failed.failure
        await asyncio.sleep(waits.pop(0))


def _finish(chat: ConversationTx, number: int, outcome: Speech | Failure | None) -> None:
    message = chat.rows.past.message_numbered(number)
    if message is None or message.unspoken is None:  # voice was turned off meanwhile, or its sender was forgotten
        return
    message.unspoken = None
    if outcome is None or message.state is not State.ANSWERED:  # which it is not if the text was refused
        return
    if isinstance(outcome, Failure):
        tell_of_failure(chat, f"{one_line(outcome.describe('The speech service'), 400)}. {outcome.fix}".strip())
        return
    blob = f"spoken/{message.id}"
    stored_files.put(chat.tx, message.id, blob, outcome.data)
    chunk = Chunk("(The answer, spoken)", file=outcome.file_name, blob=blob)
    chat.queue_outside_turn(DeliveryKind.VOICE, chunk).turn_id = message.turn_id
    if not outcome.is_whole:
        chat.say(_ONLY_THE_BEGINNING)
