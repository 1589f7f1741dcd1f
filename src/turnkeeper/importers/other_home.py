"""Reads the files in another gateway's home folder, and never writes to it."""

import json
import re
from collections.abc import Callable
from io import StringIO
from pathlib import Path
from typing import Any, ClassVar

import yaml
from dotenv import dotenv_values

from turnkeeper.agents.builtin.skills.reading import as_text
from turnkeeper.core.errors import SetupError
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import leaves

_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH", re.IGNORECASE)
EMPTY: tuple[object, ...] = (None, "", [], {})


class OtherHome:
    """Another gateway's home folder. It notes each setting that is asked for, so that the report can name the rest."""

    program: ClassVar[str]  # the gateway's name
    stop_command: ClassVar[str]
    config_name: ClassVar[str]
    variables_in: ClassVar[str] = ".env"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._env = {name: value for name, value in dotenv_values(stream=StringIO(self.text(".env"))).items() if value}
        self._config: dict[str, Any] = {}
        self._asked: set[str] = set()  # variables, and the dotted paths of settings

    def text(self, name: str | Path) -> str:
        """Returns the text of one of its files, which is empty if there is no such file."""
        try:
            return (self.folder / name).read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except (OSError, UnicodeError) as error:
            raise self._unreadable(name, getattr(error, "strerror", "it is not UTF-8")) from None

    def prose(self, name: str | Path) -> str:
        """Returns the text of a file that people write, in whatever encoding. It is empty if there is no such file."""
        try:
            return as_text((self.folder / name).read_bytes()).replace("\0", "")  # a crash can leave those
        except FileNotFoundError:
            return ""
        except (OSError, ValueError) as error:
            raise self._unreadable(name, getattr(error, "strerror", error)) from None

    def _unreadable(self, name: str | Path, cause: object) -> SetupError:
        return SetupError(f"Cannot read {self.folder / name}: {cause}. Nothing was imported.")

    def json(self, name: str | Path) -> Any:
        return self._parsed(name, lambda text: json.loads(text.strip() or "{}", strict=False))

    def _parsed(self, name: str | Path, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(self.text(name))
        except (ValueError, RecursionError, yaml.YAMLError) as error:  # its words quote the line, which may hold a key
            raise SetupError(f"{self.folder / name} is malformed{_where(error)}. Nothing was imported.") from None

    def env(self, *names: str) -> str:
        """Returns the first of those variables that it sets, or else an empty string."""
        self._asked.update(names)
        return next((self._env[name].strip() for name in names if name in self._env), "")

    @property
    def secrets(self) -> list[str]:
        """The values that must be masked. A path, or the name of a variable that holds a key, is not a secret."""
        named = [*self._env.items(), *leaves(self._config)]
        keys = (value for name, value in named if _SECRET.search(name.rpartition(".")[2]))
        return [key for key in keys if isinstance(key, str) and not key.startswith(("/", "~")) and key not in self._env]

    def report_unread(self, report: Report) -> None:
        """Names the variables and settings that nothing has asked for. A section that is all unread is one name."""
        variables = sorted(self._env.keys() - self._asked)
        settings = [name for key, value in self._config.items() for name in self._unread(value, str(key))]
        for place, names in ((self.variables_in, variables), (self.config_name, settings)):
            if names:
                report.leave(f"From {place}, {', '.join(names)}", "nothing here means just the same")

    def report_files(self, reasons: dict[str, str], report: Report) -> None:
        """Names those of these files and folders that it has, each with the reason why it is left behind."""
        for name, why in reasons.items():
            path = self.folder / name
            if path.is_file() or any(path.glob("*")):
                report.leave(name, why)

    def _unread(self, value: Any, path: str) -> list[str]:
        if path in self._asked or path.startswith("_") or value in EMPTY:
            return []
        partly_read = any(asked.startswith(f"{path}.") for asked in self._asked)
        if partly_read and isinstance(value, dict):
            return [name for key, one in value.items() for name in self._unread(one, f"{path}.{key}")]
        return [path]


def _where(error: Exception) -> str:
    """Returns the words for the line that a parser of YAML, JSON or JSON5 stopped in."""
    if mark := getattr(error, "problem_mark", None):
        return f" at line {mark.line + 1}"
    found = re.search(r"^<string>:(\d+)|: line (\d+)", str(error))
    return f" at line {found[1] or found[2]}" if found else ""
