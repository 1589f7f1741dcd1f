"""/new, /resume and /compact, which start, reopen and shorten a session."""

from dataclasses import replace

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.channel import Role
from turnkeeper.core.commands import Right
from turnkeeper.core.duties import Duty
from turnkeeper.core.failure import Failed
from turnkeeper.core.retry import Retry
from turnkeeper.core.rows import Message, Summary
from turnkeeper.core.text import moment, one_line
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.commands import stop
from turnkeeper.engine.commands.declaration import ChatCommand, Ordering
from turnkeeper.engine.conversation import acp_sessions, approvals, contexts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import tool_gate
from turnkeeper.engine.runtime.node import Lease

LISTED = 10  # of our sessions, and of an ACP agent's own


def _new(chat: ConversationTx, message: Message, argument: str) -> str:
    left = _leave_session(chat, message.number)
    if chat.rows.session.last_entry:
        link = acp_sessions.of_conversation(chat).afresh()
        chat.rows.start_session(chat.settings.belongs_to).link = link
    unread = " The text after /new was not read: send it by itself." if argument else ""
    return f"New session.{left}{unread} /resume lists the earlier ones."


NEW = ChatCommand("new", "Start a new session", _new, right=Right.WHOLE_CHAT, ordering=Ordering.IN_ORDER)


def _resume(chat: ConversationTx, message: Message, argument: str) -> str:
    # An ACP agent's own sessions are its owner's, so no guest sees them.
    sees_acp_sessions = message.role is Role.ADMIN and chat.settings.uses_acp(message.role)
    if not argument:
        if sees_acp_sessions:
            chat.effects.wake(Duty.LIST_ACP_SESSIONS)
        return _list_sessions(chat, message.content.zone)
    if sees_acp_sessions and (link := _listed_acp_session(chat, argument)):
        left = _leave_session(chat, message.number)
        chat.rows.start_session(chat.settings.belongs_to).link = link
        return f"Going on with {link.agent}'s session {link.id}.{left}"
    is_number = argument.isdecimal() and len(argument) < 10
    session = chat.rows.past.session_numbered(int(argument)) if is_number else None
    if session is None:
        return "There is no session with that number. /resume lists them."
    if session.belongs_to != chat.settings.belongs_to:
        return f"That session belongs to the agent {session.belongs_to}. Switch to it first, with /agent."
    left = "" if session is chat.rows.session else _leave_session(chat, message.number)
    chat.conversation.session_id = session.id
    if session.link.agent == chat.settings.agent.name:
        chat.conversation.folder = session.link.folder
    return f"Back in session {session.number}: {session.title}{left}"


RESUME = ChatCommand(
    "resume",
    "List earlier sessions, or reopen one",
    _resume,
    right_with_argument=Right.WHOLE_CHAT,
    ordering_with_argument=Ordering.IN_ORDER,
)


def _compact(chat: ConversationTx, message: Message, _: str) -> str:
    if chat.settings.missing_agent:
        return chat.settings.missing_agent
    if isinstance(agent := chat.settings.agent, Acp):
        return f"{agent.name} keeps its own context, and has no /compact."
    if not contexts.of_turn(chat.rows).history:
        return "There is nothing to summarise yet."
    chat.conversation.summary = Summary.ASKED
    chat.conversation.summary_for = message.sender_id
    chat.effects.wake(Duty.SUMMARISE)
    return ""  # the summariser reports


COMPACT = ChatCommand("compact", "Summarise the session so far", _compact, right=Right.WHOLE_CHAT, yields_to_acp=True)


def go_to_agents_session(chat: ConversationTx, before: int) -> str:
    """Leaves a session that is another built-in agent's for the latest of the chat's own. Returns what to say of it."""
    left, name = _leave_session(chat, before), chat.settings.belongs_to
    conversation = chat.conversation
    conversation.summary = conversation.fallback = None
    session = chat.rows.latest_session_of(name)
    conversation.session_id = session.id
    where = f"It goes on with its session {session.number}" if session.last_entry else "It starts a new session"
    return f"{where}, and is shown nothing of what was said to another agent.{left}"


def _leave_session(chat: ConversationTx, before: int) -> str:
    """Ends all that is open in the current session, and the messages numbered before that one.

    Returns a sentence for the reply, if a message was stopped.
    """
    approvals.withdraw(chat, "its session was left", turn_only=False)
    tool_gate.end_session(chat)
    stopped = stop.stop_all(chat, before, "its session was left")
    chat.conversation.retry = Retry()
    return f" Stopped {stopped} that had no answer." if stopped else ""


def _list_sessions(chat: ConversationTx, zone: str) -> str:
    lines = []
    for session in chat.rows.past.latest_sessions(LISTED, chat.settings.belongs_to):
        if session.last_entry:
            current = " - current" if session.id == chat.conversation.session_id else ""
            lines.append(
                f"{session.number}. {session.title or '(no text)'} ({moment(session.started_at, zone)}){current}"
            )
    return "\n".join([*lines, "Send /resume with a number to reopen one."]) if lines else "No sessions yet."


def _listed_acp_session(chat: ConversationTx, argument: str) -> AcpSession | None:
    """Returns the agent's own session that the argument names: as a1, a2 and so on, or by its id."""
    link = acp_sessions.of_conversation(chat)
    for number, session_id in enumerate(link.listed, 1):
        if argument in (f"a{number}", session_id):
            return replace(link, id=session_id, told=0, sent=0, acted=False, cost=None)
    return None


async def list_acp_sessions(lease: Lease) -> None:
    """Sends the second half of /resume's reply, which takes as long as the ACP agent does to start."""
    link = await lease.transact(acp_sessions.of_conversation)
    try:
        found = await (await lease.node.agents.acp()).sessions(link)
    except Failed as failed:
        cause = failed.failure.describe(link.agent)
        await lease.transact(ConversationTx.say, f"Its own sessions cannot be listed: {cause}.")
        return
    if others := [(session_id, title) for session_id, title in found if session_id != link.id]:
        await lease.transact(_show_acp_sessions, link, others[:LISTED])


def _show_acp_sessions(chat: ConversationTx, asked: AcpSession, found: list[tuple[str, str]]) -> None:
    link = acp_sessions.of_conversation(chat)
    if (link.agent, link.folder) != (asked.agent, asked.folder):
        return  # the chat has switched meanwhile
    chat.rows.session.link = link.updated(listed=tuple(session_id for session_id, _ in found))
    lines = (f"a{number}. {one_line(title or session_id, 60)}" for number, (session_id, title) in enumerate(found, 1))
    chat.say("\n".join([f"{link.agent}'s own sessions in {link.folder}:", *lines, "Reopen one with /resume a1."]))
