"""Points Claude's ACP adapter at the person's own Claude Code.

The adapter would otherwise run a copy of its own, which `claude update` does not reach, and Anthropic refuses new
models to old versions.
"""

import asyncio
import logging
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

log = logging.getLogger(__name__)

ADAPTER = "claude-agent-acp"
VARIABLE = "CLAUDE_CODE_EXECUTABLE"
OLDEST = (2, 1, 328)  # by the adapter's README: with an older one, a session that has settings does not start
VERSION_TIMEOUT_S = 20


async def environment(command: Sequence[str], env: Mapping[str, str]) -> Mapping[str, str]:
    """Returns the environment to start that command with. Only the adapter's is changed."""
    if VARIABLE in env or not any(ADAPTER in part for part in command):
        return env
    program = await asyncio.to_thread(_find, env)
    return {**env, VARIABLE: program} if program else env


def _find(env: Mapping[str, str]) -> str | None:
    """Returns the full path of a Claude Code that the adapter can drive, if there is one."""
    installers_folder = Path.home() / ".local/bin"  # a service's PATH seldom has it
    found = shutil.which("claude", path=env.get("PATH")) or shutil.which("claude", path=installers_folder)
    if not found:
        return None
    program = str(Path(found).absolute())
    if _version(program, env) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        log.warning("%s is not Claude Code %s or newer, so the adapter runs its own copy.", program, oldest)
        return None
    return program


def _version(program: str, env: Mapping[str, str]) -> tuple[int, ...]:
    """Returns the numbers of its version, or none if it does not give one."""
    try:
        result = subprocess.run(
            [program, "--version"], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=VERSION_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return ()
    found = re.search(rb"(\d+)\.(\d+)\.(\d+) \(Claude Code\)", result.stdout)
    return tuple(map(int, found.groups())) if found else ()
