"""Rules that allow some calls of a tool without a question."""

import re
import shlex
from dataclasses import dataclass

SHELL = "shell"  # a rule for this tool covers only confined commands
UNCONFINED = "unconfined shell"

_BLANKS = " \t\n"  # to the shell, any other kind of space is part of a word
# Anything that chains, substitutes, redirects, expands or hides the rest of a line, even within quotes.
_ACTIVE = re.compile(r"[;&|<>`$(){}\\!#]|[^\S ]")
# No argument makes one of these write a file or run a program, so only they are suggested as prefixes.
_READERS = re.compile(
    r"git (status|ls-files|rev-parse)|docker (ps|images|logs)|"
    r"ls|cat|head|tail|wc|grep|stat|du|df|pwd|echo|which|uname|uptime|whoami|id|free|cut|tr|diff|cmp|jq|realpath"
)


@dataclass(frozen=True)
class Rule:
    tool: str
    pattern: str
    prefix: bool = False  # more arguments may follow
    everything: bool = False  # it covers every call of the tool, and its pattern only says so

    def __str__(self) -> str:
        return f"{self.pattern} …" if self.prefix else self.pattern

    def covers(self, tool: str, subject: str) -> bool:
        if tool != self.tool:
            return False
        if self.everything:
            return True
        ours, theirs = _words(self.pattern), _words(subject)
        return subject.strip(_BLANKS) == self.pattern or bool(self.prefix and ours and theirs[: len(ours)] == ours)


EVERY_CONFINED = Rule(SHELL, "every confined command", everything=True)


def listed(entry: str) -> Rule:
    """Returns the rule for an entry of the allowlist, where `git status` and `git status *` mean the same."""
    return Rule(SHELL, entry.strip().removesuffix(":*").removesuffix(" *"), prefix=True)


def suggested(command: str) -> Rule:
    """Returns the rule to offer: a program that only reads, with any arguments, or else just this command."""
    words = _words(command)
    prefix = next((prefix for length in (2, 1) if _READERS.fullmatch(prefix := " ".join(words[:length]))), None)
    return Rule(SHELL, prefix, prefix=True) if prefix else Rule(SHELL, command.strip(_BLANKS))


def exactly(command: str, folder: str) -> Rule:
    """Returns the rule for one unconfined command. In another folder the same words are another command."""
    return Rule(UNCONFINED, f"cd {shlex.quote(folder)} && {command.strip(_BLANKS)}")


def only_reads(command: str) -> bool:
    return suggested(command).prefix


def _words(command: str) -> list[str]:
    """Returns the command's words, or none at all unless it is one plain command."""
    try:
        return [] if _ACTIVE.search(command.strip(_BLANKS)) else shlex.split(command)
    except ValueError:
        return []
