"""One gateway process between a stand-in Telegram and a stand-in model."""

import asyncio
import itertools
import os
import signal
import subprocess
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from aiohttp import web

from tests.peers.gateways import USERS, Gateway, Site
from tests.peers.model import Model, answer_to
from tests.peers.telegram import Telegram

ME = USERS[0]
PATIENCE = int(os.environ.get("PATIENCE") or 60)  # seconds that a person waits for an answer
START_PATIENCE = 300  # the same for a start, and for the first answer after it
QUIET = 3.0  # seconds watched afterwards for a repeat


class Failed(Exception):
    """What the person in the chat would complain about."""


class DoesNotApply(Exception):
    """Why the scenario says nothing about this gateway."""


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise Failed(complaint)


class World:
    """What a scenario acts on: the gateway's process, the people's side of the chats, and the model."""

    def __init__(self, gateway: Gateway, site: Site, telegram: Telegram, model: Model, log: Path) -> None:
        self.gateway, self.site, self.telegram, self.model, self.log = gateway, site, telegram, model, log
        self.workspace = site.workspace
        self.asked: dict[str, int] = {}  # the chat of each question
        self.process: subprocess.Popen[bytes] | None = None
        # Of the waits that ran out, the greatest share of a second half that the gateway spent in line for a core.
        self.starved = 0.0
        self._tags = itertools.count(100_001)

    # The process

    async def start(self) -> None:
        """Starts the gateway, and waits until it polls Telegram."""
        polls = self.telegram.polls
        launch = self.gateway.prepare(self.site)
        common = {"LANG": "C.UTF-8", "HOME": str(self.site.home), "TMPDIR": str(self.site.home / "tmp")}
        with self.log.open("ab") as log:
            self.process = process = subprocess.Popen(
                launch.command,
                env=common | launch.environment,
                cwd=self.workspace,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        await self.until(lambda: self.telegram.polls > polls or process.poll() is not None, START_PATIENCE)
        expect(self.telegram.polls > polls, f"never polled Telegram (exit status {process.poll()})")

    def processes(self) -> list[psutil.Process]:
        """Returns the gateway's process and all that descend from it."""
        if not self.process or self.process.poll() is not None:
            return []
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def kill(self) -> None:
        """Ends all the gateway's processes with SIGKILL."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if self.process:
            self.process.wait()

    async def terminate(self, grace: float = 30) -> None:
        """Sends SIGTERM, and SIGKILL after the grace period, as a service manager does."""
        process = self.process
        assert process
        process.send_signal(signal.SIGTERM)
        await self.until(lambda: process.poll() is not None, grace)
        self.kill()

    def seconds_in_line(self) -> dict[str, float]:
        """Returns for each of the gateway's threads how long it has been ready to run while the cores ran others."""
        seconds = {}
        for process in self.processes():
            with suppress(OSError):  # it has ended meanwhile
                for thread in Path(f"/proc/{process.pid}/task").iterdir():
                    seconds[thread.name] = int((thread / "schedstat").read_text().split()[1]) / 1e9
        return seconds

    # The chats

    def question(self, chat: int) -> str:
        """Returns a new question's tag, whose answer is due in this chat."""
        tag = f"Q{next(self._tags)}"
        self.asked[tag] = chat
        return tag

    def ask(self, user: int = ME, words: str = "Please look at {}", chat: int | None = None, **extra: Any) -> str:
        """Sends the words with a new tag in place of {}, and returns the tag. `extra` has fields of the message."""
        tag = self.question(chat or user)
        self.telegram.say(user, words.replace("{}", tag), chat, **extra)
        return tag

    def answers(self, tag: str) -> int:
        """Counts how often the question's chat shows its answer."""
        return sum(text.count(answer_to(tag)) for text in self.telegram.screen(self.asked[tag]))

    def shown(self, chat: int = ME) -> str:
        return "\n".join(self.telegram.screen(chat))

    def last_shown(self, chat: int = ME) -> str:
        """Quotes the start of the chat's last message, for a complaint."""
        screen = self.telegram.screen(chat)
        return repr(screen[-1][:120] if screen else "")

    def model_saw(self, tag: str) -> bool:
        return any(tag in ask.questions for ask in self.model.asks)

    # Waiting

    async def until(self, holds: Callable[[], object], seconds: float = PATIENCE) -> bool:
        """Waits for a condition, and returns whether it came in time."""
        began = time.monotonic()
        watched = None
        while not holds():
            waited = time.monotonic() - began
            if watched is None and waited > seconds / 2:  # no sooner, so that no timed turn pays for the look
                watched = self.seconds_in_line()
            if waited > seconds:
                in_line = sum(now - watched.get(thread, 0) for thread, now in self.seconds_in_line().items())
                self.starved = max(self.starved, min(in_line / (seconds / 2), 1))
                return False
            self.telegram.changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.telegram.changed.wait(), 0.02)
        return True

    async def answered(self, *tags: str, seconds: float = PATIENCE) -> bool:
        return await self.until(lambda: all(map(self.answers, tags)), seconds)

    async def warm_up(self, *users: int) -> None:
        """Takes a first turn in each of these people's chats, or in ME's."""
        tags = [self.ask(user) for user in users or [ME]]
        expect(await self.answered(*tags, seconds=START_PATIENCE), "no answer to a first plain message")
        await asyncio.sleep(1.5)

    async def each_answered_once(self, *tags: str) -> None:
        """Fails unless these questions, or else all, are answered, and no question at all is answered twice."""
        tags = tags or tuple(self.asked)
        await self.answered(*tags)
        await asyncio.sleep(QUIET)
        lost = [tag for tag in tags if not self.answers(tag)]
        repeated = [tag for tag in self.asked if self.answers(tag) > 1]
        if lost:
            last = self.last_shown(self.asked[lost[0]])
            raise Failed(f"{len(lost)} of {len(tags)} unanswered after {PATIENCE} s; the chat ends with {last}")
        expect(not repeated, f"{len(repeated)} of {len(self.asked)} answered twice")


@asynccontextmanager
async def serving(app: web.Application) -> AsyncIterator[str]:
    """Serves a stand-in on a port that the system chooses, and yields its address."""
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def open_world(gateway: Gateway, folder: Path, group_photos: bool = False) -> AsyncIterator[World]:
    """Yields a world whose gateway is not yet started, and whose files are in the folder."""
    home, workspace = folder / "home", folder / "work"
    (home / "tmp").mkdir(parents=True)
    workspace.mkdir()
    telegram, model = Telegram(), Model()
    async with AsyncExitStack() as stack:
        telegram_url = await stack.enter_async_context(serving(telegram.app))
        model_url = await stack.enter_async_context(serving(model.app))
        site = Site(home, workspace, telegram_url, f"{model_url}/v1", group_photos)
        world = World(gateway, site, telegram, model, folder / "gateway.log")
        stack.callback(world.kill)
        yield world
