"""Decides which of the skills' keys a command gets, and what one tap may then allow."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from turnkeeper.agents.builtin.sandbox import changeable, planning
from turnkeeper.agents.builtin.skills import scripts
from turnkeeper.agents.builtin.skills.shelf import Skills
from turnkeeper.agents.builtin.tools.base import ToolContext
from turnkeeper.config.skill_variables import is_secret
from turnkeeper.core import rules
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.rules import Rule

SCRIPT = "skill's script"
WITH_KEYS = "command with keys"

_NAMED = re.compile(r"\$\{?(\w+)")


@dataclass(frozen=True)
class Grant:
    """What a command gets because it runs a skill's script, or names a skill's key."""

    keys: Mapping[str, str] = field(repr=False)
    environment: Mapping[str, str] = field(repr=False)  # the keys, and whatever else a script is given
    script: scripts.Script | None
    about: str  # for whoever is asked
    rule: Rule | None  # what "always" would allow

    @property
    def is_fixed_script(self) -> bool:
        """Whether it is a script whose files the agent cannot change unasked."""
        return self.script is not None and self.rule is not None

    def question(self, title: str, detail: str, *, network: bool) -> Question:
        """Returns the request. What was allowed for every confined command covers none that gets a key."""
        if self.is_fixed_script:
            detail += " Always allow holds for any arguments, until a file of the skill changes."
        for_session = None if network or self.keys else rules.EVERY_CONFINED
        return plain_question(title, detail, self.rule, self.rule.pattern if self.rule else "", for_session)


def without_keys(context: ToolContext) -> dict[str, str]:
    """Returns the environment of an ordinary command. It lacks the keys of every agent's skills."""
    settings = context.settings
    own = {name for name, _ in _secrets(settings.instructions.skills)}
    others = {key for skills in settings.others_skills for key in _secrets(skills)}
    return {
        name: value for name, value in settings.environment.items() if name not in own and (name, value) not in others
    }


def _secrets(skills: Skills) -> list[tuple[str, str]]:
    return [key for skill in skills.scan().skills.values() for key in skills.keys(skill).items() if is_secret(*key)]


def grant(command: str, folder: Path, context: ToolContext, *, network: bool) -> Grant | None:
    """Returns what the command gets, or None if it is an ordinary one. A guest's always is."""
    if context.rights.guest is not None:
        return None
    skills = context.settings.instructions.skills
    if not (found := skills.scan().skills):
        return None
    path = _trusted("PATH", os.defpath, context)
    if script := scripts.recognise(command, folder, skills, path):
        return _for_script(script, path, context, network=network)

    named = set(_NAMED.findall(command))
    usable = (skill for skill in found.values() if named & skills.keys(skill).keys() and not skills.obstacle(skill))
    owners = {skill.name: skills.keys(skill) for skill in usable}
    keys = {name: value for given in owners.values() for name, value in given.items() if name in named}
    if keys.items() <= without_keys(context).items():  # none, or only such as HOME
        return None
    names = ", ".join(keys)
    about = f"It gets {names}, of the skill {' and '.join(owners)}, and can pass that on."
    rule = None
    if not changeable.warning(command, folder, context.workspace, context.settings.environment.get("PATH", "")):
        reach = "" if network else ", confined"
        rule = Rule(WITH_KEYS, f"with {names}{reach}: {rules.exactly(command, str(folder)).pattern}")
    return Grant(keys, keys, None, about, rule)


def _trusted(variable: str, default: str, context: ToolContext) -> str:
    """Returns a search path without the folders in which the agent could have put something."""
    folders = context.settings.environment.get(variable, default)
    return planning.trusted_path({"PATH": folders}, list(map(str, context.workspace.writable)))


def _for_script(script: scripts.Script, path: str, context: ToolContext, *, network: bool) -> Grant:
    skills = context.settings.instructions.skills
    keys = skills.keys(script.skill)
    shelf = os.path.realpath(skills.folder)

    def is_changeable(real: Path) -> bool:
        return any(map(real.is_relative_to, context.workspace.writable)) and not real.is_relative_to(shelf)

    about = f"It is a script of the skill {script.skill.name}{', and gets ' if keys else ''}{', '.join(keys)}."
    rule = None
    try:
        version = scripts.version(script.skill, is_changeable)
    except ValueError as error:
        about += f" It cannot be allowed for good, since {error}."
    else:
        # The rule is a prefix, so the one that allows the network also covers a confined run.
        given = " ".join(keys) or "no keys"
        reach = "" if network else " but confined"
        rule = Rule(SCRIPT, f"{shlex.quote(script.name)} with {given} in version {version}{reach}", prefix=True)
    return Grant(keys, {**script.environment(path, _trusted("PYTHONPATH", "", context)), **keys}, script, about, rule)


def hint(command: str, output: str, granted: Grant | None, context: ToolContext) -> str:
    """Tells the model of a key that a failed command seems to have missed, or returns nothing."""
    skills = context.settings.instructions.skills
    given = granted.keys if granted else {}
    for skill in skills.scan().skills.values():
        for name, value in skills.keys(skill).items():
            is_meant = name in output or name in command or f"{skill.folder}/" in command
            if is_meant and name not in given and is_secret(name, value):
                if context.rights.guest is not None:
                    return f"[{name} is given only in an admin's turn]"
                return f"[It did not get {name}] {skills.advice(skill)}"
    return ""
