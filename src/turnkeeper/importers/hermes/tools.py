"""Carries over Hermes's plain settings, its list of allowed commands, and its MCP servers."""

import re
import shutil

from turnkeeper.config.settings import HERMES_NAMES
from turnkeeper.core.rules import SHELL, Rule, suggested
from turnkeeper.importers import mcp
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import mapping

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
    for name, given in mapping(source.get("mcp_servers")).items():
        mcp.plan_server(name, mapping(given), mapping(mapping(given).get("tools")), draft, report)
