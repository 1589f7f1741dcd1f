"""Joins the gateway's settings and every chat platform's into one class, and loads it."""

from typing import Any, cast

from pydantic import create_model

from turnkeeper.app.installed_platforms import PLATFORMS, PLUGINS
from turnkeeper.config import accounts
from turnkeeper.config.settings import Settings, read


def _with_platforms() -> type[Settings]:
    bases: tuple[type[Any], ...] = (Settings, *(platform.settings for platform in PLATFORMS))
    further: dict[str, Any] = {accounts.field_name(one.name): (accounts.setting(one), {}) for one in PLATFORMS}
    joined = cast("type[Settings]", create_model("AllSettings", __base__=bases, **further))
    joined.platform_names = tuple(platform.name for platform in PLATFORMS)
    joined.left_out_platforms = tuple(PLUGINS.left_out)
    return joined


AllSettings = _with_platforms()


def load() -> Settings:
    return read(AllSettings)
