"""`/undo` and `/diff`. They wait their turn in the inbox, and the agent carries them out outside any transaction."""

from dataclasses import dataclass

from turnkeeper.core.acp import PREFIX
from turnkeeper.core.agent import Asker
from turnkeeper.core.channel import Chunk, Role
from turnkeeper.core.commands import parse, reply_topic
from turnkeeper.core.record import SystemNote
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind
from turnkeeper.core.speakers import speaker
from turnkeeper.core.states import State
from turnkeeper.engine.commands import dispatch
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.engine.turn import faults
from turnkeeper.plumbing.pools import WORKING_FOR

INLINE_CHARS = 3000  # a longer diff is sent as a file


@dataclass(frozen=True)
class FileCommand:
    undoes: bool
    asker: Asker
    model: str  # names the agent


def due(chat: ConversationTx) -> FileCommand | None:
    """Returns the one that is next in the inbox, if no turn is open."""
    waiting = chat.bundles(State.STORED, State.WAITING)
    if chat.turn or not waiting or (message := waiting[0][0]).kind is not MessageKind.COMMAND:
        return None
    command = parse(message.content.text)
    if not (command and command.is_for_files and message.sender_id):
        return None
    asker = Asker(chat.id, message.id, message.sender_id, admin=message.role is Role.ADMIN)
    return FileCommand(
        command.name == "undo", asker, PREFIX + chat.agent if chat.hosted_for(message.role) else chat.model
    )


async def carry_out(lease: Lease, command: FileCommand) -> None:
    WORKING_FOR.set(command.asker.person)
    try:
        agent = await lease.node.agent(command.model)
        reply = await (agent.undo(command.asker) if command.undoes else agent.diff(command.asker))
        await lease.transact(_finish, command, reply)
    except EXPECTED:
        raise
    except Exception as error:
        await faults.contain(lease, [command.asker.message], error)


def _finish(chat: ConversationTx, command: FileCommand, reply: str) -> None:
    message = next((message for message in chat.inbox if message.id == command.asker.message), None)
    if message is None:  # its sender was shut out meanwhile
        return
    chat.move(message, State.APPLIED)
    _send(chat, message, reply, "undo.txt" if command.undoes else "changes.diff")
    if command.undoes and chat.session.last_entry:  # or the model would go on from files that are no longer so
        note = f"{speaker(message.sender_name, message.content.tag)} sent /undo, and was told:\n{reply[:INLINE_CHARS]}"
        chat.append(SystemNote(chat.options.mask(note)))


def _send(chat: ConversationTx, message: Message, reply: str, file_name: str) -> None:
    if len(reply) <= INLINE_CHARS:
        dispatch.reply_to(chat, message, reply)
    else:
        chat.queue(DeliveryKind.NOTICE, Chunk(chat.options.mask(reply), file=file_name), reply_topic(message.sender_id))
