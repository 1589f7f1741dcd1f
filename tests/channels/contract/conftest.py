import asyncio
import re
from importlib import import_module

import pytest

from tests.support.telegram import ME, OTHER
from tests.support.world import PLATFORM_PORT

PLATFORMS = ("telegram", "discord", "slack")


class Stage:
    """A world on one platform's stand-in. ME is an admin and OTHER a guest."""

    def __init__(self, world, name):
        self.world, self.name = world, name
        world.platform = self.platform = import_module(f"tests.channels.contract.{name}").StandIn()
        world.configure(**{"TELEGRAM_BOT_TOKEN": ""} | self.platform.environment(PLATFORM_PORT, [ME, OTHER], [ME]))

    async def start(self, **values):
        await self.world.start(**values)
        await asyncio.sleep(1)
        await self.world.until(lambda: self.platform.listening)

    async def settle(self):
        """A catch-up or a retried event may come after a pause."""
        await asyncio.sleep(3)
        await self.world.settle()

    async def exchange(self, *args, **kwargs):
        said = self.platform.say(*args, **kwargs)
        await self.settle()
        return said

    def configure_chat(self, group, text):
        (self.world.folder / "config.toml").write_text(f'[chats."{self.name}:{self.platform.chat_id(group)}"]\n{text}')

    def screen(self, *args, **where):
        return [post.text for post in self.platform.posts(*args, **where)]

    def answers(self, *args, **where):
        return re.findall(r"\bA\d+\b", " ".join(self.screen(*args, **where)))


@pytest.fixture(params=PLATFORMS)
def stage(request, world):
    return Stage(world, request.param)


@pytest.fixture(params=PLATFORMS[1:])
def with_history(request, world):
    """A platform that has threads, tells of deletions, and can be asked for what was said."""
    return Stage(world, request.param)
