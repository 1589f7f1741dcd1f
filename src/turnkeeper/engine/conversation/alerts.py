"""Tells the admins of what only they can mend."""

from collections.abc import Sequence

from turnkeeper.core.channel import Button, Role
from turnkeeper.core.rows import Conversation, Person
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.transaction import ConversationTx, Host
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, people

EVERY_S = 3600
TOPIC = "alert "  # how the topic of each begins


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
    elsewhere: bool = False,
    buttons: Sequence[Button] = (),
) -> ConversationTx | None:
    """Tells each admin in the chat where they last wrote, that many times an hour at most.

    The chat that it is about is not told twice. If that chat cannot be written to, `elsewhere` has its admin told in
    another. `not_on` names a channel that does not work. Returns the conversation to hand to `Node.commit`, through
    which the commit finds all those that were told.
    """
    latest: dict[int, Conversation] = {}  # by the first of each admin's linked accounts
    for found in admins_chats(host, tx):
        is_broken = found.channel == not_on or (elsewhere and about is not None and found.id == about.id)
        if not is_broken:
            latest.setdefault(people.linked_accounts(tx, found.person_id or 0)[0].id, found)
    first = about
    for found in sorted(latest.values(), key=lambda one: one.id):
        if about is None or found.id != about.rows.chat_id:
            first = first or host.open(tx, conversations.lock(tx, found.id))
            first.other(found.id).say_sparingly(TOPIC + topic, f"For admins: {text}", times, EVERY_S, buttons)
    return first


def tell_about(chat: ConversationTx, topic: str, text: str, times: int = 1, *, elsewhere: bool = False) -> None:
    """Tells the admins of something that has happened in this conversation."""
    tell(chat.host, chat.tx, chat, topic, text, times, elsewhere=elsewhere)
