"""The engine's part in signing in to MCP servers. It tells the admins, and takes pasted addresses out of messages."""

from dataclasses import replace

from turnkeeper.core import sign_in
from turnkeeper.core.channel import Content, Incoming, Role
from turnkeeper.core.channel_abilities import OnlyReplies
from turnkeeper.core.rows import Message
from turnkeeper.engine.conversation import alerts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import keyring

NOTICES = 20  # in an hour, for each server. Only a person's sign-in or sign-out leads to another

_SIGN_IN = "/signin"


async def tell_once(node: Node, key: str, text: str) -> None:
    """Tells the admins in private and sets that key of the keyring, unless it is set or no admin can be reached."""

    def tell(tx: Transaction) -> tuple[ConversationTx | None, None]:
        if alerts.admins_chats(node, tx) and keyring.swap(tx, key, None, "told", None, node.now()):
            return alerts.tell(node, tx, None, key, text, NOTICES), None
        return None, None

    await node.commit(tell)


async def finish_in_browser(node: Node, address: str) -> str:
    """Ends the sign-in that a browser has come back from, and returns its server's name. Raises `SignInError`."""
    if node.agents.sign_ins is None:
        raise sign_in.SignInError("No MCP server is set up.")
    server, is_new = await node.agents.sign_ins.finish(address)
    if is_new:
        await node.tell_admins(f"signed in {server}", f"The MCP server {server} is now signed in.", NOTICES)
    return server


def without_addresses(incoming: Incoming) -> Incoming:
    """Returns the message without a sign-in's addresses, in its own words and in those that it quotes."""
    text, quote = map(sign_in.without_addresses, (incoming.content.text, incoming.content.quote))
    return replace(incoming, content=replace(incoming.content, text=text, quote=quote))


def as_command(incoming: Incoming) -> Incoming:
    """Returns the command that a message with a pasted address stands for. Whatever else it held is its argument."""
    rest = incoming.content.gist.removeprefix(_SIGN_IN).replace(sign_in.REMOVED, "").strip()
    return replace(incoming, content=Content(f"{_SIGN_IN} {sign_in.REMOVED} {rest}".strip()))


def is_private(chat: ConversationTx) -> bool:
    """Returns whether a link may be shown here. An OpenAI client would send it back as part of its history."""
    return chat.conversation.private and not isinstance(chat.channel, OnlyReplies)


def keep_pasted(chat: ConversationTx, message: Message, address: str) -> None:
    """Keeps an address apart from its message until the command is carried out, if its sender may sign in here."""
    if message.role is Role.ADMIN and is_private(chat):
        keyring.swap(chat.tx, _pasted_key(message.id), None, address, sign_in.LINK_S, chat.now)


async def take_pasted(node: Node, message_id: int) -> str | None:
    return await node.store.submit(lambda tx: keyring.take(tx, _pasted_key(message_id), node.now()))


def _pasted_key(message_id: int) -> str:
    return f"pasted in {message_id}"
