"""Entries as text, for a model's prompt, a summary, or an account of a session."""

from collections.abc import Iterable, Iterator

from turnkeeper.core.record import Entry, Note, Response, Result, Said
from turnkeeper.core.text import clip, moment


def as_text(body: Said | Note) -> str:
    if isinstance(body, Note):
        return f"[Gateway: {body.text}]"
    files = (f"[Attached file ({file.media_type}): {file.path}]" for file in body.files)
    header = ", ".join(filter(None, (moment(body.at, body.zone), body.role, body.sender)))
    return "\n".join(filter(None, (f"[{header}]", *files, body.text)))


def transcript(summary: str, entries: Iterable[Entry]) -> Iterator[str]:
    if summary:
        yield f"[Summary of what came before]\n{summary}"
    for body in (entry.body for entry in entries):
        if isinstance(body, Response):
            calls = (f"[Called {call.name}: {clip(call.arguments, 500)}]" for call in body.calls)
            yield "\n".join(filter(None, ("[Assistant]", body.text, *calls)))
        elif isinstance(body, Result):
            yield f"[Tool result]\n{body.text}"
        else:
            yield as_text(body)
