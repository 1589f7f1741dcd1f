"""Declares Discord's settings."""

from typing import Annotated

from turnkeeper.config.declarations import ADMINS_DESCRIPTION, NO_SECRET, About, DeclaredSettings
from turnkeeper.config.values import Key, NumericIds, Url, secret_like

LABEL = "Discord"

BotToken = Annotated[
    Key, secret_like(r"[\w-]+\.[\w-]+\.[\w-]+", "three parts with dots between, from the app's Bot page")
]


class DiscordSettings(DeclaredSettings):
    discord_bot_token: Annotated[
        BotToken,
        About(
            LABEL,
            "Your bot's token, from the Bot page of the Developer Portal. Setting it switches Discord on.",
            secret=True,
        ),
    ] = NO_SECRET
    discord_allowed_users: Annotated[
        NumericIds, About(LABEL, "The numeric ids of the people who may talk to the bot.")
    ] = ()
    discord_admins: Annotated[NumericIds, About(LABEL, ADMINS_DESCRIPTION)] = ()
    discord_allowed_roles: Annotated[
        NumericIds, About(LABEL, "The ids of roles whose members are guests in the server, but not in direct messages.")
    ] = ()
    discord_allowed_channels: Annotated[
        NumericIds,
        About(
            LABEL,
            "The ids of the only channels that the bot listens to, with their threads. If no users or roles are "
            "listed, anyone who posts there is a guest.",
        ),
    ] = ()
    discord_auto_thread: Annotated[
        bool, About(LABEL, "Whether a mention in a text channel is answered in a new thread.")
    ] = False
    discord_api_url: Annotated[Url, About(LABEL, "The address of Discord's API. Change it for a proxy.")] = (
        "https://discord.com/api/v10"
    )
