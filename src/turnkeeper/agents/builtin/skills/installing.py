"""Chooses skills from a bundle, describes them, and puts them in place or takes them away."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp
from unicodedata import normalize

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.skills import reading
from turnkeeper.agents.builtin.skills.bundles import Bundle, File
from turnkeeper.agents.builtin.skills.reading import FILE, FILE_BYTES, Skill
from turnkeeper.agents.builtin.skills.shelf import SKILLS, Skills
from turnkeeper.core.text import clip, count

SET_ASIDE = "removed-skills"  # in the home folder


@dataclass(frozen=True)
class Choice:
    """Says which of a source's skills are wanted."""

    names: Sequence[str] = ()
    every: bool = False
    replace: bool = False  # one that has the name of an installed skill takes its place
    keep_keys: bool = False  # it may have the keys that the settings give to its name


@dataclass(frozen=True)
class SkillPlan:
    """One skill, ready to be written. Its `skill.folder` is where it will be."""

    skill: Skill
    files: dict[PurePosixPath, File]
    left_out: list[PurePosixPath]

    @property
    def checksum(self) -> str:
        listing = [(str(path), sha256(file.data).hexdigest(), file.executable) for path, file in self.files.items()]
        return sha256(ascii(sorted(listing)).encode()).hexdigest()[:20]

    def describe(self, skills: Skills) -> Iterator[str]:
        """Yields the lines that someone should read before they agree."""
        skill = self.skill
        yield f"{skill.name}: {clip(skill.description, 200)}"
        yield f"It needs {skill.needs}." if str(skill.needs) else "It declares no needs."
        if keys := skills.keys(skill):
            yield f"Its scripts will get {', '.join(keys)}."
        if obstacle := skills.obstacle(skill):
            yield obstacle
        size = sum(len(file.data) for file in self.files.values())
        yield f"It has {count(len(self.files), 'file')} of {size:,} bytes, with the checksum {self.checksum}."
        if self.left_out:
            yield f"Links are left out: {clip(', '.join(map(str, self.left_out)), 300)}."
        if os.path.lexists(skill.folder):
            yield f"It replaces {skill.folder}, which is set aside."


def plan(bundle: Bundle, choice: Choice, skills: Skills) -> list[SkillPlan]:
    """Returns a plan for each chosen skill. Raises `ValueError` if any of them cannot be installed."""
    found, faults = _skills_in(bundle)
    wanted = list(dict.fromkeys(map(reading.as_name, choice.names))) or [*found, *faults]
    known = clip(", ".join(sorted({*found, *faults})), 800)
    if not known:
        raise ValueError(f"it has no {FILE}")
    if len(wanted) > 1 and not choice.names and not choice.every:
        raise ValueError(f"it has several skills, so add --skill NAME or --all. They are {known}")
    installed = skills.scan().skills
    plans = []
    for name in wanted:
        if name not in found:
            raise ValueError(faults.get(name) or f"it has no skill {name}, only {known}")
        folder = installed[name].folder if name in installed else skills.folder / name
        if os.path.lexists(folder) and name not in installed and not _is_broken_skill(folder):
            raise ValueError(f"{folder} is in the way, and holds something else")
        if os.path.lexists(folder) and not choice.replace:
            raise ValueError(f"there is a skill {name} already; add --replace to replace it")
        if (keys := skills.granted(name)) and not choice.keep_keys:
            raise ValueError(
                f"[skills.{name}] in config.toml would give it {', '.join(keys)}, and may be meant for another skill "
                "of that name. To let it have that, install it in a terminal with --keep-keys"
            )
        plans.append(_plan_one(bundle, found[name], folder))
    if len({*installed, *wanted}) > SKILLS:
        raise ValueError(f"there can be at most {SKILLS} skills")
    return plans


def _skills_in(bundle: Bundle) -> tuple[dict[str, Skill], dict[str, str]]:
    """Returns the bundle's skills by name, and why each of the others cannot be read. The outermost one counts."""
    found: dict[str, Skill] = {}
    faults: dict[str, str] = {}
    folders = {path.parent for path in bundle.files if path.name == FILE}
    for folder in sorted(folders, key=lambda folder: (len(folder.parts), folder)):
        if folders.isdisjoint(folder.parents):
            data = bundle.files[folder / FILE].data
            try:
                if len(data) > FILE_BYTES:
                    raise ValueError(f"it must be a file of at most {FILE_BYTES // 1000} kB")
                skill = reading.parse(reading.as_text(data), Path(folder / FILE))
                found.setdefault(skill.name, skill)
            except ValueError as error:
                faults[reading.as_name(folder.name)] = f"{folder / FILE} cannot be used: {error}"
    return found, {name: fault for name, fault in faults.items() if name not in found}


def _plan_one(bundle: Bundle, skill: Skill, target: Path) -> SkillPlan:
    source = PurePosixPath(skill.folder)
    files = {path.relative_to(source): file for path, file in bundle.files.items() if path.is_relative_to(source)}
    # Where the file system ignores case, one would overwrite the other.
    if len({normalize("NFC", str(path)).casefold() for path in files}) < len(files):
        raise ValueError(f"the skill {skill.name} has two files whose names differ only in case")
    left_out = [path.relative_to(source) for path in bundle.left_out if path.is_relative_to(source)]
    return SkillPlan(replace(skill, file=target / FILE), files, left_out)


def _is_broken_skill(folder: Path) -> bool:
    try:
        reading.load(folder / FILE)
    except (OSError, ValueError):
        return (folder / FILE).exists()
    return False


def install(plan: SkillPlan, home: Path) -> Path | None:
    """Writes the skill beside its place and then moves it there. Returns where a skill that it replaced has gone."""
    target = plan.skill.folder
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".installing-", dir=target.parent) as scratch:
        draft = Path(scratch).resolve() / target.name
        for path, file in plan.files.items():
            nofollow.write(draft / path, [file.data], 0o755 if file.executable else 0o644)
        aside = _set_aside(target, home) if os.path.lexists(target) else None
        draft.rename(target)
    return aside


def remove(name: str, skills: Skills, home: Path) -> Path:
    """Takes a skill away, and returns where it has gone. A broken one goes by its folder's name."""
    name = reading.as_name(name)
    if skill := skills.scan().skills.get(name):
        return _set_aside(skill.folder, home)
    for file in skills.files():
        if reading.as_name(file.parent.name) == name:
            return _set_aside(file.parent, home)
    raise ValueError(f"there is no skill {name}")


def _set_aside(folder: Path, home: Path) -> Path:
    """Keeps the folder, since it may hold a sign-in or someone's own changes. Of a link, only the link is moved."""
    (home / SET_ASIDE).mkdir(mode=0o700, exist_ok=True)
    holder = mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=home / SET_ASIDE)
    return Path(shutil.move(folder, Path(holder, folder.name)))
