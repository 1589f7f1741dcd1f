"""Telling a command from a message."""

import pytest
from hypothesis import example
from hypothesis import strategies as st

from tests.support.properties import ODD, for_all, texts
from turnkeeper.engine.commands.declaration import Invocation
from turnkeeper.engine.commands.registry import COMMANDS, MENU, parse

TEXTS = texts([*"//  \n\ta_-@1", "stop", "NEW", "tmp", "\u212a", *ODD], 8)
GAPS = st.sampled_from([" ", "  ", "\t", "\n", "\r\n", "\xa0", "\u2009", "\u3000"])  # as keyboards give them


@for_all(80, TEXTS)
def test_a_command_is_the_whole_text_and_an_unknown_one_takes_no_argument(text):
    for typed in (text, f"/{text}"):
        if command := parse(typed):
            assert typed.strip().lower().startswith(f"/{command.command.name}")
            assert typed.strip()[len(command.command.name) + 1 :].strip() == command.argument
            assert command.command.name in MENU or not command.argument
    assert parse(f"see /{text}") is None


@for_all(80, st.sampled_from(list(MENU)), GAPS, TEXTS)
@example("steer", "\xa0", "now")
def test_a_known_command_keeps_any_argument(name, gap, argument):
    assert parse(f"{gap}/{name.title()}{gap}{argument}") == Invocation(COMMANDS[name], argument.strip())


@pytest.mark.parametrize("text", ["stop", "/", "//status", "/tmp is full", "/etc/hosts", "Please /stop"])
def test_what_only_looks_like_a_command_is_a_message(text):
    assert parse(text) is None


def test_an_unknown_word_by_itself_is_a_command_that_says_so():
    assert parse("/Stpo").command.handler() == "There is no /stpo. See /help."
