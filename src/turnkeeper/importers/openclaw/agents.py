"""Says what each of OpenClaw's agents is called here, and which of them a chat's messages went to."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turnkeeper.config import acp_agents, named_agents
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.openclaw.bots import DEFAULT, Bot
from turnkeeper.importers.openclaw.source import Section, Source
from turnkeeper.importers.values import mapping

ANY = "*"  # as a peer, a chat that no binding names


@dataclass(frozen=True)
class Agent:
    id: str  # OpenClaw's
    name: str  # here
    own: Section
    settings: Section  # its own, over the defaults
    workspace: Path
    folder: Path  # with its keys

    def its(self, what: str) -> str:
        """Returns the words for one of its things in the report."""
        return what if self.name == BUILTIN else f"{what}, of the agent {self.name}"


class Agents:
    """The agent that the first bot answers with becomes the built-in agent, and the others become named agents."""

    def __init__(self, source: Source, bots: list[Bot], draft: Draft) -> None:
        self._source = source
        self._defaults = source.config.section("agents", "defaults")
        entries = {name.lower(): one for name, one in source.config.section("agents", "entries").sections().items()}
        self._entries = entries or {"main": Section(source, ())}
        bindings = source.config.get("bindings")
        self._bindings = [mapping(one) for one in bindings] if isinstance(bindings, list) else []
        self._is_explicit = source.config.get("agents.ownership") == "explicit" and len(self._entries) > 1
        self.fallback = self._fallback()  # the id of the one that gets what no binding claims

        usual = (self._bound(bot, "direct", ANY, "") for bot in bots)
        main = next(one for one in (*usual, self.fallback, "main", *self._entries) if one in self._entries)
        self.carried = {main: self._agent(main, BUILTIN)}  # by OpenClaw's id
        for theirs, entry in self._entries.items():
            if theirs == main:
                continue
            if entry.get("runtime.type") == "acp":
                draft.report.leave(f"The agent {theirs}", "it is an ACP agent; set it up under [agents] in config.toml")
            else:
                self.carried[theirs] = self._agent(theirs, _name_here(theirs, draft))
        self.main = self.carried[main]

    def _fallback(self) -> str:
        if self._is_explicit:
            return str(self._defaults.get("systemAgent.agentId") or "").lower()
        marked = (name for name, entry in self._entries.items() if entry.get("default"))
        return next(marked, next(iter(self._entries)))

    def _agent(self, theirs: str, name: str) -> Agent:
        source, own = self._source, self._entries[theirs]
        shared = self._defaults.get("workspace")
        if written := own.get("workspace"):
            workspace = source.path(written)
        elif theirs == self.fallback and not self._is_explicit:
            workspace = source.path(source.env("OPENCLAW_WORKSPACE_DIR") or shared or "workspace")
        elif shared and (source.path(shared) / theirs).is_dir():
            workspace = source.path(shared) / theirs
        else:
            workspace = source.folder / f"workspace-{theirs}"
        folder = source.path(own.get("agentDir") or f"agents/{theirs}/agent")
        return Agent(theirs, name, own, own.over(self._defaults), workspace, folder)

    def name_of(self, theirs: object) -> str | None:
        """Returns an agent's name here, or None if it is not carried over."""
        agent = self.carried.get(str(theirs).lower())
        return agent.name if agent else None

    def answering(self, bot: Bot, kind: str, peer: str, guild: str = "") -> str | None:
        """Returns the name here of the agent that answered a "direct" chat or a "group".

        That is None if no agent did, or it is not carried over, or it depends on something that is not known here.
        """
        return self.name_of(self._bound(bot, kind, peer, guild))

    def bound_groups(self, bot: Bot) -> list[str]:
        """Returns the groups and topics that have a binding of their own."""
        peers = (_peer(binding) for binding in self._of(bot))
        return [peer for kind, peer in peers if kind == "group" and peer != ANY]

    def _of(self, bot: Bot) -> list[dict[str, Any]]:
        def is_its(match: dict[str, Any]) -> bool:
            account = str(match.get("accountId") or DEFAULT).lower()
            return str(match.get("channel")).lower() == bot.channel and account in (bot.account, "*")

        return [binding for binding in self._bindings if is_its(mapping(binding.get("match")))]

    def _bound(self, bot: Bot, kind: str, peer: str, guild: str) -> str:
        """Follows the bindings, the closest first. Returns an agent's id, or an empty string if it cannot be told."""
        peers = [(kind, peer.upper()), (kind, peer.upper().partition(":")[0]), (kind, ANY), ("", "")]  # a topic's chat

        def distance(binding: dict[str, Any]) -> tuple[int, bool, bool, bool, bool]:
            match = binding["match"]
            lacks = (not match.get("roles"), not match.get("guildId"), not match.get("teamId"))
            return peers.index(_peer(binding)), *lacks, match.get("accountId") == "*"

        possible = set()
        for binding in sorted((one for one in self._of(bot) if _peer(one) in peers), key=distance):
            match = binding["match"]
            server = str(match.get("guildId") or guild)
            if (match.get("guildId") or match.get("roles")) and (kind == "direct" or guild not in ("", server)):
                continue
            possible.add("" if binding.get("type") == "acp" else str(binding.get("agentId")).lower())
            if not (match.get("roles") or match.get("teamId") or server != guild):  # so it holds for certain
                break
        else:
            possible.add(self.fallback)
        return possible.pop() if len(possible) == 1 else ""


def _peer(binding: dict[str, Any]) -> tuple[str, str]:
    """Returns the kind and the id of the chat that a binding is for. Both are empty if it is for all."""
    peer = mapping(binding["match"].get("peer"))
    if not peer:
        return "", ""
    return "direct" if peer.get("kind") in ("direct", "dm") else "group", str(peer.get("id")).upper()


def _name_here(theirs: str, draft: Draft) -> str:
    name = re.sub(r"[^a-z0-9_-]", "-", theirs)
    here = {one.lower(): (one, table) for one, table in draft.settings.turnkeeper_agents.items()}
    is_anothers = name in here and (here[name][0] != name or not here[name][1].builtin_keys)
    if is_anothers or name in ("", BUILTIN, "acp", *acp_agents.PRESETS):
        name = f"openclaw-{name}"
    return name[: named_agents.NAME_CHARS]
