"""Turns the settings into the models' clients and the engine's options."""

import time
from collections.abc import Callable, Collection
from functools import partial

from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.patience import Timeouts
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.app import erasing, platforms, pushing
from turnkeeper.app.media import examiner, speaker
from turnkeeper.app.prices import price_list
from turnkeeper.app.tool_settings import instructions, warning_about
from turnkeeper.config import acp_agents, named_agents
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.home import workspace
from turnkeeper.config.settings import Settings
from turnkeeper.core import channel_names
from turnkeeper.core.chat_settings import ChatSettings, SettingsByChat
from turnkeeper.core.errors import SetupError
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.conversation.options import NamedOptions, Options


def is_ready(settings: Settings) -> bool:
    """Returns whether the settings name something that can answer: a model, or an ACP agent."""
    return bool(named_agents.default_model(settings)) or acp_agents.is_default(settings)


def timeouts(settings: Settings) -> Timeouts:
    return Timeouts(settings.turnkeeper_model_timeout, settings.turnkeeper_thinking_timeout)


def models(settings: Settings, now: Callable[[], float] = time.time) -> Models:
    """Returns the models' clients. Raises `SetupError` if a setting names a model that cannot be used."""
    found = Models(endpoints(settings), timeouts(settings), now)
    named: dict[str, Collection[str]] = {
        "TURNKEEPER_MODEL": [settings.turnkeeper_model],
        "TURNKEEPER_FALLBACK_MODELS": settings.turnkeeper_fallback_models,
    }
    for agent in named_agents.read(settings).values():
        named[f"model under [agents.{agent.name}]"] = [agent.table.model]
        named[f"fallback_models under [agents.{agent.name}]"] = agent.table.fallback_models
    for setting, names in named.items():
        for name in filter(None, names):
            if objection := found.objection(name):
                raise SetupError(f"{setting}: {objection}")
    return found


def options(settings: Settings, models: Models) -> Options:
    skills = instructions(settings).skills
    named = {name: _named(settings, agent) for name, agent in named_agents.read(settings).items()}
    agents = acp_agents.own_folders(settings, workspace(settings))
    known = Options(
        model=settings.turnkeeper_model,
        fallbacks=settings.turnkeeper_fallback_models,
        chats=_chat_settings(settings, models, [*named, *agents]),
        context_tokens=settings.turnkeeper_context_tokens,
        window=models.window,
        is_window_pending=models.is_window_pending,
        roles=platforms.roles(settings),
        reword=partial(platforms.reword, settings),
        objection=models.objection,
        providers=models.set_up,
        models_of=models.names,
        guest_grants=frozenset(settings.turnkeeper_guest_grants),
        agent=acp_agents.default(settings),
        agents=agents,
        named=named,
        workspace=str(workspace(settings)),
        folders=acp_agents.folders(settings),
        fetch_allow=settings.turnkeeper_fetch_allow,
        approval_s=settings.turnkeeper_approval_timeout,
        mask=settings.mask,
        node_timeout_s=settings.turnkeeper_node_timeout,
        zone=settings.turnkeeper_timezone,
        warning_about=partial(warning_about, settings, BUILTIN),
        job_command_s=settings.turnkeeper_job_hours * 3600,
        daily_tokens=settings.turnkeeper_daily_tokens,
        daily_cost=settings.turnkeeper_daily_cost,
        prices=price_list(settings),
        tools=registry.facts(),
        skill=skills.invoke,
        skills=skills.report,
        hears=bool(settings.turnkeeper_transcriber),
        examine=examiner(settings),
        speak=speaker(settings),
        remove_received=partial(erasing.remove_received, settings),
        remove_outputs=partial(erasing.remove_outputs, settings),
    )
    return pushing.with_chats_and_hooks(known, settings)


def _named(settings: Settings, agent: named_agents.NamedAgent) -> NamedOptions:
    skills = instructions(settings, agent.name).skills
    return NamedOptions(
        model=agent.model,
        fallbacks=agent.fallbacks,
        persona=agent.table.persona,
        agents=acp_agents.own_folders(settings, agent.workspace),
        workspace=str(agent.workspace),
        folders=agent.folders,
        skill=skills.invoke,
        skills=skills.report,
        warning_about=partial(warning_about, settings, agent.name),
    )


def _chat_settings(settings: Settings, models: Models, agents: Collection[str]) -> SettingsByChat:
    own = {key: chat.model_dump(exclude_none=True) for key, chat in settings.turnkeeper_chats.items()}
    for key, chat in settings.turnkeeper_chats.items():
        if chat.model and (objection := models.objection(chat.model)):
            raise SetupError(f'model under [chats."{key}"]: {objection}')
        if chat.agent and chat.agent not in (names := (BUILTIN, *agents)):
            raise SetupError(f'agent under [chats."{key}"] must be one of {", ".join(names)}.')
    _check_accounts(settings, (BUILTIN, *agents))
    default = ChatSettings(mode=settings.turnkeeper_busy_mode, per_person=settings.turnkeeper_per_person)
    return SettingsByChat(default, own, settings.turnkeeper_group_users, platforms.agents(settings))


def _check_accounts(settings: Settings, agents: Collection[str]) -> None:
    """Refuses an account whose agent does not exist, and a rule for an account that does not."""
    further = platforms.further_accounts(settings)
    for account in further:
        if account.settings.agent not in agents:
            raise SetupError(f"agent under {account.table} must be one of {', '.join(agents)}.")
    names = [account.name for account in further]
    rules = {f'[chats."{key}"]': key.strip().partition(":")[0] for key in settings.turnkeeper_chats}
    rules |= {f"{key} under [group_users]": key for key in settings.turnkeeper_group_users}
    for rule, channel in rules.items():
        is_left_out = channel_names.platform_of(channel) in settings.left_out_platforms
        if channel_names.is_further_account(channel) and channel not in names and not is_left_out:
            known = f" The further accounts are {', '.join(names)}." if names else ""
            raise SetupError(f"{rule} is for the account {channel}, which is not set up. Correct or remove it.{known}")
