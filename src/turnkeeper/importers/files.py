"""Copies another gateway's persona and skills. Whatever is here already stays."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from turnkeeper.agents.builtin.skills.reading import Skill, read_text
from turnkeeper.agents.builtin.skills.shelf import SKILLS, Skills
from turnkeeper.core.text import count
from turnkeeper.importers.report import Report


@dataclass
class FileCopies:
    """The files and folders to write."""

    report: Report
    copies: dict[Path, Path | str] = field(default_factory=dict)  # each original or text, by where it goes

    def add_text(self, target: Path, text: str, what: str) -> None:
        """Adds a file for the model to read, with the keys in it masked."""
        if not text.strip():
            return
        text = self.report.mask.content(text)
        if not os.path.lexists(target):
            self.copies[target] = text
            self.report.carry(what)
        elif not target.is_file() or target.read_text("utf-8-sig", "replace") != text:
            self.report.leave(what, "there is another here, which stays")

    def add_skills(
        self, shelf: Skills, folders: Iterable[Path], is_on: Callable[[Skill], bool], missing_tools: re.Pattern[str]
    ) -> dict[str, Skill]:
        """Adds the skills in those folders to our shelf, and returns all that it will hold, by name.

        Of two that have one name, the first is taken. `missing_tools` finds the tools that have no namesake here.
        """
        ours = shelf.scan().skills
        before = len(ours)
        for folder in folders:
            scan = Skills(folder).scan()
            self.report.left += scan.faults
            for name, skill in scan.skills.items():
                if not is_on(skill):
                    self.report.leave(f"The skill {name}", "it is switched off")
                elif name not in ours or ours[name].body != skill.body:
                    self._add_skill(skill, shelf.folder / name, ours, missing_tools)
        if len(ours) > before:
            self.report.carry(count(len(ours) - before, "skill"))
        return ours

    def _add_skill(self, skill: Skill, target: Path, ours: dict[str, Skill], missing_tools: re.Pattern[str]) -> None:
        folder = skill.file.parent
        what = f"The skill {skill.name}"
        report = self.report
        if skill.name in ours or target.exists():
            report.leave(what, "another has that name here, and stays")
        elif len(ours) >= SKILLS:
            report.leave(what, f"there are {SKILLS} already")
        elif skill.file.is_symlink():
            report.leave(what, "its SKILL.md is a link")
        else:
            self.copies[target] = folder
            ours[skill.name] = skill
            if tools := sorted({"".join(found) for found in missing_tools.findall(read_text(skill.file))}):
                report.leave(f"Tools that the skill {skill.name} names", f"it is copied, but lacks {', '.join(tools)}")
            if links := [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink()]:
                report.leave(f"Links in the skill {skill.name} ({', '.join(links[:5])})", "everyone can read a skill")

    def write(self) -> None:
        """Makes each copy on the side and then renames it, so that none is ever there in part."""
        for target, original in self.copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".import-", dir=target.parent) as folder:
                draft = Path(folder) / target.name
                if isinstance(original, str):
                    draft.write_bytes(original.encode())
                else:
                    shutil.copytree(original, draft, ignore=_not_plain)
                    draft.chmod(0o700)  # or a read-only folder could not be moved
                draft.rename(target)


def _not_plain(folder: str, names: list[str]) -> list[str]:
    """Returns the names that are not copied: links, and whatever is neither a file nor a folder."""
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.is_symlink() or not (path.is_file() or path.is_dir())]
