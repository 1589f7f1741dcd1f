"""Turns a delivery into a push. Whatever its body holds stays text: it is never part of a task or of a template."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from turnkeeper.agents.media.text import Binary, decode
from turnkeeper.core import limits
from turnkeeper.core.push import TEMPLATE_FIELD, Hook, Push, PushedFile, PushRefused
from turnkeeper.core.text import Mask, well_formed
from turnkeeper.plumbing.nesting import shallow
from turnkeeper.server.hooks.signatures import Verified

WHOLE_BODY = "{@body}"  # the template of a hook that has none

_FORM = re.compile(r"[^\s=&]+=\S*")
_CUT = f"\n\n(The rest was cut off, since it is over {limits.PUSH_CHARS:,} characters.)"


class Body(NamedTuple):
    text: str
    fields: Any  # what the JSON or the form holds; None if it is neither


def as_push(hook: Hook, delivery: Verified, headers: Mapping[str, str]) -> Push | None:
    """Returns what is to be stored, or None for the ping with which GitHub tries a hook. Raises `PushRefused`."""
    body = _read(delivery.body, headers.get("content-type", ""))
    event = re.sub(r"[^\w.-]", "", headers.get("x-github-event", ""), flags=re.ASCII)[:64]
    # The header is not signed, so a ping is known by its body too.
    if event == "ping" or (isinstance(body.fields, dict) and body.fields.keys() >= {"zen", "hook_id"}):
        return None
    mask = Mask([hook.secret])  # before any cut, since half of a secret would not be recognised
    if not hook.prompt:
        text = mask(filled(hook.template or WHOLE_BODY, body, event))
        if len(text) > limits.PUSH_CHARS:
            text = text[: limits.PUSH_CHARS - len(_CUT)] + _CUT
        return Push(hook.chat, delivery.ids, text, hook=hook.name)
    text = mask(body.text)
    material = f"X-GitHub-Event: {event}\n\n{text}" if event else text
    # The agent is shown only the beginning of a long body, and can read the rest from the file.
    files = (PushedFile("body.txt", "text/plain", text.encode()),) if len(material) > limits.PUSH_CHARS else ()
    return Push(hook.chat, delivery.ids, hook.prompt, files, True, material, hook.person, hook.name)


def _read(data: bytes, content_type: str) -> Body:
    """Reads JSON whatever its type is said to be, since curl calls everything a form."""
    try:
        text = decode(data).text
    except Binary:
        raise PushRefused("The body is not text. A compressed body is not taken either.") from None
    fields = _json(text)
    if fields is None and "x-www-form-urlencoded" in content_type.lower() and _FORM.fullmatch(text.strip()):
        with suppress(ValueError):
            fields = dict(parse_qsl(text.strip(), keep_blank_values=True, errors="strict", max_num_fields=1000))
            if fields.keys() == {"payload"} and (inner := _json(fields["payload"])) is not None:  # as GitHub sends it
                text, fields = fields["payload"], inner
    return Body(text.replace("\r\n", "\n"), fields)


def _json(text: str) -> Any:
    try:
        return shallow(json.loads(text, parse_float=_AsWritten))
    except (ValueError, RecursionError):
        return None


class _AsWritten(float):
    """A number that a template shows as it was sent, so that 19.90 does not become 19.9."""

    def __init__(self, written: str) -> None:
        self.written = written


def filled(template: str, body: Body, event: str) -> str:
    """Returns the template with each field's value. It goes through once, so a value's own braces mean nothing."""

    def value(field: re.Match[str]) -> str:
        if body.fields is None and not field[1].startswith("@"):
            raise PushRefused("The template takes fields, but the body is neither valid JSON nor a form.")
        whole = {"@body": body.text, "@event": event or None}
        found = whole.get(field[1]) if field[1].startswith("@") else _at(body.fields, field[1].split("."))
        if found is None:
            return f"(no {field[1]})"
        if isinstance(found, _AsWritten):
            return found.written
        return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)

    return well_formed(TEMPLATE_FIELD.sub(value, template))


def _at(value: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value
