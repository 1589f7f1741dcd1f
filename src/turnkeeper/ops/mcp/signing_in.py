"""Carries out `turnkeeper mcp login` and `logout`. A running gateway sees either at its next request."""

import asyncio
import socket
import sys
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from starlette.applications import Starlette

from turnkeeper.agents.builtin.mcp.sign_ins import SignIns
from turnkeeper.app import mcp_sign_ins, storage
from turnkeeper.app.settings import load
from turnkeeper.config import address
from turnkeeper.config.mcp_entries import Entry
from turnkeeper.core import sign_in
from turnkeeper.core.errors import SetupError
from turnkeeper.core.sign_in import LINK_S, SignInError
from turnkeeper.core.text import printable
from turnkeeper.ops.typed_lines import next_line
from turnkeeper.store.sign_ins import StoredKeyring

_STEPS = """\
Open this link in a browser, on any machine, and approve the access:

{link}

If that browser is on another machine, it ends on a page that cannot load, at 127.0.0.1.
Copy that page's whole address, paste it here, and press Enter."""


@contextmanager
def stored_sign_ins(entries: Mapping[str, Entry], origin: str = "") -> Iterator[SignIns]:
    settings = load()
    with storage.open_store() as store:
        try:
            yield mcp_sign_ins.of(entries, settings, StoredKeyring.open_now(store, settings.mask), origin)
        except SignInError as error:
            raise SetupError(printable(settings.mask(str(error)))) from None


def login(name: str) -> None:
    entries = load().mcp_servers()
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        stored_sign_ins(entries, address.url(listener)) as sign_ins,
    ):
        try:
            server = asyncio.run(_login(sign_ins, name, listener))
        except KeyboardInterrupt:
            raise SetupError("The sign-in was stopped.") from None
    print(f"You are signed in to {server}.")


def logout(name: str) -> None:
    with stored_sign_ins(load().mcp_servers()) as sign_ins:
        print(asyncio.run(sign_ins.sign_out(name)))


async def _login(sign_ins: SignIns, name: str, listener: socket.socket) -> str:
    """Waits for the browser to come back by itself, or for its address to be pasted. Returns the server's name."""
    from turnkeeper.server import app  # no other of these commands should wait for it to load
    from turnkeeper.server.sign_ins import route

    link = await sign_ins.link(name)
    print(_STEPS.format(link=printable(link)), flush=True)
    if sys.platform == "darwin":  # elsewhere that may start a text browser in this very terminal
        webbrowser.open(link)
    outcomes: asyncio.Queue[str | SignInError] = asyncio.Queue()

    async def finish(returned: str) -> str:
        try:
            server = (await sign_ins.finish(returned)).server
        except SignInError as error:
            outcomes.put_nowait(error)
            raise
        outcomes.put_nowait(server)
        return server

    async def read_pasted() -> None:
        while line := await next_line():
            if returned := sign_in.returned_address(line):
                await finish(returned)
                return
            print("That is not the address. Paste all of it, from http://127.0.0.1 on.", flush=True)

    ended = asyncio.Event()
    serving = asyncio.create_task(app.serve(Starlette(routes=[route(finish)]), listener, until=ended))
    reading = asyncio.create_task(read_pasted())
    try:
        outcome = await asyncio.wait_for(outcomes.get(), LINK_S)
    except TimeoutError:
        raise SignInError(f"Nobody signed in within {LINK_S // 60} minutes. Run this again.") from None
    finally:
        ended.set()
        reading.cancel()
        await asyncio.gather(serving, reading, return_exceptions=True)
    if isinstance(outcome, SignInError):
        raise outcome
    return outcome
