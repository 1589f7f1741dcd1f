"""Shows and changes the skills and the MCP servers of a running gateway. `core.extensions` says what each method does.

A server is added or removed in the files, which the gateway then reloads as it does after any other edit.
"""

import asyncio
import shlex
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from turnkeeper.agents.builtin.mcp.results import LIST_RESOURCES, READ_RESOURCE, ServerError, SignInNeeded
from turnkeeper.agents.builtin.mcp.server import Server
from turnkeeper.agents.builtin.mcp.sign_ins import SignIns
from turnkeeper.agents.builtin.skills.installing import Choice, SkillPlan
from turnkeeper.app import mcp_sign_ins
from turnkeeper.app.extensions import mcp_editing, skills
from turnkeeper.app.settings import load
from turnkeeper.config import named_agents
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.extensions import ServerSummary, SkillOffer, SkillSummary, SkillWanted, ToolSummary
from turnkeeper.core.text import count, one_line
from turnkeeper.store.db.store import Store
from turnkeeper.store.sign_ins import StoredKeyring

T = TypeVar("T")

_CHANGING_SKILLS = threading.Lock()  # two changes at once could each move the same folder


class RunningExtensions:
    def __init__(self, settings: Settings, servers: Iterable[Server], store: Store) -> None:
        """Takes the settings that are in force, and the servers that were made from them."""
        self._settings = settings
        self._store = store
        self._servers = {server.name: server for server in servers}

    # Skills.

    async def skills(self, agent: str) -> list[SkillSummary]:
        return await asyncio.to_thread(lambda: skills.summaries(skills.of_agent(self._settings, agent)))

    async def offer_skills(self, wanted: SkillWanted) -> list[SkillOffer]:
        plans, installed = await self._plans(wanted), skills.of_agent(self._settings, wanted.agent)
        return await asyncio.to_thread(lambda: [SkillOffer([*one.describe(installed)], one.checksum) for one in plans])

    async def install_skills(self, wanted: SkillWanted, checksums: Sequence[str]) -> str:
        plans = await self._plans(wanted)

        def install() -> str:
            if [plan.checksum for plan in plans] != list(checksums):
                raise SetupError("The source has changed since it was shown, so nothing was installed. Look again.")
            return " ".join([*map(skills.install, plans), skills.AFTER_NEW])

        return await _change_skills(install)

    async def remove_skill(self, agent: str, name: str) -> str:
        return await _change_skills(lambda: skills.remove(name, skills.of_agent(self._settings, agent)))

    async def _plans(self, wanted: SkillWanted) -> list[SkillPlan]:
        choice = Choice(wanted.names, every=True, replace=True)  # an offer names each skill, and what it replaces
        return await skills.plan(
            wanted.source, choice, skills.of_agent(self._settings, wanted.agent), in_terminal=False
        )

    # MCP servers.

    async def servers(self) -> list[ServerSummary]:
        written = await asyncio.to_thread(self._written)
        return [await self._summary(one) for one in written]

    def _written(self) -> list[mcp_editing.Written]:
        try:
            return mcp_editing.written(load())
        except SetupError:  # a wrong edit is not in force, and must not hide the servers that are
            return [mcp_editing.Written(name, "", server.entry) for name, server in self._servers.items()]

    async def _summary(self, written: mcp_editing.Written) -> ServerSummary:
        name, settings = written.name, self._settings
        server = self._servers.get(name)
        if server and server.entry != written.entry:
            server = None
        sign_ins = server.sign_ins if server else None
        has_tokens = await sign_ins.has_tokens(name) if sign_ins else False
        return ServerSummary(
            name=name,
            file=written.file,
            where=settings.mask(written.where),
            agents=[
                one for one in named_agents.workspaces(settings) if named_agents.has_mcp_server(settings, one, name)
            ],
            state=server.state if server else "pending" if written.entry else "disabled",
            fault=settings.mask(server.fault) if server else "",
            sign_in=await sign_ins.state(name) if sign_ins else "",
            has_tokens=has_tokens,
            tools=self._tools(server) if server else [],
        )

    def _tools(self, server: Server) -> list[ToolSummary]:
        by_name = {tool.name.removeprefix(f"{server.name}."): tool for tool in server.known_tools}
        return [
            ToolSummary(
                name, one_line(self._settings.mask(tool.description)), tool.read_only, server.entry.trusts(name)
            )
            for name, tool in by_name.items()
            if name not in (LIST_RESOURCES, READ_RESOURCE)
        ]

    async def add_server(self, name: str, target: str, keys: str) -> str:
        try:
            words = shlex.split(target)
        except ValueError as error:
            raise SetupError(f"That command cannot be read: {str(error).lower()}.") from None
        if not words or ("://" in words[0] and words[1:]):
            raise SetupError("Give an address by itself, or a command with its arguments.")
        lines = [line for line in keys.splitlines() if line.strip()]
        if "://" in words[0]:
            env, headers = {}, mcp_editing.pairs(lines, ":", "Write each header on a line, as NAME: VALUE.")
        else:
            env, headers = mcp_editing.pairs(lines, "=", "Write each variable on a line, as NAME=VALUE."), {}
        _, said = await asyncio.to_thread(lambda: mcp_editing.add(name, mcp_editing.as_table(words, env, headers)))
        return " ".join(said)

    async def remove_server(self, name: str) -> str:
        said = []
        if entry := await asyncio.to_thread(mcp_editing.before_removal, name):
            # A server that is disabled is not among those in use, and may still have tokens.
            keyring = await StoredKeyring.open(self._store, self._settings.mask)
            sign_ins = mcp_sign_ins.of({name: entry}, self._settings, keyring)
            if await sign_ins.has_tokens(name):
                said.append(await sign_ins.sign_out(name))
        return " ".join(said + await asyncio.to_thread(mcp_editing.remove, name))

    async def start_server(self, name: str) -> str:
        server = self._server(name)
        try:
            await server.tools()
        except SignInNeeded as error:
            return f"{name} {error.need}."
        except ServerError as error:
            raise SetupError(f"{str(error).rstrip('.')}.") from None
        return f"{name} is running, with {count(len(self._tools(server)), 'tool')}."

    async def sign_in_link(self, name: str) -> str:
        return await self._sign_ins(name).link(name)

    async def sign_out(self, name: str) -> str:
        return await self._sign_ins(name).sign_out(name)

    def _server(self, name: str) -> Server:
        if name not in self._servers:
            raise SetupError(f"No MCP server named {one_line(name, 60)} is in use.")
        return self._servers[name]

    def _sign_ins(self, name: str) -> SignIns:
        sign_ins = self._server(name).sign_ins
        assert sign_ins  # each server of a running gateway has been given them
        return sign_ins


async def _change_skills(change: Callable[[], T]) -> T:
    def alone() -> T:
        with _CHANGING_SKILLS:
            return change()

    return await asyncio.to_thread(alone)
