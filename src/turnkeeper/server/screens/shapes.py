"""What the requests of several screens have in common."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict
from starlette.requests import Request

from turnkeeper.core import text
from turnkeeper.server.http import query
from turnkeeper.server.native import Number

Zone = Annotated[str, AfterValidator(lambda name: name and text.zone(name).key)]  # the browser's; empty if unknown


class Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)  # so that a screen which nobody opens costs no time at the start


class _Numbered(Shape):
    id: Number


def number(request: Request) -> int:
    """Returns the `id` in the request's path."""
    return query(request, _Numbered).id
