"""Shares the process's threads and child processes between people."""

from contextvars import ContextVar

# The person whose turn the current task works on. None is the gateway's own work.
WORKING_FOR: ContextVar[int | None] = ContextVar("working_for", default=None)
