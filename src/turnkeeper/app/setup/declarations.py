"""Lists every setting, the channels' included, as a reference page shows it."""

from dataclasses import dataclass

from pydantic import SecretStr

from turnkeeper.app.installed_platforms import PLATFORMS
from turnkeeper.app.settings import AllSettings
from turnkeeper.config.declarations import Group
from turnkeeper.config.settings import DEFAULT_HOME


@dataclass(frozen=True)
class Setting:
    name: str  # of its environment variable
    description: str
    group: str
    default: str  # as a person would type it; empty if it has none
    secret: bool


# It is no field of `Settings`, since it says where those are read from.
_HOME = Setting(
    "TURNKEEPER_HOME",
    "The folder that holds the store and the files of settings. Only the environment can set it.",
    Group.STORAGE,
    DEFAULT_HOME,
    secret=False,
)


def all_settings() -> list[Setting]:
    """Returns every setting, group by group: the gateway's own first, and then each platform's."""
    found = [_HOME]
    for name, about in AllSettings.declarations().items():
        default = _as_typed(AllSettings.model_fields[name].default)
        found.append(Setting(name.upper(), about.description, about.group, default, about.secret))
    groups = [*Group, *(platform.guide.label for platform in PLATFORMS)]
    return sorted(found, key=lambda setting: groups.index(setting.group))


def _as_typed(default: object) -> str:
    match default:
        case None | SecretStr() | dict():
            return ""
        case bool():
            return str(default).lower()
        case tuple():
            return ",".join(map(str, default))
    return str(default)
