"""Adds, lists and removes skills and MCP servers, for the command line and for the page."""
