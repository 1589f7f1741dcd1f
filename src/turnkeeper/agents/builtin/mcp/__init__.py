"""The MCP client. Only `connection` and `oauth` import the SDK, which takes a second."""
