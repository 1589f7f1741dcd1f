import os

import pytest

from tests.support.world import TELEGRAM_PORT
from turnkeeper.importers import plan


@pytest.fixture
def nothing_set_up(world, monkeypatch):
    """The model's test has a loop of its own, which the world's servers are not on; tests/live runs the real one."""

    async def test(*_):
        return "Hello."

    for name in list(os.environ):
        if name.startswith(("TURNKEEPER_MODEL", "OPENAI_", "ANTHROPIC_", "TELEGRAM_", "HERMES_", "OPENCLAW_")):
            monkeypatch.delenv(name)
            world.configured.pop(name, None)
    world.configure(TELEGRAM_API_URL=f"http://127.0.0.1:{TELEGRAM_PORT}")
    monkeypatch.setattr(plan.providers, "test", test)
