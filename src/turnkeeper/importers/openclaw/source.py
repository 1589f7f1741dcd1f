"""Reads openclaw.json, which is JSON5 with includes, variables and references to secrets."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, Self

import json5

from turnkeeper.config.settings import expand
from turnkeeper.core.errors import SetupError
from turnkeeper.importers.openclaw.state import State
from turnkeeper.importers.other_home import OtherHome
from turnkeeper.importers.values import decoded, leaves, mapping

INCLUDE_DEPTH = 10  # OpenClaw's own

_VARIABLE = r"[A-Z_][A-Z0-9_]*"
_BOOKKEEPING = ("$schema", "meta", "wizard")


class Source(OtherHome):
    """OpenClaw's home folder."""

    program = "OpenClaw"
    stop_command = "openclaw gateway stop"
    config_name = "openclaw.json"
    variables_in = "its variables"

    def __init__(self, given: Path | None) -> None:
        super().__init__(expand(given or _usual_folder(), "OPENCLAW_STATE_DIR"))
        if not os.path.lexists(self.folder / self.config_name):
            raise SetupError(f"{self.folder} has no {self.config_name}. Name OpenClaw's home folder.")
        written = self._included(self.folder / self.config_name, depth=0)
        if not isinstance(written, dict):
            raise SetupError(f"{self.folder / self.config_name} must hold an object. Nothing was imported.")
        block = mapping(written.get("env"))
        inline = {name: one for name, one in (block | mapping(block.get("vars"))).items() if isinstance(one, str)}
        self._env = {name: value for name, value in inline.items() if value and "${" not in value} | self._env
        self._config = self._filled_in(written)
        _key_agents_by_id(mapping(self._config.get("agents")))
        self._asked.update(_BOOKKEEPING, ["env.vars"], (f"env.{name}" for name in inline))
        self.config = Section(self, ((),))
        self.state = State(self)

    def _included(self, file: Path, depth: int) -> Any:
        """Returns what a file of settings holds, with each $include replaced."""
        if depth > INCLUDE_DEPTH:
            raise SetupError(
                f"{file} includes itself, or lies over {INCLUDE_DEPTH} includes deep. Nothing was imported."
            )

        def resolved(value: Any) -> Any:
            if isinstance(value, list):
                return [resolved(one) for one in value]
            if not isinstance(value, dict):
                return value
            own = {key: resolved(one) for key, one in value.items() if key != "$include"}
            if not (names := value.get("$include")):
                return own
            files = (self._include_path(file, name) for name in (names if isinstance(names, list) else [names]))
            parts = [self._included(one, depth + 1) for one in files]
            return reduce(_merged, [*parts, own] if own else parts)

        return resolved(self._parsed(file, json5.loads))

    def _include_path(self, within: Path, name: object) -> Path:
        path = Path(os.path.realpath(within.parent / str(name).replace("\0", "")))
        roots = [self.folder, *map(self.path, filter(None, self.env("OPENCLAW_INCLUDE_ROOTS").split(os.pathsep)))]
        if not (any(path.is_relative_to(os.path.realpath(root)) for root in roots) and path.is_file()):
            raise SetupError(f"{within} includes {name}, which is no file in {self.folder}. Nothing was imported.")
        return path

    def _filled_in(self, value: Any) -> Any:
        """Returns the value with each ${VARIABLE} in it replaced. One that is not set stays, and $${ is an escape."""
        if isinstance(value, dict):
            return {key: self._filled_in(one) for key, one in value.items()}
        if isinstance(value, list):
            return [self._filled_in(one) for one in value]
        if not isinstance(value, str):
            return value
        pattern = rf"\$(\$)?\{{({_VARIABLE})\}}"
        return re.sub(pattern, lambda found: found[0][1:] if found[1] else self.env(found[2]) or found[0], value)

    def at(self, path: tuple[str, ...], *, counts_as_read: bool = True) -> Any:
        """Returns the setting under those keys, or None."""
        if counts_as_read:
            self._asked.add(".".join(path))
        return _within(self._config, path)

    def path(self, written: object) -> Path:
        """Returns where a path of the settings leads. The home may have been copied here, or out of a container."""
        path = self.folder / os.path.expanduser(str(written).replace("\0", ""))  # noqa: PTH111 (Path's may raise)
        homes = [index for index, part in enumerate(path.parts) if part in (".openclaw", self.folder.name)]
        if homes and os.path.exists(moved := self.folder.joinpath(*path.parts[homes[-1] + 1 :])):  # noqa: PTH110
            return moved
        return path

    def secret(self, given: Any) -> str:
        """Returns a key that is given as it is, or by a reference. Raises `ValueError` if it cannot be found."""
        if isinstance(given, dict):
            return self._referred_to(given).strip()
        text = str(given or "").strip()
        if found := re.search(rf"\$\{{({_VARIABLE})\}}|^\$({_VARIABLE})$", text):
            return self._referred_to({"source": "env", "id": found[1] or found[2]})
        return text

    def _referred_to(self, reference: dict[str, Any]) -> str:
        kind, name = reference.get("source"), str(reference.get("id"))
        provider = mapping(self.at(("secrets", "providers", str(reference.get("provider")))))
        if kind == "env":
            if not self.env(name) or name not in provider.get("allowlist", [name]):
                raise ValueError(f"it needs {name}, which OpenClaw's .env does not give it")
            return self.env(name)
        if kind == "store":
            value: Any = self.state.stored_secrets("secret", "env").get(name)
        elif kind == "file":
            value = self.key_file(provider.get("path", ""))
            if provider.get("mode") != "singleValue":
                keys = (part.replace("~1", "/").replace("~0", "~") for part in name.split("/")[1:])
                value = _within(decoded(value), keys)
        else:
            raise ValueError(f"its secret {name} comes from a program, and the import runs none")
        if not (value and isinstance(value, str)):
            raise ValueError(f"its secret {name} is not in OpenClaw's {kind}")
        return value

    def key_file(self, written: object) -> str:
        """Returns what a file of keys holds, or raises `ValueError`."""
        path = self.path(written)
        try:
            if path.is_file():
                return path.read_text("utf-8-sig").strip()
        except (OSError, UnicodeError):
            pass
        raise ValueError(f"its secret is in {path}, which cannot be read")

    @property
    def secrets(self) -> list[str]:
        """Also those that the settings only refer to."""
        found = [*super().secrets, *self.state.stored_secrets("secret").values()]
        for path, value in leaves(self._config):
            with suppress(ValueError):
                if path.endswith(".tokenFile"):
                    found.append(self.key_file(value))
                elif path.endswith(".source") and value == "file":
                    found.append(self.secret(self.at(tuple(path.split(".")[1:-1]), counts_as_read=False)))
        return found


@dataclass(frozen=True)
class Section:
    """A table of the settings. It may stand on others, which give the keys that it lacks."""

    source: Source
    paths: tuple[tuple[str, ...], ...]

    def get(self, *keys: str) -> Any:
        """Returns the value of the first of those dotted keys that is set, or None."""
        values = [self.source.at((*path, *key.split("."))) for path in self.paths for key in keys]
        return next((value for value in values if value is not None), None)

    def section(self, *keys: str) -> Self:
        """Returns the table under those keys. It comes from one layer alone, and is empty if there is none."""
        paths = [(*path, *keys) for path in self.paths]
        present = [path for path in paths if self.source.at(path, counts_as_read=False) is not None]
        return replace(self, paths=tuple(present[:1]))

    def sections(self) -> dict[str, Self]:
        """Returns each table in this one, by its key."""
        tables = (mapping(self.source.at(path, counts_as_read=False)) for path in self.paths)
        return {key: self.section(key) for table in tables for key, one in table.items() if isinstance(one, dict)}

    def over(self, other: Self) -> Self:
        return replace(self, paths=self.paths + other.paths)

    def __bool__(self) -> bool:
        return bool(self.paths)


def _within(value: Any, keys: Iterable[str]) -> Any:
    for key in keys:
        value = mapping(value).get(key)
    return value


def _usual_folder() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    name = ".openclaw" if profile.lower() in ("", "default") else f".openclaw-{profile}"
    user = os.environ.get("OPENCLAW_HOME", "").strip() or "~"
    return Path(os.environ.get("OPENCLAW_STATE_DIR", "").strip() or f"{user}/{name}")


def _key_agents_by_id(agents: dict[str, Any]) -> None:
    """Turns the list of agents that earlier releases wrote into today's table."""
    if isinstance(agents.get("list"), list) and "entries" not in agents:
        agents["entries"] = {str(one.pop("id", "main")): one for one in map(mapping, agents.pop("list"))}


def _merged(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
    return earlier + later if isinstance(earlier, list) and isinstance(later, list) else later
