"""Signing in by the form, and signing out."""

import asyncio
import re

import httpx2
import pytest

from tests.server.browsers.browser import Browser
from tests.support.loop import now
from tests.support.nodes import Nodes
from tests.support.push_service import PushService
from tests.support.site import TOKEN, Site
from turnkeeper.config.home import STORE
from turnkeeper.server import app
from turnkeeper.server.guard import Guard
from turnkeeper.server.metrics import Metrics
from turnkeeper.store.maintenance import copying, snapshot
from turnkeeper.store.queries import link_codes

SIGNED_OUT = "This browser is signed out"


async def test_the_form_takes_a_link_and_leads_only_to_the_page(world):
    await world.start(http=True)
    for shape in ("{}", " {}\n", "Open {} (it works once, within 10 minutes)", "{}&next=//other.example#//other"):
        code = world.store.run_now(lambda tx: link_codes.issue(tx, now()))
        pasted = shape.format(f"https://chat.example/signin?code={code}")
        assert await (await Browser(world.http).sign_in(pasted)).is_signed_in()
        assert "has been used" in await Browser(world.http).call("POST", "/signin", 401, data={"token": pasted})
    assert await (await Browser(world.http).sign_in(f"http://localhost/signin?token={TOKEN}")).is_signed_in()
    for pasted in ("http://localhost/signin?token=wrong", "http://localhost/", "é\0"):
        assert "not this gateway" in await Browser(world.http).call("POST", "/signin", 401, data={"token": pasted})


@pytest.mark.both_databases
async def test_a_sign_out_kills_the_cookie_and_its_streams_for_good(world):
    await world.start(http=True)
    phone, laptop, desk = [await Browser(world.http).sign_in() for _ in range(3)]
    assert phone.cookie.partition("=")[2] not in str(world.rows("SELECT * FROM browsers"))
    assert (await phone.get("/ui/browser"))["others"] == 2
    events = {"accept": "text/event-stream"}
    async with (
        world.http.request("GET", "/ui/chats/main/events", phone.headers) as of_page,
        world.http.request("GET", "/v1/conversations/main/events", phone.headers | events) as of_api,
        world.http.request("GET", "/ui/chats/main/events", laptop.headers) as other,
    ):
        await phone.sign_out()
        assert [await one.is_signed_in() for one in (phone, laptop)] == [False, True]
        await asyncio.sleep(1.1)
        await world.http.post("Q1")
        await world.settle()
        for stream in (of_page, of_api):
            assert b"Q1" not in await asyncio.wait_for(stream.read(), 1)
        await other.content.readuntil(b"A1")
    await world.restart(http=True)
    assert [await one.is_signed_in() for one in (phone, laptop)] == [False, True]
    assert SIGNED_OUT in await phone.get("/", 401)
    assert SIGNED_OUT not in await Browser(world.http, f"{phone.cookie}x").get("/", 401), "it would lose its drafts"

    copy = Browser(world.http, phone.cookie)
    await phone.sign_in()
    assert [await one.is_signed_in() for one in (phone, copy)] == [True, False]
    assert (await Browser(world.http, desk.cookie).sign_in()).cookie == desk.cookie
    await laptop.sign_out(everywhere=True)
    assert [await one.is_signed_in() for one in (phone, laptop, desk)] == [False] * 3
    await world.http.get("/ui/state")


async def test_the_token_signs_out_all_and_never_asks_the_store(world, monkeypatch):
    await world.start(http=True)
    browser = await Browser(world.http).sign_in()
    with monkeypatch.context() as patch:
        patch.setattr("turnkeeper.store.queries.browsers.find", None)
        await world.http.get("/ui/state", headers={"cookie": browser.cookie})
    await world.http.call("POST", "/ui/sign-out", 400, json={})
    await world.http.get("/ui/browser", 404)
    await browser.call("POST", "/ui/sign-out", 400, json={"all": True})
    assert await browser.is_signed_in()
    await world.http.call("POST", "/ui/sign-out", json={"everywhere": True})
    assert not await browser.is_signed_in()


async def test_a_new_token_or_a_lost_store_lets_no_cookie_in(world, monkeypatch):
    await world.start(http=True)
    browser = await Browser(world.http).sign_in()
    transport = httpx2.ASGITransport(app.without_store(Guard(TOKEN, []), Metrics()))
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
        assert (await client.get("/metrics", headers={"cookie": browser.cookie})).status_code == 503

    monkeypatch.setattr("tests.support.site.TOKEN", f"new-{TOKEN}")
    await world.restart(http=True)
    name = (await Browser(world.http).sign_in(f"new-{TOKEN}")).cookie.partition("=")[0]
    renamed = Browser(world.http, f"{name}={browser.cookie.partition('=')[2]}")
    assert [await one.is_signed_in() for one in (browser, renamed)] == [False, False]


@pytest.mark.sqlite
async def test_a_copy_of_the_store_can_bring_back_no_sign_in(world, tmp_path):
    await world.start(http=True)
    await Browser(world.http).sign_in()
    with snapshot.of(world.folder / STORE) as source:
        assert not source.has_data
        copying.to_file(source, tmp_path / "copy.db")
    with snapshot.of(tmp_path / "copy.db") as copy:
        assert copy.connection.exec_driver_sql("SELECT * FROM browsers").all() == []


@pytest.mark.slow
@pytest.mark.xdist_group("forks")
async def test_two_nodes_send_one_notification_and_both_honour_a_sign_out(process, postgres_url):
    service = await PushService().listen(process)
    env = {"TELEGRAM_BOT_TOKEN": "", "TURNKEEPER_TOKEN": TOKEN, "TURNKEEPER_FETCH_ALLOW": "127.0.0.1"}
    nodes = Nodes(process, postgres_url, **env)
    await nodes.add(2)
    first, second = sites = [Site(port) for port in re.findall(r"Open http://[\d.]+:(\d+)", nodes.logs())]
    try:
        browsers = [await Browser(site).sign_in() for site in sites]
        devices = [await browser.subscribe(service) for browser in browsers]  # so both nodes are looking
        await first.post("Q1")
        await process.until(lambda: all(device.shown for device in devices))
        await second.post("Q2", chat="other")
        await process.until(lambda: all("A2" in device.texts for device in devices))
        assert [device.texts for device in devices] == [["A1", "A2"]] * 2

        copy = Browser(second, browsers[0].cookie)
        async with second.request("GET", "/ui/chats/main/events", copy.headers) as stream:
            assert stream.status == 200
            await browsers[0].sign_out()
            assert not await copy.is_signed_in()
            await asyncio.wait_for(stream.read(), 60)
    finally:
        for site in sites:
            await site.close()
