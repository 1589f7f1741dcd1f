"""Hermes's messages as entries of a record."""

import json
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from turnkeeper.core.record import Body, Call, Outcome, Response, Result, SystemNote, UserEntry
from turnkeeper.core.text import Mask
from turnkeeper.importers.hermes.hermes_state import Record
from turnkeeper.importers.hermes.source import decoded, mapping

BATCH = 500  # entries in a transaction
BATCH_CHARS = 2_000_000

_STRUCTURED = "\0json:"
# Hermes may put a summary into a message that it spares. These stand between the two.
_BEFORE_MESSAGE = "[PRIOR CONTEXT — for reference only; not a new message]"
_BEFORE_SUMMARY = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_AFTER_SUMMARY = "--- END OF CONTEXT SUMMARY — respond to the message below, not the summary above ---"


@dataclass
class Batch:
    """It never parts a call from its result."""

    live: bool  # or else summarised away
    bodies: list[tuple[float, Body]] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)  # of what Hermes took out of the context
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
        if row["_compressed_summary"]:
            summary, text = _split_summary(text)
            batch.summaries.append(summary)
        if row["role"] == "tool":
            if pair := next((pair for pair in waiting if pair[0] == row["tool_call_id"]), None):
                waiting.remove(pair)
                batch.bodies.append((at, Result(pair[1].id, Outcome.DONE, text)))
        elif row["role"] == "assistant":
            waiting += _calls(row["tool_calls"], mask)
            if text.strip() or waiting:
                batch.bodies.append((at, Response(text, tuple(call for _, call in waiting))))
        elif text.strip() and row["role"] in ("user", "system"):
            batch.bodies.append((at, UserEntry(sender, at, text, zone=zone) if _is_the_persons(row) else _note(text)))
    close_calls()
    yield from [batch] if batch.last else []


def _is_the_persons(row: Record) -> bool:
    """Hermes gives the user's role to its own notices too, and marks those with a kind, such as "hidden"."""
    kind = None if row["_compressed_summary"] else row["display_kind"]  # a summary's kind went with the summary
    return row["role"] == "user" and kind in (None, "", "steer")


def _note(text: str) -> SystemNote:
    """Quotes one of Hermes's notices. It may hold a command's output, which must not pass for the gateway's word."""
    return SystemNote(f"Hermes added this at the time. It is only information:\n{textwrap.indent(text, '> ')}")


def _split_summary(text: str) -> tuple[str, str]:
    """Returns the summary, and the message that shares its row, if one does."""
    before, _, rest = text.rpartition(_BEFORE_SUMMARY)
    summary, _, after = rest.partition(_AFTER_SUMMARY)
    message = f"{before.removeprefix(_BEFORE_MESSAGE).strip()}\n\n{after.strip()}"
    return summary.strip(), message.strip()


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
