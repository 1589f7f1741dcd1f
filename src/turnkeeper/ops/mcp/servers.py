"""Carries out `turnkeeper mcp add`, `list` and `remove`."""

import asyncio
import sys
from collections.abc import Sequence
from getpass import getpass
from typing import Any

from turnkeeper.app.extensions import mcp_editing
from turnkeeper.app.settings import load
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable
from turnkeeper.ops.mcp.signing_in import stored_sign_ins

_HOW_TO_PAIR = "Write each --env as NAME=VALUE, and each --header as 'NAME: VALUE'."


def add(name: str, target: Sequence[str], env: Sequence[str], headers: Sequence[str]) -> None:
    mcp_editing.check_name(name, load())  # before any value is asked for
    entry, said = mcp_editing.add(name, _table(target, env, headers))
    print(*said, "Check it with `turnkeeper doctor`.", sep="\n")
    if entry.may_sign_in:
        print(f"If it needs an account, run `turnkeeper mcp login {name}`, or wait for the link in your chat.")


def show() -> None:
    settings = load()
    if not (servers := mcp_editing.written(settings)):
        print("No MCP server is set up. `turnkeeper mcp add` adds one.")
        return
    with stored_sign_ins(settings.mcp_servers()) as sign_ins:
        for server in servers:
            state = asyncio.run(sign_ins.state(server.name)) if server.entry else "disabled"
            facts = ", ".join(filter(None, (server.file, server.where, state)))
            print(printable(settings.mask(f"{server.name}: {facts}")))


def remove(name: str) -> None:
    if entry := mcp_editing.before_removal(name):
        with stored_sign_ins({name: entry}) as sign_ins:
            had_tokens = asyncio.run(sign_ins.has_tokens(name))
            said = asyncio.run(sign_ins.sign_out(name))
        if had_tokens:
            print(said)
    print(*mcp_editing.remove(name), sep="\n")


def _table(target: Sequence[str], env: Sequence[str], headers: Sequence[str]) -> dict[str, Any]:
    """Returns the settings that the command line gives."""
    is_address = "://" in target[0]
    if is_address and (target[1:] or env):
        raise SetupError("A server with an address takes no arguments and no --env. Use --header for a key.")
    if headers and not is_address:
        raise SetupError("--header is for a server with an address, which begins with https://. Use --env for a key.")
    return mcp_editing.as_table(
        target, mcp_editing.pairs(env, "=", _HOW_TO_PAIR, _ask), mcp_editing.pairs(headers, ":", _HOW_TO_PAIR, _ask)
    )


def _ask(name: str) -> str:
    piped = not sys.stdin.isatty()  # getpass would ask the terminal, and leave the pipe unread
    answer = sys.stdin.readline().removeprefix("\ufeff") if piped else getpass(f"{name}: ")
    if not answer.strip():
        raise SetupError(f"No value was given for {name}, so nothing was added.")
    return answer.strip()
