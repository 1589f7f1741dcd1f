"""Mends a call's arguments where there is only one thing that the model can have meant.

Libraries that repair JSON also guess, and trim or unescape the insides of strings. Those strings are files to write
and commands to run, so here they stay as they are, and whatever is doubtful goes back to the model as an error.
"""

import json
import re
from contextlib import suppress

from turnkeeper.core.text import as_json
from turnkeeper.plumbing.nesting import shallow

_FENCE = re.compile(r"\A```\w*+(.*)```\Z", re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<double>"(?:[^"\\]|\\.)*+")
      | (?P<single>'(?:[^'\\]|\\.)*+')
      | (?P<unclosed>["'].*)    # all the rest, or each quote in it would be read to the end again
      | (?P<trailing_comma>,(?=\s*[}\]]))
      | (?P<bare_key>\b[A-Za-z_]\w*+(?=\s*:))
      | (?P<python>\b(?:True|False|None)\b)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r'\\(u[0-9a-fA-F]{4}|.)|"', re.DOTALL)
_PYTHON = {"True": "true", "False": "false", "None": "null"}
_LEFT_OVER = re.compile(r"(?:\s|\}|</?[\w:|]+>)*+")  # a brace too many, or the model's closing tag


def mended(arguments: str) -> str:
    """Returns the arguments as one JSON object, or unchanged if they are that already or cannot be mended."""
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(arguments), dict):
            return arguments
    found = parsed(arguments)
    if isinstance(found, str):  # encoded twice
        found = parsed(found)
    return as_json(found) if isinstance(found, dict) else arguments


def parsed(text: str) -> object:
    """Returns the value that the text means as JSON, or None."""
    text = _TOKEN.sub(_as_in_json, _FENCE.sub(r"\1", text.strip()).strip())
    # A last brace may be missing, but only after a whole string: a number or a list may have been cut.
    for candidate in (text, text + "}") if text.endswith('"') else (text,):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder(strict=False).raw_decode(candidate)
            if _LEFT_OVER.fullmatch(candidate, end):
                return shallow(value)
    return None


def _as_in_json(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "double" | "single":
            return f'"{_ESCAPE.sub(_escape, token[0][1:-1])}"'
        case "bare_key":
            return f'"{token[0]}"'
        case "python":
            return _PYTHON[token[0]]
        case "unclosed":
            return token[0]
    return ""


def _escape(found: re.Match[str]) -> str:
    if found[0] == '"':
        return '\\"'
    if found[1] == "'":
        return "'"
    is_valid = len(found[1]) > 1 or found[1] in '"\\/bfnrt'
    return found[0] if is_valid else f"\\{found[0]}"  # the backslash was meant, as in the pattern \d
