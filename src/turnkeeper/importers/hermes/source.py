"""Hermes's home folder, which is only ever read."""

import json
import os
import re
from collections.abc import Callable
from io import StringIO
from pathlib import Path
from typing import Any

import yaml
from dotenv import dotenv_values

from turnkeeper.config.settings import expand
from turnkeeper.core.errors import SetupError

_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH", re.IGNORECASE)
_YAML_NAMES = {"allowed_users": "allow_from", "group_allowed_users": "group_allow_from", "bot_token": "token"}


class Source:
    """It keeps track of what is asked for, so that the report can name the rest."""

    def __init__(self, given: Path | None) -> None:
        self.folder = expand(given or Path(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"), "HERMES_HOME")
        if not any(os.path.lexists(self.folder / name) for name in ("config.yaml", "state.db")):
            raise SetupError(f"{self.folder} has no config.yaml and no state.db. Name Hermes's home folder.")
        self._env = {name: value for name, value in dotenv_values(stream=StringIO(self.text(".env"))).items() if value}
        self._config = self._parsed("config.yaml", yaml.safe_load) or {}
        if not isinstance(self._config, dict):
            raise SetupError(f"{self.folder / 'config.yaml'} must hold a mapping. Nothing was imported.")
        self._asked: set[str] = set()

    @property
    def profile(self) -> str:
        """The name that this home's sessions have in their keys, when one gateway serves several profiles."""
        return self.folder.name if self.folder.parent.name == "profiles" else "main"

    def text(self, name: str) -> str:
        try:
            return (self.folder / name).read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise SetupError(f"Cannot read {self.folder / name}: {cause}. Nothing was imported.") from None

    def json(self, name: str) -> Any:
        return self._parsed(name, lambda text: json.loads(text.strip() or "{}", strict=False))

    def _parsed(self, name: str, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(self.text(name))
        except (ValueError, yaml.YAMLError) as error:  # its own words quote the line, which may hold a key
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else getattr(error, "lineno", "unknown")
            raise SetupError(f"{self.folder / name} is malformed at line {line}. Nothing was imported.") from None

    def env(self, *names: str) -> str:
        self._asked.update(names)
        return next((self._env[name].strip() for name in names if name in self._env), "")

    def get(self, *paths: str) -> Any:
        """From config.yaml: the first of those dotted paths that has a value."""
        self._asked.update(paths)
        for path in paths:
            found: Any = self._config
            for part in path.split("."):
                found = found.get(part) if isinstance(found, dict) else None
            if found not in (None, "", [], {}):
                return self._expanded(found)
        return None

    def option(self, platform: str, name: str) -> Any:
        """A platform's setting may be a variable, or in one of several places in config.yaml."""
        written = self.written(platform, _YAML_NAMES.get(name, name))
        variable = self.env(f"{platform}_{name}".upper()) or None
        # Telegram's and Slack's adapters look at the file first for the rules on chats.
        file_first = platform != "discord" and name.startswith(("allowed_ch", "require_", "free_"))
        return next((v for v in ((written, variable) if file_first else (variable, written)) if v is not None), None)

    def written(self, platform: str, key: str) -> Any:
        blocks = (platform, f"platforms.{platform}", f"gateway.platforms.{platform}", f"gateway.{platform}")
        return self.get(*(f"{block}{extra}.{key}" for block in blocks for extra in ("", ".extra")))

    def _expanded(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): self._expanded(one) for key, one in value.items()}
        if isinstance(value, list):
            return [self._expanded(one) for one in value]
        if isinstance(value, str):
            return re.sub(r"\$\{(?:env:)?(\w+)\}", lambda found: self.env(found[1]) or found[0], value)
        return value

    @property
    def secrets(self) -> list[str]:
        named = [*self._env.items(), *_leaves(self._config)]
        keys = (value for name, value in named if _SECRET.search(name.rpartition(".")[2]))
        return [key for key in keys if isinstance(key, str) and not key.startswith(("/", "~")) and key not in self._env]

    def unread(self) -> tuple[list[str], list[str]]:
        """The variables that nothing asked for, and likewise the settings: by section, where a whole one is."""

        def rest(value: Any, path: str) -> list[str]:
            within = any(asked.startswith(f"{path}.") for asked in self._asked)
            if path in self._asked or path.startswith("_") or value in (None, "", [], {}):
                return []
            if within and isinstance(value, dict):
                return [name for key, one in value.items() for name in rest(one, f"{path}.{key}")]
            return [path]

        settings = [name for key, value in self._config.items() for name in rest(value, str(key))]
        return sorted(self._env.keys() - self._asked), settings


def _leaves(value: Any, path: str = "") -> list[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        return [(path, value)]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, one in parts for leaf in _leaves(one, f"{path}.{key}")]


def items(value: Any) -> list[str]:
    parts = value if isinstance(value, list) else str("" if value is None else value).split(",")
    return list(dict.fromkeys(item for part in parts if (item := str(part).strip())))


def flag(value: Any, *, default: bool = False) -> bool:
    return default if value is None else str(value).lower() in ("true", "1", "yes", "on")


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def decoded(text: Any) -> Any:
    """JSON from a column, or None."""
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
