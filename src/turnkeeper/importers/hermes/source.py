"""Reads the settings and files in Hermes's home folder, and never writes to it."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from turnkeeper.config.settings import expand
from turnkeeper.core.errors import SetupError
from turnkeeper.importers.other_home import EMPTY, OtherHome

_YAML_NAMES = {"allowed_users": "allow_from", "group_allowed_users": "group_allow_from", "bot_token": "token"}


class Source(OtherHome):
    """Hermes's home folder."""

    program = "Hermes"
    stop_command = "hermes gateway stop"
    config_name = "config.yaml"

    def __init__(self, given: Path | None) -> None:
        super().__init__(expand(given or Path(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"), "HERMES_HOME"))
        if not any(os.path.lexists(self.folder / name) for name in ("config.yaml", "state.db")):
            raise SetupError(f"{self.folder} has no config.yaml and no state.db. Name Hermes's home folder.")
        self._config = self._parsed("config.yaml", yaml.safe_load) or {}
        if not isinstance(self._config, dict):
            raise SetupError(f"{self.folder / 'config.yaml'} must hold a mapping. Nothing was imported.")

    @property
    def profile(self) -> str:
        """The name that this home's sessions have in their keys, when one gateway serves several profiles."""
        return self.folder.name if self.folder.parent.name == "profiles" else "main"

    def get(self, *paths: str) -> Any:
        """Returns the value of the first of those dotted paths that config.yaml sets, or else None."""
        self._asked.update(paths)
        for path in paths:
            found: Any = self._config
            for part in path.split("."):
                found = found.get(part) if isinstance(found, dict) else None
            if found not in EMPTY:
                return self._expanded(found)
        return None

    def option(self, platform: str, name: str) -> Any:
        """Returns a platform's setting, which may be a variable or stand in config.yaml, or else None."""
        written = self.written(platform, _YAML_NAMES.get(name, name))
        variable = self.env(f"{platform}_{name}".upper()) or None
        # Telegram's and Slack's adapters look at the file first for the rules on chats.
        file_first = platform != "discord" and name.startswith(("allowed_ch", "require_", "free_"))
        if file_first and written is not None:
            return written
        return variable or written

    def written(self, platform: str, key: str) -> Any:
        """Returns a platform's setting from any of the places that config.yaml has for it, or else None."""
        blocks = (platform, f"platforms.{platform}", f"gateway.platforms.{platform}", f"gateway.{platform}")
        return self.get(*(f"{block}{extra}.{key}" for block in blocks for extra in ("", ".extra")))

    def _expanded(self, value: Any) -> Any:
        """Returns the value with each ${VARIABLE} in it filled in from .env."""
        if isinstance(value, dict):
            return {str(key): self._expanded(one) for key, one in value.items()}
        if isinstance(value, list):
            return [self._expanded(one) for one in value]
        if isinstance(value, str):
            return re.sub(r"\$\{(?:env:)?(\w+)\}", lambda found: self.env(found[1]) or found[0], value)
        return value
