"""Carries over an MCP server, whose settings have much the same form in every gateway."""

import re
from typing import Any

from turnkeeper.config import mcp_entries
from turnkeeper.importers.draft import Draft, cause
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import flag


def plan_server(name: str, given: dict[str, Any], tool_filter: dict[str, Any], draft: Draft, report: Report) -> bool:
    """Adds the server to the draft, and returns whether it will be here as it was there."""
    try:
        entry = _entry(name, given, tool_filter)
    except ValueError as error:
        report.leave(f"The MCP server {name}", cause(error))
        return False
    ours = draft.existing.mcp_servers()
    if name not in ours and name not in draft.existing.turnkeeper_mcpservers:
        draft.add_mcp_server(name, entry.model_dump(mode="json", exclude_defaults=True))
    elif ours.get(name) != entry:
        report.leave(f"The MCP server {name}", "one of that name is set here, and stays")
        return False
    return True


def _entry(name: str, given: dict[str, Any], tool_filter: dict[str, Any]) -> mcp_entries.Entry:
    """Returns an MCP server's entry here. Raises `ValueError` with the reason if it cannot have one."""
    if not (name.strip() and name.isprintable()):
        raise ValueError("its name cannot be used")
    if not flag(given.get("enabled"), default=True) or flag(given.get("disabled")):
        raise ValueError("it is switched off")
    if given.get("transport") == "sse":
        raise ValueError("the SSE transport is not supported")
    if tool_filter.get("include") or tool_filter.get("exclude"):
        raise ValueError(
            "only some of its tools were allowed, and here all would be; add it to mcp.json if that is fine"
        )
    known = {key: given[key] for key in ("command", "args", "env", "cwd", "url", "headers") if given.get(key)}
    if unset := re.search(r"\$\{(?:env:)?([^}]*)\}", str(known)):
        raise ValueError(f"it needs {unset[1]}, whose value was not found")
    return mcp_entries.Entry.model_validate(known)
