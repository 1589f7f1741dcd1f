"""/approve, /deny and /allowed, which answer the agent's requests and take back what was allowed for good."""

from functools import partial

from turnkeeper.core.channel import Role
from turnkeeper.core.rows import AllowRule, Message, Person
from turnkeeper.core.text import one_line
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation import approvals
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import tool_gate
from turnkeeper.store.queries import people

# Anyone may send these two, since each request says who may answer it.
APPROVE = ChatCommand("approve", "Allow what the agent asks to do", partial(approvals.answer, allow=True), urgent=True)
DENY = ChatCommand("deny", "Refuse what the agent asks to do", partial(approvals.answer, allow=False), urgent=True)


def _allowed(chat: ConversationTx, message: Message, argument: str) -> str:
    """Lists or revokes the sender's rules. An admin has everyone's, but only in private."""
    sees_everyones = message.role is Role.ADMIN and chat.conversation.private
    allowed = people.allow_rules_of(chat.tx, None if sees_everyones else message.sender_id)
    if not allowed:
        return "Nothing is always allowed."
    if not argument:
        return "\n".join([*(_listed(chat, one) for one in allowed), "/allowed revoke NUMBER takes one back."])
    word, _, number = argument.partition(" ")
    chosen = [one for one in allowed if number.strip() in ("all", str(one.id))]
    if word != "revoke" or not chosen:
        return "Send /allowed revoke with a number from /allowed, or with all."
    return tool_gate.revoke(chat.tx, chosen)


ALLOWED = ChatCommand("allowed", "List or revoke what is always allowed", _allowed)


def _listed(chat: ConversationTx, allowed: AllowRule) -> str:
    whose = chat.tx.get(Person, allowed.person_id).name
    until = ", in one session" if allowed.session_id else ""
    agent = "" if allowed.belongs_to == BUILTIN else f", with the agent {allowed.belongs_to}"
    return f"{allowed.id}. {allowed.rule.tool}: {one_line(str(allowed.rule))} (for {whose}{agent}{until})"
