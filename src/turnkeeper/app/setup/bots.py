"""Sets up a bot, on any platform."""

import asyncio
from collections.abc import Mapping
from typing import Any

from turnkeeper.app import platforms
from turnkeeper.app.installed_platforms import PLATFORMS
from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup import saving
from turnkeeper.config.channel_declaration import Findings, Guide
from turnkeeper.config.refusal import Refused

GUIDES = {platform.name: platform.guide for platform in PLATFORMS}


def is_secret(variable: str) -> bool:
    """Tells whether an answer is hidden as it is typed."""
    return AllSettings.declarations()[variable.lower()].secret


async def choose(guide: Guide[Any], tokens: Mapping[str, str]) -> Findings:
    """Saves the tokens if the platform accepts them."""
    values = {name: tokens.get(name, "").strip() for name in guide.fields}
    for name, value in values.items():
        if not value:
            raise Refused(f"Paste the {guide.fields[name]}.", "token")
    settings = saving.preview(values)
    findings = await guide.check(settings)
    if platforms.further_accounts(settings):
        await asyncio.to_thread(platforms.channels, settings)  # which refuses a bot that one of those has
    await asyncio.to_thread(saving.save, values)  # it may wait for another writer
    return findings
