"""Carries out the commands that are too slow for a transaction, such as /undo. They wait their turn in the inbox."""

from dataclasses import dataclass

from turnkeeper.core.agent import Asker
from turnkeeper.core.channel import Chunk, Role
from turnkeeper.core.commands import reply_topic
from turnkeeper.core.record import SystemNote
from turnkeeper.core.rows import DeliveryKind, MessageKind
from turnkeeper.core.speakers import speaker
from turnkeeper.core.states import State
from turnkeeper.core.turn_agent import Acp, TurnAgent
from turnkeeper.engine.commands import dispatch, registry
from turnkeeper.engine.commands.declaration import Errand, SlowHandler
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import sign_ins
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.engine.turn import faults
from turnkeeper.plumbing.pools import WORKING_FOR
from turnkeeper.store.queries import records

INLINE_CHARS = 3000  # a longer reply is sent as a file


@dataclass(frozen=True)
class SlowTask:
    name: str  # of the command
    handler: SlowHandler
    asker: Asker
    agent: TurnAgent
    refusal: str  # the reply, if there is no agent to carry it out
    argument: str
    in_private: bool


def due(chat: ConversationTx) -> SlowTask | None:
    """Returns the one that is next in the inbox, if no turn is open."""
    if chat.rows.turn or not (waiting := chat.rows.bundles(State.STORED, State.WAITING)):
        return None
    message = waiting[0][0]
    if message.kind is not MessageKind.COMMAND or not message.sender_id:
        return None
    invocation = registry.invoked_by(message)
    command = invocation.command
    if not isinstance(command.handler, SlowHandler):
        return None
    asker = Asker(chat.id, message.id, message.sender_id, admin=message.role is Role.ADMIN)
    return SlowTask(
        command.name,
        command.handler,
        asker,
        chat.settings.agent_for(message.role),
        chat.settings.missing_agent,
        invocation.argument,
        sign_ins.is_private(chat),
    )


async def carry_out(lease: Lease, task: SlowTask) -> None:
    WORKING_FOR.set(task.asker.person)
    try:
        await lease.transact(_finish, task, task.refusal or await _run(lease, task))
    except EXPECTED:
        raise
    except Exception as error:
        await faults.contain(lease, [task.asker.message], error)


async def _run(lease: Lease, task: SlowTask) -> str:
    agents = lease.node.agents
    agent = await agents.acp() if isinstance(task.agent, Acp) else agents.builtin(task.agent.name)
    return await task.handler.run(Errand(lease.node, agent, task.asker, task.argument, task.in_private))


def _finish(chat: ConversationTx, task: SlowTask, reply: str) -> None:
    message = next((message for message in chat.rows.inbox if message.id == task.asker.message), None)
    if message is None:  # its sender was shut out meanwhile
        return
    chat.move(message, State.APPLIED)
    if len(reply) <= INLINE_CHARS:
        dispatch.reply_to(chat, message, reply)
    else:
        file = Chunk(chat.options.mask(reply), file=task.handler.file_name)
        chat.queue(DeliveryKind.NOTICE, file, reply_topic(message.sender_id))
    # The model is told, or it would go on from files that are no longer so.
    if task.handler.changes_files and chat.rows.session.last_entry:
        sender = speaker(message.sender_name, message.content.tag)
        note = f"{sender} sent /{task.name}, and was told:\n{reply[:INLINE_CHARS]}"
        records.append(chat.rows, SystemNote(chat.options.mask(note), person_id=message.sender_id))
