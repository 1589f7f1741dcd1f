from turnkeeper.agents.builtin.mcp import Servers
from turnkeeper.cli.settings import Settings


def servers(settings: Settings) -> Servers | None:
    return None
