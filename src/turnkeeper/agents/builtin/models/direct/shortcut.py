"""Keeps OpenAI's SDK from converting a history that needs no converting.

The SDK goes through each message beside its type annotations, to turn models, files and dates into JSON. That is half
of what a long history costs. What it is given as `extra_body` it sends as it is, in place of the field of that name.
"""

from typing import Any

_SCALARS = (str, int, float, bool, type(None))


def pass_unconverted(resource: Any, field: str) -> None:
    """Makes the resource's `create` send that field as it is, whenever it is plain JSON already."""
    create = resource.create

    async def create_unconverted(**arguments: Any) -> Any:
        history = arguments.get(field)
        if isinstance(history, list) and _is_json(history):
            arguments |= {field: [], "extra_body": {field: history, **(arguments.get("extra_body") or {})}}
        return await create(**arguments)

    resource.create = create_unconverted


def _is_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_json, value.values()))
    if isinstance(value, list):
        return all(map(_is_json, value))
    return type(value) in _SCALARS
