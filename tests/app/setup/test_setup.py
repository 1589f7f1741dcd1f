"""The guided set-up, on the page's routes and in a terminal."""

import asyncio
import io
import signal
import socket
import subprocess
import sys

import httpx2
import pytest
from aiohttp import web
from starlette.applications import Starlette

from tests.support import telegram
from tests.support.model import Reply, error
from tests.support.telegram import TOKEN
from tests.support.world import KEY
from turnkeeper.app import settings
from turnkeeper.app.reloading import LiveSettings
from turnkeeper.app.setup import page, saving
from turnkeeper.config.endpoints import endpoints
from turnkeeper.core.errors import SetupError
from turnkeeper.ops import setup_in_terminal
from turnkeeper.server.http import Problem, refusal

LOCAL_KEY = "TURNKEEPER_ENDPOINTS__LOCAL__API_KEY"


def bot(token):
    return {"platform": "telegram", "tokens": {"TELEGRAM_BOT_TOKEN": token}}


class Guide:
    """A first run: nothing is set but the stand-ins' addresses."""

    def __init__(self, process, monkeypatch):
        self.process, self.monkeypatch, self.file = process, monkeypatch, process.folder / ".env"
        self.keys, self.reloads = [], 0
        self.listing = lambda: web.json_response({"data": [{"id": "small"}, {"id": "big"}]})
        process.model.app.middlewares.append(web.middleware(lambda request, handler: self._note(request, handler)))

    async def _note(self, request, handler):
        self.keys.append(request.headers.get("x-api-key") or request.headers["authorization"].removeprefix("Bearer "))
        return self.listing() if request.path.endswith("/v1/models") else await handler(request)

    async def start(self):
        await self.process.prepare()
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "TELEGRAM_API_URL"):
            self.monkeypatch.setenv(name, self.process.env[name])
        self.url = self.process.env["OPENAI_BASE_URL"]

    def _prepare(self, _settings):
        self.reloads += 1
        return lambda: asyncio.sleep(0)

    async def call(self, path="", **fields):
        live = LiveSettings()
        live.prepare = self._prepare
        routes = page.routes(live, lambda: asyncio.sleep(0, "CODE"))
        app = Starlette(routes=routes, exception_handlers={Problem: lambda _, problem: refusal(problem)})
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://page") as client:
            response = await client.request("POST" if path else "GET", f"/ui/setup{path}", json=fields)
        assert KEY not in response.text
        assert TOKEN not in response.text
        assert response.status_code == (400 if "error" in response.json() else 200)
        return response.json()

    async def refused(self, path, **fields):
        """Returns the field to blame and the message, having changed nothing."""
        before = self._state()
        found = (await self.call(path, **fields))["error"]
        assert self._state() == before
        return f"{found['param']}: {found['message']}"

    def _state(self):
        return self.reloads, {path.name: path.read_bytes() for path in self.process.folder.iterdir()}

    async def type(self, *answers):
        self.monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{answer}\r\n" for answer in answers)))
        await asyncio.to_thread(setup_in_terminal.run)


@pytest.fixture
def guide(process, monkeypatch):
    return Guide(process, monkeypatch)


@pytest.mark.slow
@pytest.mark.xdist_group("rarer_sdks")
async def test_the_page_sets_up_each_kind_of_provider_and_a_bot(process, guide):
    await guide.start()
    first = await guide.call()
    by_key = (
        "anthropic",
        "openai",
        "google",
        "openrouter",
        "deepseek",
        "moonshot",
        "mistral",
        "groq",
        "xai",
        "together",
    )
    assert {p["name"]: (p["key"], p["has_key"], p["url"] is not None) for p in first["providers"]} == {
        **dict.fromkeys(by_key, ("required", False, False)),
        "chatgpt": ("none", False, False),
        "azure": ("required", False, True),
        "bedrock": ("optional", False, False),
        "ollama": ("none", False, True),
        "local": ("optional", False, True),
    }
    assert (first["model"], first["file"], first["platforms"][0]["set"]) == ("", str(guide.file), False)
    for provider, key, url in [
        ("anthropic", f" {KEY}\n", None),
        ("openai", KEY, ""),
        ("openai", "", None),
        ("azure", KEY, guide.url.removesuffix("/v1")),
        ("azure", "", ""),
        ("ollama", None, guide.url),
        ("local", KEY, guide.url + "/"),
        ("local", "", ""),
    ]:
        process.model.play(Reply(f"Hello, {KEY}"))
        given = {"provider": provider, "key": key, "url": url}
        assert await guide.call("/models", **given) == {"models": ["big", "small"]}
        assert await guide.call("/model", **given, name="a:1") == {
            "model": f"{provider}:a:1",
            "reply": "Hello, [secret]",
        }
        assert guide.keys[-2:] == ["none" if provider == "ollama" else KEY] * 2
        assert (process.model.asks[-1].model, settings.load().turnkeeper_model) == ("a:1", f"{provider}:a:1")
    assert (await guide.call("/bot", **bot(f"{TOKEN}\n")))["bot"] == "@test_bot"
    last = await guide.call()
    assert [p["name"] for p in last["providers"] if p["has_key"]] == ["anthropic", "openai", "azure", "local"]
    assert (last["platforms"][0]["set"], last["code"], guide.reloads) == (True, "CODE", 9)
    assert guide.file.stat().st_mode & 0o777 == 0o600


async def test_a_model_that_works_passes_the_test_whatever_it_refuses(process, guide):
    await guide.start()
    given = {"provider": "local", "url": guide.url}
    process.model.summarise = lambda _: Reply("<think>Greet.</think>Hello.")
    process.model.play(error(400, "registry.test/gemma does not support tools"))
    reply = (await guide.call("/model", **given, name="gemma"))["reply"]
    assert reply == "Hello. (It takes no tools, so it can only chat.)"
    process.model.play(lambda ask: error(400, "Use max_completion_tokens") if "max_tokens" in ask.body else Reply("Hi"))
    assert (await guide.call("/model", **given, name="o4-mini"))["reply"] == "Hi"
    assert 'api = "responses" under [endpoints.local]' in await guide.refused("/model", **given, name="gpt-6.1")


async def test_a_failure_gives_its_cause_and_fix_and_saves_nothing(process, guide, monkeypatch):
    await guide.start()
    monkeypatch.setenv("TURNKEEPER_MODEL_TIMEOUT", "30")
    good = {"provider": "openai", "key": KEY, "name": "big"}
    for reply, expected in [
        (error(401, f"Wrong key {KEY}"), "key: openai:big does not accept the key (401: Wrong key [secret]). Copy"),
        (error(404, "No such model"), "name: openai:big refused the request (404: No such model). Check the model's"),
        (error(400, "It only makes embeddings"), "choose another that can chat and use tools"),
        (error(429, "Insufficient quota"), "Add credit"),
        (error(429), "Wait a minute"),
        (error(503), "try again in a moment"),
        (web.Response(text="<title>Router</title>", content_type="text/html"), "is the right address"),
        (Reply(""), "gave an empty answer"),
    ]:
        process.model.play(reply)
        assert expected in await guide.refused("/model", **good)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for change, expected in [
            ({"provider": "local", "url": f"http://127.0.0.1:{closed.getsockname()[1]}"}, "(most end in /v1)"),
            ({"provider": "local", "url": "localhost:1"}, "url: The address must begin"),
            ({"provider": "other"}, "provider: There is no such"),
            ({"url": guide.url}, "url: OpenAI has a fixed address"),
            ({"key": ""}, "key: OpenAI needs a key"),
            ({"key": f"{KEY}\nTELEGRAM_ADMINS=1"}, "key: That key cannot be used"),
            ({"key": [KEY]}, "key: key: Input should be"),
            ({"name": "a\nb"}, "name: Give the model's name"),
            ({"name": " "}, "name: Give the model's name"),
        ]:
            assert expected in await guide.refused("/model", **good | change)
    for guide.listing, expected in [
        (lambda: web.json_response({"data": [1]}), "not a list of models"),
        (lambda: web.Response(text="<html>", content_type="text/html"), "not a list of models"),
        (lambda: error(404), "or type the model's name"),
    ]:
        for provider in ("openai", "anthropic"):
            assert expected in await guide.refused("/models", provider=provider, key=KEY)
    for token, expected in [("", "token: Paste"), ("abc", "token: That token"), ("1:a", "token: Telegram rejected")]:
        assert expected in await guide.refused("/bot", **bot(token))
    process.telegram.fail(["getMe"], lambda: telegram.error(502, f"No route to /bot{TOKEN}"))
    assert "Check the network" in await guide.refused("/bot", **bot(TOKEN))
    monkeypatch.setenv("TURNKEEPER_FALLBACK_MODELS", "nobody:big")
    assert "TURNKEEPER_FALLBACK_MODELS" in await guide.refused("/model", **good)
    monkeypatch.setenv("TURNKEEPER_MODEL_TIMEOUT", "0.05")
    process.model.play(Reply("Never", wait=1000))
    assert "within 0.05 s" in await guide.refused("/model", **good)


async def test_a_saved_key_stays_with_its_address(process, guide, monkeypatch):
    await guide.start()
    elsewhere = {"provider": "local", "url": guide.url.replace("127.0.0.1", "localhost"), "name": "big"}
    await guide.call("/model", provider="local", url=guide.url, key=KEY, name="big")
    await guide.call("/models", **elsewhere)
    await guide.call("/model", **elsewhere)
    assert (guide.keys, KEY in guide.file.read_text()) == ([KEY, "none", "none"], False)

    guide.file.unlink()
    toml = process.folder / "config.toml"
    toml.write_text(f'[endpoints.local]\nbase_url = "{guide.url}"\napi_key = "{KEY}"\n')
    assert "config.toml" in await guide.refused("/models", **elsewhere)
    toml.write_text(f'[endpoints.local]\nbase_url = "{guide.url}"\n')
    monkeypatch.setenv(LOCAL_KEY, KEY)
    assert f"The environment sets {LOCAL_KEY}" in await guide.refused("/model", **elsewhere)
    assert len(guide.keys) == 3


async def test_a_save_merges_with_config_toml_and_yields_to_the_environment(process, guide, monkeypatch):
    await guide.start()
    (process.folder / "config.toml").write_text(
        f'[endpoints.local]\nbase_url = "{guide.url}/old"\noptions = {{seed = 7}}\n'
        f'[endpoints.mine]\nbase_url = "{guide.url}"\n[endpoints.openai]\napi_key = "older"\n'
    )
    await guide.call("/model", provider="local", url=guide.url, name="big")
    await guide.call("/model", provider="openai", key=KEY, name="big")
    found = endpoints(settings.load())
    assert (found["local"].url, found["mine"].url, found["openai"].key) == (guide.url, guide.url, KEY)
    assert process.model.asks[0].body["seed"] == 7
    monkeypatch.setenv("turnkeeper_model", "openai:big")
    assert "sets TURNKEEPER_MODEL" in await guide.refused("/model", provider="openai", name="small")
    assert (await guide.call("/model", provider="openai", name="big"))["model"] == "openai:big"


@pytest.mark.parametrize("value", ["$HOME${HOME}${A:-b}$${}", "#a'b\"c\\", "\\'\\n", "12345", "null", '{"a":1}'])
def test_a_value_reads_back_exactly(folder, value):
    saving.save({"OPENAI_API_KEY": value, LOCAL_KEY: value, "TURNKEEPER_ENDPOINTS__LOCAL__BASE_URL": "http://a.test"})
    found = endpoints(settings.load())
    assert found["openai"].key == found["local"].key == value


def test_a_save_keeps_the_rest_of_a_linked_file(folder, tmp_path):
    text = "\ufeffOPENAI_API_KEY={}\r\n# Café\r\nOTHER='a\r\nb'\r\n\r\nexport openai_api_key={}  # it's mine\r\nLAST=1"
    (real := tmp_path / "real").write_bytes(text.format("old", '"older"').encode())
    (folder / ".env").symlink_to(real)
    saving.save({"OPENAI_API_KEY": "new", "TURNKEEPER_MODEL": "openai:a"})
    assert real.read_bytes().decode() == text.format("'new'", "'new'") + "\r\nTURNKEEPER_MODEL='openai:a'\r\n"
    assert ((folder / ".env").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "real"]


async def test_the_terminal_takes_piped_answers_and_tries_again(process, guide, capsys):
    await guide.start()
    with pytest.raises(SetupError, match="nothing was changed"):
        await guide.type("2", KEY)
    assert not list(process.folder.iterdir())

    process.model.play(error(401), Reply("Hi\x1b[2J"))
    await guide.type("99", "2", "wrong", "1", "local", guide.url, KEY, "2")
    assert (settings.load().turnkeeper_model, "wrong'" in guide.file.read_text()) == ("local:small", False)
    said = capsys.readouterr().out
    for expected in ("from 1 to 15", "2. small", "Copy the key again", "local:small answered: Hi[2J", "picked these"):
        assert expected in said

    await guide.type("", "1", "1:wrong", "telegram", TOKEN)
    said += capsys.readouterr().out
    [(code,)] = process.rows("SELECT value FROM tokens WHERE name = 'first-admin'")
    assert "Telegram rejected" in said
    assert f"one-time code: {code}" in said
    assert settings.load().telegram_bot_token.get_secret_value() == TOKEN
    assert KEY not in said
    assert TOKEN not in said


async def test_the_terminal_keeps_what_was_typed(process, guide, capsys):
    await guide.start()
    process.model.play(error(404, "No such model"), error(503), Reply("Hi"))
    # A wrong model asks only for another. After any other failure, Enter gives each answer again.
    await guide.type("local", guide.url, KEY, "wrong", "small", "", "", "", "")
    assert [ask.model for ask in process.model.asks] == ["wrong", "small", "small"]
    assert (set(guide.keys), settings.load().turnkeeper_model) == ({KEY}, "local:small")
    assert capsys.readouterr().out.count("Where does your model run?") == 2

    guide.file.unlink()
    process.model.play(error(503), Reply("Hi"))
    await guide.type("local", guide.url, KEY, "big", "", guide.url.replace("127.0.0.1", "localhost"), "", "")
    assert guide.keys[-2:] == ["none", "none"]  # the typed key does not follow to another server


@pytest.mark.xdist_group("forks")
@pytest.mark.skipif(signal.getsignal(signal.SIGINT) is signal.SIG_IGN, reason="a shell's background job has no Ctrl-C")
async def test_ctrl_c_cancels_a_hanging_request_and_keeps_the_answers(process, guide):
    await guide.start()
    process.model.play(Reply("Never", wait=1000), Reply("Hi"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    child = await process.spawn("setup", env={"TURNKEEPER_MODEL": ""}, **pipes)
    child.stdin.write(f"local\n{guide.url}\n{KEY}\nbig\n".encode())
    await process.asks(1)
    child.send_signal(signal.SIGINT)
    said = (await child.communicate(b"\n" * 5))[0].decode()
    assert "The request was cancelled." in said
    assert (settings.load().turnkeeper_model, set(guide.keys)) == ("local:big", {KEY})


async def test_a_missing_v1_is_named_as_the_cause(process, guide):
    await guide.start()
    given = {"provider": "local", "url": guide.url.removesuffix("/v1")}
    expected = f"url: The address lacks /v1 at its end. Use {guide.url}."
    assert await guide.refused("/models", **given) == expected
    assert await guide.refused("/model", **given, name="big") == expected
    guide.listing = lambda: error(404)
    elsewhere = await guide.refused("/model", provider="local", url=f"{given['url']}/other", name="big")
    assert "(404: Not Found). Check the model's name" in elsewhere


@pytest.mark.slow
def test_the_routes_load_no_client_library():
    heavy = {"telegram", "discord", "slack_sdk", "openai", "anthropic", "pydantic_ai", "mcp", "PIL", "yaml", "psycopg"}
    code = f"import sys, turnkeeper.app.serving; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
