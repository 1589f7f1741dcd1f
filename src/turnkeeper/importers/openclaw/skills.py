"""Finds the skills that each of OpenClaw's agents had, and their keys."""

import re
import shutil
from pathlib import Path

from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.agents.builtin.skills.reading import Skill, as_name
from turnkeeper.agents.builtin.skills.shelf import Skills
from turnkeeper.config.settings import home
from turnkeeper.importers import skill_keys
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.files import FileCopies
from turnkeeper.importers.openclaw.agents import Agent, Agents
from turnkeeper.importers.openclaw.source import Section, Source
from turnkeeper.importers.values import items, mapping

# OpenClaw's tools that have no namesake here. Those that are ordinary words count only as code.
_MISSING_TOOLS = re.compile(
    r"\b(sessions_(?:spawn|send|list|history|yield)|memory_(?:search|get)|(?:image|music|video)_generate|apply_patch|"
    r"session_status|skill_workshop|x_search)\b|`(canvas|nodes|message|process|cron|automations|gateway|tts)`"
)


def plan(source: Source, agents: Agents, files: FileCopies, draft: Draft) -> None:
    entries = source.config.section("skills", "entries").sections()
    variables = source.state.stored_secrets("env")
    last = [skill for skill in _bundled(source) if _entry_name(skill, entries) in entries]
    for folder in items(source.config.get("skills.load.extraDirs")):
        last += files.skills_in(source.path(folder))
    not_found = {name for name, entry in entries.items() if entry.get("enabled") is not False}
    for agent in agents.carried.values():
        theirs = [skill for folder in _folders(source, agent) for skill in files.skills_in(folder)]
        theirs += last
        only = agent.settings.get("skills")
        chosen: dict[str, Skill] = {}
        for skill in theirs:
            entry = entries.get(name := _entry_name(skill, entries))
            not_found.discard(name)
            if entry and entry.get("enabled") is False:
                draft.report.leave(f"The skill {skill.name}", "it is switched off")
            elif only is not None and skill.name not in map(as_name, items(only)):
                draft.report.leave(agent.its(f"The skill {skill.name}"), "it is not on the agent's list of skills")
            else:
                chosen.setdefault(skill.name, skill)

        ours = Instructions(home(), agent.name)
        for skill in files.add_skills(ours.skills, chosen.values(), _MISSING_TOOLS, agent.its):
            own = _own_variables(skill, entries.get(_entry_name(skill, entries), Section(source, ())), draft)
            skill_keys.plan(skill, ours.own, lambda name: source.env(name) or variables.get(name, ""), own, draft)
    for name in sorted(not_found):
        draft.report.leave(f"The skill {name}", "its folder was not found; `turnkeeper skills install` takes one")
    draft.report.leave("OpenClaw's own skills that have no entry", "`turnkeeper skills install` takes their folders")


def _folders(source: Source, agent: Agent) -> list[Path]:
    """Returns the folders of skills that come before OpenClaw's own, the one that wins first."""
    personal = [source.folder.parent / ".agents/skills"] if source.folder.name == ".openclaw" else []
    in_workspace = [agent.workspace / "skills", agent.workspace / ".agents/skills"]
    return [*in_workspace, *personal, source.folder / "skills", agent.folder / "workshop-skills"]


def _bundled(source: Source) -> list[Skill]:
    """Returns the skills that come with the `openclaw` on the PATH."""
    if not (program := shutil.which("openclaw")):
        return []
    only = [as_name(name) for name in items(source.config.get("skills.allowBundled"))]
    skills = Skills(Path(program).resolve().parent / "skills").scan().skills.values()
    return [skill for skill in skills if not only or skill.name in only]


def _entry_name(skill: Skill, entries: dict[str, Section]) -> str:
    """Returns the skill's key under skills.entries."""
    return skill.needs.openclaw_entry or next((name for name in entries if as_name(name) == skill.name), skill.name)


def _own_variables(skill: Skill, entry: Section, draft: Draft) -> dict[str, str]:
    """Returns the variables that its entry gives it. `apiKey` is the one that the skill calls its primary one."""
    given = mapping(entry.get("env"))
    if skill.needs.primary and (key := entry.get("apiKey")):
        given = {skill.needs.primary: key} | given
    found = {}
    for name, value in given.items():
        try:
            found[name] = entry.source.secret(value)
        except ValueError as error:
            draft.report.leave(f"{name}, for the skill {skill.name}", str(error))
    return found
