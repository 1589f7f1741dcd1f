"""Says what a setting is. To add one, give a class of settings a field with a type, an `About` and a default.

Reading, masking and the list of all settings follow from that field.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from pydantic import BaseModel, ConfigDict, SecretStr
from pydantic.fields import FieldInfo

NO_SECRET = SecretStr("")  # the default of every secret setting
# Every platform has a setting for its admins, and it means the same on each.
ADMINS_DESCRIPTION = (
    "The ids of the admins. Everyone else who is allowed is a guest. Without it, the first allowed user is the admin."
)


class Group(StrEnum):
    """The headings under which the gateway's own settings are listed. Each channel has one more, with its name."""

    MODELS = "Models"
    PROVIDERS = "Model providers"
    CONVERSATIONS = "Conversations"
    ACP_AGENTS = "ACP agents"
    TOOLS = "Tools"
    HTTP = "Web page and HTTP"
    STORAGE = "Storage"
    LOGGING = "Logging"


@dataclass(frozen=True)
class About:
    """What a setting declares besides its type and its default."""

    group: str
    description: str  # in whole sentences, for a new user
    secret: bool = False  # its value is masked in logs, events, tool results and replies
    secret_parts: Callable[[str], list[str]] | None = None  # finds the pieces of a secret that are masked alone too
    gateway_only: bool = False  # an MCP server's settings may not ask for it as ${NAME}
    hermes_name: str = ""  # Hermes's variable of the same meaning. Ours wins wherever it is set
    needs_restart: bool = False  # a running gateway keeps the value that it started with


class DeclaredSettings(BaseModel):
    """A class of settings, each of which has an `About`. A field's name is its variable's, in lower case."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    @cache
    def declarations(cls) -> Mapping[str, About]:
        return {name: _about(name, field) for name, field in cls.model_fields.items()}

    @property
    def secrets(self) -> list[str]:
        """Returns the texts that must be masked."""
        found = []
        for name, about in self.declarations().items():
            if about.secret:
                value = getattr(self, name).get_secret_value()
                found.append(value)
                if about.secret_parts:
                    found += about.secret_parts(value)
        return found


def _about(name: str, field: FieldInfo) -> About:
    about = next((item for item in field.metadata if isinstance(item, About)), None)
    if about is None:
        raise TypeError(f"The setting {name} has no About.")
    if about.secret != (field.annotation is SecretStr):  # the type keeps it out of tracebacks, which are not masked
        raise TypeError(f"The setting {name} must be both a SecretStr and declared secret, or neither.")
    return about
