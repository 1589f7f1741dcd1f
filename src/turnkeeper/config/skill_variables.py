"""Finds the values of the variables that skills ask for, and keeps the gateway's own from them."""

import os
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from io import StringIO
from pathlib import Path
from threading import Lock

from dotenv import dotenv_values
from pydantic import SecretStr

from turnkeeper.config.settings import HERMES_NAMES, PREFIX, Settings, home
from turnkeeper.core.turn_agent import BUILTIN

# These are no settings, but the gateway's libraries and ACP agents sign in with them.
_READ_BY_OUR_PARTS = re.compile(
    r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)|PGPASSWORD|(HTTPS?|ALL)_PROXY"
    r"|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|CODEX_API_KEY"
)
_NO_SECRET = re.compile(
    r"""(?!\w*HOOK)(\w+_)?(URL|HOST|DOMAIN|ENDPOINT) = (https?://)?[\w.-]+(:\d+)?(/api)?(/v\d+)?/?
      | \w*(DIR|PATH|HOME|FILE|SOCK|SHELL) = [/~].*
      | (\w+_)?(REGION|USER|USERNAME|EMAIL|MODEL|VERSION|LANG|TZ) = .*
    """,
    re.VERBOSE,
)
_MASKING = Lock()  # tools ask from several threads


def is_secret(name: str, value: str) -> bool:
    """Returns False only for what is plainly a server, a folder or a name. To mask those would spoil every link."""
    return not _NO_SECRET.fullmatch(f"{name.upper()}={value}")


class SkillVariables:
    """The variables of one agent's skills. It reads `.env` again when that changes, so a new key needs no restart."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings = settings
        self._masked: set[str] = set()
        self.file = folder / ".env"
        self._agent = BUILTIN if folder == home() else folder.name

    def granted(self, skill: str) -> tuple[str, ...]:
        """Returns the variables that the operator has given this skill under [skills.NAME].

        A named agent that the table does not list gets only those that are in its own `.env`.
        """
        if not (table := self._settings.turnkeeper_skills.get(skill)):
            return ()
        if self._agent in table.agents:
            return table.keys
        return () if self._agent == BUILTIN else tuple(name for name in table.keys if _saved(self.file, name))

    def how_to_grant(self, skill: str, name: str) -> str:
        agents = "" if self._agent == BUILTIN else f' and agents = ["{self._agent}"]'
        return f'keys = ["{name}"]{agents} under [skills.{skill}] in config.toml'

    def values(self, skill: str, declared: Iterable[str]) -> dict[str, str]:
        """Returns the variables that the skill gets, and masks them from now on."""
        wanted = {name: self._value(name) for name in declared if not self.is_the_gateways(name)}
        wanted |= {name: self._value(name) or self._of_gateway(name) for name in self.granted(skill)}
        found = {name: value for name, value in wanted.items() if value}
        with _MASKING:
            if new := {value for name, value in found.items() if is_secret(name, value)} - self._masked:
                self._settings.mask.add(new, certain=True)
                self._masked |= new
        return found

    def is_the_gateways(self, name: str) -> bool:
        """Returns whether the gateway uses that variable itself, or a key that the variable holds."""
        if name.lower().startswith(PREFIX) or name.lower().partition("__")[0] in type(self._settings).model_fields:
            return True
        if self._settings.is_passed_over(name):
            return True
        if name.upper() in HERMES_NAMES.values() or _READ_BY_OUR_PARTS.fullmatch(name.upper()):
            return True
        value = self._value(name)
        return any(secret == value or (len(secret) >= 16 and secret in value) for secret in self._own_secrets)

    @cached_property
    def _own_secrets(self) -> list[str]:
        return list(filter(None, self._settings.secrets))

    def _value(self, name: str) -> str:
        """A named agent has only its own `.env`, so that its skills cannot ask for another agent's keys."""
        return self._of_gateway(name) if self._agent == BUILTIN else _saved(self.file, name)

    def _of_gateway(self, name: str) -> str:
        value = os.environ.get(name) or _saved(home() / ".env", name)
        if not value and name.lower() in type(self._settings).model_fields:  # it may be in config.toml
            setting = getattr(self._settings, name.lower())
            value = setting.get_secret_value() if isinstance(setting, SecretStr) else setting
        return value if isinstance(value, str) else ""


def _saved(file: Path, name: str) -> str:
    try:
        stat = file.stat()
        return (_read(file, stat.st_mtime_ns, stat.st_size).get(name) or "").strip()
    except OSError:  # the skill is then said to lack its key there
        return ""


@lru_cache(16)
def _read(file: Path, *_version: int) -> dict[str, str | None]:
    return dotenv_values(stream=StringIO(file.read_text(encoding="utf-8-sig", errors="replace")))
