"""Cleans up a model's response: it hides the reasoning, and finds and mends the calls."""

from collections.abc import Sequence
from dataclasses import replace

from turnkeeper.agents.builtin.models.provider import Json
from turnkeeper.agents.builtin.responses import arguments, thinking, written_calls
from turnkeeper.core.record import Call, Response

_CUT_OFF = "your output's length limit cut this call off, so it was not run. Write less in each call."


def preview(text: str) -> str:
    """Returns what may be shown of a text that is still streaming."""
    return written_calls.before_calls(thinking.visible(text, final=False))


def meant(response: Response, tools: Sequence[Json]) -> Response:
    """Returns the response with only the person's part in its text, and with calls that can be run and answered."""
    text = thinking.visible(response.text, final=True)
    calls = response.calls
    reasoning = response.reasoning
    if tools:
        text, written = written_calls.split(text, tools)
        if written and not calls:
            calls = written
            reasoning = {}  # what is stored there describes the response as it came
    if response.cut_short and calls:
        calls = (*map(_mended, calls[:-1]), replace(calls[-1], fault=_CUT_OFF))
    else:
        calls = tuple(map(_mended, calls))
    return replace(response, text=text, calls=_with_unique_ids(calls), reasoning=reasoning)


def _mended(call: Call) -> Call:
    return replace(call, arguments=arguments.mended(call.arguments))


def _with_unique_ids(calls: tuple[Call, ...]) -> tuple[Call, ...]:
    if len({call.id for call in calls if call.id}) == len(calls):
        return calls
    return tuple(replace(call, id=f"call{index:05}") for index, call in enumerate(calls))
