"""What the settings say of a chat, or of one topic or thread in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from turnkeeper.core.channel import Address
from turnkeeper.core.states import Mode


@dataclass(frozen=True)
class ChatSettings:
    mode: Mode = Mode.STEER
    agent: str = ""
    model: str = ""
    persona: str = ""
    free_response: bool = False  # no mention is needed
    per_person: bool = False  # each person in the group has a conversation of their own
    open: bool = False  # whoever writes there is a guest there


@dataclass(frozen=True)
class SettingsByChat:
    default: ChatSettings = ChatSettings()
    own: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by "channel:chat", or with ":thread"

    def of(self, address: Address) -> ChatSettings:
        chat = f"{address.channel}:{address.chat}"
        changes = {**self.own.get(chat, {}), **self.own.get(f"{chat}:{address.thread}", {})}
        return replace(self.default, **changes) if changes else self.default
