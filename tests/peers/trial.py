"""A trial is one scenario, or one round of the benchmark, on one gateway.

Each runs as a process in a network namespace of its own, which has only loopback. The peers call home, and two of them
listen on fixed ports. A trial leaves its result, the gateway's log, the chats and the model's requests in its folder.
"""

import asyncio
import fcntl
import json
import logging
import shutil
import signal
import socket
import struct
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

from tests.peers.gateways import GATEWAYS, Gateway
from tests.peers.measure import measure
from tests.peers.scenarios import SCENARIOS
from tests.peers.world import DoesNotApply, Failed, World, open_world

BENCHMARK = "benchmark"  # in place of a scenario's name
UNSHARE = ["unshare", "--map-root-user", "--net"]
ROOT = Path(__file__).parents[2]
# A failure is not held against a gateway that was in line for a core for more than this share of a wait that ran out.
TOO_STARVED = 0.25


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    DOES_NOT_APPLY = "does not apply"
    BUSY = "machine busy"
    NOT_JUDGED = "not judged"  # the gateway never got as far as the model, or the trial itself broke


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    reason: str = ""
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def is_final(self) -> bool:
        """Whether it says something about the gateway, so that there is no need to try again."""
        return self.verdict not in (Verdict.BUSY, Verdict.NOT_JUDGED)

    def save(self, folder: Path) -> None:
        (folder / "result.json").write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, folder: Path) -> "Result | None":
        if not (folder / "result.json").exists():
            return None
        saved = json.loads((folder / "result.json").read_text())
        return cls(Verdict(saved["verdict"]), saved["reason"], saved["figures"])


# Outside the namespace


def check_namespaces() -> None:
    """Exits with the cause if this user cannot make a network namespace."""
    if not shutil.which("unshare"):
        sys.exit("The comparison needs Linux, and the command `unshare` from util-linux.")
    tried = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    if tried.returncode:
        sys.exit(f"The comparison needs network namespaces, but `unshare -rn true` says: {tried.stderr.strip()}")


async def run_trial(gateway: Gateway, name: str, folder: Path) -> Result:
    """Runs a trial in a new namespace, and replaces what an earlier one left in the folder."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    command = [*UNSHARE, sys.executable, "-m", "tests.peers.trial", gateway.name, name, folder]
    with (folder / "trial.log").open("wb") as log:
        # In a session of its own, so that Ctrl-C reaches it only once, as the SIGTERM below.
        process = await asyncio.create_subprocess_exec(
            *command, cwd=ROOT, stdout=log, stderr=log, start_new_session=True
        )
    try:
        await process.wait()
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
    return Result.load(folder) or Result(Verdict.NOT_JUDGED, f"see {folder / 'trial.log'}")


# Inside the namespace


def bring_up_loopback() -> None:
    """Does what `ip link set lo up` does, and refuses to go on where another network can be reached."""
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if routes:
        sys.exit("A trial runs only in a network namespace of its own. Use `make compare` or `make bench-peers`.")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


async def judge(world: World, name: str) -> Result:
    try:
        if name == BENCHMARK:
            return Result(Verdict.PASSED, figures=await measure(world))
        await world.start()
        await SCENARIOS[name].play(world)
    except Failed as complaint:
        if world.starved > TOO_STARVED:
            return Result(Verdict.BUSY, f"it was in line for a core for {world.starved:.0%} of a wait: {complaint}")
        if not world.model.asks:
            return Result(Verdict.NOT_JUDGED, f"it never asked the model anything: {complaint}")
        return Result(Verdict.FAILED, str(complaint))
    except DoesNotApply as why:
        # Every scenario was written for Turnkeeper, so it has no such excuse.
        return Result(Verdict.FAILED if world.gateway.ours else Verdict.DOES_NOT_APPLY, str(why))
    return Result(Verdict.PASSED)


def save_what_was_seen(world: World, folder: Path) -> None:
    """Writes each chat, the gist of each request to the model, and the whole of the last one."""
    asks = world.model.asks
    seen = {
        "chats": {chat: world.telegram.screen(chat) for chat in world.telegram.chats},
        "requests": [{"open": ask.open_questions, "tool_results": len(ask.tool_results)} for ask in asks],
        "last_request": asks[-1].body["messages"] if asks else None,
    }
    (folder / "seen.json").write_text(json.dumps(seen, indent=1))


async def main(gateway: Gateway, name: str, folder: Path) -> None:
    task = asyncio.current_task()
    assert task
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)  # so that the gateway ends with us
    group_photos = name != BENCHMARK and SCENARIOS[name].group_photos
    async with open_world(gateway, folder, group_photos) as world:
        try:
            result = await judge(world, name)
        finally:
            save_what_was_seen(world, folder)
    if result.verdict == Verdict.PASSED:
        shutil.rmtree(world.site.home, ignore_errors=True)
    result.save(folder)


if __name__ == "__main__":
    # A killed gateway drops its connections, which is no news.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], ConnectionError))
    )
    bring_up_loopback()
    asyncio.run(main(GATEWAYS[sys.argv[1]], sys.argv[2], Path(sys.argv[3])))
