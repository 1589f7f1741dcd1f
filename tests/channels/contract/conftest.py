import asyncio
import re
from importlib import import_module

import pytest

from tests.channels.contract.platform import Trait
from tests.support.telegram import ME, OTHER
from tests.support.world import PLATFORM_PORT

PLATFORMS = ("telegram", "discord", "slack", "matrix", "whatsapp", "mail")


def stand_in_class(name):
    """Returns the stand-in of one of `PLATFORMS`, or else that of the module with this full name."""
    return import_module(f"tests.channels.contract.{name}" if name in PLATFORMS else name).StandIn


def platforms_with(*traits, among=PLATFORMS):
    return [name for name in among if stand_in_class(name).lacks.isdisjoint(traits)]


class Stage:
    """A world on one platform's stand-in. ME is an admin, and OTHER a guest where there are other people."""

    def __init__(self, world, name):
        self.world = world
        world.platform = self.platform = stand_in_class(name)()
        self.name = self.platform.name
        self.platform.attach(world, world._monkeypatch)
        users = [ME, OTHER] if self.has(Trait.OTHER_PEOPLE) else [ME]
        world.configure(**{"TELEGRAM_BOT_TOKEN": ""} | self.platform.environment(PLATFORM_PORT, users, [ME]))

    def has(self, trait):
        return trait not in self.platform.lacks

    def typed(self, command):
        return self.platform.command_prefix + command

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


def pytest_generate_tests(metafunc):
    """Runs a test that takes a `stage` on each platform that has what the test needs."""
    if "stand_in" in metafunc.fixturenames:
        traits = [trait for mark in metafunc.definition.iter_markers("needs") for trait in mark.args]
        names = platforms_with(*traits, among=metafunc.config.getoption("stand_in") or PLATFORMS)
        metafunc.parametrize("stand_in", names)


def pytest_collection_modifyitems(config, items):
    """With `--stand-in`, keeps only the shared tests that are run on it."""
    if names := config.getoption("stand_in"):
        shared = [item for item in items if hasattr(item, "callspec") and item.callspec.params.get("stand_in") in names]
        config.hook.pytest_deselected(items=[item for item in items if item not in shared])
        items[:] = shared


@pytest.fixture
def stage(world, stand_in):
    return Stage(world, stand_in)
