"""Copies another gateway's persona and skills. Whatever is here already stays."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from turnkeeper.agents.builtin.skills.reading import Skill, read_text
from turnkeeper.agents.builtin.skills.shelf import DEPTH, SKILLS, Skills
from turnkeeper.core.text import count
from turnkeeper.importers.report import Report


@dataclass
class FileCopies:
    """The files and folders to write."""

    report: Report
    copies: dict[Path, Path | str] = field(default_factory=dict)  # each original or text, by where it goes

    def add_text(self, target: Path, text: str, what: str) -> None:
        self.add_texts({target: text}, what)

    def add_texts(self, texts: dict[Path, str], what: str) -> None:
        """Adds files for the model to read, with the keys in them masked. An empty one is left out."""
        masked = {target: self.report.mask.content(text) for target, text in texts.items() if text.strip()}
        new = {target: text for target, text in masked.items() if not os.path.lexists(target)}
        self.copies.update(new)
        if new:
            self.report.carry(what if len(texts) == 1 else f"{what} ({count(len(new), 'file')})")
        for target, text in masked.items():
            if target not in new and not (target.is_file() and _words(target) == text.split()):
                self.report.leave(what if len(texts) == 1 else target.name, "there is another here, which stays")

    def skills_in(self, folder: Path) -> list[Skill]:
        """Returns the skills in one of the other gateway's folders, and reports those that cannot be read."""
        shelf = Skills(folder)
        scan = shelf.scan()
        self.report.left += scan.faults
        seen = {file.parent for file in shelf.files()}
        for file in folder.rglob("SKILL.md"):
            is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
            if seen.isdisjoint(file.parents) and not is_hidden:
                why = f"it is not within {DEPTH} folders below {folder}; `turnkeeper skills install` takes it"
                self.report.leave(f"The skill {file.parent}", why)
        return list(scan.skills.values())

    def add_skills(
        self, shelf: Skills, skills: Iterable[Skill], missing_tools: re.Pattern[str], worded: Callable[[str], str] = str
    ) -> list[Skill]:
        """Adds those skills to our shelf, and returns the ones among them that it will hold.

        `missing_tools` finds the tools that have no namesake here. `worded` can add whose skills they are.
        """
        ours = shelf.scan().skills
        before = len(ours)
        held = []
        for skill in skills:
            if skill.name not in ours or ours[skill.name].body != skill.body:
                self._add_skill(skill, shelf.folder / skill.name, ours, missing_tools)
            if skill.name in ours and ours[skill.name].body == skill.body:
                held.append(skill)
        if len(ours) > before:
            self.report.carry(worded(count(len(ours) - before, "skill")))
        return held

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


def _words(file: Path) -> list[str]:
    return file.read_text("utf-8-sig", "replace").split()


def _not_plain(folder: str, names: list[str]) -> list[str]:
    """Returns the names that are not copied: links, and whatever is neither a file nor a folder."""
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.is_symlink() or not (path.is_file() or path.is_dir())]
