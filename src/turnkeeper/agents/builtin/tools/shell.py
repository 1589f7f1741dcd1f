"""The shell tool."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import Field

from turnkeeper.agents.builtin.sandbox import changeable, planning, probe
from turnkeeper.agents.builtin.sandbox.commands import Run
from turnkeeper.agents.builtin.tools.base import Tool, ToolContext, ToolError
from turnkeeper.agents.builtin.tools.output import capped, visible
from turnkeeper.core import rules
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.text import clip
from turnkeeper.core.tool_facts import Trace

PUT_BACK_NAMED = 5

_INSTRUCTION_FILE = re.compile(r"(soul|agents|skill)\.md", re.IGNORECASE)
_BLOCKED = re.compile(
    r"Read-only file system|Permission denied|not permitted|resource busy|unreachable|resolve host|name resolution"
    r"|EAI_AGAIN|ENOTFOUND|No such file|not found",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Confinement:
    """Says how one command is to be run."""

    folder: Path
    scope: planning.Scope
    sandbox: planning.Sandbox | None
    confined: bool  # whether its files are; the setting `workspace` keeps them so even with the network
    network: bool
    no_choice: bool = False  # it is unconfined because no command can be confined here

    @property
    def exposes_guests(self) -> bool:
        return self.sandbox is not None and planning.exposes_guests(self.sandbox, self.scope)


class Shell(Tool):
    """Run a shell command. It has no input, and whatever it starts ends with it."""

    tool = rules.SHELL
    guest_grant = "shell"
    trace = Trace("ran", "command", changes_files=True)

    command: str = Field(min_length=1)
    folder: str = Field("", description="Where to run it, if not in the current folder")
    unconfined: bool = Field(
        False, description="Only if it needs the network, or files outside your folders. The user is asked each time"
    )

    _confinement: _Confinement | None = None

    async def question(self, context: ToolContext) -> Question | None:
        # This raises for a command that cannot run, so that nobody is asked about it.
        how = self._confinement = await asyncio.to_thread(self._choose_confinement, context)
        shown = visible(self.command)
        detail = shown if how.folder == context.workspace.root else f"{shown}\n\nIn {visible(str(how.folder))}"
        kind = "an unconfined command" if how.network else "a confined command"
        if how.network:
            detail += "\n\n" + await asyncio.to_thread(self._caution, context, how)
        else:
            detail += "\n\nIt has no network, and can change only the agent's folders."
        if obstacle := await context.changes.prepare(how.folder):
            return plain_question(f"Run {kind} that cannot be undone", f"{detail}\n\n{visible(obstacle)}")
        if not how.confined and _INSTRUCTION_FILE.search(re.sub(r"""['"\\]""", "", self.command)):
            return plain_question(f"Run {kind} that may change the agent's instructions", detail)
        if any(rule.covers(self.tool, self.command) for rule in context.settings.shell_allow):
            return None
        if shown != self.command:
            return plain_question(f"Run {kind} that has invisible characters", detail)
        if how.network:
            rule = rules.exactly(self.command, str(how.folder))
            return plain_question(f"Run {kind}", detail, rule, rule.pattern)
        if how.exposes_guests and not rules.only_reads(self.command):
            return plain_question(f"Run {kind} that can write where guests read", detail)
        return plain_question(f"Run {kind}", detail, rules.suggested(self.command), self.command, rules.EVERY_CONFINED)

    async def run(self, context: ToolContext) -> str:
        # It runs in the way that was asked about, whatever has changed since.
        how = self._confinement or await asyncio.to_thread(self._choose_confinement, context)
        run = Run(context.settings.shell_timeout_s)
        fingerprint = partial(context.settings.instructions.fingerprint, context.workspace.root)
        before = None if how.confined else await asyncio.to_thread(fingerprint)
        try:
            async with context.changes.watch(how.folder) as writable:
                await self._start(context, how, run, writable)
        finally:
            if before and await asyncio.to_thread(fingerprint) != before:
                context.notices.append("A command changed the agent's instructions: SOUL.md, AGENTS.md or a skill.")
            if put_back := _put_back(run):
                context.notices.append(put_back)
        output = await asyncio.to_thread(lambda: capped(run.output(), context))
        notes = [f"[{put_back}]"] if put_back else []
        if ending := _bad_ending(run, context):
            if how.confined and _BLOCKED.search(output):
                notes += _hints(context, how, writable)
            raise ToolError("\n".join([f"the command {ending}.", output.rstrip(), *notes]).rstrip())
        return "\n".join([output or "[No output]", *notes])

    async def _start(self, context: ToolContext, how: _Confinement, run: Run, writable: tuple[Path, ...]) -> None:
        words = ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", "--", self.command]
        if how.sandbox is None:
            await run.bare(words, context.settings.environment, how.folder)
            return
        memory_mb = context.settings.shell_memory_mb
        command = planning.Command(words, how.folder, writable, how.confined, how.network, memory_mb)
        await run.sandboxed(await asyncio.to_thread(planning.plan, how.sandbox, how.scope, command))

    def _choose_confinement(self, context: ToolContext) -> _Confinement:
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
        scope = planning.Scope(context.settings.instructions, context.workspace, context.settings.environment, guest)
        if setting == "off" and not guest:
            return _Confinement(folder, scope, sandbox=None, confined=False, network=True, no_choice=True)
        sandbox, fault = _sandbox(scope)
        if guest or setting == "workspace":
            if fault:
                raise ToolError(f"commands must be confined to the workspace, but {fault}. Nothing was run.")
            return _Confinement(folder, scope, sandbox, confined=True, network=self.unconfined)
        unconfined = self.unconfined or bool(fault)
        return _Confinement(folder, scope, sandbox, confined=not unconfined, network=unconfined, no_choice=bool(fault))

    def _caution(self, context: ToolContext, how: _Confinement) -> str:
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
        if warning := changeable.warning(self.command, how.folder, context.workspace, path):
            sentences.append(visible(warning))
        return " ".join(sentences)


def _sandbox(scope: planning.Scope) -> tuple[planning.Sandbox | None, str]:
    """Returns the sandbox that works here, if any, and why it cannot confine a command, if it cannot."""
    try:
        sandbox = probe.find()
    except probe.NoSandbox as error:
        return None, str(error)
    return sandbox, planning.obstacle(sandbox, scope)


def _hints(context: ToolContext, how: _Confinement, writable: tuple[Path, ...]) -> Iterator[str]:
    """Tells the model what the sandbox may have had to do with a failure."""
    if not set(writable) >= set(context.workspace.writable):
        yield f"[It could write only in {', '.join(map(str, writable))}. To write elsewhere, give that as its folder]"
    if not how.network and context.rights.guest is None:
        yield "[It was confined to your folders, with no network. If that is the cause, set unconfined]"


def _put_back(run: Run) -> str:
    """Returns a notice about the guarded files that the sandbox put back after the command, or nothing."""
    if not (sentences := run.report.put_back):
        return ""
    notice = ["Files that git runs or an agent obeys changed during a confined command, and that needs an approval."]
    notice += [clip(visible(sentence).replace("\n", "<U+000A>"), 500) for sentence in sentences[:PUT_BACK_NAMED]]
    if len(sentences) > PUT_BACK_NAMED:
        notice.append(f"The same was done with {len(sentences) - PUT_BACK_NAMED:,} more.")
    return " ".join(notice)


def _bad_ending(run: Run, context: ToolContext) -> str:
    """Returns how the command failed, or nothing."""
    report = run.report
    settings = context.settings
    if report.fault:
        return f"could not be run in its sandbox: {report.fault}"
    if run.timed_out:
        return f"was ended at its time limit of {settings.shell_timeout_s:g} s"
    if report.ended_for == "git":
        return "was ended, because a repository's settings changed while it ran"
    if report.ended_for == "memory":
        return f"was ended at its memory limit of {settings.shell_memory_mb:,} MB (TURNKEEPER_SHELL_MEMORY_MB)"
    if report.ended_for == "tasks":
        return f"was ended at its limit of {planning.TASKS:,} processes and threads"
    if report.status < 0:
        return f"was ended by signal {-report.status}"
    return f"exited with status {report.status}" if report.status else ""
