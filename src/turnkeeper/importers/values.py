"""Reads the loosely typed values of another gateway's settings."""

import json
from typing import Any


def leaves(value: Any, path: str = "") -> list[tuple[str, Any]]:
    """Returns every plain value within that one, each with its dotted path."""
    if not isinstance(value, dict | list):
        return [(path, value)]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, one in parts for leaf in leaves(one, f"{path}.{key}")]


def items(value: Any) -> list[str]:
    """Returns the distinct items of a list, or of a text that commas divide."""
    if value is None:
        return []
    parts = value if isinstance(value, list) else str(value).split(",")
    stripped = (str(part).strip() for part in parts)
    return list(dict.fromkeys(item for item in stripped if item))


def flag(value: Any, *, default: bool = False) -> bool:
    """Reads a setting as yes or no."""
    return default if value is None else str(value).lower() in ("true", "1", "yes", "on")


def mapping(value: Any) -> dict[str, Any]:
    """Returns the value if it is a mapping, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def decoded(text: Any) -> Any:
    """Returns the JSON value that a column holds, or None if it holds none."""
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
