"""An agent's modes, models and efforts, in whichever of ACP's two forms it offers them."""

from typing import Any

Json = dict[str, Any]

_OWN_FORM = {"mode": ("modes", "Mode", "id"), "model": ("models", "Model", "modelId")}
_CATEGORIES = {"mode": "mode", "model": "model", "thought_level": "effort"}  # of its settings


class Choices:
    def __init__(self) -> None:
        self.offered: dict[str, tuple[str, ...]] = {}
        self.current: dict[str, str] = {}
        self._config_ids: dict[str, str] = {}

    def read(self, state: Json) -> None:
        for what, (field, noun, key) in _OWN_FORM.items():
            if own := state.get(field):
                self.offered[what] = tuple(item[key] for item in own[f"available{noun}s"])
                self.current[what] = own[f"current{noun}Id"]
        for option in state.get("configOptions") or ():
            what = _CATEGORIES.get(option.get("category"), "")
            if what and self._config_ids.setdefault(what, option["id"]) == option["id"]:
                items = (item for entry in option["options"] for item in entry.get("options", [entry]))
                self.offered[what], self.current[what] = tuple(item["value"] for item in items), option["currentValue"]

    def request(self, what: str, value: str) -> tuple[str, Json]:
        if what in self._config_ids:
            return "session/set_config_option", {"configId": self._config_ids[what], "value": value}
        return f"session/set_{what}", {f"{what}Id": value}
