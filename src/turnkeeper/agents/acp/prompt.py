"""Writes an ACP agent's prompt: the open messages, after whatever it has missed of the session."""

from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from turnkeeper.agents import nofollow
from turnkeeper.agents.transcript import as_text, transcript
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.agent import StepInput
from turnkeeper.core.record import File, Response, SystemNote, UserEntry

Json = dict[str, Any]

ACCOUNT_CHARS = 12_000
INLINE_BYTES = 3_500_000  # about 5 MB in base64, which is what providers take

_INLINE_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # providers refuse any other
_AGAIN = "[Gateway: the last prompt was cut off, so you may have seen some of this already. Answer all of it once.]"
_ENDS = "[Gateway: your process ends when you answer, with all that it has started. So wait for your work first.]"
_GO_ON = "[Gateway: your work on this was cut off. Check what is done already, do not repeat it, and go on.]"


async def blocks(step_input: StepInput, capabilities: Json, workspace: Workspace, news: str) -> list[Json]:
    """Returns the prompt's content blocks: one text, the files, and the briefing's news.

    The news comes last, since agents take a session's title from its first words. A command goes without it.
    """
    link = step_input.link
    context = step_input.context
    messages = _open_messages(step_input)
    again = link.was_sent(context.unanswered)
    if (
        step_input.command and isinstance(messages[0], UserEntry) and not (again and link.acted)
    ):  # which would do its work a second time
        return [{"type": "text", "text": messages[0].as_typed or messages[0].text}]

    texts = [_account(step_input)]
    if step_input.in_job:
        texts.append(_ENDS)
    if again:
        texts.append(_GO_ON if link.acted else _AGAIN)
    senders = {(entry.body.sender, entry.body.tag) for entry in context.entries if isinstance(entry.body, UserEntry)}
    texts += (as_text(one) if len(senders) > 1 or isinstance(one, SystemNote) else one.text for one in messages)
    text = "\n\n".join(filter(None, texts))
    attached = [file for message in messages if isinstance(message, UserEntry) for file in message.files]
    files = [block for file in attached async for block in _file(file, capabilities, workspace)]
    briefing = [{"type": "text", "text": f"\n\n{news}"}] if news else []
    return [{"type": "text", "text": text or "(See the attachment.)"}, *files, *briefing]


def _open_messages(step_input: StepInput) -> list[UserEntry | SystemNote]:
    """Returns what is unanswered: people's messages, and jobs' results."""
    bodies = (entry.body for entry in step_input.context.entries if entry.number in step_input.context.unanswered)
    return [body for body in bodies if isinstance(body, UserEntry | SystemNote)]


def _account(step_input: StepInput) -> str:
    """Returns what has happened in the chat that the agent has not been told, or nothing."""
    context = step_input.context
    told = step_input.link.told
    missed = (
        entry
        for entry in context.entries
        if entry.number > told
        and entry.number not in context.unanswered
        and not (told and isinstance(entry.body, Response) and entry.body.model == step_input.model)
    )
    text = "\n\n".join(transcript("", missed))
    if len(text) > ACCOUNT_CHARS:
        text = f"[…] {text[-ACCOUNT_CHARS:]}"
    text = "\n\n".join(filter(None, [*transcript("" if told else context.view.summary, ()), text]))
    if not text:
        return ""
    return f"[Gateway: what happened earlier in this chat, for context only.]\n{text}\n[Gateway: end of that.]"


async def _file(file: File, capabilities: Json, workspace: Workspace) -> AsyncIterator[Json]:
    """Yields a link to the file, and also its content if the agent takes that, since it lies outside its folder."""
    takes = capabilities.get("promptCapabilities") or {}
    with suppress(OSError, UnicodeDecodeError):  # a file that was not fetched has a note of its own
        path = await workspace.locate_async(str(workspace.kept(file.path)))
        size = path.stat().st_size
        yield {"type": "resource_link", "uri": path.as_uri(), "name": path.name, "mimeType": file.media_type}
        if size <= INLINE_BYTES and file.media_type in _INLINE_PICTURES and takes.get("image"):
            yield {"type": "image", "mimeType": file.media_type, "data": b64encode(nofollow.read(path, size)).decode()}
        elif size <= 100_000 and takes.get("embeddedContext"):
            text = nofollow.read(path, size).decode("utf-8-sig").replace("\r\n", "\n")
            yield {"type": "resource", "resource": {"uri": path.as_uri(), "text": text}}
