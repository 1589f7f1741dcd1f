"""What is used most often loads least."""

import subprocess
import sys

import pytest

NOT_SET_UP = {
    "genai_prices",
    "mcp",
    "turnkeeper.agents.builtin.browser",
    "turnkeeper.agents.builtin.skills.installing",
    "turnkeeper.agents.speaking",
    "turnkeeper.importers",
    "turnkeeper.server.hooks.bodies",
}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("turnkeeper", {"asyncio", "pydantic", "turnkeeper.engine"}),
        ("turnkeeper.cli.main", {"asyncio", "pydantic", "turnkeeper.engine"}),
        ("turnkeeper.ops.log_reading", {"sqlalchemy", "turnkeeper.engine"}),
        ("turnkeeper.ops.pairing", {"starlette", "turnkeeper.agents", "turnkeeper.engine.engine"}),
        ("turnkeeper.app.serving", NOT_SET_UP),
        ("turnkeeper.channels.telegram.channel", {"markdown_it"}),
    ],
)
def test_an_import_leaves_out_what_it_does_not_need(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not unwanted.intersection(loaded)
