"""Describes one account on a chat platform: the first, which the platform's own settings give, or a further one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from turnkeeper.config import accounts
from turnkeeper.config.channel_declaration import AllowedPeople, ChannelDeclaration, Findings, Platform
from turnkeeper.config.refusal import Refused
from turnkeeper.core import channel_names
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.commands.registry import MENU


@dataclass(frozen=True)
class PlatformAccount:
    platform: ChannelDeclaration[Any]
    settings: Any  # an instance of the platform's class of settings
    table_name: str = ""  # the NAME of a further account's table; empty for the first account

    @property
    def name(self) -> str:
        """The name of its channel, such as "telegram" or "telegram-work"."""
        if self.table_name:
            return channel_names.of_further_account(self.platform.name, self.table_name)
        return self.platform.name

    @property
    def table(self) -> str:
        """The heading of a further account's table in config.toml."""
        return f"[{accounts.field_name(self.platform.name)}.{self.table_name}]"

    @property
    def is_configured(self) -> bool:
        return self.platform.is_configured(self.settings) and not self.lacks_own_variable

    @property
    def lacks_own_variable(self) -> bool:
        """Whether its settings may all be another program's. Those in a further account's table never are."""
        own = () if self.table_name else self.platform.own_variables
        return bool(own) and not any(getattr(self.settings, name.lower()) for name in own)

    @property
    def people(self) -> AllowedPeople:
        return self.platform.allowed_people(self.settings)

    @property
    def admins(self) -> Sequence[str]:
        """The ids of its admins. On most platforms, a first account that lists none has its first allowed user.

        A further account has no such admin. It is often made for other people, and an admin can reach every agent.
        """
        people = self.people
        return people.admins or (people.users[:1] if self.platform.first_user_is_admin and not self.table_name else ())

    def variable(self, key: str) -> str:
        """Returns the variable that holds one of its settings, given without the platform's name, as "admins" is."""
        if self.table_name:
            return f"{accounts.field_name(self.platform.name)}__{self.table_name}__{key}".upper()
        return f"{self.platform.name}_{key}".upper()

    def reword(self, text: str) -> str:
        """Returns a text of the platform's, with this account's variables in place of the first account's."""

        def ours(found: re.Match[str]) -> str:
            return self.variable(found[1]) if found[0].lower() in self.platform.settings.model_fields else found[0]

        return re.sub(rf"\b{self.platform.name.upper()}_(\w+)", ours, text)

    def build(self) -> Platform:
        """Builds its channel, which has no connection until it is used. Raises `SetupError`."""
        try:
            return self.platform.build(self.name, self.settings, MENU)
        except SetupError as error:
            if not self.table_name:
                raise
            raise SetupError(f"{self.table}: {self.reword(str(error))}") from None

    async def check(self) -> Findings:
        """Returns what the platform says of its bot, or raises `Refused` with the cause and its fix."""
        try:
            found = await self.platform.guide.check(self.settings)
        except Refused as refusal:
            raise Refused(self.reword(str(refusal)), refusal.field) from None
        return Findings(found.bot, tuple(map(self.reword, found.warnings)), found.link)
