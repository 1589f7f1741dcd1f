"""The guided set-up and the list of all settings, in a real browser, on a gateway in this process."""

import asyncio
import re
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.server.page.visitor import open_tab
from tests.support.model import Reply, error
from tests.support.world import KEY
from turnkeeper.app import serving
from turnkeeper.app.settings import load
from turnkeeper.ops import configuring

pytestmark = pytest.mark.xdist_group("browser")

SECRET = "hook-0123456789abcdefghij"
CONFIG = "# Mine\nshell_timeout = 30  # <b>slow</b>\n"


@asynccontextmanager
async def gateway(process, monkeypatch, capsys):
    """One that has no model yet. It gives the link that signs in."""
    await process.prepare()
    monkeypatch.setenv("TURNKEEPER_PORT", "0")
    (process.folder / "config.toml").write_text(CONFIG)
    running = asyncio.create_task(serving.serve())
    printed = []

    def link():
        printed.append(capsys.readouterr().out)
        return re.search(r"Open (http\S+)", "".join(printed))

    try:
        await process.until(link)
        yield link()[1]
    finally:
        running.cancel()
        await asyncio.wait([running])


async def set_up(tab, process):
    page, url = tab.page, process.env["OPENAI_BASE_URL"]
    address, key, model = (page.get_by_label(name, exact=True) for name in ("Server address", "API key", "Model"))
    process.model.listed = ["main"]
    errors = page.locator("main .problem:not(:empty)")
    local = page.get_by_role("radio", name="Another OpenAI-compatible server")

    await local.wait_for()
    await page.evaluate("location.hash = '#/new'")
    await expect(page.locator("#toast")).to_have_text("Choose a model first.")
    await local.check()
    await address.fill(url.removesuffix("/v1"))
    await key.fill(KEY)
    await model.fill("main")
    await tab.button("List models").click()
    await expect(errors).to_have_text([f"The address lacks /v1 at its end. Use {url}."])
    await expect(address).to_be_focused()

    await address.fill(url)
    process.model.play(error(401, "Wrong key"))
    await tab.button("Test and save").click()
    await expect(errors).to_have_text([re.compile("does not accept the key")])

    await page.get_by_role("radio", name="OpenAI", exact=True).check()
    await expect(key).to_have_value("")
    await expect(errors).to_have_count(0)
    await local.check()
    assert [await field.input_value() for field in (address, key, model)] == [url, KEY, "main"]

    hanging = []

    async def hang_once(request, handler):
        if hanging:
            return await handler(request)
        hanging.append(request)
        return await asyncio.Event().wait()

    process.intercept = hang_once
    await tab.button("Test and save").click()
    await process.until(lambda: hanging)
    await tab.button("Cancel").click()
    await process.until(lambda: hanging[0].transport is None)  # the gateway has given its own request up too
    process.model.play(Reply("Ready"))
    await tab.button("Test and save").click()
    await expect(page.get_by_text("local:main is saved. It answered: “Ready”")).to_be_visible()
    await expect(errors).to_have_count(0)


async def narrow_to(page, words):
    # A row changes before its dialog closes, and until then nothing can be typed.
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await page.get_by_label("Filter").fill(words)


async def change_settings(tab, process):
    page, toml = tab.page, process.folder / "config.toml"
    dialog, value = page.get_by_role("dialog"), page.get_by_label("Value", exact=True)

    def row(name):
        return page.locator(f'.all-settings li[data-key="{name}"]')

    await tab.link("All settings").click()
    await expect(row("TURNKEEPER_MODEL").locator(".value")).to_have_text("local:main.env")
    await expect(row("TURNKEEPER_PORT").locator(".value")).to_have_text("0environmentNeeds a restart")
    await expect(row("TURNKEEPER_PORT").get_by_role("button")).to_have_count(0)
    await narrow_to(page, "shell timeout")
    await expect(page.locator(".all-settings li .value")).to_have_text(["30config.toml"])

    await tab.button("Change TURNKEEPER_SHELL_TIMEOUT").click()
    await value.fill("-1")
    await value.press("Enter")
    await expect(dialog.get_by_role("alert")).to_contain_text("greater than 0")
    assert toml.read_text() == CONFIG
    await value.fill("45")
    await value.press("Enter")
    await expect(row("TURNKEEPER_SHELL_TIMEOUT").locator(".value")).to_have_text("45config.toml")
    assert toml.read_text() == CONFIG.replace("30", "45")
    await tab.button("Change TURNKEEPER_SHELL_TIMEOUT").click()
    await tab.button("Use the default").click()
    await expect(row("TURNKEEPER_SHELL_TIMEOUT").locator(".value")).to_have_text("120default")

    await narrow_to(page, "hooks")
    await tab.button("Add to hooks").click()
    for label, text in {"Name": "ci", "secret": SECRET, "chat": "me", "template": "<img src=x>"}.items():
        await dialog.get_by_label(label, exact=True).fill(text)
    await tab.button("Save").click()
    await expect(row("hooks.ci")).to_contain_text("<img src=x>")
    assert load().turnkeeper_hooks["ci"].secrets[0] == SECRET
    sent = await page.evaluate("fetch('/ui/settings').then((answer) => answer.text())")
    assert ("hooks.ci.secret" in sent, SECRET in sent, KEY in sent) == (True, False, False)
    assert await page.evaluate("[...document.querySelectorAll('.sheet')].every((e) => e.scrollWidth <= e.clientWidth)")
    await tab.button("Change hooks.ci").click()
    await tab.button("Remove").click()
    await tab.button("Remove ci?").click()
    await expect(row("hooks.ci")).to_have_count(0)
    assert not load().turnkeeper_hooks

    await narrow_to(page, "node timeout")
    await tab.button("Change TURNKEEPER_NODE_TIMEOUT").click()
    await value.fill("20")
    await value.press("Enter")
    await expect(page.locator(".notices")).to_have_text(
        "Restart the gateway for the change of TURNKEEPER_NODE_TIMEOUT."
    )


async def add_an_account(tab, process):
    page, dialog = tab.page, tab.page.get_by_role("dialog")
    token, url = process.env["TELEGRAM_BOT_TOKEN"], process.env["TELEGRAM_API_URL"]
    keys = {"Name": "shop", "bot_token": token, "allowed_users": "1001", "api_url": url, "agent": "builtin"}
    await narrow_to(page, "telegram_accounts")
    await tab.button("Add to telegram_accounts").click()
    for label, text in keys.items():
        await dialog.get_by_label(label, exact=True).fill(text)
    await tab.button("Save").click()
    await expect(dialog).to_have_count(0)
    assert token in (process.folder / ".env").read_text()
    assert token not in await page.evaluate("fetch('/ui/settings').then((answer) => answer.text())")
    process.ask()
    await process.until(process.answers)
    await page.evaluate("location.hash = '#/people'")
    await expect(page.get_by_text("telegram-shop:1001")).to_be_visible()


@pytest.mark.slow
async def test_a_gateway_is_set_up_and_its_settings_are_changed(process, browser, size, monkeypatch, capsys):
    process.intercept = lambda request, handler: handler(request)
    process.model.app.middlewares.append(web.middleware(lambda request, handler: process.intercept(request, handler)))
    async with gateway(process, monkeypatch, capsys) as link, open_tab(browser, link, **size) as tab:
        await set_up(tab, process)
        await change_settings(tab, process)

        # The command reaches the running gateway, and the open page follows it.
        await narrow_to(tab.page, "daily tokens")
        await asyncio.to_thread(configuring.set_values, ["daily_tokens", "5000"])
        assert "The running gateway has applied TURNKEEPER_DAILY_TOKENS." in capsys.readouterr().out
        await expect(tab.page.locator(".all-settings li .value")).to_have_text(["5000config.toml"])
        await add_an_account(tab, process)
