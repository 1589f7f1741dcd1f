"""Finds the skills in a folder, and says which of them can run here."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from turnkeeper.agents.builtin.skills import reading
from turnkeeper.agents.builtin.skills.reading import FILE, Skill
from turnkeeper.config.skill_variables import SkillVariables
from turnkeeper.core.text import one_line

SKILLS = 200
DEPTH = 3  # folders may sort them into categories


@dataclass(frozen=True)
class Scan:
    """The skills that were found, by name, and a sentence for each that cannot be read."""

    skills: dict[str, Skill] = field(default_factory=dict)
    faults_by_file: dict[Path, str] = field(default_factory=dict)

    @property
    def faults(self) -> list[str]:
        return list(self.faults_by_file.values())


class Skills:
    """A folder of skills. Without `variables`, none of them gets a key."""

    def __init__(self, folder: Path, variables: SkillVariables | None = None) -> None:
        self.folder = folder
        self._variables = variables

    def scan(self) -> Scan:
        scan = Scan()
        for file in self.files():
            try:
                skill = reading.load(file)
                if skill.name in scan.skills:
                    raise ValueError(f"another skill is called {skill.name} too")
                if len(scan.skills) == SKILLS:
                    scan.faults_by_file[file] = f"Only the first {SKILLS} skills in {self.folder} are used."
                    break
                scan.skills[skill.name] = skill
                self.keys(skill)  # so that they are masked before any tool can come upon them
            except (OSError, ValueError) as error:
                scan.faults_by_file[file] = f"The skill {file} cannot be used: {getattr(error, 'strerror', error)}."
        return scan

    def files(self) -> Iterator[Path]:
        """Yields each SKILL.md, whether or not it can be read."""
        return _find(self.folder, DEPTH)

    def keys(self, skill: Skill) -> dict[str, str]:
        """Returns the variables that the skill's scripts get."""
        return self._variables.values(skill.name, skill.needs.variables) if self._variables else {}

    def granted(self, name: str) -> tuple[str, ...]:
        """Returns the variables that the settings give to whichever skill has that name."""
        return self._variables.granted(name) if self._variables else ()

    def obstacle(self, skill: Skill) -> str:
        """Returns a sentence that says what the skill lacks here, or nothing."""
        lacking, keys = list(skill.needs.unmet_by_machine()), self.keys(skill)
        for name in (name for name in skill.needs.required if name not in keys):
            if self._variables is None:
                lacking.append(name)
            elif self._variables.is_the_gateways(name) and name not in self._variables.granted(skill.name):
                how = self._variables.how_to_grant(skill.name, name)
                lacking.append(f"{name} (it is the gateway's own, and is only given by {how})")
            else:
                lacking.append(f"{name} in {self._variables.file}")
        return f"The skill {skill.name} cannot run here: it needs {', and '.join(lacking)}." if lacking else ""

    def obstacles(self) -> list[str]:
        return list(filter(None, map(self.obstacle, self.scan().skills.values())))

    def holding(self, real: Path) -> Skill | None:
        """Returns the skill whose folder holds that real path."""
        skills = self.scan().skills.values()
        return next((skill for skill in skills if real.is_relative_to(os.path.realpath(skill.folder))), None)

    def for_model(self, real: Path, data: bytes) -> bytes:
        """Returns a page of a skill with its folder filled in, and with advice. Any other file stays as it is."""
        skill = self.holding(real)
        if skill is None or len(data) > reading.FILE_BYTES:
            return data
        saved = reading.as_text(data)
        text = skill.with_folder(saved)
        notes = [self.advice(skill)] if real.name == FILE else []
        if text != saved:
            notes.append("[The skill's folder is filled in here. The file itself has placeholders for it]")
        return "\n".join([*notes, text]).lstrip("\n").encode() if any(notes) else data

    def advice(self, skill: Skill) -> str:
        """Returns what the model must know to follow a skill that was written for another gateway, or nothing."""
        if obstacle := self.obstacle(skill):
            return f"[{obstacle}]"
        sentences = []
        if any(path.name != FILE for path in skill.folder.glob("[!.]*")):
            sentences.append(
                f"Its files are in {skill.folder}. Run a script by its full path and by itself, with no cd, pipe or "
                "variable. Set unconfined if it needs the network, or the person's own files under ~. Then do so every "
                "time, since a confined command has another home folder."
            )
        if keys := list(self.keys(skill)):
            sentences.append(
                f"{', '.join(keys)}: set already, for admins only. The skill's scripts get that. Any other command "
                f"gets only what it names, so write ${keys[0]}, or put {keys[0]}=${keys[0]} before a program that "
                "reads it itself."
            )
        return f"[{' '.join(sentences)}]" if sentences else ""

    def invoke(self, word: str) -> str:
        """Returns what `/word` gives the agent, or nothing if it is no skill."""
        if not (skill := self.scan().skills.get(reading.as_name(word))):
            return ""
        if obstacle := self.obstacle(skill):
            return f"[{obstacle} Tell the person so.]"
        heading = f"[Use the skill {skill.name}, whose files are in {skill.folder}:]"
        return "\n".join(filter(None, [heading, skill.with_folder(skill.body), self.advice(skill)]))

    def report(self) -> str:
        """Returns the reply to /skills."""
        scan = self.scan()
        ready, obstacles = [], []
        for skill in scan.skills.values():
            if obstacle := self.obstacle(skill):
                obstacles.append(obstacle)
            else:
                ready.append(f"/{skill.name} - {one_line(skill.description, 100)}")
        lines = [*ready, *obstacles, *scan.faults]
        return "\n".join(lines) or f"There are no skills. Each is a folder in {self.folder}."


def _find(folder: Path, depth: int) -> Iterator[Path]:
    for child in sorted(folder.glob("[!.]*/")):
        if (child / FILE).exists():
            yield child / FILE
        elif depth > 1:
            yield from _find(child, depth - 1)
