"""Looks at a confined command again and again while it runs. One that sleeps for hours costs next to nothing."""

import json
import sys
import time
from collections import Counter
from contextlib import suppress

from . import family, newcomers
from .guarding import Guard
from .plan import PUT_BACK, EndedFor, SandboxPlan

EVERY_S = 0.1
IDLE_EVERY_S = 1.0
SHORT_S = 10.0  # a command that runs for longer may be a job, beside which people and other turns go on working
SURVEY_EVERY_S = 5.0
SURVEY_SHARE = 0.02  # of the time, at most, so a large folder is surveyed less often
PUT_BACKS = 3  # of one file; then the command is ended


class Meter:
    def __init__(self, plan: SandboxPlan, processes: family.Family, guard: Guard) -> None:
        self._plan, self._processes, self._guard = plan, processes, guard
        self._active_at = time.monotonic()
        self._long_at = self._survey_at = self._active_at + SHORT_S
        self._is_surveyed = False  # since the command last ran
        self._times: dict[int, int] | None = None
        self._is_asleep = False  # two measurements in a row have found the same processes, and none had run
        self._put_backs: Counter[str] = Counter()
        self.due_at = self._active_at + EVERY_S

    def measure(self) -> EndedFor:
        """Returns why the command must be ended, or nothing."""
        if newcomers.found(self._guard.plan):
            return "newcomer"
        now = time.monotonic()
        # While none of its processes runs, it can start no other, take no memory and write no file.
        if not (self._is_asleep and self._times and family.processor_times(self._times) == self._times):
            members = self._processes.members()
            times = family.processor_times(members)
            self._is_asleep, self._times = times is not None and times == self._times, times
            self._active_at, self._is_surveyed = now, False
            if sum(member.threads for member in members.values()) > self._plan.tasks:
                return "tasks"
            if family.exceed_memory(members, self._plan.memory_bytes):
                return "memory"
            if self._guard.is_git_redirected():
                if now < self._long_at:
                    return "git"
                self._survey_at = now
        if now >= self._survey_at and not self._is_surveyed and not self._put_back():
            return "guarded"
        # Without Linux's clocks, each measurement starts a program.
        rests = now > (self._active_at + SHORT_S if sys.platform == "linux" else self._long_at)
        self.due_at = time.monotonic() + (IDLE_EVERY_S if rests else EVERY_S)
        return ""

    def _put_back(self) -> bool:
        """Puts back the guarded files, lest one stay planted for hours. Returns whether the command may go on."""
        began = time.monotonic()
        said = self._guard.put_back(goes_on=True)
        self._survey_at = began + max(SURVEY_EVERY_S, (time.monotonic() - began) / SURVEY_SHARE)
        self._is_surveyed = True
        if said:
            self._put_backs.update(said.keys())
            with suppress(BrokenPipeError):  # the gateway has died
                print(PUT_BACK + json.dumps(list(said.values())), file=sys.stderr, flush=True)
        return all(self._put_backs[path] < PUT_BACKS for path in said)
