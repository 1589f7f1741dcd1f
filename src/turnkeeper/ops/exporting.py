"""`turnkeeper export`: a session's whole record, as Markdown or JSON Lines."""

import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from turnkeeper.app import storage
from turnkeeper.config.settings import load
from turnkeeper.core.errors import SetupError
from turnkeeper.core.record import Body, Response, Result, SystemNote, UserEntry
from turnkeeper.core.rows import Session
from turnkeeper.core.text import Mask, one_line
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, transcripts
from turnkeeper.store.queries.conversations import ConversationRows

Line = dict[str, Any]  # its names are a public format, so they are spelt out here

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")  # they would drive a terminal, or end a line


def export(conversation_id: int, number: int | None, *, jsonl: bool) -> None:
    mask = Mask(load().secrets)
    with storage.open_store() as store:
        for line in _lines(store, conversation_id, number):
            line = _masked(line, mask)
            sys.stdout.buffer.write(f"{_json(line) if jsonl else _markdown(line)}\n".encode())
        sys.stdout.buffer.flush()


def _lines(store: Store, conversation_id: int, number: int | None) -> Iterator[Line]:
    """Each page is a short transaction, so a slow reader holds up nobody."""
    head, parts = store.run_now(lambda tx: _head(tx, conversation_id, number))
    yield head
    for session_id, last in parts:
        after = 0
        while page := store.run_now(partial(transcripts.page, session_id=session_id, after=after, last=last)):
            for after, turn, at, body in page:
                yield {"kind": body.kind, "number": after, "turn": turn, "at": _time(at), "text": body.text} | _of(body)


def _head(tx: Transaction, conversation_id: int, number: int | None) -> tuple[Line, list[tuple[int, int]]]:
    if (conversation := browse.conversation(tx, conversation_id)) is None:
        raise SetupError("There is no such conversation. `turnkeeper sessions` lists them.")
    rows = ConversationRows(tx, conversation, 0)
    if number is not None:
        session = rows.past.session_numbered(number)
    else:
        session = tx.get(Session, conversation.session_id) if conversation.session_id else None
    if session is None:
        latest = max((one.number for one in rows.past.latest_sessions(1)), default="none")
        raise SetupError(f"There is no such session. Conversation {conversation_id} has {latest}.")
    head = {"kind": "session", "conversation": conversation_id, "session": session.number}
    head |= {"channel": conversation.channel, "title": session.title, "at": _time(session.started_at)}
    return head, transcripts.parts(tx, session)


def _of(body: Body) -> Line:
    match body:
        case UserEntry():
            files = [{"path": file.path, "media_type": file.media_type} for file in body.files]
            return {"sender": body.sender, "sent_at": _time(body.at), "files": files}
        case Response():
            calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in body.calls]
            tokens = {"read": body.usage.read, "cached": body.usage.cached, "written": body.usage.written}
            return {"model": body.model, "calls": calls, "tokens": tokens, "cut_short": body.cut_short}
        case Result():
            return {"call_id": body.call_id, "outcome": body.outcome.value, "error": body.error}
        case SystemNote():
            return {}


def _masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, dict):
        return {name: _masked(part, mask) for name, part in value.items()}
    if isinstance(value, list):
        return [_masked(part, mask) for part in value]
    return mask.content(value) if isinstance(value, str) else value


def _time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _json(line: Line) -> str:
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(line, ensure_ascii=False))


def _markdown(line: Line) -> str:
    more = []
    match line["kind"]:
        case "session":
            title = f": {_inline(line['title'])}" if line["title"] else ""
            where = f"Conversation {line['conversation']}, on {_inline(line['channel'])}, from {line['at']}."
            return f"# Session {line['session']}{title}\n\n{where}"
        case "said":
            heading = f"Message from {_inline(line['sender'])}"
            more = [f"Attached: {_inline(file['path'])}" for file in line["files"]]
        case "response":
            heading = f"Agent ({_inline(line['model'])})" if line["model"] else "Agent"
            for call in line["calls"]:
                more += f"### Call {_inline(call['id'])}: {_inline(call['name'])}", _fenced(call["arguments"])
        case "result":
            heading = f"Result of {_inline(line['call_id'])} ({'error' if line['error'] else line['outcome']})"
        case _:
            heading = "Note from the gateway"
    return "\n" + "\n\n".join(filter(None, [f"## {heading}, {line['at']}", _fenced(line["text"]), *more]))


def _inline(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#!|~$]", r"\\\g<0>", _plain(one_line(text, 1000)))


def _fenced(text: str) -> str:
    """Longer than any run of backticks within, so that nothing there can close it."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return text and f"{fence}\n{_plain(text)}\n{fence}"


def _plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", re.sub("\r\n?", "\n", text))
