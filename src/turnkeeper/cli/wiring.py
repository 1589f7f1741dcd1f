"""Turns the settings into an agent and the engine's options."""

import time
from collections.abc import Callable, Mapping

from turnkeeper.agents.builtin.models import Models
from turnkeeper.agents.builtin.standing import Standing
from turnkeeper.cli import acp_agents
from turnkeeper.cli.endpoints import endpoints
from turnkeeper.cli.home import workspace
from turnkeeper.cli.media import examiner
from turnkeeper.cli.settings import Settings, home
from turnkeeper.core.channel import Role
from turnkeeper.core.errors import SetupError
from turnkeeper.core.hosted import BUILTIN
from turnkeeper.core.text import Mask
from turnkeeper.engine.options import Options


def is_ready(settings: Settings) -> bool:
    return bool(settings.turnkeeper_model) or acp_agents.default(settings) != BUILTIN


def models(settings: Settings, now: Callable[[], float] = time.time) -> Models:
    found = Models(endpoints(settings), settings.turnkeeper_model_timeout, now)
    named = {
        "TURNKEEPER_MODEL": [settings.turnkeeper_model],
        "TURNKEEPER_FALLBACK_MODELS": settings.turnkeeper_fallback_models,
    }
    for setting, names in named.items():
        for name in filter(None, names):
            if objection := found.objection(name):
                raise SetupError(f"{setting}: {objection}")
    return found


def options(settings: Settings, models: Models, roles: Mapping[tuple[str, str], Role]) -> Options:
    skills = Standing(home()).skills
    return Options(
        model=settings.turnkeeper_model,
        fallbacks=settings.turnkeeper_fallback_models,
        mode=settings.turnkeeper_busy_mode,
        context_tokens=settings.turnkeeper_context_tokens,
        roles=roles,
        objection=models.objection,
        guest_grants=frozenset(settings.turnkeeper_guest_grants),
        agent=acp_agents.default(settings),
        agents={name: str(spec.folder) for name, spec in acp_agents.specs(settings, workspace(settings)).items()},
        folders=acp_agents.folders(settings),
        approval_s=settings.turnkeeper_approval_timeout,
        mask=Mask(settings.secrets),
        zone=settings.turnkeeper_timezone,
        daily_tokens=settings.turnkeeper_daily_tokens,
        skill=skills.invoke,
        skills=skills.report,
        hears=bool(settings.turnkeeper_transcriber),
        examine=examiner(settings),
    )


def telegram_roles(settings: Settings) -> dict[tuple[str, str], Role]:
    roles = dict.fromkeys(settings.telegram_allowed_users, Role.GUEST)
    roles |= dict.fromkeys(settings.telegram_admins or settings.telegram_allowed_users, Role.ADMIN)
    return {("telegram", user): role for user, role in roles.items()}
