"""The MCP client. Only `connection` imports the SDK, which takes a second."""
