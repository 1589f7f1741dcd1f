"""Column types that turn the core's values into text and back."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache, cached_property
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, Dialect, Integer, Text, TypeDecorator

from turnkeeper.core.text import as_json, well_formed
from turnkeeper.core.turn_agent import TurnAgent, from_label, stored_label

# SQLite numbers its rows by itself only if the key is an INTEGER, which has 64 bits there.
Id = BigInteger().with_variant(Integer(), "sqlite")


class Prose(TypeDecorator[str]):
    """Stores any text. PostgreSQL takes no NUL, so that is replaced, and on SQLite too so that both hold the same."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else well_formed(value).replace("\0", "\ufffd")


class Word(TypeDecorator[StrEnum]):
    """Stores a member of an enum as its value. A column may take its members from two enums."""

    impl = Text
    cache_ok = True

    def __init__(self, words: type[StrEnum], more_words: type[StrEnum] | None = None) -> None:
        super().__init__()
        # SQLAlchemy's cache tells types apart by the attributes that are named like the arguments.
        self.words = words
        self.more_words = more_words
        self._members = {member.value: member for member in (*words, *(more_words or ()))}

    def process_result_value(self, value: str | None, dialect: Dialect) -> StrEnum | None:
        return None if value is None else self._members[value]


class AgentLabel(TypeDecorator[TurnAgent]):
    """Stores the agent of a turn as its label."""

    impl = Prose
    cache_ok = True

    def process_bind_param(self, value: TurnAgent | None, dialect: Dialect) -> str | None:
        return None if value is None else stored_label(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> TurnAgent | None:
        return None if value is None else from_label(value)


class Document(TypeDecorator[Any]):
    """Stores a frozen dataclass as JSON. Its field names are part of the format, and a new field needs a default."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        text = as_json(value)
        self._read(text)  # what could not be read back would wedge its conversation
        return text

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return self._read(value)

    @cached_property
    def _read(self) -> Callable[[str], Any]:
        return _reader(self.shape)


@cache
def _reader(shape: Any) -> Callable[[str], Any]:
    """Returns what turns JSON into that shape. Building it takes milliseconds, so it waits for the first use."""
    return TypeAdapter(shape).validator.validate_json
