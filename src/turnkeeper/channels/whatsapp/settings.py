"""Declares WhatsApp's settings."""

import re
from typing import Annotated

from pydantic import AfterValidator
from pydantic_settings import NoDecode

from turnkeeper.config.declarations import ADMINS_DESCRIPTION, NO_SECRET, About, DeclaredSettings
from turnkeeper.config.values import Key, Listed, Origin, Url

LABEL = "WhatsApp"
USER_PREFIX = "user:"  # before each person's id in the API. The gateway leaves it out, since a colon ends a chat's name


def _user_id(value: str) -> str:
    user_id = value.removeprefix(USER_PREFIX)
    if not re.fullmatch(r"\w[\w.-]*", user_id, re.ASCII):
        raise ValueError(f"{value!r} is not an id. It is no phone number, and the agent tells a stranger theirs")
    return user_id


UserIds = Annotated[tuple[Annotated[str, AfterValidator(_user_id)], ...], NoDecode, Listed]


class WhatsAppSettings(DeclaredSettings):
    whatsapp_agent_key: Annotated[
        Key,
        About(
            LABEL,
            "Your agent's API key, from its chat's info in WhatsApp. Setting it switches WhatsApp on.",
            secret=True,
            gateway_only=True,
        ),
    ] = NO_SECRET
    whatsapp_allowed_users: Annotated[
        UserIds, About(LABEL, "The ids of the people who may talk. WhatsApp lets only the agent's creator write to it.")
    ] = ()
    whatsapp_admins: Annotated[UserIds, About(LABEL, ADMINS_DESCRIPTION)] = ()
    whatsapp_api_url: Annotated[Url, About(LABEL, "The address of the Agent Platform. Change it for a proxy.")] = (
        "https://api.whatsapp.com/agent/v1"
    )
    whatsapp_media_url: Annotated[
        Origin, About(LABEL, "The address from which the files that you send are fetched. Change it for a proxy.")
    ] = "https://lookaside.fbsbx.com"
