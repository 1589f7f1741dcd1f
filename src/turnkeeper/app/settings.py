"""Joins the gateway's settings and every chat platform's into one class, and loads it."""

from typing import Any, cast

from pydantic import ModelWrapValidatorHandler, ValidationError, create_model, model_validator

from turnkeeper.app.installed_platforms import PLATFORMS, PLUGINS
from turnkeeper.config import accounts
from turnkeeper.config.settings import Settings, read


def _passing_over_other_programs(
    _: type[Settings], values: Any, validate: ModelWrapValidatorHandler[Settings]
) -> Settings:
    """Validates the values, without any wrong one that may be meant for another program."""
    try:
        return validate(values)
    except ValidationError as error:
        wrong = {fault["loc"][0] for fault in error.errors() if fault["loc"]}
        not_ours = wrong & {
            name
            for platform in PLATFORMS
            if platform.own_variables and not any(values.get(own.lower()) for own in platform.own_variables)
            for name in platform.settings.model_fields
        }
        if not not_ours:
            raise
    return validate({name: value for name, value in values.items() if name not in not_ours})


def _with_platforms() -> type[Settings]:
    bases: tuple[type[Any], ...] = (Settings, *(platform.settings for platform in PLATFORMS))
    further: dict[str, Any] = {accounts.field_name(one.name): (accounts.setting(one), {}) for one in PLATFORMS}
    method: Any = classmethod(_passing_over_other_programs)
    validators: dict[str, Any] = {"passing_over": model_validator(mode="wrap")(method)}
    joined = cast("type[Settings]", create_model("AllSettings", __base__=bases, __validators__=validators, **further))
    joined.platform_names = tuple(platform.name for platform in PLATFORMS)
    joined.left_out_platforms = tuple(PLUGINS.left_out)
    return joined


AllSettings = _with_platforms()


def load() -> Settings:
    return read(AllSettings)
