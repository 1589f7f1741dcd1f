"""Implementations of `core.channel.Channel`."""
