"""Tells what a turn's tools did: in one line for the chat, and call by call for `/why`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from turnkeeper.core.channel_abilities import OnlyReplies
from turnkeeper.core.record import Body, Call, Outcome, Response, Result
from turnkeeper.core.rows import DeliveryKind, Turn
from turnkeeper.core.states import DeliveryState, Ending
from turnkeeper.core.text import Mask, capitalised, clip, one_line, printable
from turnkeeper.core.tool_facts import FactsByTool, Trace
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import lookups

MARK = "🔧"
NAMED = 3  # files, commands or addresses of each kind; the others are counted
NAME_CHARS = 80
ARGUMENT_CHARS = 300
CALL_CHARS = 600
SILENT_RUN_S = 7 * 86_400


def tell(chat: ConversationTx, turn: Turn, ending: Ending) -> None:
    """Queues the line, in the commit that ends the turn. It takes the place of the turn's progress line."""
    called_nothing = turn.responses == 0 or (turn.responses == 1 and ending is Ending.ANSWERED)
    if called_nothing or isinstance(chat.channel, OnlyReplies):  # an API client takes all text for the answer
        return
    calls = list(calls_in(lookups.entries_of(chat.tx, turn)))
    job, text = chat.rows.job, line(calls, chat.options.tools, chat.options.mask)
    if job and job.posts_its_answer and ending is Ending.ANSWERED and not job.result:
        _tell_of_silent_run(chat, job.origin, calls)
    elif text:
        text = f"{text} ({job.name})" if job else text
        chunk = replace(chat.channel.render(text, markdown=False)[0], progress=True)
        notice = chat.queue(DeliveryKind.NOTICE, chunk)
        if turn.progress_id and chat.rows.outbox.get(turn.progress_id).state is not DeliveryState.UNCONFIRMED:
            notice.replaces_id = turn.progress_id


def _tell_of_silent_run(chat: ConversationTx, origin: str, calls: Sequence[tuple[Call, Result]]) -> None:
    """Tells of a run that had nothing to report only if it may have changed files, and then not each time.

    Many runs save their state in the same file, and must wake nobody. But a file that is changed unseen is lost once
    its copy has expired.
    """
    tools = chat.options.tools
    changing = []
    subjects = set()
    for call, result in calls:
        if (trace := _trace_of(call, tools)) and trace.changes_files:
            changing.append((call, result))
            subjects.add(argument(call, trace.argument))
    if text := line(changing, tools, chat.options.mask):
        topic = f"{origin} changed {sha256(ascii(sorted(subjects)).encode()).hexdigest()[:16]}"
        if not chat.home.rows.past.times_said(topic, since=chat.now - SILENT_RUN_S, until=chat.now + SILENT_RUN_S):
            chat.queue(DeliveryKind.NOTICE, chat.channel.render(f"{text} ({origin})", markdown=False)[0], topic)


def line(calls: Iterable[tuple[Call, Result]], tools: FactsByTool, mask: Mask) -> str:
    """Returns the line for those calls, or nothing if none of them leaves a trace."""
    subjects_by_verb: dict[str, list[str]] = {}
    for call, result in calls:
        trace = _trace_of(call, tools)
        if trace and _may_have_acted(call, result, trace) and (subject := argument(call, trace.argument)):
            subjects_by_verb.setdefault(trace.verb, []).append(_shown(subject, mask, NAME_CHARS) + _remark(result))
    told = " · ".join(f"{verb} {_listed(subjects)}" for verb, subjects in subjects_by_verb.items())
    return f"{MARK} {capitalised(told)}" if told else ""


def _trace_of(call: Call, tools: FactsByTool) -> Trace | None:
    return tools[call.name].trace if call.name in tools else None


def _may_have_acted(call: Call, result: Result, trace: Trace) -> bool:
    """Returns whether the call may have had an effect. A command or a request may, even if it failed."""
    if call.fault or result.outcome in (Outcome.SKIPPED, Outcome.DENIED):
        return False
    return not (trace.fails_cleanly and result.error and result.outcome is Outcome.DONE)


def _remark(result: Result) -> str:
    if result.outcome is not Outcome.DONE:
        return " (cut off)"
    return " (failed)" if result.error else ""


def _listed(subjects: list[str]) -> str:
    distinct = list(dict.fromkeys(subjects))
    named = ", ".join(distinct[:NAMED])
    return f"{named} and {len(distinct) - NAMED} more" if len(distinct) > NAMED else named


def described(call: Call, tools: FactsByTool, mask: Mask) -> str:
    """Returns the call's name and its arguments, each cut short by itself so that a long one hides no other."""
    private = private_arguments(call, tools)
    shown = {name: "[hidden]" if name in private else value for name, value in arguments(call).items()}
    listed = [
        f"{_shown(name, mask, 40)}={_shown(json.dumps(value, ensure_ascii=False), mask, ARGUMENT_CHARS)}"
        for name, value in shown.items()
    ]
    unreadable = [] if listed or private or call.arguments == "{}" else [_shown(call.arguments, mask, ARGUMENT_CHARS)]
    return clip(" ".join([_shown(call.name, mask, 64), *listed, *unreadable]).strip(), CALL_CHARS)


def private_arguments(call: Call, tools: FactsByTool) -> tuple[str, ...]:
    """Returns the names of the arguments that may hold a password, and are never shown."""
    return trace.private if (trace := _trace_of(call, tools)) else ()


def error_of(call: Call, result: Result, tools: FactsByTool, mask: Mask) -> str:
    """Returns the start and the end of a failed call's result, or nothing if the call went well."""
    if not result.error:
        return ""
    text = mask(result.text).strip()
    if not text or ((trace := _trace_of(call, tools)) and trace.private):  # an error may quote what is hidden
        return "with an error"
    if len(text) > CALL_CHARS:
        text = f"{text[: CALL_CHARS // 3]}\n…\n{text[-2 * CALL_CHARS // 3 :]}"
    return "\n".join(printable(line.expandtabs()) for line in text.splitlines())


def _shown(text: str, mask: Mask, length: int) -> str:
    """Returns the text as one short line. It is masked first, since half of a secret would not be recognised."""
    return printable(one_line(mask(text), length))


def calls_in(record: Iterable[Body]) -> Iterator[tuple[Call, Result]]:
    """Yields each call that has a result, with that result."""
    calls: dict[str, Call] = {}
    for body in record:
        if isinstance(body, Response):
            calls = {call.id: call for call in body.calls}
        elif isinstance(body, Result) and body.call_id in calls:
            yield calls[body.call_id], body


def argument(call: Call, name: str) -> str:
    """Returns one of the call's arguments, or nothing if that is missing or is not text."""
    value = arguments(call).get(name)
    return value if isinstance(value, str) else ""


def arguments(call: Call) -> dict[str, Any]:
    """Returns the call's arguments, or none if they cannot be read."""
    try:
        parsed = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
