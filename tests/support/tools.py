"""One tool by itself, equipped from the settings as a turn would have it."""

import json

from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.tools.base import ToolContext
from turnkeeper.app import settings
from turnkeeper.app.tool_settings import tool_settings
from turnkeeper.config import named_agents
from turnkeeper.core.agent import Rights
from turnkeeper.core.record import Call


def kit(guest=None, agent="builtin", **more):
    loaded, rights = settings.load(), Rights(guest, **more)
    equipped = tool_settings(loaded, agent)
    workspace = equipped.workspace(named_agents.workspaces(loaded)[agent], rights)
    workspace.locate(".")
    return ToolContext(equipped, rights, workspace)


async def run(kit, name, /, **arguments):
    return (await result(kit, name, **arguments)).text


async def result(kit, name, /, **arguments):
    """Nobody is asked for approval."""
    call = Call("1", name, json.dumps(arguments))
    try:
        tool = registry.parse(call, kit)
    except ValueError as error:
        return registry.failure(call, error)
    return await registry.attempt(call, tool, kit)
