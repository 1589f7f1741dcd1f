"""Hermes's messages as entries of a record."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from turnkeeper.cli.hermes.source import decoded, mapping
from turnkeeper.core.record import Body, Call, Note, Outcome, Response, Result, Said
from turnkeeper.core.text import Mask
from turnkeeper.store.hermes_state import Record

BATCH = 500  # entries in a transaction
BATCH_CHARS = 2_000_000

_STRUCTURED = "\0json:"


@dataclass
class Batch:
    """It never parts a call from its result."""

    live: bool  # or else summarised away
    bodies: list[tuple[float, Body]] = field(default_factory=list)
    last: int = 0  # the id of its last message
    chars: int = 0


def batches(rows: Iterable[Record], sender: str, zone: str, mask: Mask) -> Iterator[Batch]:
    """Every call gets one result, and a result without a call is dropped."""
    batch = Batch(live=True)
    waiting: list[tuple[str, Call]] = []  # each with the id that Hermes had for it

    def close_calls() -> None:
        at = batch.bodies[-1][0] if waiting else 0
        batch.bodies += [(at, Result(call.id, Outcome.UNKNOWN, "No result was kept.")) for _, call in waiting]
        waiting.clear()

    for row in rows:
        at, live, text = row["timestamp"], bool(row["active"]), mask.content(_text(row["content"]))
        if row["role"] != "tool" or live != batch.live:
            close_calls()
            if live != batch.live or len(batch.bodies) >= BATCH or batch.chars >= BATCH_CHARS:
                yield from [batch] if batch.last else []
                batch = Batch(live)
        batch.last, batch.chars = row["id"], batch.chars + len(text) + len(row["tool_calls"] or "")
        if row["role"] == "tool":
            if pair := next((pair for pair in waiting if pair[0] == row["tool_call_id"]), None):
                waiting.remove(pair)
                batch.bodies.append((at, Result(pair[1].id, Outcome.DONE, text)))
        elif row["role"] == "assistant":
            waiting += _calls(row["tool_calls"], mask)
            if text.strip() or waiting:
                batch.bodies.append((at, Response(text, tuple(call for _, call in waiting))))
        elif text.strip() and row["role"] in ("user", "system"):
            batch.bodies.append((at, Said(sender, at, text, zone=zone) if row["role"] == "user" else Note(text)))
    close_calls()
    yield from [batch] if batch.last else []


def _text(content: Any) -> str:
    text = content.decode(errors="replace") if isinstance(content, bytes) else str("" if content is None else content)
    if not text.startswith(_STRUCTURED):
        return text
    parts = decoded(text.removeprefix(_STRUCTURED))
    return text[1:] if parts is None else "\n".join(map(_part, parts if isinstance(parts, list) else [parts]))


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return str(part)
    return str(part.get("text") or part.get("text_summary") or f"[Not imported: {part.get('type', 'an attachment')}]")


def _calls(column: Any, mask: Mask) -> Iterator[tuple[str, Call]]:
    listed = decoded(column) if column else []
    for number, call in enumerate(map(mapping, listed if isinstance(listed, list) else []), 1):
        function = mapping(call.get("function")) or call
        arguments = function.get("arguments") or "{}"
        arguments = mask.content(arguments if isinstance(arguments, str) else json.dumps(arguments))
        yield call.get("id") or call.get("call_id") or "", Call(f"call_{number}", str(function.get("name")), arguments)
