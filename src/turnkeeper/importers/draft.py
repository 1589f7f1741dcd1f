"""Collects the settings that the import would add, and saves them. One that is set here already always stays."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit
from dotenv import dotenv_values
from pydantic import TypeAdapter, ValidationError

from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup import saving
from turnkeeper.config import dotenv_text, files
from turnkeeper.config.settings import PREFIX, EndpointSettings, Settings, home
from turnkeeper.core.chat_settings import EVERYONE
from turnkeeper.importers.report import Report


class Draft:
    """The settings to add. Nothing is written until `save`."""

    def __init__(self, existing: Settings, report: Report) -> None:
        self.existing = existing
        self.settings = existing  # as they will be
        self.report = report
        self._env: dict[str, str] = {}  # for .env: text, and so every key
        self._other_env: dict[Path, dict[str, str]] = {}  # for the named agents' own .env files
        self._toml: dict[tuple[str, ...], Any] = {}  # for config.toml, by the path of keys: lists, numbers and tables

    def has(self, *names: str) -> bool:
        """Returns whether any of those settings is set, here or by this draft."""
        return bool(self.settings.model_fields_set.intersection(names))

    def add(self, name: str, value: Any) -> bool:
        """Adds a setting, unless the value is empty or invalid. Returns whether the setting now has that value."""
        if value in (None, "", []):
            return False
        try:
            parsed = _parsed(name, value)
        except ValidationError as error:
            self.report.leave(name.upper(), cause(error))
            return False
        if self.has(name):
            if getattr(self.settings, name) == parsed:
                return True
            self.report.leave(name.upper(), "it is set to something else here, which stays")
            return False
        if isinstance(parsed, tuple | bool | int | float):
            self._toml[(name.removeprefix(PREFIX),)] = parsed
        else:
            self._env[name.upper()] = str(parsed) if isinstance(parsed, str) else parsed.get_secret_value()
        self._update(name, parsed)
        self.report.carry(name.upper())
        return True

    def add_endpoint(self, name: str, endpoint: EndpointSettings) -> None:
        key = endpoint.api_key.get_secret_value() if endpoint.api_key else None
        for part, value in {"api": endpoint.api, "base_url": endpoint.base_url, "api_key": key}.items():
            if value:
                self._env[f"{PREFIX}endpoints__{name}__{part}".upper()] = value
        self._update("turnkeeper_endpoints", {**self.settings.turnkeeper_endpoints, name: endpoint})
        self.report.carry(f"The endpoint {name}")

    def add_chat(self, key: str, rules: dict[str, Any]) -> None:
        if self._add_entry("turnkeeper_chats", key, rules, f"The rules of {key}"):
            self.report.carry(f"{key}: {_in_words(rules)}")

    def add_group_users(self, channel: str, users: list[str]) -> None:
        if self._add_entry("turnkeeper_group_users", channel, users, f"Who is answered in groups on {channel}"):
            who = ", ".join(users).replace(EVERYONE, "everyone who is let in") or "nobody"
            self.report.carry(f"[group_users]: a {channel} group with no users of its own answers {who}")

    def add_agent(self, name: str, table: dict[str, Any]) -> None:
        if self._add_entry("turnkeeper_agents", name, table, f"The settings of the agent {name}"):
            self.report.carry(f"The agent {name}")

    def add_skill_grants(self, skill: str, names: list[str]) -> None:
        if self._add_entry("turnkeeper_skills", skill, {"keys": names}, f"The keys of the skill {skill}"):
            self.report.carry(f"[skills.{skill}]: {_in_words({'keys': names})}")

    def _add_entry(self, name: str, key: str, value: Any, what: str) -> bool:
        """Adds one entry to a setting that is a table, unless it has that key already. Returns whether it did."""
        try:
            parsed = _parsed(name, {key: value})[key]
        except ValidationError as error:
            self.report.leave(what, cause(error))
            return False
        table = getattr(self.settings, name)
        if key not in table:
            self._toml[name.removeprefix(PREFIX), key] = value
            self._update(name, {**table, key: parsed})
            return True
        if isinstance(value, dict):  # more keys may have been added to it here
            is_same = all(getattr(table[key], part) == getattr(parsed, part) for part in value)
        else:
            is_same = table[key] == parsed
        if not is_same:
            self.report.leave(what, "it has its own here, which stay")
        return False

    def add_variable(self, file: Path, name: str, value: str) -> None:
        """Adds a variable that is no setting to a `.env`. Raises `ValueError` if it has another value there."""
        added = self._env if file == saving.file() else self._other_env.setdefault(file, {})
        ours = added.get(name) or dotenv_values(file, encoding="utf-8-sig").get(name)
        if not ours:
            added[name] = value
            self.report.carry(name if file == saving.file() else f"{name}, in {file}")
        elif ours != value:
            raise ValueError("it is set to something else here, which stays")

    def add_mcp_server(self, name: str, entry: dict[str, Any]) -> None:
        self._toml["mcpServers", name] = entry
        self.report.carry(f"The MCP server {name}")

    def _update(self, name: str, value: Any) -> None:
        self.settings = self.settings.model_copy(update={name: value})

    def save(self) -> None:
        """Writes config.toml and then .env, so that no bot ever has its token without the lists of who is let in."""
        if self._toml:
            _rewrite(home() / "config.toml", self._added_to)
        for file, values in self._other_env.items():
            if values:
                _rewrite(file, partial(dotenv_text.with_values, values=values))
        if self._env:
            saving.save(self._env)

    def _added_to(self, text: str) -> str:
        """Returns that text of config.toml with the draft's settings added."""
        document = tomlkit.parse(text)
        spelt = {key.lower().removeprefix(PREFIX): key for key in document}
        for (name, *within), value in self._toml.items():
            if within:
                document.setdefault(spelt.get(name.lower(), name), tomlkit.table(is_super_table=True))[within[0]] = (
                    value
                )
            else:
                document[name] = value
        return document.as_string()


def _parsed(name: str, value: Any) -> Any:
    return TypeAdapter(AllSettings.model_fields[name].rebuild_annotation()).validate_python(value)


def _in_words(table: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {tomlkit.item(value).as_string()}" for name, value in table.items())


def _rewrite(path: Path, change: Callable[[str], str]) -> None:
    """Replaces a file that may hold keys with what `change` makes of its text."""
    with files.lock():
        file = files.SettingsFile(path)
        file.text = change(file.text)
        file.gets_secret = True
        file.save()


def cause(error: ValueError) -> str:
    """Returns why a value was refused. It leaves out the input that pydantic would quote, which may be a key."""
    if isinstance(error, ValidationError):
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    return str(error)
