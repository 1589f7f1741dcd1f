"""Finds which of a turn's words are its answer.

Mostly it is the last response. But a model often answers and saves something in the same step, and then has little or
nothing to add.
"""

from collections.abc import Sequence

from turnkeeper.core.record import Entry, Response, Result, SystemNote, UserEntry
from turnkeeper.core.tool_facts import FactsByTool

REPORT_CHARS = 100  # words on the way that are shorter than this only say what the model is about to do


def given_already(entries: Sequence[Entry], tools: FactsByTool) -> str:
    """Returns what the model has said since the last message, if all that it has done since is to save things."""
    saving = {name for name, facts in tools.items() if facts.only_saves}
    for body in (entry.body for entry in reversed(entries)):
        is_result_of_job = isinstance(body, SystemNote) and body.audience is not None
        if isinstance(body, UserEntry) or is_result_of_job or (isinstance(body, Result) and body.error):
            break
        if isinstance(body, Response):
            if not body.calls or any(call.name not in saving for call in body.calls):
                break
            if body.text:
                return body.text
    return ""


def report(entries: Sequence[Entry], last_words: str, tools: FactsByTool) -> str:
    """Returns the answer of a run that showed nothing on its way. The entries may end with its last words."""
    if entries and isinstance(last := entries[-1].body, Response) and not last.calls:
        entries = entries[:-1]
    said = [entry.body.text for entry in entries if isinstance(entry.body, Response)]
    with_a_save = given_already(entries, tools)
    kept = [text for text in said if text == with_a_save or len(text) > max(len(last_words), REPORT_CHARS)]
    return "\n\n".join(text for text in (*kept, last_words) if text and (text == last_words or text not in last_words))
