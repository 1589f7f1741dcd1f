"""Lets an admin's agent send to another of that admin's chats. Only one that nobody else reads needs no tap."""

from typing import NamedTuple

from turnkeeper.core.channel import LOCAL_CHANNELS, Content, Role
from turnkeeper.core.rows import Conversation, MessageKind, Person
from turnkeeper.core.text import one_line
from turnkeeper.core.tool_effects import SendTo
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import posts
from turnkeeper.engine.features.pushing import storing
from turnkeeper.engine.features.pushing.chats import CHOICES, name_of
from turnkeeper.store.queries import conversations, people, pushes
from turnkeeper.store.queries.conversations import ConversationRows

_ONLY_REPLY = ("api", "acp")  # nobody would see what is sent there later


class Recipient(NamedTuple):
    conversation: Conversation
    is_own: bool  # it is the private chat of everyone whose turn this is


def find(chat: ConversationTx, name: str) -> Recipient:
    """Returns the chat of that name, if the open turn may send to it. Raises `ValueError`, which lists the choices."""
    reachable = _reachable(chat)
    if found := reachable.get(name.strip()):
        return found
    listed = [f"{key} ({'private' if one.conversation.private else 'a group'})" for key, one in reachable.items()]
    choices = f"the others are {', '.join(listed[:CHOICES])}" if listed else "they have no other"
    raise ValueError(f"{one_line(name, 60)!r} is not another chat of this person's; {choices}")


def _reachable(chat: ConversationTx) -> dict[str, Recipient]:
    """Returns the chats by name: the private ones of whoever opened the turn, and the groups where they wrote."""
    tx, askers = chat.tx, chat.rows.unanswered
    if chat.rows.guests or askers[0].sender_id is None:
        raise ValueError("only an admin can send to another chat")
    accounts = [account.id for account in people.linked_accounts(tx, askers[0].sender_id)]
    alone = all(message.sender_id in accounts for message in askers)
    found = [Recipient(one, alone) for one in pushes.private_chats(tx, accounts)]
    if chat.conversation.channel in LOCAL_CHANNELS:  # they are likely an admin on a bot too, but only /link proves it
        found += (Recipient(one, False) for one in _admins_chats(chat))
    found += (Recipient(one, False) for one in pushes.groups_of(tx, accounts))
    by_name: dict[str, Recipient] = {}
    for one in found:
        if one.conversation.id != chat.id and one.conversation.channel not in _ONLY_REPLY:
            by_name.setdefault(name_of(one.conversation.address), one)
    return by_name


def _admins_chats(chat: ConversationTx) -> list[Conversation]:
    listed = [identity for identity, role in chat.options.roles.items() if role is Role.ADMIN]
    return [
        one
        for one in people.admins_chats(chat.tx, listed)
        if access.role_now(chat.tx, chat.options, chat.tx.get(Person, one.person_id or 0)) is Role.ADMIN
    ]


def send(chat: ConversationTx, key: str, effect: SendTo) -> str:
    """Stores the post in the other chat, and returns the call's result. Raises `ValueError`."""
    target = find(chat, effect.chat).conversation
    here = chat.other(target.id) if chat.host.drives(target.address) else None
    rows = here.rows if here else ConversationRows(chat.tx, conversations.lock(chat.tx, target.id), chat.now)
    storing.check_room(rows)
    by = chat.rows.unanswered[0]
    session, text = chat.rows.session, chat.options.mask.content(effect.text)
    content = Content(text, zone=by.content.zone, outside=session.outside, belongs_to=session.belongs_to)
    origin = "the agent of another chat"
    post = posts.from_gateway(MessageKind.POST, f"send {key}", origin, by.sender_id, Role.ADMIN, content, chat.now)
    rows.store(post, f"as a post from conversation {chat.rows.chat_id}")
    if here is None:
        return f"It is stored, and will be sent when the gateway that serves {target.channel} finds it."
    posts.send(here, post)
    return f"It is on its way to {name_of(target.address)}."
