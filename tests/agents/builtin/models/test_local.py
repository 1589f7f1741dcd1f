"""Local and cheap servers bend the protocol, and we take what is meant."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.support.model import Reply, error, write
from turnkeeper.agents.builtin.models.compatible.assembly import Assembly
from turnkeeper.agents.builtin.responses import arguments, reading, written_calls
from turnkeeper.agents.builtin.tools.base import ToolError
from turnkeeper.agents.builtin.tools.shell import Shell
from turnkeeper.core import limits

SCHEMA = {"properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}}
TOOLS = [{"name": name, "parameters": SCHEMA} for name in ("read_file", "list_files")]


@pytest.mark.parametrize("model", ["lab:qwen3", "together:Qwen/Qwen3"])
async def test_a_stream_that_says_done_needs_no_reason(hosted, model):
    await hosted.start(model=model)
    hosted.model.play(Reply(calls=[write("a")], end="no reason"), Reply("A1", end="no reason"))
    hosted.ask()
    await hosted.answered_once_in_order()
    assert (len(hosted.model.asks), (hosted.workspace / "a").read_text()) == (2, "noted")


@pytest.mark.parametrize(
    "response",
    [
        {"text": 'data: {"choices": [{"delta": {"content": "A1"}}]}\n\ndata: [DONE]', "content_type": "text/plain"},
        {"text": '{"choices": [{"message": {"content": "A1"}}]}', "content_type": "application/json"},
        {
            "text": 'data: {"choices": [{"delta": {"content": "A1"}}], "usage": {"prompt_tokens": 1e999}}\n\n'
            "data: [DONE]"
        },
    ],
)
async def test_other_endings_without_a_reason(world, response):
    await world.start()
    world.model.play(web.Response(**response))
    await world.exchange()
    assert (world.screen(), len(world.model.asks)) == (["A1"], 1)


def piece(index=None, id=None, name=None, given=""):
    return {"index": index, "id": id, "function": {"name": name, "arguments": given}}


A, B = '{"path": "a"}', '{"path": "b"}'


@pytest.mark.parametrize(
    ("pieces", "meant"),
    [
        ([piece(0, "x", "f", A), piece(0, "x", "f", B)], [A, B]),
        (
            [piece(0, "x", "f"), piece(0, given=A), piece(0, "x", "f"), piece(0, given=B[:4]), piece(0, given=B[4:])],
            [A, B],
        ),
        ([piece(name="f", given=A), piece(name="f", given=B)], [A, B]),
        ([piece(0, "x", "f"), piece(0, "y", "f")], ["", ""]),
        ([piece(0, "x", "f", A), piece(1, "x", "f", A)], [A, A]),
        ([piece(0, "x", "f", A[:4]), piece(0, "y", "f", A[4:])], [A]),
        ([piece(0, "x", "f", A[:4]), piece(1, "y", given=A[4:])], [A]),
        ([piece(None, "x", "f"), piece(None, "y", "f"), piece(None, "x", given=A), piece(None, "y", given=B)], [A, B]),
        ([piece(0, "x", "f", A[:4]), piece(1, "y", "f", B), piece(0, given=A[4:])], [A, B]),
        ([piece(0, "x", "f", "{}"), piece(0, given=A)], [A]),
        ([piece(0, "x", "f", A), piece(0, "x", "f", A), piece(0, "x", "f")], [A]),
        ([piece(0, "x", "f", '{"a": "}'), piece(0, given='{"}')], ['{"a": "}{"}']),
    ],
)
def test_missing_repeated_and_changing_ids_and_indexes(pieces, meant):
    assembly = Assembly(print)
    for one in pieces:
        assembly.add({"tool_calls": [one]})
    assembly.end()
    calls = reading.meant(assembly.response(), TOOLS).calls
    assert [(call.name, call.arguments) for call in calls] == [("f", given) for given in meant]
    assert len({call.id for call in calls} - {""}) == len(calls)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('{"a": "one\n\ttwo\n"}', {"a": "one\n\ttwo\n"}),
        ('{"a": "x, }\\n", "b": [1, 2,],}', {"a": "x, }\n", "b": [1, 2]}),
        ("{'a': 'it\\'s \"so\"', 'b': True, 'c': None}", {"a": 'it\'s "so"', "b": True, "c": None}),
        ('{a: "b: None"}', {"a": "b: None"}),
        ('```json\n{"a": "```"}\n```', {"a": "```"}),
        ('{"a": "\\d+\\\\w \\u00e9"}', {"a": "\\d+\\w é"}),
        ('{"a": 1}}</tool_call>', {"a": 1}),
        ('{"a": "b"', {"a": "b"}),
        ('"{\\"a\\": 1}"', {"a": 1}),
    ],
)
def test_slightly_malformed_arguments_are_mended_without_touching_their_strings(written, meant):
    assert json.loads(arguments.mended(written)) == meant


@pytest.mark.parametrize(
    "written",
    [
        '{"a": "cut',
        '{"a": "f() {}',
        '{"a": 12',
        '{"a": "say "hi""}',
        '{"a": 1}{"a": 2}',
        '{"a": "x\\"',
        "[1]",
        "[" * 9999,
        pytest.param("{a: " + "[" * 200 + "]" * 200 + "}", id="too deep"),
    ],
)
def test_doubtful_arguments_are_not_guessed(written):
    assert arguments.mended(written) == written


@pytest.mark.parametrize(
    "markup",
    [
        '<tool_call>\n{"name": "read_file", "arguments": {"path": "7", "limit": 5}}\n</tool_call>',
        "<tool_call>\n<function=read_file>\n<parameter=path>\n7\n</parameter>\n<parameter=limit>\n5\n</parameter>\n</function>",
        '<x:tool_call><invoke name="read_file"><parameter name="path">7</parameter>'
        '<parameter name="limit">5</parameter></invoke></x:tool_call>\nIt says oats.',
        '<\uff5cDSML\uff5cinvoke name="read_file"><\uff5cDSML\uff5cparameter name="path" string="true">7'
        '</\uff5cDSML\uff5cparameter><\uff5cDSML\uff5cparameter name="limit">5</\uff5cDSML\uff5cparameter>'
        "</\uff5cDSML\uff5cinvoke>",
        "<tool_call>read_file\n<arg_key>path</arg_key><arg_value>7</arg_value>"
        "<arg_key>limit</arg_key><arg_value>5</arg_value></tool_call>",
        '<function=read_file>{"path": "7", "limit": 5}</function>',
        '[TOOL_CALLS][{"name": "read_file", "arguments": {"path": "7", "limit": 5}}]',
        '<|python_tag|>{"name": "read_file", "parameters": {"path": "7", "limit": 5}}',
    ],
)
def test_calls_written_as_text(markup):
    text, (call,) = written_calls.split(f"Looking.\n{markup}", TOOLS)
    assert (text, call.name, json.loads(call.arguments)) == ("Looking.", "read_file", {"path": "7", "limit": 5})
    assert reading.preview(f"Looking.\n{markup[:40]}") == "Looking."


@pytest.mark.parametrize(
    "text",
    [
        'Qwen writes this:\n```\n<tool_call>{"name": "read_file", "arguments": {}}</tool_call>\n```',
        "A `<tool_call>` tag would run read_file.",
        "The <tool_call> tag is what runs read_file.",
        '{"name": "Ada", "parameters": {}}',
    ],
)
def test_talk_about_calls_stays_text(text):
    assert written_calls.split(text, TOOLS) == (text, ())


async def test_a_written_call_is_run_and_one_that_cannot_be_read_is_asked_for_again(world):
    await world.start()
    whole = json.dumps({"name": "write_file", "parameters": {"path": "a", "content": "b"}})
    world.model.play(Reply("<|tool_call>call:write_file{path:a}<tool_call|>", seconds=5), Reply(whole))
    world.ask()
    await world.answered_once_in_order()
    assert (world.screen(), (world.workspace / "a").read_text()) == (["A1"], "b")
    assert "as a real tool call" in world.model.asks[1].results[0]


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "registry.test/library/gemma does not support tools"),
        (500, "tools param requires --jinja flag"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        (404, "No endpoints found that support tool use."),
    ],
)
async def test_a_server_that_takes_no_tools_still_answers_and_the_chat_is_told_once(world, status, words):
    await world.start()
    world.model.play(Reply(calls=[write("a")]))
    await world.exchange()
    world.model.script = lambda _: error(status, words)
    world.model.summarise = lambda ask: Reply(ask.answer)  # which is asked whatever comes without tools
    await world.exchange()
    world.ask()
    await world.answered_once_in_order()
    assert ["takes no tools" in notice for notice in world.notices()] == [True]
    last = world.model.summaries[-1]
    assert ("Wrote 5 characters" in last.text("user"), last.call_ids) == (True, [])


async def test_an_answer_that_comes_with_a_save_needs_no_more_words(world):
    await world.start()
    world.model.play(Reply("A1", [write("a")]), Reply(""))
    await world.exchange()
    assert (world.screen(), world.fates(), len(world.model.asks)) == (["A1"], ["answered"], 2)
    world.ask()
    await world.answered_once_in_order()


@pytest.mark.parametrize("call", [("list_files", {}), write("../outside")])
async def test_words_before_a_look_or_a_failed_save_are_no_answer(world, call):
    await world.start()
    world.model.play(Reply("One moment.", [call]), Reply(""))
    world.ask()
    await world.answered_once_in_order()


@pytest.mark.parametrize(
    ("calls", "times"),
    [
        ([("list_files", {})], limits.REPEATED_CALLS),
        ([write("a")], limits.REPEATED_CALLS),
        ([("read_file", {"path": "missing"})], limits.FAILING_CALLS),
        ([write("a", "this"), write("a", "that")], 2 * limits.REPEATED_CALLS),
    ],
)
async def test_a_model_that_repeats_itself_is_warned_and_then_stopped(world, calls, times):
    await world.start()
    world.model.script = lambda ask: Reply(calls=[calls[len(ask.results) % len(calls)]])
    await world.exchange()
    results = world.model.asks[-1].results
    assert (len(world.model.asks), world.fates()) == (times, ["parked"])
    assert ("will be stopped" in results[0], "will be stopped" in results[-1]) == (False, True)
    assert "The agent made the same" in world.screen()[-1]


async def test_a_model_that_polls_a_slow_build_is_neither(world, monkeypatch):
    async def check(tool, kit):
        await asyncio.sleep(5)
        raise ToolError("still running")

    monkeypatch.setattr(Shell, "run", check)
    await world.start(shell_allow="sh status.sh")
    world.model.play(*[Reply(calls=[("shell", {"command": "sh status.sh"})])] * 30)
    world.ask()
    await world.answered_once_in_order()
    assert world.model.asks[-1].results == ["Error: still running"] * 30
