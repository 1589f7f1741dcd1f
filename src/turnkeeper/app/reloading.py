"""Keeps a running gateway's settings the same as its files.

The files are the truth. Whoever changes a setting only writes them, and the gateway reads and checks all of them again
before it swaps the result in. A caller in the gateway's process need not wait for it to notice: it can await
`LiveSettings.reload`. A command in another process can learn the outcome from `wait_for_gateway`.
"""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from turnkeeper.app.settings import load
from turnkeeper.config import mcp_entries, writers
from turnkeeper.config.settings import Settings, home
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)

FILES = (".env", "config.toml", mcp_entries.FILE)
LOOK_EVERY_S = 1.0
SETTLE_S = 0.3  # for which changed files must stay as they are, since their writer may not have finished
EMPTIED_S = 5.0  # the same if one has been emptied or removed, or may still be being written
ANSWER_S = 10  # for which a command waits to hear the outcome

_OUTCOME_FILE = "reload.json"
_MCP_SERVERS = "turnkeeper_mcpservers"

Swap = Callable[[], Awaitable[None]]  # puts checked settings in force, or else raises before it has changed anything
Prepare = Callable[[Settings], Swap]  # runs in a thread, changes nothing that is in use, and may raise `SetupError`
Tell = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class Outcome:
    """What came of reading the files. A setting is named as its variable is, such as TURNKEEPER_MODEL."""

    applied: tuple[str, ...] = ()  # the settings that this reading changed
    need_restart: tuple[str, ...] = ()  # all that differ from what is in force, and stay so until a restart
    fault: str = ""  # why nothing was changed, in whole sentences and without secrets


class LiveSettings:
    """Holds the settings that are in force. Making it reads them, and raises `SetupError` if they are wrong."""

    def __init__(self, *, publishes: bool = False) -> None:
        """With `publishes`, the outcome of each reload is left where `wait_for_gateway` finds it."""
        self._publishes = publishes
        self._stamp = stamp()  # of the files as they were last read, whatever came of it
        self.current, self._values = _read()
        self.fault = ""  # why the files are not in force, if they are not
        self.need_restart: tuple[str, ...] = ()
        self.prepare: Prepare = lambda _: _nothing
        self.tell_admins: Tell = _nothing
        self._at_start = self._values
        self._reloading = asyncio.Lock()

    def pin(self, **in_use: Any) -> None:
        """Records what a setting that needs a restart came to at the start, such as the port that was free."""
        self.current = self.current.model_copy(update=in_use)
        self.current.mask.add(self.current.secrets)

    async def reload(self) -> Outcome:
        """Reads the files now, and puts them in force. If they are wrong, nothing changes and the outcome says why."""
        return await asyncio.shield(self._reload())  # a client that leaves must not stop a swap halfway

    async def watch(self) -> None:
        """Reloads whenever the files have changed, until it is cancelled."""
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            seen = await asyncio.to_thread(stamp)  # the home folder may be on a network's disk
            still_s = 0.0
            while seen != self._stamp:
                may_grow = await asyncio.to_thread(_may_be_unfinished, self._stamp, seen)
                if still_s >= (EMPTIED_S if may_grow else SETTLE_S):
                    await self.reload()
                    break
                await asyncio.sleep(SETTLE_S)
                earlier, seen = seen, await asyncio.to_thread(stamp)
                still_s = still_s + SETTLE_S if seen == earlier else 0

    async def _reload(self) -> Outcome:
        async with self._reloading:
            earlier_fault, earlier_waiting = self.fault, self.need_restart
            applied = await self._read_and_swap()
            outcome = Outcome(applied, self.need_restart, self.fault)
            if self._publishes:
                await asyncio.to_thread(_publish, self._stamp, outcome)
            if earlier_fault and not self.fault:
                log.info("The files of settings are right again.")
            if applied:
                log.info("New settings are in force: %s.", ", ".join(applied))
            if self.fault and self.fault != earlier_fault:
                await self.warn(f"The settings were not changed, and the earlier ones stay in force. {self.fault}")
            if new := [name for name in self.need_restart if name not in earlier_waiting]:
                await self.warn(f"The change of {', '.join(new)} takes effect when the gateway is restarted.")
            return outcome

    async def _read_and_swap(self) -> tuple[str, ...]:
        """Returns the names of the settings that it has changed."""
        while True:
            seen = await asyncio.to_thread(stamp)
            if unfinished := await asyncio.to_thread(_being_written):
                # The stamp stays as it was, so the files are looked at again.
                self.fault = f"A program has {unfinished[0]} open for writing. It is read once that has been closed."
                return ()
            fault = ""
            try:
                read, values = await asyncio.to_thread(_read)
                settings = self._with_what_lasts(read)
                swap = await asyncio.to_thread(self.prepare, settings)
            except SetupError as error:
                fault = str(error)
            except Exception as error:
                log.exception("The settings could not be read.")
                fault = f"Reading them failed ({type(error).__name__}). The gateway's log has the details."
            if seen == await asyncio.to_thread(stamp):
                break
            await asyncio.sleep(SETTLE_S)  # they were written meanwhile, so this may be half of each version
        self._stamp, self.fault = seen, self.current.mask(fault)
        if fault:
            return ()
        lasting = _lasting(settings)
        applied = (name for name in values if name not in lasting and values[name] != self._values[name])
        names = tuple(map(str.upper, applied))
        earlier, self.current = self.current, settings
        try:
            await swap()
        except Exception as error:
            log.exception("The settings could not be put in force.")
            self.current, self.fault = earlier, f"Applying them failed ({type(error).__name__}). Save them again."
            return ()
        self._values = values
        self.need_restart = tuple(name.upper() for name in lasting if values[name] != self._at_start[name])
        return names

    def _with_what_lasts(self, read: Settings) -> Settings:
        """Returns the settings that were read, with the process's one mask and the values that need a restart.

        So an old key stays masked, and a step that began on the old settings masks the new keys too.
        """
        mask = self.current.mask
        mask.include(read.mask)
        settings = read.model_copy()
        # Not by `update`, after which they would all count as having been set.
        vars(settings).update({name: getattr(self.current, name) for name in _lasting(read)}, mask=mask)
        return settings

    async def warn(self, text: str) -> None:
        """Tells the log and the admins."""
        log.warning("%s", text)
        try:
            await self.tell_admins(text)
        except Exception as error:
            log.error("The admins could not be told of that: %r", error)


def stamp() -> list[str]:
    """Returns a text for each file of settings, which changes whenever the file does. It reads none of them."""
    folder = home()
    return [_stamp_of(folder / name) for name in FILES]


def _stamp_of(file: Path) -> str:
    """Returns nothing for a file that is empty or missing. It follows a link."""
    try:
        stat = file.stat()
    except FileNotFoundError:
        return ""
    except OSError as error:
        return f"error {error.errno}"
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" if stat.st_size else ""


def _being_written() -> list[str]:
    """Returns the files that a program has open for writing. The first half of one may be valid, and lack a guard."""
    return [name for name in FILES if writers.is_open(home() / name)]


def _may_be_unfinished(before: list[str], now: list[str]) -> bool:
    """Returns whether a file that has changed between the two stamps deserves the longer wait."""
    for name, old, new in zip(FILES, before, now, strict=True):
        if old == new:
            continue
        is_open = writers.is_open(home() / name)
        is_same_file = old.split()[:1] == new.split()[:1]  # one that a rename has put there came whole
        if not new or is_open or (is_open is None and is_same_file):
            return True
    return False


def wait_for_gateway() -> Outcome | None:
    """Waits until the `serve` of this home folder has read the files as they now are, and returns what came of it.

    It is for a command that has just changed them. It returns None if no gateway is running, or if none answers.
    """
    from turnkeeper.app import admin_token

    deadline = time.monotonic() + ANSWER_S
    while admin_token.is_published() and time.monotonic() < deadline:
        if outcome := last_outcome():
            return outcome
        time.sleep(0.05)
    return None


def last_outcome() -> Outcome | None:
    """Returns what a gateway made of the files as they now are, or None if none has reloaded them."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        found = json.loads((home() / _OUTCOME_FILE).read_text())
        if found["stamp"] == stamp():
            return Outcome(tuple(found["applied"]), tuple(found["need_restart"]), found["fault"])
    return None


def forget_outcome() -> None:
    """Removes an earlier gateway's outcome, since what waited for a restart has now had one."""
    with suppress(OSError):
        (home() / _OUTCOME_FILE).unlink()


def _publish(of_files: list[str], outcome: Outcome) -> None:
    with suppress(OSError):  # on a full disk, a command that waits says that it has heard nothing
        (home() / _OUTCOME_FILE).write_text(json.dumps({"stamp": of_files, **asdict(outcome)}))


def _read() -> tuple[Settings, dict[str, Any]]:
    settings = load()
    _ = settings.mask  # making it reads files too
    return settings, _values(settings)


def _values(settings: Settings) -> dict[str, Any]:
    """Returns each setting's value by its name. The MCP servers include those of mcp.json."""
    return {name: getattr(settings, name) for name in settings.declarations()} | {_MCP_SERVERS: settings.mcp_servers()}


def _lasting(settings: Settings) -> list[str]:
    return [name for name, about in settings.declarations().items() if about.needs_restart]


async def _nothing(*_: object) -> None:
    pass
