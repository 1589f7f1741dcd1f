"""What the fork server imports, once for all its children."""

import gc
import os
from importlib import import_module

MODULES = (
    "alembic.command",
    "alembic.config",
    "turnkeeper.agents.acp.agent",
    "turnkeeper.agents.builtin.models.compatible.client",
    "turnkeeper.channels.acp",
    "turnkeeper.channels.telegram.channel",
    "turnkeeper.channels.terminal",
    "turnkeeper.app.local",
    "turnkeeper.cli.main",
    "turnkeeper.app.serving",
    "turnkeeper.app.library",
    "turnkeeper.server.markdown",
)

# No child may inherit the environment of the test that started the server. What the imports set does stay.
for name in os.environ.keys() - {"PATH"}:
    del os.environ[name]
gc.disable()
for module in MODULES:
    import_module(module)
gc.freeze()  # or a child's first collection would copy every page
gc.enable()
