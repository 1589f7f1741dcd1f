"""Declares the tables [hooks.NAME], and the names of chats that the settings take."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from turnkeeper.core.push import CHAT_NAME, ME, Hook

SECRET_CHARS = 20  # at least. The mask takes a shorter one without a digit for a placeholder

_NAME = r"[a-z0-9_-]{1,64}"


def _chat_name(value: Any) -> str:
    channel, colon, rest = str(value).strip().partition(":")
    name = channel.lower() + colon + rest.strip()
    if name and not re.fullmatch(CHAT_NAME, name, re.ASCII):
        raise ValueError('it must be like "telegram:1001", or "telegram:-1001234:7" for a topic or a thread')
    return name


def _chat_or_me(value: Any) -> str:
    return ME if str(value).strip().lower() in (ME, "") else _chat_name(value)


def _long_enough(value: SecretStr) -> SecretStr:
    secret = value.get_secret_value().strip()
    if len(secret) < SECRET_CHARS:
        raise ValueError(f"it needs at least {SECRET_CHARS} characters; `openssl rand -hex 24` makes a good one")
    return SecretStr(secret)


ChatName = Annotated[str, BeforeValidator(_chat_name)]


class HookSettings(BaseModel):
    """A table [hooks.NAME]."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    secret: Annotated[SecretStr, AfterValidator(_long_enough)] = Field(
        description=f"What the sender proves itself with. It has at least {SECRET_CHARS} characters."
    )
    chat: Annotated[str, BeforeValidator(_chat_or_me)] = Field(
        description="Where it pushes to: me, or a chat such as telegram:1001."
    )
    prompt: str = Field("", description="The task that the agent is given with each delivery.")
    template: str = Field("", description="Or else the text to send, with no model. With neither, the body is sent.")
    person: ChatName = Field("", description="Whom the runs are for, such as telegram:1001.")
    agent: str = Field("", description="The agent that does the runs, if not the chat's.")

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.prompt and self.template:
            raise ValueError("it takes a prompt for the agent or a template that needs no model, but not both")
        if self.person and not self.prompt:
            raise ValueError("only a hook with a prompt runs for a person")
        if self.agent and not self.prompt:
            raise ValueError("only a hook with a prompt needs an agent")
        return self

    def hook(self, name: str) -> Hook:
        secret = self.secret.get_secret_value()
        return Hook(name, secret, self.chat, self.prompt, self.template, self.person, self.agent)

    @property
    def secrets(self) -> list[str]:
        """Returns the secret, and also its key alone if it has the prefix of Standard Webhooks."""
        secret = self.secret.get_secret_value()
        return [secret, secret.removeprefix("whsec_")]


def _one_table_for_each_name(tables: Any) -> Any:
    """Joins a table with its variables, which come later and win. A variable's name has no case and no hyphen."""
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        return tables
    names: dict[str, str] = {}
    joined: dict[str, dict[str, Any]] = {}
    for given, table in tables.items():
        if not re.fullmatch(_NAME, given.lower()):
            raise ValueError(f"the name {given!r} is part of an address, so it takes only letters, digits, - and _")
        name = names.setdefault(given.lower().replace("-", "_"), given.lower())
        joined.setdefault(name, {}).update(table)
    return joined


Hooks = Annotated[dict[str, HookSettings], BeforeValidator(_one_table_for_each_name)]
