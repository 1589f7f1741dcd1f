"""A ChatGPT plan: signing in, and the tokens' life. The library's own flow runs against a stand-in for OpenAI's."""

import asyncio
import json
import os
import sys
import time
from base64 import urlsafe_b64encode
from hashlib import sha256

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from tests.agents.builtin.models.conftest import ROOT
from tests.support.loop import now
from tests.support.model import Reply, error
from turnkeeper.agents.builtin.models.provider import Request
from turnkeeper.app import settings, storage, wiring
from turnkeeper.core.errors import SetupError
from turnkeeper.store.queries import sign_ins
from turnkeeper.store.sign_ins import StoredSignIns

MODEL = "chatgpt:gpt-6.1-sol"
SCOPE = "openid offline_access chatgpt.tokens.use.direct"
TOKEN_URL = "pydantic_ai.providers.openai_chatgpt._TOKEN_URL"


def encoded(data):
    return urlsafe_b64encode(data).rstrip(b"=").decode()


def jwt(**claims):
    return f"header.{encoded(json.dumps(claims).encode())}.signature"


class Issuer:
    """Checks the proof of each code. A refresh token works once, and its second use ends the whole sign-in."""

    def __init__(self, scene):
        self.issued, self.refresh_token, self.link, self.scope = 0, "refresh-0000", None, SCOPE
        scene.model.app.router.add_post("/token", self._token)

    async def _token(self, request):
        form = await request.post()
        if form["grant_type"] == "refresh_token":
            valid, self.refresh_token = form["refresh_token"] == self.refresh_token, None
            await asyncio.sleep(2)
        else:
            proof = encoded(sha256(form["code_verifier"].encode()).digest())
            valid = (form["code"], proof) == ("code", self.link.query["code_challenge"])
        if not valid or form["client_id"] != "client":
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.issued += 1
        self.refresh_token, expiry = f"refresh-{self.issued:04}", time.time() + 3600
        self.access_token = jwt(exp=expiry, number=self.issued)
        nonce = self.link and self.link.query["nonce"]
        identity = jwt(iss="https://auth.openai.com", aud="client", sub="someone", exp=expiry, nonce=nonce)
        tokens = {"access_token": self.access_token, "refresh_token": self.refresh_token, "id_token": identity}
        return web.json_response(tokens | {"scope": self.scope})


@pytest.fixture
def issuer(world, monkeypatch):
    monkeypatch.setattr(TOKEN_URL, f"{ROOT}/token")
    world.configure(model=MODEL, TURNKEEPER_ENDPOINTS__CHATGPT__BASE_URL=f"{ROOT}/v1")
    return Issuer(world)


async def store_expired_tokens(world, refresh_token="refresh-0000"):
    tokens = {"client_id": "client", "access_token": jwt(exp=1), "refresh_token": refresh_token, "scope": SCOPE}
    await world.store.submit(lambda tx: sign_ins.write(tx, "chatgpt", tokens))


async def test_tokens_are_refreshed_once_though_a_follow_up_cancels_the_request_and_are_masked(world, issuer):
    await world.start()
    await store_expired_tokens(world)
    world.model.play(lambda ask: Reply(f"{ask.answer} {issuer.access_token} {issuer.refresh_token}"))
    world.ask()
    await world.until(lambda: issuer.refresh_token is None)
    world.ask()
    await world.answered_once_in_order()
    assert world.screen() == ["A1 A2 [secret] [secret]"]
    await world.restart()
    world.ask()
    await world.answered_once_in_order()
    assert issuer.issued == 1
    assert {(ask.header("authorization"), ask.body["store"]) for ask in world.model.asks} == {
        (f"Bearer {issuer.access_token}", False)
    }


async def test_another_sign_in_and_a_sign_out_hold_from_the_next_request(world, issuer):
    await world.start()
    await store_expired_tokens(world)
    await world.exchange()
    other = {"client_id": "client", "access_token": jwt(exp=time.time() + 3600), "refresh_token": "x", "scope": SCOPE}
    await world.store.submit(lambda tx: sign_ins.write(tx, "chatgpt", other))
    await world.exchange()
    assert world.model.asks[-1].header("authorization") == f"Bearer {other['access_token']}"
    await world.store.submit(lambda tx: sign_ins.write(tx, "chatgpt", None))
    await world.exchange()
    assert (len(world.model.asks), "nobody has signed in" in world.screen()[-1]) == (2, True)


@pytest.mark.both_databases
async def test_of_two_nodes_only_one_refreshes(world, issuer):
    await world.start()
    await store_expired_tokens(world)
    nodes = [wiring.models(settings.load(), now) for _ in range(2)]
    for node in nodes:
        node.sign_ins = StoredSignIns(world.store, world.options.mask, now)
    request = Request(MODEL, "Be brief.", ["Q1"])
    responses = await asyncio.gather(*(node.complete(request, print) for node in nodes))
    await asyncio.gather(*(node.close() for node in nodes))
    assert (len(responses), issuer.issued) == (2, 1)
    assert {ask.header("authorization") for ask in world.model.summaries} == {f"Bearer {issuer.access_token}"}


@pytest.mark.slow
async def test_a_missing_or_ended_sign_in_is_told_and_a_new_one_needs_no_restart(world, issuer):
    await world.start()
    world.model.script = lambda ask: Reply(ask.answer) if issuer.issued else error(401, "Token expired")
    await world.exchange()
    assert "(nobody has signed in). Run `turnkeeper login chatgpt`" in world.screen()[-1]
    await store_expired_tokens(world, "refresh-stale")
    await world.exchange()
    assert "(its sign-in has expired). Run `turnkeeper login chatgpt`" in world.screen()[-1]
    issuer.refresh_token = "refresh-0000"
    await store_expired_tokens(world)
    world.ask()
    await world.answered_once_in_order()


@pytest.mark.slow
@pytest.mark.parametrize("way", ["browser here", "pasted", "declined"])
async def test_signing_in_and_out(process, monkeypatch, capsys, way):
    from turnkeeper.ops import login

    issuer = Issuer(process)
    await process.prepare()
    monkeypatch.setattr(TOKEN_URL, process.env["ANTHROPIC_BASE_URL"] + "/token")
    monkeypatch.setattr(login.webbrowser, "open", print)
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w", buffering=1) as keyboard:
        monkeypatch.setattr(sys, "stdin", stdin)
        running, printed = asyncio.create_task(asyncio.to_thread(login.login)), []
        await process.until(lambda: printed.extend(capsys.readouterr().out.split()) or "Enter." in printed)
        issuer.link = URL(next(word for word in printed if word.startswith("https://auth.openai.com/")))
        query = issuer.link.query
        back = URL(query["redirect_uri"]).with_query(code="code", state=query["state"], client_id="client")
        if way == "browser here":
            keyboard.close()
            await visit(back)
        else:
            issuer.scope = "openid" if way == "declined" else SCOPE
            keyboard.write(f"{back.update_query(state='another')}\n {back}\r\n")
        if way == "declined":
            with pytest.raises(SetupError, match="did not allow the use of your plan"):
                await running
            return
        await running
    assert issuer.access_token not in capsys.readouterr().out
    with storage.open_store() as store:
        assert store.run_now(lambda tx: sign_ins.read(tx, "chatgpt"))["refresh_token"] == "refresh-0001"
    login.logout()
    with pytest.raises(SetupError, match="Nobody is signed in"):
        login.logout()


async def visit(url):
    """Tries until the command has begun to listen."""
    async with aiohttp.ClientSession() as browser, asyncio.timeout(60):
        while True:
            try:
                return (await browser.get(url)).release()
            except aiohttp.ClientConnectorError:
                await asyncio.sleep(0.02)
