"""Finds Hermes's persona, skills and memories."""

import re
from pathlib import Path

from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.agents.builtin.skills.reading import as_name
from turnkeeper.config.settings import home
from turnkeeper.importers import skill_keys
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.files import FileCopies
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.values import items

# Hermes's tools that have no namesake here. Those that are ordinary words count only as code, or as a requirement.
_MISSING_TOOLS = re.compile(
    r"\b((?:browser|kanban|feishu|ha|yb|xai)_[a-z_]+|execute_code|computer_use|cronjob|delegate_task|discord_admin|"
    r"(?:image|video)_generate|(?:vision|video)_analyze|session_search|skill_(?:manage|view)|skills_list|"
    r"text_to_speech|web_extract|x_search|send_message)\b|"
    r"(?:`|requires_tools(?:ets)?:[\s\[-]*)(terminal|process|patch|todo|clarify|memory|browser)\b(?![ ._-])|"
    r"\b(terminal|process)\("
)


def plan(source: Source, files: FileCopies, draft: Draft) -> set[str]:
    """Adds the persona, the skills and their keys. Returns the names of all the skills that there will be."""
    ours = Instructions(home())
    disabled = {skill_name(name) for name in items(source.get("skills.disabled"))}
    theirs = []
    for folder in ("skills", *items(source.get("skills.external_dirs"))):
        for skill in files.skills_in(source.folder / Path(folder).expanduser()):
            if skill.name in disabled:
                draft.report.leave(f"The skill {skill.name}", "it is switched off")
            else:
                theirs.append(skill)
    carried = files.add_skills(ours.skills, theirs, _MISSING_TOOLS)
    for skill in carried:
        skill_keys.plan(skill, ours.own, source.env, {}, draft)
    files.add_text(ours.persona, source.prose("SOUL.md"), "The persona, SOUL.md")
    return {*ours.skills.scan().skills, *(skill.name for skill in carried)}


def skill_name(name: str) -> str:
    """Returns the name of the skill that Hermes means by that name or path."""
    return as_name(name.rpartition("/")[2])


def memories(source: Source) -> list[str]:
    """Returns Hermes's memories. Those about the person come first, as not all may fit."""
    texts = (source.prose(f"memories/{name}.md") for name in ("USER", "MEMORY"))
    return [part for text in texts for part in re.split(r"^\s*§\s*$", text, flags=re.MULTILINE)]
