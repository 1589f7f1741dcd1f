"""Works out which settings hold in one conversation, and what each person may do there."""

from dataclasses import replace

from turnkeeper.core import delegation
from turnkeeper.core.channel import Address, Role
from turnkeeper.core.chat_settings import ChatSettings
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Conversation
from turnkeeper.core.states import AT_REST, Mode, State
from turnkeeper.core.turn_agent import BUILTIN, Acp, Builtin
from turnkeeper.engine.conversation import moved_chats
from turnkeeper.engine.conversation.options import Options
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.conversations import ConversationRows


class ConversationSettings:
    """What a chat command chose comes first, then the chat's own settings, and then the gateway's."""

    def __init__(
        self,
        options: Options,
        conversation: Conversation,
        rows: ConversationRows | None = None,
        *,
        tx: Transaction | None = None,
    ) -> None:
        """With the conversation's `rows`, a turn that is open keeps its agent when the settings give it another.

        With those or with `tx`, a group that has got a new id keeps the settings that name its old one.
        """
        self._tx = rows.tx if rows else tx
        self._options, self._conversation, self._rows = options, conversation, rows
        self._options_by_agent: dict[str, Options] = {}
        self._of_chat: dict[Address, ChatSettings] = {}

    @property
    def belongs_to(self) -> str:
        """The name of the built-in agent whose session, notes and files are in use. An ACP agent works with those."""
        return self._conversation.belongs_to or self._still_at_work or self.given_to

    @property
    def _still_at_work(self) -> str:
        """The name of the agent that the settings have taken this chat from, while it has a turn to finish."""
        rows = self._rows
        if rows is None or (name := rows.session.belongs_to) == self.given_to:
            return ""
        if name not in self._options.builtins:  # it has been removed, and can only finish its step
            return name if rows.turn and rows.turn.phase not in AT_REST else ""
        # An interrupt closes one turn before it opens the next, and only the messages show that the work goes on.
        return name if rows.turn or any(one.state is not State.PARKED for one in rows.unanswered) else ""

    @property
    def given_to(self) -> str:
        """The name of the built-in agent that the settings give this chat."""
        names = (self.of_chat.agent, self._options.agent)
        return next((name for name in names if name in self._options.builtins), BUILTIN)

    @property
    def options(self) -> Options:
        """The options of the built-in agent that the conversation belongs to."""
        if not self._options.named and not self._conversation.belongs_to:
            return self._options
        if (name := self.belongs_to) not in self._options_by_agent:
            self._options_by_agent[name] = self._options.of(name)
        return self._options_by_agent[name]

    @property
    def missing_agent(self) -> str:
        """A sentence that says so, if the named agent that was chosen here has been taken out of the settings."""
        name = self.belongs_to
        return "" if name in self._options.builtins else f"The agent {name} is no longer set up."

    @property
    def of_chat(self) -> ChatSettings:
        """What the settings say of this chat or thread."""
        chats, address = self._options.chats, self._conversation.address
        if self._tx is None or self._conversation.private:
            return chats.of(address)
        if address not in self._of_chat:
            self._of_chat[address] = moved_chats.settings_of(self._tx, chats, address)
        return self._of_chat[address]

    @property
    def mode(self) -> Mode:
        return self._conversation.mode or self.of_chat.mode

    @property
    def model(self) -> str:
        """The built-in agent's model. It is empty if only ACP agents are set up."""
        return self._conversation.model or self.default_model

    @property
    def default_model(self) -> str:
        """The model that the built-in agent has here unless /model has chosen another."""
        return self._for_agent.model or self.options.model

    @property
    def persona(self) -> str:
        """The text that takes the place of the agent's SOUL.md, if any does."""
        return self._for_agent.persona or self.options.persona

    @property
    def _for_agent(self) -> ChatSettings:
        """A chat's model and persona are meant for the agent that the settings give it, and for no other."""
        return self.of_chat if self.belongs_to == self.given_to else ChatSettings()

    @property
    def builtin(self) -> Builtin:
        return Builtin(self.model, self.belongs_to)

    @property
    def agent(self) -> Builtin | Acp:
        """The conversation's agent. An ACP agent that is no longer set up gives way to the gateway's default."""
        name = self._conversation.agent or self.of_chat.agent
        if name == self.belongs_to and (name != BUILTIN or self.model):
            return self.builtin
        if name not in self._options.agents:
            name = self._options.agent
        return Acp(name) if name in self._options.agents else self.builtin

    @property
    def agent_names(self) -> list[str]:
        """The names of the agents that can be chosen. A built-in one needs a model."""
        options = self._options
        return [*(name for name in options.builtins if options.of(name).model), *options.agents]

    def choose_agent(self, name: str) -> None:
        """Makes that agent the conversation's. A model or a folder that was chosen for another does not go along."""
        conversation, before = self._conversation, self.belongs_to
        conversation.agent = name
        conversation.belongs_to = name if name in self._options.builtins else None
        if self.belongs_to != before:
            conversation.model = conversation.folder = None

    def with_agent(self, name: str) -> "ConversationSettings":
        """Returns the settings as they would be with that agent, and changes nothing. Raises `ValueError`."""
        settings = ConversationSettings(self._options, replace(self._conversation), tx=self._tx)
        settings.choose_agent(delegation.exact_name(name, [*self._options.builtins, *self._options.agents]))
        return settings

    @property
    def folder(self) -> str:
        """The folder that /cwd has chosen, if it has."""
        return self._conversation.folder or ""

    def agent_for(self, *roles: Role | None) -> Builtin | Acp:
        """Returns the agent that answers those senders together. Guests get no ACP agent, unless granted that."""
        return self.agent if all(self.grants(role, Right.AGENT) for role in roles) else self.builtin

    def uses_acp(self, role: Role | None) -> bool:
        return isinstance(self.agent_for(role), Acp)

    def grants(self, role: Role | None, right: Right) -> bool:
        """Returns whether someone in that role has that right here."""
        if role is Role.ADMIN or right is Right.ANYONE:
            return True
        if right is Right.WHOLE_CHAT:
            return self._conversation.private or bool(self._conversation.person)
        return right is not Right.ADMIN and right in self._options.guest_grants
