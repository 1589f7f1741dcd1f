"""Signing in and out, and notifications, in a real browser."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from tests.server.page.visitor import open_tab
from tests.support.loop import now
from tests.support.push_service import PushService
from tests.support.site import TOKEN
from tests.support.world import HTTP_PORT
from turnkeeper.store.queries import link_codes

pytestmark = [pytest.mark.long, pytest.mark.real_time, pytest.mark.xdist_group("browser")]

# A real subscription would call the browser's maker. So the test's own service gives it, and all else is real.
OWN_SERVICE = """
Object.defineProperty(Notification, "permission", { value: "granted" });
Notification.requestPermission = async () => "granted";
PushManager.prototype.getSubscription = async () => {
  const json = JSON.parse(sessionStorage.subscription ?? "null");
  return json && { ...json, toJSON: () => json, unsubscribe: async () => delete sessionStorage.subscription };
};
PushManager.prototype.subscribe = async function ({ applicationServerKey }) {
  sessionStorage.subscription = await subscribeAt(applicationServerKey);
  return this.getSubscription();
};
"""
# A headless browser has no screen for notifications, and nobody can tap one.
SHOW_AND_TAP = """(data) => new Promise((resolve) => {
  registration.showNotification = async (title, options) => {
    const tap = Object.assign(new Event("notificationclick"), { notification: { ...options, close() {} } });
    tap.waitUntil = (work) => work.then(() => resolve([title, options.body]));
    dispatchEvent(tap);
  };
  dispatchEvent(Object.assign(new PushEvent("push", { data }), { waitUntil() {} }));
})"""
KEPT = """async () => {
  const database = await new Promise((ok) => (indexedDB.open("turnkeeper").onsuccess = (e) => ok(e.target.result)));
  const count = database.transaction("files").objectStore("files").count();
  const files = await new Promise((ok) => (count.onsuccess = () => ok(count.result)));
  const workers = (await navigator.serviceWorker.getRegistrations()).length;
  return { draft: localStorage.getItem("draft:plans"), files, workers };
}"""


async def paste(tab, text):
    await tab.page.get_by_label("Link or token").fill(text)
    await tab.button("Sign in").click()


async def open_controls(tab, size):
    if size.get("is_mobile"):
        await tab.button("Menu").click()
    await tab.button("Notifications and sign-out").click()


async def until_kept(tab, **expected):
    async with asyncio.timeout(60):
        while await tab.page.evaluate(KEPT) != expected:
            await asyncio.sleep(0.02)


@pytest.mark.slow
async def test_a_deep_link_survives_signing_in_a_tap_opens_the_chat_and_signing_out_clears_all(world, browser, size):
    await world.start(http=True, fetch_allow="127.0.0.1")
    service = await PushService().join(world)
    listener = await asyncio.get_running_loop().create_server(world._servers[HTTP_PORT], "127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    code = await world.store.submit(lambda tx: link_codes.issue(tx, now()))
    async with listener, open_tab(browser, f"{url}/#/chat/plans", **size) as tab:
        page, context, dialog = tab.page, tab.page.context, tab.page.get_by_role("dialog")
        await context.expose_function("subscribeAt", lambda key: json.dumps(service.subscribe(key).json))
        await context.add_init_script(OWN_SERVICE)
        await paste(tab, "wrong")
        await expect(page.get_by_role("alert")).to_contain_text("not this gateway's token")
        await paste(tab, f"{url}/signin?code={code}")
        await tab.input.fill("A private draft")
        assert page.url == f"{url}/#/chat/plans"
        await page.locator("input[type=file]").set_input_files(
            {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"}
        )

        await open_controls(tab, size)
        async with context.expect_event("serviceworker") as started:
            await tab.button("Turn on").click()
        await tab.button("Send a test").click()
        await expect(dialog.get_by_role("status")).to_contain_text("has taken the test")
        assert service.devices[0].texts == ["Notifications reach this browser."]
        pushed = json.dumps(service.devices[0].shown[0] | {"chat": "news", "title": "<b>News</b>"})
        shown = await (await started.value).evaluate(SHOW_AND_TAP, pushed)
        assert shown == ["<b>News</b>", "Notifications reach this browser."]
        await expect(page).to_have_url(f"{url}/#/chat/news")

        # A sign-in that is only lost keeps the place and the drafts, and its notifications are taken up again.
        await context.clear_cookies()
        await paste(tab, TOKEN)
        await expect(page).to_have_url(f"{url}/#/chat/news")
        await world.until(lambda: world.rows("SELECT count(*) FROM browsers WHERE subscription != 'null'") == [(2,)])
        await until_kept(tab, draft="A private draft", files=1, workers=1)

        await open_controls(tab, size)
        await expect(dialog).to_contain_text("They are on in this browser.")
        await expect(dialog).to_contain_text("One other browser is signed in.")
        await tab.button("Sign out everywhere" if size.get("is_mobile") else "Sign out here").click()
        await expect(page.get_by_text("This browser is signed out.")).to_be_visible()
        await until_kept(tab, draft=None, files=0, workers=0)
        left = world.rows("SELECT count(*) FROM browsers WHERE NOT signed_out OR subscription != 'null'")
        assert left == [(0 if size.get("is_mobile") else 1,)]
