"""Notifications, as a push service and the browser behind it get them."""

import asyncio
import subprocess
import sys

import pytest

from tests.engine.features.test_jobs import play
from tests.server.browsers.browser import Browser, sending, subscribed
from tests.support.model import Reply, write
from tests.support.push_service import PushService, encoded
from turnkeeper.core.web_push import Notification, NotTaken, Subscription
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.browsers import web_push

pytestmark = pytest.mark.xdist_group("notifications")  # one worker loads the libraries

PUSH_KEY = encoded(b"k" * 32)


async def answered(world, text, chat="main"):
    """Until the answer's notification would have been sent."""
    await world.http.post(text, chat)
    await world.settle()
    await asyncio.sleep(8)


async def unread(world):
    return [one.chat for one in await Gateway(world.engine.node).chat_list.unread(10)]


@pytest.mark.both_databases
async def test_each_browser_is_told_once_of_what_nobody_has_seen(world):
    async with subscribed(world, 2) as [(phone, first), (laptop, second)], sending(world):
        play(world, [Reply("**Done**: `a < b` & <i>")])
        await answered(world, "Compare them")
        shown = {"chat": "main", "title": "Compare them", "text": "Done: a < b & <i>"}
        assert first.shown == second.shown == [shown]

        play(world, [Reply("Seen")])
        await world.http.post("Again", "watched")
        await world.settle()
        await Gateway(world.engine.node).chat_list.mark_read(world.http.web.address("watched"), 10**6)
        await world.exchange("In Telegram")
        await asyncio.sleep(8)
    await world.restart(http=True)
    async with sending(world):
        await asyncio.sleep(8)
        assert first.shown == second.shown == [shown]

        await phone.call("DELETE", "/ui/browser/subscription")
        play(world, [Reply("Second")])
        await answered(world, "More")
        await laptop.sign_out()
        await answered(world, "And more")
        assert (first.texts[1:], second.texts[1:]) == ([], ["Second"])
        assert second.json["endpoint"] not in str(world.rows("SELECT * FROM browsers"))


async def test_a_request_a_finished_job_and_a_reminder_are_told(world):
    async with subscribed(world) as [(_, device)]:
        play(world, sub_agent=[Reply(calls=[write("AGENTS.md")]), Reply("Q9")])
        await world.http.post("/background Set the rules")
        await world.until(lambda: any("AGENTS.md" in text for text in device.texts))
        await world.http.post("/approve 1")
        await world.until(lambda: "A9" in device.texts)
        remind = "schedule", {"action": "remind", "when": "in 30s", "text": "2*3*4"}
        play(world, [Reply(calls=[remind]), Reply("Noted")])
        await world.http.post("Remind me")
        await world.until(lambda: "⏰ 2*3*4" in device.texts)
        assert device.texts[-2:] == ["Noted", "⏰ 2*3*4"]


async def test_old_news_and_a_browser_of_an_old_token_get_nothing(world):
    await world.start(http=True, fetch_allow="127.0.0.1")
    await answered(world, "Q1", "before")
    device = await (await Browser(world.http).sign_in()).subscribe(await PushService().join(world))
    async with sending(world, token="a-new-token"):
        await answered(world, "Q2")
    assert not device.requests
    async with sending(world):
        await asyncio.sleep(8)
    assert device.texts == ["A2"]


async def test_a_failing_service_delays_no_answer_and_no_other_browser_and_gets_the_latest_later(world, caplog):
    async with subscribed(world, 2) as [(browser, failing), (_, sound)]:
        failing.delay_s = 1000
        await answered(world, "Q1")
        await answered(world, "Q2")
        assert (sound.texts, failing.texts) == (["A1", "A2"], [])
        failing.delay_s, failing.statuses = 0, [503, 503, 429]
        await world.until(lambda: len(failing.statuses) == 1)
        await asyncio.sleep(1)
        assert "answered HTTP 503" in (await browser.get("/ui/browser"))["problem"]
        await world.until(lambda: failing.shown, 600)
        await asyncio.sleep(1)
        assert (failing.texts, (await browser.get("/ui/browser"))["problem"]) == (["A2"], "")
        assert caplog.text.count("HTTP 503") == 1
        assert failing.json["endpoint"] not in caplog.text


@pytest.mark.parametrize(("status", "ends"), [(404, True), (410, True), (403, False), (307, False)])
async def test_a_refusal_is_not_tried_again_and_the_chat_stays_unread(world, status, ends):
    async with subscribed(world) as [(browser, device)]:
        device.statuses = [status]
        await answered(world, "Q1")
        await asyncio.sleep(15)
        about = await browser.get("/ui/browser")
        assert (device.requests, about["endpoint"] is None, await unread(world)) == (1, ends, ["main"])
        assert ("has ended" if ends else f"HTTP {status}") in about["problem"]
        await answered(world, "Q2")
        assert device.texts == ([] if ends else ["A2"])


async def test_what_a_dead_node_was_sending_is_sent_by_the_next(world):
    async with subscribed(world) as [(_, device)]:
        device.delay_s = 10
        await world.http.post("Q1")
        await world.until(lambda: device.requests)
    device.delay_s = 0
    await world.restart(http=True)
    async with sending(world):
        await world.until(lambda: device.shown)
    assert device.texts == ["A1"]


async def test_a_bad_subscription_is_refused_and_the_good_one_stays(world):
    async with subscribed(world) as [(browser, device)]:
        keys = device.json["keys"]
        for change, words in [
            ({"endpoint": "http://localhost:5/push/0"}, "https"),
            ({"endpoint": "file:///push"}, "https"),
            ({"endpoint": "https://name:secret@127.0.0.1:5/push"}, "https"),
            ({"endpoint": "https://127.0.0.1:port/"}, "https"),
            ({"endpoint": "https://["}, "https"),
            ({"endpoint": "https://127.0.0.1:5/a b"}, "endpoint"),
            ({"keys": keys | {"auth": "short"}}, "keys.auth"),
            ({"keys": keys | {"p256dh": encoded(b"\4" + b"x" * 64)}}, "not valid"),
        ]:
            refusal = await browser.call("PUT", "/ui/browser/subscription", 400, json=device.json | change)
            assert words in refusal["error"]["message"]
        await browser.call("POST", "/ui/browser/test-notification")
        assert device.texts == ["Notifications reach this browser."]
        device.sender_key = web_push.public_key(PUSH_KEY)
        assert "BadJwtToken" in (await browser.call("POST", "/ui/browser/test-notification", 502))["error"]["message"]


async def test_a_private_address_is_reached_only_if_it_is_listed_and_any_text_fits(process):
    """On a real socket, since a world's connections pass by the check."""
    service = await PushService().listen(process)
    device = service.subscribe(web_push.public_key(PUSH_KEY))
    endpoint = device.json["endpoint"]

    async def send(endpoint, allow, text="Hello"):
        subscription = Subscription(endpoint, **device.json["keys"], contact="https://chat.example")
        await web_push.send(subscription, PUSH_KEY, Notification("c" * 64, text, text), allow)

    for host in ("127.0.0.1", "localhost"):
        with pytest.raises(NotTaken, match="not at a public address"):
            await send(endpoint.replace("http://127.0.0.1", f"https://{host}"), ())
    assert not device.requests
    for text in ("😀" * 5000, "\1" * 5000, "\ud83d"):
        await send(endpoint, ["127.0.0.1"], text)
    assert len(device.shown) == 3


@pytest.mark.slow
def test_the_libraries_are_loaded_only_on_use():
    code = "import sys, turnkeeper.app.serving; sys.exit('http_ece' in sys.modules or 'py_vapid' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
