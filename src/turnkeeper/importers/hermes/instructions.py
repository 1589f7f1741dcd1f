"""Finds Hermes's persona, skills and memories."""

import re
from pathlib import Path

from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.config.settings import home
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


def plan(source: Source, files: FileCopies) -> set[str]:
    """Adds the persona and the skills to the copies. Returns the names of all the skills that there will be."""
    ours = Instructions(home())
    files.add_text(ours.persona, source.prose("SOUL.md"), "The persona, SOUL.md")
    disabled = {skill_name(name) for name in items(source.get("skills.disabled"))}
    folders = [source.folder / Path(one).expanduser() for one in ("skills", *items(source.get("skills.external_dirs")))]
    skills = files.add_skills(ours.skills, folders, lambda skill: skill.name not in disabled, _MISSING_TOOLS)
    return set(skills)


def skill_name(name: str) -> str:
    """Returns the name of the skill that Hermes means by that name or path."""
    return re.sub(r"[\s_]+", "-", name.strip().lower().rpartition("/")[2])


def memories(source: Source) -> list[str]:
    """Returns Hermes's memories. Those about the person come first, as not all may fit."""
    texts = (source.prose(f"memories/{name}.md") for name in ("USER", "MEMORY"))
    return [part for text in texts for part in re.split(r"^\s*§\s*$", text, flags=re.MULTILINE)]
