"""Shows a turn's tool calls in full: each with its arguments and its result."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from turnkeeper.core.record import Body, Call, Outcome, Response, Result
from turnkeeper.core.text import Mask
from turnkeeper.core.tool_facts import FactsByTool
from turnkeeper.core.turn_agent import Acp
from turnkeeper.engine.conversation import trace
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.queries import browse, lookups
from turnkeeper.store.queries.conversations import ConversationRows

TEXT_CHARS = 20_000  # of one argument, and of a result
HIDDEN = "[hidden]"


@dataclass(frozen=True)
class Stored:
    """What the rows hold of a turn's calls."""

    record: list[Body]
    titles: list[str]  # of an ACP agent's calls, of which nothing else is known here
    begun: tuple[str, ...]  # the ids of the calls that are running


@dataclass(frozen=True)
class Argument:
    name: str
    value: str


@dataclass(frozen=True)
class ShownCall:
    name: str
    subject: str  # its first argument, on one line
    arguments: list[Argument]
    outcome: str  # an `Outcome`, or "failed", "running" or "waiting"
    result: str | None


@dataclass(frozen=True)
class Calls:
    calls: list[ShownCall]
    titles: list[str]


def read(rows: ConversationRows, turn_id: int) -> Stored:
    turn = next((turn for turn in browse.turns_in(rows.tx, [turn_id]) if turn.conversation_id == rows.id), None)
    if turn is None:
        raise NotFound(f"That chat has no turn {turn_id}.", "turn")
    starts = browse.tool_starts(rows.tx, [turn.id]) if isinstance(turn.agent, Acp) else []
    return Stored(lookups.entries_of(rows.tx, turn), [event.detail for event in starts], turn.begun)


def shown(stored: Stored, tools: FactsByTool, mask: Mask) -> Calls:
    """Returns the calls in the order in which they were made."""
    calls = []
    for call, result in _paired(stored.record):
        private = trace.private_arguments(call, tools)
        given = trace.arguments(call)
        arguments = [
            Argument(_cut(mask(name)), HIDDEN if name in private else _cut(mask(_as_text(value))))
            for name, value in given.items()
        ]
        if not given and call.arguments.strip() not in ("", "{}"):
            arguments = [Argument("(unreadable)", HIDDEN if private else _cut(mask(call.arguments)))]
        subject = " ".join(arguments[0].value[:200].split()) if arguments else ""
        secrets = [text for name in private for text in _strings(given.get(name))]
        text = _cut(_without(secrets, mask.content(result.text))) if result else None
        calls.append(ShownCall(mask(call.name), subject, arguments, _outcome(call, result, stored), text))
    return Calls(calls, [mask(title) for title in stored.titles])


def _paired(record: list[Body]) -> list[tuple[Call, Result | None]]:
    """Returns each call with its result, if it has one yet. A call's id is unique only within its response."""
    responses: list[dict[str, tuple[Call, Result | None]]] = [{}]
    for body in record:
        if isinstance(body, Response):
            responses.append({call.id: (call, None) for call in body.calls})
        elif isinstance(body, Result) and body.call_id in responses[-1]:
            responses[-1][body.call_id] = responses[-1][body.call_id][0], body
    return [pair for response in responses for pair in response.values()]


def _outcome(call: Call, result: Result | None, stored: Stored) -> str:
    if result is None:
        return "running" if call.id in stored.begun else "waiting"
    return "failed" if result.error and result.outcome is Outcome.DONE else result.outcome


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _strings(value: Any) -> Iterator[str]:
    """Yields every text within a JSON value, however deep it lies."""
    pending = [value]
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case dict(mapping):
                pending.extend(mapping.values())
            case list(items):
                pending.extend(items)


def _without(secrets: list[str], text: str) -> str:
    """Hides what a private argument held, since a tool may repeat it. A very short one would hide parts of words."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) > 3:
            text = text.replace(secret, HIDDEN)
    return text


def _cut(text: str) -> str:
    """Shortens a text that has been masked already, since half of a secret would not be recognised."""
    if len(text) <= TEXT_CHARS:
        return text
    return f"{text[:TEXT_CHARS]}\n[{len(text) - TEXT_CHARS:,} more characters. `turnkeeper export` gives all of it.]"
