"""Tracks an agent's modes, models and efforts, in whichever of ACP's two forms it offers them."""

from typing import Any

Json = dict[str, Any]

_CATEGORIES = {"mode": "mode", "model": "model", "thought_level": "effort"}  # our word for each of its config options


class Choices:
    def __init__(self) -> None:
        self.offered: dict[str, tuple[str, ...]] = {}
        self.current: dict[str, str] = {}
        self._config_ids: dict[str, str] = {}

    def read(self, state: Json) -> None:
        """Takes in what the agent says of a session's choices, as fields of their own or as config options."""
        if modes := state.get("modes"):
            self.offered["mode"] = tuple(mode["id"] for mode in modes["availableModes"])
            self.current["mode"] = modes["currentModeId"]
        if models := state.get("models"):
            self.offered["model"] = tuple(model["modelId"] for model in models["availableModels"])
            self.current["model"] = models["currentModelId"]
        for option in state.get("configOptions") or ():
            what = _CATEGORIES.get(option.get("category"))
            if what and self._config_ids.setdefault(what, option["id"]) == option["id"]:  # the first of its category
                items = (item for entry in option["options"] for item in entry.get("options", [entry]))
                self.offered[what] = tuple(item["value"] for item in items)
                self.current[what] = option["currentValue"]

    @property
    def known(self) -> dict[str, str]:
        """A copy of the current choices, without any that the agent has left empty."""
        return {what: str(value) for what, value in self.current.items() if value}

    def request(self, what: str, value: str) -> tuple[str, Json]:
        """Returns the method and the parameters that make that choice."""
        if what in self._config_ids:
            return "session/set_config_option", {"configId": self._config_ids[what], "value": value}
        return f"session/set_{what}", {f"{what}Id": value}
