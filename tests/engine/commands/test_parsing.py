"""Telling a command from a message, and an allowed shell command from one that does more."""

import subprocess

from hypothesis import example
from hypothesis import strategies as st

from tests.support.properties import ODD, for_all, texts
from turnkeeper.core import rules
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


CHAINS = [";", "&", "&&", "|", "||", "\n", "$(", "`", "<(", ">", "<"]
SHELL = texts([*"    ''\"\"\\#$(){}*?~=!-\t", "ls", "git", "status", "x", "X=1", *CHAINS, *ODD[1:-3], "\r"], 8)


@for_all(80, st.sampled_from(["ls", "git status", "git status *", "ls:*"]), SHELL, st.sampled_from(CHAINS), SHELL)
def test_no_chained_command_matches_by_its_beginning(entry, before, chain, after):
    rule = rules.listed(entry)
    command = f"{rule.pattern} {before}{chain}x{after}"
    assert not rule.covers(rules.SHELL, command)
    assert not rules.suggested(command).prefix
    assert rules.suggested(command).covers(rules.SHELL, command)
    assert not rules.suggested(command).covers(rules.SHELL, f"{command} x")
    assert not rule.covers("mcp", rule.pattern)


@for_all(80, SHELL, SHELL)
@example("", "\x0b")
def test_bash_runs_only_the_allowed_program(before, after):
    """A restricted shell with no path, and a function in the program's place."""
    for command in (f"{before}git status{after}", f"git status {before}{after}"):
        if rules.listed("git status").covers(rules.SHELL, command):
            script = f'git() {{ echo "$1"; }}\n{command}'
            ran = subprocess.run(["/bin/bash", "-rc", script], capture_output=True, env={"PATH": "/nowhere"})
            assert (ran.stdout, ran.stderr) == (b"status\n", b"")
