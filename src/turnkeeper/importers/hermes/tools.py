"""Carries over Hermes's plain settings, its list of allowed commands, and its MCP servers."""

import re
import shutil
from typing import Any

from turnkeeper.config import mcp_entries
from turnkeeper.config.settings import HERMES_NAMES
from turnkeeper.core.rules import SHELL, Rule, suggested
from turnkeeper.importers.hermes.draft import Draft, cause
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.source import Source, flag, mapping

# Where config.yaml has those of our settings that it can hold.
_IN_CONFIG = {
    "turnkeeper_busy_mode": "display.busy_input_mode",
    "turnkeeper_timezone": "timezone",
    "turnkeeper_shell_timeout": "terminal.timeout",
}


def plan_settings(source: Source, draft: Draft, report: Report) -> None:
    for name, variable in HERMES_NAMES.items():
        from_file = source.get(_IN_CONFIG[name]) if name in _IN_CONFIG else None
        from_variable = source.env(variable)
        value = from_file or from_variable
        if name == "turnkeeper_timezone":  # the one for which Hermes looks at the variable first
            value = from_variable or from_file
        if name == "turnkeeper_busy_mode" and not value and not draft.has(name):
            value = "interrupt"  # Hermes's default, which is not ours
        if value:
            draft.add(name, value)
    draft.add("searxng_url", source.env("SEARXNG_URL"))
    if (backend := source.get("terminal.backend") or "local") != "local":
        report.leave(f"The {backend} terminal", "commands run on this machine, once approved; see TURNKEEPER_SANDBOX")


def allowed_commands(source: Source, report: Report) -> list[Rule]:
    """Returns the allow rules that Hermes's list comes to.

    Hermes lists whole commands, globs and kinds of danger, where TURNKEEPER_SHELL_ALLOW lists beginnings.
    """
    given = source.get("command_allowlist")
    if not isinstance(given, list):
        return []
    listed = [str(one).strip() for one in given]
    rules = []
    for entry in filter(None, listed):
        stem = entry.removesuffix("*").strip()
        what = f"The allowed command {entry!r}"
        if not stem or re.search(r"[*?\[;&|<>`$(){}\n]", stem):
            report.leave(what, "only a plain command, or the beginning of one, can be allowed")
        elif stem == entry and not shutil.which(stem.split()[0]):
            report.leave(what, "it names a kind of command, or a program that is not here")
        elif entry.endswith(" *") and stem not in listed and not suggested(stem).prefix:
            report.leave(what, f"it would allow {stem!r} with no argument too; TURNKEEPER_SHELL_ALLOW does that")
        else:
            rules.append(Rule(SHELL, stem, prefix=stem != entry))
    return rules


def plan_mcp_servers(source: Source, draft: Draft, report: Report) -> None:
    ours = draft.settings.mcp_servers()
    for name, given in mapping(source.get("mcp_servers")).items():
        try:
            entry = _mcp_server(name, mapping(given))
        except ValueError as error:
            report.leave(f"The MCP server {name}", cause(error))
            continue
        if name not in ours and name not in draft.settings.turnkeeper_mcpservers:
            draft.add_mcp_server(name, entry.model_dump(mode="json", exclude_defaults=True))
        elif ours.get(name) != entry:
            report.leave(f"The MCP server {name}", "one of that name is set here, and stays")


def _mcp_server(name: str, given: dict[str, Any]) -> mcp_entries.Entry:
    """Returns an MCP server's entry here. Raises `ValueError` with the reason if it cannot have one."""
    if not (name.strip() and name.isprintable()):
        raise ValueError("its name cannot be used")
    if not flag(given.get("enabled"), default=True) or flag(given.get("disabled")):
        raise ValueError("it is switched off")
    if given.get("auth") == "oauth" or given.get("transport") == "sse":
        raise ValueError("OAuth and the SSE transport are not supported")
    if any(mapping(given.get("tools")).get(part) for part in ("include", "exclude")):
        raise ValueError(
            "only some of its tools were allowed, and here all would be; add it to mcp.json if that is fine"
        )
    known = {key: given[key] for key in ("command", "args", "env", "cwd", "url", "headers") if given.get(key)}
    if unset := re.search(r"\$\{(?:env:)?([^}]*)\}", str(known)):
        raise ValueError(f"it needs {unset[1]}, which Hermes's .env does not set")
    return mcp_entries.Entry.model_validate(known)
