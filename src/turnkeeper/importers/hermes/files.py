"""The persona and the skills."""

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
_MISSING = re.compile(
    r"\b((?:browser|kanban|feishu|ha|yb|xai)_[a-z_]+|execute_code|computer_use|cronjob|delegate_task|discord_admin|"
    r"(?:image|video)_generate|(?:vision|video)_analyze|session_search|skill_(?:manage|view)|skills_list|"
    r"text_to_speech|web_extract|x_search|send_message)\b|"
    r"(?:`|requires_tools(?:ets)?:[\s\[-]*)(terminal|process|patch|todo|clarify|memory|browser)\b(?![ ._-])|"
    r"\b(terminal|process)\("
)


@dataclass
class Files:
    copies: dict[Path, Path] = field(default_factory=dict)  # by where each goes
    skills: set[str] = field(default_factory=set)  # all that there will be

    def write(self) -> None:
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


def plan(source: Source, report: Report) -> Files:
    files, persona = Files(), home() / "SOUL.md"
    if (text := source.text("SOUL.md")) and not persona.exists():
        files.copies[persona] = source.folder / "SOUL.md"
        report.carry("The persona, SOUL.md")
    elif text and persona.read_text("utf-8-sig", "replace") != text:
        report.leave("SOUL.md", "there is another here, which stays")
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
                _add(skill, files, report)
    if new := len(files.skills) - len(ours):
        report.carry(count(new, "skill"))
    return files


def skill_name(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().lower().rpartition("/")[2])


def _add(skill: Skill, files: Files, report: Report) -> None:
    target, folder, what = home() / "skills" / skill.name, skill.file.parent, f"The skill {skill.name}"
    if skill.name in files.skills or target.exists():
        report.leave(what, "another has that name here, and stays")
    elif len(files.skills) >= SKILLS:
        report.leave(what, f"there are {SKILLS} already")
    elif skill.file.is_symlink():
        report.leave(what, "its SKILL.md is a link")
    else:
        files.copies[target] = folder
        files.skills.add(skill.name)
        if tools := sorted({"".join(found) for found in _MISSING.findall(read_text(skill.file))}):
            report.leave(f"Tools that the skill {skill.name} names", f"it is copied, but lacks {', '.join(tools)}")
        if links := [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink()]:
            report.leave(f"Links in the skill {skill.name} ({', '.join(links[:5])})", "everyone can read a skill")


def _not_plain(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.is_symlink() or not (path.is_file() or path.is_dir())]
