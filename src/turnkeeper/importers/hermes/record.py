"""Turns Hermes's messages into the entries of a record."""

import json
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from turnkeeper.core.record import Call, Outcome, Response, Result, SystemNote, UserEntry
from turnkeeper.core.text import Mask
from turnkeeper.importers.hermes.hermes_state import HermesRow
from turnkeeper.importers.values import decoded, mapping
from turnkeeper.store.maintenance.imported import TimedEntry

BATCH = 500  # entries in a transaction
BATCH_CHARS = 2_000_000

_STRUCTURED = "\0json:"  # begins a content that is JSON, and not plain text
# Hermes may put a summary into a message that it spares. These stand between the two.
_BEFORE_MESSAGE = "[PRIOR CONTEXT — for reference only; not a new message]"
_BEFORE_SUMMARY = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_AFTER_SUMMARY = "--- END OF CONTEXT SUMMARY — respond to the message below, not the summary above ---"


@dataclass
class Batch:
    """The entries for one transaction. A call is always in the same batch as its result."""

    in_context: bool  # otherwise Hermes has summarised them away
    entries: list[TimedEntry] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)  # of what Hermes took out of the context
    last_id: int = 0  # of its last message
    chars: int = 0

    @property
    def is_full(self) -> bool:
        return len(self.entries) >= BATCH or self.chars >= BATCH_CHARS


class _OpenCall(NamedTuple):
    """A tool call whose result has not come yet."""

    hermes_id: str
    call: Call


def batches(rows: Iterable[HermesRow], sender: str, zone: str, mask: Mask) -> Iterator[Batch]:
    """Yields a session's messages as entries. Every call gets one result, and a result without a call is dropped."""
    batch = Batch(in_context=True)
    open_calls: list[_OpenCall] = []
    for row in rows:
        in_context = bool(row["active"])
        if row["role"] != "tool" or in_context != batch.in_context:
            _close_calls(batch, open_calls)
            if in_context != batch.in_context or batch.is_full:
                if batch.last_id:
                    yield batch
                batch = Batch(in_context)

        at = row["timestamp"]
        text = mask.content(_text(row["content"]))
        batch.last_id = row["id"]
        batch.chars += len(text) + len(row["tool_calls"] or "")
        if row["_compressed_summary"]:
            summary, text = _split_summary(text)
            batch.summaries.append(summary)

        if row["role"] == "tool":
            if answered := next((one for one in open_calls if one.hermes_id == row["tool_call_id"]), None):
                open_calls.remove(answered)
                batch.entries.append(TimedEntry(at, Result(answered.call.id, Outcome.DONE, text)))
        elif row["role"] == "assistant":
            open_calls += _calls(row["tool_calls"], mask)
            if text.strip() or open_calls:
                batch.entries.append(TimedEntry(at, Response(text, tuple(one.call for one in open_calls))))
        elif text.strip() and row["role"] in ("user", "system"):
            body = UserEntry(sender, at, text, zone=zone) if _is_the_persons(row) else _note(text)
            batch.entries.append(TimedEntry(at, body))
    _close_calls(batch, open_calls)
    if batch.last_id:
        yield batch


def _close_calls(batch: Batch, open_calls: list[_OpenCall]) -> None:
    """Gives each open call a result that says that none is known."""
    for one in open_calls:
        unknown = Result(one.call.id, Outcome.UNKNOWN, "No result was kept.")
        batch.entries.append(TimedEntry(batch.entries[-1].at, unknown))
    open_calls.clear()


def _is_the_persons(row: HermesRow) -> bool:
    """Returns whether the person wrote it. Hermes's own notices have that role too, and a kind such as "hidden"."""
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
    """Returns a message's content as plain text, whatever form Hermes stored it in."""
    if content is None:
        return ""
    text = content.decode(errors="replace") if isinstance(content, bytes) else str(content)
    if not text.startswith(_STRUCTURED):
        return text
    parts = decoded(text.removeprefix(_STRUCTURED))
    if parts is None:
        return text.removeprefix("\0")
    if isinstance(parts, list):
        return "\n".join(map(_part, parts))
    return _part(parts)


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return str(part)
    return str(part.get("text") or part.get("text_summary") or f"[Not imported: {part.get('type', 'an attachment')}]")


def _calls(column: Any, mask: Mask) -> Iterator[_OpenCall]:
    listed = decoded(column)
    if not isinstance(listed, list):
        return
    for number, call in enumerate(map(mapping, listed), 1):
        function = mapping(call.get("function")) or call
        arguments = function.get("arguments") or "{}"
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        hermes_id = call.get("id") or call.get("call_id") or ""
        yield _OpenCall(hermes_id, Call(f"call_{number}", str(function.get("name")), mask.content(arguments)))
