"""Does what /agent, /model and /think do, for the page's picker, which sends no message."""

from turnkeeper.core.channel import Role
from turnkeeper.core.commands import Pickable
from turnkeeper.core.duties import Duty
from turnkeeper.core.states import State
from turnkeeper.engine.commands import acp_choices, agents, models
from turnkeeper.engine.conversation.transaction import ConversationTx


def pick(chat: ConversationTx, what: Pickable, value: str) -> str:
    """Makes an admin's choice in their private chat, and returns what to say. Raises `ValueError`."""
    chat.conversation.private = True  # a chat that has had no message yet does not know that
    if chat.rows.inbox:
        chat.effects.wake(Duty.DRIVE)  # a turn that is backing off goes on with a new model at once
    if what == "agent":
        return _agent(chat, value)
    if not chat.settings.uses_acp(Role.ADMIN):
        return models.switch(chat, value) if what == "model" else models.set_effort(chat, value)
    if said := acp_choices.take(chat, what, value):
        return said
    raise ValueError(acp_choices.describe(chat, what))


def _agent(chat: ConversationTx, name: str) -> str:
    if name not in chat.settings.agent_names:
        raise ValueError(f"There is no agent called {name}.")
    if chat.rows.turn or chat.rows.bundles(State.STORED, State.WAITING):
        raise ValueError(f"The agent is at work. Wait for its answer, or send /agent {name} to switch after it.")
    return agents.switch(chat, name, chat.conversation.last_message + 1)
