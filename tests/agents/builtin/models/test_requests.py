"""What each provider is sent, and how its stream is read."""

import asyncio
import json
import ssl
import subprocess
from asyncio.sslproto import SSLProtocol

import pytest
from aiohttp import web

from tests.support.apis import claude
from tests.support.model import Reply, error, write
from tests.support.world import KEY, MODEL_PORT
from turnkeeper.agents.builtin.models import wire
from turnkeeper.agents.builtin.responses.thinking import visible
from turnkeeper.core.record import Response, Usage
from turnkeeper.plumbing import network


def assistant(ask):
    return next(message for message in ask.body["messages"] if message["role"] == "assistant")


async def crash_after_a_tool(world, reply):
    world.model.play(reply, Reply("Never", wait=50))
    world.ask()
    await world.asks(2)
    await world.restart()
    await world.answered_once_in_order()
    return assistant(world.model.asks[-1])


async def test_anthropics_thinking_survives_a_crash(world):
    await world.start(model="anthropic:main")
    redacted = {"type": "redacted_thinking", "data": "opaque"}
    first = {"type": "content_block_start", "index": 9, "content_block": redacted}
    sent = await crash_after_a_tool(world, Reply("Looking.", [write("a")], thinking="Hm", deltas=[first]))
    assert sent["content"] == [
        redacted,
        {"type": "thinking", "thinking": "Hm", "signature": claude.signature(world.model.asks[0].body, 1)},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "call_1", "name": "write_file", "input": write("a")[1]},
    ]


async def test_the_reasoning_of_compatible_servers_survives_a_crash(world):
    await world.start()
    detail, signature = {"type": "reasoning.text", "index": 0}, {"google": {"thought_signature": "g"}}
    pieces = [{**detail, "text": "H"}, {**detail, "text": "m"}, {**detail, "text": None, "signature": "s"}]
    calls = [{"id": name, "function": {"name": "list_files", "arguments": "{}"}} for name in "xy"]  # with no index
    deltas = [*({"reasoning_details": [piece]} for piece in pieces), {"tool_calls": calls[:1]}]
    deltas += [{"tool_calls": [{"extra_content": signature}]}, {"tool_calls": calls[1:]}]
    sent = await crash_after_a_tool(world, Reply(thinking="Hm", deltas=deltas))
    assert sent["reasoning_content"] == "Hm"
    assert sent["reasoning_details"] == [{**detail, "text": "Hm", "signature": "s"}]
    assert [(call["id"], call.get("extra_content")) for call in sent["tool_calls"]] == [("x", signature), ("y", None)]


@pytest.mark.parametrize("fallback", ["openai:second", "anthropic:second"])
async def test_reasoning_is_left_out_for_a_fallback(world, model, fallback):
    await world.start(model=model, fallback_models=fallback)
    world.model.play(Reply(calls=[write("a")], thinking="Private"), error(500))
    await world.exchange()
    await world.exchange()
    _, _, second, main = (json.dumps(ask.body) for ask in world.model.asks)
    assert "Private" not in second
    assert "Private" in main


@pytest.mark.parametrize(
    ("model", "marked"),
    [("anthropic:main", 2), ("openrouter:anthropic/claude-sonnet-5.5", 3), ("openrouter:other/main", 0)],
)
async def test_cache_markers(world, model, marked):
    (world.folder / "config.toml").write_text(f'[endpoints.openrouter]\nbase_url = "http://127.0.0.1:{MODEL_PORT}/v1"')
    await world.start(model=model, OPENROUTER_API_KEY="sk-or-test")
    for _ in range(4):
        await world.exchange()
    body = world.model.asks[-1].body
    assert json.dumps(body).count("cache_control") == marked
    assert ("cache_control" in json.dumps(body["messages"][-1])) == bool(marked)


async def test_a_named_endpoint_gets_its_own_key_and_options(world):
    (world.folder / "config.toml").write_text(
        f'[endpoints.lab]\nbase_url = "http://127.0.0.1:{MODEL_PORT}/v1"\n'
        "options = { temperature = 0.2, since = 2030-01-15T09:00:00 }"
    )
    await world.start(model="lab:qwen3:8b")
    await world.exchange()
    (ask,) = world.model.asks
    assert (ask.model, ask.body["temperature"], ask.body["since"]) == ("qwen3:8b", 0.2, "2030-01-15T09:00:00")
    assert KEY not in str(ask.headers)


async def test_the_variables_that_the_providers_sdks_read_become_headers(world, model):
    await world.start(model=model, OPENAI_ORG_ID="org-1", ANTHROPIC_CUSTOM_HEADERS="x-team: a:b\nauthorization: Own")
    await world.exchange()
    headers = {name.lower(): value for name, value in world.model.asks[0].headers.items()}
    sent = [headers.get(name) for name in ("openai-organization", "x-team", "authorization")]
    assert sent == (["org-1", None, f"Bearer {KEY}"] if model.startswith("openai") else [None, "a:b", "Own"])


async def test_a_server_that_does_not_stream(world):
    await world.start()
    world.model.play(web.json_response({"choices": [{"message": {"content": "A1"}, "finish_reason": "stop"}]}))
    await world.exchange()
    assert world.screen() == ["A1"]


async def test_malformed_calls_are_error_results_and_leave_a_valid_history(world, model):
    await world.start(model=model)
    calls = [("write_file", '{"path": "a", "cont'), ("write_file", "[1]"), ("write_file", {"path": "a"}), ("a b", {})]
    world.model.play(Reply(calls=calls))
    world.ask()
    await world.answered_once_in_order()
    ask = world.model.asks[-1]
    causes = ["Invalid JSON", "should be an object", "content: Field required", "no tool 'a b'"]
    assert all(cause in result for cause, result in zip(causes, ask.results, strict=True))
    assert all(json.loads(call["function"]["arguments"]) is not None for call in assistant(ask).get("tool_calls", []))


async def test_missing_and_repeated_call_ids_are_mended(world):
    await world.start()
    calls = [{"index": index, "function": {"name": "list_files", "arguments": {}}} for index in range(2)]
    world.model.play(*[Reply(deltas=[{"tool_calls": calls}])] * 2)
    world.ask()
    await world.answered_once_in_order()
    assert len(world.model.asks[-1].results) == 4


async def test_a_secret_in_a_file_does_not_reach_the_model(world):
    await world.start()
    (world.workspace / "a").write_text(f"key={KEY}")
    world.model.play(Reply(calls=[("read_file", {"path": "a"})]))
    await world.exchange()
    assert world.model.asks[-1].results == ["key=[secret]"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<think>a</think>\n\nb", "b"),
        ("<thinking>a `x` </thinking>b", "b"),
        ("<think>never closed", ""),
        ("a\n</think>\n\nb", "b"),
        ("Write `<think>` and `</think>`.", None),
        ("```\n<think>a</think>\n```", None),
        ("The <think> tag hides text.", None),
        ("a.</think>b", "b"),
        ("It ends with </think>\nand no more.", None),
        ("a <", None),
        ("<thought>a</thought>b", "b"),
        ("[THINK]a[/THINK]b", "b"),
        ("◁think▷a◁/think▷b", "b"),
        ("<|channel>thought\na<channel|>b", "b"),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b", "b"),
        ("\n<Reasoning>a</Reasoning>\nb", "b"),
        ("Your template: <reasoning>a</reasoning>", None),
    ],
)
def test_think_tags(text, shown):
    assert visible(text, final=True) == (text if shown is None else shown)


async def test_fields_of_the_wrong_type_wedge_nothing(world):
    await world.start()
    call = {"index": 0, "id": 7, "function": {"name": "list_files", "arguments": "{}"}}
    world.model.play(Reply(deltas=[{"tool_calls": [call]}], prompt_tokens=12.5), Reply(deltas=[{"content": 5}]))
    await world.exchange()
    world.ask()
    await world.answered_once_in_order()


async def test_what_could_not_be_read_back_is_never_stored(world):
    world.may_crash = True
    await world.start()
    step, world.agent.step = world.agent.step, lambda _, turn: turn.checkpoint(Response("Bad", usage=Usage(1.5)))
    await world.exchange()
    world.agent.step = step
    world.ask()
    await world.answered_once_in_order()


async def test_empty_deltas_are_no_progress(world):
    await world.start()
    world.model.play(Reply([""] * 100, seconds=3000))
    world.ask()
    await world.until(world.answers, 130)


async def test_a_placeholder_key_is_masked_in_errors_but_not_in_answers(world):
    await world.start(OPENAI_API_KEY="anything")
    world.model.play(error(401, "Bad key: anything"), Reply("Ask me anything"))
    await world.exchange()
    await world.exchange()
    assert "Bad key: [secret]" in world.screen()[0]
    assert world.screen()[1] == "Ask me anything"


async def test_events_as_servers_write_them(world):
    await world.start()
    body = (
        ': hello\r\n\r\nid: 1\r\ndata:{"choices":\r\ndata: [{"delta": {"content": "A1"}}]}\r\n\r\ndata:\n\n'
        'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\ndata: no more\n\n'
    )
    world.model.play(web.Response(text=body, content_type="text/event-stream"))
    await world.exchange()
    assert (world.screen(), len(world.model.asks)) == (["A1"], 1)


async def test_an_error_event_is_classified(world, model):
    await world.start(model=model)
    body = 'event: error\ndata: {"type": "error", "error": {"message": "Your credit balance is too low"}}\n\n'
    world.model.play(web.Response(text=body, content_type="text/event-stream"))
    await world.exchange()
    assert "Add credit" in world.screen()[0]


@pytest.mark.parametrize(("login", "header"), [("", f"Bearer {KEY}"), ("me:word@", "Basic bWU6d29yZA==")])
async def test_a_model_is_reached_through_a_proxy_with_its_key_or_password(world, login, header):
    proxy = {"HTTP_PROXY": f"127.0.0.1:{MODEL_PORT}", "NO_PROXY": "127.0.0.1"}
    await world.start(OPENAI_BASE_URL=f"http://{login}model.test/v1", **proxy)
    await world.exchange()
    (ask,) = world.model.asks
    assert (ask.headers["Host"], ask.headers["Authorization"]) == ("model.test", header)


@pytest.mark.parametrize(
    ("host", "exempt", "direct"),
    [
        ("10.1.2.3", "a, 10.0.0.0/8", True),
        ("[::1]:8080", "::1", True),
        ("a.model.test", "*.model.test", True),
        ("model.test", "a,*", True),
        ("model.test:8080", "http://model.test:8080", True),
        ("11.1.2.3", "10.0.0.0/8,", False),
        ("model.test", "10.0.0.0/8,*.model.test,https://model.test", False),
    ],
)
def test_all_proxy_and_the_forms_of_no_proxy(monkeypatch, host, exempt, direct):
    monkeypatch.setenv("ALL_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert network.route_to(f"http://{host}/v1", all_proxy=True).http_proxy == (
        None if direct else "http://proxy.test:3128"
    )


async def test_a_base_urls_query_is_kept(world):
    @web.middleware
    async def note(request, handler):
        paths.append(request.path_qs)
        return await handler(request)

    paths = []
    world.model.app.middlewares.append(note)
    await world.start(OPENAI_BASE_URL=f"http://127.0.0.1:{MODEL_PORT}/v1?api-version=1")
    await world.exchange()
    assert paths == ["/v1/chat/completions?api-version=1"]


@pytest.mark.parametrize(("port", "header"), [(443, f"Bearer {KEY}"), (8443, None)])
async def test_the_key_follows_a_redirect_only_to_its_hosts_https(world, tmp_path, monkeypatch, port, header):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=a"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setattr(network, "system", lambda: "Darwin")  # aiohttp's own context was made before the certificate
    await world.start(OPENAI_BASE_URL="http://127.0.0.1/v1", SSL_CERT_FILE=tmp_path / "cert")
    plain = world._servers[80] = world._servers[MODEL_PORT]
    world._servers[port] = lambda: SSLProtocol(asyncio.get_running_loop(), plain(), tls, None, server_side=True)
    world.model.play(web.Response(status=308, headers={"Location": f"https://127.0.0.1:{port}/v1/chat/completions"}))
    await world.exchange()
    assert [ask.headers.get("Authorization") for ask in world.model.asks] == [f"Bearer {KEY}", header]
    assert world.model.asks[1].at - world.model.asks[0].at < 0.1, "that was a retry over plain HTTP"


def streamed(chunks, status=200, content_type="text/event-stream"):
    async def body():
        for chunk in chunks:
            yield chunk
            await asyncio.sleep(0.01)

    return web.Response(body=body(), status=status, content_type=content_type)


@pytest.mark.parametrize("end", ["\r", "\r\n"])
async def test_line_ends_that_arrive_byte_by_byte(world, end):
    await world.start()
    body = 'data: {"choices":\ndata: [{"delta": {"content": "A1 é"}, "finish_reason": "stop"}]}\n\n'
    world.model.play(streamed(bytes([byte]) for byte in body.replace("\n", end).encode()))
    await world.exchange()
    assert (world.screen(), len(world.model.asks)) == (["A1 é"], 1)


async def test_what_a_proxy_adds_to_anthropics_stream_is_passed_over(world):
    await world.start(model="anthropic:main")
    world.model.play(Reply("A1", deltas=[b"event: ping\ndata: alive\n\n", {"cost": 1}]))
    await world.exchange()
    assert (world.screen(), len(world.model.asks)) == (["A1"], 1)


@pytest.mark.parametrize("how", [(200, "text/event-stream"), (200, "application/json"), (500, "text/plain")])
async def test_a_body_or_an_event_without_end_is_given_up(world, monkeypatch, how):
    monkeypatch.setattr(wire, "PIECE_BYTES", 10_000)
    await world.start()
    world.model.play(streamed(chunks := iter([b"data: more\n" * 100] * 1000), *how))
    world.ask()
    await world.answered_once_in_order()
    assert len(list(chunks)) > 900
