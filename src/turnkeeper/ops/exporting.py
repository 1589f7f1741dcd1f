"""Carries out `turnkeeper export`, which prints a session's whole record as Markdown or JSON Lines."""

import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from turnkeeper.app import storage
from turnkeeper.app.settings import load
from turnkeeper.core.record import Body, Response, Result, SystemNote, UserEntry
from turnkeeper.core.text import Mask, in_every_string, one_line
from turnkeeper.core.wording import code_block
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.engine.views.transcript import Transcript

Line = dict[str, Any]  # its names are a public format, so they are spelt out here

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")  # they would drive a terminal, or end a line


def export(conversation_id: int, number: int | None, *, jsonl: bool) -> None:
    mask = Mask(load().secrets)
    with storage.open_store() as store:
        for line in _lines(OperatorGateway(store).transcript(conversation_id, number)):
            masked = in_every_string(line, mask.content)
            text = _json(masked) if jsonl else _markdown(masked)
            sys.stdout.buffer.write(f"{text}\n".encode())
        sys.stdout.buffer.flush()


def _lines(transcript: Transcript) -> Iterator[Line]:
    """Yields a line about the session, and then one for each entry."""
    yield {
        "kind": "session",
        "conversation": transcript.conversation,
        "session": transcript.session,
        "channel": transcript.channel,
        "title": transcript.title,
        "at": _time(transcript.started_at),
        "job": transcript.job,
        "agent": transcript.belongs_to,
    }
    for entry in transcript.entries:
        # A job's task is in its person's name, but an agent or a program may have written it.
        is_task = transcript.job is not None and isinstance(entry.body, UserEntry)
        yield {
            "kind": "task" if is_task else entry.body.kind,
            "number": entry.number,
            "turn": entry.turn,
            "at": _time(entry.at),
            "text": entry.body.text,
            **_particulars(entry.body, is_task=is_task),
        }


def _particulars(body: Body, *, is_task: bool) -> Line:
    """Returns the fields that only that kind of entry has."""
    match body:
        case UserEntry():
            files = [{"path": file.path, "media_type": file.media_type} for file in body.files]
            if is_task:
                return {"files": files}
            return {"sender": body.sender, "sent_at": _time(body.at), "files": files}
        case Response():
            calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in body.calls]
            tokens = {"read": body.usage.read, "cached": body.usage.cached, "written": body.usage.written}
            return {"model": body.model, "calls": calls, "tokens": tokens, "cut_short": body.cut_short}
        case Result():
            return {"call_id": body.call_id, "outcome": body.outcome.value, "error": body.error}
        case SystemNote():
            return {}


def _time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _json(line: Line) -> str:
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(line, ensure_ascii=False))


def _markdown(line: Line) -> str:
    more = []
    match line["kind"]:
        case "session":
            title = f": {_inline(line['title'])}" if line["title"] else ""
            whose = f" of job {line['job']}" if line["job"] else ""
            where = f"Conversation {line['conversation']}{whose}, on {_inline(line['channel'])}, from {line['at']}."
            return f"# Session {line['session']}{title}\n\n{where}"
        case "said" | "task":
            heading = "The job's task" if line["kind"] == "task" else f"Message from {_inline(line['sender'])}"
            more = [f"Attached: {_inline(file['path'])}" for file in line["files"]]
        case "response":
            heading = f"Agent ({_inline(line['model'])})" if line["model"] else "Agent"
            for call in line["calls"]:
                more += [f"### Call {_inline(call['id'])}: {_inline(call['name'])}", _fenced(call["arguments"])]
        case "result":
            heading = f"Result of {_inline(line['call_id'])} ({'error' if line['error'] else line['outcome']})"
        case _:
            heading = "Note from the gateway"
    return "\n" + "\n\n".join(filter(None, [f"## {heading}, {line['at']}", _fenced(line["text"]), *more]))


def _inline(text: str) -> str:
    """Returns the text on one line, with Markdown's marks escaped."""
    return re.sub(r"[\\`*_\[\]<>&#!|~$]", r"\\\g<0>", _plain(one_line(text, 1000)))


def _fenced(text: str) -> str:
    return code_block(_plain(text)) if text else ""


def _plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", re.sub("\r\n?", "\n", text))
