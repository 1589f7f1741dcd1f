"""Carries over OpenClaw's plain settings, its limits on tools and its MCP servers, and makes the named agents."""

import fnmatch
import re
from typing import Any

from turnkeeper.agents.builtin.tools.registry import TOOLS
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers import mcp
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.openclaw.agents import Agent, Agents
from turnkeeper.importers.openclaw.models import Models
from turnkeeper.importers.openclaw.source import Source
from turnkeeper.importers.values import items, mapping

_MODES = {"steer": "steer", "followup": "queue", "collect": "queue", "interrupt": "interrupt"}
_READ = ("read", "group:fs", "profile:coding")
_WRITE = ("write", "group:fs", "profile:coding")
# For each of our tools, the names by which OpenClaw's rules reach its counterpart.
_COUNTERPARTS = {
    "read_file": _READ,
    "list_files": _READ,
    "search_files": _READ,
    "send_file": _READ,
    "write_file": _WRITE,
    "remember": _WRITE,  # its memory is a file
    "edit_file": ("edit", "group:fs", "profile:coding"),
    "shell": ("exec", "bash", "group:runtime", "profile:coding"),
    "web_fetch": ("web_fetch", "group:web", "group:openclaw", "profile:coding"),
    "web_search": ("web_search", "group:web", "group:openclaw", "profile:coding"),
    "search_history": ("memory_search", "group:memory", "group:openclaw", "profile:coding"),
    "schedule": ("automations", "cron", "group:automation", "group:openclaw", "profile:coding"),
    "send_to": ("message", "group:messaging", "group:openclaw", "profile:messaging"),
    "delegate": ("sessions_spawn", "group:sessions", "group:openclaw", "profile:coding", "profile:messaging"),
}
_ANY_MCP_SERVER = ("bundle-mcp", "group:plugins", "profile:coding", "profile:messaging")


def plan_settings(source: Source, agents: Agents, draft: Draft) -> None:
    config, report = source.config, draft.report
    draft.add("turnkeeper_timezone", config.get("agents.defaults.userTimezone"))
    if mode := config.get("messages.queue.mode"):
        draft.add("turnkeeper_busy_mode", _MODES.get(str(mode), mode))
    draft.add("turnkeeper_shell_timeout", config.get("tools.exec.timeoutSeconds", "tools.exec.timeoutSec"))
    draft.add(
        "searxng_url", config.get("plugins.entries.searxng.config.webSearch.baseUrl") or source.env("SEARXNG_BASE_URL")
    )
    try:
        key = source.secret(config.get("plugins.entries.brave.config.webSearch.apiKey", "tools.web.search.apiKey"))
        draft.add("brave_api_key", key or source.env("BRAVE_API_KEY"))
    except ValueError as error:
        report.leave("Brave Search", str(error))
    if any(agent.settings.get("sandbox.mode") not in (None, "off") for agent in agents.carried.values()):
        draft.add("turnkeeper_sandbox", "workspace")
        report.leave("OpenClaw's sandbox", "commands run in the sandbox of this machine, once approved")
    listed = mapping(source.state.approvals().get("agents")).values()
    if patterns := [str(mapping(one).get("pattern")) for own in listed for one in mapping(own).get("allowlist", ())]:
        report.leave(f"The allowed programs {', '.join(patterns)}", "commands ask, until you tap Always allow")


def plan_agents(source: Source, agents: Agents, models: Models, draft: Draft) -> None:
    """Gives each agent the tools and the MCP servers that it had, and each named agent its models too."""
    policies = {agent.name: _Policy(source, agent) for agent in agents.carried.values()}
    servers = _plan_mcp_servers(source, list(policies.values()), draft)
    draft.add("turnkeeper_disabled_tools", policies[BUILTIN].disabled())
    named = [agent for agent in agents.carried.values() if agent != agents.main]
    for agent in named:
        policy = policies[agent.name]
        table: dict[str, Any] = {"mcp": [name for name in servers if policy.has_server(name)]}
        choice = models.of(agent)
        if choice.model and (agent.own.get("model") or choice.model != draft.settings.turnkeeper_model):
            table |= {"model": choice.model, "fallback_models": choice.fallbacks}
        elif agent.own.get("model"):
            draft.report.leave(agent.its("The choice of model"), "it has the gateway's until you give it a `model`")
        if disabled := policy.disabled():
            table["tools"] = [tool for tool in TOOLS if tool not in disabled]
        if lost := [tool for tool in policies[BUILTIN].disabled() if tool not in disabled]:
            draft.report.leave(agent.its(f"The tools {', '.join(lost)}"), "TURNKEEPER_DISABLED_TOOLS holds for all")
        draft.add_agent(agent.name, table)
    if named and (shared := [name for name in servers if policies[BUILTIN].has_server(name)]):
        draft.add_agent(BUILTIN, {"mcp": shared})  # or it would lose those that another agent lists


class _Policy:
    """An agent's rules on tools. Those for some senders or providers hold for all of them here."""

    def __init__(self, source: Source, agent: Agent) -> None:
        shared, own = source.config.section("tools"), agent.own.section("tools")
        self._tools = own.over(shared)
        self._layers = [{"profile": self._tools.get("profile"), "alsoAllow": self._tools.get("alsoAllow")}]
        for table in (shared, own):
            self._layers.append({key: table.get(key) for key in ("allow", "deny")})
            for key in ("byProvider", "toolsBySender"):
                self._layers += map(mapping, mapping(table.get(key)).values())
        self._access = "rw"  # to the workspace
        if agent.settings.get("sandbox.mode") not in (None, "off"):
            self._layers.append(mapping(self._tools.get("sandbox.tools")))
            self._access = agent.settings.get("sandbox.workspaceAccess")
        approvals = source.state.approvals()
        rules = (approvals.get("defaults"), *(mapping(approvals.get("agents")).get(key) for key in ("*", agent.id)))
        security = [one["security"] for one in map(mapping, rules) if "security" in one]
        self._denies_commands = "deny" in (
            self._tools.get("exec.mode"),
            self._tools.get("exec.security"),
            *security[-1:],
        )

    def disabled(self) -> list[str]:
        off = {
            "shell": self._denies_commands,
            "web_search": self._tools.get("web.search.enabled") is False,
            "web_fetch": self._tools.get("web.fetch.enabled") is False,
            "write_file": self._access == "ro",
            "edit_file": self._access == "ro",
        }
        return [tool for tool, names in _COUNTERPARTS.items() if off.get(tool) or not self._allows(names)]

    def has_server(self, name: str) -> bool:
        """Returns whether it had every tool of that MCP server."""
        prefix = re.sub(r"[^a-z0-9_-]", "-", name.lower()) + "__"  # of its tools' names
        denied = (pattern.lower() for layer in self._layers for pattern in items(layer.get("deny")))
        may_deny_some = any(one.startswith((prefix, "*")) for one in denied)
        return self._allows((prefix, *_ANY_MCP_SERVER)) and not may_deny_some

    def _allows(self, names: tuple[str, ...]) -> bool:
        def any_matches(patterns: list[str]) -> bool:
            tools = [name for name in names if ":" not in name]  # a wildcard stands for no group and no profile
            return any(one in names or fnmatch.filter(tools, one) for one in map(str.lower, patterns))

        for layer in self._layers:
            profile = layer.get("profile")
            lists = [items(layer.get("allow")), [] if profile in (None, "full") else [f"profile:{profile}"]]
            also = items(layer.get("alsoAllow"))
            if any_matches(items(layer.get("deny"))) or any(only and not any_matches(only + also) for only in lists):
                return False
        return True


def _plan_mcp_servers(source: Source, policies: list[_Policy], draft: Draft) -> list[str]:
    """Returns the names of the servers that are here as they were there."""
    carried = []
    for name, written in mapping(source.config.get("mcp.servers")).items():
        given = mapping(written)
        try:
            if not any(policy.has_server(name) for policy in policies):
                raise ValueError("the rules on tools deny some or all of its tools")
            if mapping(given.get("oauth")).get("identity") == "per-requester":
                raise ValueError("each person signed in to it for themselves, and here all would share one sign-in")
            for key in ("env", "headers"):
                values = mapping(given.get(key)).items()
                given[key] = {each: source.secret(one) if isinstance(one, dict) else one for each, one in values}
        except ValueError as error:
            draft.report.leave(f"The MCP server {name}", str(error))
            continue
        if mcp.plan_server(name, given, mapping(given.get("toolFilter")), draft, draft.report):
            carried.append(name)
    return carried
