"""Tells where a setting's value comes from, since only a change in that place takes effect."""

import os

from dotenv import dotenv_values

from turnkeeper.config.settings import home

_DOTENV = "the home folder's .env"


class Sources:
    def __init__(self) -> None:
        dotenv = dotenv_values(home() / ".env", encoding="utf-8-sig")
        self._variables = {
            place: {name.upper() for name, value in variables.items() if value}
            for place, variables in (("the gateway's environment", os.environ), (_DOTENV, dotenv))
        }

    def of_setting(self, name: str, *, is_set: bool) -> str:
        """Returns a setting's name with the place that holds it, or else with the place where it should go."""
        return self._variable(name) or f"{name} in {'config.toml' if is_set else _DOTENV}"

    def of_endpoint(self, endpoint: str, key: str, *, is_set: bool) -> str:
        """Returns the same for one key of an endpoint. A key that is not set belongs with the endpoint's address."""
        prefix = f"TURNKEEPER_ENDPOINTS__{endpoint.upper()}__"
        if found := self._variable(prefix + key.upper()):
            return found
        if not is_set and (address := self._variable(f"{prefix}BASE_URL")):
            return address.replace("BASE_URL", key.upper())
        if table := self._variable("TURNKEEPER_ENDPOINTS"):
            return f"the {key} of {endpoint} in {table}"
        return f"{key} under [endpoints.{endpoint}] in config.toml"

    def _variable(self, name: str) -> str | None:
        return next((f"{name} in {place}" for place, names in self._variables.items() if name in names), None)
