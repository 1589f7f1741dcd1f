"""The browser's two tools.

They stand for the tools of Playwright's server, some of whose arguments name files or escape the profile. Only what is
declared here reaches it. Opening is a tool by itself because only its results count as addresses that a page offered:
a page may show again what the model has typed into it.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args
from urllib.parse import unquote, urlsplit

from pydantic import BeforeValidator, Field, model_validator

from turnkeeper.agents.builtin.tools import files
from turnkeeper.agents.builtin.tools.base import Illustrated, Tool, ToolContext, ToolError, ToolSettings
from turnkeeper.agents.builtin.tools.output import capped, keep_picture, visible
from turnkeeper.agents.builtin.tools.web import WebFetch
from turnkeeper.agents.media.child import run_in_child
from turnkeeper.agents.media.documents import FILE_BYTES
from turnkeeper.agents.media.parsers import images
from turnkeeper.core import links
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import one_line
from turnkeeper.core.tool_facts import Fetches, Trace

if TYPE_CHECKING:  # they are loaded only if the browser is turned on
    from turnkeeper.agents.builtin.browser.browsers import Browsers
    from turnkeeper.agents.builtin.browser.profiles import Owner
    from turnkeeper.agents.builtin.browser.window import Element, Window

_WHY_ASKED = "The agent may have made up this address. It could send your data to that site, or to one that it names."
_REF = re.compile(r"(f\d+)?e\d+")
_NEEDS = {
    "click": ["ref"],
    "hover": ["ref"],
    "fill": ["fields"],
    "press": ["text"],
    "upload": ["ref", "text"],
    "evaluate": ["text"],
    "tab": ["text"],
}
# The actions that take no argument, each with the server's tool for it.
_PLAIN: dict[str, tuple[str, dict[str, Any]]] = {
    "scroll": ("browser_evaluate", {"function": "() => window.scrollBy(0, window.innerHeight)"}),
    "wait": ("browser_wait_for", {"time": 3}),
    "back": ("browser_navigate_back", {}),
    "dismiss": ("browser_handle_dialog", {"accept": False}),
}

Looking = Literal["read", "screenshot", "scroll", "wait", "back", "tab", "dismiss", "close"]  # these need no approval
Input = Literal["click", "hover", "fill", "press", "accept", "upload", "evaluate"]
Text = Annotated[str, BeforeValidator(lambda it: json.dumps(it) if isinstance(it, int | float) else it or "")]
Fields = Annotated[
    dict[str, Text], BeforeValidator(lambda it: json.loads(it) if it and isinstance(it, str) else it or {})
]


class _Browser(Tool):
    admins_only = True

    @classmethod
    def is_set_up(cls, settings: ToolSettings) -> bool:
        return settings.browsers is not None


class BrowserOpen(_Browser):
    """Open a page in a real browser, which runs scripts and keeps sign-ins. Follow a link by opening its address."""

    tool = "browser_open"
    trace = Trace("opened", "url")
    web_use = Fetches("url")

    url: str

    def _address(self) -> str:
        """Returns the address, unless a browser might find another host in it than the approval would name."""
        from turnkeeper.agents.builtin.tools.download import host_of

        address = self.url.strip()
        host_of(address)
        if not links.host(address) or "\\" in address or not address.isprintable():
            raise ToolError(f"{one_line(visible(address))} is not a valid address")
        return address

    async def question(self, context: ToolContext) -> Question | None:
        """Asks when `web_fetch` would, and in two more cases in which only a browser would carry data out."""
        from turnkeeper.agents.builtin.tools.download import host_of

        address = self._address()
        rule = None
        if not _names_another_site(address):  # a trusted host might redirect there, and a browser would follow
            as_fetch = await WebFetch(url=address).question(context)
            if as_fetch is None:
                return None
            rule = as_fetch.rule
        host = host_of(address)
        question = plain_question(f"Open {host} in the browser", f"{visible(address)}\n\n{_WHY_ASKED}", rule, host)
        # A page's scripts can read what follows "#", so here that counts as part of the address.
        return replace(question, addresses=(address.replace("#", "%23"),))

    async def run(self, context: ToolContext) -> str:
        address = self._address()
        async with _window(context, start=True) as window:
            if window.dialog:
                await window.call("browser_handle_dialog", accept=False)
            answer = await window.call("browser_navigate", url=address)
            note = _download_note(answer.text)
            return await asyncio.to_thread(capped, note + await window.read(), context)


class BrowserAct(_Browser):
    """Use the open page. click, hover: ref. fill: fields, then clicks ref if given. press: text is a key. \
upload: ref, and text is a path. evaluate: text is a JavaScript function. tab: text is its number. \
accept, dismiss: a dialog. screenshot: text "full" for the whole page."""

    tool = "browser_act"
    trace = Trace("used the browser to", "action", private=("fields",))

    action: Literal[Looking, Input]
    ref: Text = Field("", description="such as e12")
    text: Text = ""
    fields: Fields = Field({}, description="values by ref; true or false for a checkbox")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if missing := [name for name in _NEEDS.get(self.action, ()) if not getattr(self, name)]:
            raise ValueError(f"{self.action} needs {' and '.join(missing)}")
        if not all(map(_REF.fullmatch, self._refs)):
            raise ValueError("a ref is what the page has after ref=, such as e12")
        if self.action == "tab" and not re.fullmatch(r"[1-9]\d{0,3}", self.text):
            raise ValueError("text must be the tab's number")
        return self

    @property
    def _refs(self) -> list[str]:
        """The elements that the call acts on, in order."""
        if self.action == "fill":
            return [*self.fields, self.ref] if self.ref else list(self.fields)
        return [self.ref] if self.action in ("click", "hover", "upload") else []

    async def question(self, context: ToolContext) -> Question | None:
        """Asks before whatever gives a page input, since that can carry data out or act in someone's name."""
        if self.action in get_args(Looking):
            return None
        async with _window(context) as window:
            if self.action == "accept":
                if not window.dialog:
                    raise ToolError("the page shows no dialog")
                answer = f"\nAnswer: {self.text}" if self.text else ""
                return plain_question(
                    "Accept a dialog in the browser", visible(window.passwords.mask(window.dialog) + answer)
                )
            if self.action == "evaluate":
                site = _site(await window.address())
                return plain_question(f"Run this code in the browser, at {site}", visible(self.text))
            if self.action == "press":
                return _on_sites([await window.address(of_focus=True)], f"Press {self.text}")
            elements = await window.elements(self._refs)
        if self.action == "upload":
            file, data = await self._file(context)
            detail = f"{file} ({len(data):,} bytes), to {elements[0].label}"
            return plain_question(f"Upload a file to {_site(elements[0].url)}", visible(detail))
        return _on_sites([one.url for one in elements], "\n".join(self._steps(elements)))

    def _steps(self, elements: list["Element"]) -> list[str]:
        """Returns a line for each thing that would be done."""
        if self.action != "fill":
            return [f"{self.action.capitalize()} {elements[0].label}"]
        lines = []
        for element, value in zip(elements, self.fields.values(), strict=False):
            shown = f"a password of {len(value)} characters" if element.kind == "password" else value
            lines.append(f"Set {element.label} to: {shown}")
        return [*lines, f"Click {elements[-1].label}"] if self.ref else lines

    async def run(self, context: ToolContext) -> str | Illustrated:
        from turnkeeper.agents.builtin.browser import reading
        from turnkeeper.agents.builtin.browser.errors import BrowserError

        if self.action == "close":
            await _browsers(context).close_one(_owner(context))
            return "The browser is closed."
        async with _window(context) as window:
            if self.action == "screenshot":
                return await self._screenshot(window, context)
            answer = "" if self.action == "read" else await self._act(window, context)
            try:
                page = await window.read()  # first, so that a password which has just appeared is known
            except BrowserError as error:
                if self.action == "read":
                    raise
                return f"It was done, but the page cannot be read now: {error}"
            if self.action == "evaluate":
                page = f"Result: {window.passwords.mask(reading.section(answer, 'Result'))}\n\n{page}"
            return await asyncio.to_thread(capped, _download_note(answer) + page, context)

    async def _act(self, window: "Window", context: ToolContext) -> str:
        """Carries out the action, and returns the server's last answer."""
        match self.action:
            case "click" | "hover":
                answer = await window.call(f"browser_{self.action}", target=self.ref)
            case "fill":
                answer = await window.fill(self.fields)
                if self.ref:
                    answer = await window.call("browser_click", target=self.ref)
            case "press":
                answer = await window.call("browser_press_key", key=self.text)
            case "accept":
                answer = await window.call("browser_handle_dialog", accept=True, promptText=self.text)
            case "upload":
                file, data = await self._file(context)
                answer = await window.upload(self.ref, file.name, data)
            case "evaluate":
                answer = await window.call("browser_evaluate", function=self.text)
            case "tab":
                answer = await window.call("browser_tabs", action="select", index=int(self.text) - 1)
            case _:
                tool, arguments = _PLAIN[self.action]
                answer = await window.call(tool, **arguments)
        return answer.text

    async def _file(self, context: ToolContext) -> tuple[Path, bytes]:
        file, data = await asyncio.to_thread(files.read, context.workspace, self.text, FILE_BYTES)
        if context.settings.mask.is_in(data):
            raise ToolError(f"{self.text} holds one of the gateway's secrets, so it is not uploaded")
        return file, data

    async def _screenshot(self, window: "Window", context: ToolContext) -> Illustrated:
        answer = await window.call("browser_take_screenshot", fullPage=self.text == "full")
        try:
            drawn = await run_in_child(images.draw, b"".join(answer.pictures[:1]))
        except Unreadable as error:
            raise ToolError(f"the screenshot cannot be shown: {error}") from error
        file = await asyncio.to_thread(keep_picture, drawn, context.workspace)
        return Illustrated(f"The screenshot is {file.path}, which send_file can send.", (file,))


def _browsers(context: ToolContext) -> "Browsers":
    if context.settings.browsers is None:
        raise ToolError("the browser is turned off")
    return context.settings.browsers


@asynccontextmanager
async def _window(context: ToolContext, *, start: bool = False) -> AsyncIterator["Window"]:
    """Yields this conversation's browser, and makes its errors the call's."""
    from turnkeeper.agents.builtin.browser.errors import BrowserError

    try:
        async with _browsers(context).use(_owner(context), start=start) as window:
            yield window
    except BrowserError as error:
        raise ToolError(str(error)) from None


def _owner(context: ToolContext) -> "Owner":
    from turnkeeper.agents.builtin.browser.profiles import Owner

    return Owner(context.author.person or 0, context.author.conversation, context.conversation, context.settings.name)


def _names_another_site(address: str) -> bool:
    """Returns whether an address seems to hold a second one, as that of a page which redirects does."""
    parts = urlsplit(address)
    path, rest = (unquote(unquote(part)) for part in (parts.path, f"{parts.query}#{parts.fragment}"))
    return bool(re.search(r"[/\\]{2}|https?:", path + rest, re.IGNORECASE) or re.search(r"\w\.[^\W\d]{2}", rest))


def _site(url: str) -> str:
    return links.host(url) or "a page with no address"


def _on_sites(urls: list[str], detail: str) -> Question:
    """Returns the question for input to those frames. Only input to one known site can be allowed beforehand."""
    sites = sorted(set(map(_site, urls)))
    rule = Rule(BrowserAct.tool, sites[0]) if len(sites) == 1 and links.host(urls[0]) else None
    names = ", ".join(sites)
    return plain_question(f"Click or type on {names}", visible(detail), rule, names, session_rule=rule)


def _download_note(answer: str) -> str:
    from turnkeeper.agents.builtin.browser import reading

    began = "- Downloading file" in reading.section(answer, "Events")
    return "[The page began a download, which the browser does not keep. web_fetch can read a file.]\n" if began else ""
