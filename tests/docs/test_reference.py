"""The reference pages list what the code declares, and no page names a setting that does not exist."""

import re

import typer

from tests.docs.pages import PAGES, code, read, rows
from turnkeeper.agents.builtin.tools.registry import TOOLS
from turnkeeper.app.channel_registry import PLATFORMS
from turnkeeper.app.setup.declarations import all_settings
from turnkeeper.cli.main import app
from turnkeeper.config.providers import KNOWN
from turnkeeper.core.commands import Right
from turnkeeper.engine.commands.declaration import Ordering
from turnkeeper.engine.commands.registry import COMMANDS

RIGHTS = {Right.ANYONE: "anyone", Right.WHOLE_CHAT: "chat owner", Right.ADMIN: "admin"}
RIGHTS |= {right: f"grant `{right}`" for right in Right if right not in RIGHTS}
ORDERINGS = {Ordering.AT_ONCE: "at once", Ordering.IN_ORDER: "in order", Ordering.IN_SENDERS_ORDER: "after the turn"}


def cell(words, usual, with_argument):
    text = f"{words[usual]}; with an argument, {words[with_argument]}" if with_argument else words[usual]
    return text.capitalize()


def test_each_chat_command_is_listed_with_its_right_and_its_ordering():
    listed = rows(read("reference/chat-commands.md"), "Command")
    assert [(re.match(r"`/(\w+)", usage)[1], who, when) for usage, who, when, _ in listed] == [
        (
            command.name,
            cell(RIGHTS, command.right, command.right_with_argument),
            cell(ORDERINGS, command.ordering, command.ordering_with_argument),
        )
        for command in COMMANDS.values()
    ]


def declared_flags(command, words):
    """Yields each command under this one, as its words and the set of its flags."""
    if hasattr(command, "commands"):
        for name, inner in command.commands.items():
            yield from declared_flags(inner, f"{words} {name}")
    if getattr(command, "invoke_without_command", True):
        yield words, {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}


def test_each_terminal_command_is_listed_with_its_flags():
    declared = dict(declared_flags(typer.main.get_command(app), "turnkeeper"))
    listed = {}
    for usage, _ in rows(read("reference/command-line.md"), "Command"):
        name = next((name for name in declared if re.match(rf"`{name}[ `]", usage)), usage)
        listed[name] = set(re.findall(r"--[\w-]+", usage))
    assert listed == declared


def test_each_tool_is_listed():
    assert {name.strip("`") for name, _ in rows(read("reference/tools.md"), "Tool")} == TOOLS.keys()


def test_each_provider_is_listed_with_its_keys():
    listed = {name.strip("`"): " ".join(rest) for name, *rest in rows(read("reference/models.md"), "Provider")}
    assert listed.keys() == KNOWN.keys()
    for name, provider in KNOWN.items():
        assert set(provider.keys) <= set(code(listed[name])), name


def test_each_platform_is_listed_and_its_guide_names_the_settings_that_set_up_asks_for():
    listed = [(label, name) for label, name, _ in rows(read("reference/channels.md"), "Channel")]
    for platform in PLATFORMS:
        assert (platform.guide.label, f"`{platform.name}`") in listed
        assert set(platform.guide.fields) <= set(code(read(f"guides/{platform.name}.md")))


def test_every_setting_that_a_page_names_exists():
    known = {setting.name for setting in all_settings()}
    prefixes = "|".join(["TURNKEEPER", *(platform.name.upper() for platform in PLATFORMS)])
    for page in PAGES:
        # The contributors' examples add settings of their own, and the pages on Hermes name its settings.
        if page.parent.name != "contributing" and page.name != "hermes.md":
            named = re.findall(rf"\b(?:{prefixes})(?:_[A-Z]+)+", page.read_text())
            assert set(named) <= known, page.name
