"""Adds an MCP server to config.toml, with its secrets in .env, and removes it from both.

What cannot be done raises `SetupError`, and changes nothing.
"""

import os
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values

from turnkeeper.app.settings import AllSettings, load
from turnkeeper.config import dotenv_text, files, home, mcp_entries, toml_text
from turnkeeper.config.settings import Settings
from turnkeeper.config.sources import field_of
from turnkeeper.core.errors import SetupError

_SECTION = "mcpServers"
_OWN_VARIABLE = re.compile(r"\$\{(MCP_\w+)\}")


@dataclass(frozen=True)
class Written:
    """A server as the files have it."""

    name: str
    file: str
    entry: mcp_entries.Entry | None  # None if it is disabled

    @property
    def where(self) -> str:
        """Its host or its program. The rest of an address or a command may hold a key."""
        return (urlsplit(self.entry.url).netloc.rpartition("@")[2] or self.entry.command) if self.entry else ""


def written(settings: Settings) -> list[Written]:
    enabled, in_config = settings.mcp_servers(), settings.turnkeeper_mcpservers
    every = dict.fromkeys([*mcp_entries.in_file(home.prepare()), *in_config])
    return [
        Written(name, "config.toml" if name in in_config else mcp_entries.FILE, enabled.get(name)) for name in every
    ]


def as_table(target: Sequence[str], env: dict[str, str], headers: dict[str, str]) -> dict[str, Any]:
    """Returns the settings of a server. `target` is its address, or else its command with the arguments."""
    first, *rest = target
    table: dict[str, Any]
    if "://" in first:
        table = {"url": first, "headers": headers}
    else:
        # The server does not start in this folder.
        command = str(Path(first).absolute()) if "/" in first and os.path.lexists(first) else first
        table = {"command": command, "args": rest, "env": env}
    return {key: value for key, value in table.items() if value}


def pairs(lines: Sequence[str], separator: str, how: str, ask: Callable[[str], str] | None = None) -> dict[str, str]:
    """Reads names with their values. `ask` gives the value of a name that has none, and `how` is the complaint."""
    found = {}
    for line in lines:
        name, separated, value = (part.strip() for part in line.partition(separator))
        if not re.fullmatch(r"[\w.-]+", name) or not (separated or ask):
            raise SetupError(how)  # the line is not quoted, since it may be the key itself
        found[name] = ask(name) if ask and not separated else value
    return found


def check_name(name: str, settings: Settings) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise SetupError(f"{name!r} cannot name a server. Use up to 40 letters, digits and dashes.")
    if name in settings.turnkeeper_mcpservers or name in mcp_entries.in_file(home.prepare()):
        raise SetupError(f"There is already a server named {name}. Remove it first, or choose another name.")


@files.lock()
def add(name: str, given: dict[str, Any]) -> tuple[mcp_entries.Entry, list[str]]:
    """Saves the server. Returns its checked settings, and the sentences that say what was done."""
    settings = load()
    check_name(name, settings)
    try:
        entry = settings.mcp_entry(given)
    except ValueError as error:
        raise SetupError(f"That server cannot be added: {error}.") from None
    both = files.Files()
    config, dotenv = both.toml, both.dotenv
    secrets = _Secrets(name, entry, taken={*dotenv_values(stream=StringIO(dotenv.text)), *os.environ})
    section = _section(config)
    for key, value in secrets.taken_out_of(given).items():
        config.text = toml_text.with_value(config.text, (section, name, key), value)
    said = []
    if secrets.values:
        dotenv.text, dotenv.gets_secret = dotenv_text.with_values(dotenv.text, secrets.values), True
        said.append(f"Saved {', '.join(secrets.values)} in {dotenv.path}.")
    both.save()
    said.append(f"Added {name} to {config.path}.")
    if any(os.path.lexists(word) and not word.startswith("/") for word in entry.args):
        said.append(f"It starts in {home.prepare()}, so give a file's whole path in its args.")
    return entry, said


def before_removal(name: str) -> mcp_entries.Entry | None:
    """Checks that the server can be removed. Returns its settings if it may be signed in, and should sign out first."""
    settings, config = load(), files.Files().toml
    given = _removable(name, config, settings)
    try:
        entry = settings.mcp_entry(given if isinstance(given, dict) else {})
    except ValueError:
        return None  # an entry that is set wrongly must still be removable
    return entry if entry.may_sign_in else None


@files.lock()
def remove(name: str) -> list[str]:
    """Removes the server and the variables that were made for it. Returns the sentences that say what was done."""
    both = files.Files()
    config, dotenv = both.toml, both.dotenv
    given = _removable(name, config, load())
    in_json = mcp_entries.in_file(home.prepare())
    config.text = toml_text.without(config.text, (_section(config), name))
    said = [f"Removed {name} from {config.path}."]
    theirs = _OWN_VARIABLE.findall(str(given))
    unused = [variable for variable in theirs if not re.search(rf"\b{variable}\b", f"{config.text} {in_json}")]
    dotenv.text = dotenv_text.without(dotenv.text, unused)
    if dotenv.is_changed:
        said.append(f"Erased its variables from {dotenv.path}.")
    both.save()
    if name in in_json:
        said.append(f"{mcp_entries.FILE} has a server of that name too, which now counts.")
    return said


def _removable(name: str, config: files.SettingsFile, settings: Settings) -> Any:
    """Returns the server's table in config.toml, if the settings would still be valid without it."""
    is_in_json = name in mcp_entries.in_file(home.prepare())
    servers = tomllib.loads(config.text).get(_section(config), {})
    if name not in servers:
        if is_in_json:
            raise SetupError(f"{name} is set in {home.prepare() / mcp_entries.FILE}. Remove it there.")
        raise SetupError(f"{config.path} has no server named {name}. `turnkeeper mcp list` shows them.")
    for agent, table in settings.turnkeeper_agents.items():
        if name in table.mcp and not is_in_json:
            raise SetupError(f"mcp under [agents.{agent}] names {name}. Take it out of that list first.")
    return servers[name]


def _section(config: files.SettingsFile) -> str:
    """Returns the name of the servers' section, as this file spells it."""
    field = field_of(AllSettings, _SECTION)
    return next((key for key in tomllib.loads(config.text) if field_of(AllSettings, key) == field), _SECTION)


class _Secrets:
    """Moves what may be secret out of one server's settings, and into variables for `.env`."""

    def __init__(self, server: str, entry: mcp_entries.Entry, taken: set[str]) -> None:
        self._server = server
        self._known = [secret for secret in entry.secrets if secret]
        self._taken = taken
        self.values: dict[str, str] = {}

    def taken_out_of(self, given: dict[str, Any]) -> dict[str, Any]:
        """Returns the settings with variables in those places. All of env and headers go, since any may be a key."""
        edited = dict(given)
        for key in given.keys() & {"env", "headers"}:
            edited[key] = {name: self._moved(name, value) for name, value in given[key].items()}
        if "url" in given and ("?" in given["url"] or self._may_hold_one(given["url"])):
            edited["url"] = self._moved("URL", given["url"])
        if "args" in given:
            edited["args"] = [self._moved("ARG", one) if self._may_hold_one(one) else one for one in given["args"]]
        return edited

    def _may_hold_one(self, value: str) -> bool:
        is_path = value.startswith(("/", "~"))
        return any(secret in value for secret in self._known) or bool(
            not is_path and mcp_entries.RANDOM_LOOKING.search(value)
        )

    def _moved(self, label: str, value: str) -> str:
        if "${" in value and any(secret in value for secret in self._known if len(secret) > 6):
            raise SetupError("A value holds both a key and a ${VARIABLE}. Put the key into .env as a variable too.")
        if not value or "${" in value:
            return value
        stem = re.sub(r"[^A-Z0-9]", "_", f"MCP_{self._server}_{label}".upper())
        variable, number = stem, 1
        while variable in self._taken or variable in self.values:
            number += 1
            variable = f"{stem}_{number}"
        self.values[variable] = value
        return f"${{{variable}}}"
