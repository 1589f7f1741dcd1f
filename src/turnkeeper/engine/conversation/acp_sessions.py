"""Finds the ACP agent's session that goes with one of ours."""

from typing import Any

from turnkeeper.core import delegation
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.rows import JobKind
from turnkeeper.core.states import Phase
from turnkeeper.engine.conversation.transaction import ConversationTx


def of_conversation(chat: ConversationTx) -> AcpSession:
    """Returns the session for the agent and the folder that the conversation has chosen."""
    if chat.rows.turn and chat.rows.turn.phase is Phase.PROMPTING:  # whatever the settings have become since
        return chat.rows.session.link
    return _fitted(chat, chat.rows.session.link, chat.settings.agent.name, chat.conversation.folder)


def update(chat: ConversationTx, **changes: Any) -> None:
    """Stores changes to the session that `of_conversation` returns."""
    chat.rows.session.link = of_conversation(chat).updated(**changes)


def _fitted(chat: ConversationTx, stored: AcpSession, agent: str, folder: str | None) -> AcpSession:
    """Returns the stored session if it is for that agent and folder, and otherwise one that has not been started."""
    if not folder or not _is_allowed(chat, agent, folder):
        folder = chat.options.agents.get(agent, "")
    if stored.agent != agent:
        return AcpSession(agent, folder)
    return stored if stored.folder == folder else AcpSession(agent, folder, chosen=stored.chosen)


def _is_allowed(chat: ConversationTx, agent: str, folder: str) -> bool:
    """A task is done where the built-in agent that handed it on was working, which may be under an allowed folder."""
    if chat.rows.job and chat.rows.job.kind is JobKind.TASK:
        return delegation.is_within(folder, [chat.options.agents.get(agent, ""), *chat.options.folders])
    return folder in chat.options.folders
