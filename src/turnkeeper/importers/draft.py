"""Collects the settings that the import would add, and saves them. One that is set here already always stays."""

from typing import Any

import tomlkit
from pydantic import TypeAdapter, ValidationError

from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup import saving
from turnkeeper.config.settings import PREFIX, ChatSettings, EndpointSettings, Settings, home
from turnkeeper.importers.report import Report


class Draft:
    """The settings to add. Nothing is written until `save`."""

    def __init__(self, existing: Settings, report: Report) -> None:
        self.existing = existing
        self.settings = existing  # as they will be
        self.report = report
        self._env: dict[str, str] = {}  # for .env: text, and so every key
        self._toml: dict[tuple[str, ...], Any] = {}  # for config.toml, by the path of keys: lists, numbers and tables

    def has(self, *names: str) -> bool:
        """Returns whether any of those settings is set, here or by this draft."""
        return bool(self.settings.model_fields_set.intersection(names))

    def add(self, name: str, value: Any) -> bool:
        """Adds a setting, unless the value is empty or invalid. Returns whether the setting now has that value."""
        if value in (None, "", []):
            return False
        try:
            parsed = TypeAdapter(AllSettings.model_fields[name].rebuild_annotation()).validate_python(value)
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

    def add_chat(self, key: str, rules: dict[str, bool]) -> None:
        if own := self.settings.turnkeeper_chats.get(key):
            if any(getattr(own, name) != value for name, value in rules.items()):
                self.report.leave(f"The rules of {key}", "it has its own here, which stay")
            return
        self._toml["chats", key] = rules
        self._update("turnkeeper_chats", {**self.settings.turnkeeper_chats, key: ChatSettings.model_validate(rules)})
        self.report.carry(f"{key}: {', '.join(f'{name} = {value}'.lower() for name, value in rules.items())}")

    def add_mcp_server(self, name: str, entry: dict[str, Any]) -> None:
        self._toml["mcpServers", name] = entry
        self.report.carry(f"The MCP server {name}")

    def _update(self, name: str, value: Any) -> None:
        self.settings = self.settings.model_copy(update={name: value})

    def save(self) -> None:
        """Writes config.toml and then .env, so that no bot ever has its token without the lists of who is let in."""
        if self._toml:
            target = (home() / "config.toml").resolve()
            text = target.read_bytes().decode("utf-8-sig") if target.exists() else ""
            draft = target.with_name(f".{target.name}.draft")
            draft.touch(0o600)  # an MCP server's settings may hold keys
            draft.write_bytes(self._added_to(text).encode())
            draft.replace(target)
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


def cause(error: ValueError) -> str:
    """Returns why a value was refused. It leaves out the input that pydantic would quote, which may be a key."""
    if isinstance(error, ValidationError):
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    return str(error)
