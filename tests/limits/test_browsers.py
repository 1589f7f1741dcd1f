"""How long a browser stays signed in, and the bounds on its notifications."""

import asyncio

from tests.limits.table import bound
from tests.server.browsers.browser import Browser, sending, subscribed
from tests.server.browsers.test_notifications import answered, unread
from tests.support.model import Reply


@bound("A sign-in on the page")
async def test_an_old_sign_in(world, trial):
    async with subscribed(world) as [(browser, device)]:
        world.rows(f"UPDATE browsers SET signed_in_at = signed_in_at - {trial.n}")
        page = await browser.get("/", 401 if trial.over else 200)
        trial.saw(page)
        assert "This browser is signed out" not in page
        await answered(world, "Q1")
        assert device.texts == ([] if trial.over else ["A1"])
        await Browser(world.http).sign_in()
        assert world.rows("SELECT count(*) FROM browsers") == [(1 if trial.over else 2,)]


@bound("A push service's address")
async def test_a_long_endpoint(world, trial):
    async with subscribed(world) as [(browser, device)]:
        given = device.json | {"endpoint": f"{device.json['endpoint']}?".ljust(trial.n, "x")}
        trial.saw(str(await browser.call("PUT", "/ui/browser/subscription", 400 if trial.over else 200, json=given)))


@bound("A wait for a push service")
async def test_a_slow_service(world, trial, caplog):
    async with subscribed(world) as [(_, device)]:
        device.delay_s = trial.n
        await world.http.post("Q1")
        await world.until(lambda: device.requests)
        device.delay_s = 0
        await world.until(lambda: device.shown)
        trial.saw(caplog.text)


@bound("A notification's text", "A notification's title")
async def test_a_long_notification(world, trial):
    field = trial.what.split()[-1]
    async with subscribed(world) as [(_, device)]:
        world.model.script = lambda _: Reply("x" * trial.n)
        await world.http.post("Q1")
        world.rows(f"UPDATE conversations SET title = '{'x' * trial.n}'")
        await world.until(lambda: device.shown)
        trial.saw(device.shown[0][field])
        assert len(device.shown[0][field]) == trial.kept


@bound("News that a notification has yet to tell of")
async def test_old_news(world, trial):
    async with subscribed(world) as [(_, device)]:
        pass
    await answered(world, "Q1")
    await world.end()
    await asyncio.sleep(trial.n)
    await world.start(http=True)
    async with sending(world):
        await asyncio.sleep(8)
    trial.saw()
    assert (device.texts, await unread(world)) == ([] if trial.over else ["A1"], ["main"])
