"""Carries out one plan.

The plan is the first line of the input, and the end of the input means that the command must end. The command writes
to the warden's output. The report is the last line of the error stream.
"""

import json
import os
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

from . import bubblewrap, family, landlock, links, newcomers, requests, scratch, seatbelt
from .guarding import Guard, put_back_abandoned
from .home import Home
from .launch import Launch
from .measuring import Meter
from .plan import Report, SandboxPlan

_INPUT = 0


def main() -> None:
    plan = SandboxPlan(**json.loads(sys.stdin.buffer.readline()))
    try:
        report = _run_confined(plan) if plan.confined else _run_unconfined(plan)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        report = Report(fault=str(error))
    with suppress(BrokenPipeError):  # the gateway has died
        print("\n" + json.dumps(report._asdict()), file=sys.stderr, flush=True)


def _run_unconfined(plan: SandboxPlan) -> Report:
    mechanisms = {"bubblewrap": bubblewrap.unconfined, "Landlock": landlock.unconfined}
    return _run(plan, mechanisms.get(plan.mechanism, seatbelt.unconfined)(plan), None)


def _run_confined(plan: SandboxPlan) -> Report:
    os.makedirs(plan.state, 0o700, exist_ok=True)
    with scratch.folder(plan) as own:
        earlier = put_back_abandoned(plan.state)
        home = Home(plan, own)
        guard, launch = _prepare(plan, own)
        writable = [*landlock.writable_parts(guard.plan), own]
        try:
            report = _run(plan._replace(env=scratch.environment(plan, own), writable=writable), launch, guard)
            left_in_home, about_home = home.save()  # before the guard looks, since it may hold a guarded name
        finally:
            put_back = (*earlier, *guard.put_back().values())
            guard.close()
        return report._replace(put_back=put_back, left_in_home=left_in_home, about_home=about_home)


def _prepare(plan: SandboxPlan, own: str) -> tuple[Guard, Launch]:
    guard = Guard(plan)
    try:
        # The guard knows files by their inodes, and the gateway may use a folder that it made before the record.
        has_new_inodes = links.separate(plan, [*guard.survey.ordinary, *guard.survey.files])
        while has_new_inodes or newcomers.found(guard.plan):
            guard.close()
            guard, has_new_inodes = Guard(plan), False
        if plan.mechanism == "Landlock":
            launch = landlock.confined(guard.plan, own)
        elif plan.mechanism == "bubblewrap":
            launch = bubblewrap.confined(plan, own, guard.survey)
        else:
            launch = seatbelt.confined(plan, own, guard.survey)
        guard.note_start(launch)
    except OSError:
        guard.close()
        raise
    return guard, launch


def _run(plan: SandboxPlan, launch: Launch, guard: Guard | None) -> Report:
    """Returns when the command and all that it started have ended."""
    if select.select([_INPUT], [], [], 0)[0]:
        return Report(-signal.SIGTERM)  # it was stopped while the folders were surveyed

    def prepare_child() -> None:
        if plan.confined and sys.platform == "linux":
            _weaken(plan)
        if launch.restrict:
            launch.restrict()

    signals = _signal_pipe()
    processes = family.Family()
    report = Report()
    child = subprocess.Popen(
        launch.words,
        stdin=subprocess.DEVNULL,
        stderr=sys.stdout,
        cwd=plan.folder,
        env=plan.env,
        pass_fds=launch.descriptors,
        start_new_session=True,
        preexec_fn=prepare_child,
    )
    processes.head = child.pid
    try:
        report = _watch(plan, processes, guard, signals, launch)
    finally:
        processes.end(gently=not report.ended_for, spared=child.pid if plan.mechanism == "bubblewrap" else 0)
    return report


def _watch(plan: SandboxPlan, processes: family.Family, guard: Guard | None, signals: int, launch: Launch) -> Report:
    """Returns when the command has ended, or must be ended."""
    listener = launch.listener() if launch.listener else None
    sources = [_INPUT, signals] if listener is None else [_INPUT, signals, listener]
    meter = Meter(plan, processes, guard) if guard else None
    while (status := processes.reap()) is None:
        ready = select.select(sources, [], [], max(meter.due_at - time.monotonic(), 0) if meter else None)[0]
        if _INPUT in ready or (signals in ready and signal.SIGTERM in os.read(signals, 4096)):
            return Report(-signal.SIGTERM)
        if listener is not None and listener in ready:
            requests.answer(listener, plan.writable)
        if meter and time.monotonic() >= meter.due_at and (cause := meter.measure()):
            return Report(-signal.SIGKILL, cause)
    left_children = os.path.lexists(launch.left_mark) if launch.left_mark else processes.outlives_head()
    return Report(status, left_children=left_children)


def _signal_pipe() -> int:
    """Returns a descriptor that gets a byte for each child that ends, and for SIGTERM."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return reading


def _weaken(plan: SandboxPlan) -> None:
    """Limits the harm that the command can do between two measurements."""
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # if the machine runs out of memory, the kernel ends the command and not the gateway
    # This limit counts all of the user's tasks, so it leaves room for every task that the machine has now.
    with suppress(OSError, ValueError, IndexError), open("/proc/loadavg") as file:
        ceiling = int(file.read().split()[3].partition("/")[2]) + 2 * plan.tasks
        resource.setrlimit(resource.RLIMIT_NPROC, (ceiling, ceiling))
