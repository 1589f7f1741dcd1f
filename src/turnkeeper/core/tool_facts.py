"""What the engine knows about each tool.

The engine does not import the tools. Each tool declares these facts, and they reach the engine in its `Options`.
"""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Trace:
    """What a call leaves in the line that tells the chat what a turn did, such as "changed notes.md"."""

    verb: str
    argument: str  # the name of the argument whose value follows the verb
    changes_files: bool = False  # so the chat is told even after a scheduled run that has nothing to report
    fails_cleanly: bool = False  # a call that fails has done nothing, so it is left out
    private: tuple[str, ...] = ()  # the arguments that may hold a password, which `/why` and the timeline leave out


@dataclass(frozen=True)
class Fetches:
    """The tool returns what is at an address on the web."""

    argument: str  # the name of the argument that holds the address


@dataclass(frozen=True)
class Searches:
    """The tool returns what a search of the web finds."""

    argument: str  # the name of the argument that holds the query


@dataclass(frozen=True)
class ToolFacts:
    trace: Trace | None = None
    web_use: Fetches | Searches | None = None
    only_saves: bool = False


FactsByTool = Mapping[str, ToolFacts]
