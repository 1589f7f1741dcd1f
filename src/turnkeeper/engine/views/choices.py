"""Tells which agent, model and effort a chat has, and which others it could have without asking a provider."""

from dataclasses import dataclass

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.agent import Effort
from turnkeeper.core.channel import Address
from turnkeeper.core.rows import Conversation, Session
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.features import model_list
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations


@dataclass(frozen=True)
class Choices:
    agent: str
    agents: list[str]
    is_acp: bool  # so the models and the efforts are those that the agent has told of, and there are no others
    model: str
    default_model: str
    models: list[str]
    effort: str
    efforts: list[str]


def settings_at(tx: Transaction, options: Options, address: Address) -> ConversationSettings:
    """Returns the settings of the chat at that address, or those that it will begin with."""
    return ConversationSettings(options, _at(tx, address))


def of(tx: Transaction, options: Options, address: Address) -> Choices:
    conversation = _at(tx, address)
    settings = ConversationSettings(options, conversation)
    name = settings.agent.name
    if not isinstance(settings.agent, Acp):
        return Choices(
            agent=name,
            agents=settings.agent_names,
            is_acp=False,
            model=settings.model,
            default_model=settings.default_model,
            models=model_list.configured(settings),
            effort=conversation.effort or "default",
            efforts=["default", *Effort],
        )
    link = tx.get(Session, conversation.session_id).link if conversation.session_id else AcpSession()
    link = link if link.agent == name else AcpSession()
    current = link.current | link.chosen
    return Choices(
        agent=name,
        agents=settings.agent_names,
        is_acp=True,
        model=current.get("model", ""),
        default_model="",
        models=list(link.choices.get("model", ())),
        effort=current.get("effort", ""),
        efforts=list(link.choices.get("effort", ())),
    )


def _at(tx: Transaction, address: Address) -> Conversation:
    return conversations.find(tx, address) or Conversation(**vars(address))
