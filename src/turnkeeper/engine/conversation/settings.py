"""Works out which settings hold in one conversation, and what each person may do there."""

from turnkeeper.core.channel import Role
from turnkeeper.core.chat_settings import ChatSettings
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Conversation
from turnkeeper.core.states import Mode
from turnkeeper.core.turn_agent import BUILTIN, Acp, Builtin
from turnkeeper.engine.conversation.options import Options


class ConversationSettings:
    """What a chat command chose comes first, then the chat's own settings, and then the gateway's."""

    def __init__(self, options: Options, conversation: Conversation) -> None:
        self._options, self._conversation = options, conversation

    @property
    def of_chat(self) -> ChatSettings:
        """What the settings say of this chat or thread."""
        return self._options.chats.of(self._conversation.address)

    @property
    def mode(self) -> Mode:
        return self._conversation.mode or self.of_chat.mode

    @property
    def model(self) -> str:
        """The built-in agent's model. It is empty if only ACP agents are set up."""
        return self._conversation.model or self.of_chat.model or self._options.model

    @property
    def agent(self) -> Builtin | Acp:
        """The conversation's agent. A choice that is no longer set up gives way to the gateway's default."""
        name = self._conversation.agent or self.of_chat.agent
        is_set_up = name in self._options.agents or (name == BUILTIN and self.model)
        if not is_set_up:
            name = self._options.agent
        return Builtin(self.model) if name == BUILTIN else Acp(name)

    def agent_for(self, *roles: Role | None) -> Builtin | Acp:
        """Returns the agent that answers those senders together. A guest gets the built-in one, unless granted more."""
        return self.agent if all(self.grants(role, Right.AGENT) for role in roles) else Builtin(self.model)

    def uses_acp(self, role: Role | None) -> bool:
        return isinstance(self.agent_for(role), Acp)

    def grants(self, role: Role | None, right: Right) -> bool:
        """Returns whether someone in that role has that right here."""
        if role is Role.ADMIN or right is Right.ANYONE:
            return True
        if right is Right.WHOLE_CHAT:
            return self._conversation.private or bool(self._conversation.person)
        return right is not Right.ADMIN and right in self._options.guest_grants
