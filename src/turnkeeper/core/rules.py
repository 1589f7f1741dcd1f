"""Standing permission for some calls of a tool."""

import re
import shlex
from dataclasses import dataclass

SHELL = "shell"

# Anything that chains, substitutes, redirects, expands or hides the rest of a line, even within quotes.
_ACTIVE = re.compile(r"[;&|<>`$(){}\\!#]|[^\S ]")
# They run or destroy whatever they are given, so no prefix of theirs is ever suggested.
_OPEN_ENDED = re.compile(
    r"(ba|da|k|z|fi)?sh|(python|pypy|perl|ruby|php|lua)[\d.]*|node|deno|bun|npx|uvx?|pipx|make|"
    r"sudo|su|doas|env|xargs|find|eval|exec|command|nohup|nice|time|timeout|watch|ssh|docker|"
    r"[gm]?awk|sed|tar|rsync|curl|wget|rm|mv|cp|ln|dd|tee|chmod|chown|kill|source|\."
)


@dataclass(frozen=True)
class Rule:
    tool: str
    pattern: str
    prefix: bool = False  # more arguments may follow

    def __str__(self) -> str:
        return f"{self.pattern} …" if self.prefix else self.pattern

    def covers(self, tool: str, subject: str) -> bool:
        if tool != self.tool:
            return False
        ours, theirs = _words(self.pattern), _words(subject)
        return subject.strip() == self.pattern or bool(self.prefix and ours and theirs[: len(ours)] == ours)


def listed(entry: str) -> Rule:
    """From the admin's allowlist, where `git status` and `git status *` mean the same."""
    return Rule(SHELL, entry.strip().removesuffix(":*").removesuffix(" *"), prefix=True)


def suggested(command: str) -> Rule:
    """A program and its subcommand, or else just this command."""
    words = _words(command)
    if not words or "=" in words[0] or _OPEN_ENDED.fullmatch(words[0].rpartition("/")[2]):
        return Rule(SHELL, command.strip())
    if words[1:] and re.fullmatch(r"[a-z][a-z-]*", words[1]):
        return Rule(SHELL, shlex.join(words[:2]), prefix=True)
    # An option may come before a subcommand, as in `git -C`, and `git …` would cover them all.
    simple = not any(re.fullmatch(r"[a-z][a-z-]*", word) for word in words[1:]) and words[0] != "git"
    return Rule(SHELL, shlex.quote(words[0]), prefix=True) if simple else Rule(SHELL, command.strip())


def _words(command: str) -> list[str]:
    """None at all unless it is one plain command."""
    try:
        return [] if _ACTIVE.search(command.strip()) else shlex.split(command)
    except ValueError:
        return []
