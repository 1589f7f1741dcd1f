"""The old name of `acp_agent`, for the files that still import it."""

from tests.support.acp_agent import PROGRAM, ScriptedAgent

__all__ = ["PROGRAM", "ScriptedAgent"]
