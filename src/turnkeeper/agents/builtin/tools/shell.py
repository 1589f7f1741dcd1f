"""The shell tool."""

import asyncio
import re
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from turnkeeper.agents.builtin.sandbox import changeable, planning, probe
from turnkeeper.agents.builtin.tools import skill_keys
from turnkeeper.agents.builtin.tools.base import Tool, ToolContext, ToolError
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.agents.builtin.tools.shell_command import Confinement, ShellCommand
from turnkeeper.core import limits, rules
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.tool_effects import KeepRunning
from turnkeeper.core.tool_facts import Trace

if TYPE_CHECKING:
    from turnkeeper.agents.builtin.tools.skill_install import Installation

_INSTALLS_SKILL = re.compile(r"\s*turnkeeper\s+skills\s+install\b")
_INSTRUCTION_FILE = re.compile(r"(soul|agents|skill)\.md", re.IGNORECASE)


class Shell(Tool):
    """Run a shell command. It has no input, and whatever it starts ends with it.
    `turnkeeper skills install SOURCE` installs a skill."""

    tool = rules.SHELL
    guest_grant = "shell"
    trace = Trace("ran", "command", changes_files=True)

    command: str = Field(min_length=1)
    folder: str = Field("", description="Where to run it, if not in the current folder")
    unconfined: bool = Field(
        False, description="Only if it needs the network, or files outside your folders. The user is asked each time"
    )
    background: bool = Field(False, description="For a long build or a server: it returns at once, as a job")

    _confinement: Confinement | None = None
    _installation: "Installation | None" = None

    async def question(self, context: ToolContext) -> Question | None:
        if installation := self._as_installation(context):
            return await installation.question()
        # This raises for a command that cannot run, so that nobody is asked about it.
        how = self._confinement = await asyncio.to_thread(self._prepare, context)
        detail = await asyncio.to_thread(self._detail, context, how)
        return self._request(context, how, detail, await context.changes.prepare(how.folder))

    def _detail(self, context: ToolContext, how: Confinement) -> str:
        shown = visible(self.command)
        detail = shown if how.folder == context.workspace.root else f"{shown}\n\nIn {visible(str(how.folder))}"
        if how.network:
            detail += "\n\n" + self.caution(context, how)
        else:
            detail += "\n\nIt has no network, and can change only the agent's folders."
        if self.background:
            detail += " It may go on for hours, until it ends or is stopped with /jobs."
        return f"{detail} {visible(how.grant.about)}" if how.grant else detail

    def _request(self, context: ToolContext, how: Confinement, detail: str, obstacle: str) -> Question | None:
        """Returns what to ask, if anything. `obstacle` says why the command could not be undone."""
        grant = how.grant
        kind = "an unconfined command" if how.network else "a confined command"
        if grant and grant.keys:
            kind += f" with {', '.join(grant.keys)}"
        where = ", in the background" if self.background else ""
        if obstacle:
            return plain_question(f"Run {kind} that cannot be undone{where}", f"{detail}\n\n{visible(obstacle)}")
        if not how.confined and _INSTRUCTION_FILE.search(re.sub(r"""['"\\]""", "", self.command)):
            return plain_question(f"Run {kind} that may change the agent's instructions{where}", detail)
        is_listed = any(rule.covers(self.tool, self.command) for rule in context.settings.shell_allow)
        if is_listed and not (grant and grant.keys and not grant.is_fixed_script):
            return None
        if visible(self.command) != self.command:
            return plain_question(f"Run {kind} that has invisible characters{where}", detail)
        if not how.network and how.exposes_guests:
            return plain_question(f"Run {kind} that can write where guests read{where}", detail)
        if grant:
            return grant.question(f"Run {kind}{where}", detail, network=how.network)
        if how.network:
            rule = rules.exactly(self.command, str(how.folder))
            return plain_question(f"Run {kind}{where}", detail, rule, rule.pattern)
        return plain_question(
            f"Run {kind}{where}", detail, rules.suggested(self.command), self.command, rules.EVERY_CONFINED
        )

    async def run(self, context: ToolContext) -> str | KeepRunning:
        if installation := self._as_installation(context):
            return await installation.run()
        # It runs in the way that was asked about, whatever has changed since.
        how = self._confinement or await asyncio.to_thread(self._prepare, context)
        command = ShellCommand(self.command, how, context)
        if self.background:
            command.become_job()
            return KeepRunning(self.command, command, note=_reach(how, context))
        limit_s = context.settings.shell_timeout_s
        pausing = nullcontext() if how.confined else context.settings.confined_jobs.paused_for(self.command)
        becomes_job, too_long = False, ""
        clock = asyncio.get_running_loop().time
        began = clock()
        try:
            async with pausing, asyncio.timeout(limit_s):
                becomes_job = not await _is_done_in_foreground(command, context)
        except TimeoutError:
            too_long = f"was ended at its time limit of {limit_s:g} s. With background set, it may run for hours"
        finally:
            if not becomes_job:
                end = await command.end()
                context.notices.extend(end.notices)
        if becomes_job:
            command.become_job()
            return KeepRunning(
                self.command, command, was_waited_for=True, ran_s=clock() - began, note=_reach(how, context)
            )
        if failure := too_long or end.failure:
            raise ToolError(f"the command {failure}.\n{end.output}".rstrip())
        return end.output or "[No output]"

    def _as_installation(self, context: ToolContext) -> "Installation | None":
        if self._installation is None and _INSTALLS_SKILL.match(self.command):
            from turnkeeper.agents.builtin.tools.skill_install import Installation

            self._installation = Installation(self.command, self.folder, context)
        return self._installation

    def _prepare(self, context: ToolContext) -> Confinement:
        how = self.choose_confinement(context)
        grant = skill_keys.grant(self.command, how.folder, context, network=how.network)
        may_write = how.confined and not rules.only_reads(self.command)
        # Landlock can close other people's folders only together with the top of the workspace.
        needs_them = may_write and context.workspace.is_top_or_anothers(how.folder)
        exposes_guests = bool(needs_them and how.sandbox and planning.exposes_guests(how.sandbox, how.scope))
        return replace(how, grant=grant, exposes_guests=exposes_guests)

    def choose_confinement(self, context: ToolContext) -> Confinement:
        if "\0" in self.command:
            raise ToolError("a command cannot hold a null byte")
        guest = context.rights.guest is not None
        setting = context.settings.sandbox
        if guest and self.unconfined:
            raise ToolError("a guest's commands are always confined. Nothing was run.")
        folder = context.workspace.locate(self.folder or ".")
        if not any(map(folder.is_relative_to, context.workspace.writable)):
            raise ToolError(f"{self.folder} is outside the folders that commands may run in")
        if not folder.is_dir():
            raise ToolError(f"there is no folder {folder}")
        environment = skill_keys.without_keys(context)
        scope = planning.Scope(context.settings.instructions, context.workspace, environment, guest)
        if setting == "off" and not guest:
            return Confinement(folder, scope, sandbox=None, confined=False, network=True, no_choice=True)
        sandbox, fault = _sandbox(scope)
        if guest or setting == "workspace":
            if fault:
                raise ToolError(f"commands must be confined to the workspace, but {fault}. Nothing was run.")
            return Confinement(folder, scope, sandbox, confined=True, network=self.unconfined)
        unconfined = self.unconfined or bool(fault)
        return Confinement(folder, scope, sandbox, confined=not unconfined, network=unconfined, no_choice=bool(fault))

    def caution(self, context: ToolContext, how: Confinement) -> str:
        """Returns what whoever is asked should know about a command that has the network."""
        if how.confined:
            sentences = ["It can use the network."]
        else:
            sentences = ["It can use the network, and read and change all your files."]
        if how.sandbox is None:
            sentences.append("That includes the gateway's keys.")
        if how.no_choice:
            sentences.append("No command can be confined here; `turnkeeper doctor` says why.")
        path = context.settings.environment.get("PATH", "")
        is_fixed = how.grant and how.grant.is_fixed_script
        if not is_fixed and (warning := changeable.warning(self.command, how.folder, context.workspace, path)):
            sentences.append(visible(warning))
        return " ".join(sentences)


def _reach(how: Confinement, context: ToolContext) -> str:
    """Tells the model who can connect to a job. A confined server starts without a complaint, and serves nobody."""
    if how.no_choice:
        return ""
    if how.network:
        return "If it is a server, a command that connects to it needs unconfined too."
    if context.rights.guest is not None:
        return "It has no network, so nothing can connect to it."
    return (
        "It has no network, so nothing can connect to it. A server needs unconfined, as does a command that calls it."
    )


def _sandbox(scope: planning.Scope) -> tuple[planning.Sandbox | None, str]:
    """Returns the sandbox that works here, if any, and why it cannot confine a command, if it cannot."""
    try:
        sandbox = probe.find()
    except probe.NoSandbox as error:
        return None, str(error)
    return sandbox, planning.obstacle(sandbox, scope)


async def for_check(line: CommandLine, context: ToolContext) -> ShellCommand:
    """Returns a schedule's check, which an admin has allowed already. Raises `ValueError` if it cannot be run."""
    call = Shell(command=line.text, unconfined=line.unconfined)
    try:
        how = await asyncio.to_thread(call.choose_confinement, context)
    except (ToolError, OSError) as error:
        raise ValueError(str(error)) from error
    if how.network and not line.unconfined:
        raise ValueError("it is to be confined, and no command can be confined here; `turnkeeper doctor` says why")
    return ShellCommand(line.text, how, context, is_check=True)


async def _is_done_in_foreground(command: ShellCommand, context: ToolContext) -> bool:
    """Waits for the command's end. Returns False as soon as it should become a job instead."""

    async def makes_way() -> None:
        await asyncio.sleep(limits.FOREGROUND_S)
        await context.should_make_way()

    ending, making_way = asyncio.create_task(command.wait()), asyncio.create_task(makes_way())
    try:
        await asyncio.wait([ending, making_way], return_when=asyncio.FIRST_COMPLETED)
        if ending.done():
            return True
        await making_way  # which raises if the turn has gone on without this step
        return False
    finally:
        ending.cancel()
        making_way.cancel()
