"""Carries out `turnkeeper mcp add`, `list` and `remove`."""

import asyncio
import os
import re
from collections.abc import Sequence
from getpass import getpass
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from turnkeeper.app.settings import load
from turnkeeper.app.setup.saving import with_values
from turnkeeper.config import home, mcp_entries
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable
from turnkeeper.ops.mcp import config_text
from turnkeeper.ops.mcp.signing_in import stored_sign_ins

_OWN_VARIABLE = re.compile(r"\$\{(MCP_\w+)\}")


class _File:
    """A file of settings, which is saved whole or not at all, with the BOM and the line ends that it had."""

    def __init__(self, name: str) -> None:
        self.path = (home.prepare() / name).resolve()  # a link stays a link
        saved = self.path.read_bytes().decode() if self.path.exists() else ""
        self.text = saved.removeprefix("\ufeff")
        self._bom = saved.removesuffix(self.text)

    def save(self, text: str) -> None:
        if text == self.text:
            return
        try:
            with TemporaryDirectory(prefix=".draft-", dir=self.path.parent) as folder:
                draft = Path(folder) / "draft"
                with draft.open("wb") as stream:
                    stream.write((self._bom + text).encode())
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.chmod(self.path.stat().st_mode if self.path.exists() else 0o600)
                draft.replace(self.path)
        except OSError as error:
            raise SetupError(f"Cannot write {self.path}: {error.strerror}. Check its folder and its disk.") from None


def add(name: str, target: Sequence[str], env: Sequence[str], headers: Sequence[str]) -> None:
    settings = load()
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise SetupError(f"{name!r} cannot name a server. Use up to 40 letters, digits and dashes.")
    if name in settings.turnkeeper_mcpservers or name in mcp_entries.in_file(home.prepare()):
        raise SetupError(f"There is already a server named {name}. Remove it first, or choose another name.")
    given = _entry(target, env, headers)
    try:
        entry = settings.mcp_entry(given)
    except ValueError as error:
        raise SetupError(f"That server cannot be added: {error}.") from None
    config, dotenv = _File("config.toml"), _File(".env")
    secrets = _Secrets(name, entry, taken={*dotenv_values(stream=StringIO(dotenv.text)), *os.environ})
    edited = config_text.with_server(config.text, name, secrets.taken_out_of(given))
    if secrets.values:
        dotenv.save(with_values(dotenv.text, secrets.values))  # first, since an unset variable would stop a start
        print(f"Saved {', '.join(secrets.values)} in {dotenv.path}.")
    config.save(edited)
    print(f"Added {name} to {config.path}. Check it with `turnkeeper doctor`, and restart the gateway.")
    if entry.may_sign_in:
        print(f"If it needs an account, run `turnkeeper mcp login {name}`, or wait for the link in your chat.")
    if any(os.path.lexists(word) and not word.startswith("/") for word in entry.args):
        print(f"It starts in {home.prepare()}, so give a file's whole path in its args.")


def show() -> None:
    settings = load()
    enabled = settings.mcp_servers()
    names = dict.fromkeys([*mcp_entries.in_file(home.prepare()), *settings.turnkeeper_mcpservers])
    if not names:
        print("No MCP server is set up. `turnkeeper mcp add` adds one.")
        return
    with stored_sign_ins(enabled) as sign_ins:
        for name in names:
            facts = ["config.toml" if name in settings.turnkeeper_mcpservers else mcp_entries.FILE]
            if entry := enabled.get(name):
                # The rest of an address or a command may hold a key.
                where = urlsplit(entry.url).netloc.rpartition("@")[2] or entry.command
                facts += [where, asyncio.run(sign_ins.state(name))]
            else:
                facts.append("disabled")
            print(printable(settings.mask(f"{name}: {', '.join(filter(None, facts))}")))


def remove(name: str) -> None:
    settings = load()
    config, dotenv = _File("config.toml"), _File(".env")
    in_json = mcp_entries.in_file(home.prepare())
    if name not in config_text.servers(config.text):
        if name in in_json:
            raise SetupError(f"{name} is set in {home.prepare() / mcp_entries.FILE}. Remove it there.")
        raise SetupError(f"{config.path} has no server named {name}. `turnkeeper mcp list` shows them.")
    given = config_text.servers(config.text)[name]
    _sign_out(settings, name, given)
    edited = config_text.without_server(config.text, name)
    config.save(edited)
    theirs = _OWN_VARIABLE.findall(str(given))
    _erase({variable for variable in theirs if not re.search(rf"\b{variable}\b", f"{edited} {in_json}")}, dotenv)
    print(f"Removed {name} from {config.path}. Restart the gateway.")
    if name in in_json:
        print(f"{mcp_entries.FILE} has a server of that name too, which now counts.")


def _sign_out(settings: Settings, name: str, given: Any) -> None:
    try:
        entry = settings.mcp_entry(given if isinstance(given, dict) else {})
    except ValueError:
        return  # an entry that is set wrongly must still be removable
    if entry.may_sign_in:
        with stored_sign_ins({name: entry}) as sign_ins:
            had_tokens = asyncio.run(sign_ins.has_tokens(name))
            said = asyncio.run(sign_ins.sign_out(name))
        if had_tokens:
            print(said)


def _erase(variables: set[str], dotenv: _File) -> None:
    kept = ""
    for line in parse_stream(StringIO(dotenv.text)):
        kept += _blank_part(line.original.string) if line.key in variables else line.original.string
    if kept != dotenv.text:
        dotenv.save(kept)
        print(f"Erased its variables from {dotenv.path}.")


def _blank_part(assignment: str) -> str:
    """Returns the blank lines that the parser counts as the start of an assignment."""
    return assignment[: len(assignment) - len(assignment.lstrip("\r\n"))]


def _entry(target: Sequence[str], env: Sequence[str], headers: Sequence[str]) -> dict[str, Any]:
    """Returns the settings that the command line gives."""
    first, *rest = target
    entry: dict[str, Any]
    if "://" in first:
        if rest or env:
            raise SetupError("A server with an address takes no arguments and no --env. Use --header for a key.")
        entry = {"url": first, "headers": _pairs(headers, ":")}
    elif headers:
        raise SetupError("--header is for a server with an address, which begins with https://. Use --env for a key.")
    else:
        # The server does not start in this folder.
        command = str(Path(first).absolute()) if "/" in first and os.path.lexists(first) else first
        entry = {"command": command, "args": rest, "env": _pairs(env, "=")}
    return {key: value for key, value in entry.items() if value}


def _pairs(options: Sequence[str], separator: str) -> dict[str, str]:
    found = {}
    for option in options:
        name, separated, value = (part.strip() for part in option.partition(separator))
        if not re.fullmatch(r"[\w.-]+", name):  # it is not quoted, since it may be the key itself
            raise SetupError("Write each --env as NAME=VALUE, and each --header as 'NAME: VALUE'.")
        found[name] = value if separated else getpass(f"{name}: ").strip()
    return found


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
