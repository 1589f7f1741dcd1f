"""Keeps an unexpected exception to the message that met it, so that its conversation goes on."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from turnkeeper.core.channel import Chunk
from turnkeeper.core.record import SystemNote
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind
from turnkeeper.core.states import Ending, State
from turnkeeper.core.text import capitalised, one_line
from turnkeeper.engine.conversation import alerts, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.store.queries import records

log = logging.getLogger(__name__)
T = TypeVar("T")


async def transact(lease: Lease, change: Callable[[ConversationTx], T], *, blame_turn: bool = False) -> T:
    """Commits a change that attends to the inbox. A message that makes it raise is refused, and it is run again.

    An exception with no message at hand is raised, or with `blame_turn` refuses the messages of the turn.
    """
    blamed: list[int] = []

    def watched(chat: ConversationTx) -> T:
        inbox = chat.rows.inbox  # read now, since a failed statement may leave the transaction unable to read
        try:
            return change(chat)
        except Exception:
            if chat.at_hand:
                blamed[:] = [message.id for message in inbox if message.bundle == chat.at_hand.bundle]
            elif blame_turn:
                taken = [message.id for message in inbox if message.state in (State.TAKEN, State.JOINED)]
                blamed[:] = taken or [message.id for message in inbox[:1]]
            raise

    while True:
        blamed.clear()
        try:
            return await lease.transact(watched)
        except EXPECTED:
            raise
        except Exception as error:
            if not blamed:
                raise
            await contain(lease, blamed, error)


async def contain(lease: Lease, message_ids: Sequence[int], error: Exception) -> None:
    """Refuses those messages with a reply, and tells the admins."""
    log.error("A message could not be dealt with.", exc_info=error)
    fault = type(error).__name__
    await lease.transact(_refuse, message_ids, fault)
    await lease.transact(tell_admins, fault)  # by itself, so that the refusal stands even if this fails


def tell_admins(chat: ConversationTx, fault: str, *, sender_knows: bool = True) -> None:
    text = f"A message in conversation {chat.id}, on {chat.conversation.channel}, met a fault in the gateway ({fault})."
    text += " Its sender was told." if sender_knows else ""
    scene = alerts.Scene.TOLD if sender_knows else alerts.Scene.UNTOLD
    alerts.tell_about(chat, f"fault {fault}", f"{text} The log has the details.", times=3, scene=scene)


def _refuse(chat: ConversationTx, message_ids: Sequence[int], fault: str) -> None:
    failed = [message for message in chat.rows.inbox if message.id in message_ids]
    if not failed:
        return
    if chat.rows.turn and all(message in failed for message in chat.rows.unanswered):
        turns.close_calls(chat, Ending.STOPPED)
        turns.end_turn(chat, Ending.STOPPED)  # with no more than it takes, since anything else may be the fault
    chat.move_all(failed, State.REFUSED, f"it met a fault in the gateway ({fault})")
    if chat.rows.turn is None and any(message.entry for message in failed):
        records.append(
            chat.rows, SystemNote("A fault in the gateway ended that turn, and the person was asked to write again.")
        )
    notice = f"{_named(failed)} failed, because of a fault in the gateway ({fault}). The log has the details."
    if failed[0].kind is MessageKind.TEXT:
        notice += " Send it again. If that fails too, /new may help."
    if job := chat.rows.job:
        if job.posts_its_answer and failed[0].kind is MessageKind.TEXT:
            return  # its failure is posted. Any other result goes to an agent, which may not pass the cause on
        notice = f"{capitalised(job.label)} met a fault in the gateway ({fault}). The log has the details."
    if chat.home.has_room_for(failed[0].role):
        chat.queue(DeliveryKind.NOTICE, Chunk(chat.options.mask(notice)))  # unrendered, since that may be the fault


def _named(messages: list[Message]) -> str:
    first = messages[0]
    if not first.is_from_person:
        return f"What came from {first.sender_name}"
    what = {MessageKind.TEXT: "message", MessageKind.COMMAND: "command", MessageKind.EDIT: "edit"}[first.kind]
    others = ", with those after it," if messages[-1].bundle != first.bundle else ""
    return f'The {what} "{one_line(first.content.gist, 40)}"{others}'
