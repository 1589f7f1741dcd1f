"""What the settings say of a chat, or of one topic or thread in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from turnkeeper.core.channel import Address
from turnkeeper.core.states import Mode

EVERYONE = "*"  # in a list of users


@dataclass(frozen=True)
class ChatSettings:
    mode: Mode = Mode.STEER
    agent: str = ""
    model: str = ""
    persona: str = ""
    free_response: bool = False  # no mention is needed
    per_person: bool = False  # each person in the group has a conversation of their own
    open: bool = False  # whoever writes there is a guest there
    users: tuple[str, ...] | None = None  # the only ids that are answered in the group; None leaves it to its platform


@dataclass(frozen=True)
class SettingsByChat:
    default: ChatSettings = ChatSettings()
    own: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by "channel:chat", or with ":thread"
    group_users: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the default for `users`, by channel
    account_agents: Mapping[str, str] = field(default_factory=dict)  # each further account's agent, by its channel

    def of(self, address: Address) -> ChatSettings:
        chat = f"{address.channel}:{address.chat}"
        of_account = {"agent": agent} if (agent := self.account_agents.get(address.channel)) else {}
        changes: dict[str, Any] = {
            **of_account,
            **self.own.get(chat, {}),
            **self.own.get(f"{chat}:{address.thread}", {}),
        }
        return replace(self.default, **changes) if changes else self.default

    def after_move(self, address: Address, old_id: str) -> Self:
        """Returns the settings in which that chat also has those of its old id. What names its new id comes first."""
        old, new = f"{address.channel}:{old_id}", f"{address.channel}:{address.chat}"
        return replace(self, own={**self.own, new: {**self.own.get(old, {}), **self.own.get(new, {})}})

    def answers(self, group: Address, user: str) -> bool:
        """Returns whether someone who is let in is answered in that group."""
        users = self.of(group).users
        if users is None:
            users = self.group_users.get(group.channel, (EVERYONE,))
        return user in users or EVERYONE in users
