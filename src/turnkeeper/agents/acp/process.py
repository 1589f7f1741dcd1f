"""Starts an ACP agent's process, which serves the SDK as its transport."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from turnkeeper.agents.acp import claude_code
from turnkeeper.agents.watched import Peer
from turnkeeper.core.failure import Failed, Failure, Kind


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    env: Mapping[str, str] = field(repr=False)
    login: str = ""  # what to do when it asks for a login


class Process(Peer):
    @classmethod
    async def start(cls, name: str, launch: Launch, folder: str) -> Self:
        if not Path(folder).is_dir():
            raise Failed(Failure(Kind.SETUP, f"there is no folder {folder}", fix="Create it, or choose one with /cwd."))
        if Path(folder).resolve() != Path(
            folder
        ):  # a command can put a link in the place of a folder that was approved
            cause = f"the folder {folder} has become a link to another"
            raise Failed(Failure(Kind.SETUP, cause, fix="Put the folder back, or choose one with /cwd."))
        program = shutil.which(launch.command[0], path=launch.env.get("PATH"))
        if program is None:
            fix = "Install it, or give its full path in the settings."
            raise Failed(Failure(Kind.SETUP, f"the command {launch.command[0]} was not found", fix=fix))
        env = await claude_code.environment(launch.command, launch.env)
        process = cls(name, "ACP")
        await process.spawn((Path(program).absolute(), *launch.command[1:]), env, folder)
        return process

    async def send(self, message: dict[str, Any]) -> None:
        """Sends a message. A reply to an agent that has just died is dropped, since its turn reports the death."""
        try:
            await super().send(message)
        except ConnectionError:
            if "method" in message:
                raise
