"""Declares Slack's settings."""

import re
from typing import Annotated

from pydantic import AfterValidator
from pydantic_settings import NoDecode

from turnkeeper.config.declarations import ADMINS_DESCRIPTION, NO_SECRET, About, DeclaredSettings
from turnkeeper.config.values import Key, Listed, Url, secret_like

LABEL = "Slack"


def _slack_id(value: str) -> str:
    if not re.fullmatch(r"[UWCGD][A-Z0-9]{2,}", value):
        fix = "copy it from the profile or the channel"
        raise ValueError(f"{value!r} is not an id such as U012AB3CD or C012AB3CD; {fix}")
    return value


SlackIds = Annotated[tuple[Annotated[str, AfterValidator(_slack_id)], ...], NoDecode, Listed]
BotToken = Annotated[Key, secret_like(r"xoxb-\S+", "the Bot User OAuth Token, which begins with xoxb-")]
AppToken = Annotated[Key, secret_like(r"xapp-\S+", "an App-Level Token, which begins with xapp-")]


class SlackSettings(DeclaredSettings):
    slack_bot_token: Annotated[
        BotToken,
        About(
            LABEL,
            "Your app's Bot User OAuth Token, which begins with xoxb-. Setting it switches Slack on.",
            secret=True,
        ),
    ] = NO_SECRET
    slack_app_token: Annotated[
        AppToken,
        About(LABEL, "Your app's App-Level Token, which begins with xapp-. Slack needs both tokens.", secret=True),
    ] = NO_SECRET
    slack_allowed_users: Annotated[
        SlackIds, About(LABEL, "The member ids, such as U012AB3CD, of the people who may talk to the app.")
    ] = ()
    slack_admins: Annotated[SlackIds, About(LABEL, ADMINS_DESCRIPTION)] = ()
    slack_allowed_channels: Annotated[
        SlackIds,
        About(
            LABEL,
            "The ids of the only channels and group DMs that the app listens to. If no users are listed, anyone who "
            "posts there is a guest.",
        ),
    ] = ()
    slack_api_url: Annotated[Url, About(LABEL, "The address of Slack's API. Change it for a proxy.")] = (
        "https://slack.com/api"
    )
