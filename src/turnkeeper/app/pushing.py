"""Gives a command what it needs to push into a chat, without a model's client, an agent or a connection."""

from dataclasses import replace

from turnkeeper.app import platforms
from turnkeeper.channels.web import Web
from turnkeeper.config import acp_agents, named_agents
from turnkeeper.config.home import workspace
from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Channel
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.errors import SetupError
from turnkeeper.core.push import ME
from turnkeeper.engine.conversation.options import NamedOptions, Options


def with_chats_and_hooks(options: Options, settings: Settings) -> Options:
    """Adds the hooks, and the chats that the settings name."""
    hooks = tuple(table.hook(name) for name, table in settings.turnkeeper_hooks.items())
    agents = (*options.builtins, *options.agents)
    for hook in hooks:
        if hook.agent and hook.agent not in agents:
            raise SetupError(f"agent under [hooks.{hook.name}] must be one of {', '.join(agents)}.")
    named = {*platforms.allowed_chats(settings), *(hook.chat for hook in hooks)} - {ME}
    return replace(options, hooks=hooks, my_chat=settings.turnkeeper_my_chat, named_chats=frozenset(named))


def options(settings: Settings) -> Options:
    """Returns as much of the engine's options as storing a push or a schedule depends on."""
    agents = acp_agents.specs(settings, workspace(settings))
    chats = {key: chat.model_dump(exclude_none=True) for key, chat in settings.turnkeeper_chats.items()}
    known = Options(
        model=settings.turnkeeper_model,
        chats=SettingsByChat(own=chats, account_agents=platforms.agents(settings)),
        roles=platforms.roles(settings),
        guest_grants=frozenset(settings.turnkeeper_guest_grants),
        agent=acp_agents.default(settings),
        agents={name: str(spec.folder) for name, spec in agents.items()},
        named={name: NamedOptions(agent.model) for name, agent in named_agents.read(settings).items()},
        mask=settings.mask,
        zone=settings.turnkeeper_timezone,
    )
    return with_chats_and_hooks(known, settings)


def channels(settings: Settings) -> list[Channel]:
    """Returns the channels on which `serve` can speak first. None has a connection until it is used."""
    return [Web("web"), *platforms.channels(settings)]
