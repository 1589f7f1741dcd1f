"""Implementations of `core.agent.Agent`."""
