"""What each tool declares, and what the engine makes of that."""

from dataclasses import replace

import pytest

from tests.ops.test_forgetting import forget
from tests.support import tools
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.tools.base import Tool
from turnkeeper.core.tool_facts import Trace


class Water(Tool):
    """Water a plant."""

    tool = "water"
    guest_grant = "shell"
    trace = Trace("watered", "plant")

    plant: str

    async def run(self, context):
        return f"The {self.plant} is wet."


async def test_a_new_tool_needs_only_its_declaration_and_the_registry(world, monkeypatch):
    monkeypatch.setitem(registry.TOOLS, Water.tool, Water)
    await world.start()
    world.model.play(Reply(calls=[("water", {"plant": "fern"})]))
    world.ask()
    await world.settle()
    assert "🔧 Watered fern" in world.screen()

    guest = tools.kit(7)
    assert "water" not in registry.offered(guest)
    granted = replace(guest, settings=replace(guest.settings, guest_grants=frozenset({"shell"})))
    assert "water" in registry.offered(granted)


async def test_someone_can_be_forgotten_while_their_turn_has_changed_a_file(world):
    """That command has no channel in which to say the line."""
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply(calls=[write("a.md")]), Reply(wait=50))
    world.say("Q1", OTHER)
    await world.asks(2)
    assert forget(f"telegram:{OTHER}", "--yes").exit_code == 0
    await world.settle()
    assert world.telegram.traces(OTHER) == []
    assert world.rows("SELECT id FROM turns WHERE ended_at IS NULL") == []


def test_every_tool_that_does_more_than_read_leaves_a_trace_or_announces_itself():
    untraced = {name for name, kind in registry.TOOLS.items() if not kind.read_only and not kind.trace}
    assert untraced == {"job", "remember", "schedule", "send_file"}


@pytest.mark.parametrize("kind", registry.TOOLS.values(), ids=registry.TOOLS)
def test_a_declaration_has_a_description_and_names_only_its_own_arguments(kind):
    assert kind.__doc__
    assert all(fact.argument in kind.model_fields for fact in (kind.trace, kind.web_use) if fact)
