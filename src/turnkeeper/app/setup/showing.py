"""Tells what the settings are set to and where, and which values are secret. It also works on wrong settings."""

import re
from dataclasses import dataclass

from turnkeeper.app.settings import AllSettings
from turnkeeper.app.setup import names, shapes
from turnkeeper.config import sources
from turnkeeper.config.files import Files
from turnkeeper.config.sources import KeyPath, Place, Written, comparable
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import Mask

_WORDS = "key|token|secret|pass|auth|credential|cookie|signature"
_CARRIES_A_SECRET = re.compile(
    rf"""://[^/\s]*@                          # an address with a password
       | (?:{_WORDS})[\w-]{{0,40}}=\S         # a parameter of an address, or a variable before a command
       | --[\w-]{{0,40}}(?:{_WORDS})          # an option of a command
       | \bbearer\ \S
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MAY_BE_ANY_SECRET = ("env", "headers", "client_secret", "url", "args")  # keys of agents and of MCP servers


@dataclass(frozen=True)
class Value:
    """The value that wins for one setting, or for one key of a table."""

    path: KeyPath
    name: str
    text: str  # as a person would type it. If it is secret, only someone who asks for it may see it
    secret: bool
    place: Place
    variable: str = ""  # that holds it, if that has another name


class Values:
    """All that the environment and the files set. Making it raises `SetupError` if a file cannot be read."""

    def __init__(self, files: Files | None = None) -> None:
        files = files or Files()
        try:
            self.written = sources.written(AllSettings, files.dotenv.text, files.toml.text)
        except ValueError as error:
            raise SetupError(f"Cannot read {files.toml.path}: {error}. Correct it in a text editor.") from None
        self.mask = Mask(str(one.value) for one in self.written if (shape := shapes.of(one.path)) and shape.secret)

    def within(self, path: KeyPath = ()) -> list[Value]:
        """Returns the values that are set at that path or below it, by their names."""
        winners: dict[KeyPath, Written] = {}
        for one in self.written:
            if one.is_within(path):
                winners.setdefault(comparable(one.path), one)
        return sorted(map(self._value, winners.values()), key=lambda value: value.path)

    def at(self, path: KeyPath) -> Value:
        """Returns the value of one setting or key, which is its default if nothing sets it."""
        if found := next((value for value in self.within(path) if len(value.path) == len(path)), None):
            return found
        if not (shape := shapes.of(path)):
            raise names.unknown(path)
        return Value(path, names.name_of(path), shape.default, is_secret(path, shape.default), Place.DEFAULT)

    def _value(self, written: Written) -> Value:
        path = written.path
        text = shapes.as_typed(shapes.of(path), written.value)
        secret = is_secret(path, written.value) or self.mask.content(text) != text
        name = names.name_of(path)
        variable = written.variable if written.variable.upper() != name else ""
        return Value(path, name, text, secret, written.place, variable)


def is_secret(path: KeyPath, value: object) -> bool:
    """Returns whether a value is declared secret, or may well hold a secret. One of a misspelt name may."""
    shape = shapes.of(path)
    if not shape or shape.secret or (path[2:] and path[2] in _MAY_BE_ANY_SECRET):
        return True
    if shape.kind == "table" and value not in ("", {}):  # it is malformed, so its keys cannot be told apart
        return True
    is_text = isinstance(value, str | list)
    if is_text and re.search(f"{_WORDS}|header", " ".join(path[3:]), re.IGNORECASE):  # an endpoint's options
        return True
    return shape.kind != "lines" and bool(_CARRIES_A_SECRET.search(str(value)))
