"""Decides what a sandboxed command may reach."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from turnkeeper.agents.builtin import protected
from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.agents.builtin.sandbox import identity, toolchains
from turnkeeper.agents.builtin.sandbox.warden.plan import Mechanism, SandboxPlan, is_within
from turnkeeper.agents.workspace import HOME, Workspace

TASKS = 1024
SECRETS = 300  # each takes a mount to hide, so with more than this a guest's command sees no skill
STATE = "commands"  # in the home folder

_PACKAGE = str(Path(__file__).parents[3])

# The rest of the environment may hold the owner's keys to other things.
_FOR_GUESTS = re.compile(r"PATH|LANG|LC_\w+|TZ")
_FOR_ADMINS = re.compile(
    rf"{_FOR_GUESTS.pattern}|USER|LOGNAME|EMAIL|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|VIRTUAL_ENV|CONDA_PREFIX"
    r"|GOROOT|JAVA_HOME|PYENV_(ROOT|VERSION)|RUSTUP_(HOME|TOOLCHAIN)|LD_LIBRARY_PATH|PYTHONPATH|NODE_PATH"
)


@dataclass(frozen=True)
class Sandbox:
    """Names a way to confine commands."""

    mechanism: Mechanism
    program: str = ""


@dataclass(frozen=True)
class Scope:
    """Holds the folders and the environment that a turn's commands start from."""

    instructions: Instructions
    workspace: Workspace
    environment: Mapping[str, str]
    guest: bool

    @cached_property
    def folders(self) -> list[str]:
        return list(map(str, self.workspace.writable))

    @cached_property
    def fixed(self) -> list[str]:
        """Lists what must stay read-only: the persona, the skills, and the gateway's own code if it is in reach."""
        code = map(os.path.realpath, (_PACKAGE, sys.prefix, sys.base_prefix))
        places = {place for place in code if is_within(place, self.folders)}
        places.update(map(str, self.workspace.instruction_places))
        return sorted(places - set(self.hidden))

    @cached_property
    def hidden(self) -> list[str]:
        places = {*self.workspace.hidden}
        if self.guest:
            secrets = set(islice(_secrets_of_skills(self.workspace), SECRETS + 1))
            skills = {place for place in self.workspace.instruction_places if place.is_dir()}
            places |= {self.workspace.base, *(secrets if len(secrets) <= SECRETS else skills)}
        return sorted(map(str, places))

    def make_others(self) -> None:
        """Makes the places of `others`, or else a command could leave files there for the first guest."""
        for place in self.places_of_others:
            with suppress(FileExistsError):
                place.mkdir()

    @property
    def places_of_others(self) -> list[Path]:
        return [] if self.guest else [self.workspace.base / kind for kind in ("guests", "groups")]

    @property
    def others(self) -> list[str]:
        """Lists the places of the guests' and the groups' folders, where an admin's data would be read by others."""
        return [str(place) for place in self.places_of_others if place.is_dir() and not place.is_symlink()]


@dataclass(frozen=True)
class Command:
    words: list[str]
    folder: Path
    writable: Sequence[Path]  # the turn's other folders can only be read
    confined: bool
    network: bool
    memory_mb: int
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # that only this command gets
    has_keys: bool = False  # among those
    may_reach_others: bool = False  # it was allowed to write in guests' and groups' folders, as under Landlock


def obstacle(sandbox: Sandbox, scope: Scope) -> str:
    """Returns why this sandbox cannot confine a command in these folders, or nothing."""
    if sandbox.mechanism == "Landlock":
        for place in (*scope.hidden, *scope.fixed):
            if is_within(place, scope.folders):
                return f"Landlock cannot protect {place}, which is inside a folder that commands may write"
    return ""


def exposes_guests(sandbox: Sandbox, scope: Scope) -> bool:
    """Returns whether a guest or another group has a folder, which Landlock cannot keep read-only."""
    if sandbox.mechanism != "Landlock":
        return False
    return any(folder != scope.workspace.shared for place in scope.others for folder in Path(place).glob("*"))


def plan(sandbox: Sandbox, scope: Scope, command: Command) -> SandboxPlan:
    """Returns what the warden is told for this command."""
    instructions = scope.instructions
    env = dict(scope.environment)
    if command.confined and sandbox.mechanism != "Landlock":  # which could not close them
        scope.make_others()
    writable, others = _divide(scope, command)
    read_only = [folder for folder in scope.folders if folder not in writable]
    named = [str(place) for place in (instructions.persona, instructions.skills.folder)]
    readable = [*(place for place in named if os.path.realpath(place) in scope.fixed), *scope.fixed]
    links, files = {}, {}
    if command.confined:
        readable += toolchains.of_system()
        if not scope.guest:
            links = toolchains.in_home(env)
            trusted = env | {"PATH": trusted_path(env, scope.folders)}
            readable += [*links.values(), *toolchains.named_in(trusted)]
            files = identity.git_files(trusted, command.folder)
        passed = _FOR_GUESTS if scope.guest else _FOR_ADMINS
        env = {name: value for name, value in env.items() if passed.fullmatch(name)}
        env["GIT_CONFIG_NOSYSTEM"] = "1"  # that file may hold credentials, and git gives up if it is denied it
    return SandboxPlan(
        mechanism=sandbox.mechanism,
        program=sandbox.program,
        words=command.words,
        env={**env, **command.variables},
        folder=str(command.folder),
        state=str(instructions.home / STATE),
        writable=writable,
        readable=_outermost(readable, scope) + read_only,
        fixed=scope.fixed,
        others=others,
        for_newcomers=_for_newcomers(sandbox, scope, command, writable),
        hidden=scope.hidden,
        guarded=list(protected.GUARDED),
        guarded_in_git=list(protected.IN_GIT_FOLDER),
        aside=protected.SET_ASIDE,
        home_links=links,
        home_files=files,
        # What an earlier command left there could steer this one, so it must have nothing that they lacked.
        lasting_home="" if command.network or command.has_keys else str(scope.workspace.root / HOME),
        confined=command.confined,
        network=command.network,
        named_sockets=not read_only,
        memory_bytes=command.memory_mb * 2**20,
        tasks=TASKS,
    )


def _for_newcomers(sandbox: Sandbox, scope: Scope, command: Command, writable: list[str]) -> list[str]:
    """Returns the places of others' folders that a command could write without having asked for that."""
    if sandbox.mechanism != "Landlock" or command.may_reach_others:
        return []
    return [place for place in map(str, scope.places_of_others) if is_within(place, writable)]


def _divide(scope: Scope, command: Command) -> tuple[list[str], list[str]]:
    """Returns the folders that a command may write, and the places of other people's folders inside them."""
    if not command.confined:
        return scope.folders, []
    shared = [str(scope.workspace.shared)] if scope.workspace.shared else []
    # A command may be given just the folder that it runs in, and that may be one of hooks, a skill's or a guest's.
    given = (str(folder) for folder in command.writable if not protected.runs_later(folder / "file"))
    writable = [one for one in given if is_within(one, shared) or not is_within(one, [*scope.fixed, *scope.others])]
    others = [place for place in scope.others if is_within(place, writable)]
    return writable + [folder for folder in shared if is_within(folder, others)], others


def _outermost(places: Iterable[str], scope: Scope) -> list[str]:
    """Leaves out what is missing or covered already, and what a command could have turned into a link."""
    kept: list[str] = []
    for place in sorted({os.path.normpath(place) for place in places if place.startswith("/")} - {"/"}):
        if is_within(place, scope.hidden):
            wanted = os.path.realpath(place) in scope.fixed
        else:
            wanted = not is_within(place, kept) and not _passes_through(place, scope.folders)
        if wanted and os.path.exists(place):  # noqa: PTH110 (Path's raises)
            kept.append(place)
    return kept


def _passes_through(place: str, folders: list[str]) -> bool:
    """Returns whether the way to a place leads through one of the folders, from where a command could redirect it."""
    return any(is_within(os.path.realpath(part), folders) for part in (Path(place), *Path(place).parents))


def trusted_path(env: Mapping[str, str], writable: list[str]) -> str:
    """Returns the PATH without the folders in which a command could have put a program."""
    folders = (folder for folder in env.get("PATH", os.defpath).split(os.pathsep) if folder.startswith("/"))
    return os.pathsep.join(folder for folder in folders if not _passes_through(f"{folder}/git", writable))


def _secrets_of_skills(workspace: Workspace) -> Iterator[Path]:
    """Yields the files and folders among the skills that the file tools refuse to this turn."""
    for place in workspace.instruction_places:
        for above, folders, files in os.walk(place):
            paths = (Path(above, name) for name in (*folders, *files))
            refused = [path for path in paths if not path.is_symlink() and workspace.objection(path)]
            folders[:] = (name for name in folders if Path(above, name) not in refused)
            yield from refused
