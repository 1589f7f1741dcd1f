"""What the requests of several screens have in common."""

from pydantic import BaseModel, ConfigDict
from starlette.requests import Request

from turnkeeper.server.http import query
from turnkeeper.server.native import Number


class Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)  # so that a screen which nobody opens costs no time at the start


class _Numbered(Shape):
    id: Number


def number(request: Request) -> int:
    """Returns the `id` in the request's path."""
    return query(request, _Numbered).id
