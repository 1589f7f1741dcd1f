"""Turns the settings into an agent and the engine's options."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from turnkeeper.agents.builtin.models import Models
from turnkeeper.agents.builtin.provider import Endpoint
from turnkeeper.agents.builtin.standing import Standing
from turnkeeper.cli import acp_agents
from turnkeeper.cli.home import workspace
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
    from turnkeeper.cli.media import examiner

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


def endpoints(settings: Settings) -> dict[str, Endpoint]:
    def key(setting: str) -> tuple[str, str]:
        return getattr(settings, setting.lower()).get_secret_value(), setting

    found = {
        "openai": Endpoint("openai", settings.openai_base_url, *key("OPENAI_API_KEY")),
        "anthropic": Endpoint("anthropic", settings.anthropic_base_url, *key("ANTHROPIC_API_KEY")),
        "openrouter": Endpoint("openai", "https://openrouter.ai/api/v1", *key("OPENROUTER_API_KEY")),
        "ollama": Endpoint("openai", "http://localhost:11434/v1", "", "api_key under [endpoints.ollama]"),
    }
    for name, own in settings.turnkeeper_endpoints.items():
        key_setting = f"api_key under [endpoints.{name}]"
        if name not in found and not own.base_url:
            raise SetupError(f"The endpoint {name} has no address. Set base_url under [endpoints.{name}].")
        base = found.get(name) or Endpoint("openai", "", "", key_setting)
        if own.api_key:
            base = replace(base, key=own.api_key.get_secret_value(), key_setting=key_setting)
        found[name] = replace(base, api=own.api or base.api, url=own.base_url or base.url, options=own.options)
    return found
