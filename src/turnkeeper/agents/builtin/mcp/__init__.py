"""The MCP client. Only `connection` imports the SDK, which takes a second."""

from turnkeeper.agents.builtin.mcp.server import Servers

__all__ = ["Servers"]
