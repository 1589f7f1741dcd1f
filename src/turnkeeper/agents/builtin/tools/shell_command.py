"""One command of the shell tool, from its start to its end. It can outlive the call that began it, as a job."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from turnkeeper.agents.builtin.sandbox import planning
from turnkeeper.agents.builtin.sandbox.commands import Run
from turnkeeper.agents.builtin.tools.base import ToolContext
from turnkeeper.agents.builtin.tools.output import capped, visible
from turnkeeper.core.shell import CommandEnd
from turnkeeper.core.text import clip, tail

PUT_BACK_NAMED = 5
SO_FAR_CHARS = 8000

_BLOCKED = re.compile(
    r"Read-only file system|Permission denied|not permitted|resource busy|unreachable|resolve host|name resolution"
    r"|EAI_AGAIN|ENOTFOUND|No such file|not found",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Confinement:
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


class ShellCommand:
    """The built-in agent's side of `core.shell.Command`."""

    def __init__(self, text: str, how: Confinement, context: ToolContext) -> None:
        self._text, self._how = text, how
        self._context = replace(context)  # with a record of changes to itself, since the step's next call may overlap
        self._context.changes.take_over(context.changes)
        self._run = Run()
        self._notices: list[str] = []
        self._writable: tuple[Path, ...] = ()
        self._process: asyncio.Task[None] | None = None
        self._ending: asyncio.Task[CommandEnd] | None = None

    def output_so_far(self) -> str:
        # More is read than is shown, so that the cut cannot halve a secret before it is masked.
        latest = self._run.latest_output(8 * SO_FAR_CHARS)
        return tail(self._context.settings.mask.streaming(latest), SO_FAR_CHARS)

    async def wait(self) -> CommandEnd:
        if self._ending is None:
            self._process = asyncio.create_task(self._run_watched())
            self._ending = asyncio.create_task(self._describe_end(self._process))
        return await asyncio.shield(self._ending)

    async def end(self) -> CommandEnd:
        if self._process is None:
            return CommandEnd("", "was not started")
        if not self._process.cancelling():  # a second cancellation would cut its clean-up short
            self._process.cancel()
        return await self.wait()

    async def _run_watched(self) -> None:
        """Runs the process, while its changes to files are recorded and the agent's instructions are watched."""
        context, how = self._context, self._how
        fingerprint = partial(context.settings.instructions.fingerprint, context.workspace.root)
        before = None if how.confined else await asyncio.to_thread(fingerprint)
        try:
            async with context.changes.watch(how.folder) as self._writable:
                await self._run_process()
        finally:
            if before and await asyncio.to_thread(fingerprint) != before:
                self._notices.append("A command changed the agent's instructions: SOUL.md, AGENTS.md or a skill.")

    async def _run_process(self) -> None:
        how, settings = self._how, self._context.settings
        words = ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", "--", self._text]
        if how.sandbox is None:
            await self._run.bare(words, settings.environment, how.folder)
            return
        command = planning.Command(
            words, how.folder, self._writable, how.confined, how.network, settings.shell_memory_mb
        )
        await self._run.sandboxed(await asyncio.to_thread(planning.plan, how.sandbox, how.scope, command))

    async def _describe_end(self, process: asyncio.Task[None]) -> CommandEnd:
        failure = ""
        try:
            await process
        except asyncio.CancelledError:
            failure = "was ended"
        except (OSError, ValueError) as error:
            failure = f"could not be run: {getattr(error, 'strerror', None) or error}"
        return await asyncio.to_thread(self._end_with, failure or _bad_ending(self._run, self._context))

    def _end_with(self, failure: str) -> CommandEnd:
        output, notes = capped(self._run.output(), self._context), []
        if put_back := _put_back(self._run):
            self._notices.append(put_back)
            notes.append(f"[{put_back}]")
        if failure and self._how.confined and _BLOCKED.search(output):
            notes += _hints(self._context, self._how, self._writable)
        text = "\n".join([output.rstrip(), *notes]) if notes else output
        return CommandEnd(text, failure, self._run.digest(), tuple(self._notices))


def _hints(context: ToolContext, how: Confinement, writable: tuple[Path, ...]) -> Iterator[str]:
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
    if report.ended_for == "git":
        return "was ended, because a repository's settings changed while it ran"
    if report.ended_for == "memory":
        return f"was ended at its memory limit of {settings.shell_memory_mb:,} MB (TURNKEEPER_SHELL_MEMORY_MB)"
    if report.ended_for == "tasks":
        return f"was ended at its limit of {planning.TASKS:,} processes and threads"
    if report.status < 0:
        return f"was ended by signal {-report.status}"
    return f"exited with status {report.status}" if report.status else ""
