"""One tool by itself, equipped from the settings as a turn would have it."""

import json

from turnkeeper.agents.builtin.tools import box
from turnkeeper.agents.builtin.tools.base import Kit
from turnkeeper.cli import home, settings
from turnkeeper.cli.equipment import equipment
from turnkeeper.core.agent import Rights
from turnkeeper.core.record import Call


def kit(guest=None, **more):
    loaded, rights = settings.load(), Rights(guest, **more)
    equipped = equipment(loaded)
    workspace = equipped.workspace(home.workspace(loaded), rights)
    workspace.locate(".")
    return Kit(equipped, rights, workspace)


async def run(kit, name, /, **arguments):
    return (await result(kit, name, **arguments)).text


async def result(kit, name, /, **arguments):
    """Nobody is asked for approval."""
    call = Call("1", name, json.dumps(arguments))
    try:
        tool = box.parse(call, kit)
    except ValueError as error:
        return box.failure(call, error)
    return await box.attempt(call, tool, kit)
