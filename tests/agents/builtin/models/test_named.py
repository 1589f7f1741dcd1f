"""Providers by name: their addresses, keys, options and windows, and the advice about them."""

import asyncio
import json
import re
import struct
import zlib

import pytest
from aiohttp import web

from tests.agents.builtin.models.conftest import ROOT
from tests.agents.builtin.models.test_rules import CLAUDE, GEMINI, RESPONSES
from tests.support.model import Reply, error
from tests.support.telegram import ME, OTHER
from tests.support.world import KEY, MODEL_PORT
from turnkeeper.agents.builtin.models.direct.client import DirectClient
from turnkeeper.agents.builtin.tools import download
from turnkeeper.app import settings, wiring
from turnkeeper.app.setup import bots, providers
from turnkeeper.config.endpoints import endpoints
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError


@pytest.mark.parametrize(
    ("variables", "name", "api", "url"),
    [
        ({}, "openai", "responses", "https://api.openai.com/v1"),
        ({"OPENAI_BASE_URL": "https://eu.api.openai.com/v1"}, "openai", "responses", None),
        ({"OPENAI_BASE_URL": "http://localhost:8080/v1"}, "openai", "openai", None),
        ({"BASE_URL": "http://proxy.test/v1"}, "openai", "responses", None),
        ({"BASE_URL": "http://proxy.test/v1", "API": "openai"}, "openai", "openai", None),
        ({"BASE_URL": "http://proxy.test/v1", "API": "responses"}, "lab", "responses", None),
        ({"BASE_URL": "https://api.deepseek.com/anthropic", "API": "anthropic"}, "deepseek", "anthropic", None),
        ({"BASE_URL": "https://g.test/v1beta/openai/"}, "google", "openai", "https://g.test/v1beta/openai"),
        ({"BASE_URL": "https://g.test/v1beta"}, "google", "google", "https://g.test"),
        ({"BASE_URL": "https://api.groq.com"}, "groq", "groq", "https://api.groq.com/openai/v1"),
        ({"AZURE_OPENAI_ENDPOINT": "https://a.test/"}, "azure", "azure", "https://a.test/openai/v1"),
        ({"BASE_URL": "https://a.test/openai/responses?api-version=1"}, "azure", "azure", "https://a.test/openai/v1"),
        ({"BASE_URL": "https://a.test/openai/deployments/d?api-version=1"}, "azure", "openai", None),
    ],
)
def test_which_client_an_address_gets(monkeypatch, variables, name, api, url):
    for variable, value in variables.items():
        own = variable in ("BASE_URL", "API")
        monkeypatch.setenv(f"TURNKEEPER_ENDPOINTS__{name.upper()}__{variable}" if own else variable, value)
    endpoint = endpoints(settings.load())[name]
    assert (endpoint.api, endpoint.url) == (api, url or next(iter(variables.values())))


@pytest.mark.parametrize(
    ("model", "lacking"),
    [
        ("xai:a", "XAI_API_KEY in the home folder's .env"),
        ("azure:a", "AZURE_OPENAI_ENDPOINT in the home folder's .env"),
    ],
)
def test_what_a_provider_lacks_is_told_at_start(monkeypatch, model, lacking):
    monkeypatch.setenv("TURNKEEPER_MODEL", model)
    with pytest.raises(SetupError, match=f"Set {lacking}"):
        wiring.models(settings.load())


def test_either_usual_variable_holds_a_key_and_it_is_masked(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    monkeypatch.setenv("MOONSHOTAI_API_KEY", KEY)
    found = endpoints(loaded := settings.load())
    assert (found["google"].key, found["moonshot"].key, loaded.mask(KEY)) == (KEY, KEY, "[secret]")


ADDRESS = f"TURNKEEPER_ENDPOINTS__LOCAL__BASE_URL={ROOT}/v1\n"
TABLE = f'[endpoints.local]\nbase_url = "{ROOT}/v1"\napi_key = "old"\n'
LOCAL_KEY = "TURNKEEPER_ENDPOINTS__LOCAL__API_KEY"


@pytest.mark.parametrize(
    ("dotenv", "toml", "environment", "place"),
    [
        (f"{ADDRESS}{LOCAL_KEY}=saved", TABLE, {}, f"{LOCAL_KEY} in the home folder's .env"),
        (ADDRESS, "", {}, f"{LOCAL_KEY} in the home folder's .env"),
        (f"{LOCAL_KEY}=saved", TABLE, {LOCAL_KEY: "set"}, f"{LOCAL_KEY} in the gateway's environment"),
        ("", TABLE, {}, "api_key under [endpoints.local] in config.toml"),
    ],
)
async def test_the_advice_for_a_refused_key_names_the_place_that_wins(world, dotenv, toml, environment, place):
    (world.folder / ".env").write_text(dotenv)
    (world.folder / "config.toml").write_text(toml)
    await world.start(model="local:main", **environment)
    world.model.play(error(401))
    await world.exchange()
    restart = " and restart the gateway" if environment and "environment" in place else ""
    assert f"Check {place}{restart}, or switch" in world.screen()[0]


async def test_a_key_that_spans_workspaces(world):
    await world.start(model=CLAUDE)
    words = "anthropic-workspace-id is required when authenticating with this key."
    world.model.script = lambda ask: Reply(ask.answer) if ask.header("anthropic-workspace-id") else error(400, words)
    await world.exchange()
    assert ("Set ANTHROPIC_WORKSPACE_ID" in world.screen()[0], len(world.model.asks)) == (True, 1)
    (world.folder / ".env").write_text("ANTHROPIC_WORKSPACE_ID=wrkspc_1")
    await world.restart()
    world.say("/retry")
    await world.answered_once_in_order()


@pytest.mark.parametrize(
    ("model", "options", "sent"),
    [
        (
            RESPONSES,
            'max_tokens = 900, reasoning_effort = "low", temperature = 0.2, seed = 1, user = "me"',
            {"max_output_tokens": 900, "reasoning.effort": "low", "user": "me"},
        ),
        ("anthropic:main", "max_tokens = 900, temperature = 0.2", {"max_tokens": 900, "temperature": 0.2}),
        (
            GEMINI,
            'max_tokens = 900, generationConfig = { mediaResolution = "LOW" }',
            {"generationConfig.maxOutputTokens": 900, "generationConfig.mediaResolution": "LOW"},
        ),
        ("deepseek:main", 'max_tokens = 900, reasoning_effort = "max"', {"max_tokens": 900, "reasoning_effort": "max"}),
        ("mistral:mistral-small-latest", "safe_prompt = true", {"safe_prompt": True}),
        ("openrouter:a/b", 'provider = { sort = "price" }', {"provider.sort": "price"}),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")  # the library's, for each option that it leaves out
async def test_options_keep_their_meaning(hosted, model, options, sent):
    (hosted.folder / "config.toml").write_text(f"[endpoints.{model.partition(':')[0]}]\noptions = {{ {options} }}")
    await hosted.start(model=model)
    hosted.ask()
    await hosted.answered_once_in_order()
    assert {path: field(hosted.model.asks[0].body, path) for path in sent} == sent


def field(body, path):
    for name in path.split("."):
        body = body.get(name) if body else None
    return body


async def test_a_query_a_password_and_the_header_variables_reach_a_named_provider(world):
    address = f"http://me:word@127.0.0.1:{MODEL_PORT}/v1?team=1"
    variables = {"TURNKEEPER_ENDPOINTS__OPENAI__BASE_URL": address, "OPENAI_PROJECT_ID": "p"}
    await world.start(model=RESPONSES, OPENAI_CUSTOM_HEADERS="X-Team: a", **variables)
    await world.exchange()
    (ask,) = world.model.asks
    assert ask.path == "/v1/responses?team=1"
    assert [ask.header(name) for name in ("authorization", "openai-project", "x-team")] == [
        "Basic bWU6d29yZA==",
        "p",
        "a",
    ]


@pytest.mark.parametrize(
    ("model", "given", "budget"),
    [("anthropic:claude-haiku-4-5", {}, 150_000), ("lab:qwen3", {}, 100_000), (CLAUDE, {"context_tokens": 5000}, 5000)],
)
async def test_the_budget_follows_the_known_window_unless_it_is_set(hosted, model, given, budget):
    await hosted.start(model=model, **given)
    for tokens in (budget - 1, budget + 1):
        hosted.model.play(Reply("A1", prompt_tokens=tokens))
        await hosted.exchange()
    assert f"of {budget:,} tokens" in await hosted.command("/status")
    assert hosted.options.context_budget(model) == budget


async def test_a_reminder_does_not_get_a_session_summarised_before_the_window_is_known(hosted, monkeypatch):
    monkeypatch.setattr(limits, "CONTEXT_TOKENS", 100)
    await hosted.start(model=CLAUDE)
    await hosted.command(f"/schedules remind every 1m | {'Drink water. ' * 70}")
    await asyncio.sleep(5 * 60)
    assert len(hosted.screen()) > 4
    assert hosted.model.asks == []
    assert re.search(r"about [\d,]+ tokens", await hosted.command("/status"))


async def test_the_bot_answers_commands_while_the_providers_library_loads(hosted, monkeypatch):
    async def slowly(client, name):
        loading.append(name)
        await loaded.wait()
        return await load(client, name)

    load, loading, loaded = DirectClient.load, [], asyncio.Event()
    monkeypatch.setattr(DirectClient, "load", slowly)
    await hosted.start_on_files(model=CLAUDE)
    assert "Model: anthropic" in await hosted.command("/status")
    assert len(loading) == 1

    hosted.ask()
    await asyncio.sleep(5)
    assert hosted.answers() == []
    loaded.set()
    await hosted.until(lambda: hosted.answers() == [["A1"]])


def bedrock_event(kind, **fields):
    """One frame of AWS's event stream: lengths, a checksum, headers, the payload and another checksum."""
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + b"\7" + struct.pack(">H", len(value)) + value.encode()
        for name, value in named.items()
    )
    payload = json.dumps(fields).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


async def test_bedrock_answers_and_boto_does_not_retry(process, monkeypatch):
    async def converse(request):
        keys.append(request.headers["Authorization"].partition("/")[0])
        if len(keys) == 1:
            return web.json_response(
                {"message": "Slow"}, status=429, headers={"x-amzn-errortype": "ThrottlingException"}
            )
        events = [
            bedrock_event("messageStart", role="assistant"),
            bedrock_event("contentBlockDelta", contentBlockIndex=0, delta={"text": "Hello"}),
            bedrock_event("messageStop", stopReason="end_turn"),
        ]
        return web.Response(body=b"".join(events), content_type="application/vnd.amazon.eventstream")

    keys = []
    process.model.app.router.add_post("/model/{name}/converse-stream", converse)
    await process.prepare()
    variables = {
        "AWS_ACCESS_KEY_ID": "id",
        "AWS_SECRET_ACCESS_KEY": KEY,
        "AWS_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    variables["TURNKEEPER_ENDPOINTS__BEDROCK__BASE_URL"] = process.env["ANTHROPIC_BASE_URL"]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    model = "bedrock:eu.anthropic.claude-opus-5-5"
    with pytest.raises(SetupError, match="is rate limited"):
        await providers.test(settings.load(), model)
    assert await providers.test(settings.load(), model) == "Hello"
    assert keys == ["AWS4-HMAC-SHA256 Credential=id"] * 2


async def socks_proxy(asked):
    """SOCKS 5 with a password, after RFC 1928 and 1929. It knows one host, which is this machine."""

    async def copy(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        assert (await reader.readexactly(1), 2 in await counted()) == (b"\5", True)
        writer.write(b"\5\2")
        login = (await reader.readexactly(1), await counted(), await counted())
        if login != (b"\1", b"me", b"word"):
            writer.write(b"\1\1")
            return writer.close()
        writer.write(b"\1\0")
        assert await reader.readexactly(4) == b"\5\1\0\3", "the name must be looked up by the proxy"
        asked.append((await counted()).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int.from_bytes(await reader.readexactly(2)))
        writer.write(b"\5\0\0\1" + bytes(6))
        return await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    return await asyncio.start_server(serve, "127.0.0.1", 0)


@pytest.mark.parametrize("model", ["lab:qwen3", "deepseek:deepseek-flash"])
async def test_a_socks_proxy(process, monkeypatch, model):
    await process.prepare()
    address = process.env["OPENAI_BASE_URL"].replace("127.0.0.1", "model.test")
    monkeypatch.setenv(f"TURNKEEPER_ENDPOINTS__{model.partition(':')[0].upper()}__BASE_URL", address)
    async with await socks_proxy(asked := []) as proxy:
        place = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        monkeypatch.setenv("ALL_PROXY", f"socks5h://me:word@{place}")
        assert (await providers.test(settings.load(), model), asked) == ("Nothing new.", ["model.test"])
        monkeypatch.setenv("ALL_PROXY", f"socks5://me:wrong@{place}")
        with pytest.raises(SetupError, match="through the SOCKS proxy: Username and password"):
            await providers.test(settings.load(), model)


async def test_telegram_and_a_trusted_fetch_go_through_a_socks_proxy(process, monkeypatch):
    await process.prepare()
    address = process.env["TELEGRAM_API_URL"].replace("127.0.0.1", "telegram.test")
    async with await socks_proxy(asked := []) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"socks5://me:word@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("TELEGRAM_API_URL", address)
        monkeypatch.setenv("TELEGRAM_BOT_TOKEN", process.env["TELEGRAM_BOT_TOKEN"])
        assert (await bots.GUIDES["telegram"].check(settings.load())).bot == "@test_bot"
        assert (await download.get(address.replace("telegram", "site"), ["site.test"])).status == 404
    assert (asked[0], asked[-1]) == ("telegram.test", "site.test")


@pytest.mark.parametrize(
    ("model", "path", "high", "off"),
    [
        (RESPONSES, "reasoning.effort", "high", "low"),  # it refuses "none"
        (CLAUDE, "output_config.effort", "high", "low"),
        (GEMINI, "generationConfig.thinkingConfig.thinking_level", "HIGH", "LOW"),
        ("xai:grok-4.3", "reasoning_effort", "high", "none"),
        ("lab:qwen3", "reasoning_effort", "high", "none"),
    ],
)
async def test_think_sets_the_effort_over_the_options_and_outlasts_a_session(hosted, model, path, high, off):
    if model != CLAUDE:
        options = f'[endpoints.{model.partition(":")[0]}]\noptions = {{ reasoning_effort = "medium" }}'
        (hosted.folder / "config.toml").write_text(options)
    await hosted.start(model=model)
    for command in ("/think High", "/new", "/think off", "/think default"):
        await hosted.command(command)
        await hosted.exchange()
    sent = [field(ask.body, path) for ask in hosted.model.asks]
    assert (sent[:3], sent[3] in (high, off), hosted.model.refused) == ([high, high, off], False, [])


async def test_think_is_an_admins_and_a_refused_effort_names_the_command(world):
    await world.start(TELEGRAM_ADMINS=ME)
    assert await world.command("/think low", OTHER) == "Only an admin can use /think."
    assert "left to the model. Send /think with off, low, medium, high or default" in await world.command("/think hard")
    await world.command("/think low")
    assert "Thinking: low" in await world.command("/status")
    world.model.play(error(400, '"llama3" does not support thinking'))
    await world.exchange()
    assert "Send /think default." in world.screen()[-1]


async def test_the_model_is_told_the_platform_the_kind_of_chat_and_the_senders_role(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange()
    await world.exchange("@test_bot {}", OTHER, chat=-100)
    private, group = world.model.asks
    assert ("private chat on Telegram" in private.text("system"), f", admin, User{ME}]" in private.text()) == (
        True,
        True,
    )
    assert ("group chat on Telegram" in group.text("system"), f", guest, User{OTHER} #" in group.text()) == (True, True)
