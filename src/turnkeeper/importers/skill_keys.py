"""Carries over the variables that a skill had, so that it gets those and no others."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import SecretStr

from turnkeeper.agents.builtin.skills.reading import Skill
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.providers import KNOWN
from turnkeeper.config.settings import HERMES_NAMES, PREFIX, home
from turnkeeper.config.skill_variables import SkillVariables, is_secret
from turnkeeper.importers.draft import Draft


def plan(skill: Skill, folder: Path, find: Callable[[str], str], own: Mapping[str, str], draft: Draft) -> None:
    """Adds the skill's variables to the `.env` in that folder, which is its agent's.

    `find` looks a declared variable up among the other gateway's. `own` are those that its operator gave to this very
    skill, and only they may be ones that the gateway uses itself.
    """
    variables = SkillVariables(draft.settings, folder)
    grants = []
    for name in dict.fromkeys((*skill.needs.variables, *own)):
        if not (value := find(name) or own.get(name, "")):
            if name in skill.needs.required and not variables.values(skill.name, [name]):
                draft.report.leave(
                    f"{name}, for the skill {skill.name}", f"it was not found; set it in {variables.file}"
                )
            continue
        if is_secret(name, value):
            draft.report.mask.add([value])
        is_the_gateways = variables.is_the_gateways(name) or value in draft.settings.secrets
        try:
            if is_the_gateways and name not in (*own, *variables.granted(skill.name)):
                how = f'keys = ["{name}"] under [skills.{skill.name}] in config.toml'
                raise ValueError(f"it is the gateway's own, and is only given by {how}")
            _save(name, value, folder, draft)
        except ValueError as error:
            draft.report.leave(f"{name}, for the skill {skill.name}", str(error))
            continue
        if is_the_gateways or name not in skill.needs.variables:
            grants.append(name)
    if grants:
        draft.add_skill_grants(skill.name, grants)


def _save(name: str, value: str, folder: Path, draft: Draft) -> None:
    """Raises `ValueError` with the reason if the variable cannot have that value."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or name.lower().startswith(PREFIX):
        raise ValueError("a skill's variable cannot have that name")
    is_setting = name.lower() in type(draft.settings).model_fields or name.upper() in HERMES_NAMES.values()
    if not is_setting or folder != home():
        draft.add_variable(folder / ".env", name, value)
        return
    ours = getattr(draft.settings, name.lower(), "")
    if value == (ours.get_secret_value() if isinstance(ours, SecretStr) else ours):
        return
    # A provider that has no key yet can take the skill's, as long as that then goes to the provider itself.
    here = endpoints(draft.settings)
    unused = (known for provider, known in KNOWN.items() if (here[provider].key, here[provider].url) == ("", known.url))
    if not (any(name in known.keys for known in unused) and draft.add(name.lower(), value)):
        raise ValueError("it is a setting of the gateway's, which would change with it")
