"""Reads what a skill's head says that it needs, in the forms of OpenClaw, nanobot and Hermes."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from turnkeeper.core.text import one_line

_GATEWAYS = ("openclaw", "clawdbot", "clawdis", "nanobot")  # keys under `metadata`, which all have one form
_SYSTEMS = {"darwin": "macOS", "macos": "macOS", "linux": "Linux", "win32": "Windows", "windows": "Windows"}
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")


@dataclass(frozen=True)
class Needs:
    systems: tuple[str, ...] = ()  # any one of them will do
    programs: tuple[tuple[str, ...], ...] = ()  # one of each group
    required: tuple[str, ...] = ()  # variables
    optional: tuple[str, ...] = ()
    openclaw_settings: tuple[str, ...] = ()  # each stands for a part of OpenClaw, which is not here
    primary: str = ""  # the variable that gets the `apiKey` of its entry in OpenClaw's settings
    openclaw_entry: str = ""  # the name of that entry, if it is not the skill's

    @property
    def variables(self) -> tuple[str, ...]:
        return self.required + self.optional

    def unmet_by_machine(self) -> Iterator[str]:
        """Yields what this machine lacks, apart from variables."""
        if self.systems and _SYSTEMS.get(sys.platform, sys.platform) not in self.systems:
            yield " or ".join(self.systems)
        for group in self.programs:
            if not any(map(find_program, group)):
                yield f"the program {' or '.join(group)}"
        yield from (f"OpenClaw's {setting}" for setting in self.openclaw_settings)

    def __str__(self) -> str:
        parts = [" or ".join(self.systems), *(" or ".join(group) for group in self.programs), *self.required]
        parts += (f"{name} (optional)" for name in self.optional)
        parts += (f"OpenClaw's {setting}" for setting in self.openclaw_settings)
        return ", ".join(filter(None, parts))


def find_program(name: str, path: str | None = None) -> str | None:
    """Returns a program's path. Skills often say `python`, which many systems have only as `python3`."""
    return shutil.which(name, path=path) or (shutil.which("python3", path=path) if name == "python" else None)


def read(head: Mapping[str, object]) -> Needs:
    """Returns the needs. Whatever has another shape than expected is passed over, as those gateways do."""
    metadata = _table(head.get("metadata"))
    claw = next((_table(metadata[key]) for key in _GATEWAYS if key in metadata), {})
    requires, prerequisites = _table(claw.get("requires")), _table(head.get("prerequisites"))

    required, optional = _texts(prerequisites.get("env_vars")), _texts(claw.get("primaryEnv"))
    programs: list[tuple[str, ...]] = [(name,) for name in _texts(prerequisites.get("commands"))]
    settings: list[str] = []
    if is_true(claw.get("always")):
        optional += _texts(requires.get("env"))
    else:
        required += _texts(requires.get("env"))
        programs += [*((name,) for name in _texts(requires.get("bins"))), tuple(_texts(requires.get("anyBins")))]
        settings = [name for name in _texts(requires.get("config")) if not name.startswith(("skills.", "browser."))]

    lists = head.get("required_environment_variables"), _table(head.get("setup")).get("collect_secrets")
    for entry in (entry for listed in (*lists, claw.get("envVars")) for entry in _list(listed)):
        about = _table(entry) or {"name": entry}
        is_required = is_true(about.get("required", "true")) and not is_true(about.get("optional"))
        kind = required if is_required and not about.get("required_for") else optional
        kind += _texts(about.get("name") or about.get("env_var"))

    systems = _texts(claw.get("os")) or _texts(head.get("platforms"))
    return Needs(
        tuple(dict.fromkeys(_SYSTEMS.get(name.lower(), name) for name in systems)),
        tuple(dict.fromkeys(filter(None, programs))),
        _variables(required),
        _variables(name for name in optional if name not in required),
        tuple(settings),
        primary="".join(_texts(claw.get("primaryEnv"))[:1]),
        openclaw_entry="".join(_texts(claw.get("skillKey"))[:1]),
    )


def is_true(value: object) -> bool:
    return isinstance(value, str) and value.lower() in ("true", "yes")


def _variables(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(_VARIABLE.fullmatch, names)))


def _table(value: object) -> Mapping[str, object]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _texts(value: object) -> list[str]:
    """Returns the texts of a list, or those that one text separates with commas."""
    texts = (part for item in _list(value) if isinstance(item, str) for part in item.split(","))
    return [one_line(text, 100) for text in texts if text.strip() not in ("", "null", "~")]
