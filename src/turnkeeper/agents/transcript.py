"""Writes a chat and its entries as text, for a model's prompt, a summary, or an account of a session."""

from collections.abc import Iterable, Iterator

from turnkeeper.core.agent import StepInput
from turnkeeper.core.record import Entry, Response, Result, SystemNote, UserEntry
from turnkeeper.core.speakers import escaped, in_label, speaker
from turnkeeper.core.text import clip, moment

_PLATFORMS = {"web": "the gateway's web chat", "api": "an API client", "terminal": "a terminal", "acp": "a code editor"}


def where(step_input: StepInput) -> str:
    """Tells a model what kind of chat it is in."""
    platform = _PLATFORMS.get(step_input.platform) or step_input.platform.title()
    if step_input.in_group:
        codes = "The code after a name tells people of the same name apart; never write it."
        return f"This is a group chat on {platform}: everyone in it reads your answers. {codes}"
    return f"This is a private chat on {platform}."


def as_text(body: UserEntry | SystemNote) -> str:
    if isinstance(body, SystemNote):
        # A note's first line is the gateway's own. The rest quotes what somebody wrote.
        first, _, quoted = body.text.partition("\n")
        return f"[Gateway: {in_label(first)}]\n{escaped(quoted, '> ')}".strip()
    header = ", ".join(filter(None, (moment(body.at, body.zone), body.role, speaker(body.sender, body.tag))))
    lines = [f"[{header}]"]
    for file in body.files:
        lines.append(f"[Attached file ({in_label(file.media_type)}): {file.path}]")
    if body.text:
        lines.append(body.text)
    return "\n".join(lines)


def transcript(summary: str, entries: Iterable[Entry]) -> Iterator[str]:
    if summary:
        yield f"[Summary of what came before]\n{summary}"
    for body in (entry.body for entry in entries):
        if isinstance(body, Response):
            calls = (f"[Called {in_label(call.name)}: {in_label(clip(call.arguments, 500))}]" for call in body.calls)
            yield "\n".join(filter(None, ("[Assistant]", escaped(body.text), *calls)))
        elif isinstance(body, Result):
            yield f"[Tool result]\n{escaped(body.text)}"
        else:
            yield as_text(body)
