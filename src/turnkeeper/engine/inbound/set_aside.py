"""Keeps an update that could not be translated or admitted, tells of it, and admits it when an admin replays it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from turnkeeper.core import sign_in
from turnkeeper.core.approval import bare_answer
from turnkeeper.core.channel import Channel, Incoming, Untranslated
from turnkeeper.core.channel_abilities import CanReplay
from turnkeeper.core.rows import SetAside
from turnkeeper.core.text import count
from turnkeeper.engine.commands import registry, requests
from turnkeeper.engine.commands.aside import kind_of
from turnkeeper.engine.conversation import alerts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.inbound import owed
from turnkeeper.engine.runtime.node import EXPECTED, Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import aside, notes
from turnkeeper.store.queries.conversations import ConversationRows

log = logging.getLogger(__name__)

ALERTS = 3  # in an hour

Admit = Callable[[Incoming, Transaction], tuple[ConversationTx | None, None]]


class TakenForAnAnswer(Exception):
    """The message is not replayed now, since it could answer a request that its sender has not seen."""


async def keep(node: Node, channel: Channel, failed: Untranslated) -> None:
    """Stores the update, and returns once that is done, so that the platform may be told that we have it."""
    cause = sign_in.without_addresses(node.options.mask(failed.cause))
    failed = replace(failed, cause=cause, update=sign_in.update_without_addresses(failed.update))
    log.error("An update from %s could not be processed and was set aside: %s", channel.name, failed.cause)
    try:
        await node.commit(partial(_keep_and_tell, node, channel, failed))
    except EXPECTED:
        raise
    except Exception as error:  # the fault that stopped the update may stop a notice too
        await node.store.submit(partial(_store, node, channel, failed))
        node.report("telling of an update that was set aside, which /aside lists", error)


def _keep_and_tell(
    node: Node, channel: Channel, failed: Untranslated, tx: Transaction
) -> tuple[ConversationTx | None, None]:
    post, kind = failed.outline, kind_of(failed.cause)
    if post and post.private and not post.revision and not owed.is_let_in(node, tx, post):
        # A stranger's private words are never kept, and they get no reply.
        text = f"A stranger's message on {channel.name} met a fault in the gateway ({kind}), and was not kept."
        return alerts.tell(node, tx, None, "stranger's fault", text), None
    if (update := _store(node, channel, failed, tx)) is None:
        return None, None
    chat = owed.chat_of(node, tx, post) if post and not post.content.deleted and owed.is_owed(node, tx, post) else None
    if chat and post:
        notice = (
            f"I could not take in your {'edit' if post.revision else 'message'}, because of a fault in the gateway "
            f"({kind}). It is set aside. Send it again, or an admin can send /aside replay {update.id} in private."
        )
        chat.say_sparingly("set aside", notice)
    text = (
        f"An update from {channel.name} met a fault in the gateway ({kind}), and is set aside as number {update.id}. "
        "/aside lists and replays such updates."
    )
    return alerts.tell(node, tx, chat, "set aside", text, times=ALERTS), None


def _store(node: Node, channel: Channel, failed: Untranslated, tx: Transaction) -> SetAside | None:
    """Stores the update. Returns None if the platform has only sent it again."""
    update = SetAside(
        channel=channel.name, account=channel.account, at=node.now(), cause=failed.cause, data=failed.update
    )
    if failed.outline:
        update.key, update.sender = failed.outline.key, failed.outline.sender_id
    return None if update.key and aside.keyed(tx, update.key) else aside.add(tx, update)


def amend(tx: Transaction, change: Incoming) -> None:
    """Applies an edit or a deletion to a message that is set aside, so that a replay brings back nothing withdrawn."""
    original = replace(change, revision="")
    if update := aside.keyed(tx, original.key):
        if change.content.deleted:
            tx.delete(update)
        else:
            update.data = sign_in.update_without_addresses(aside.encode(original))


async def replay(node: Node, channel: Channel, admit: Admit) -> None:
    """Admits the account's updates that are marked for a replay, oldest first. Those that fail again stay."""
    failures: list[str] = []
    while update := await node.store.submit(
        partial(aside.next_to_replay, channel=channel.name, account=channel.account)
    ):
        try:
            messages = await _translate(channel, update.data)
            await node.commit(partial(_admit_again, node, update, messages, admit))
        except EXPECTED:
            raise
        except Exception as error:
            log.error("Update %d could not be replayed: %r", update.id, error)
            failures.append(f"number {update.id} ({type(error).__name__})")
            await node.store.submit(partial(_unmark, update.id, node.options.mask(repr(error))))
    if failures:
        text = f"{count(len(failures), 'update')} from {channel.name} could not be replayed, first {failures[0]}."
        await node.tell_admins("replay", f"{text} See /aside.", times=60)


async def _translate(channel: Channel, data: bytes) -> Sequence[Incoming]:
    if message := aside.decode(data):
        return [message]
    if not isinstance(channel, CanReplay):
        raise TypeError(f"the channel {channel.name} cannot translate an update again")
    return await channel.translate(data)


def _admit_again(
    node: Node, read: SetAside, messages: Sequence[Incoming], admit: Admit, tx: Transaction
) -> tuple[ConversationTx | None, None]:
    """Admits the update and deletes it in one commit. A message's key keeps it from being stored twice."""
    update, chat = aside.numbered(tx, read.id), None
    if update and update.data == read.data:  # or it was erased or edited while it was being translated
        tx.delete(update)
        for message in messages:
            if _could_answer_a_request(node, tx, message):
                raise TakenForAnAnswer("replay it when no request is open in its chat")
            chat = admit(message, tx)[0] or chat
    return chat, None


def _could_answer_a_request(node: Node, tx: Transaction, message: Incoming) -> bool:
    command = registry.parse(message.content.text)
    names_none = command and command.command in (requests.APPROVE, requests.DENY) and not command.argument
    if not names_none and bare_answer(message.content.text) is None:
        return False
    in_chat = notes.conversations_of_chat(tx, message.address)
    return any(ConversationRows(tx, one, node.now()).open_approvals() for one in in_chat)


def _unmark(number: int, cause: str, tx: Transaction) -> None:
    if update := aside.numbered(tx, number):
        update.replay, update.cause = False, cause
