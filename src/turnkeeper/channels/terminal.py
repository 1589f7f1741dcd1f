"""The terminal as a channel: a prompt that stays open while the agent works, or plain lines through a pipe."""

import asyncio
import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from uuid import uuid4

from markdown_it import MarkdownIt
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.markdown import Markdown

from turnkeeper.channels import REPEAT_NOTICE, as_one_chunk
from turnkeeper.core.channel import Address, Chunk, Content, Incoming, Receiver, Rejected, Role
from turnkeeper.core.emphasis import PAD, padded
from turnkeeper.core.formatting import TooCostly, may_highlight
from turnkeeper.core.states import State
from turnkeeper.core.text import FORMATTED_CHARS, loses_words, one_line
from turnkeeper.plumbing.mending import converted
from turnkeeper.plumbing.parsing import bounded

PREVIEW_LINES = 8
FORMATTED_BLOCKS = 2000  # paragraphs, cells and blocks of code in one answer; Rich takes a while over each
TYPED_KEPT = 200  # messages whose beginnings are remembered, for their receipts

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a model's text must not drive the terminal
_RECEIPTS: dict[State | None, str] = {
    State.WAITING: "waiting",
    State.JOINED: "joined this answer",
    State.PARKED: "kept for another try",
}


class Pipe:
    """Takes each line of the input as a message, and prints the replies."""

    name = "terminal"

    def __init__(self, conversation: str, user: str) -> None:
        self.account = conversation
        self._user = user

    async def listen(self, inbox: Receiver) -> None:
        loop = asyncio.get_running_loop()
        ended = asyncio.Event()

        def read() -> None:  # on a daemon thread, since a read cannot be cancelled; unbuffered, so it holds no lock
            with suppress(RuntimeError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
                for line in lines:
                    text = line.decode("utf-8-sig", "replace")
                    asyncio.run_coroutine_threadsafe(self._admit(inbox, text), loop).result()
                loop.call_soon_threadsafe(ended.set)

        threading.Thread(target=read, daemon=True).start()
        await ended.wait()

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return [replace(chunk, text=_CONTROL.sub("", chunk.text)) for chunk in as_one_chunk(text, markdown=markdown)]

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        try:
            chunk = replace(chunk, text=_CONTROL.sub("", chunk.spelt_out))
            self._print(chunk, f"{REPEAT_NOTICE}\n" if repeat else "")
        except OSError as error:
            raise Rejected(str(error)) from error
        return uuid4().hex

    def _print(self, chunk: Chunk, label: str) -> None:
        print(label + chunk.text, flush=True)

    async def _admit(self, inbox: Receiver, text: str, platform_id: str = "") -> None:
        if text.strip():
            address = Address(self.name, self.account, self.account)
            content = Content(text.strip())
            platform_id = platform_id or uuid4().hex
            message = Incoming(address, platform_id, "local", self._user, time.time(), content, role=Role.ADMIN)
            await inbox.admit([message])


class Terminal(Pipe):
    """Keeps a prompt open, with previews above it. Only finished text enters the scrollback."""

    def __init__(self, conversation: str, user: str, on_quit: Callable[[], None]) -> None:
        super().__init__(conversation, user)
        self._on_quit = on_quit
        self._preview = ""
        self._working_until = 0.0
        self._typed: dict[str, str] = {}
        self._prompt: PromptSession[str] = PromptSession(
            complete_while_typing=False, erase_when_done=True, refresh_interval=0.5
        )

    async def listen(self, inbox: Receiver) -> None:
        self._prompt.completer = WordCompleter([f"/{name}" for name in inbox.commands], sentence=True)
        with patch_stdout(raw=True), suppress(EOFError):
            _console().print("Type while the agent works. /help lists the commands; Ctrl-D quits.", style="dim")
            while True:
                try:
                    text = await self._prompt.prompt_async(self._above_input, handle_sigint=False)
                except KeyboardInterrupt:
                    if time.monotonic() > self._working_until:
                        break
                    text = "/stop"
                if text.strip():
                    _console().print(f"> {text}", style="bold")
                    platform_id = uuid4().hex
                    self._typed[platform_id] = one_line(text, 40)
                    if len(self._typed) > TYPED_KEPT:
                        del self._typed[next(iter(self._typed))]
                    await self._admit(inbox, text, platform_id)
        self._on_quit()

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        if not (chunk.markup or chunk.progress):  # a request has been answered, and only its last line is news
            chunk = replace(chunk, text=chunk.text.rpartition("\n")[2])
        self._print(chunk, "")

    async def delete(self, address: Address, platform_id: str) -> None:
        self._preview = ""

    async def typing(self, address: Address) -> None:
        self._working_until = time.monotonic() + 5

    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None:
        if state in _RECEIPTS and platform_id in self._typed:
            _console().print(f'  {_RECEIPTS[state]}: "{self._typed[platform_id]}"', style="dim")

    def _print(self, chunk: Chunk, label: str) -> None:
        self._preview = chunk.text if chunk.partial else ""
        if not chunk.partial:
            self._working_until = 0
            text = label + chunk.text
            if chunk.markup:
                _console().print(_markdown(text))
            else:
                _console().print(text, style="yellow")
            _console().print()
        self._prompt.app.invalidate()

    def _above_input(self) -> StyleAndTextTuples:
        width = max(_console().width - 1, 20)
        lines = [line[at : at + width] for line in self._preview.splitlines() for at in range(0, len(line) + 1, width)]
        shown = lines[-PREVIEW_LINES:]
        if not shown and time.monotonic() < self._working_until:
            shown = ["working…"]
        return [*(("fg:ansibrightblack", f"{line}\n") for line in shown), ("bold", "> ")]


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _markdown(text: str) -> Markdown | str:
    """Returns the text ready for Rich. Whatever would lose words by that, or cost too much, is shown as written."""
    text = re.sub(r"[\u2028\u2029]", "\n", text)  # Rich gives them no width, and takes seconds over a long run of them
    return (converted(text, _whole) if len(text) <= FORMATTED_CHARS else None) or text


def _whole(text: str) -> Markdown | None:
    """Returns the parsed text, or None if Rich would drop words of it, as it does in a table that is too wide."""
    rendered = Markdown("", hyperlinks=False)
    rendered.parsed = _parser().parse(padded(text))
    if sum(block.nesting == 0 for block in rendered.parsed) > FORMATTED_BLOCKS:
        raise TooCostly
    for block in rendered.parsed:
        if block.type == "fence" and not may_highlight(block.content):
            block.info = ""
        for token in (block, *(block.children or ())):
            # The parser decodes an address such as <https://a.test/%1b>, which brings control characters back.
            token.content = _CONTROL.sub("\ufffd", token.content.replace(PAD, ""))
    shown = "".join(segment.text for segment in _console().render(rendered))
    return None if loses_words(text, "".join(shown.split())) else rendered


@cache
def _parser() -> MarkdownIt:
    """Rich's own parser drops HTML, and `List<int>` looks like it. With references on, "[TODO]: buy" would vanish."""
    return bounded(MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference"))
