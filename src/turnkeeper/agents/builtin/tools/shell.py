"""The shell tool."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from pydantic import Field

from turnkeeper.agents.builtin import sandbox
from turnkeeper.agents.builtin.tools.base import Kit, Tool, ToolError
from turnkeeper.agents.builtin.tools.output import capped, visible
from turnkeeper.agents.watched import Watched
from turnkeeper.core import rules
from turnkeeper.core.approval import Question, plain_question

HEAD_BYTES, TAIL_BYTES = 4_000_000, 900_000

_STANDING = re.compile(r"(soul|agents|skill)\.md", re.IGNORECASE)
_FOR_GUESTS = re.compile(r"PATH|LANG|LC_\w+|TZ")  # the rest may hold the owner's keys to other things
_NOT_UTF8 = "\n[Bytes that are not UTF-8 show as \ufffd. read_file reads a file in any encoding]"


class Shell(Tool):
    """Run a shell command in the workspace. It has no input, and whatever it starts ends with it."""

    tool = rules.SHELL
    command: str = Field(min_length=1)

    @classmethod
    def offered(cls, kit: Kit) -> bool:
        return kit.grants("shell")

    async def question(self, kit: Kit) -> Question | None:
        if _is_confined(kit):
            await asyncio.to_thread(_require_sandbox)  # nobody is asked about what cannot run
        shown = visible(self.command)
        if _STANDING.search(re.sub(r"""['"\\]""", "", self.command)):
            return plain_question("Run a command that may change its standing orders", shown)
        if any(rule.covers(self.tool, self.command) for rule in kit.equipment.shell_allow):
            return None
        if shown != self.command:
            return plain_question("Run a command that has invisible characters", shown)
        return plain_question("Run a command", shown, rules.suggested(self.command), self.command)

    async def run(self, kit: Kit) -> str:
        standing, folder, seconds = kit.equipment.standing, kit.workspace.locate("."), kit.equipment.shell_timeout_s
        before = await asyncio.to_thread(standing.fingerprint, folder)
        command = _Command()
        await command.spawn(await asyncio.to_thread(self._words, kit, folder), _environment(kit), folder)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(command.exited.wait(), seconds)
            late = not command.exited.is_set()
        finally:
            await command.close(drain_s=1.5)  # by then the watcher has killed what would not end
            if await asyncio.to_thread(standing.fingerprint, folder) != before:
                kit.notices.append("A command changed the agent's standing orders: SOUL.md, AGENTS.md or a skill.")
        output = await asyncio.to_thread(lambda: capped(command.output, kit))
        if late or command.status:
            ending = f"was ended at its time limit of {seconds:g} s" if late else command.ending
            raise ToolError(f"the command {ending}.\n{output}".rstrip())
        return output or "[No output]"

    def _words(self, kit: Kit, folder: Path) -> list[str]:
        words = ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", "--", self.command]
        if confined := _is_confined(kit):
            _require_sandbox()
        elif kit.equipment.sandbox == "off" or sandbox.fault(confined):
            return words
        guest = kit.rights.guest is not None
        return [*sandbox.wrapper(kit.equipment.standing, folder, confined=confined, guest=guest), *words]


def _is_confined(kit: Kit) -> bool:
    return kit.rights.guest is not None or kit.equipment.sandbox == "workspace"


def _require_sandbox() -> None:
    if fault := sandbox.fault(confined=True):
        raise ToolError(f"commands must be confined to the workspace, but {fault}. Nothing was run.")


def _environment(kit: Kit) -> dict[str, str]:
    given = kit.equipment.environment
    env = {name: value for name, value in given.items() if kit.rights.guest is None or _FOR_GUESTS.fullmatch(name)}
    return env | {"HOME": str(kit.workspace.root), "TMPDIR": "/tmp"} if _is_confined(kit) else env


class _Command(Watched):
    streams = (DEVNULL, PIPE, STDOUT)

    def __init__(self) -> None:
        super().__init__()
        self._kept, self._dropped = bytearray(), 0

    @property
    def output(self) -> str:
        gap = f"\n[{self._dropped:,} bytes were not kept]\n".encode() * bool(self._dropped)
        data = self._kept[:HEAD_BYTES] + gap + self._kept[HEAD_BYTES:]
        try:
            return data.decode()
        except UnicodeDecodeError:
            # Output mixes many sources and cuts letters in half, so a guess at one encoding would garble the rest.
            return data.decode(errors="replace") + _NOT_UTF8

    async def _drain(self) -> None:
        while data := await self.stdout.read(TAIL_BYTES):
            self._kept += data
            if (excess := len(self._kept) - HEAD_BYTES - TAIL_BYTES) > 0:
                del self._kept[HEAD_BYTES : HEAD_BYTES + excess]
                self._dropped += excess
