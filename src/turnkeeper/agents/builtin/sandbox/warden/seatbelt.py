"""Starts a command under macOS's `sandbox-exec`. This has not been run on a Mac, so only the probe vouches for it.

In a profile the last rule that matches wins, and rules match real paths. Paths are passed as parameters, so that no
file's name is ever read as part of the profile.
"""

import os
from collections.abc import Iterable

from . import paths
from .launch import Launch
from .plan import SandboxPlan
from .survey import Survey

LOCKED_PLACES = 200

_CONFINED = """
(deny default)
(allow process-exec process-fork ipc-posix-sem file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
_NETWORK = """
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"""
_UNCONFINED = """
(allow default)
(deny process-info*)
(allow process-info* (target same-sandbox))
"""


class _Profile:
    def __init__(self, start: str) -> None:
        self._lines = ["(version 1)", start.strip()]
        self._paths: list[str] = []

    def add(self, rule: str, places: Iterable[str], match: str = "subpath") -> None:
        for place in places:
            self._lines.append(f'({rule} ({match} (param "P{len(self._paths)}")))')
            self._paths.append(place)

    def share(self, plan: SandboxPlan, scratch: list[str]) -> None:
        """Adds the plan's places, each after the folders that hold it, so that the innermost decides."""
        rules = {os.path.realpath(place): "allow file-read*" for place in [*plan.readable, *plan.fixed]}
        rules |= dict.fromkeys([*plan.writable, *scratch], "allow file-read* file-write*")
        rules |= dict.fromkeys(plan.others, "deny file-write*")
        rules |= dict.fromkeys(plan.hidden, "deny file-read-data file-write*")
        for place in sorted(rules, key=lambda place: place.split("/")):
            self.add(rules[place], [place])
        self.add("deny file-write*", plan.fixed)

    def words(self, plan: SandboxPlan) -> list[str]:
        parameters = (f"-DP{number}={path}" for number, path in enumerate(self._paths))
        return [plan.program, "-p", "\n".join(self._lines), *parameters, "--", *plan.words]


def unconfined(plan: SandboxPlan) -> Launch:
    profile = _Profile(_UNCONFINED)
    profile.share(plan, [])
    return Launch(profile.words(plan))


def confined(plan: SandboxPlan, scratch: str, survey: Survey) -> Launch:
    profile = _Profile(_CONFINED + _NETWORK if plan.network else _CONFINED)
    profile.share(plan, [scratch])
    locked = paths.nearest(survey.places, plan.folder)[:LOCKED_PLACES]
    profile.add("deny file-write*", locked)
    # A rule does not move with its folder, so the folders above must stay where they are.
    closed = (*locked, *plan.fixed, *plan.others, *plan.hidden)
    above = {folder for place in closed for folder in paths.between(place, plan.writable)}
    profile.add("deny file-write-unlink", sorted(above), "literal")
    return Launch(profile.words(plan), locked=tuple(locked))
