"""Works out from the declarations what kind of value a setting takes, and turns typed text into one and back."""

import json
import re
import shlex
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, Field, SecretStr, TypeAdapter
from pydantic.fields import FieldInfo

from turnkeeper.app.settings import AllSettings
from turnkeeper.config import mcp_entries, toml_text
from turnkeeper.config.declarations import About
from turnkeeper.config.sources import KeyPath

MCP_SERVERS = "turnkeeper_mcpservers"

# "lines" is text that may have several. "any" is read as TOML if it can be, and is text otherwise.
Kind = Literal["text", "lines", "number", "switch", "choice", "list", "table", "any"]

_PROSE = ("persona", "prompt", "template")


@dataclass(frozen=True)
class Shape:
    kind: Kind
    annotation: Any
    description: str = ""
    choices: tuple[str, ...] = ()
    default: str = ""  # as a person would type it
    secret: bool = False
    required: bool = False


class _McpTable(mcp_entries.Entry):
    """The settings hold these tables unchecked, since their variables are filled in later."""

    disabled: bool = Field(False, description="Whether the server is left out.")


def of(path: KeyPath) -> Shape | None:
    """Returns what the setting, table or key at that path takes, or None if there is no such thing."""
    if not path[1:]:
        field = AllSettings.model_fields.get(path[0])
        return _of_field(path, field, AllSettings.declarations()[path[0]].description) if field else None
    if not (parent := of(path[:-1])):
        return None
    if parent.kind == "any" and parent.annotation is Any:
        return parent
    plain = _plain(parent.annotation)
    if get_origin(plain) is dict:
        return _shape(path, _McpTable if path[:-1] == (MCP_SERVERS,) else get_args(plain)[1])
    field = _fields(plain).get(path[-1])
    return _of_field(path, field, _description(field)) if field else None


def is_table(path: KeyPath) -> bool:
    shape = of(path)
    return bool(shape and shape.kind == "table")


def keys_of(path: KeyPath) -> list[str]:
    """Returns the keys of the table at that path, if they are fixed."""
    plain: Any = _plain(shape.annotation) if (shape := of(path)) else None
    return list(_fields(plain))


def _fields(plain: Any) -> dict[str, FieldInfo]:
    """Returns a table's fields by their keys. In an account's table, those lack the platform's name."""
    return {field.alias or name: field for name, field in plain.model_fields.items()} if _is_model(plain) else {}


def _description(field: FieldInfo) -> str:
    about = next((item for item in field.metadata if isinstance(item, About)), None)
    return about.description if about else field.description or ""


def parsed(shape: Shape, text: str) -> Any:
    """Returns typed text as the value that config.toml would hold. Text that does not fit stays, for the check."""
    text = text.strip()
    with suppress(ValueError):
        match shape.kind:
            case "switch":
                return TypeAdapter(bool).validate_python(text)
            case "number":
                return int(text) if re.fullmatch(r"[+-]?[0-9]+", text) else float(text)
            case "list":
                return _list(shape, text)
            case "table" | "any":
                return _literal(text)
    return text


def as_typed(shape: Shape | None, value: Any) -> str:
    """Returns a value as the text that `parsed` turns back into it."""
    if isinstance(value, str):
        return toml_text.literal(value) if shape and shape.kind == "any" and parsed(shape, value) != value else value
    if isinstance(value, list) and value and shape and shape.kind == "list":
        items = list(map(str, value))
        if parsed(shape, ", ".join(items)) == items:
            return ", ".join(items)
    return json.dumps(value, ensure_ascii=False, default=str)


def _list(shape: Shape, text: str) -> list[Any]:
    with suppress(ValueError):
        if isinstance(items := _literal(text), list):
            return items
    if get_origin(shape.annotation) is not Annotated:  # it has no way of its own to split text, as a command's args
        return shlex.split(text)
    return list(TypeAdapter(shape.annotation).validate_python(text))


def _literal(text: str) -> Any:
    """Reads a value of TOML or JSON. Raises `ValueError`."""
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except ValueError:
        value = json.loads(text)
        if "null" in text:
            toml_text.literal(value)  # it raises for a null, which TOML lacks
    return value


def _of_field(path: KeyPath, field: FieldInfo, description: str) -> Shape:
    has_default = not field.is_required() and field.default not in (None, (), {})
    default = field.default if has_default and not isinstance(field.default, SecretStr) else ""
    typed = ", ".join(map(str, default)) if isinstance(default, tuple) else as_typed(None, default)
    return _shape(
        path, field.rebuild_annotation(), description=description, default=typed, required=field.is_required()
    )


def _shape(path: KeyPath, annotation: Any, **declared: Any) -> Shape:
    plain = _plain(annotation)
    origin = get_origin(plain)
    choices: tuple[str, ...] = ()
    kind: Kind = "lines" if path[-1] in _PROSE else "text"
    if origin is dict or _is_model(plain):
        kind = "table"
    elif origin is tuple:
        kind, annotation = "list", _without_none(annotation)
    elif origin is Literal:
        kind, choices = "choice", get_args(plain)
    elif isinstance(plain, type) and issubclass(plain, Enum):
        kind, choices = "choice", tuple(member.value for member in plain)
    elif plain is bool:
        kind = "switch"
    elif plain in (int, float):
        kind = "number"
    elif plain is Any or origin in (Union, UnionType):
        kind = "any"
    return Shape(kind, annotation, choices=choices, secret=plain is SecretStr, **declared)


def _plain(annotation: Any) -> Any:
    """Returns a type without its checks, and without the None that stands for "not set"."""
    annotation = _without_none(annotation)
    return _plain(get_args(annotation)[0]) if get_origin(annotation) is Annotated else annotation


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        members = [member for member in get_args(annotation) if member is not NoneType]
        return members[0] if len(members) == 1 else annotation
    return annotation


def _is_model(plain: Any) -> bool:
    return isinstance(plain, type) and issubclass(plain, BaseModel)
