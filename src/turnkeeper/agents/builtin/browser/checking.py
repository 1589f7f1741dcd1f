"""Checks for `turnkeeper doctor` that the browser can start."""

import re
import subprocess

from turnkeeper.agents.builtin.browser import window
from turnkeeper.agents.builtin.browser.errors import BrowserError
from turnkeeper.agents.builtin.browser.launching import NODE, PACKAGE, Launch
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import capitalised, one_line


async def check(launch: Launch) -> str:
    """Opens a blank page with an empty profile, and returns what it used. Raises `SetupError`."""
    try:
        program = launch.program()
        version = _node_version(launch)
        async with window.opened(launch, None) as opened:
            await opened.read()
    except (BrowserError, OSError) as error:
        raise SetupError(capitalised(one_line(str(error), 1000))) from None
    return f"{PACKAGE} starts {program}, with Node.js {version}."


def _node_version(launch: Launch) -> str:
    printed = subprocess.run([launch.find("node") or "node", "--version"], capture_output=True, text=True, check=False)
    version = printed.stdout.strip().removeprefix("v")
    major = re.match(r"\d+", version)
    if not major or int(major[0]) < NODE:
        raise BrowserError(f"the browser needs Node.js {NODE} or newer, and this is {version or 'unknown'}. Update it.")
    return version
