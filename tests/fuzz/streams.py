"""Anything that a model's server or an agent sends: it reads the same however it is cut, or fails in a known way."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress
from itertools import cycle
from types import SimpleNamespace
from zlib import crc32

from tests.fuzz.target import Parser, Target, as_text, run
from tests.support.loop import EPOCH
from turnkeeper.agents.builtin.models.compatible.client import CompatibleClient
from turnkeeper.agents.builtin.models.patience import Timeouts, patiently
from turnkeeper.agents.builtin.models.provider import RESPONSE_CHARS, Request
from turnkeeper.agents.builtin.models.wire import Wire
from turnkeeper.agents.builtin.responses import arguments, reading
from turnkeeper.agents.classify import classify
from turnkeeper.agents.watched import Peer
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed
from turnkeeper.core.record import Response
from turnkeeper.engine.features.jobs.reports import without_marker
from turnkeeper.store.db.columns import Document

_PROPERTIES = {"path": {"type": "string"}, "n": {"type": "integer"}, "all": {"type": "array"}, "any": True}
TOOLS = [{"name": "read", "description": "", "parameters": {"type": "object", "properties": _PROPERTIES}}]


def pieces(data):
    """Cuts the input in places that it chooses itself. A long input gets longer pieces, as from a network."""
    scale, at = 1 + len(data) // 4000, 0
    for size in cycle(byte % 16 + 1 for byte in crc32(data).to_bytes(4)):
        if at >= len(data):
            return
        yield data[at : (at := at + size * scale)]


class Recorded(Wire):
    """Answers a request with the given pieces, and opens no connection."""

    def __init__(self, chunks, content_type):
        self._now, self._chunks, self._headers = lambda: EPOCH, iter(chunks), {"content-type": content_type}

    @asynccontextmanager
    async def request(self, *_, **__):
        yield SimpleNamespace(headers=self._headers, content=self)

    async def readany(self):
        return next(self._chunks, b"")

    async def wait_eof(self):
        pass


class Client(CompatibleClient):
    def __init__(self, wire):
        self._endpoint, self._timeouts, self._wire = (
            Endpoint("openai", "http://model.test/v1", "", ""),
            Timeouts(60),
            wire,
        )


async def outcome(chunks, content_type="text/event-stream"):
    """Returns the response as it would be stored, or the kind of failure."""
    shown = []
    try:
        response = await Client(Recorded(chunks, content_type)).complete(Request("m", "", ["Hi"]), shown.append)
    except Failed as error:
        assert all(isinstance(piece, str) for piece in shown)
        return error.failure.kind
    assert "".join(shown) == response.text
    assert all(0 <= tokens < 2**40 for tokens in vars(response.usage).values() if isinstance(tokens, int))
    return Document(Response).process_bind_param(reading.meant(response, TOOLS), None)


def event_stream(data):
    whole = run(outcome([data]))
    assert run(outcome(pieces(data))) == whole
    if not data.startswith(b"\xef\xbb\xbf"):  # the standard allows this mark, and any of three line ends
        assert run(outcome(pieces(b"\xef\xbb\xbf" + re.sub(rb"\r\n?|\n", b"\r\n", data)))) == whole


def whole_body(data):
    run(outcome([data], "application/json"))


def honest_stream(data):
    """A text and a call's arguments arrive as they were written, in whatever deltas."""
    text = as_text(data)
    given = json.dumps({"path": text}, ensure_ascii=False)
    deltas = [{"content": piece} for piece in _pieces_of(text)]
    deltas.append({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "read"}}]})
    deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in _pieces_of(given)]
    events = [f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode() for delta in deltas]
    client = Client(Recorded([*events, b"data: [DONE]"], "text/event-stream"))
    response = run(client.complete(Request("m", "", ["Hi"]), lambda _: None))
    assert response.text == text
    assert [(call.name, call.arguments) for call in response.calls] == [("read", given)]


def _pieces_of(text):
    size = 1 + len(text) % 5 + len(text) // 1000
    return [text[at : at + size] for at in range(0, len(text), size)]


def signs_of_life(data):
    async def verdict(chunks):
        async with patiently(Timeouts(60, 900)) as patience:
            for chunk in chunks:
                patience.received(chunk)
            return patience.cause

    assert run(verdict(pieces(data))) == run(verdict([data]))


def model_text(data):
    """Reasoning and calls are only ever taken out. A text with no markup stays whole."""
    text = as_text(data)
    response = reading.meant(Response(text), TOOLS)
    for shown in (response.text, reading.preview(text), without_marker(text, text)):
        rest = iter(text)
        assert all(character in rest for character in shown)
    if not re.search(r"[<\[◁{]", text):
        assert (response.text, response.calls) == (text.strip(), ())
    assert len({call.id for call in response.calls}) == len(response.calls)
    Document(Response).process_bind_param(response, None)


def call_arguments(data):
    """They are left alone or become an object. Mending never changes what is inside a string."""
    text = as_text(data)
    if (mended := arguments.mended(text)) != text:
        with suppress(RecursionError):
            assert isinstance(json.loads(mended), dict)
    slipped = f"```json\n{{path: {json.dumps(text)}, 'all': [True,],}}\n```"
    assert json.loads(arguments.mended(slipped)) == {"path": text, "all": [True]}


def error_body(data):
    header, _, body = as_text(data).partition("\n")
    for status in (200, 400, 429):
        failure = classify(status, {"retry-after": header[:8000]}, body, EPOCH)
        assert len(failure.cause) <= 400
        assert failure.wait is None or 0 < failure.wait < 40 * 86400


class Printing(Peer):
    """An agent that has printed the given pieces, and has no process."""

    def __init__(self, chunks):
        super().__init__("agent", "ACP")
        self.stdout = asyncio.StreamReader(2**25)
        for chunk in chunks:
            self.stdout.feed_data(chunk)
        self.stdout.feed_eof()

    def end(self):
        pass


def agent_lines(data):
    """What an agent prints on a line of its own never costs the message after it."""

    async def messages():
        peer, found = Printing([*pieces(data), b'\n{"jsonrpc": "last"}\n']), []
        while message := await peer.receive():
            found.append(message)
        assert peer.fault or found[-1] == {"jsonrpc": "last"}

    run(messages())


def events(*chunks, end="data: [DONE]\n\n"):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + end


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def call(index, name, given, **more):
    return delta(tool_calls=[{"index": index, "function": {"name": name, "arguments": given}, **more}])


_USAGE = {"usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}}}
_DETAIL = {"type": "reasoning.text", "index": 0, "text": "a"}
_STREAMS = [
    events(delta(content="Hé"), delta("stop", content=[{"type": "text", "text": "llo"}]), _USAGE),
    events(call(0, "read", "{}", id="a"), call(0, "", '{"n":'), call(None, "", "1}"), call(1, "read", {"n": 2})),
    events(call(0, "read", '{"n":1}', id="a", extra_content={"a": 1}), call(0, "read", '{"n":2}'), delta("length")),
    events(
        delta(reasoning_content="a"), *[delta(reasoning_details=[_DETAIL])] * 2, delta("stop", refusal="No"), end=""
    ),
    ': hi\r\nevent: ping\r\ndata: {}\r\n\r\nevent: error\rdata: {"error": {"code": 429, "message": "Slow down"}}',
]
_TEXTS = [
    "<think>a</think> b `<think>` ```\n<tool_call>\n``` [THINK]c[/THINK] d <thi",
    "a</think>b **[SILENT]**",
    '<reasoning>a</reasoning>b <tool_call>{"name": "read", "arguments": {"n": 1}}</tool_call>',
    '<function_calls><invoke name="read"><parameter name="n">1</parameter></invoke></function_calls>',
    "<tool_call><function=read><parameter=all>\n[1]\n</parameter></function></tool_call>",
    "<tool_call>read\n<arg_key>path</arg_key> <arg_value>a</arg_value></tool_call>",
    '[TOOL_CALLS][{"name": "read", "parameters": "{}"}]',
    '{"name": "read", "arguments": {"path": "a"}}',
]
_ARGUMENTS = ['{"a": "b"', "```json\n{a: 'b\\'\\d\"', c: [None,],}\n```", '"{\\"a\\": 1}"', '{"a": "\\u00e9"}}</call>']
_ERRORS = [
    'Fri, 15 Jan 2027 09:00:00 GMT\n{"error": {"message": "Rate limit per day. Try again in 1m 2.5s", "code": 429}}',
    '20\n{"error": {"raw": "{\\"resets_at\\": 1800000900, \\"detail\\": \\"Limit 5, Requested 9\\"}"}}',
    "\n<title>Usage limit until 2027-01-16 at 09:00 UTC sk-abcdef</title>",
]
_SIGNS = [
    'data: {"type":"response.output_item.added","item":{"type":"reasoning"}}\n\n',
    "event: ping\n\n: OPENROUTER PROCESSING\n\n",
]
_DEEP = "[" * 300 + "]" * 300
_STREAMS_ONCE_FAILED = [
    events(delta(content=1.5)),
    events(delta(content="a"), {"usage": {"prompt_tokens": float("inf"), "completion_tokens": 10**400}}),
    events(delta(reasoning_details=[{"a": json.loads(_DEEP)}])),
]
_TEXTS_ONCE_FAILED = [
    "<th\u0131nk>a",
    "<function=read><parameter=any>1</parameter></function>",
    "<function=read>" * 20_000,
    "<function=read>" + "<parameter=n>" * 20_000 + "</function>",
    "*" * 200_000,
]
_ARGUMENTS_ONCE_FAILED = ["```" + " " * 10_000 + "a", '{"a": "' + '\\"' * 50_000]
_WORDS = [
    *("data: ", "event: ", "\n\n", "\r", "[DONE]", "```", "\\", '\\"', "\\u", "\\ud83d", "1e999", "NaN", "True", " "),
    *("<think>", "</think>", "<|channel|>analysis", "◁think▷", "<scratchpad>", "<|python_tag|>", "<a:tool_call>"),
    *('<invoke name="read">', '<parameter name="any">', "<function=read>", "<parameter=n>", "<arg_key>n</arg_key>"),
    *("<tool_call>", "<arg_value>", '{"a":', "retry in ", "[silent]", *"{}[]\"'`,:*İıſ"),
]

TARGET = Target(
    sources=[
        *("agents/builtin/models/compatible/", "agents/builtin/models/patience", "agents/builtin/responses/"),
        *("agents/classify", "agents/watched", "engine/features/jobs/reports"),
    ],
    words=_WORDS,
    parsers=[
        Parser(event_stream, RESPONSE_CHARS, _STREAMS, _STREAMS_ONCE_FAILED),
        Parser(whole_body, RESPONSE_CHARS, [json.dumps({"choices": [{"message": {"content": "a"}}], **_USAGE})]),
        Parser(honest_stream, RESPONSE_CHARS // 10, ['a {"b": {}} {}']),
        Parser(signs_of_life, RESPONSE_CHARS, _SIGNS),
        Parser(model_text, RESPONSE_CHARS, _TEXTS, _TEXTS_ONCE_FAILED),
        Parser(call_arguments, RESPONSE_CHARS, _ARGUMENTS, _ARGUMENTS_ONCE_FAILED),
        Parser(error_body, RESPONSE_CHARS, _ERRORS),
        Parser(agent_lines, RESPONSE_CHARS, ['Hello\n{"jsonrpc": "2.0", "id": 1}\n[1]']),
    ],
)
