"""One command of the shell tool, from its start to its end. It can outlive the call that began it, as a job."""

import asyncio
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from turnkeeper.agents.builtin.sandbox import planning
from turnkeeper.agents.builtin.sandbox.commands import Run
from turnkeeper.agents.builtin.sandbox.warden.plan import Report
from turnkeeper.agents.builtin.tools import skill_keys
from turnkeeper.agents.builtin.tools.base import ToolContext
from turnkeeper.agents.builtin.tools.output import capped, visible
from turnkeeper.core.shell import CommandEnd
from turnkeeper.core.text import clip, one_line, tail

PUT_BACK_NAMED = 5
SO_FAR_CHARS = 8000
INSTRUCTIONS_EVERY_S = 60  # between two looks at them while an unconfined command runs

_BLOCKED = re.compile(
    r"Read-only file system|Permission denied|not permitted|resource busy|unreachable|resolve host|name resolution"
    r"|EAI_AGAIN|ENOTFOUND|No such file|not found|Connection refused|ECONNREFUSED|(to|n.t|not) connect",
    re.IGNORECASE,
)
_CONNECTS = re.compile(r"https?://|localhost|127\.0\.0\.1")  # such a command may fail without a word, as `curl -s` does

_LEFT_CHILDREN = (
    "[It left processes running, and they were ended. To keep one running, set background, and leave out & and nohup]"
)
_IF_YOURS = " If that change was yours, make it again once the job has ended. /jobs shows which are running."


@dataclass(frozen=True)
class Confinement:
    """Says how one command is to be run."""

    folder: Path
    scope: planning.Scope
    sandbox: planning.Sandbox | None
    confined: bool  # whether its files are; the setting `workspace` keeps them so even with the network
    network: bool
    no_choice: bool = False  # it is unconfined because no command can be confined here
    grant: skill_keys.Grant | None = None
    exposes_guests: bool = False  # it can write in their folders and in other groups', so it asks each time


class ShellCommand:
    """The built-in agent's side of `core.shell.Command`."""

    def __init__(self, text: str, how: Confinement, context: ToolContext, *, is_check: bool = False) -> None:
        self._text, self._how = text, how
        self._is_check = is_check  # of a schedule, whose output a person reads, so it gets no advice for the model
        # It has its own record of changes, since the step's next call may overlap, and it does not keep the step alive.
        self._context = ToolContext(context.settings, context.rights, context.workspace, author=context.author)
        self._context.changes.take_over(context.changes)
        self._run = Run()
        self._is_job = False
        self._notices: list[str] = []
        self._put_back_told = 0  # how many of the run's sentences have been in a notice
        self._so_far = (0, "")  # the bytes that it had printed, and the text that was made of them
        self._writable: tuple[Path, ...] = ()
        self._process: asyncio.Task[None] | None = None
        self._ending: asyncio.Task[CommandEnd] | None = None

    def become_job(self) -> None:
        """Readies it to go on for hours, while people and other turns work in the same folders."""
        self._is_job = self._context.changes.is_job = True
        self._run.keep_less()
        if self._how.confined:
            self._context.settings.confined_jobs.runs.add(self._run)

    def output_so_far(self) -> str:
        if self._so_far[0] != self._run.printed:
            # More is read than is shown, so that the cut cannot halve a secret before it is masked.
            latest = self._context.settings.mask.streaming(self._run.latest_output(8 * SO_FAR_CHARS))
            self._so_far = self._run.printed, tail(latest, SO_FAR_CHARS)
        return self._so_far[1]

    def take_notices(self) -> tuple[str, ...]:
        if untold := self._run.put_back[self._put_back_told :]:
            self._put_back_told += len(untold)
            self._notices.append(about_put_back(untold) + (_IF_YOURS if self._is_job else ""))
        changes = self._context.changes
        notices = (*self._notices, *changes.notices)
        self._notices, changes.notices = [], []
        return notices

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
        known = context.settings.known_changes
        mark = None if how.confined else await asyncio.to_thread(known.mark, context.workspace.root)
        looking = asyncio.create_task(self._keep_looking_at_instructions(mark)) if mark else None
        try:
            async with context.changes.watch(how.folder) as self._writable:
                await self._run_process()
        finally:
            if mark and looking:
                looking.cancel()
                await asyncio.to_thread(self._look_at_instructions, mark)

    async def _keep_looking_at_instructions(self, mark: tuple[str, int]) -> None:
        while True:
            await asyncio.sleep(INSTRUCTIONS_EVERY_S)
            await asyncio.to_thread(self._look_at_instructions, mark)

    def _look_at_instructions(self, mark: tuple[str, int]) -> None:
        if self._context.settings.known_changes.has_unknown_since(mark, self._context.workspace.root):
            who = "You, or a command that runs in the background," if self._is_job else "A command"
            self._notices.append(f"{who} changed the agent's instructions: SOUL.md, AGENTS.md or a skill.")

    async def _run_process(self) -> None:
        how, settings = self._how, self._context.settings
        variables = how.grant.environment if how.grant else {}
        # A script's words are quoted anew, so that the shell cannot read them in another way than we did.
        text = shlex.join(how.grant.script.words) if how.grant and how.grant.script else self._text
        words = ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", "--", text]
        if self._is_job:  # Python would hold back what it prints until its end, which a server never reaches
            words = ["/usr/bin/env", "PYTHONUNBUFFERED=1", *words]
        if how.sandbox is None:
            await self._run.bare(words, {**how.scope.environment, **variables}, how.folder)
            return
        has_keys = bool(how.grant and how.grant.keys)
        command = planning.Command(
            words,
            how.folder,
            self._writable,
            how.confined,
            how.network,
            settings.shell_memory_mb,
            variables,
            has_keys,
            may_reach_others=how.exposes_guests,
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
        end = await asyncio.to_thread(self._end_with, failure or _bad_ending(self._run, self._context))
        return replace(end, notices=self.take_notices())

    def _end_with(self, failure: str) -> CommandEnd:
        output, notes = capped(self._run.output(), self._context), []
        if self._run.put_back:
            notes.append(f"[{about_put_back(self._run.put_back)}]")
        was_blocked = failure and self._how.confined and (_BLOCKED.search(output) or _CONNECTS.search(self._text))
        if self._is_check:
            if was_blocked and not self._how.network:
                notes.append("[This check has no network, and reaches only the agent's folders]")
        else:
            if self._run.report.left_children:
                notes.append(_LEFT_CHILDREN)
            if self._run.report.about_home:
                notes.append(_not_kept(self._run.report, self._context))
            if was_blocked:
                notes += _hints(self._context, self._how, self._writable)
            if failure and (hint := skill_keys.hint(self._text, output, self._how.grant, self._context)):
                notes.append(hint)
        text = "\n".join([output.rstrip(), *notes]).lstrip("\n") if notes else output
        return CommandEnd(text, failure, self._run.digest())


def _hints(context: ToolContext, how: Confinement, writable: tuple[Path, ...]) -> Iterator[str]:
    """Tells the model what the sandbox may have had to do with a failure."""
    if not set(writable) >= set(context.workspace.writable):
        yield f"[It could write only in {', '.join(map(str, writable))}. To write elsewhere, give that as its folder]"
    if how.sandbox and not how.exposes_guests and planning.exposes_guests(how.sandbox, how.scope):
        base = context.workspace.base
        yield (
            f"[It could not create, delete or rename directly in {base}, nor write in other people's folders there. "
            "For that, give it as the folder]"
        )
    if not how.network and context.rights.guest is None:
        yield "[It was confined to your folders, with no network. If that is the cause, set unconfined]"


def _not_kept(report: Report, context: ToolContext) -> str:
    """Tells the model that something which a command saved under `~` is gone, though the command may say otherwise."""
    files = ", ".join(f"~/{one_line(visible(name), 200)}" for name in report.left_in_home)
    remedy = "save it in your folders" + (", or run it again with unconfined" if context.rights.guest is None else "")
    if not files:
        return f"[{report.about_home}]"
    return f"[Not kept: {files}. {report.about_home} If that is needed later, {remedy}]"


def about_put_back(sentences: list[str]) -> str:
    """Returns a notice about the guarded files that the sandbox has put back."""
    notice = [
        "Files that git runs, an agent obeys or guests read changed during a confined command, which needs an approval."
    ]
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
    if report.ended_for == "guarded":
        return "was ended, because a file that git runs, an agent obeys or guests read kept changing while it ran"
    if report.ended_for == "newcomer":
        return "was ended, because a guest's or a group's folder appeared, and it had no approval to write there"
    if report.ended_for == "memory":
        return f"was ended at its memory limit of {settings.shell_memory_mb:,} MB (TURNKEEPER_SHELL_MEMORY_MB)"
    if report.ended_for == "tasks":
        return f"was ended at its limit of {planning.TASKS:,} processes and threads"
    if report.status < 0:
        return f"was ended by signal {-report.status}"
    return f"exited with status {report.status}" if report.status else ""
