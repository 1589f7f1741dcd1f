"""Copies Hermes's persona and skills."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from turnkeeper.agents.builtin.skills import SKILLS, Skill, Skills, read_text
from turnkeeper.config.settings import home
from turnkeeper.core.text import count
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.source import Source, items

# Hermes's tools that have no namesake here. Those that are ordinary words count only as code, or as a requirement.
_MISSING_TOOLS = re.compile(
    r"\b((?:browser|kanban|feishu|ha|yb|xai)_[a-z_]+|execute_code|computer_use|cronjob|delegate_task|discord_admin|"
    r"(?:image|video)_generate|(?:vision|video)_analyze|session_search|skill_(?:manage|view)|skills_list|"
    r"text_to_speech|web_extract|x_search|send_message)\b|"
    r"(?:`|requires_tools(?:ets)?:[\s\[-]*)(terminal|process|patch|todo|clarify|memory|browser)\b(?![ ._-])|"
    r"\b(terminal|process)\("
)


@dataclass
class FileCopies:
    """The files and folders to copy."""

    copies: dict[Path, Path] = field(default_factory=dict)  # each original, by where it goes
    skills: set[str] = field(default_factory=set)  # the names of all that there will be, with those here already

    def write(self) -> None:
        """Makes each copy on the side and then renames it, so that none is ever there in part."""
        for target, original in self.copies.items():
            target.parent.mkdir(exist_ok=True)
            with TemporaryDirectory(prefix=".import-", dir=home()) as folder:
                draft = Path(folder) / target.name
                if original.is_dir():
                    shutil.copytree(original, draft, ignore=_not_plain)
                    draft.chmod(0o700)  # or a read-only folder could not be moved
                else:
                    shutil.copyfile(original, draft)
                draft.rename(target)


def plan(source: Source, report: Report) -> FileCopies:
    """Returns what is to be copied. Whatever is here already stays."""
    files = FileCopies()
    _plan_persona(source, files, report)
    _plan_skills(source, files, report)
    return files


def _plan_persona(source: Source, files: FileCopies, report: Report) -> None:
    theirs = source.text("SOUL.md")
    if not theirs:
        return
    ours = home() / "SOUL.md"
    if not ours.exists():
        files.copies[ours] = source.folder / "SOUL.md"
        report.carry("The persona, SOUL.md")
    elif ours.read_text("utf-8-sig", "replace") != theirs:
        report.leave("SOUL.md", "there is another here, which stays")


def _plan_skills(source: Source, files: FileCopies, report: Report) -> None:
    ours = Skills(home() / "skills").scan().skills
    files.skills = set(ours)
    disabled = {skill_name(name) for name in items(source.get("skills.disabled"))}
    for folder in ("skills", *items(source.get("skills.external_dirs"))):
        shelf = Skills(source.folder / Path(folder).expanduser()).scan()
        report.left += shelf.faults
        for name, skill in shelf.skills.items():
            if name in disabled:
                report.leave(f"The skill {name}", "it is switched off")
            elif name not in ours or ours[name].body != skill.body:
                _add_skill(skill, files, report)
    if new := len(files.skills) - len(ours):
        report.carry(count(new, "skill"))


def skill_name(name: str) -> str:
    """Returns the name of the skill that Hermes means by that name or path."""
    return re.sub(r"[\s_]+", "-", name.strip().lower().rpartition("/")[2])


def _add_skill(skill: Skill, files: FileCopies, report: Report) -> None:
    target = home() / "skills" / skill.name
    folder = skill.file.parent
    what = f"The skill {skill.name}"
    if skill.name in files.skills or target.exists():
        report.leave(what, "another has that name here, and stays")
    elif len(files.skills) >= SKILLS:
        report.leave(what, f"there are {SKILLS} already")
    elif skill.file.is_symlink():
        report.leave(what, "its SKILL.md is a link")
    else:
        files.copies[target] = folder
        files.skills.add(skill.name)
        if tools := sorted({"".join(found) for found in _MISSING_TOOLS.findall(read_text(skill.file))}):
            report.leave(f"Tools that the skill {skill.name} names", f"it is copied, but lacks {', '.join(tools)}")
        if links := [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink()]:
            report.leave(f"Links in the skill {skill.name} ({', '.join(links[:5])})", "everyone can read a skill")


def _not_plain(folder: str, names: list[str]) -> list[str]:
    """Returns the names that are not copied: links, and whatever is neither a file nor a folder."""
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.is_symlink() or not (path.is_file() or path.is_dir())]
