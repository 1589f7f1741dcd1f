"""Carries out `turnkeeper mcp`."""
