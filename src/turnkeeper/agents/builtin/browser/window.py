"""One running browser, with its own server and proxy."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from turnkeeper.agents.builtin.browser import profiles, reading
from turnkeeper.agents.builtin.browser.errors import BrowserError
from turnkeeper.agents.builtin.browser.launching import Launch
from turnkeeper.agents.builtin.browser.proxy import Proxy
from turnkeeper.agents.builtin.mcp.results import Answer, ServerError
from turnkeeper.agents.builtin.mcp.server import START_S, Server
from turnkeeper.core.text import clip, one_line

_FUNCTIONS = files(__package__).joinpath("page.js").read_text()
_CLOSE_S = 5
_FIELD_TYPES = {"checkbox": "checkbox", "switch": "checkbox", "radio": "radio", "select": "combobox"}


@dataclass(frozen=True)
class Element:
    ref: str
    label: str
    url: str  # of its frame
    kind: str  # "select", an input's type, or its role


class Window:
    def __init__(self, server: Server, proxy: Proxy, folder: Path) -> None:
        self._server = server
        self._proxy = proxy
        self._folder = folder  # the only one from which the server uploads
        self.passwords = reading.Passwords()
        self.dialog = ""  # what the page asks, while it waits for an answer
        self._choosing_file = False
        self._page = ""  # as it was last read

    async def call(self, tool: str, **arguments: Any) -> Answer:
        """Calls one of the server's tools. Raises `BrowserError` if that fails."""
        answer = await self._call(tool, arguments)
        if answer.failed:
            cause = reading.section(answer.text, "Error") or answer.text
            dialog = [self._dialog_line()] if self.dialog else []
            raise BrowserError("\n".join([clip(self.passwords.mask(cause), 2000), *dialog, *self._faults()]))
        return answer

    async def read(self) -> str:
        """Returns the page as text, with the passwords masked, and what the proxy has refused."""
        notes = []
        if self._choosing_file:
            await self.call("browser_file_upload")  # this cancels it
            notes.append("[The page asked for a file. To give it one, use upload.]")
        view = None if self.dialog else await self._ask("view")
        if view is None:
            return "\n".join([self._dialog_line(), *self._faults()])
        self.passwords.add(view["passwords"])
        self._page = await asyncio.to_thread(lambda: self.passwords.mask(reading.described(view)))
        return "\n".join([*notes, *self._faults(), self._page])

    async def elements(self, refs: list[str]) -> list[Element]:
        labels = [one_line(reading.label(self._page, ref), 200) for ref in refs]
        found = await self._ask("elements", refs)
        if found is None or not all(found):
            raise BrowserError("the page has changed, so nothing was done. Read it again.")
        return [Element(ref, label, **one) for ref, label, one in zip(refs, labels, found, strict=True)]

    async def address(self, *, of_focus: bool = False) -> str:
        """Returns the page's address, or that of the frame which a key would go to."""
        if (url := await self._ask("address", of_focus)) is None:
            raise BrowserError(self._dialog_line())
        return str(url)

    async def fill(self, values: Mapping[str, str]) -> Answer:
        """Sets the fields of a form, which are given by their refs."""
        elements = await self.elements(list(values))
        self.passwords.add(values[one.ref] for one in elements if one.kind == "password")
        fields = [
            {
                "target": one.ref,
                "name": one.ref,
                "type": _FIELD_TYPES.get(one.kind, "textbox"),
                "value": values[one.ref],
            }
            for one in elements
        ]
        return await self.call("browser_fill_form", fields=fields)

    async def upload(self, ref: str, name: str, data: bytes) -> Answer:
        """Clicks an element that asks for a file, and gives it one."""
        copy = Path(mkdtemp(dir=self._folder)) / name  # it stays, since the browser reads it when the form is sent
        await asyncio.to_thread(copy.write_bytes, data)
        await self.call("browser_click", target=ref)
        if not self._choosing_file:
            raise BrowserError(f"{ref} was clicked, but it did not ask for a file")
        return await self.call("browser_file_upload", paths=[str(copy)])

    async def _ask(self, function: str, *arguments: object) -> Any:
        """Returns the result of a function in `page.js`, or None if a dialog has cut it short."""
        code = f"page => (\n{_FUNCTIONS}).{function}(page, ...{json.dumps(arguments)})"
        answer = await self.call("browser_run_code_unsafe", code=code)
        # Only the first section is certain to be the server's own. A page's title or dialog can imitate a later one.
        heading, _, rest = answer.text.partition("\n")
        return json.loads(rest.partition("\n")[0]) if heading == "### Result" else None

    async def _call(self, tool: str, arguments: dict[str, Any]) -> Answer:
        try:
            answer = await self._server.call(tool, arguments)
        except ServerError as error:
            raise BrowserError(f"{error}.") from None
        modal = reading.section(answer.text, "Modal state")
        self._choosing_file = modal.startswith("- [File chooser]")
        self.dialog = "" if self._choosing_file else modal.removeprefix("- [").rpartition("]: can be handled")[0]
        return answer

    def _dialog_line(self) -> str:
        if not self.dialog:
            return "The page was busy. Read it again."
        return f"The page shows a {clip(self.passwords.mask(self.dialog), 1000)}. Use accept or dismiss."

    def _faults(self) -> list[str]:
        return [f"[{self.passwords.mask(fault)}]" for fault in self._proxy.take_faults()]


@asynccontextmanager
async def opened(launch: Launch, owner: profiles.Owner | None) -> AsyncIterator[Window]:
    """Starts a server, which starts the browser at its first call. Raises `BrowserError` or `OSError`."""
    async with AsyncExitStack() as stack:
        scratch = await asyncio.to_thread(stack.enter_context, profiles.scratch(launch.home))
        profile = await asyncio.to_thread(
            stack.enter_context, profiles.profile(launch.home, owner, scratch / "profile")
        )
        sockets = stack.enter_context(TemporaryDirectory(prefix="tk"))  # a socket's path must be short
        proxy = Proxy(launch.allow)
        await stack.enter_async_context(proxy.listening())
        server = launch.server(proxy, profile, scratch, Path(sockets))
        stack.push_async_callback(server.close)
        try:
            await server.tools(START_S + 5)  # the first start downloads the package
        except ServerError as error:
            raise BrowserError(f"{error}.") from None
        try:
            yield Window(server, proxy, scratch / "work")
        finally:
            with suppress(ServerError, TimeoutError):  # a browser that is killed loses its latest cookies
                await asyncio.wait_for(server.call("browser_close", {}), _CLOSE_S)
