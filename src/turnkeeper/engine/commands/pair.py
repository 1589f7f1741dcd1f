"""/pair, by which an admin lists the strangers who wait, and lets one in or turns one away."""

from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation import access, pairing
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import people


def _pair(chat: ConversationTx, message: Message, argument: str) -> str:
    if not argument:
        return _show_waiting(chat)
    action, _, code = argument.lower().partition(" ")
    if action not in ("approve", "deny") or not code:
        return "Send /pair approve or /pair deny, with a code from /pair."
    request = access.pending(chat.tx, code, chat.now)
    if request is None:
        return "No open request has that code. It may have been decided, or have expired. /pair lists those that wait."
    if action == "deny":
        pairing.close(chat.tx, request, chat.now, pairing.TURNED_AWAY)
        return "They are turned away, and can ask again."
    access.approve(chat.tx, code, chat.now)
    return "They are let in as a guest."


PAIR = ChatCommand("pair", "List who asks to be let in, or let them in", _pair, right=Right.ADMIN, grants_power=bool)


def _show_waiting(chat: ConversationTx) -> str:
    if not chat.conversation.private:
        return "Send /pair in a private chat, since it names other people."
    waiting = people.pending_pairings(chat.tx, chat.now)
    for request in waiting:
        chat.say(pairing.notice(request), pairing.TOPIC, pairing.buttons(request))
    return "" if waiting else "Nobody is waiting to be let in."
