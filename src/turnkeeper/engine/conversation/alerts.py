"""Tells the admins of what only they can mend."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from turnkeeper.core.channel import Button, Role
from turnkeeper.core.rows import Conversation, Person
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.transaction import ConversationTx, Host
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, people

EVERY_S = 3600
TOPIC = "alert "  # how the topic of each begins


class Scene(Enum):
    """How things stand in the chat that an alert is about, which may be an admin's own."""

    TOLD = auto()  # it has had a notice of its own, so it needs no alert
    UNTOLD = auto()
    UNREACHABLE = auto()  # so its admin is told in another chat


def admins_chats(host: Host, tx: Transaction) -> list[Conversation]:
    """Returns the admins' private chats that this process can write to, the latest first."""
    listed = [identity for identity, role in host.options.roles.items() if role is Role.ADMIN]
    return [
        found
        for found in people.admins_chats(tx, listed)
        if host.drives(found.address)
        and access.role_now(tx, host.options, tx.get(Person, found.person_id or 0)) is Role.ADMIN
    ]


def tell(
    host: Host,
    tx: Transaction,
    about: ConversationTx | None,
    topic: str,
    text: str,
    times: int = 1,
    not_on: str = "",
    *,
    scene: Scene = Scene.TOLD,
    buttons: Sequence[Button] = (),
) -> ConversationTx | None:
    """Tells each admin in the chat where they last wrote, that many times an hour at most.

    It goes outside any thread there, since it has nothing to do with that thread's subject. `not_on` names a channel
    that does not work. Returns the conversation to hand to `Node.commit`, through which the commit finds all those that
    were told.
    """
    unreachable = about.conversation.address if about and scene is Scene.UNREACHABLE else None
    latest: dict[int, Conversation] = {}  # by the first of each admin's linked accounts
    for found in admins_chats(host, tx):
        places = found.address, replace(found.address, thread="")
        if found.channel != not_on and unreachable not in places:
            latest.setdefault(people.linked_accounts(tx, found.person_id or 0)[0].id, found)
    first = about
    told_already = about.rows.chat_id if about and scene is not Scene.UNTOLD else None
    for _, found in sorted(latest.items()):  # so that every transaction takes its locks in the same order
        if found.id != told_already and (place := conversations.outside_thread(tx, found)).id != told_already:
            first = first or host.open(tx, place)
            first.other(place.id).say_sparingly(TOPIC + topic, f"For admins: {text}", times, EVERY_S, buttons)
    return first


def tell_about(chat: ConversationTx, topic: str, text: str, times: int = 1, scene: Scene = Scene.TOLD) -> None:
    """Tells the admins of something that has happened in this conversation."""
    tell(chat.host, chat.tx, chat, topic, text, times, scene=scene)
