"""Finds the tool calls that a model wrote into its text, because its server did not know the model's markup."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from turnkeeper.agents.builtin.models.provider import Json
from turnkeeper.agents.builtin.responses import arguments
from turnkeeper.core.record import Call
from turnkeeper.core.text import as_json

_PREFIX = r"(?:\w+:|\uff5cDSML\uff5c)?"  # of a tag's name; DeepSeek's has full-width bars
_OPENING = (
    rf"<{_PREFIX}(?:tool_calls?|function_calls?|tool_use)>|<{_PREFIX}invoke name=|<function=|\[TOOL_CALLS\]"
    r"|<[|\uff5c](?:python_tag|tool.calls?(?:.section)?(?:.begin|.start)?)[|\uff5c]?>"
)
_CODE_OR_OPENING = re.compile(rf"```.*?(?:```|\Z)|`[^`\n]*`|(?P<opening>{_OPENING})", re.DOTALL)
_NAME = r"(?P<name>[\w.-]+)"


def _element(opening: str, closing: str) -> re.Pattern[str]:
    """An element that is never closed matches to the text's end, or each later opening would be read to the end too."""
    return re.compile(rf"{opening}(?:(?P<closing>{closing})|\Z)", re.DOTALL)


_TAGGED_CALLS = (
    _element(rf'<{_PREFIX}invoke name="{_NAME}"[^<>]*>(?P<body>.*?)', rf"</{_PREFIX}invoke>"),
    _element(rf"<function={_NAME}>(?P<body>.*?)", "</function>"),
    _element(rf"<tool_call>{_NAME}\s*+(?P<body>(?:<arg_key>.*?)?)", "</tool_call>"),
)
_PARAMETERS = (
    _element(rf'<{_PREFIX}parameter name="(?P<name>\w+)"[^<>]*>(?P<body>.*?)', rf"</{_PREFIX}parameter>"),
    _element(r"<parameter=(?P<name>\w+)>\n?(?P<body>.*?)", r"\n?</parameter>"),
    _element(r"<arg_key>(?P<name>\w+)</arg_key>\s*<arg_value>(?P<body>.*?)", "</arg_value>"),
)
_CLOSING = re.compile(rf"</{_PREFIX}(?:tool_calls?|function_calls?|tool_use|invoke|function)>")
_UNREAD = "this call was written as text, so it was not run. Make it as a real tool call."


def split(text: str, tools: Sequence[Json]) -> tuple[str, tuple[Call, ...]]:
    """Returns the text without the calls that it holds, and those calls.

    A call whose markup cannot be read is marked as faulty, so the model is told to make it again.
    """
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    if bare := [call for call in _json_calls(text) if call.name in schemas]:
        return "", tuple(bare)
    start = _start(text)
    if start is None:
        return text, ()
    markup = text[start:]
    calls = tuple(_tagged_calls(markup, schemas)) or tuple(
        call for piece in re.split(_OPENING, markup) for call in _json_calls(_CLOSING.split(piece)[0])
    )
    if not calls:
        begins_line = not text[:start].rpartition("\n")[2].strip()
        named = re.search("|".join(map(re.escape, schemas)), markup[:200])
        if not (named and (begins_line or "{" in markup)):
            return text, ()  # it was talk about the markup
        calls = (Call("", named[0], "{}", _UNREAD),)
    # What follows the calls was written before their results, so it can only be made up.
    return text[:start].strip(), calls


def before_calls(text: str) -> str:
    """Returns as much of a streaming text as is certainly no call."""
    start = _start(text)
    return text if start is None else text[:start].rstrip()


def _start(text: str) -> int | None:
    """Returns where the first call's markup begins, if there is any outside code."""
    if "<" not in text and "[" not in text:
        return None
    return next((found.start() for found in _CODE_OR_OPENING.finditer(text) if found["opening"]), None)


def _tagged_calls(markup: str, schemas: dict[str, Json]) -> Iterator[Call]:
    found = next((found for pattern in _TAGGED_CALLS if (found := _closed(pattern, markup))), [])
    for name, inside in found:
        body = inside.strip()
        pairs = [pair for pattern in _PARAMETERS for pair in _closed(pattern, body)]
        if body and not pairs:
            yield Call("", name, body)
        else:
            properties = schemas.get(name, {}).get("properties", {})
            yield Call("", name, as_json({key: _typed(value, properties.get(key, {})) for key, value in pairs}))


def _closed(element: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """Returns the name and the body of each such element that is closed."""
    return [(found["name"], found["body"]) for found in element.finditer(text) if found["closing"]]


def _typed(value: str, schema: Json | bool) -> object:
    """Returns the value as the number, list or object that the tool's schema asks for. Markup has only text."""
    if isinstance(schema, bool) or schema.get("type", "string") == "string":
        return value
    found = arguments.parsed(value)
    return value if found is None else found


def _json_calls(text: str) -> Iterator[Call]:
    """Yields the calls if the whole text is one call in JSON, or a list of them."""
    found: Any = arguments.parsed(text) if text.lstrip().startswith(("{", "[")) else None
    for call in found if isinstance(found, list) else [found]:
        if isinstance(call, dict) and isinstance(call.get("name"), str):
            given = call.get("arguments", call.get("parameters"))
            if isinstance(given, dict | str):
                yield Call("", call["name"], given if isinstance(given, str) else as_json(given))
