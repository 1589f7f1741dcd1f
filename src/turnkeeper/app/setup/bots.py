"""Setting up a bot, on any platform."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Protocol

from turnkeeper.app.setup import discord, saving, slack, telegram
from turnkeeper.app.setup.findings import Findings
from turnkeeper.app.setup.saving import Refused
from turnkeeper.config.settings import Settings


class Guide(Protocol):
    @property
    def LABEL(self) -> str: ...
    @property
    def STEPS(self) -> tuple[str, ...]: ...
    @property
    def FIELDS(self) -> Mapping[str, str]: ...
    @property
    def check(self) -> Callable[[Settings], Coroutine[Any, Any, Findings]]: ...


GUIDES: dict[str, Guide] = {"telegram": telegram, "discord": discord, "slack": slack}


def paste(guide: Guide) -> str:
    return getattr(guide, "PASTE", "")


async def choose(guide: Guide, tokens: Mapping[str, str]) -> Findings:
    """Saves the tokens if the platform accepts them."""
    values = {name: tokens.get(name, "").strip() for name in guide.FIELDS}
    for name, value in values.items():
        if not value:
            raise Refused(f"Paste the {guide.FIELDS[name]}.", "token")
    findings = await guide.check(saving.preview(values))
    saving.save(values)
    return findings
