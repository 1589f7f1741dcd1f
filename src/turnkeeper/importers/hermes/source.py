"""Reads the settings and files in Hermes's home folder, and never writes to it."""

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
_EMPTY: tuple[object, ...] = (None, "", [], {})
_YAML_NAMES = {"allowed_users": "allow_from", "group_allowed_users": "group_allow_from", "bot_token": "token"}


class Source:
    """Hermes's home folder. It notes each setting that is asked for, so that the report can name the rest."""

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
        """Returns the text of one of its files, which is empty if there is no such file."""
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
        """Returns the first of those variables that its .env sets, or else an empty string."""
        self._asked.update(names)
        return next((self._env[name].strip() for name in names if name in self._env), "")

    def get(self, *paths: str) -> Any:
        """Returns the value of the first of those dotted paths that config.yaml sets, or else None."""
        self._asked.update(paths)
        for path in paths:
            found: Any = self._config
            for part in path.split("."):
                found = found.get(part) if isinstance(found, dict) else None
            if found not in _EMPTY:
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

    @property
    def secrets(self) -> list[str]:
        """The values that must be masked. A path, or the name of a variable that holds a key, is not a secret."""
        named = [*self._env.items(), *_leaves(self._config)]
        keys = (value for name, value in named if _SECRET.search(name.rpartition(".")[2]))
        return [key for key in keys if isinstance(key, str) and not key.startswith(("/", "~")) and key not in self._env]

    def unread_variables(self) -> list[str]:
        """Returns the variables in .env that nothing has asked for."""
        return sorted(self._env.keys() - self._asked)

    def unread_settings(self) -> list[str]:
        """Returns the settings in config.yaml that nothing has asked for. A section that is all unread is one name."""
        return [name for key, value in self._config.items() for name in self._unread(value, str(key))]

    def _unread(self, value: Any, path: str) -> list[str]:
        if path in self._asked or path.startswith("_") or value in _EMPTY:
            return []
        partly_read = any(asked.startswith(f"{path}.") for asked in self._asked)
        if partly_read and isinstance(value, dict):
            return [name for key, one in value.items() for name in self._unread(one, f"{path}.{key}")]
        return [path]


def _leaves(value: Any, path: str = "") -> list[tuple[str, Any]]:
    """Returns every plain value within that one, each with its dotted path."""
    if not isinstance(value, dict | list):
        return [(path, value)]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, one in parts for leaf in _leaves(one, f"{path}.{key}")]


def items(value: Any) -> list[str]:
    """Returns the distinct items of a list, or of a text that commas divide."""
    if value is None:
        return []
    parts = value if isinstance(value, list) else str(value).split(",")
    stripped = (str(part).strip() for part in parts)
    return list(dict.fromkeys(item for item in stripped if item))


def flag(value: Any, *, default: bool = False) -> bool:
    """Reads a setting as yes or no."""
    return default if value is None else str(value).lower() in ("true", "1", "yes", "on")


def mapping(value: Any) -> dict[str, Any]:
    """Returns the value if it is a mapping, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def decoded(text: Any) -> Any:
    """Returns the JSON value that a column holds, or None if it holds none."""
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
