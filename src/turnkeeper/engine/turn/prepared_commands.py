"""Carries out a command that has slow work to do first, as /usage has.

It stays in the inbox until that is done, but the messages after it do not wait.
"""

from turnkeeper.core.rows import Message, MessageKind
from turnkeeper.engine.commands import dispatch, registry
from turnkeeper.engine.commands.declaration import SlowHandler
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.engine.turn import faults


def is_one(message: Message) -> bool:
    return message.kind is MessageKind.COMMAND and registry.invoked_by(message).command.prepare is not None


def due(chat: ConversationTx) -> Message | None:
    """Returns the first such command in the inbox. A turn may be open."""
    return next((message for message in chat.rows.inbox if message.sender_id and is_one(message)), None)


async def carry_out(lease: Lease, message: Message) -> None:
    prepare = registry.invoked_by(message).command.prepare
    assert prepare
    assert message.sender_id
    try:
        await prepare(lease, message.sender_id)
        await lease.transact(_finish, message.id)
    except EXPECTED:
        raise
    except Exception as error:
        await faults.contain(lease, [message.id], error)


def _finish(chat: ConversationTx, message_id: int) -> None:
    message = next((message for message in chat.rows.inbox if message.id == message_id), None)
    if message is None:  # its sender was shut out meanwhile
        return
    invocation = registry.invoked_by(message)
    assert not isinstance(invocation.command.handler, SlowHandler)
    dispatch.apply(chat, message, invocation.command.handler, invocation.argument)
