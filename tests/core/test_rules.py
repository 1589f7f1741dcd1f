"""Telling an allowed shell command from one that does more."""

import subprocess

import pytest
from hypothesis import example
from hypothesis import strategies as st

from tests.support.properties import ODD, for_all, texts
from turnkeeper.core import rules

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


@pytest.mark.parametrize(
    "command",
    [
        "git statusx",
        "git",
        "git push",
        "A=1 git status",
        *(
            f"git status{rest}"
            for rest in ("; x", " && x", " | x", " > x", " $(x)", " `x`", "\nx", " &", " <(x)", " $HOME", " 'x")
        ),
    ],
)
def test_a_command_that_does_more_never_matches_by_its_prefix(command):
    rule = rules.listed("git status *")
    assert rule.covers("shell", "git  status -s 'a b'")
    assert not rule.covers("shell", command)
    assert not rules.suggested(command).covers("shell", f"{command}; x")


@pytest.mark.parametrize(
    "command", ["npm --version", "sort a", "git log", "git blame a", "python a.py", "rm *", "./ls a", "ls; rm a"]
)
def test_only_a_reader_is_suggested_as_a_prefix(command):
    assert rules.suggested(command) == rules.Rule("shell", command)
    assert rules.suggested("git status -s") == rules.listed("git status")
