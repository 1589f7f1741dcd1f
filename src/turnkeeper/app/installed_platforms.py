"""Joins the built-in chat platforms and those of other packages. They are looked for once, when a process starts."""

from turnkeeper.app import channel_registry
from turnkeeper.app.plugins import finding

PLUGINS = finding.find(channel_registry.PLATFORMS)
PLATFORMS = (*channel_registry.PLATFORMS, *PLUGINS.working)
