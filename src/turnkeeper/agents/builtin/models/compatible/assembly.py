"""Puts a response together from the deltas of a Chat Completions stream."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from turnkeeper.agents.builtin.models.provider import Json, cut_off, filtered
from turnkeeper.core.record import Call, Response, Usage
from turnkeeper.plumbing.nesting import shallow

_CUT_SHORT = ("length", "model_length", "max_tokens")
_MOST_TOKENS = 2**31  # a larger count is no count


@dataclass
class _Draft:
    """A call, or a piece of one."""

    index: object
    id: str
    name: str
    arguments: str
    extra: Json = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        if not self.arguments.rstrip().endswith("}"):
            return False
        try:
            json.loads(self.arguments, strict=False)
        except (ValueError, RecursionError):
            return False
        return True


class Assembly:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.usage: Json = {}
        self.finish: str | None = None
        self.size = 0
        self._on_text = on_text
        self._text: list[str] = []
        self._calls: list[_Draft] = []
        self._latest: dict[tuple[object, str], _Draft] = {}  # by index and id, of which None and "" stand for any
        # The model wants these two back as it sent them, with each signed block in one piece.
        self._thoughts: list[str] = []
        self._details: list[Json] = []

    def add(self, delta: Json) -> None:
        content = delta.get("content") or delta.get("refusal") or ""
        if isinstance(content, list):
            self.size += len(content)  # the other parts are reasoning
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        if not isinstance(content, str):
            raise TypeError("its content is not text")
        if content:
            self._text.append(content)
            self._on_text(content)
        if (thought := delta.get("reasoning_content")) is not None:
            self._thoughts.append(thought)
        self.size += len(content) + len(thought or delta.get("reasoning") or "")
        for piece in delta.get("reasoning_details") or ():
            self._add_detail(piece)
            self.size += 1
        for piece in delta.get("tool_calls") or ():
            self._add_call(_draft(piece))

    def end(self) -> None:
        """Notes that the server has said that nothing more comes, which some do without giving a reason."""
        self.finish = self.finish or "stop"

    def response(self) -> Response:
        if self.finish is None:
            raise cut_off()
        if self.finish == "content_filter":
            raise filtered()
        fields: Json = {"reasoning_content": "".join(self._thoughts)} if self._thoughts else {}
        if self._details:
            fields["reasoning_details"] = self._details
        extras = [call.extra for call in self._calls]
        details = self.usage.get("prompt_tokens_details") or {}
        read, written = self.usage.get("prompt_tokens"), self.usage.get("completion_tokens")
        counts = (read, details.get("cached_tokens"), written, details.get("cache_write_tokens"))
        return Response(
            "".join(self._text),
            tuple(Call(call.id, call.name, call.arguments) for call in self._calls),
            reasoning=shallow({"message": fields, "calls": extras}) if fields or any(extras) else {},
            usage=Usage(*map(_tokens, counts)),
            cut_short=str(self.finish).lower() in _CUT_SHORT,
        )

    def _add_detail(self, piece: Json) -> None:
        last = self._details[-1] if self._details else {}
        if "data" in piece or any(piece.get(name) != last.get(name) for name in ("type", "index")):
            last = {}
            self._details.append(last)
        for name, value in piece.items():
            if value is not None:
                last[name] = last.get(name, "") + value if name in ("text", "summary") else value

    def _add_call(self, piece: _Draft) -> None:
        """Adds a piece to the call that it continues, or begins a call with it.

        Servers leave out ids and indexes, repeat them or change them midway, so what a piece holds decides too.
        """
        self.size += len(piece.arguments)
        call = self._continued_by(piece)
        if call is None:
            self._begin(piece)
            return
        if piece.arguments.lstrip().startswith("{") and call.is_whole:
            if piece.arguments == call.arguments:
                return  # the same call, sent once more in full
            if call.arguments.strip() != "{}":
                piece.name = piece.name or call.name
                self._begin(piece)
                return
            call.arguments = ""  # that only held the place of the real arguments
        if piece.id and not call.id:
            call.id = piece.id
            self._latest[None, call.id] = self._latest[call.index, call.id] = call
        call.name = call.name or piece.name
        call.extra = piece.extra or call.extra
        call.arguments += piece.arguments

    def _begin(self, call: _Draft) -> None:
        self.size += len(call.name) + 1  # so that a model which never stops making calls is cut off too
        self._calls.append(call)
        self._latest |= {(index, call_id): call for index in (None, call.index) for call_id in ("", call.id)}

    def _continued_by(self, piece: _Draft) -> _Draft | None:
        """Returns the call that this piece adds to, or None if it begins one."""
        index = piece.index if piece.name or (piece.index, "") in self._latest else None
        call = self._latest.get((index, piece.id)) or self._latest.get((index, ""))
        if call is None:
            return None
        if not (piece.name and call.name):
            return call
        has_another_id = piece.id and call.id and piece.id != call.id
        is_a_beginning = not piece.arguments or piece.arguments.lstrip().startswith("{")
        return None if piece.name != call.name or (has_another_id and is_a_beginning) else call


def _draft(piece: Json) -> _Draft:
    function = piece.get("function") or {}
    arguments = function.get("arguments") or ""
    return _Draft(
        piece.get("index"),
        str(piece.get("id") or ""),
        str(function.get("name") or ""),
        arguments if isinstance(arguments, str) else json.dumps(shallow(arguments)),
        {"extra_content": piece["extra_content"]} if piece.get("extra_content") else {},
    )


def _tokens(count: Any) -> int:
    """Returns a count of tokens, or 0 if it is none. An answer is not given up for that."""
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= int(count) < _MOST_TOKENS:
            return int(count)
    return 0
