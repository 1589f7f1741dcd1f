"""Declarations from other packages are found and checked, and a broken one is named and left out."""

import sys

import pytest

from tests.app.plugins.packages import example, lay_out
from tests.docs.pages import code, read, rows
from turnkeeper import channel_api
from turnkeeper.app.channel_registry import PLATFORMS
from turnkeeper.app.plugins.finding import find
from turnkeeper.app.plugins.guarding import PluginFault
from turnkeeper.app.settings import AllSettings, load
from turnkeeper.channel_api import AllowedPeople, Refused, SetupError
from turnkeeper.config import acp_agents

SECRET = "dove-secret-123"
SETTINGS = "class DoveSettings(DeclaredSettings):"
VALIDATOR = """
    @__import__("pydantic").model_validator(mode="after")
    def _check_chat_keys(self):
        return self
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of installed packages, of which Pigeon is sound."""
    lay_out(tmp_path / "site", "pigeon")
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield tmp_path / "site"
    for module in [name for name in sys.modules if name.startswith("turnkeeper_")]:
        del sys.modules[module]


def names(found):
    return [declaration.name for declaration in found.working]


def with_setting(line):
    return SETTINGS, f"{SETTINGS}\n    {line}"


def test_the_public_names_are_these_and_the_reference_lists_each():
    pinned = """About Address AllowedPeople Attachment ChannelDeclaration Chunk Content DeclaredSettings Findings Guide
    Incoming Key Names OutcomeUnknown Platform Rate Receiver Refused Rejected SavedValues ServerFault SetupError
    TryLater Url labelled person_mark"""
    listed = [name for cell, _ in rows(read("reference/library.md"), "Name") for name in code(cell)]
    public = [name for name in vars(channel_api) if not name.startswith("_")]
    assert sorted(listed) == sorted(public) == channel_api.__all__ == pinned.split()


def test_the_example_imports_nothing_private():
    lines = [line.split() for path, text in example().items() if "/" in path for line in text.splitlines()]
    modules = {words[1] for words in lines if words[:1] in (["from"], ["import"])}
    assert {module for module in modules if module.partition(".")[0] == "turnkeeper"} == {"turnkeeper.channel_api"}


def test_finding_a_channel_imports_only_its_declaration(site):
    found = find(PLATFORMS)
    assert (names(found), found.faults, "turnkeeper_pigeon.channel" in sys.modules) == (["pigeon"], [], False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("from typing", "import no_such_library\nfrom typing"), "No module named 'no_such_library'"),
        (("from typing", "raise SystemExit(3)\nfrom typing"), "raised SystemExit: 3"),
        (("from typing", "from from"), "raised SyntaxError"),
        (("DOVE = ", "OTHER = "), "has no attribute 'DOVE'"),
        (("DOVE = ChannelDeclaration(", "DOVE = dict("), "leads to a dict"),
        (('name="dove"', 'name="hawk"'), "another name, 'hawk'"),
        (("settings=DoveSettings", "settings=dict"), "no subclass of DeclaredSettings"),
        (with_setting('model_config = {"extra": "forbid"}'), "model_config"),
        (with_setting('turnkeeper_model: Annotated[str, About(LABEL, "")] = ""'), "not named like dove_token"),
        (with_setting('dove_accounts: Annotated[str, About(LABEL, "")] = ""'), "has a setting DOVE_ACCOUNTS"),
        (with_setting('dove_size: Annotated[int, About("Other", "")] = 1'), "the group of its setting dove_size"),
        (with_setting('dove_size: Annotated[int, About(LABEL, "")]'), "dove_size has no plain default"),
        (with_setting('dove_size: Annotated[int, About(LABEL, "")] = "big"'), "the default of dove_size is wrong"),
        (with_setting("dove_size: int = 1"), "dove_size has no About"),
        (with_setting(VALIDATOR), "a member _check_chat_keys"),
        ((", secret=True", ""), "must be both a SecretStr and declared secret"),
        (("    dove_admins:", "    dove_bosses:"), "no setting dove_admins"),
        (('{"DOVE_TOKEN"', '{"OPENAI_API_KEY"'), "asks for OPENAI_API_KEY"),
        (("Guide(LABEL, (", "Guide(LABEL, (None, "), "a step that is no text"),
        (('LABEL = "Dove"', 'LABEL = "Slack"'), "its label, 'Slack', is taken"),
    ],
)
def test_a_broken_one_is_named_and_the_others_stay(site, change, cause):
    lay_out(site, "dove", change)
    found = find(PLATFORMS)
    (fault,) = found.faults
    assert fault.startswith("The channel dove from the package turnkeeper_dove 1.0 is left out, since ")
    assert cause in fault
    assert (names(found), found.left_out) == (["pigeon"], ["dove"])


@pytest.mark.parametrize("name", ["telegram", "web", "api", "turnkeeper", "my_chat", "my-chat", "Dove"])
def test_a_name_that_is_not_its_to_have_is_refused_before_any_import(site, name):
    lay_out(site, "dove", entry=f"{name} = turnkeeper_dove:DOVE")
    found = find(PLATFORMS)
    assert [f"The channel {name} from the package turnkeeper_dove" in fault for fault in found.faults] == [True]
    assert (names(found), found.left_out, "turnkeeper_dove" in sys.modules) == (["pigeon"], [], False)


def test_it_cannot_take_a_providers_key(site):
    lay_out(site, "openai", ("openai_token", "openai_api_key"))
    assert "has a setting OPENAI_API_KEY itself" in find(PLATFORMS).faults[0]


def test_two_packages_with_one_name_are_both_left_out(site):
    lay_out(site, "dove"), lay_out(site, "dove", package="turnkeeper_rival")
    found = find(PLATFORMS)
    assert ["turnkeeper_dove 1.0" in one and "turnkeeper_rival 1.0" in one for one in found.faults] == [True, True]
    assert names(found) == ["pigeon"]


def test_a_damaged_list_of_entry_points_stops_nothing(site):
    lay_out(site, "dove", entry="no equals sign")
    assert ["cannot be listed" in fault for fault in find(PLATFORMS).faults] == [True]


def dove(site, change):
    lay_out(site, "dove", change)
    declaration = find(PLATFORMS).working[0]
    return declaration, declaration.settings(dove_token=SECRET, dove_allowed_users="1")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("import aiohttp", "import no_such_library"), "No module named 'no_such_library'"),
        (("        self._url = url", "        raise ValueError(token)"), "raised ValueError: "),
        (("self.name = name", 'self.name = "telegram"'), "the channel's name is 'telegram'"),
        (("async def close", "async def shut"), "has no attribute 'close'"),
        (("bool(settings.dove_token)", "1 / 0"), "ZeroDivisionError"),
        (("AllowedPeople(settings.dove_allowed_users,", 'AllowedPeople("1001",'), "in place of a list"),
    ],
)
def test_an_error_in_building_it_names_the_package_and_no_secret(site, change, cause):
    declaration, settings = dove(site, change)
    assert declaration.is_configured(settings)
    with pytest.raises(PluginFault, match=r"turnkeeper_dove 1\.0") as raised:
        declaration.build("dove", settings, {})
    assert (cause in str(raised.value), SECRET in str(raised.value)) == (True, False)


def test_a_list_of_people_that_cannot_be_read_lets_nobody_in(site):
    declaration, settings = dove(site, ("settings.dove_admins)", "settings.misspelt)"))
    assert declaration.allowed_people(settings) == AllowedPeople((), ())


def test_its_own_refusal_of_a_setting_is_passed_on(site):
    declaration, settings = dove(site, ("        self._url = url", "        raise SetupError('Set DOVE_URL.')"))
    with pytest.raises(SetupError, match=r"^Set DOVE_URL\.$"):
        declaration.build("dove", settings, {})


async def test_an_error_in_its_check_is_a_refusal_that_names_the_package(site):
    declaration, settings = dove(site, ("import aiohttp", "import no_such_library"))
    with pytest.raises(Refused, match=r"turnkeeper_dove 1\.0 cannot be checked.*no_such_library"):
        await declaration.guide.check(settings)


def test_the_token_of_one_that_is_left_out_still_reaches_no_command(monkeypatch):
    monkeypatch.setattr(AllSettings, "left_out_platforms", ("dove",))
    monkeypatch.setenv("DOVE_TOKEN", SECRET)
    monkeypatch.setenv("DOVECOT_HOME", "/srv")
    assert {"DOVE_TOKEN", "DOVECOT_HOME"} & acp_agents.foreign_environment(load()).keys() == {"DOVECOT_HOME"}
