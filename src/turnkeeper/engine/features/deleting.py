"""Deletes a web chat, with the same erasure that forgets a person.

One commit hides the chat and ends its work. A worker then erases it in short transactions, and starts over if a crash
cuts that short.
"""

import asyncio
from collections.abc import Callable
from functools import partial

from turnkeeper.core.duties import Duty
from turnkeeper.core.rows import Deletion
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import forgetting
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import erasure, outputs
from turnkeeper.store.maintenance.traces import Subject
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries.conversations import ConversationRows


def _only(conversation_id: int) -> Subject:
    """Returns what is to be erased: that chat, and nothing else of its person's."""
    return Subject(accounts=(), people=(), names=frozenset(), own=(conversation_id,), shared=())


def begin(chat: ConversationTx) -> None:
    """Ends the chat's turn, jobs, requests and schedules, and frees its name for a new chat."""
    conversation, subject = chat.conversation, _only(chat.id)
    forgetting.halt_in(chat, subject, "the chat was deleted")
    erasure.shut_out(chat.tx, subject, chat.now)
    conversation.deletion = Deletion.UNDER_WAY
    conversation.chat = f"deleted {chat.id}"  # no web chat's name has a space
    conversation.person_id = None  # or alerts and pushes for that person would still come here
    chat.effects.wake(Duty.ERASE)


async def erase(lease: Lease) -> None:
    """Erases a deleted chat's rows, and the workspace's copies of its files."""
    node, subject = lease.node, _only(lease.id)
    if turn_loop := node.workers.get((Duty.DRIVE, lease.id)):  # it may be writing a file until it finds itself fenced
        turn_loop[0].bell.set()
        await asyncio.wait([turn_loop[1]])

    def cut(tx: Transaction) -> erasure.Cut:
        return erasure.cut(ConversationRows(tx, conversations.lock(tx, lease.id), node.now()), subject)

    if names := await _own_outputs(lease):  # first, since only the record says which they are
        await _remove_files(lease, partial(node.options.remove_outputs, names))

    at = await node.store.submit(cut)
    for step in forgetting.steps(subject, [at], node.now()):
        after: int | None = 0
        while after is not None:
            after = await node.store.submit(partial(step, after=after))

    message_ids, turn_ids = await node.store.submit(partial(erasure.rows_in_jobs, who=subject))
    remove = partial(node.options.remove_received, message_ids | set(at.messages), turn_ids | at.turns)
    await _remove_files(lease, remove)
    node.agents.release(lease.id)
    await node.store.submit(partial(_finish, conversation_id=lease.id))


async def _own_outputs(lease: Lease) -> set[str]:
    """Returns the long results and the pictures that only this chat has. A branch, for one, may share some."""
    store = lease.node.store
    names = await store.submit(partial(outputs.named_by, chat_id=lease.id))
    for first in await store.submit(outputs.batches):
        if not names:
            break
        names -= await store.submit(partial(outputs.named_by_others, chat_id=lease.id, first=first))
    return names


async def _remove_files(lease: Lease, remove: Callable[[], None]) -> None:
    try:
        await asyncio.to_thread(remove)
    except OSError as error:  # trying again would not help
        lease.node.report("removing a deleted chat's files", error, lease.id)


def _finish(tx: Transaction, conversation_id: int) -> None:
    conversations.lock(tx, conversation_id).deletion = Deletion.DONE
